//! Indices of the greatest elements, where any of several that tie is right.

use std::cmp::Ordering;

use super::{Real, RealTensor, Target};
use crate::Tensor;

/// The expected indices of an argmax or a top-k. Where elements tie, or lie within each other's
/// bounds, any of them is accepted, but none twice. A NaN ranks first, as in PyTorch.
#[derive(Debug, Clone)]
pub struct Ranking {
    source: RealTensor,
    axis: usize,
    count: usize,
}

fn rank(a: Real, b: Real) -> Ordering {
    b.value.partial_cmp(&a.value).unwrap_or_else(|| b.value.is_nan().cmp(&a.value.is_nan()))
}

impl Ranking {
    #[track_caller]
    pub(super) fn new(source: RealTensor, axis: usize, count: usize) -> Self {
        let shape = source.shape();
        assert!(
            shape.get(axis).is_some_and(|&len| count <= len),
            "shape {shape:?} has no axis {axis} of {count} or more elements"
        );
        Self { source, axis, count }
    }

    /// The shape of the indices.
    pub fn shape(&self) -> Vec<usize> {
        let mut shape = self.source.shape().to_vec();
        shape[self.axis] = self.count;
        shape
    }

    /// Whether all that the ranked elements were computed from fits its type.
    #[doc(hidden)]
    pub fn is_in_range(&self) -> bool {
        self.source.is_in_range(crate::DType::F64)
    }

    /// The indices that `got` should hold: its own, wherever they are right.
    #[doc(hidden)]
    pub fn target(&self, got: &Tensor) -> Target {
        let mut expected = got.to_f64();
        let (inner, mut number) =
            (self.source.shape()[self.axis + 1..].iter().product::<usize>(), 0);
        self.source.for_each_lane(self.axis, &mut |lane| {
            let mut order: Vec<usize> = (0..lane.len()).collect();
            order.sort_by(|&a, &b| rank(lane[a], lane[b]));
            let mut taken = vec![false; lane.len()];
            for (slot, &best) in order.iter().take(self.count).enumerate() {
                let index =
                    &mut expected[(number / inner * self.count + slot) * inner + number % inner];
                let ties = |at: usize| {
                    let (a, b) = (lane[at], lane[best]);
                    !taken[at]
                        && (rank(a, b).is_eq()
                            || (a.value - b.value).abs() <= a.bound() + b.bound())
                };
                let given = Some(*index as usize)
                    .filter(|&at| at as f64 == *index && at < lane.len() && ties(at));
                let chosen =
                    given.or_else(|| order.iter().copied().find(|&at| ties(at))).unwrap_or(best);
                (*index, taken[chosen]) = (chosen as f64, true);
            }
            number += 1;
        });
        let tensor = |values: &[f64]| Tensor::from_f64(got.shape(), values);
        Target {
            bounds: tensor(&vec![0.0; expected.len()]),
            expected: tensor(&expected),
            is_vacuous: expected.is_empty(),
            worst: 0.0,
        }
    }
}
