//! Tensors of [`Real`]s, and what they ask of an output.

use std::ops::Index;

use super::Real;
use crate::Layout;

/// A row-major tensor of [`Real`]s. Index it as `x[[row, column]]`.
#[derive(Debug, Clone)]
pub struct RealTensor {
    shape: Vec<usize>,
    elements: Vec<Real>,
}

impl RealTensor {
    /// A tensor of elements in row-major order.
    ///
    /// # Panics
    /// If they do not fill the shape exactly.
    #[track_caller]
    pub fn from_vec(shape: impl AsRef<[usize]>, elements: Vec<Real>) -> Self {
        let (shape, given) = (shape.as_ref().to_vec(), elements.len());
        assert!(
            shape.iter().product::<usize>() == given,
            "{given} elements do not fill shape {shape:?}"
        );
        Self { shape, elements }
    }

    /// A tensor whose element at each index is `element(index)`.
    #[track_caller]
    pub fn from_fn(shape: impl AsRef<[usize]>, mut element: impl FnMut(&[usize]) -> Real) -> Self {
        let layout = Layout::row_major(shape.as_ref()).unwrap_or_else(|error| panic!("{error}"));
        let mut elements = Vec::with_capacity(layout.len());
        layout.for_each_index(&mut |index| elements.push(element(index)));
        Self::from_vec(shape, elements)
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements in row-major order.
    pub fn elements(&self) -> &[Real] {
        &self.elements
    }

    /// The same elements in another shape.
    #[track_caller]
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Self {
        Self::from_vec(shape, self.elements.clone())
    }

    /// The tensor whose axis `i` is axis `axes[i]` of this one. `permute([1, 0])` transposes.
    #[track_caller]
    pub fn permute(&self, axes: impl AsRef<[usize]>) -> Self {
        match self.layout().permuted(axes.as_ref()) {
            Ok(layout) => self.gather(&layout),
            Err(error) => panic!("{error}"),
        }
    }

    /// The tensor repeated to fill `shape`, by NumPy's rules.
    #[track_caller]
    pub fn broadcast(&self, shape: impl AsRef<[usize]>) -> Self {
        let shape = shape.as_ref();
        let padded =
            [&vec![1; shape.len().saturating_sub(self.shape.len())], &self.shape[..]].concat();
        let fits = padded.len() == shape.len()
            && padded.iter().zip(shape).all(|(from, to)| from == to || *from == 1);
        assert!(fits, "shape {:?} does not broadcast to {shape:?}", self.shape);
        self.gather(&Layout::row_major(&padded).expect("its elements exist").broadcast_to(shape))
    }

    fn layout(&self) -> Layout {
        Layout::row_major(&self.shape).expect("its elements exist")
    }

    fn gather(&self, layout: &Layout) -> Self {
        let mut elements = Vec::with_capacity(layout.len());
        layout.for_each_place(|place| elements.push(self.elements[place]));
        Self::from_vec(layout.shape(), elements)
    }

    /// Calls `visit` with each lane along `axis`, in row-major order of the other axes.
    #[track_caller]
    pub(super) fn for_each_lane(&self, axis: usize, visit: &mut dyn FnMut(&[Real])) {
        assert!(axis < self.shape.len(), "shape {:?} has no axis {axis}", self.shape);
        let (len, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let mut lane = Vec::with_capacity(len);
        for number in 0..self.shape[..axis].iter().product::<usize>() * inner {
            let first = number / inner * len * inner + number % inner;
            lane.clear();
            lane.extend((0..len).map(|at| self.elements[first + at * inner]));
            visit(&lane);
        }
    }
}

impl Index<&[usize]> for RealTensor {
    type Output = Real;

    #[track_caller]
    fn index(&self, index: &[usize]) -> &Real {
        let inside = index.len() == self.shape.len()
            && index.iter().zip(&self.shape).all(|(at, extent)| at < extent);
        assert!(inside, "index {index:?} is outside shape {:?}", self.shape);
        &self.elements
            [index.iter().zip(&self.shape).fold(0, |place, (at, extent)| place * extent + at)]
    }
}

impl<const RANK: usize> Index<[usize; RANK]> for RealTensor {
    type Output = Real;

    #[track_caller]
    fn index(&self, index: [usize; RANK]) -> &Real {
        &self[&index[..]]
    }
}
