//! What is known of the running test. The harness gives each test a thread with its name, so this is
//! its thread's, and it is dropped as the test ends.

use std::cell::RefCell;
use std::collections::{HashSet, VecDeque};
use std::panic::Location;
use std::sync::{Arc, Weak};

use ruda_test_cubecl_host::{self as host, Lease};
use ruda_test_sim::{Installed, Recording};
use ruda_test_tensor::Tensor;
use runtime::Language;

use super::file::{self, Writer};
use super::outputs::Owed;
use super::results::{LatestReads, Results};
use crate::explain::Provenance;
use crate::read_error::ReadError;
use crate::{Notice, NoticeConfig};

/// What tells two checks of one name apart: the line that named the check, and a hash of what it declares.
type Mark = (&'static Location<'static>, u64);

#[derive(Default)]
pub(super) struct State {
    /// The label of the device that the test used last.
    pub device: Option<String>,
    pub opened: HashSet<String>,
    /// Once the test has used the simulator, this keeps its journal alive until its last notices are written.
    pub lease: Option<Arc<Lease>>,
    /// The latest settings for notices. They are copied here because every scope has closed by the time the thread ends.
    pub notices: NoticeConfig,
    /// The notices given so far, so that none is shown or recorded twice.
    pub noticed: HashSet<Notice>,
    /// Where the test's records go, once it has used this crate. From then on, a panic of the test is recorded too.
    pub writer: Option<Writer>,
    /// Whether that takes results. The settings are out of reach as the thread ends, so this is kept for then.
    pub is_recording: bool,
    /// Another test broke the device, so this test's panic is not recorded as a failure.
    pub is_excused: bool,
    /// A comparison has just recorded its result, so enforcing that result must not record it again.
    pub has_compared: bool,
    /// The latest result in its records is a failure.
    pub has_failed: bool,
    /// The panic that is under way only repeats that failure.
    pub is_repeating: bool,
    /// The test's latest inputs, which are saved if a comparison fails.
    pub inputs: VecDeque<(String, Tensor)>,
    /// The outputs that it launched on and dropped unread.
    pub owed: Vec<Owed>,
    /// The name of the first output that was dropped unread and held no result of a launch.
    pub unused: Option<String>,
    /// The first error of a launch or a read that it was given since it last got a result.
    pub error: Option<String>,
    /// The test is known to have panicked: this crate failed it, or a panic dropped one of its outputs.
    pub has_panicked: bool,
    /// Its latest reads of in-place tensors: what each started with, and what it gave.
    pub in_place: VecDeque<[Tensor; 2]>,
    /// Its latest reads from the simulator, if its launches are kept.
    pub traced: VecDeque<(Tensor, Provenance)>,
    /// The hook that keeps those launches.
    pub recording: Option<Installed<Recording>>,
    /// How many launches it has made of a `SourceKernel`, and the language of the last.
    hand_written: (u64, Option<Language>),
    pub results: Results,
    pub latest_reads: LatestReads,
    /// The test's code is being run on values that are wrong on purpose, so its results are not recorded or noticed.
    is_muted: bool,
    /// The first failure that the test was given as a value, and has not enforced.
    pub unenforced: Option<String>,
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
pub(crate) fn note_unenforced(failure: String) {
    if !is_muted() {
        STATE.with_borrow_mut(|state| _ = state.unenforced.get_or_insert(failure));
    }
}

/// Forgets the noted failure and error, since the test has acted on them.
pub(crate) fn clear_unenforced() {
    if !is_muted() {
        STATE.with_borrow_mut(|state| (state.unenforced, state.error) = (None, None));
    }
}

/// Notes an error that the test is given, and could take for a reason to skip.
pub(crate) fn note_error(error: &ReadError) {
    STATE.with_borrow_mut(|state| _ = state.error.get_or_insert_with(|| error.to_string()));
}

/// Notes a launch of a hand-written kernel.
pub(crate) fn note_hand_written(language: Language) {
    STATE.with_borrow_mut(|state| state.hand_written = (state.hand_written.0 + 1, Some(language)));
}

/// How many such launches the test has made, and the language of the last.
pub(crate) fn hand_written_launches() -> (u64, Option<Language>) {
    STATE.with_borrow(|state| state.hand_written)
}

/// Forgets the error that was noted, as it has been dealt with.
pub(crate) fn take_error() -> Option<String> {
    STATE.with_borrow_mut(|state| state.error.take())
}

/// Notes that the test has been given a result from a device, which messages call `name`.
pub(crate) fn note_result(tensor: &Tensor, name: String) {
    take_error();
    STATE.with_borrow_mut(|state| state.results.read(tensor, name));
}

/// Whether these are two reads of the same memory on the simulator, with no launch between them.
pub(crate) fn are_one_result(a: &Tensor, b: &Tensor) -> bool {
    STATE.with_borrow(|state| state.latest_reads.are_one_result(a, b))
}

/// Notes that the test has taken values of a tensor, or has handed it to us to compare, convert, draw or save.
pub(crate) fn mark_seen(tensor: &Tensor) {
    // A tensor in a thread-local may outlive the state.
    let _ =
        STATE.try_with(|state| state.try_borrow_mut().map(|mut state| state.results.look(tensor)));
}

/// Runs code of the test's with no record or notice of its comparisons.
pub(crate) fn muted<T>(body: impl FnOnce() -> T) -> T {
    let outer = STATE.with_borrow_mut(|state| std::mem::replace(&mut state.is_muted, true));
    scopeguard::defer!(STATE.with_borrow_mut(|state| state.is_muted = outer));
    body()
}

/// As [`muted`], for launches that this crate makes, such as those of mutants. Their findings are made on purpose, and are not
/// held against the test.
pub(crate) fn aside<T>(body: impl FnOnce() -> T) -> T {
    host::aside(|| muted(body))
}

pub(crate) fn is_muted() -> bool {
    STATE.with_borrow(|state| state.is_muted)
}

/// A key that tells a check from others of its name: the test's name, and a number if that test has several such checks.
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
