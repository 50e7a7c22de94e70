//! Puts the elements of each row of an output into the order in which they are compared, for an output
//! whose order is free.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, HashMap};

use super::oracle::{rank, storing};
use super::{Format, Ranking, Real, RealTensor};
use crate::{Tensor, Value};

/// Every NaN comes last, and integers are told apart past 2⁵³.
fn order(a: Value, b: Value) -> Ordering {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(&b),
        _ => {
            let (a, b) = (a.to_f64(), b.to_f64());
            a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
        }
    }
}

/// `got`, with the elements that `is_free` accepts moved within their rows. `targets` is given their places in
/// ascending order of value, and gives the place that each goes to.
fn rearranged(
    got: &Tensor,
    is_free: impl Fn(usize) -> bool,
    targets: impl Fn(&[usize], &[Value]) -> Vec<usize>,
) -> Tensor {
    let (all, len) =
        (Vec::from_iter(got.values()), got.shape().last().map_or(1, |&len| len.max(1)));
    let mut sources = Vec::from_iter(0..all.len());
    for start in (0..all.len()).step_by(len) {
        let mut places = Vec::from_iter((start..start + len).filter(|&at| is_free(at)));
        places.sort_by(|&a, &b| order(all[a], all[b]));
        for (target, source) in targets(&places, &all).into_iter().zip(places) {
            sources[target] = source;
        }
    }
    got.with_bits(|at, bits| bits(sources[at]))
}

fn by<T>(
    places: &[usize],
    key: impl Fn(usize) -> T,
    order: impl Fn(T, T) -> Ordering,
) -> Vec<usize> {
    let mut places = places.to_vec();
    places.sort_by(|&a, &b| order(key(a), key(b)).then(a.cmp(&b)));
    places
}

/// Each row in ascending order.
pub fn sorted(got: &Tensor) -> Tensor {
    rearranged(got, |_| true, |places, _| by(places, |at| at, |a, b| a.cmp(&b)))
}

/// Each row's least element at the place of the least `expected` one, and so on.
pub fn in_order_of_values(got: &Tensor, expected: &Tensor) -> Tensor {
    let expected = Vec::from_iter(expected.values());
    rearranged(got, |_| true, |places, _| by(places, |at| expected[at], order))
}

/// As [`in_order_of_values`], but where the reference's bounds overlap, it takes an order that meets them all if there
/// is one. An element for which the reference has no value stays in its place.
pub fn in_order_of(got: &Tensor, reference: &RealTensor) -> Tensor {
    let (elements, format) = (reference.elements(), Format::of(got.dtype()));
    let reach = |at: usize| {
        elements[at].bound() + format.map_or(0.0, |format| storing(&elements[at], format, false))
    };
    let end = |at: usize, sign: f64| match reach(at) {
        reach if reach.is_finite() => elements[at].value + sign * reach,
        _ => sign * f64::INFINITY,
    };
    let targets = |places: &[usize], all: &[Value]| {
        let by_end = |sign| by(places, |at| Value::Float(end(at, sign)), order);
        let (mut lows, highs) = (by_end(-1.0).into_iter().peekable(), by_end(1.0));
        let turn: HashMap<usize, usize> = highs.iter().copied().zip(0..).collect();
        // Each value takes the bound that ends first, of those that have begun.
        let mut open = BinaryHeap::new();
        let fitting = places.iter().map(|&place| {
            let value = all[place].to_f64();
            while let Some(at) = lows.next_if(|&at| value.is_nan() || end(at, -1.0) <= value) {
                open.push(Reverse(turn[&at]));
            }
            Some(highs[open.pop()?.0]).filter(|&at| value.is_nan() || value <= end(at, 1.0))
        });
        let fitting: Option<Vec<usize>> = fitting.collect();
        fitting.unwrap_or_else(|| by(places, |at| Value::Float(elements[at].value), order))
    };
    rearranged(got, |at| elements[at].has_value(), targets)
}

/// Indices along the last axis, that of the greatest element first.
pub fn in_order_of_ranking(got: &Tensor, Ranking { source, axis, count }: &Ranking) -> Tensor {
    if axis + 1 != source.shape().len() || *count == 0 {
        return got.clone();
    }
    let (indices, len) = (got.to_f64(), source.shape()[*axis]);
    let element = |at: usize| {
        source.elements()[at / count * len..][..len]
            .get(indices[at] as usize)
            .copied()
            .unwrap_or(Real::ANY)
    };
    let rows = (0..indices.len()).step_by(*count);
    let sources = Vec::from_iter(
        rows.flat_map(|start| by(&Vec::from_iter(start..start + count), element, rank)),
    );
    got.with_bits(|at, bits| bits(sources[at]))
}
