//! What is known of the running test. The harness gives each test a thread with its name, so this is
//! its thread's, and it is dropped as the test ends.

use std::cell::RefCell;
use std::collections::{HashSet, VecDeque};
use std::panic::Location;
use std::sync::{Arc, Weak};

use ruda_test_cubecl_host::{self as host, Lease};
use ruda_test_sim::{Installed, Recording};
use ruda_test_tensor::Tensor;

use super::file::{self, Writer};
use super::outputs::Owed;
use super::results::Results;
use crate::explain::Provenance;
use crate::read_error::ReadError;
use crate::{Notice, NoticeConfig};

/// The line that named a check, and a hash of what it declares.
type Mark = (&'static Location<'static>, u64);

#[derive(Default)]
pub(super) struct State {
    /// The device that it used last.
    pub device: Option<String>,
    pub opened: HashSet<String>,
    /// Once it has used the simulator, this keeps its journal until its last notices are out.
    pub lease: Option<Arc<Lease>>,
    /// The settings for notices that it had last. No scope is left as its thread ends.
    pub notices: NoticeConfig,
    /// The notices that it has had, each of which is given once.
    pub noticed: HashSet<Notice>,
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
    /// Its latest reads of in-place tensors: what each started with, and what it gave.
    pub in_place: VecDeque<[Tensor; 2]>,
    /// Its latest reads from the simulator, if its launches are kept.
    pub traced: VecDeque<(Tensor, Provenance)>,
    /// The hook that keeps those launches.
    pub recording: Option<Installed<Recording>>,
    /// The shaders that it has launched as a `SourceKernel`.
    shaders: u64,
    pub results: Results,
    /// Its code is being given values that are wrong on purpose, so no result is its own.
    is_muted: bool,
    /// A failure that it was given as a value, and has not enforced.
    pub handed_back: Option<String>,
    /// The name of each of its checks, and what sets it apart.
    checks: Vec<(String, Mark)>,
    alive: Arc<()>,
}

// The harness hands a test nothing, so its thread is all that there is to keep its state by.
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
pub(crate) fn reads_back(tensor: &Tensor, name: String) {
    take_error();
    STATE.with_borrow_mut(|state| state.results.read(tensor, name));
}

/// Notes that the test has taken values of a tensor, or has handed it to us to compare, convert, draw or save.
pub(crate) fn looks_at(tensor: &Tensor) {
    // A tensor in a thread-local may outlive the state.
    let _ =
        STATE.try_with(|state| state.try_borrow_mut().map(|mut state| state.results.look(tensor)));
}

/// Runs code of the test's, which must not panic, with no record or notice of its comparisons.
pub(crate) fn muted<T>(body: impl FnOnce() -> T) -> T {
    let outer = STATE.with_borrow_mut(|state| std::mem::replace(&mut state.is_muted, true));
    let result = body();
    STATE.with_borrow_mut(|state| state.is_muted = outer);
    result
}

/// The same for launches that are our own work, such as those of mutants. Their findings are made on purpose, and are not
/// held against the test.
pub(crate) fn aside<T>(body: impl FnOnce() -> T) -> T {
    host::aside(|| muted(body))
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
