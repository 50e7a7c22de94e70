//! Names the pattern of a comparison's failures. A pattern is named only if it fits every element.

use std::fmt;

use crate::compare::Pair;
use crate::layout::unravel;
use crate::number::brief;
use crate::poison::Poison;
use crate::{Tensor, Tolerance};

/// Larger tensors are not diagnosed, since that copies them.
const MAX_ELEMENTS: usize = 1 << 22;
/// The failures that a relation between values must explain. Fewer fit one by chance.
const EVIDENCE: usize = 3;
const MAX_SHIFT: isize = 8;
/// An error under this share of its expected value, or of a typical one, is only imprecision.
const DRIFT: f64 = 1.0 / 64.0;

/// Where the wrong elements of a tensor lie, or how they are wrong.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Pattern {
    /// Each still holds an output's poison.
    NeverWritten,
    /// Each is NaN.
    NaN,
    /// The whole output is zero.
    Zeros,
    /// They are the last index of the axis before the last.
    LastRow,
    /// They are the last index of the last axis.
    LastColumn,
    /// It is the last element of a vector.
    LastElement,
    /// They are all that lies past the last whole `multiple` on an axis.
    Tail { axis: usize, multiple: usize },
    /// They are the indices on an axis that leave the remainder `first` by `period`.
    EveryNth { axis: usize, period: usize, first: usize },
    /// They are one of several matrices, counted in row-major order.
    OneBatchWrong { batch: usize },
    /// They are all the matrices but one.
    OneBatchRight { batch: usize },
    /// The output holds the expected matrices column by column.
    Transposed,
    /// Each element holds what was expected `by` places before it on an axis.
    Shifted { axis: usize, by: isize },
    /// The output is the expected one times a factor.
    Scaled { factor: f64 },
    /// Each is only a little past its bound.
    RoundingDrift,
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NeverWritten => write!(f, "the wrong elements were never written"),
            Self::NaN => write!(f, "every wrong element is NaN"),
            Self::Zeros => write!(f, "the output is all zeros"),
            Self::LastRow => write!(f, "only the last row is wrong"),
            Self::LastColumn => write!(f, "only the last column is wrong"),
            Self::LastElement => write!(f, "only the last element is wrong"),
            Self::Tail { axis, multiple } => {
                write!(f, "only the tail past a multiple of {multiple} on axis {axis} is wrong")
            }
            Self::EveryNth { axis, period, first } => {
                write!(f, "one index in {period} on axis {axis} is wrong, from {first} on")
            }
            Self::OneBatchWrong { batch } => write!(f, "only batch {batch} is wrong"),
            Self::OneBatchRight { batch } => write!(f, "only batch {batch} is right"),
            Self::Transposed => write!(f, "the output is transposed"),
            Self::Shifted { axis, by } => write!(f, "the output is shifted by {by} on axis {axis}"),
            Self::Scaled { factor } => {
                write!(f, "the output is {} times what was expected", brief(factor))
            }
            Self::RoundingDrift => write!(
                f,
                "the errors are small, as from rounding in a narrower type or a slightly wrong constant"
            ),
        }
    }
}

/// A comparison, element by element in row-major order.
struct Field<'a> {
    shape: &'a [usize],
    got: Vec<f64>,
    expected: Vec<f64>,
    allowed: Vec<f64>,
    wrong: Vec<bool>,
}

/// The patterns that fit the failures of a comparison: how they are wrong, then where.
pub fn diagnose(actual: &Tensor, expected: &Tensor, tolerance: &Tolerance) -> Vec<Pattern> {
    let (Ok(pair), ..=MAX_ELEMENTS) =
        (Pair::new(actual, expected, tolerance), actual.layout().len())
    else {
        return Vec::new();
    };
    let (shape, dtype) = (actual.shape(), actual.dtype());
    let (mut allowed, mut wrong) = (Vec::new(), Vec::new());
    let mut all_poison = Poison::is_certain(dtype, 1, 1);
    actual.layout().for_each_index(&mut |index| {
        let verdict = pair.verdict(index);
        all_poison &= verdict.passed || actual.bits(index) == Poison::Output.bits(dtype);
        allowed.push(verdict.allowed);
        wrong.push(!verdict.passed);
    });
    if !wrong.contains(&true) {
        return Vec::new();
    }
    let field = Field { shape, got: actual.to_f64(), expected: expected.to_f64(), allowed, wrong };
    let how = if all_poison { Some(Pattern::NeverWritten) } else { field.how(dtype.is_float()) };
    let explains_all = matches!(
        how,
        Some(
            Pattern::Transposed | Pattern::Shifted { .. } | Pattern::Scaled { .. } | Pattern::Zeros
        )
    );
    how.into_iter().chain(if explains_all { Vec::new() } else { field.places() }).collect()
}

impl Field<'_> {
    fn failures(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.wrong.len()).filter(|&at| self.wrong[at])
    }

    fn step(&self, axis: usize) -> usize {
        self.shape[axis + 1..].iter().product()
    }

    /// Whether each element that has a `source` holds what was expected there, and enough wrong
    /// ones have one.
    fn moved(&self, source: impl Fn(usize) -> Option<usize>) -> bool {
        let holds = |at: usize, from: usize| {
            (self.got[at] - self.expected[from]).abs() <= self.allowed[from]
        };
        (0..self.got.len()).all(|at| source(at).is_none_or(|from| holds(at, from)))
            && self.failures().filter_map(&source).nth(EVIDENCE - 1).is_some()
    }

    fn how(&self, is_float: bool) -> Option<Pattern> {
        if self.failures().all(|at| self.got[at].is_nan()) {
            return Some(Pattern::NaN);
        }
        if self.got.len() >= EVIDENCE && self.got.iter().all(|&got| got == 0.0) {
            return Some(Pattern::Zeros);
        }
        if let [.., rows, columns] = *self.shape
            && self.moved(|at| {
                Some(at - at % (rows * columns) + at % rows * columns + at / rows % columns)
            })
        {
            return Some(Pattern::Transposed);
        }
        self.shifted()
            .or_else(|| self.scaled())
            .or_else(|| (is_float && self.drifts()).then_some(Pattern::RoundingDrift))
    }

    fn shifted(&self) -> Option<Pattern> {
        let shifts = (1..=MAX_SHIFT).flat_map(|by| [by, -by]);
        let mut moves =
            shifts.flat_map(|by| (0..self.shape.len()).rev().map(move |axis| (axis, by)));
        let fits = |&(axis, by): &(usize, isize)| {
            let (step, extent) = (self.step(axis), self.shape[axis]);
            let source = |at: usize| {
                (at / step % extent)
                    .checked_add_signed(-by)
                    .filter(|&from| from < extent)
                    .map(|_| at.wrapping_add_signed(-by * step as isize))
            };
            2 * by.unsigned_abs() <= extent && self.moved(source)
        };
        moves.find(fits).map(|(axis, by)| Pattern::Shifted { axis, by })
    }

    fn scaled(&self) -> Option<Pattern> {
        let largest = (0..self.got.len())
            .max_by(|&a, &b| self.expected[a].abs().total_cmp(&self.expected[b].abs()))?;
        let factor = self.got[largest] / self.expected[largest];
        // The factor is only as exact as the element that it came from.
        let doubt = self.allowed[largest] / self.expected[largest].abs();
        let fits = |at: usize| {
            let allowed =
                factor.abs().max(1.0) * (self.allowed[at] + doubt * self.expected[at].abs());
            (self.got[at] - factor * self.expected[at]).abs() <= allowed
        };
        let mut values: Vec<f64> = self.failures().map(|at| self.expected[at]).collect();
        values.dedup();
        (values.len() >= EVIDENCE
            && (factor - 1.0).abs() > 8.0 * doubt
            && (0..self.got.len()).all(fits))
        .then_some(Pattern::Scaled { factor })
    }

    fn drifts(&self) -> bool {
        let sizes = self.expected.iter().filter(|value| value.is_finite()).map(|value| value.abs());
        let typical = sizes.sum::<f64>() / self.expected.len() as f64;
        let is_small = |at: usize| {
            (self.got[at] - self.expected[at]).abs() < DRIFT * typical.max(self.expected[at].abs())
        };
        self.failures().all(is_small)
    }

    /// If whole slices are wrong and the others right, which. Slice numbers change every `step`
    /// elements, and there are `extent` of them.
    fn wrong_slices(&self, step: usize, extent: usize) -> Option<Vec<usize>> {
        let is_whole =
            (0..self.wrong.len()).all(|at| self.wrong[at] == self.wrong[at / step % extent * step]);
        let slices: Vec<usize> = (0..extent).filter(|slice| self.wrong[slice * step]).collect();
        (is_whole && slices.len() < extent).then_some(slices)
    }

    fn places(&self) -> Vec<Pattern> {
        let (rank, mut patterns) = (self.shape.len(), Vec::new());
        for (axis, &extent) in self.shape.iter().enumerate() {
            let Some(slices) = self.wrong_slices(self.step(axis), extent) else { continue };
            let first = slices[0];
            match rank - 1 - axis {
                _ if slices != [extent - 1] => {}
                0 if rank == 1 => patterns.push(Pattern::LastElement),
                0 => patterns.push(Pattern::LastColumn),
                1 => patterns.push(Pattern::LastRow),
                _ => {}
            }
            let multiple = 1 << first.trailing_zeros().min(31);
            if first > 0
                && slices.len() == extent - first
                && slices.len() < multiple
                && multiple >= 4
            {
                patterns.push(Pattern::Tail { axis, multiple });
            }
            if let [_, second, _, ..] = slices[..]
                && let period @ 2.. = second - first
                && slices.iter().copied().eq((first % period..extent).step_by(period))
            {
                patterns.push(Pattern::EveryNth { axis, period, first });
            }
        }
        if rank >= 3 {
            let (size, batches) = (self.step(rank - 3), self.shape[..rank - 2].iter().product());
            match self.wrong_slices(size, batches).as_deref() {
                Some(&[batch]) => patterns.push(Pattern::OneBatchWrong { batch }),
                Some(wrong) if wrong.len() + 1 == batches => {
                    let right = (0..batches).find(|batch| !wrong.contains(batch));
                    patterns.extend(right.map(|batch| Pattern::OneBatchRight { batch }));
                }
                _ => {}
            }
        }
        patterns
    }
}

/// A pattern's text for a tensor of this shape. With several batch axes, it names a matrix by its index, not its number.
pub fn pattern_text(pattern: Pattern, shape: &[usize]) -> String {
    let (batch, state) = match pattern {
        Pattern::OneBatchWrong { batch } if shape.len() > 3 => (batch, "wrong"),
        Pattern::OneBatchRight { batch } if shape.len() > 3 => (batch, "right"),
        _ => return pattern.to_string(),
    };
    let index: String =
        unravel(&shape[..shape.len() - 2], batch).iter().map(|at| format!("{at}, ")).collect();
    format!("only [{index}:, :] is {state}")
}
