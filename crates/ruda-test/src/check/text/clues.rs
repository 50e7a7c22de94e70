//! Looks at a few more cases after a failure, since the smallest case can mislead. A reference of the wrong shape may
//! fit it by chance, and a gross fault may look like rounding in it.

use ruda_test_tensor::{Arithmetic, DType, Format, Mismatch, TensorFilter, Tolerance, compare};

use super::wording;
use crate::HostData;
use crate::check::cases::Case;
use crate::check::defect::{Defect, FailureKind};
use crate::check::inputs::Inputs;
use crate::check::trial::{Prepared, Trial};
use crate::looseness::passes;

/// The cases that are looked at. A sweep starts with its small ones, and this many hold every kind of values.
const LOOKED_AT: usize = 48;
/// An error is worth a second case in the report if it is this many times as far past its bound.
const WORSE: f64 = 10.0;
/// The greatest of the whole numbers that a case shrinks to.
const USUAL_SIZE: f64 = 8.0;
/// A step of bf16 is this many of f32.
const NARROWEST: f64 = 65_536.0;
/// An error of at most this many ULPs of the largest input may be its rounding.
const NOISE_ULPS: f64 = 16.0;

/// How the reference misses the declared shapes, in some small case.
pub(in crate::check) fn misshapen_reference(trial: &Trial, sweep: &[Case]) -> Option<String> {
    sweep.iter().take(LOOKED_AT).find_map(|case| {
        let Prepared { inputs, expectation } = trial.prepare(case).ok()?;
        let settings = wording::settings_of(case, trial.space).join(" ");
        Some(format!("for {settings}, {}", expectation.misfit(&inputs)?))
    })
}

/// The wrong element that is farthest past its bound, among those that a report lists.
fn farthest(defect: &Defect) -> Option<(f64, Mismatch)> {
    let diff = defect.diff.as_ref().filter(|_| defect.kind == FailureKind::WrongValues)?;
    let comparison = compare(&diff.got, &diff.expected, &diff.tolerance, &TensorFilter::default());
    let mismatches = comparison.ok()?.mismatches?;
    let listed = mismatches.first.into_iter().chain([mismatches.worst]);
    listed
        .map(|each| (each.delta / each.allowed, each))
        .filter(|(times, _)| times.is_finite())
        .max_by(|a, b| a.0.total_cmp(&b.0))
}

/// A case whose error is this many `times` its bound, and lines on it.
pub(super) struct Worse<'c> {
    pub case: &'c Case,
    pub times: f64,
    pub lines: Vec<String>,
}

/// How far past its bound the error of a defect is. It is 0 if no bound is above zero.
pub(super) fn times_its_bound(defect: &Defect) -> f64 {
    farthest(defect).map_or(0.0, |(times, _)| times)
}

/// Whether computing in bf16 could explain a case, whose error is this many `times` its bound.
pub(super) fn is_narrow_rounding(trial: &Trial, case: &Case, times: f64) -> bool {
    let passes = || {
        let Prepared { inputs, expectation } = trial.prepare(case).ok()?;
        let narrow = Arithmetic {
            accumulator: Format::BF16,
            operands: Format::BF16,
            ..expectation.arithmetic
        };
        let prepared =
            Prepared { expectation: trial.expectation(case, &inputs, narrow).ok()?, inputs };
        Trial { peers: &[], ..*trial }.run(case, &prepared).ok()
    };
    times <= NARROWEST && passes().is_some()
}

/// A small case that is much farther past its bound than `slight` is.
pub(super) fn worse_case<'c>(
    trial: &Trial,
    sweep: &'c [Case],
    slight: &Defect,
) -> Option<Worse<'c>> {
    let (least, _) = farthest(slight)?;
    let alone = Trial { peers: &[], ..*trial };
    let judged = sweep.iter().take(LOOKED_AT).filter_map(|case| {
        let defect = alone.run(case, &alone.prepare(case).ok()?).err()?;
        Some((case, farthest(&defect)?))
    });
    let (case, (times, mismatch)) = judged
        .filter(|(_, (times, _))| *times >= WORSE * least)
        .max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0))?;
    let brief = wording::brief(case, trial.space);
    let title = format!("but the error is {times:.0e} times its bound for {brief}");
    let lines = [vec![title], wording::operands(case, trial.space), vec![format!("  {mismatch}")]];
    Some(Worse { case, times, lines: lines.concat() })
}

/// Whether every error is small enough to be a rounding of the largest input, though it is past
/// its own bound. That is what another formula for a value near zero gives.
pub(super) fn is_noise_of_the_inputs(inputs: &Inputs, defect: &Defect) -> bool {
    let largest = |host: &HostData| {
        host.0.statistics().finite.map_or(0.0, |[least, _, most]| most.max(-least))
    };
    let size = inputs.data().map(|(_, host)| largest(host)).fold(0.0, f64::max);
    defect.diff.as_ref().is_some_and(|diff| {
        let epsilon = match diff.got.dtype() {
            DType::F64 | DType::F32 => f64::from(f32::EPSILON),
            DType::F16 => 2f64.powi(-10),
            DType::BF16 => 2f64.powi(-7),
            _ => return false,
        };
        // An input that dwarfs the answer would make any error look like its rounding.
        let size = size.min(largest(&HostData(diff.expected.clone())).max(USUAL_SIZE));
        let noise = Tolerance::AtolRtol { atol: NOISE_ULPS * epsilon * size, rtol: 0.0 };
        passes(&diff.got, &diff.expected, &noise)
    })
}
