//! What the simulator knows of a buffer beyond its bytes.

use cubecl_common::device_handle::DeviceHandle;
use cubecl_core::client::Client;
use cubecl_core::server::Handle;
use cubecl_environment::stream::StreamId;

use super::allocation::{Allocation, window};
use super::failure::Failure;
use super::journal;
use super::lineage::Lineage;
use super::runtime::profile_of;
use super::server::SimServer;
use crate::label::Label;
use crate::{Finding, lock};
use ruda_test_engine::memory::state;

/// Calls `visit` with a handle's allocation and window, if the device is simulated.
fn with<T>(
    client: &Client,
    handle: &Handle,
    visit: impl FnOnce(&mut Allocation, std::ops::Range<usize>) -> T,
) -> Option<T> {
    profile_of(client)?;
    let resource = client.get_resource::<SimServer>(handle.clone()).ok()?;
    let mut allocation = lock(resource.resource());
    Some(visit(&mut allocation, window(&handle.clone().binding())))
}

/// The findings that make a read of `handle` fail: those of the launch that wrote it, or that
/// wrote what it was computed from. A real device has none.
pub fn findings(client: &Client, handle: &Handle) -> Vec<Finding> {
    let all = |allocation: &mut Allocation, window| allocation.failures(&window).cloned().collect();
    let failures: Vec<Failure> = with(client, handle, all).unwrap_or_default();
    failures.iter().for_each(Failure::set_reported);
    journal::with(StreamId::current(), |journal| journal.has_looked = true);
    failures.iter().flat_map(|failure| failure.findings.to_vec()).collect()
}

/// What part of a test tensor's buffer holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TensorMemory {
    /// Values that a kernel may read.
    Data,
    /// What counts as never written.
    Poison,
    /// Poison between two rows.
    Padding,
}

/// Names a buffer in findings, and makes its poison count as unwritten. `runs` is called only
/// on a simulated device, and gives each run's length in elements of `size` bytes.
pub fn describe_tensor(
    client: &Client,
    handle: &Handle,
    (name, shape, strides): (Option<&str>, &[usize], &[usize]),
    size: usize,
    runs: &dyn Fn() -> Vec<(usize, TensorMemory)>,
) {
    if profile_of(client).is_none() {
        return;
    }
    let (binding, name, runs) = (handle.clone().binding(), name.map(str::to_owned), runs());
    let axes = shape.iter().copied().zip(strides.iter().copied()).collect();
    // In order with the upload, and without waiting for it.
    DeviceHandle::<SimServer>::new(client.service_id().device).submit(move |server| {
        let (allocation, window) = (server.allocation(&binding), window(&binding));
        let mut allocation = lock(&allocation);
        allocation.label = Label { name, element_size: Some(size), start: window.start, axes };
        let mut start = window.start;
        for (len, holds) in if allocation.is_missing() { Vec::new() } else { runs } {
            let flags = match holds {
                TensorMemory::Data => 0,
                TensorMemory::Poison => state::UNWRITTEN,
                TensorMemory::Padding => state::UNWRITTEN | state::PADDING,
            };
            allocation.memory.states.change(start..start + len * size, |_| flags);
            start += len * size;
        }
    });
}

/// For each `size` bytes of a buffer, whether any was never written. `None` on a real device.
pub fn unwritten(client: &Client, handle: &Handle, size: usize) -> Option<Vec<bool>> {
    with(client, handle, |allocation, window| {
        let states = &allocation.memory.states;
        if allocation.is_missing() || states.is_sound(window.clone()) {
            return vec![false; window.len() / size];
        }
        let end = window.end;
        window.step_by(size).map(|start| !states.is_sound(start..end.min(start + size))).collect()
    })
}

/// Notes that a test has read an output. Gives the bytes of it that launches have left as they were at the read
/// before, though they wrote others.
pub fn left_over(client: &Client, handle: &Handle) -> usize {
    with(client, handle, |allocation, window| allocation.leftovers.read(window)).unwrap_or(0)
}

/// How a buffer came by its values, if a simulated kernel wrote it.
pub fn lineage(client: &Client, handle: &Handle) -> Option<Lineage> {
    with(client, handle, |allocation, window| Some(Lineage::of((allocation.lineage?, window))))?
}

/// The number of a buffer's allocation, and the byte at which it starts there.
pub fn locate(handle: &Handle) -> (usize, usize) {
    (handle.memory.descriptor().id.value, window(&handle.clone().binding()).start)
}
