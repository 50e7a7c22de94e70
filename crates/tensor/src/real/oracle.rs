//! What a reference asks of an output, and how much meeting it proves.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

pub use super::tensor::input;
pub use super::ties::lost_tie;
pub use super::unordered::{in_order_of, in_order_of_ranking, in_order_of_values, sorted};
use super::{Arithmetic, Format, Promise, Ranking, Real, RealTensor, Standing};
use crate::{DType, Layout, Tensor, TensorFilter, Tolerance, compare};

/// The fewest elements that are worth a thread.
const GRAIN: usize = 1 << 16;
/// The elements that must have been cut towards zero, and by different amounts, to rule out chance.
const CUT_ELEMENTS: usize = 24;
/// From here on, f64 does not hold every integer.
const LONG: f64 = (1u64 << 53) as f64;

/// How much a comparison that passes proves, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    /// There is no element.
    Empty,
    /// Every element is to be left alone, or may be.
    NoValue,
    /// There is no number.
    OnlyNan,
    /// Nothing is promised of some elements, and the rest would let zeros pass.
    Unbounded,
    /// An all-zero output would pass, though that is not what is expected.
    TooLoose,
    /// Zeros are the right answer, so it cannot show whether the tolerance is tight enough.
    Trivial,
    /// An all-zero output would fail.
    Telling,
}

/// What one output must be close to.
#[derive(Debug, Clone)]
pub struct Target {
    /// An element of which nothing is promised expects what it got.
    pub expected: Tensor,
    /// How far each element may be.
    pub tolerance: Tolerance,
    /// What meeting it proves.
    pub proof: Proof,
    /// The elements of which nothing is promised.
    pub unbounded: usize,
    /// The largest share of its derived bound that an element's error takes.
    pub worst: f64,
}

/// One number that a kernel is given, whose dtype is `format` if it is a float.
#[inline]
pub fn number(value: f64, format: Option<Format>, arithmetic: Arithmetic) -> Real {
    Real::input(value, format, arithmetic)
}

/// A value that a kernel has rounded to this format.
pub fn rounded(value: Real, format: Format) -> Real {
    value.rounded_in(format)
}

/// The most roundings to a narrower type that a reference has declared on one way to an element.
pub fn declared_roundings(tensor: &RealTensor) -> u8 {
    tensor.elements().iter().map(|element| element.roundings).max().unwrap_or(0)
}

fn in_parallel(tensor: &RealTensor) -> impl ParallelIterator<Item = &Real> {
    tensor.elements().par_iter().with_min_len(GRAIN)
}

/// What is asked of the values on the way to an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intermediates {
    /// They must fit the accumulator too.
    MustFit,
    /// Nothing: if the answer fits, a kernel must find a way to it.
    MayExceed,
}

/// Whether a right kernel can give every element as this dtype.
pub fn is_in_range(tensor: &RealTensor, output: DType, intermediates: Intermediates) -> bool {
    let is_reachable = |element: &Real| match element.standing {
        Standing::Overflowed => false,
        Standing::Exceeded => intermediates == Intermediates::MayExceed,
        _ => true,
    };
    let fits = |element: &Real| match (Format::of(output), output.integers()) {
        (Some(format), _) => format.fits(element.value),
        (_, Some(range)) => {
            output == DType::Bool
                || range.contains(&(element.value as i128))
                    && (element.value.abs() < LONG
                        || element.slack() == 0.0
                        || !element.value.is_finite())
        }
        _ => true,
    };
    in_parallel(tensor).all(|element| is_reachable(element) && fits(element))
}

/// What a reference asks a kernel to do with one element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// Give it its value.
    Write,
    /// Leave it alone.
    Leave,
    /// Either.
    Any,
}

/// The duty of each element in row-major order, unless all are to be written.
pub fn duties(tensor: &RealTensor) -> Option<Vec<Duty>> {
    let duty = |element: &Real| match element.standing {
        Standing::Unwritten => Duty::Leave,
        Standing::Any => Duty::Any,
        _ => Duty::Write,
    };
    let is_partial = !in_parallel(tensor).all(|element| element.has_value());
    is_partial.then(|| tensor.elements().iter().map(duty).collect())
}

/// The values alone, in f64.
pub fn values(tensor: &RealTensor) -> Tensor {
    Tensor::from_f64(
        tensor.shape(),
        &Vec::from_iter(tensor.elements().iter().map(|element| element.value)),
    )
}

/// Whether some element is a sum of whole numbers that would be exact if they were smaller.
pub fn is_too_large_to_be_exact(tensor: &RealTensor) -> bool {
    in_parallel(tensor).any(|element| element.is_too_large_to_be_exact())
}

/// What storing an element may add to its error: half a step if that is sure to round to `nearest`,
/// and else a whole one.
#[inline(always)]
pub(super) fn storing(element: &Real, format: Format, nearest: bool) -> f64 {
    let (size, bound) = (element.value.abs(), element.bound());
    let unknown = Arithmetic { device: Promise::Wgsl, ..Arithmetic::of(format) };
    let arithmetic = element.arithmetic.unwrap_or(unknown);
    // A kernel may round to the output's format on its way, too.
    let is_exact_throughout = element.slack() == 0.0
        || nearest
        || element
            .terms
            .grain()
            .is_some_and(|grain| format.holds_multiples(grain, element.magnitude));
    if !size.is_finite() || (bound == 0.0 && is_exact_throughout && format.holds(size)) {
        return 0.0;
    }
    match nearest && !arithmetic.is_wgsl() && size >= arithmetic.least(format) {
        true => format.half_step(size + bound),
        false => arithmetic.ulp_in(format, size + bound),
    }
}

/// Which way the elements of an output were rounded. A kernel that rounds twice is now and then farther from the
/// reference than the nearest value is, but on both sides. One that truncates is so only towards zero.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Roundings {
    /// Some element was rounded away from zero, so the kernel does not truncate.
    has_grown: bool,
    inexact: usize,
    /// The elements that lie farther towards zero than the nearest value, and some of the amounts that they lost.
    cut: usize,
    amounts: HashSet<u64>,
}

impl Roundings {
    /// Adds the elements of one result.
    pub fn add(&mut self, reference: &RealTensor, got: &Tensor) {
        let Some(format) = Format::of(got.dtype()) else { return };
        for (element, got) in reference.elements().iter().zip(got.to_f64()) {
            let (lost, bound) = (element.value.abs() - got.abs(), element.bound());
            self.has_grown |= lost < -bound;
            if self.has_grown {
                return;
            }
            let is_inexact = lost > bound;
            self.inexact += usize::from(is_inexact);
            // Most elements are spared the cost of `storing`.
            if is_inexact && lost > bound + storing(element, format, true) {
                self.cut += 1;
                self.amounts.extend((self.amounts.len() < CUT_ELEMENTS).then_some(lost.to_bits()));
            }
        }
    }

    /// Adds those of another result.
    pub fn join(&mut self, other: Self) {
        self.has_grown |= other.has_grown;
        (self.inexact, self.cut) = (self.inexact + other.inexact, self.cut + other.cut);
        self.amounts.extend(other.amounts);
    }

    /// Whether they look like truncation, which more of them may confirm.
    pub fn are_suspect(&self) -> bool {
        !self.has_grown && self.cut > 0
    }

    /// Whether so many were cut towards zero that it cannot be chance.
    pub fn are_truncated(&self) -> bool {
        !self.has_grown && self.amounts.len() >= CUT_ELEMENTS && 3 * self.cut >= self.inexact
    }
}

/// Whether an integer is past 2⁵³, so that a `Real` may not hold it.
pub fn has_long_integers(tensor: &Tensor) -> bool {
    matches!(tensor.dtype(), DType::I64 | DType::U64)
        && tensor.to_f64().iter().any(|value| value.abs() >= LONG)
}

/// Whether all that the ranked elements were computed from fits its type.
pub fn is_ranking_in_range(ranking: &Ranking) -> bool {
    is_in_range(&ranking.source, DType::F64, Intermediates::MustFit)
}

/// What the numbers that are `promised` prove, given whether zeros in their place would fail.
fn weigh(promised: &[f64], unbounded: usize, zero_fails: bool) -> Proof {
    match () {
        () if promised.is_empty() => Proof::Empty,
        () if zero_fails => Proof::Telling,
        () if unbounded > 0 => Proof::Unbounded,
        () if promised.iter().all(|value| value.is_nan()) => Proof::OnlyNan,
        () if promised.iter().any(|value| value.abs() > 0.0) => Proof::TooLoose,
        () => Proof::Trivial,
    }
}

/// Whether an output of zeros in `dtype` would fail, on the numbers of `expected` alone.
fn zero_fails(expected: &Tensor, dtype: DType, tolerance: &Tolerance) -> bool {
    let numbers = expected.to_f64().into_iter().map(|x| if x.is_nan() { 0.0 } else { x });
    let numbers = Tensor::from_f64(expected.shape(), &numbers.collect::<Vec<_>>());
    let repeated = Layout::new(expected.shape(), &vec![0; expected.shape().len()]);
    let zeros = Tensor::new(Arc::new([0; 8]), 0, dtype, repeated.expect("the shape is a tensor's"));
    let zeros = zeros.expect("one element fills it");
    compare(&zeros, &numbers.cast(expected.dtype()), tolerance, &TensorFilter::default())
        .is_ok_and(|comparison| comparison.mismatches.is_some())
}

impl Target {
    /// Plain values, for an output of `dtype`.
    pub fn plain(expected: Tensor, dtype: DType, tolerance: Tolerance) -> Self {
        let proof = weigh(&expected.to_f64(), 0, zero_fails(&expected, dtype, &tolerance));
        Self { expected, tolerance, proof, unbounded: 0, worst: 0.0 }
    }

    /// What `got`, which has as many elements as `reference`, must be close to.
    ///
    /// A tolerance of the test's `own` replaces every bound of a float, an infinite one too. Only an
    /// element that has no finite value, or that the reference lets be anything, is then left free. Where the kernel `truncates`, its stores are held
    /// to the nearest value.
    pub fn bounded(
        reference: &RealTensor,
        got: &Tensor,
        own: Option<&Tolerance>,
        truncates: bool,
    ) -> Self {
        let format = Format::of(got.dtype());
        let own = own.filter(|_| format.is_some());
        let (mut expected, mut bounds) = (got.to_f64(), vec![0.0; reference.elements().len()]);
        let mut promised = vec![0.0; reference.elements().len()];
        let slots =
            (&mut expected, &mut promised, &mut bounds, reference.elements()).into_par_iter();
        let tallies = slots.with_min_len(GRAIN).map(|(expected, promised, allowed, element)| {
            let got = *expected;
            let (value, mut bound) = (element.value, element.bound());
            if let Some(format) = format {
                bound += storing(element, format, element.slack() == 0.0 || truncates);
            }
            let has_answer = value.is_finite() && element.standing < Standing::Free;
            let is_unbounded = bound == f64::INFINITY && !(own.is_some() && has_answer);
            // A right kernel that is a little over the greatest value gets an infinity.
            let may_overflow = got == f64::INFINITY.copysign(value)
                && own.is_none()
                && format.is_some_and(|it| value.abs() + element.bound() > it.greatest());
            let is_free =
                is_unbounded || may_overflow || (format.is_none() && (got - value).abs() <= bound);
            *expected = if is_free { got } else { value };
            *promised = if is_unbounded { f64::NAN } else { value };
            *allowed = if is_free { 0.0 } else { bound };
            let has_share = value.is_finite() && bound > 0.0 && !is_free;
            let share = if has_share { (got - value).abs() / bound } else { 0.0 };
            (value.abs() > bound, usize::from(is_unbounded && element.has_value()), share.max(0.0))
        });
        let (beyond_bound, unbounded, worst) =
            tallies.reduce(Default::default, |a, b| (a.0 | b.0, a.1 + b.1, a.2.max(b.2)));
        let tensor = |values: Vec<f64>| Tensor::from_f64(got.shape(), &values);
        let own_rejects_zeros =
            |own| zero_fails(&Tensor::from_f64(got.shape(), &promised), got.dtype(), own);
        let proof = match weigh(&promised, unbounded, own.map_or(beyond_bound, own_rejects_zeros)) {
            Proof::OnlyNan if !reference.elements().iter().any(|each| each.has_value()) => {
                Proof::NoValue
            }
            proof => proof,
        };
        drop(promised);
        let tolerance = own.cloned().unwrap_or_else(|| Tolerance::PerElement(tensor(bounds)));
        Self { expected: tensor(expected), tolerance, proof, unbounded, worst }
    }

    /// The indices that `got` should hold: its own, wherever they are right.
    pub fn ranked(Ranking { source, axis, count }: &Ranking, got: &Tensor) -> Self {
        let mut expected = got.to_f64();
        let inner = source.shape()[axis + 1..].iter().product::<usize>();
        let (mut number, mut proof, mut unbounded) = (0, Proof::Empty, 0);
        source.for_each_lane(*axis, &mut |lane| {
            let mut order: Vec<usize> = (0..lane.len()).collect();
            order.sort_by(|&a, &b| rank(lane[a], lane[b]));
            let mut taken = vec![false; lane.len()];
            for (slot, &best) in order.iter().take(*count).enumerate() {
                let index = &mut expected[(number / inner * count + slot) * inner + number % inner];
                let is_free = |at: usize| !taken[at] && ties(lane[at], lane[best]);
                let given = Some(*index as usize)
                    .filter(|&at| at as f64 == *index && at < lane.len() && is_free(at));
                let chosen =
                    given.or_else(|| order.iter().copied().find(|&at| is_free(at))).unwrap_or(best);
                (*index, taken[chosen]) = (chosen as f64, true);
                unbounded += usize::from(lane[best].bound() == f64::INFINITY);
            }
            if let Some(&best) = order.first().filter(|_| *count > 0) {
                proof = proof.max(weigh_lane(lane, lane[best]));
            }
            number += 1;
        });
        let expected = Tensor::from_f64(got.shape(), &expected);
        Self { expected, tolerance: Tolerance::Epsilon(0.0), proof, unbounded, worst: 0.0 }
    }
}

pub(super) fn rank(a: Real, b: Real) -> Ordering {
    b.value().partial_cmp(&a.value()).unwrap_or_else(|| b.value.is_nan().cmp(&a.value.is_nan()))
}

fn ties(a: Real, b: Real) -> bool {
    rank(a, b).is_eq() || (a.value - b.value).abs() <= a.bound() + b.bound()
}

/// What an index into a lane proves, given its `best` element.
fn weigh_lane(lane: &[Real], best: Real) -> Proof {
    match () {
        () if lane.iter().any(|&other| !ties(other, best)) => Proof::Telling,
        () if lane.iter().any(|other| other.bound() == f64::INFINITY) => Proof::Unbounded,
        () if lane.iter().any(|&other| rank(other, best).is_ne()) => Proof::TooLoose,
        () => Proof::Trivial,
    }
}
