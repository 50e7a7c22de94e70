//! Whether a comparison that passed would have passed a wrong answer too.
//!
//! A plain comparison, a check and a lockstep run all ask here. Two wrong answers are made up: the values that the output
//! started with, and the right ones made a tenth smaller. One *survives* if it passed every time that it was tried, since
//! a single comparison that rejects it fails the test. All zeros, a third such answer, is a `Weakness` of any comparison.

use ruda_test_tensor::{DType, Tensor, TensorFilter, Tolerance, compare};

use crate::NoticeCode;
use crate::explain::index_at;

/// The share by which the made-up answer is off. No rounding comes near it, except in fp8.
const OFF_BY: f64 = 0.1;
/// The elements that are looked at before a whole tensor is. One of them nearly always rejects the wrong answer.
const SAMPLES: usize = 64;

/// What became of a wrong answer. Over several comparisons, the greatest variant counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Survival {
    #[default]
    Untried,
    /// It was exactly the right answer.
    Right,
    Passed,
    Rejected,
}

/// What became of each wrong answer, over some comparisons of one output.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Looseness {
    pub start: Survival,
    off: Survival,
}

impl Looseness {
    /// Tries the wrong answers against one more `expected` tensor, for an output of this dtype.
    pub fn add(
        &mut self,
        dtype: DType,
        (expected, tolerance): (&Tensor, &Tolerance),
        start: Option<&Tensor>,
    ) {
        self.start = self.start.max(match start.filter(|_| self.start < Survival::Rejected) {
            None => Survival::Untried,
            Some(start) if !passes(start, expected, tolerance) => Survival::Rejected,
            Some(start) if passes(start, expected, &Tolerance::Epsilon(0.0)) => Survival::Right,
            Some(_) => Survival::Passed,
        });
        // Integers are compared exactly, and one step of fp8 is more than a tenth.
        let is_fine = |dtype: DType| dtype.is_float() && dtype.size() > 1;
        if self.off < Survival::Rejected && is_fine(dtype) && is_fine(expected.dtype()) {
            self.off = self.off.max(off_by_a_tenth(expected, tolerance));
        }
    }

    pub fn join(&mut self, other: Self) {
        (self.start, self.off) = (self.start.max(other.start), self.off.max(other.off));
    }

    /// The notice for the answer that survived, if one did. Its words follow the name of the output.
    pub fn notice(self) -> Option<(NoticeCode, &'static str)> {
        match (self.start, self.off) {
            (Survival::Passed, _) => {
                Some((NoticeCode::StartPasses, "would pass with the values that it started with"))
            }
            (_, Survival::Passed) => {
                Some((NoticeCode::ToleranceLoose, "would pass with every element off by a tenth"))
            }
            _ => None,
        }
    }
}

/// Whether `got` can be compared with `expected`, and passes.
pub(crate) fn passes(got: &Tensor, expected: &Tensor, tolerance: &Tolerance) -> bool {
    compare(got, expected, tolerance, &TensorFilter::default())
        .is_ok_and(|found| found.mismatches.is_none())
}

/// Elements that are spread evenly over a tensor.
fn samples(tensor: &Tensor) -> Vec<f64> {
    let len = tensor.layout().len();
    let at = |position| Some(tensor.get(&index_at(tensor.shape(), position))?.to_f64());
    (0..len).step_by(len.div_ceil(SAMPLES).max(1)).filter_map(at).collect()
}

fn off_by_a_tenth(expected: &Tensor, tolerance: &Tolerance) -> Survival {
    let survival = |elements: fn(&Tensor) -> Vec<f64>| {
        let bounds = match tolerance {
            Tolerance::PerElement(bounds) => elements(bounds),
            _ => Vec::new(),
        };
        let allowed = |at: usize, size: f64| match *tolerance {
            Tolerance::Epsilon(epsilon) => epsilon * size.max(1.0),
            Tolerance::AtolRtol { atol, rtol } => atol + rtol * size,
            _ => bounds.get(at).copied().unwrap_or(0.0),
        };
        let sizes = elements(expected).into_iter().map(f64::abs).enumerate();
        let changed = sizes.filter(|(_, size)| size.is_finite() && *size > 0.0);
        let fate = |(at, size)| {
            if OFF_BY * size > allowed(at, size) { Survival::Rejected } else { Survival::Passed }
        };
        changed.map(fate).max().unwrap_or_default()
    };
    match survival(samples) {
        Survival::Passed => survival(Tensor::to_f64),
        other => other,
    }
}
