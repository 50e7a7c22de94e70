//! Writing the running test's records, if the settings ask for them.

use std::cell::RefCell;
use std::fmt::Display;
use std::sync::Once;

use cubecl::client::Client;
use ruda_test_config::weakenings;
use ruda_test_cubecl_host as host;
use ruda_test_records::{self as records, Event, Failure, HOST, Tally};
use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_sim::{Installed, Recording};

use super::evidence::Diff;
use super::file::{Writer, plain};
use super::state::{STATE, State, clear_unenforced, is_muted};
use crate::or_panic::or_panic;
use crate::{Config, device_names};

/// Whether the test's results are recorded. From here on, so is a panic of it.
pub(crate) fn is_recording() -> bool {
    let Config { save, check, notices, .. } = Config::current();
    STATE.with_borrow_mut(|state| state.notices = notices);
    let Some(directory) = save.records.filter(|_| !is_muted()) else { return false };
    let is_new = STATE.with_borrow_mut(|state| {
        state.is_recording = check.replay.is_none();
        let is_new = state.writer.as_ref().is_none_or(|writer| writer.directory != directory);
        if is_new {
            state.writer = Some(Writer::new(directory, check.shard));
        }
        is_new
    });
    // A replay runs one case, whose result must not be taken for the whole sweep's. So only that reason is recorded.
    if check.replay.is_some() {
        if is_new && weakenings().iter().any(|each| each.variable == records::REPLAY_VARIABLE) {
            write(Some(HOST), Event::Outcome(refused("a run that replays a case has no results")));
        }
        return false;
    }
    // A process has one panic hook.
    static HOOK: Once = Once::new();
    if !std::thread::panicking() {
        HOOK.call_once(record_panics);
    }
    true
}

/// Records an event. `None` is the device that was used last.
pub(crate) fn record(device: Option<&str>, event: impl FnOnce() -> Event) {
    if is_recording() {
        write(device, event());
    }
}

fn write(device: Option<&str>, event: Event) {
    let written = STATE.with_borrow_mut(|State { writer, device: last, has_failed, .. }| {
        if let Event::Outcome(cases) | Event::Check(records::Check { cases, .. }) = &event {
            *has_failed = cases.failure.is_some();
        }
        let writer = writer.as_mut().expect("it is recording");
        let device = device.or(last.as_deref()).unwrap_or(HOST);
        writer.append(device, event, None).map_err(|error| {
            format!("cannot write records in {}: {error}", writer.directory.display())
        })
    });
    // A run that lost its records must not look like one that has them all.
    if !std::thread::panicking() {
        or_panic("ruda-test", written);
    }
}

impl State {
    /// Appends a record where a panic is not wanted. If the write fails, so does the record of the test's end, which a
    /// report shows.
    pub(super) fn try_append(&mut self, event: Event, notice: Option<records::Notice>) {
        if let Some(writer) = &mut self.writer {
            let _ = writer.append(self.device.as_deref().unwrap_or(HOST), event, notice);
        }
    }
}

fn record_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let repeats = |state: &RefCell<State>| {
            let mut state = state.try_borrow_mut().ok()?;
            let repeats = std::mem::take(&mut state.is_repeating);
            (state.writer.is_some() && !state.is_excused).then_some(repeats)
        };
        if let Ok(repeats @ Some(_)) = STATE.try_with(repeats)
            && !ruda_test_experiment::is_catching()
        {
            let finding = host::journal().take_reported_finding();
            record(None, || {
                Event::Panic(Failure { repeats, ..failure(&panic.to_string(), finding, None) })
            });
        }
        print(panic);
    }));
}

/// Fails the test for its latest result.
#[track_caller]
pub(crate) fn fail(message: impl Display) -> ! {
    clear_unenforced();
    STATE.with_borrow_mut(|state| {
        (state.is_repeating, state.has_panicked) = (std::mem::take(&mut state.has_failed), true)
    });
    panic!("Test failed: {message}")
}

/// Notes that the test asks for the device with this label.
pub(crate) fn open(label: String) {
    STATE.with_borrow_mut(|state| state.device = Some(label.clone()));
    if STATE.with_borrow_mut(|state| state.opened.insert(label.clone())) {
        record(Some(&label), || Event::Opened);
    }
}

/// Notes that the test's next outcome is about this device.
pub(crate) fn uses(client: &Client) {
    if host::is_simulated(client) {
        let keeps_launches = Config::current().print.chain;
        STATE.with_borrow_mut(|State { lease, recording, .. }| {
            lease.get_or_insert_with(host::lease);
            if keeps_launches && recording.is_none() {
                host::install(recording.insert(Installed::new(Recording::default())));
            }
        });
    }
    if is_recording() {
        open(device_names::label(client));
    }
}

/// Records that the test cannot run on a device, through no fault of its own.
pub(crate) fn excuse(client: &Client, why: &str) {
    if !STATE.with_borrow_mut(|state| std::mem::replace(&mut state.is_excused, true)) {
        record(Some(&device_names::label(client)), || Event::Outcome(refused(why)));
    }
}

pub(crate) fn refused(why: &str) -> Tally {
    Tally { refused: [(plain(why), 1)].into(), ..Tally::default() }
}

/// Records a check that has no case on a device, or with `None` on any.
pub(crate) fn check_refused(client: Option<&Client>, name: &str, why: &str) {
    record(Some(&client.map_or(HOST.into(), device_names::label)), || {
        let mut cases = refused(why);
        // A report adds up a check's shards, so only the first shard counts this refusal.
        let count = u64::from(Config::current().check.shard.index() == 1);
        cases.refused.values_mut().for_each(|each| *each = count);
        Event::Check(records::Check { name: name.into(), cases, ..Default::default() })
    });
}

/// Records that a check does not run on a device, which lacks what the check needs.
pub(crate) fn ruled_out(client: &Client, name: &str, need: &str) {
    let check =
        || records::Check { name: name.into(), ruled_out: Some(need.into()), ..Default::default() };
    record(Some(&device_names::label(client)), || Event::Check(check()));
}

/// The tally of one failed case. If a finding of the simulator caused the failure, the tally names its kind.
pub(crate) fn failed(message: &str, diff: Option<&Diff>) -> Tally {
    let finding = host::journal().take_reported_finding().filter(|_| diff.is_none());
    Tally { failure: Some(failure(message, finding, diff)), ..Tally::default() }
}

pub(crate) fn failure(message: &str, finding: Option<FindingKind>, diff: Option<&Diff>) -> Failure {
    Failure {
        message: plain(message),
        finding: finding.map(|kind| kind.to_string()),
        picture: diff.and_then(super::traced::picture),
        chain: None,
        repeats: None,
    }
}
