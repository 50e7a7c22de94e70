//! Where the elements of a tensor lie in memory.

use crate::DType;

/// The most bytes that one tensor may span: 16 GiB. A mistyped size is refused at once instead of
/// exhausting the machine.
pub const MAX_BYTES: u64 = 16 << 30;

/// How a test tensor is laid out in memory. Its logical values are the same in every layout.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StrideSpec {
    /// Packed, with the last axis contiguous.
    #[default]
    RowMajor,
    /// Packed, with the last two axes swapped in memory. Below rank 2 it is `RowMajor`.
    ColMajor,
    /// One stride an axis, in elements. A stride of 0 broadcasts; no other overlap is allowed.
    Custom(Vec<usize>),
    /// Packed, with the axes in this order from outermost to innermost. `[0, 2, 3, 1]` stores an
    /// NCHW tensor as NHWC.
    Permuted(Vec<usize>),
    /// Row-major, with this many unused elements after each row.
    PaddedRows(usize),
    /// Row-major, with stride 0 on these axes. Each repeats its first slice.
    Broadcast(Vec<usize>),
    /// Another layout, starting some way past an aligned address. See [`StrideSpec::offset`].
    Offset {
        /// How many elements past the aligned address the tensor starts.
        start: usize,
        /// The layout from there on.
        strides: Box<StrideSpec>,
    },
}

/// A shape and strides that describe no tensor.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum LayoutError {
    #[error("strides {strides:?} have rank {}, but shape {shape:?} has rank {}", strides.len(), shape.len())]
    Rank { shape: Vec<usize>, strides: Vec<usize> },
    #[error("axis order {order:?} must name each axis of shape {shape:?} once")]
    Order { shape: Vec<usize>, order: Vec<usize> },
    #[error("broadcast axis {axis} is not an axis of shape {shape:?}")]
    Axis { shape: Vec<usize>, axis: usize },
    #[error(
        "strides {strides:?} put two elements of shape {shape:?} in one place; only a stride of 0 may repeat elements"
    )]
    Overlap { shape: Vec<usize>, strides: Vec<usize> },
    #[error("shape {shape:?} in this layout is past the limit of {} GiB a tensor", MAX_BYTES >> 30)]
    TooLarge { shape: Vec<usize> },
    #[error(
        "shape {shape:?} with strides {strides:?} spans {needed} bytes, but the buffer holds {held}"
    )]
    Buffer { shape: Vec<usize>, strides: Vec<usize>, needed: usize, held: usize },
}

impl StrideSpec {
    /// This layout, starting `start` elements past an aligned address, as a slice of a larger
    /// tensor does.
    pub fn offset(self, start: usize) -> Self {
        Self::Offset { start, strides: Box::new(self) }
    }

    fn row_padding(&self) -> usize {
        match self {
            Self::Offset { strides, .. } => strides.row_padding(),
            Self::PaddedRows(padding) => *padding,
            _ => 0,
        }
    }
}

fn checked_order(shape: &[usize], order: &[usize]) -> Result<Vec<usize>, LayoutError> {
    let mut sorted = order.to_vec();
    sorted.sort_unstable();
    match sorted.into_iter().eq(0..shape.len()) {
        true => Ok(order.to_vec()),
        false => Err(LayoutError::Order { shape: shape.to_vec(), order: order.to_vec() }),
    }
}

/// Strides that pack the axes in `order`, outermost first. An axis left out gets stride 0.
fn packed(extents: &[usize], order: &[usize]) -> Vec<usize> {
    let mut strides = vec![0; extents.len()];
    let mut step = 1usize;
    for &axis in order.iter().rev() {
        strides[axis] = step;
        step = step.saturating_mul(extents[axis].max(1));
    }
    strides
}

/// The index of the element at row-major position `position` of `shape`.
pub(crate) fn unravel(shape: &[usize], mut position: usize) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (coordinate, &extent) in index.iter_mut().zip(shape).rev() {
        *coordinate = position % extent;
        position /= extent;
    }
    index
}

/// A shape with strides in elements, whose size and span are known to fit a `usize`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl Layout {
    /// Any strides of the right rank. Elements may overlap.
    pub fn new(shape: &[usize], strides: &[usize]) -> Result<Self, LayoutError> {
        let (shape, strides) = (shape.to_vec(), strides.to_vec());
        if shape.len() != strides.len() {
            return Err(LayoutError::Rank { shape, strides });
        }
        let layout = Self { shape, strides };
        match layout.len() == usize::MAX || layout.span() as u64 > MAX_BYTES {
            true => Err(layout.too_large()),
            false => Ok(layout),
        }
    }

    /// The packed row-major layout of `shape`.
    pub fn row_major(shape: &[usize]) -> Result<Self, LayoutError> {
        Self::new(shape, &strides_for(&StrideSpec::RowMajor, shape)?)
    }

    /// The layout that `spec` gives `shape`, and the elements that its buffer holds. The buffer
    /// includes the padding of the last row, as CubeCL's pitched allocations do.
    pub fn from_spec(
        shape: &[usize],
        spec: &StrideSpec,
        dtype: DType,
    ) -> Result<(Self, usize), LayoutError> {
        let layout = Self::new(shape, &strides_for(spec, shape)?)?;
        let pitched = layout.moving_axes().into_iter().map(|(stride, extent)| stride * extent);
        let padded = layout.span().saturating_add(spec.row_padding());
        let buffer = if layout.is_empty() { 0 } else { pitched.fold(padded, usize::max) };
        let elements = buffer.saturating_add(first_place(spec)) as u64;
        if elements.saturating_mul(dtype.size() as u64) > MAX_BYTES {
            return Err(layout.too_large());
        }
        if layout.overlaps() {
            return Err(LayoutError::Overlap { shape: layout.shape, strides: layout.strides });
        }
        Ok((layout, buffer))
    }

    fn too_large(self) -> LayoutError {
        LayoutError::TooLarge { shape: self.shape }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The stride of each axis, in elements.
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// The number of logical elements.
    pub fn len(&self) -> usize {
        self.shape.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent))
    }

    /// Whether an axis is empty.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The elements from the first to the last, gaps included.
    pub fn span(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let reach = |(&extent, &stride): (&usize, &usize)| (extent - 1).saturating_mul(stride);
        self.shape.iter().zip(&self.strides).map(reach).fold(1, usize::saturating_add)
    }

    /// Whether some axis repeats its first slice.
    pub fn is_broadcast(&self) -> bool {
        self.stored().len() != self.len()
    }

    pub(crate) fn place(&self, index: &[usize]) -> usize {
        index.iter().zip(&self.strides).map(|(coordinate, stride)| coordinate * stride).sum()
    }

    /// The same strides over a smaller shape.
    pub(crate) fn with_shape(&self, shape: Vec<usize>) -> Self {
        Self { shape, strides: self.strides.clone() }
    }

    /// The packed row-major layout of the same shape.
    pub(crate) fn dense(&self) -> Self {
        let order: Vec<usize> = (0..self.shape.len()).collect();
        Self { shape: self.shape.clone(), strides: packed(&self.shape, &order) }
    }

    pub(crate) fn is_dense(&self) -> bool {
        let axes = self.shape.iter().zip(&self.strides).zip(self.dense().strides);
        axes.into_iter().all(|((&extent, &stride), dense)| extent <= 1 || stride == dense)
    }

    /// The layout with each broadcast axis cut to its first slice.
    pub(crate) fn stored(&self) -> Self {
        let cut =
            |(&extent, &stride): (&usize, &usize)| if stride == 0 { extent.min(1) } else { extent };
        self.with_shape(self.shape.iter().zip(&self.strides).map(cut).collect())
    }

    /// The layout of `shape` that repeats each axis on which this one has a single slice.
    pub(crate) fn broadcast_to(&self, shape: &[usize]) -> Self {
        let stride =
            |axis: usize| if self.shape[axis] == shape[axis] { self.strides[axis] } else { 0 };
        Self { shape: shape.to_vec(), strides: (0..shape.len()).map(stride).collect() }
    }

    /// The layout whose axis `i` is axis `order[i]` of this one.
    pub(crate) fn permuted(&self, order: &[usize]) -> Result<Self, LayoutError> {
        let order = checked_order(&self.shape, order)?;
        let pick = |values: &[usize]| order.iter().map(|&axis| values[axis]).collect();
        Ok(Self { shape: pick(&self.shape), strides: pick(&self.strides) })
    }

    /// `(stride, extent)` of the axes along which the place changes, innermost first.
    fn moving_axes(&self) -> Vec<(usize, usize)> {
        let axes = self.strides.iter().copied().zip(self.shape.iter().copied());
        let mut axes: Vec<_> = axes.filter(|&(stride, extent)| stride > 0 && extent > 1).collect();
        axes.sort_unstable();
        axes
    }

    /// Whether `place`, which holds no element, lies between the end of a contiguous row and the
    /// start of the next.
    pub fn is_row_padding(&self, place: usize) -> bool {
        let axes = self.moving_axes();
        let (row, outer) = match axes.as_slice() {
            [(1, row), outer @ ..] => (*row, outer),
            outer if self.strides.contains(&1) => (1, outer),
            _ => return false,
        };
        outer.first().map_or(place, |&(pitch, _)| place % pitch) >= row
    }

    /// Calls `visit` with the index of each element, in logical order.
    pub fn for_each_index(&self, visit: &mut dyn FnMut(&[usize])) {
        self.walk(|index, _| visit(index));
    }

    /// Calls `visit` with the place of each element, in logical order.
    pub fn for_each_place(&self, mut visit: impl FnMut(usize)) {
        self.walk(|_, place| visit(place));
    }

    fn walk(&self, mut visit: impl FnMut(&[usize], usize)) {
        let mut index = vec![0; self.shape.len()];
        let mut place = 0;
        for _ in 0..self.len() {
            visit(&index, place);
            for axis in (0..index.len()).rev() {
                if index[axis] + 1 < self.shape[axis] {
                    index[axis] += 1;
                    place += self.strides[axis];
                    break;
                }
                place -= index[axis] * self.strides[axis];
                index[axis] = 0;
            }
        }
    }

    fn overlaps(&self) -> bool {
        let mut reach = 0;
        let nested = self.is_empty()
            || self.moving_axes().into_iter().all(|(stride, extent)| {
                let clear = stride > reach;
                reach += stride * (extent - 1);
                clear
            });
        if nested {
            return false;
        }
        // Axes that interleave, such as strides [3, 2] on shape [2, 3], may still never meet.
        let stored = self.stored();
        if stored.len() > self.span() {
            return true;
        }
        let mut taken = vec![false; self.span()];
        let mut met = false;
        stored.for_each_place(|place| met |= std::mem::replace(&mut taken[place], true));
        met
    }
}

/// The elements that lie between the aligned address and the tensor.
pub fn first_place(spec: &StrideSpec) -> usize {
    match spec {
        StrideSpec::Offset { start, strides } => start.saturating_add(first_place(strides)),
        _ => 0,
    }
}

/// The strides that `spec` gives `shape`.
pub fn strides_for(spec: &StrideSpec, shape: &[usize]) -> Result<Vec<usize>, LayoutError> {
    let rank = shape.len();
    let mut order: Vec<usize> = (0..rank).collect();
    let mut extents = shape.to_vec();
    match spec {
        StrideSpec::Custom(strides) => return Ok(strides.clone()),
        StrideSpec::Offset { strides, .. } => return strides_for(strides, shape),
        StrideSpec::ColMajor if rank >= 2 => order.swap(rank - 2, rank - 1),
        StrideSpec::PaddedRows(padding) if rank >= 1 => {
            extents[rank - 1] = extents[rank - 1].saturating_add(*padding);
        }
        StrideSpec::Permuted(axes) => order = checked_order(shape, axes)?,
        StrideSpec::Broadcast(axes) => {
            if let Some(&axis) = axes.iter().find(|&&axis| axis >= rank) {
                return Err(LayoutError::Axis { shape: shape.to_vec(), axis });
            }
            order.retain(|axis| !axes.contains(axis));
        }
        StrideSpec::RowMajor | StrideSpec::ColMajor | StrideSpec::PaddedRows(_) => {}
    }
    Ok(packed(&extents, &order))
}
