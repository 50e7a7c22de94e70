//! The layouts that an operand may declare, and those that a sweep tries for it.

use std::fmt;

use cubecl_runtime::memory_management::optimal_align;

use crate::StrideSpec;

/// The most that CubeCL aligns a row to, which is on CUDA.
const ROW_ALIGNMENT: usize = 512;
/// Q, K and V.
const SLICES: usize = 3;

/// The layouts that a kernel takes. Each includes those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Layouts {
    /// Packed and row-major.
    Contiguous,
    /// Also with padded rows, as CubeCL allocates tensors on CUDA and HIP. Those pad a vector's one
    /// row too, which is tried only if this is asked for by name. It is the default, unless a check launches hand-written WGSL.
    #[default]
    Pitched,
    /// Any strides: transposed, with outer axes swapped, cut from a wider tensor, with an odd pitch,
    /// stepped, offset and, for inputs, broadcast.
    Any,
}

/// The layout of one operand in one case, simplest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::check) enum LayoutChoice {
    Contiguous,
    Pitched,
    Transposed,
    OddPitch,
    /// Every axis in the opposite order.
    Reversed,
    /// Every second element.
    Stepped,
    Offset,
    /// This axis and the next are swapped in memory, and the last one is dense.
    Swapped(usize),
    /// The first third of a tensor that is wider along this axis.
    Slice(usize),
    Broadcast(usize),
    /// The operand's own strides with this number.
    Own(usize),
    /// An output in the memory of the input at this position among the operands.
    InPlace(usize),
}

impl LayoutChoice {
    /// Those of an operand of this rank, but for `Own` and `InPlace`.
    pub fn within(
        layouts: Layouts,
        rank: usize,
        is_read_only: bool,
        pads_vectors: bool,
    ) -> Vec<Self> {
        let needs = [
            (Self::Contiguous, Layouts::Contiguous, 0),
            (Self::Pitched, Layouts::Pitched, if pads_vectors { 1 } else { 2 }),
            (Self::Transposed, Layouts::Any, 2),
            (Self::OddPitch, Layouts::Any, 2),
            (Self::Reversed, Layouts::Any, 3),
            (Self::Stepped, Layouts::Any, 1),
            (Self::Offset, Layouts::Any, 0),
        ];
        let views =
            (0..rank.saturating_sub(2)).map(Self::Swapped).chain((1..rank).map(Self::Slice));
        let broadcasts =
            (0..rank).filter(|_| is_read_only).map(|axis| (Self::Broadcast(axis), Layouts::Any, 0));
        let fit = needs
            .into_iter()
            .chain(views.map(|view| (view, Layouts::Any, 0)))
            .chain(broadcasts)
            .filter(|&(_, least, least_rank)| layouts >= least && rank >= least_rank);
        fit.map(|(choice, ..)| choice).collect()
    }

    /// Whether each row is dense, and starts at a multiple of whatever divides its length.
    pub fn suits_vectors(self, rank: usize) -> bool {
        match self {
            Self::Transposed | Self::OddPitch | Self::Reversed | Self::Stepped => false,
            Self::Broadcast(axis) => axis + 1 < rank,
            _ => true,
        }
    }

    /// `element` is the bytes of one, and `alignment` those that the device aligns a buffer to.
    pub fn strides(self, shape: &[usize], element: usize, alignment: usize) -> StrideSpec {
        let columns = shape.last().copied().unwrap_or(1);
        match self {
            Self::Contiguous | Self::InPlace(_) | Self::Own(_) => StrideSpec::RowMajor,
            Self::Swapped(axis) => {
                let mut order = Vec::from_iter(0..shape.len());
                order.swap(axis, axis + 1);
                StrideSpec::Permuted(order)
            }
            Self::Slice(wide) => {
                let extent =
                    |axis: usize| shape[axis].max(1) * if axis == wide { SLICES } else { 1 };
                let stride = |axis: usize| (axis + 1..shape.len()).map(extent).product();
                StrideSpec::Custom((0..shape.len()).map(stride).collect())
            }
            Self::Pitched => {
                let row_alignment = optimal_align(columns, element, ROW_ALIGNMENT);
                let pitch = (columns * element).next_multiple_of(row_alignment);
                StrideSpec::PaddedRows(pitch / element - columns)
            }
            Self::Transposed => StrideSpec::ColMajor,
            Self::OddPitch => StrideSpec::PaddedRows(1 + columns % 2),
            Self::Reversed => StrideSpec::Permuted((0..shape.len()).rev().collect()),
            Self::Stepped => {
                let stride = |axis: usize| {
                    2 * shape[axis + 1..].iter().map(|&extent| extent.max(1)).product::<usize>()
                };
                StrideSpec::Custom((0..shape.len()).map(stride).collect())
            }
            Self::Offset => StrideSpec::RowMajor.offset(alignment / element),
            Self::Broadcast(axis) => StrideSpec::Broadcast(vec![axis]),
        }
    }
}

impl fmt::Display for LayoutChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Contiguous => "contiguous",
            Self::Pitched => "pitched",
            Self::Transposed => "transposed",
            Self::OddPitch => "odd-pitch",
            Self::Reversed => "reversed-axes",
            Self::Stepped => "stepped",
            Self::Offset => "offset",
            Self::Broadcast(axis) => return write!(f, "broadcast-{axis}"),
            Self::Swapped(axis) => return write!(f, "swapped-{axis}-{}", axis + 1),
            Self::Slice(axis) => return write!(f, "slice-{axis}"),
            Self::Own(number) => return write!(f, "own-{number}"),
            Self::InPlace(_) => "in-place",
        })
    }
}
