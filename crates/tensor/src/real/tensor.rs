//! Tensors of [`Real`]s, and what they ask of an output.

use std::borrow::Cow;
use std::fmt;
use std::ops::Index;
use std::sync::OnceLock;

use super::{Arithmetic, Format, Real};
use crate::{Layout, Tensor, convert};

/// The elements that are made at a time from an input.
const RUN: usize = 1024;

/// A row-major tensor of [`Real`]s. Index it as `x[[row, column]]`.
#[derive(Clone)]
pub struct RealTensor {
    shape: Vec<usize>,
    elements: OnceLock<Vec<Real>>,
    /// What the elements of an input are made from. They take eight times its memory, so they are
    /// kept only once something asks for them by place.
    input: Option<(Tensor, Arithmetic)>,
    /// For a gradient, the ties of its forward pass.
    pub(super) ties: Vec<Tie>,
}

/// Elements of a gradient that share what their tied inputs are passed.
#[derive(Clone)]
pub(super) struct Tie {
    /// The position of each, and what it would be if the tie passed on nothing.
    pub members: Vec<(usize, Real)>,
    /// How far their total then is from the right one.
    pub loss: f64,
}

/// An input of a kernel that computes with `arithmetic`.
pub fn input(tensor: &Tensor, arithmetic: Arithmetic) -> RealTensor {
    let (shape, input) = (tensor.shape().to_vec(), Some((tensor.clone(), arithmetic)));
    RealTensor { shape, elements: OnceLock::new(), input, ties: Vec::new() }
}

impl RealTensor {
    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The elements in row-major order, in runs whose lengths depend only on the shape.
    pub(super) fn runs(&self) -> Box<dyn Iterator<Item = Cow<'_, [Real]>> + '_> {
        let (None, Some((tensor, arithmetic))) = (self.elements.get(), &self.input) else {
            return Box::new(self.elements().chunks(RUN).map(Cow::Borrowed));
        };
        let (dtype, bytes, len) = (tensor.dtype(), tensor.packed(), self.len());
        Box::new((0..len).step_by(RUN).map(move |first| {
            let mut values = vec![0.0; RUN.min(len - first)];
            let bytes = &bytes[first * dtype.size()..][..values.len() * dtype.size()];
            convert::decode_f64(dtype, bytes, &mut values);
            let real = |value| Real::input(value, Format::of(dtype), *arithmetic);
            values.into_iter().map(real).collect()
        }))
    }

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
        Self { shape, elements: elements.into(), input: None, ties: Vec::new() }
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
        self.elements.get_or_init(|| {
            let mut elements = Vec::with_capacity(self.len());
            self.runs().for_each(|run| elements.extend_from_slice(&run));
            elements
        })
    }

    /// The same elements in another shape.
    #[track_caller]
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Self {
        Self { ties: self.ties.clone(), ..Self::from_vec(shape, self.elements().to_vec()) }
    }

    /// The tensor whose axis `i` is axis `axes[i]` of this one. `permute([1, 0])` transposes.
    #[track_caller]
    pub fn permute(&self, axes: impl AsRef<[usize]>) -> Self {
        let layout = Layout::row_major(&self.shape).expect("its elements exist");
        match layout.permuted(axes.as_ref()) {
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

    /// The position of an element in row-major order.
    #[track_caller]
    pub(super) fn place(&self, index: &[usize]) -> usize {
        let inside = index.len() == self.shape.len()
            && index.iter().zip(&self.shape).all(|(at, extent)| at < extent);
        assert!(inside, "index {index:?} is outside shape {:?}", self.shape);
        index.iter().zip(&self.shape).fold(0, |place, (at, extent)| place * extent + at)
    }

    fn gather(&self, layout: &Layout) -> Self {
        let (all, mut elements) = (self.elements(), Vec::with_capacity(layout.len()));
        layout.for_each_place(|place| elements.push(all[place]));
        Self::from_vec(layout.shape(), elements)
    }

    /// Calls `visit` with each lane along `axis`, in row-major order of the other axes.
    #[track_caller]
    pub(super) fn for_each_lane(&self, axis: usize, visit: &mut dyn FnMut(&[Real])) {
        assert!(axis < self.shape.len(), "shape {:?} has no axis {axis}", self.shape);
        let (len, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let (all, mut lane) = (self.elements(), Vec::with_capacity(len));
        for number in 0..self.shape[..axis].iter().product::<usize>() * inner {
            let first = number / inner * len * inner + number % inner;
            lane.clear();
            lane.extend((0..len).map(|at| all[first + at * inner]));
            visit(&lane);
        }
    }
}

impl fmt::Debug for RealTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("RealTensor");
        fields.field("shape", &self.shape).field("elements", &self.elements()).finish()
    }
}

impl Index<&[usize]> for RealTensor {
    type Output = Real;

    #[track_caller]
    fn index(&self, index: &[usize]) -> &Real {
        &self.elements()[self.place(index)]
    }
}

impl<const RANK: usize> Index<[usize; RANK]> for RealTensor {
    type Output = Real;

    #[track_caller]
    fn index(&self, index: [usize; RANK]) -> &Real {
        &self[&index[..]]
    }
}
