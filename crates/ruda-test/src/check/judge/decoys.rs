//! Outputs that are plainly wrong, to learn whether the properties would notice.

use super::Expectation;
use super::verdicts::properties;
use crate::check::declaration::Oracles;
use crate::check::inputs::Inputs;
use crate::{HostData, running};

/// Far from the values of ordinary size, and within the range of f16.
const FAR: f64 = 1e4;
/// The factor that makes a value wrong, but not absurd.
const NEAR: f64 = 0.9;

/// What stands in for an output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::check) enum Decoy {
    Zeros,
    Low,
    High,
    Reversed,
    Scaled,
    Nudged,
    Negated,
    Level,
}

impl Decoy {
    pub const ALL: [Self; 8] = [
        Self::Zeros,
        Self::Low,
        Self::High,
        Self::Reversed,
        Self::Scaled,
        Self::Nudged,
        Self::Negated,
        Self::Level,
    ];

    /// What messages call it.
    pub fn title(self) -> String {
        match self {
            Self::Zeros => "all zeros".into(),
            Self::Low => format!("{} in every element", -FAR),
            Self::High => format!("{FAR} in every element"),
            Self::Reversed => "its values in reverse order".into(),
            Self::Negated => "its values with their signs turned".into(),
            Self::Level => "each row's mean in all of its elements".into(),
            Self::Scaled => format!("{NEAR} times its values"),
            Self::Nudged => format!("its values with the last one times {NEAR}"),
        }
    }

    /// `None` if it is the same as `got`. Integers may be indices that a property follows, so they
    /// never go far.
    fn of(self, got: &HostData) -> Option<HostData> {
        let own = got.to_vec::<f64>();
        let values = match self {
            Self::Zeros => vec![0.0; own.len()],
            Self::Low | Self::High | Self::Negated | Self::Level if !got.0.dtype().is_float() => {
                return None;
            }
            Self::Low => vec![-FAR; own.len()],
            Self::High => vec![FAR; own.len()],
            Self::Reversed => own.iter().rev().copied().collect(),
            Self::Negated => own.iter().map(|x| -x).collect(),
            Self::Level => {
                let rows = own.chunks(*got.shape().last().filter(|&&len| len > 0)?);
                rows.flat_map(|row| vec![row.iter().sum::<f64>() / row.len() as f64; row.len()])
                    .collect()
            }
            Self::Scaled => own.iter().map(|x| NEAR * x).collect(),
            Self::Nudged => {
                let (last, rest) = own.split_last()?;
                [rest, &[NEAR * last]].concat()
            }
        };
        let decoy = HostData::from_vec(got.shape(), values).cast(got.dtype());
        let is_same = |(a, b): (f64, f64)| a == b || a.is_nan() && b.is_nan();
        (!decoy.to_vec::<f64>().into_iter().zip(own).all(is_same)).then_some(decoy)
    }

    /// Whether every property holds with it in place of output `at`, if that makes a difference. A
    /// property that panics rejects it.
    pub fn passes(
        self,
        oracles: &Oracles,
        (inputs, expectation): (&Inputs, &Expectation),
        outputs: &[HostData],
        at: usize,
    ) -> Option<bool> {
        let mut outputs = outputs.to_vec();
        outputs[at] = self.of(&outputs[at])?;
        Some(running::muted(|| properties(oracles, inputs, expectation, &outputs)).is_ok())
    }
}
