//! What a reference asks of an output, and how much meeting it proves.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Arithmetic, Format, Promise, Ranking, Real, RealTensor, Standing};
use crate::{DType, Layout, Tensor, TensorFilter, Tolerance, compare};

/// The fewest elements that are worth a thread.
const GRAIN: usize = 1 << 16;
/// The elements that must have been cut towards zero, and by different amounts, to rule out chance.
const CUT_ELEMENTS: usize = 24;

/// How much a comparison that passes proves, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    /// There is no element.
    Empty,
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

/// An input of a kernel that computes with `arithmetic`.
pub fn input(tensor: &Tensor, arithmetic: Arithmetic) -> RealTensor {
    RealTensor::input(tensor, arithmetic)
}

/// Whether every element, and all that it was computed from, fits its type.
pub fn is_in_range(tensor: &RealTensor, output: DType) -> bool {
    let fits = |element: &Real| match (Format::of(output), output.integers()) {
        (Some(format), _) => !Real::derived([*element], element.value, element.bound(), |_, _| 0.0)
            .passes(format.greatest()),
        (_, Some(range)) => output == DType::Bool || range.contains(&(element.value as i128)),
        _ => true,
    };
    tensor
        .elements()
        .par_iter()
        .with_min_len(GRAIN)
        .all(|element| element.standing != Standing::Overflowed && fits(element))
}

/// Whether a sum of whole numbers is exact but for their size.
pub fn is_too_large_to_be_exact(tensor: &RealTensor) -> bool {
    tensor
        .elements()
        .par_iter()
        .with_min_len(GRAIN)
        .any(|element| element.is_too_large_to_be_exact())
}

/// What storing an element may add to its error: half a step if that is sure to round to `nearest`,
/// and else a whole one.
fn storing(element: &Real, format: Format, nearest: bool) -> f64 {
    let (size, bound) = (element.value.abs(), element.bound());
    if !size.is_finite() || (bound == 0.0 && format.holds(size)) {
        return 0.0;
    }
    let unknown = Arithmetic { accumulator: format, operands: format, device: Promise::Wgsl };
    let arithmetic = element.arithmetic.unwrap_or(unknown);
    match nearest && !arithmetic.is_wgsl() && size >= arithmetic.least(format) {
        true => format.half_step(size + bound),
        false => arithmetic.ulp_in(format, size + bound),
    }
}

/// Whether `got` is never rounded away from zero, and is often farther towards it than the nearest value.
/// A kernel that rounds twice is also that far now and then, but on both sides.
fn is_truncated(reference: &RealTensor, got: &[f64], format: Format) -> bool {
    let (mut inexact, mut cut, mut amounts) = (0, 0, HashSet::new());
    for (element, got) in reference.elements().iter().zip(got) {
        let (lost, bound) = (element.value.abs() - got.abs(), element.bound());
        if lost < -bound {
            return false;
        }
        inexact += usize::from(lost > bound);
        if lost > bound + storing(element, format, true) {
            cut += 1;
            amounts.extend((amounts.len() < CUT_ELEMENTS).then_some(lost.to_bits()));
        }
    }
    amounts.len() == CUT_ELEMENTS && 3 * cut >= inexact
}

/// Whether all that the ranked elements were computed from fits its type.
pub fn is_ranking_in_range(ranking: &Ranking) -> bool {
    is_in_range(&ranking.source, DType::F64)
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
    /// element that has no right answer is then left free.
    pub fn bounded(reference: &RealTensor, got: &Tensor, own: Option<&Tolerance>) -> Self {
        let format = Format::of(got.dtype());
        let own = own.filter(|_| format.is_some());
        let (mut expected, mut bounds) = (got.to_f64(), vec![0.0; reference.elements().len()]);
        let is_truncated = format.is_some_and(|format| is_truncated(reference, &expected, format));
        let mut promised = vec![0.0; reference.elements().len()];
        let slots =
            (&mut expected, &mut promised, &mut bounds, reference.elements()).into_par_iter();
        let tallies = slots.with_min_len(GRAIN).map(|(expected, promised, allowed, element)| {
            let got = *expected;
            let (value, mut bound) = (element.value, element.bound());
            if let Some(format) = format {
                bound += storing(element, format, bound == 0.0 || is_truncated);
            }
            let has_answer = value.is_finite() && element.standing == Standing::Right;
            let is_unbounded = bound == f64::INFINITY && !(own.is_some() && has_answer);
            let is_free = is_unbounded || (format.is_none() && (got - value).abs() <= bound);
            *expected = if is_free { got } else { value };
            *promised = if is_unbounded { f64::NAN } else { value };
            *allowed = if is_free { 0.0 } else { bound };
            let has_share = value.is_finite() && bound > 0.0 && !is_free;
            let share = if has_share { (got - value).abs() / bound } else { 0.0 };
            (value.abs() > bound, usize::from(is_unbounded), share.max(0.0))
        });
        let (beyond_bound, unbounded, worst) =
            tallies.reduce(Default::default, |a, b| (a.0 | b.0, a.1 + b.1, a.2.max(b.2)));
        let tensor = |values: Vec<f64>| Tensor::from_f64(got.shape(), &values);
        let own_rejects_zeros =
            |own| zero_fails(&Tensor::from_f64(got.shape(), &promised), got.dtype(), own);
        let proof = weigh(&promised, unbounded, own.map_or(beyond_bound, own_rejects_zeros));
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

fn rank(a: Real, b: Real) -> Ordering {
    b.value.partial_cmp(&a.value).unwrap_or_else(|| b.value.is_nan().cmp(&a.value.is_nan()))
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
