//! Outputs that should be random, against their distributions.

use ruda_test_tensor::{DType, Samples, oracle};

use super::{Evidence, Expectation, Worth};
use crate::HostData;
use crate::check::declaration::Oracles;
use crate::check::defect::{Defect, FailureKind, catch_panic};
use crate::check::inputs::Inputs;

/// A generator may use as few as 16 bits for a sample, whatever its dtype.
const FINEST: f64 = 1.0 / 65_536.0;

fn epsilon(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => 2f64.powi(-10),
        DType::BF16 => 2f64.powi(-7),
        DType::E4M3 | DType::E5M2 => 0.25,
        _ => FINEST,
    }
}

/// Judges the `outputs` of a launch, given those of the `next` seed, and adds what that proves.
pub(in crate::check) fn against_distributions(
    oracles: &Oracles,
    expectation: &Expectation,
    [(inputs, outputs), next]: [(&Inputs, &[HostData]); 2],
    evidence: &mut [Evidence],
) -> Result<(), Defect> {
    for (name, draw) in &oracles.random {
        let wrong = |why| Defect::new(FailureKind::Property, format_args!("`{name}` {why}"));
        let sample = |(inputs, outputs): (&Inputs, _)| {
            let tensors =
                inputs.reals(outputs, |host| oracle::input(&host.0, expectation.arithmetic));
            let (samples, distribution) = catch_panic(|| draw(&tensors)).map_err(wrong)?;
            let reads = Vec::from_iter(tensors.tensors.reads());
            Ok::<_, Defect>((oracle::values(&samples), distribution, reads))
        };
        let ((drawn, distribution, reads), (next, ..)) =
            (sample((inputs, outputs))?, sample(next)?);
        let values = drawn.to_f64();
        let sampled = outputs.iter().zip(&reads).filter(|(_, is_read)| **is_read);
        let dtypes = || sampled.clone().map(|(host, _)| host.0.dtype());
        let samples = Samples {
            values: &values,
            row: drawn.shape().last().copied().unwrap_or(1),
            distribution,
            epsilon: dtypes().map(epsilon).fold(FINEST, f64::max),
            is_whole: dtypes().all(|dtype| !dtype.is_float())
                && values.iter().all(|value| value.fract() == 0.0),
        };
        let advice = if inputs.params.seed.is_read.get() {
            ""
        } else {
            "; the launcher never reads `t.seed()`"
        };
        samples
            .judge(&next.to_f64())
            .map_err(|why| wrong(format!("is not drawn from {distribution:?}: {why}{advice}")))?;
        for (evidence, _) in evidence.iter_mut().zip(&reads).filter(|(_, is_read)| **is_read) {
            evidence.samples = evidence.samples.max(Some(values.len()));
            let worth = if samples.are_enough() { Worth::Telling } else { Worth::FewSamples };
            evidence.worth = evidence.worth.max(worth);
            // What the reference leaves free is judged here.
            (evidence.free, evidence.unbounded) = (0, 0);
        }
    }
    Ok(())
}
