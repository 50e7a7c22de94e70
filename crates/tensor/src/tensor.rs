//! An immutable tensor on the host.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::{DType, Layout, LayoutError, Storage, Value, convert, tiles};

/// Elements that one thread converts or generates at a time. Below this, threads cost more than
/// they save.
pub(crate) const TASK_ELEMENTS: usize = 1 << 16;

/// A tensor of any dtype and layout over shared little-endian bytes. Cloning copies no element.
#[derive(Clone)]
pub struct Tensor {
    storage: Storage,
    /// The byte at which element 0 starts.
    start: usize,
    dtype: DType,
    layout: Layout,
}

impl Tensor {
    /// A tensor over `storage`, whose element 0 starts at byte `start`.
    pub fn new(
        storage: Storage,
        start: usize,
        dtype: DType,
        layout: Layout,
    ) -> Result<Self, LayoutError> {
        let held = (*storage).as_ref().len().saturating_sub(start);
        let needed = layout.span() * dtype.size();
        if needed > held {
            let (shape, strides) = (layout.shape().to_vec(), layout.strides().to_vec());
            return Err(LayoutError::Buffer { shape, strides, needed, held });
        }
        Ok(Self { storage, start, dtype, layout })
    }

    /// A row-major tensor of `bytes`, which fill `shape`.
    fn from_bytes(shape: &[usize], dtype: DType, bytes: Vec<u8>) -> Self {
        let layout = Layout::row_major(shape).expect("its elements exist");
        Self::new(Arc::new(bytes), 0, dtype, layout).expect("the bytes fill the shape")
    }

    /// A row-major f64 tensor of `values`, which fill `shape`.
    pub(crate) fn from_f64(shape: &[usize], values: &[f64]) -> Self {
        Self::from_bytes(shape, DType::F64, bytemuck::cast_slice(values).to_vec())
    }

    /// The exact values in logical order.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let (dtype, bytes) = (self.dtype, self.packed());
        (0..self.layout.len()).map(move |at| dtype.decode(dtype.load(&bytes, at)))
    }

    /// The values in logical order.
    pub fn to_f64(&self) -> Vec<f64> {
        let mut values = vec![0.0; self.layout.len()];
        convert::decode_f64(self.dtype, &self.packed(), &mut values);
        values
    }

    /// The same elements in logical order, in a shape that holds as many.
    pub fn reshaped(&self, shape: &[usize]) -> Self {
        Self::from_bytes(shape, self.dtype, self.packed().into_owned())
    }

    /// Whether two tensors have one dtype and shape, and the same bits in each element.
    pub fn is_identical(&self, other: &Self) -> bool {
        (self.dtype, self.shape()) == (other.dtype, other.shape())
            && self.packed() == other.packed()
    }

    /// Whether each of its elements lies in the very bytes of the other's.
    pub fn is_same_view(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
            && (self.start, self.dtype, &self.layout) == (other.start, other.dtype, &other.layout)
    }

    /// The bytes that it shares with its views.
    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The shape and strides.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The bytes from element 0 on.
    pub(crate) fn bytes(&self) -> &[u8] {
        &(*self.storage).as_ref()[self.start..]
    }

    pub(crate) fn bits(&self, index: &[usize]) -> u64 {
        self.dtype.load(self.bytes(), self.layout.place(index))
    }

    /// The element at `index`, or `None` outside the shape.
    pub fn get(&self, index: &[usize]) -> Option<Value> {
        let inside = index.len() == self.shape().len()
            && index.iter().zip(self.shape()).all(|(coordinate, extent)| coordinate < extent);
        inside.then(|| self.dtype.decode(self.bits(index)))
    }

    /// The bits of the element at `index` rounded once to `dtype`, or `None` outside the shape.
    pub fn get_as(&self, dtype: DType, index: &[usize]) -> Option<u64> {
        let value = self.get(index)?;
        Some(if dtype == self.dtype && dtype.is_float() {
            self.bits(index)
        } else {
            dtype.encode(value)
        })
    }

    /// A view whose axis `i` is axis `order[i]` of this tensor.
    pub fn permuted(&self, order: &[usize]) -> Result<Self, LayoutError> {
        Ok(Self { layout: self.layout.permuted(order)?, ..self.clone() })
    }

    /// A row-major tensor of this shape and dtype. `bits` is given each position and a function that reads this
    /// tensor's bits at any position, and gives the new element's bits.
    pub(crate) fn with_bits(&self, bits: impl Fn(usize, &dyn Fn(usize) -> u64) -> u64) -> Self {
        let (dtype, own) = (self.dtype(), self.packed());
        Self::from_bits(self.shape(), dtype, |at| bits(at, &|other| dtype.load(&own, other)))
    }

    /// A row-major tensor whose element at each position has these bits.
    pub(crate) fn from_bits(shape: &[usize], dtype: DType, bits: impl Fn(usize) -> u64) -> Self {
        let layout = Layout::row_major(shape).expect("the caller has checked the shape");
        let mut bytes = vec![0; layout.len() * dtype.size()];
        (0..layout.len()).for_each(|at| dtype.store(&mut bytes, at, bits(at)));
        Self::new(Arc::new(bytes), 0, dtype, layout).expect("each element has its bytes")
    }

    /// A view of one range an axis, each within the shape.
    pub(crate) fn region(&self, ranges: &[Range<usize>]) -> Self {
        let corner: Vec<usize> = ranges.iter().map(|range| range.start).collect();
        let layout = self.layout.with_shape(ranges.iter().map(Range::len).collect());
        let skipped = if layout.is_empty() { 0 } else { self.layout.place(&corner) };
        Self { start: self.start + skipped * self.dtype.size(), layout, ..self.clone() }
    }

    /// The elements in logical order.
    pub(crate) fn packed(&self) -> Cow<'_, [u8]> {
        let len = self.layout.len() * self.dtype.size();
        if self.layout.is_dense() {
            return Cow::Borrowed(&self.bytes()[..len]);
        }
        let (mut packed, dense) = (vec![0; len], self.layout.dense());
        tiles::copy(self.dtype.size(), self.bytes(), &self.layout, &mut packed, &dense);
        Cow::Owned(packed)
    }

    /// Fills `target` with the elements in logical order, each rounded once to `dtype`.
    pub fn write_as(&self, dtype: DType, target: &mut [u8]) {
        let source = self.packed();
        source
            .par_chunks(TASK_ELEMENTS * self.dtype.size())
            .zip(target.par_chunks_mut(TASK_ELEMENTS * dtype.size()))
            .for_each(|(source, target)| convert::convert(self.dtype, source, dtype, target));
    }

    /// The same values rounded once to `dtype`. Broadcast axes stay broadcast.
    pub fn cast(&self, dtype: DType) -> Self {
        if dtype == self.dtype {
            return self.clone();
        }
        let stored = Self { layout: self.layout.stored(), ..self.clone() };
        let mut bytes = vec![0; stored.layout.len() * dtype.size()];
        stored.write_as(dtype, &mut bytes);
        let layout = stored.layout.dense().broadcast_to(self.shape());
        Self { storage: Arc::new(bytes), start: 0, dtype, layout }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} with strides {:?}", self.dtype, self.shape(), self.layout.strides())
    }
}
