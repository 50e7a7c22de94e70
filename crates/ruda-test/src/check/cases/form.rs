//! One operand of one case, without its values.

use cubecl::client::Client;
use cubecl::ir::ElemType;
use ruda_test_tensor::{Layout, LayoutError, Packing};

use crate::check::declaration::{LayoutChoice, Operand, Params, has_dtype};
use crate::element::{elem_type, host_dtype};
use crate::input::guarded_bytes;
use crate::{Refused, StrideSpec, device_names};

/// No layout takes more than this many times the bytes of its elements: a row of one byte is
/// padded to 16.
const MOST_GROWTH: u64 = 16;
/// More than the guards and the offset of any tensor.
const MOST_OVERHEAD: u64 = 1 << 16;

#[derive(Debug, Clone)]
pub(in crate::check) struct Form {
    pub shape: Vec<usize>,
    pub dtype: ElemType,
    pub layout: LayoutChoice,
    /// The strides that `layout` stands for, if they do not follow from the shape.
    pub own_strides: Option<Vec<usize>>,
    /// The shape of the values and how they are stored, if the rest describes words.
    pub packed: Option<(Vec<usize>, Packing)>,
}

impl Form {
    /// `extents` has `None` for an axis that the operand lacks in this case.
    pub fn new(
        operand: &Operand,
        params: &Params,
        layout: LayoutChoice,
        extents: &[Option<usize>],
    ) -> Self {
        let block = operand.block.iter().copied().chain(std::iter::repeat(1));
        let values = Vec::from_iter(
            extents.iter().zip(block).map(|(extent, block)| extent.unwrap_or(1).div_ceil(block)),
        );
        let stored =
            operand.packing.map_or(values.clone(), |packing| packing.packed_shape(&values));
        let present = |all: &[usize]| {
            Vec::from_iter(
                all.iter().zip(extents).filter_map(|(&each, extent)| extent.and(Some(each))),
            )
        };
        let word = operand.packing.map(|packing| elem_type(packing.word));
        let dtype = word.or(operand.dtype).unwrap_or(params.dtype());
        let own_strides = match layout {
            LayoutChoice::Own(number) => Some(operand.strides[number](params)),
            LayoutChoice::Contiguous | LayoutChoice::Offset | LayoutChoice::InPlace(_) => None,
            _ if !extents.contains(&None) => None,
            LayoutChoice::Pitched if present(&stored).len() > 1 => None,
            LayoutChoice::Pitched => Some(vec![1; present(&stored).len()]),
            // A layout names the axes of the greatest rank.
            _ => ruda_test_tensor::strides_for(&layout.strides(&stored, dtype.size(), 0), &stored)
                .ok()
                .map(|strides| present(&strides)),
        };
        Self {
            shape: present(&stored),
            dtype,
            layout,
            own_strides,
            packed: operand.packing.map(|packing| (present(&values), packing)),
        }
    }

    /// The shape and dtype of its values, as the reference has them.
    pub fn unpacked(&self) -> (&[usize], ElemType) {
        match &self.packed {
            Some((shape, packing)) => (shape, elem_type(packing.unpacked_dtype())),
            None => (&self.shape, self.dtype),
        }
    }

    /// Its elements, with an empty axis counted as 1.
    pub fn extent(&self) -> usize {
        self.unpacked().0.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent.max(1)))
    }

    /// Its layout on a device that aligns buffers to this many bytes.
    pub fn stride(&self, alignment: usize) -> StrideSpec {
        let usual = || self.layout.strides(&self.shape, self.dtype.size(), alignment);
        self.own_strides.clone().map_or_else(usual, StrideSpec::Custom)
    }

    pub fn stride_on(&self, client: &Client) -> StrideSpec {
        self.stride(client.properties().memory.alignment as usize)
    }

    /// The distance between neighbours on each axis, which is the same on every device.
    pub fn strides(&self) -> Vec<usize> {
        ruda_test_tensor::strides_for(&self.stride(0), &self.shape).unwrap_or_default()
    }

    /// Whether its own strides put several elements in one place, or why they describe no tensor.
    pub fn repeats_elements(&self) -> Result<bool, LayoutError> {
        let Some(strides) = &self.own_strides else { return Ok(false) };
        Ok(Layout::new(&self.shape, strides)?.is_broadcast())
    }

    /// Why a device cannot hold it, if it cannot.
    pub fn refusal(&self, client: &Client) -> Option<Refused> {
        let (dtype, limit) = (self.dtype, client.properties().memory.max_page_size);
        let device = || device_names::name_of(client);
        if dtype != ElemType::Bool && !has_dtype(client, dtype) {
            return Some(Refused::new(format_args!("{} has no {dtype}", device())));
        }
        let packed = (self.extent() as u64).saturating_mul(dtype.size() as u64);
        if self.own_strides.is_none()
            && packed.saturating_mul(MOST_GROWTH).saturating_add(MOST_OVERHEAD) <= limit
        {
            return None;
        }
        let bytes =
            guarded_bytes(client, &self.shape, &self.stride_on(client), host_dtype(dtype).ok()?);
        // Strides that describe no tensor are a mistake of the test, and no refusal.
        bytes.map_or(self.repeats_elements().is_ok(), |bytes| bytes > limit).then(|| {
            Refused::new(format_args!(
                "an operand with its guards is past {}'s limit of {limit} bytes a buffer",
                device()
            ))
        })
    }
}
