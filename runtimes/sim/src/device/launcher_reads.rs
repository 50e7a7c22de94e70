//! Tells a launcher's reads from all others, while its thread tries mutants.

use std::sync::{Mutex, MutexGuard};

use cubecl_environment::stream::StreamId;
use cubecl_runtime::server::CopyDescriptor;
use ruda_test_engine::Window;

use super::allocation::Allocation;
use super::journal;
use crate::kernel::Kernel;
use crate::readback::{Mode, Read, Readback};

/// The threads that are trying mutants, innermost run last. They are not found through their journals, since a
/// launcher may read on a thread of its own, from a buffer that this thread made.
fn runs() -> MutexGuard<'static, Vec<(StreamId, Readback)>> {
    static RUNS: Mutex<Vec<(StreamId, Readback)>> = Mutex::new(Vec::new());
    crate::lock(&RUNS)
}

/// Runs `launches` with their launcher's reads in this mode, and gives the mode as they leave it.
pub(super) fn followed<T>(mode: Mode, launches: impl FnOnce() -> T) -> (T, Mode) {
    /// Ends the run, also if `launches` panics.
    struct Open<'a>(&'a mut Option<Mode>);

    impl Drop for Open<'_> {
        fn drop(&mut self) {
            let mut runs = runs();
            let own = runs.iter().rposition(|(stream, _)| *stream == StreamId::current());
            *self.0 = own.map(|own| runs.remove(own).1.mode);
        }
    }

    runs().push((StreamId::current(), Readback::new(mode)));
    let mut left = None;
    let open = Open(&mut left);
    let result = launches();
    drop(open);
    (result, left.expect("only this thread ends its run"))
}

/// Notes a launch that concerns these threads.
pub(super) fn launched(
    streams: &[StreamId],
    (kernel, buffers): (&Kernel, &[Window]),
    allocation_of: impl Fn(&Window) -> usize,
) {
    if let Some((_, run)) = runs().iter_mut().rfind(|(stream, _)| streams.contains(stream)) {
        run.launched(kernel, buffers, allocation_of);
    }
}

/// Passes the `bytes` of a read that concerns these threads through its run, if it is a launcher's.
pub(super) fn read(
    streams: &[StreamId],
    (allocation, descriptor): (&Allocation, &CopyDescriptor),
    bytes: &mut [u8],
) -> Result<(), String> {
    let id = descriptor.handle.memory.id().value;
    // A check watches its launcher, and reads the outputs after that. It must see those as they are.
    let is_launching = |stream| journal::with(stream, |journal| !journal.watches.is_empty());
    let mut runs = runs();
    let run = runs.iter_mut().rfind(|(stream, run)| {
        (streams.contains(stream) || run.has_written(id)) && is_launching(*stream)
    });
    let Some((_, run)) = run else { return Ok(()) };
    let mut taken = Vec::new();
    allocation.for_each_run(descriptor, |bytes| taken.push(bytes))?;
    // Only a test tensor's own read takes the guard zone before its first element.
    let inspects_poison = taken.first().is_some_and(|first| first.start < allocation.label.start);
    let states = &allocation.memory.states;
    run.read(Read { allocation: id, states, runs: &taken, bytes, inspects_poison })
}
