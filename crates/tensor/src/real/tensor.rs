//! Tensors of [`Real`]s, and what they ask of an output.

use std::ops::Index;

use super::{Arithmetic, Format, Real};
use crate::{DType, Layout, Tensor};

/// A row-major tensor of [`Real`]s. Index it as `x[[row, column]]`.
#[derive(Debug, Clone)]
pub struct RealTensor {
    shape: Vec<usize>,
    elements: Vec<Real>,
}

/// What one output must be close to.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct Target {
    pub expected: Tensor,
    pub bounds: Tensor,
    /// An all-zero output would pass, though that is not what is expected.
    pub is_vacuous: bool,
    /// The largest share of its bound that an element's error takes.
    pub worst: f64,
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

    /// An input of a kernel that computes with `arithmetic`.
    #[doc(hidden)]
    pub fn input(tensor: &Tensor, arithmetic: Arithmetic) -> Self {
        let format = Format::of(tensor.dtype());
        let elements =
            tensor.to_f64().into_iter().map(|value| Real::input(value, format, arithmetic));
        Self::from_vec(tensor.shape(), elements.collect())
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

    /// Whether every element, and all that it was computed from, fits its type.
    #[doc(hidden)]
    pub fn is_in_range(&self, output: DType) -> bool {
        let fits = |element: &Real| match (Format::of(output), output.integers()) {
            (Some(format), _) => {
                !Real::derived([*element], element.value, element.bound(), |_, _| 0.0)
                    .passes(format.greatest())
            }
            (_, Some(range)) => output == DType::Bool || range.contains(&(element.value as i128)),
            _ => true,
        };
        self.elements.iter().all(|element| !element.overflowed && fits(element))
    }

    /// What `got`, which has as many elements, must be close to. An element of which nothing is
    /// promised expects what it got.
    #[doc(hidden)]
    pub fn target(&self, got: &Tensor) -> Target {
        let format = Format::of(got.dtype());
        let (mut expected, mut bounds) = (Vec::new(), Vec::new());
        let (mut zero_fails, mut is_zero, mut worst) = (false, !self.elements.is_empty(), 0f64);
        for (element, got) in self.elements.iter().zip(got.to_f64()) {
            let (value, mut bound) = (element.value, element.bound());
            if let Some(format) =
                format.filter(|format| value.is_finite() && (bound > 0.0 || !format.holds(value)))
            {
                let exact = Arithmetic { accumulator: format, operands: format, is_wgsl: true };
                bound += element.arithmetic.unwrap_or(exact).ulp_in(format, value.abs() + bound);
            }
            let is_free =
                bound == f64::INFINITY || (format.is_none() && (got - value).abs() <= bound);
            zero_fails |= value.abs() > bound;
            is_zero &= value == 0.0 && bound.is_finite();
            if value.is_finite() && bound > 0.0 && !is_free {
                worst = worst.max((got - value).abs() / bound);
            }
            expected.push(if is_free { got } else { value });
            bounds.push(if is_free { 0.0 } else { bound });
        }
        let [expected, bounds] =
            [expected, bounds].map(|values| Tensor::from_f64(got.shape(), &values));
        Target { expected, bounds, is_vacuous: !zero_fails && !is_zero, worst }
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
