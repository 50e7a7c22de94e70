//! Walks several layouts of one shape together, in 2-D tiles that fit the first-level cache.
//!
//! Axes that are contiguous in every layout merge, so a packed tensor is one long row. Where a
//! layout is transposed, tiles are square and span the axis along which it is contiguous, so each
//! cache line is fetched once.

use crate::Layout;

/// Elements a tile: two f32 tiles fill a 32 KiB cache.
pub(crate) const TILE_ELEMENTS: usize = 4096;
const SQUARE_SIDE: usize = TILE_ELEMENTS.isqrt();

#[derive(Clone, Copy)]
struct Axis<const N: usize> {
    extent: usize,
    strides: [usize; N],
}

/// Where a tile lies in one layout, in elements.
#[derive(Clone, Copy)]
pub(crate) struct Patch {
    pub rows: usize,
    pub columns: usize,
    start: usize,
    row_stride: usize,
    column_stride: usize,
}

pub(crate) struct Tiles<const N: usize> {
    outer: Vec<Axis<N>>,
    rows: Axis<N>,
    columns: Axis<N>,
    tile_rows: usize,
    tile_columns: usize,
}

impl<const N: usize> Tiles<N> {
    /// The layouts must share a shape.
    pub fn new(layouts: [&Layout; N]) -> Self {
        let mut axes: Vec<Axis<N>> = Vec::new();
        for (axis, &extent) in layouts[0].shape().iter().enumerate() {
            let strides = layouts.map(|layout| layout.strides()[axis]);
            match axes.last_mut() {
                _ if extent == 1 => {}
                Some(last)
                    if last.strides == strides.map(|stride| stride.saturating_mul(extent)) =>
                {
                    *last = Axis { extent: last.extent.saturating_mul(extent), strides };
                }
                _ => axes.push(Axis { extent, strides }),
            }
        }
        let single = Axis { extent: 1, strides: [1; N] };
        if layouts[0].is_empty() {
            axes = vec![Axis { extent: 0, ..single }];
        }
        let columns = axes.pop().unwrap_or(single);
        let transposed = columns.strides.iter().position(|&stride| stride > 1);
        let row_axis = match transposed {
            Some(layout) => (0..axes.len()).min_by_key(|&axis| axes[axis].strides[layout]),
            None => axes.len().checked_sub(1),
        };
        let rows = row_axis.map_or(single, |axis| axes.remove(axis));
        let widest = match transposed {
            Some(_) => TILE_ELEMENTS / rows.extent.min(SQUARE_SIDE),
            None => TILE_ELEMENTS,
        };
        let tile_columns = columns.extent.clamp(1, widest);
        Self { outer: axes, rows, columns, tile_rows: TILE_ELEMENTS / tile_columns, tile_columns }
    }

    fn grid(&self) -> (usize, usize) {
        (self.rows.extent.div_ceil(self.tile_rows), self.columns.extent.div_ceil(self.tile_columns))
    }

    pub fn count(&self) -> usize {
        let (down, across) = self.grid();
        self.outer.iter().map(|axis| axis.extent).product::<usize>() * down * across
    }

    pub fn tile(&self, number: usize) -> [Patch; N] {
        let (down, across) = self.grid();
        let column = number % across * self.tile_columns;
        let row = number / across % down * self.tile_rows;
        std::array::from_fn(|layout| {
            let (row_stride, column_stride) =
                (self.rows.strides[layout], self.columns.strides[layout]);
            let mut start = row * row_stride + column * column_stride;
            let mut rest = number / across / down;
            for axis in self.outer.iter().rev() {
                start += rest % axis.extent * axis.strides[layout];
                rest /= axis.extent;
            }
            Patch {
                rows: self.tile_rows.min(self.rows.extent - row),
                columns: self.tile_columns.min(self.columns.extent - column),
                start,
                row_stride,
                column_stride,
            }
        })
    }
}

impl Patch {
    pub fn len(self) -> usize {
        self.rows * self.columns
    }

    #[inline(always)]
    pub fn place(self, row: usize, column: usize) -> usize {
        self.start + row * self.row_stride + column * self.column_stride
    }

    /// The tile's elements, packed row by row: borrowed from `bytes` if they already are.
    pub fn gather<'a>(self, size: usize, bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if self.column_stride == 1 && (self.rows == 1 || self.row_stride == self.columns) {
            return &bytes[self.start * size..][..self.len() * size];
        }
        scratch.resize(self.len() * size, 0);
        let packed = Self { start: 0, row_stride: self.columns, column_stride: 1, ..self };
        copy_patch(size, bytes, self, scratch, packed);
        scratch
    }
}

/// Copies every element of `size` bytes from one layout to another of the same shape.
pub(crate) fn copy(size: usize, source: &[u8], from: &Layout, target: &mut [u8], to: &Layout) {
    let tiles = Tiles::new([from, to]);
    for number in 0..tiles.count() {
        let [from, to] = tiles.tile(number);
        copy_patch(size, source, from, target, to);
    }
}

fn copy_patch(size: usize, source: &[u8], from: Patch, target: &mut [u8], to: Patch) {
    match size {
        1 => copy_elements::<1>(source, from, target, to),
        2 => copy_elements::<2>(source, from, target, to),
        4 => copy_elements::<4>(source, from, target, to),
        _ => copy_elements::<8>(source, from, target, to),
    }
}

fn copy_elements<const SIZE: usize>(source: &[u8], from: Patch, target: &mut [u8], to: Patch) {
    let (source, target) = (source.as_chunks::<SIZE>().0, target.as_chunks_mut::<SIZE>().0);
    if from.column_stride == 1 && to.column_stride == 1 {
        for row in 0..from.rows {
            let line = &source[from.place(row, 0)..][..from.columns];
            target[to.place(row, 0)..][..from.columns].copy_from_slice(line);
        }
    } else if from.column_stride + to.column_stride > from.row_stride + to.row_stride {
        for column in 0..from.columns {
            for row in 0..from.rows {
                target[to.place(row, column)] = source[from.place(row, column)];
            }
        }
    } else {
        for row in 0..from.rows {
            for column in 0..from.columns {
                target[to.place(row, column)] = source[from.place(row, column)];
            }
        }
    }
}
