//! Where a test tensor lies in a device's memory.

use std::error::Error;

use cubecl::client::Client;
use cubecl::ir::ElemType;
use ruda_test_tensor::{DType, GuardedImage, Layout, LayoutError, Role, StrideSpec, first_place};

use super::data::DataKind;
use super::upload::shared_bytes;
use crate::HostData;
use crate::element::host_dtype;

/// The least length of a guard zone: one cube of 256 units that each write 4 bytes.
const GUARD_BYTES: usize = 1024;

/// All of a test tensor but its values.
#[derive(Clone)]
pub(super) struct Spec {
    pub client: Client,
    pub shape: Vec<usize>,
    pub dtype: ElemType,
    pub stride: StrideSpec,
    pub name: Option<String>,
    pub in_place: bool,
    pub allow_padding_writes: bool,
}

fn guard(client: &Client) -> usize {
    GUARD_BYTES.next_multiple_of(client.properties().memory.alignment as usize)
}

/// The bytes that a tensor takes on a device, with its guards.
pub(crate) fn guarded_bytes(
    client: &Client,
    shape: &[usize],
    stride: &StrideSpec,
    dtype: DType,
) -> Result<u64, LayoutError> {
    let (_, buffer_len) = Layout::from_spec(shape, stride, dtype)?;
    let bytes = (first_place(stride) + buffer_len) * dtype.size() + 2 * guard(client);
    Ok(bytes.next_multiple_of(8) as u64)
}

/// The values that a tensor would hold, on any device.
pub(crate) fn host_values(
    shape: &[usize],
    stride: &StrideSpec,
    dtype: ElemType,
    data: &DataKind,
) -> Result<HostData, Box<dyn Error>> {
    let dtype = host_dtype(dtype)?;
    let (layout, buffer_len) = Layout::from_spec(shape, stride, dtype)?;
    Ok(HostData(GuardedImage::new(dtype, layout, buffer_len, [0; 2], data.role(false))?.tensor()))
}

/// Leaves an output's poison in the memory that a device is likely to hand out next for tensors of
/// these lengths. CubeCL's pools reuse what was freed, and never clear it.
pub(crate) fn poison_free_memory(client: &Client, tensors: &[(usize, DType)]) {
    let poisoned = |&(len, dtype): &(usize, DType)| {
        let image =
            GuardedImage::new(dtype, Layout::row_major(&[len]).ok()?, len, [0; 2], Role::Output);
        Some(client.create(shared_bytes(&image.ok().filter(|_| len > 0)?)))
    };
    drop(tensors.iter().map(poisoned).collect::<Vec<_>>());
    // The queue holds them until it has run. A lost device is noticed by the next call.
    let _ = client.flush();
}

impl Spec {
    pub fn image(&self, data: &DataKind) -> Result<GuardedImage, Box<dyn Error>> {
        let Self { client, shape, stride, .. } = self;
        let dtype = host_dtype(self.dtype)?;
        let (layout, buffer_len) = Layout::from_spec(shape, stride, dtype)?;

        let (offset, alignment) = (first_place(stride), runtime::start_alignment(client));
        let start = offset * dtype.size();
        if !start.is_multiple_of(alignment) {
            let step = alignment / dtype.size();
            return Err(format!("offset {offset} must be a multiple of {step} elements, because this device binds buffers only at multiples of {alignment} bytes").into());
        }
        let bytes = guarded_bytes(client, shape, stride, dtype)?;
        let most = client.properties().memory.max_page_size;
        if bytes > most {
            return Err(format!("shape {shape:?} takes {bytes} bytes with its guards, past this device's limit of {most} bytes a buffer").into());
        }
        let guards = [guard(client) + start, guard(client)];
        Ok(GuardedImage::new(dtype, layout, buffer_len, guards, data.role(self.in_place))?)
    }
}
