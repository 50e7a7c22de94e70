//! One operand of one case, without its values.

use cubecl::client::Client;
use cubecl::ir::ElemType;
use ruda_test_tensor::{Layout, LayoutError};

use crate::check::declaration::{LayoutChoice, has_dtype};
use crate::element::host_dtype;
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
    /// The strides that `layout` stands for, if they are the operand's own.
    pub own_strides: Option<Vec<usize>>,
}

impl Form {
    /// Its elements, with an empty axis counted as 1.
    pub fn extent(&self) -> usize {
        self.shape.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent.max(1)))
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
        self.stride(0).strides(&self.shape).unwrap_or_default()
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
