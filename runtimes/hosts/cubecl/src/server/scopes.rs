//! Runs some of a thread's launches in a changed context.
//!
//! CubeCL queues launches, so they may run after their scope has ended. Each change therefore goes through a device's
//! queue, in order with the launches. Nothing waits for it there, so an idle device is not woken.

use std::collections::BTreeMap;

use cubecl_common::device::DeviceId;
use cubecl_common::device_handle::DeviceHandle;
use cubecl_core::client::Client;
use cubecl_environment::stream::StreamId;
use parking_lot::Mutex;
use ruda_test_sim::{Context, Hook, Installed, Watch, Watched, Write};
use scopeguard::defer;

use super::service::{SimServer, simulated_device};
use super::streams::{self, STREAMS, Stream};

/// The devices whose threads run. CubeCL keeps each until the process ends, and has no list of them. No device's thread
/// takes this lock, so it may be held while a queue is full.
static STARTED: Mutex<BTreeMap<DeviceId, DeviceHandle<SimServer>>> = Mutex::new(BTreeMap::new());

/// Starts a device, and tells it of the scopes that are open.
pub(super) fn start(device: DeviceId) {
    STARTED.lock().entry(device).or_insert_with(|| {
        let innermost = |(&id, stream): (&StreamId, &mut Stream)| {
            stream.scopes.iter_mut().for_each(|(_, only)| *only = None);
            Some((id, stream.scopes.last()?.0.clone()))
        };
        let scoped = STREAMS.lock().all.iter_mut().filter_map(innermost).collect();
        let handle = DeviceHandle::<SimServer>::new(device);
        handle.submit(move |server| server.scoped = scoped);
        handle
    });
}

/// Changes this thread's scopes, and sends the innermost to the device that `change` gives, or to all.
fn publish(change: impl FnOnce(&mut Stream) -> Option<DeviceId>) {
    let (started, id) = (STARTED.lock(), StreamId::current());
    let (only, innermost) = streams::with_own(|stream| {
        let only = change(stream);
        // The context of an outer scope now reaches devices that it was not sent to, so all must hear of its end.
        for (_, told) in stream.scopes.iter_mut().filter(|(_, told)| *told != only) {
            *told = None;
        }
        (only, stream.scopes.last().map(|(context, _)| context.clone()))
    });
    for (_, device) in started.iter().filter(|(device, _)| only.is_none_or(|only| only == **device))
    {
        let innermost = innermost.clone();
        device.submit(move |server| match innermost {
            Some(context) => drop(server.scoped.insert(id, context)),
            None => drop(server.scoped.remove(&id)),
        });
    }
}

fn scope_on<T>(
    only: Option<DeviceId>,
    change: impl FnOnce(&mut Context),
    body: impl FnOnce() -> T,
) -> T {
    publish(|stream| {
        let mut context = stream.current().clone();
        change(&mut context);
        stream.scopes.push((context, only));
        only
    });
    defer!(publish(|stream| stream.scopes.pop()?.1));
    body()
}

/// Runs `body` with this thread's context changed.
pub fn scope<T>(change: impl FnOnce(&mut Context), body: impl FnOnce() -> T) -> T {
    scope_on(None, change, body)
}

/// Runs launches that are not the test's own work, such as those of a mutant. Its hooks and its journal never hear of them.
pub fn aside<T>(body: impl FnOnce() -> T) -> T {
    scope(|context| *context = context.aside(), body)
}

/// Runs `body`, and gives what its launches wrote that nothing has read. The test is not asked about those again.
pub fn unread_of<T>(body: impl FnOnce() -> T) -> (T, Vec<Write>) {
    let journal = streams::journal().with_new_writes();
    let result = scope(|context| context.journal = journal.clone(), body);
    (result, journal.unread().into_iter().map(|(write, _)| write).collect())
}

/// Has a hook told of this thread's launches from now on, until it is dropped.
pub fn install<H>(hook: &Installed<H>) {
    publish(|Stream { base, scopes, .. }| {
        scopes.iter_mut().map(|(context, _)| context).chain([base]).for_each(|it| it.install(hook));
        None
    });
}

/// Runs `body` under a hook, and gives that back once the launches on this client have run.
pub fn hooked<H: Hook, T>(client: &Client, hook: H, body: impl FnOnce() -> T) -> (T, H) {
    let hook = Installed::new(hook);
    let result = {
        defer!(simulated_device(client).into_iter().for_each(flush));
        scope(|context| context.install(&hook), body)
    };
    (result, hook.take())
}

/// Runs a launcher, and says what it did on this client's device if that is simulated.
///
/// A launch on another thread counts too, if it is given a buffer that this thread made.
pub fn watch<T>(client: &Client, launcher: impl FnOnce() -> T) -> (T, Option<Watched>) {
    let Some(device) = simulated_device(client) else { return (launcher(), None) };
    let hook = Installed::new(Watch::default());
    let enter = |context: &mut Context| {
        context.install(&hook);
        context.is_in_launcher = true;
    };
    let result = {
        defer!(flush(device));
        scope_on(Some(device), enter, launcher)
    };
    (result, Some(hook.take().close(&streams::journal())))
}

fn flush(device: DeviceId) {
    let waited = DeviceHandle::<SimServer>::new(device).submit_blocking(|_| ());
    waited.expect("a device's thread runs until the process ends");
}

/// Waits until every device has run what was launched on it.
pub fn flush_all() {
    let devices = Vec::from_iter(STARTED.lock().keys().copied());
    devices.into_iter().for_each(flush);
}
