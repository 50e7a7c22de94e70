//! References for common kernels, and the parts to write others from.
//!
//! Each gives the exact result, with the error that a correct kernel may make. A reduction drops its
//! axis. All panic on shapes that do not fit.

use std::borrow::Cow;

use super::Standing;
pub use super::gradient::vjp;
pub use super::indexing::{cross_entropy, gather, index_select, scatter, scatter_add};
pub use super::window::{Window, avg_pool, conv, max_pool};
pub use super::{Ranking, Real, RealTensor};

/// `function` of each element.
pub fn map(x: &RealTensor, mut function: impl FnMut(Real) -> Real) -> RealTensor {
    let mut results = Vec::with_capacity(x.len());
    x.runs().for_each(|run| results.extend(run.iter().map(|&element| function(element))));
    RealTensor::from_vec(x.shape(), results)
}

/// `function` of each pair of elements. The tensors broadcast by NumPy's rules.
#[track_caller]
pub fn zip(
    a: &RealTensor,
    b: &RealTensor,
    mut function: impl FnMut(Real, Real) -> Real,
) -> RealTensor {
    let shape = common_shape(a.shape(), b.shape());
    let a = if a.shape() == shape { Cow::Borrowed(a) } else { Cow::Owned(a.broadcast(&shape)) };
    let b = if b.shape() == shape { Cow::Borrowed(b) } else { Cow::Owned(b.broadcast(&shape)) };
    let mut results = Vec::with_capacity(a.len());
    for (a, b) in a.runs().zip(b.runs()) {
        results.extend(a.iter().zip(&*b).map(|(&a, &b)| function(a, b)));
    }
    RealTensor::from_vec(shape, results)
}

fn common_shape(a: &[usize], b: &[usize]) -> Vec<usize> {
    let rank = a.len().max(b.len());
    let extent = |shape: &[usize], axis: usize| {
        (axis + shape.len()).checked_sub(rank).map_or(1, |axis| shape[axis])
    };
    (0..rank)
        .map(|axis| if extent(a, axis) == 1 { extent(b, axis) } else { extent(a, axis) })
        .collect()
}

/// `function` of each lane along `axis`.
#[track_caller]
pub fn reduce(
    x: &RealTensor,
    axis: usize,
    mut function: impl FnMut(&[Real]) -> Real,
) -> RealTensor {
    let mut results = Vec::new();
    x.for_each_lane(axis, &mut |lane| results.push(function(lane)));
    RealTensor::from_vec([&x.shape()[..axis], &x.shape()[axis + 1..]].concat(), results)
}

/// Replaces each lane along `axis` by `function` of it. All the results have one length.
#[track_caller]
pub fn map_lanes(
    x: &RealTensor,
    axis: usize,
    mut function: impl FnMut(&[Real]) -> Vec<Real>,
) -> RealTensor {
    let (mut results, mut lengths) = (Vec::new(), Vec::new());
    x.for_each_lane(axis, &mut |lane| {
        let result = function(lane);
        lengths.push(result.len());
        results.extend(result);
    });
    lengths.dedup();
    assert!(lengths.len() <= 1, "the lanes must have one length, but have {:?}", &lengths[..2]);
    let (mut shape, last) = (x.shape().to_vec(), x.shape().len() - 1);
    shape[axis] = lengths.pop().unwrap_or(shape[axis]);
    shape[axis..].rotate_left(1);
    let mut order: Vec<usize> = (0..=last).collect();
    order[axis..].rotate_right(1);
    let lanes = RealTensor::from_vec(shape, results);
    if axis == last { lanes } else { lanes.permute(order) }
}

/// The sums along `axis`.
#[track_caller]
pub fn sum(x: &RealTensor, axis: usize) -> RealTensor {
    reduce(x, axis, |lane| lane.iter().sum())
}

/// The running sums along `axis`. Each includes its own element.
#[track_caller]
pub fn cumsum(x: &RealTensor, axis: usize) -> RealTensor {
    map_lanes(x, axis, |lane| {
        let mut sum = Real::from(0.0);
        let add = |&x: &Real| {
            sum += x;
            sum
        };
        lane.iter().map(add).collect()
    })
}

/// The means along `axis`.
#[track_caller]
pub fn mean(x: &RealTensor, axis: usize) -> RealTensor {
    reduce(x, axis, mean_of)
}

fn mean_of(lane: &[Real]) -> Real {
    lane.iter().sum::<Real>() / lane.len() as f64
}

/// The maxima along `axis`. A NaN in a lane is its maximum, as in PyTorch.
#[track_caller]
pub fn max(x: &RealTensor, axis: usize) -> RealTensor {
    reduce(x, axis, max_of)
}

/// The minima along `axis`. A NaN in a lane is its minimum.
#[track_caller]
pub fn min(x: &RealTensor, axis: usize) -> RealTensor {
    map(&max(&map(x, |x| -x), axis), |x| -x)
}

pub(super) fn max_of(lane: &[Real]) -> Real {
    let nan = lane.iter().copied().find(|x| x.value().is_nan());
    nan.or_else(|| lane.iter().copied().reduce(Real::max)).unwrap_or(f64::NEG_INFINITY.into())
}

/// The index of each maximum along `axis`.
#[track_caller]
pub fn argmax(x: &RealTensor, axis: usize) -> Ranking {
    top_k(x, axis, 1)
}

/// The index of each minimum along `axis`.
#[track_caller]
pub fn argmin(x: &RealTensor, axis: usize) -> Ranking {
    Ranking::new(map(x, |x| -x), axis, 1)
}

/// The indices of the `k` greatest elements along `axis`, greatest first.
#[track_caller]
pub fn top_k(x: &RealTensor, axis: usize, k: usize) -> Ranking {
    Ranking::new(x.clone(), axis, k)
}

/// The softmax along `axis`. A lane of nothing but -inf gives NaN, as in PyTorch.
#[track_caller]
pub fn softmax(x: &RealTensor, axis: usize) -> RealTensor {
    map_lanes(x, axis, softmax_of)
}

fn softmax_of(lane: &[Real]) -> Vec<Real> {
    let highest = max_of(lane);
    let weights: Vec<Real> = lane.iter().map(|&x| (x - highest).exp()).collect();
    let total: Real = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

/// The logarithm of the softmax along `axis`, as `(x - max) - ln(Σ exp(x - max))` with those brackets.
#[track_caller]
pub fn log_softmax(x: &RealTensor, axis: usize) -> RealTensor {
    map_lanes(x, axis, |lane| {
        let highest = max_of(lane);
        let shifted: Vec<Real> = lane.iter().map(|&x| (x - highest).bracketed()).collect();
        let total = shifted.iter().map(|x| x.exp()).sum::<Real>().ln();
        shifted.into_iter().map(|x| x - total).collect()
    })
}

/// `(x - mean) / sqrt(variance + epsilon) * gain + bias`, over the last axis.
#[track_caller]
pub fn layer_norm(
    x: &RealTensor,
    gain: &RealTensor,
    bias: &RealTensor,
    epsilon: f64,
) -> RealTensor {
    let normal = map_lanes(x, x.shape().len().saturating_sub(1), |lane| {
        let mean = mean_of(lane);
        let squares: Vec<Real> = lane.iter().map(|&x| (x - mean) * (x - mean)).collect();
        let scale = (mean_of(&squares) + epsilon).sqrt().recip();
        lane.iter().map(|&x| (x - mean) * scale).collect()
    });
    zip(&zip(&normal, gain, |x, gain| x * gain), bias, |x, bias| x + bias)
}

/// `x / sqrt(mean(x²) + epsilon) * gain`, over the last axis.
#[track_caller]
pub fn rms_norm(x: &RealTensor, gain: &RealTensor, epsilon: f64) -> RealTensor {
    let normal = map_lanes(x, x.shape().len().saturating_sub(1), |lane| {
        let squares: Vec<Real> = lane.iter().map(|&x| x * x).collect();
        let scale = (mean_of(&squares) + epsilon).sqrt().recip();
        lane.iter().map(|&x| x * scale).collect()
    });
    zip(&normal, gain, |x, gain| x * gain)
}

/// `a × b` over the last two axes. The others broadcast. Operands are in the check's operand
/// precision.
#[track_caller]
pub fn matmul(a: &RealTensor, b: &RealTensor) -> RealTensor {
    product(a, &transposed(b))
}

#[track_caller]
fn transposed(x: &RealTensor) -> RealTensor {
    let rank = x.shape().len();
    assert!(rank >= 2, "shape {:?} is no matrix", x.shape());
    x.permute((0..rank - 2).chain([rank - 1, rank - 2]).collect::<Vec<_>>())
}

/// `a × bᵀ`.
#[track_caller]
fn product(a: &RealTensor, b: &RealTensor) -> RealTensor {
    let (&[ref a_batch @ .., m, k], &[ref b_batch @ .., n, b_k]) = (a.shape(), b.shape()) else {
        panic!("shapes {:?} and {:?} are not both matrices", a.shape(), b.shape());
    };
    assert!(k == b_k, "one operand of a product has {k} terms, and the other {b_k}");
    let batch = common_shape(a_batch, b_batch);
    let [a, b] = [(a, m), (b, n)]
        .map(|(x, rows)| map(x, Real::as_operand).broadcast([&batch[..], &[rows, k]].concat()));
    let element = |at: usize| {
        let (row, column) = (
            &a.elements()[at / n * k..][..k],
            &b.elements()[(at / (m * n) * n + at % n) * k..][..k],
        );
        row.iter().zip(column).map(|(&a, &b)| a * b).sum()
    };
    let shape = [&batch[..], &[m, n]].concat();
    RealTensor::from_vec(&shape, (0..shape.iter().product()).map(element).collect())
}

/// `softmax(q × kᵀ / √d) × v` over the last two axes, where `q` and `k` have `d` columns.
#[track_caller]
pub fn attention(q: &RealTensor, k: &RealTensor, v: &RealTensor) -> RealTensor {
    attention_with(q, k, v, |_, score| score)
}

/// [`attention`] with each scaled score passed through `adjust`, with its index `[.., query, key]`.
/// To mask a score, return `f64::NEG_INFINITY.into()`.
#[track_caller]
pub fn attention_with(
    q: &RealTensor,
    k: &RealTensor,
    v: &RealTensor,
    mut adjust: impl FnMut(&[usize], Real) -> Real,
) -> RealTensor {
    let dots = product(q, k);
    let (last, root) = (dots.shape().len() - 1, (q.shape()[q.shape().len() - 1] as f64).sqrt());
    let scores = RealTensor::from_fn(dots.shape(), |index| adjust(index, dots[index] / root));
    let out = matmul(&softmax(&scores, last), v);
    // A fused kernel divides last, and before that any weight may be 1. So a column's sum must fit.
    let keys = v.shape().len() - 2;
    let sums = sum(v, keys).reshape([&v.shape()[..keys], &[1], &v.shape()[keys + 1..]].concat());
    zip(&out, &sums, |out, sum| {
        out.marked(sum.standing, matches!(sum.standing, Standing::Exceeded | Standing::Overflowed))
    })
}
