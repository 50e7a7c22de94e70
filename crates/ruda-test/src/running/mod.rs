//! The running test, and what it leaves behind when the settings ask: records and tensors.
//!
//! The harness gives each test a thread with its name, so a test's state here is its thread's.

mod evidence;
mod file;
mod timing;

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Once;

use cubecl::client::Client;
use ruda_test_records::{self as records, Event, Failure, HOST, Tally, Test};
use runtime::sim::{Compilation, CompileResult};

pub(crate) use self::evidence::{Diff, remember_input};
use self::file::Writer;
pub(crate) use self::timing::{crossover, observe};
use crate::{Config, TestOutcome, ValidationResult, device, terminal};

#[derive(Default)]
struct State {
    /// The device that it used last.
    device: Option<String>,
    opened: HashSet<String>,
    /// Where its records go, once it has called on us. Its panic is then worth one too.
    writer: Option<Writer>,
    /// Its panic is no failure of its own.
    is_excused: bool,
    /// The outcome that it enforces next is that of a comparison that was recorded.
    has_compared: bool,
}

thread_local!(static STATE: RefCell<State> = RefCell::default());

/// The running test's name.
pub(crate) fn name() -> String {
    std::thread::current().name().unwrap_or(Test::UNNAMED).into()
}

/// Whether the settings ask for records. From here on, a panic of the running test is recorded.
pub(crate) fn is_recording() -> bool {
    let Config { save, check, .. } = Config::current();
    // One case that is replayed must not stand for its sweep.
    let Some(directory) = save.records.filter(|_| check.replay.is_none()) else { return false };
    STATE.with_borrow_mut(|state| {
        if state.writer.as_ref().is_none_or(|writer| writer.directory != directory) {
            state.writer = Some(Writer::new(directory, check.shard));
        }
    });
    static HOOK: Once = Once::new();
    if !std::thread::panicking() {
        HOOK.call_once(record_panics);
    }
    true
}

/// Records an event, if the settings ask for records. `None` is the device that was used last.
pub(crate) fn record(device: Option<&str>, event: impl FnOnce() -> Event) {
    if !is_recording() {
        return;
    }
    let event = event();
    let written = STATE.with_borrow_mut(|State { writer, device: last, .. }| {
        let writer = writer.as_mut().expect("it is recording");
        let device = device.or(last.as_deref()).unwrap_or(HOST);
        writer.append(device, event).map_err(|error| {
            format!("cannot write records in {}: {error}", writer.directory.display())
        })
    });
    // A run that lost its records must not look like one that has them all.
    if !std::thread::panicking() {
        crate::or_panic("ruda-test", written);
    }
}

fn record_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_ours = |state: &RefCell<State>| {
            state.try_borrow().is_ok_and(|state| state.writer.is_some() && !state.is_excused)
        };
        if STATE.try_with(is_ours) == Ok(true) && !crate::experiment::is_catching() {
            record(None, || Event::Panic(failure(&panic.to_string(), None)));
        }
        print(panic);
    }));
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
    if is_recording() {
        open(device::label(client));
    }
}

/// Records that the test cannot run on a device, through no fault of its own.
pub(crate) fn excuse(client: &Client, why: String) {
    if !STATE.with_borrow_mut(|state| std::mem::replace(&mut state.is_excused, true)) {
        record(Some(&device::label(client)), || Event::Outcome(refused(why)));
    }
}

pub(crate) fn refused(why: String) -> Tally {
    Tally { refused: [(evidence::plain(&why), 1)].into(), ..Tally::default() }
}

pub(crate) fn failed(message: &str, diff: Option<&Diff>) -> Tally {
    Tally { failure: Some(failure(message, diff)), ..Tally::default() }
}

pub(crate) fn failure(message: &str, diff: Option<&Diff>) -> Failure {
    // The simulator's messages give the code in brackets.
    let code = message.split_once("] in `").and_then(|(before, _)| before.rsplit_once('['));
    let finding = code
        .and_then(|(_, code)| code.parse::<crate::sim::FindingKind>().ok())
        .map(|kind| kind.to_string());
    Failure { message: evidence::plain(message), finding, picture: diff.and_then(Diff::picture) }
}

/// Records a comparison, which the outcome that is enforced next will not repeat.
pub(crate) fn compared(tally: impl FnOnce() -> Tally) {
    record(None, || Event::Outcome(tally()));
    STATE.with_borrow_mut(|state| state.has_compared = true);
    compilations();
}

pub(crate) fn enforced(outcome: &TestOutcome) {
    let has_compared = STATE.with_borrow_mut(|state| std::mem::take(&mut state.has_compared));
    let tally = match outcome {
        TestOutcome::Validated(ValidationResult::Pass) if has_compared => return,
        TestOutcome::Validated(ValidationResult::Fail(failure))
            if has_compared && failure.mismatches().is_some() =>
        {
            return;
        }
        _ if STATE.with_borrow(|state| state.is_excused) => return,
        TestOutcome::Validated(ValidationResult::Pass) => Tally { passed: 1, ..Tally::default() },
        TestOutcome::Validated(ValidationResult::Fail(failure)) => {
            failed(&failure.to_string(), None)
        }
        TestOutcome::Validated(ValidationResult::Error(error)) => failed(&error.to_string(), None),
        TestOutcome::CompileError(why) => refused(why.clone()),
    };
    record(None, || Event::Outcome(tally));
    compilations();
}

/// Records and returns what real compilers have made of this test's kernels since the last call.
pub(crate) fn compilations() -> Vec<Compilation> {
    let (compilations, mut noticed) = (runtime::sim::take_compilations(), HashSet::new());
    for compilation in &compilations {
        let result = match &compilation.result {
            CompileResult::Compiled(_) => records::CompileResult::Compiled,
            CompileResult::NotCompiled(why) => {
                if noticed.insert((&compilation.kernel, compilation.target)) {
                    terminal::notice(compilation);
                }
                records::CompileResult::NotCompiled(why.clone())
            }
            _ => records::CompileResult::Rejected(evidence::plain(&compilation.to_string())),
        };
        let event = || {
            Event::Compilation(records::Compilation { kernel: compilation.kernel.clone(), result })
        };
        record(Some(&compilation.target.to_string()), event);
    }
    compilations
}
