//! What the simulator knows beyond the bytes of a buffer.

use cubecl_common::device_handle::DeviceHandle;
use cubecl_core::client::Client;
use cubecl_core::server::Handle;
use cubecl_environment::stream::StreamId;
use ruda_test_sim::{Activity, BufferId, Contents, Finding, Label};

use super::scopes::flush_all;
use super::service::{SimServer, simulated_device, window};
use super::streams::journal;

/// What the simulator has run so far for this thread, on every profile.
pub fn activity() -> Activity {
    flush_all();
    journal().activity()
}

/// Asks a client's server once its queue has run, if the device is simulated.
fn ask<T: Send>(client: &Client, question: impl FnOnce(&mut SimServer) -> T + Send) -> Option<T> {
    DeviceHandle::<SimServer>::new(simulated_device(client)?).submit_blocking(question).ok()
}

/// The findings that make a read of `handle` fail: those of the launch that wrote it, or that
/// wrote what it was computed from. A real device has none.
pub fn findings(client: &Client, handle: &Handle) -> Vec<Finding> {
    let (binding, stream) = (handle.clone().binding(), StreamId::current());
    let check = |server: &mut SimServer| {
        server.device.check(&server.context(stream, &[]), &[server.binding(&binding)])
    };
    let failures = ask(client, check).and_then(Result::err).unwrap_or_default();
    // The test has asked for them by name, so it has not merely been given an error.
    journal().take_reported_finding();
    failures.iter().flat_map(|failure| failure.findings().to_vec()).collect()
}

/// Names a buffer in findings, and makes its poison count as unwritten. `contents` is called only on a simulated device,
/// and gives each run's length in elements of `size` bytes.
pub fn describe_tensor(
    client: &Client,
    handle: &Handle,
    (name, shape, strides): (Option<&str>, &[usize], &[usize]),
    size: usize,
    contents: &dyn Fn() -> Vec<(usize, Contents)>,
) {
    let Some(device) = simulated_device(client) else { return };
    let (binding, contents) = (handle.clone().binding(), contents());
    let axes = shape.iter().copied().zip(strides.iter().copied()).collect();
    let label = Label {
        name: name.map(str::to_owned),
        element_size: Some(size),
        start: window(&binding).start,
        axes,
    };
    // It goes through the queue, so that it follows the upload and nothing waits for that.
    DeviceHandle::<SimServer>::new(device)
        .submit(move |server| server.binding(&binding).describe(label, &contents));
}

/// For each `size` bytes of a buffer, whether any was never written. `None` on a real device.
pub fn unwritten(client: &Client, handle: &Handle, size: usize) -> Option<Vec<bool>> {
    let binding = handle.clone().binding();
    ask(client, |server| server.binding(&binding)).map(|binding| binding.unwritten(size))
}

/// Whether what a launch wrote to a buffer is still unread. `None` if nothing is written there, or on a real device.
pub fn holds_unread_result(client: &Client, handle: &Handle, size: usize) -> Option<bool> {
    let binding = handle.clone().binding();
    let binding = ask(client, |server| server.binding(&binding))?;
    binding.unwritten(size).contains(&false).then(|| binding.is_unread())
}

/// The buffer that a handle lies in, and the byte at which it starts there.
pub fn locate(handle: &Handle) -> (BufferId, usize) {
    (BufferId(handle.memory.descriptor().id.value), window(&handle.clone().binding()).start)
}
