//! Indices of the greatest elements, where any of several that tie is right.

use super::RealTensor;

/// The expected indices of an argmax or a top-k. Where elements tie, or lie within each other's
/// bounds, any of them is accepted, but none twice. A NaN ranks first, as in PyTorch.
#[derive(Debug, Clone)]
pub struct Ranking {
    pub(super) source: RealTensor,
    pub(super) axis: usize,
    pub(super) count: usize,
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
}
