//! How a thread has its launches kept, or run with mutants.
//!
//! Nothing here goes through a device's queue. So the thread must wait for its launches before each of these ends, as
//! reading their results does.

use std::sync::{Arc, Mutex};

use cubecl_environment::stream::StreamId;

use super::journal::{self, Journal};
use super::launcher_reads;
use crate::explain::Recording;
use crate::lock;
use crate::mutant::{Effect, Effort, Mutant, Probe};
use crate::readback::Mode;

/// Runs `launches` with a value in one place of the thread's journal. Gives what is there at the end.
fn with<T, V>(
    place: fn(&mut Journal) -> &mut Option<V>,
    value: V,
    launches: impl FnOnce() -> T,
) -> (T, Option<V>) {
    /// Puts back what was there, also if `launches` panics.
    struct Restore<'a, V>(fn(&mut Journal) -> &mut Option<V>, &'a mut Option<V>);

    impl<V> Restore<'_, V> {
        fn swap(&mut self) {
            journal::with(StreamId::current(), |journal| std::mem::swap(self.0(journal), self.1));
        }
    }

    impl<V> Drop for Restore<'_, V> {
        fn drop(&mut self) {
            self.swap();
        }
    }

    let mut value = Some(value);
    let mut restore = Restore(place, &mut value);
    restore.swap();
    let result = launches();
    drop(restore);
    (result, value)
}

/// Runs `launches` under a probe. They are not the thread's own work, and its activity does not count them.
/// Gives back the `mode` of their launcher's reads too.
fn probed<T>(probe: &Arc<Mutex<Probe>>, mode: Mode, launches: impl FnOnce() -> T) -> (T, Mode) {
    let before = journal::with(StreamId::current(), |journal| journal.activity);
    let launches = || launcher_reads::followed(mode, launches);
    let (result, _) = with(|journal| &mut journal.probe, probe.clone(), launches);
    journal::with(StreamId::current(), |journal| journal.activity = before);
    result
}

/// Runs `launches`, and gives them as they were kept.
pub fn recorded<T>(launches: impl FnOnce() -> T) -> (T, Recording) {
    let (result, recording) =
        with(|journal| &mut journal.recording, Recording::default(), launches);
    (result, recording.unwrap_or_default())
}

/// Runs `launches` under a follower, and gives that back. They are not the thread's own work, and its activity does not
/// count them. `None` if a launch that this thread has not waited for still has it.
#[cfg(feature = "follow")]
pub fn followed<T>(
    follower: crate::follow::Follower,
    launches: impl FnOnce() -> T,
) -> (T, Option<crate::follow::Follower>) {
    super::scopes::flush_all();
    let before = journal::with(StreamId::current(), |journal| journal.activity);
    let follower = Arc::new(Mutex::new(follower));
    let (result, _) = with(|journal| &mut journal.follower, follower.clone() as _, launches);
    journal::with(StreamId::current(), |journal| journal.activity = before);
    (result, Arc::into_inner(follower).and_then(|follower| follower.into_inner().ok()))
}

/// Keeps this thread's latest launches from now on, or lets them go and keeps no more.
pub fn keep_launches(keeps: bool) {
    journal::with(StreamId::current(), |journal| {
        journal.recording = keeps.then(|| journal.recording.take().unwrap_or_default())
    });
}

/// What has been kept of this thread's launches.
pub fn kept_launches() -> Option<Recording> {
    journal::with(StreamId::current(), |journal| journal.recording.clone())
}

/// Runs `launches` as they are. Gives what each mutant would do to them, and what they took.
pub fn screened<T>(
    mutants: impl Iterator<Item = Arc<Mutant>>,
    launches: impl FnOnce() -> T,
) -> (T, Vec<Effect>, Effort) {
    let mutants = mutants.map(|mutant| (mutant, Effect::Unreached)).collect();
    let probe = Arc::new(Mutex::new(Probe::Screen(mutants, Effort::default())));
    let (result, mode) = probed(&probe, Mode::Learn(Default::default()), launches);
    let (Probe::Screen(mutants, effort), Mode::Learn(reads)) = (&mut *lock(&probe), mode) else {
        unreachable!("a probe keeps its kind")
    };
    effort.reads = Arc::new(reads);
    (result, mutants.iter().map(|&(_, effect)| effect).collect(), effort.clone())
}

/// Runs `launches` with a mutant. One that takes far more than this effort has a finding of `step-limit`, and their
/// launcher reads back no number far past those of this effort.
pub fn mutated<T>(mutant: &Arc<Mutant>, effort: &Effort, launches: impl FnOnce() -> T) -> T {
    let probe = Arc::new(Mutex::new(Probe::Mutate(mutant.clone(), effort.clone(), 0)));
    probed(&probe, Mode::Bound(effort.reads.clone()), launches).0
}
