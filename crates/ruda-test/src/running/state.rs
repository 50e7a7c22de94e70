//! What is known of the running test. The harness gives each test a thread with its name, so this is
//! its thread's, and it is dropped as the test ends.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet, VecDeque};
use std::panic::Location;
use std::sync::{Arc, Weak};

use ruda_test_records::{Event, Failure, HOST, Tally};
use ruda_test_tensor::Tensor;
use runtime::sim::harness::{self, Lineage, Unseen};

use super::file::{self, Writer, plain};
use super::outputs::Owed;
use super::reading::{Look, Reading};
use crate::explain::Provenance;
use crate::read_error::{ReadError, cause};
use crate::{leniency, terminal};

/// The line that named a check, and a hash of what it declares.
type Mark = (&'static Location<'static>, u64);

#[derive(Default)]
pub(super) struct State {
    /// The device that it used last.
    pub device: Option<String>,
    pub opened: HashSet<String>,
    pub uses_simulator: bool,
    /// Where its records go, once it has called on us. Its panic is then worth one too.
    pub writer: Option<Writer>,
    /// Its panic is no failure of its own.
    pub is_excused: bool,
    /// The outcome that it enforces next is that of a comparison that was recorded.
    pub has_compared: bool,
    /// The latest result in its records is a failure.
    pub has_failed: bool,
    /// The panic that is under way only repeats that failure.
    pub is_repeating: bool,
    /// Its latest inputs, in case it fails.
    pub inputs: VecDeque<(String, Tensor)>,
    /// The outputs that it launched on and dropped unread.
    pub owed: Vec<Owed>,
    /// The first output that it dropped unread, with no result in it.
    pub unused: Option<String>,
    /// The first error of a launch or a read that it was given since it last got a result.
    pub error: Option<String>,
    /// We have failed it, or one of its outputs was dropped by a panic.
    pub has_panicked: bool,
    /// Whether any of its inputs holds two different values, once it has one of several elements.
    pub inputs_vary: Option<bool>,
    /// Its latest reads of in-place tensors: what each started with, and what it gave.
    pub in_place: VecDeque<[Tensor; 2]>,
    /// Its latest reads from the simulator, if its launches are kept.
    pub traced: VecDeque<(Tensor, Provenance)>,
    pub keeps_launches: bool,
    /// The shaders that it has launched as a `SourceKernel`.
    shaders: u64,
    reading: Reading,
    /// Its code is being given values that are wrong on purpose, so no result is its own.
    is_muted: bool,
    /// A failure that it was given as a value, and has not enforced.
    handed_back: Option<String>,
    /// The name of each of its checks, and what sets it apart.
    checks: Vec<(String, Mark)>,
    alive: Arc<()>,
}

thread_local!(pub(super) static STATE: RefCell<State> = RefCell::default());

/// A token that is alive as long as the running test.
pub(crate) fn alive() -> Weak<()> {
    STATE.with_borrow(|state| Arc::downgrade(&state.alive))
}

/// Notes a failure that the test is given as a value, and could drop.
pub(crate) fn hands_back(failure: String) {
    if !is_muted() {
        STATE.with_borrow_mut(|state| _ = state.handed_back.get_or_insert(failure));
    }
}

/// Notes that a failure has been acted on.
pub(crate) fn takes_back() {
    if !is_muted() {
        STATE.with_borrow_mut(|state| (state.handed_back, state.error) = (None, None));
    }
}

/// Notes an error that the test is given, and could take for a reason to skip.
pub(crate) fn hands_error(error: &ReadError) {
    STATE.with_borrow_mut(|state| _ = state.error.get_or_insert_with(|| error.to_string()));
}

/// Notes a launch of hand-written WGSL.
pub(crate) fn note_shader() {
    STATE.with_borrow_mut(|state| state.shaders += 1);
}

/// How many such launches the test has made.
pub(crate) fn shader_launches() -> u64 {
    STATE.with_borrow(|state| state.shaders)
}

/// Forgets the error that was noted, as it has been dealt with.
pub(crate) fn take_error() -> Option<String> {
    STATE.with_borrow_mut(|state| state.error.take())
}

/// Notes that the test has been given a result from a device, which messages call `name`.
pub(crate) fn reads_back(tensor: &Tensor, name: String, lineage: Option<Lineage>) {
    take_error();
    STATE.with_borrow_mut(|state| state.reading.read(tensor, name, lineage));
}

/// Notes an input that kernels only read.
pub(crate) fn gives_input(tensor: &Tensor) {
    if tensor.layout().len() > 1 {
        STATE.with_borrow_mut(|State { inputs_vary, .. }| {
            *inputs_vary = Some(*inputs_vary == Some(true) || !leniency::is_flat(tensor));
        });
    }
}

/// Whether this is a result from a device, and each input of the test holds one value throughout.
pub(crate) fn is_of_flat_inputs(result: &Tensor) -> bool {
    STATE.with_borrow(|state| state.inputs_vary == Some(false) && state.reading.holds(result))
}

pub(crate) fn looks_at(tensor: &Tensor, look: Look) {
    // A tensor in a thread-local may outlive the state.
    let _ = STATE
        .try_with(|state| state.try_borrow_mut().map(|mut state| state.reading.look(tensor, look)));
}

/// Whether an expected tensor that equals this result can have come from nothing but the result.
pub(crate) fn has_only_taken(result: &Tensor) -> bool {
    STATE.with_borrow(|state| state.reading.has_only_taken(result))
}

/// Whether the same launches made both results, of the same buffers.
pub(crate) fn have_one_lineage(pair: [&Tensor; 2]) -> bool {
    STATE.with_borrow(|state| state.reading.have_one_lineage(pair))
}

/// Runs code of the test's, which must not panic, with no record or notice of its comparisons.
pub(crate) fn muted<T>(body: impl FnOnce() -> T) -> T {
    let outer = STATE.with_borrow_mut(|state| std::mem::replace(&mut state.is_muted, true));
    let result = body();
    STATE.with_borrow_mut(|state| state.is_muted = outer);
    result
}

pub(crate) fn is_muted() -> bool {
    STATE.with_borrow(|state| state.is_muted)
}

/// What tells a check from others of its name: its test, and a number if that test has several.
pub(crate) fn check_owner(name: &str, mark: Mark) -> String {
    let number = STATE.with_borrow_mut(|State { checks, .. }| {
        let check = (name.to_owned(), mark);
        if !checks.contains(&check) {
            checks.push(check);
        }
        let namesakes = checks.iter().filter(|(other, _)| other == name);
        1 + namesakes.take_while(|(_, other)| *other != mark).count()
    });
    let test = file::test().to_string().replace(|letter: char| letter.is_whitespace(), "_");
    if number == 1 { test } else { format!("{test}/{number}") }
}

impl State {
    fn report_unseen(&mut self, Unseen { fault, never_looked, is_idle, unread, twins }: Unseen) {
        let owed = std::mem::take(&mut self.owed);
        if let Some(fault) = fault {
            let message =
                format!("a launch failed, and nothing read its buffers: {}", cause(&fault));
            terminal::notice(&message);
            let finding = harness::take_reported_finding().map(|kind| kind.to_string());
            let failure = Some(Failure { message: plain(&message), finding, ..Failure::default() });
            if let Some(writer) = &mut self.writer {
                // If this fails, so does the record of the test's end, which a report shows.
                let event = Event::Outcome(Tally { failure, ..Tally::default() });
                let _ = writer.append(self.device.as_deref().unwrap_or(HOST), event);
            }
        } else if never_looked && std::thread::current().name().is_some() {
            terminal::notice("it launched a kernel and read nothing back, so it checked no value");
        } else if let Some(name) = self.unused.as_ref().filter(|_| is_idle && !self.has_failed) {
            terminal::notice(format_args!(
                "no cube ran, and the output {name} was never read, so it checked no value"
            ));
        } else {
            let is_owed = |memory| owed.iter().any(|output| output.memory == memory);
            for (write, _) in unread.iter().filter(|(_, memory)| !is_owed(**memory)) {
                terminal::notice(format_args!("{write}, and nothing read that afterwards"));
            }
            if !self.has_failed {
                self.reading.notices().into_iter().for_each(terminal::notice);
                for pair in twins {
                    terminal::notice(format_args!(
                        "{pair} always held the same values, so a kernel that mixed them up would pass"
                    ));
                }
            }
            let unread = owed.iter().filter(|output| output.is_unread());
            for name in BTreeSet::from_iter(unread.map(|output| &output.name)) {
                terminal::notice(format_args!(
                    "the output {name} was launched on and never read, so its values were not checked"
                ));
            }
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if self.keeps_launches {
            harness::keep_launches(false);
        }
        // Whatever enforces or records an error takes its finding.
        let finding = self.uses_simulator.then(harness::take_reported_finding).flatten();
        self.has_failed |= self.has_panicked;
        if let Some(failure) = self.handed_back.take() {
            terminal::notice(format_args!("{failure}, and that was not enforced"));
        } else if let Some(kind) = finding.filter(|_| !self.has_failed) {
            terminal::notice(format_args!(
                "a launch had the finding `[{kind}]`, and the test was only given it as an error"
            ));
        } else if let Some(error) = self.error.as_ref().filter(|_| !self.has_failed) {
            // A line that ends in a colon only leads to the cause.
            let error = error.replacen(":\n  ", ": ", 1);
            let error = error.lines().next().unwrap_or_default();
            terminal::notice(format_args!("it got no result after this error: {error}"));
        }
        // Windows holds a lock while a thread ends, so waiting for another thread could hang there.
        let unseen = self.uses_simulator.then(|| harness::unseen(!cfg!(windows)));
        self.report_unseen(unseen.unwrap_or_default());
    }
}
