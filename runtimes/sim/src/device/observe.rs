//! How a thread learns what the simulator has done for it.

use std::collections::{BTreeMap, HashMap};

use cubecl_common::device_handle::DeviceHandle;
use cubecl_core::client::Client;
use cubecl_core::server::ServerError;
use cubecl_environment::stream::StreamId;

use super::failure::Failure;
use super::journal::{self, Activity, Journal, Watch, Watched};
use super::runtime::is_simulated;
use super::scopes::flush_all;
use super::server::SimServer;
use super::twins::Pair;
use super::unread::Write;
use crate::finding::FindingKind;
use crate::target::Compilation;

/// What the simulator has run so far for this thread, on every profile.
pub fn activity() -> Activity {
    flush_all();
    journal::with(StreamId::current(), |journal| journal.activity)
}

/// The launches that have run for all threads. Those that are still queued are not counted.
pub fn total_launches() -> u64 {
    journal::journals().values().map(|journal| journal.activity.launches).sum()
}

/// The compilations for this thread's launches since the last call. It waits for no launch.
pub fn take_compilations() -> Vec<Compilation> {
    let taken: HashMap<_, _> =
        journal::with(StreamId::current(), |journal| std::mem::take(&mut journal.compilations));
    let mut all: Vec<_> = taken.into_values().collect();
    all.sort_by_cached_key(|compilation| (compilation.target, compilation.to_string()));
    all
}

/// The finding of the latest error that this thread was given, if it has not been taken yet.
pub fn take_reported_finding() -> Option<FindingKind> {
    journal::with(StreamId::current(), |journal| journal.reported_finding.take())
}

/// Runs `launches`, and gives what they wrote that nothing read. The thread is not asked about it again.
pub fn unread_of<T>(launches: impl FnOnce() -> T) -> (T, Vec<Write>) {
    let stream = StreamId::current();
    flush_all();
    journal::with(stream, |journal| journal.unread.open());
    let result = launches();
    flush_all();
    (result, journal::with(stream, |journal| journal.unread.take()).into_keys().collect())
}

/// Runs `launches`, and says what they did on a simulated device. A real device says nothing.
///
/// A launch on another thread counts too, if it is given a buffer that this thread made.
pub fn watch<T>(client: &Client, launches: impl FnOnce() -> T) -> (T, Option<Watched>) {
    /// Ends the watch, also if `launches` panics.
    struct Open<'a>(DeviceHandle<SimServer>, StreamId, &'a mut Option<Watched>);

    impl Drop for Open<'_> {
        fn drop(&mut self) {
            let stream = self.1;
            let close = move |_: &mut _| journal::with(stream, Journal::close_watch);
            *self.2 = self.0.submit_blocking(close).ok().flatten();
        }
    }

    if !is_simulated(client) {
        return (launches(), None);
    }
    let (device, stream) = (DeviceHandle::new(client.service_id().device), StreamId::current());
    // It goes through the device's queue, so that earlier launches are not counted.
    device.submit(move |_: &mut SimServer| {
        journal::with(stream, |journal| journal.watches.push(Watch::default()))
    });
    let mut watched = None;
    let open = Open(device, stream, &mut watched);
    let result = launches();
    drop(open);
    (result, watched)
}

/// What a thread launched and never asked about.
#[derive(Debug, Default)]
pub struct Unseen {
    /// The faults that nothing has reported.
    pub fault: Option<ServerError>,
    /// It launched a kernel, and then read nothing at all.
    pub never_looked: bool,
    /// It neither launched nor looked.
    pub is_idle: bool,
    /// What its launches wrote and nothing read, each with the number of an allocation that holds it.
    pub unread: BTreeMap<Write, usize>,
    /// The inputs that held the same values in every launch.
    pub twins: Vec<Pair>,
}

/// Reports what this thread has not been told. Launches that are still queued count if it `waits`.
pub fn unseen(waits: bool) -> Unseen {
    if waits {
        flush_all();
    }
    journal::with(StreamId::current(), |journal| {
        let Activity { launches, refusals, .. } = journal.activity;
        let never_looked = launches + refusals > 0 && !journal.has_looked;
        let faults: Vec<Failure> = journal.unreported(None);
        let twins = std::mem::take(&mut journal.twins)
            .into_iter()
            .filter(|each| each.1)
            .map(|each| each.0)
            .collect();
        Unseen {
            never_looked,
            is_idle: launches + refusals == 0 && !journal.has_looked,
            twins,
            unread: journal.unread.take(),
            fault: journal.report(faults).err(),
        }
    })
}
