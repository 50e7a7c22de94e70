//! The result of a comparison, and its text.

use std::fmt;

use super::Pair;
use crate::number::{apart, brief, trimmed};
use crate::poison::Poison;
use crate::tolerance::Rule;
use crate::{FilterError, Tolerance, Value};

/// What comparing two tensors found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// How many elements were compared.
    pub compared: usize,
    /// The elements that failed, if any did.
    pub mismatches: Option<Mismatches>,
    /// Why a pass proves little, if it does.
    pub weakness: Option<Weakness>,
}

/// Why a comparison that passed proves little.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weakness {
    /// The expected values are not all zero, yet an all-zero output would pass.
    TooLoose,
    /// The tensors are empty.
    NoElements,
    /// Both sides hold nothing but NaN.
    OnlyNan,
}

/// The elements that failed a comparison. It displays as a header and a list.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Mismatches {
    /// How many failed.
    pub count: usize,
    /// How many were compared.
    pub compared: usize,
    /// The first 8, in logical order.
    pub first: Vec<Mismatch>,
    /// The first of those with the largest |Δ|.
    pub worst: Mismatch,
    /// The mean of their finite |Δ|; infinite if they have none.
    pub mean_delta: f64,
    /// How many have no finite |Δ|, because of a NaN or an infinity.
    pub not_finite: usize,
}

/// One element that failed.
#[derive(Debug, Clone, PartialEq)]
pub struct Mismatch {
    /// Its index in the whole tensor.
    pub index: Vec<usize>,
    /// The actual value.
    pub got: Value,
    /// The expected value.
    pub expected: Value,
    /// |got - expected|; infinite for a NaN or an infinity on one side.
    pub delta: f64,
    /// The largest |Δ| that passes here.
    pub allowed: f64,
    reason: Reason,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Reason {
    OverEpsilon(f64),
    OverBound,
    Unequal,
    Bits(u64, u64),
    OutputPoison,
    InputPoison,
}

/// Two tensors that cannot be compared as asked.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum CompareError {
    #[error("shapes differ: got {actual:?}, expected {expected:?}")]
    Shapes { actual: Vec<usize>, expected: Vec<usize> },
    #[error("{name} must be finite and not negative, but is {value}")]
    Tolerance { name: &'static str, value: f64 },
    #[error("the per-element bounds have shape {bounds:?}, but the tensors have {expected:?}")]
    BoundShape { bounds: Vec<usize>, expected: Vec<usize> },
    #[error("exact bits need one dtype, but got {actual} and expected {expected}")]
    Dtypes { actual: String, expected: String },
    #[error(transparent)]
    Filter(#[from] FilterError),
}

impl Pair<'_> {
    pub(super) fn mismatch(&self, index: Vec<usize>) -> Mismatch {
        let verdict = self.verdict(&index);
        let (dtype, bits) = (self.actual.dtype(), self.actual.bits(&index));
        let expected_bits = self.expected.bits(&index);
        let is = |poison: Poison| bits == poison.bits(dtype) && Poison::is_certain(dtype, 1, 1);
        let reason = match (self.rule, self.tolerance) {
            _ if is(Poison::Output) => Reason::OutputPoison,
            _ if is(Poison::Input) => Reason::InputPoison,
            (Rule::Bits, _) => Reason::Bits(bits, expected_bits),
            (Rule::Integer, _) => Reason::Unequal,
            _ if verdict.delta.is_infinite() => Reason::Unequal,
            (_, &Tolerance::Epsilon(epsilon)) => Reason::OverEpsilon(epsilon),
            _ => Reason::OverBound,
        };
        let (got, expected) = (dtype.decode(bits), self.expected.dtype().decode(expected_bits));
        Mismatch { index, got, expected, delta: verdict.delta, allowed: verdict.allowed, reason }
    }
}

impl Mismatches {
    /// One line of totals.
    pub fn header(&self) -> String {
        let Self { count, compared, worst, .. } = self;
        let mut spread =
            format!("max |Δ|={}, mean |Δ|={}", brief(worst.delta), brief(self.mean_delta));
        if self.not_finite > 0 && self.not_finite < *count {
            spread += &format!(" without the {} that are NaN or infinite", self.not_finite);
        }
        format!("{count}/{compared} elements mismatched ({spread}, worst at {:?})", worst.index)
    }

    /// An indented line for each of the first, and a count of the rest.
    pub fn list(&self) -> String {
        let first = self.first.iter().map(|mismatch| format!("  {mismatch}"));
        let left_out = self.count.saturating_sub(self.first.len());
        let rest = (left_out > 0).then(|| format!("  ... {}", ruda_test_words::and_more(left_out)));
        Vec::from_iter(first.chain(rest)).join("\n")
    }
}

impl fmt::Display for Mismatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.header(), self.list())
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (got, expected) = mismatch_texts(self);
        write!(f, "{:?}: got {got}, expected {expected}", self.index)?;
        let (mut delta, mut allowed) = (brief(self.delta), brief(self.allowed));
        if delta == allowed {
            (delta, allowed) = apart(Value::Float(self.delta), Value::Float(self.allowed));
        }
        match self.reason {
            Reason::OverEpsilon(epsilon) if self.allowed > epsilon => {
                write!(f, ", |Δ|={delta} > ε={} × |expected|", brief(epsilon))
            }
            Reason::OverEpsilon(_) => write!(f, ", |Δ|={delta} > ε={allowed}"),
            Reason::OverBound => write!(f, ", |Δ|={delta} > {allowed} allowed"),
            Reason::Unequal => Ok(()),
            Reason::Bits(got, expected) => write!(f, ", bits {got:#x} ≠ {expected:#x}"),
            Reason::OutputPoison => f.write_str(" (an output's poison: never written)"),
            Reason::InputPoison => {
                f.write_str(" (an input's poison: read from a gap or out of bounds)")
            }
        }
    }
}

/// Both values, with enough digits to tell them apart.
pub fn mismatch_texts(mismatch: &Mismatch) -> (String, String) {
    let (got, expected) = apart(mismatch.got, mismatch.expected);
    (trimmed(&got, 3), trimmed(&expected, 3))
}
