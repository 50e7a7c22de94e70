//! The one way out for notices. Each is recorded, and is then dropped, shown or held against its test, as the settings say.

use std::sync::Once;

use ruda_test_config::{Level, level};
use ruda_test_records::{self as records, Event, Failure};
use ruda_test_words::announce;

use super::file::{self, plain};
use super::record::{fail, is_recording};
use super::state::{STATE, State, is_muted};
use crate::notice::{Notice, about};
use crate::{NoticeCode, terminal};

/// The exit status of Rust's test harness when a test fails.
const TEST_FAILED: i32 = 101;

/// Gives the running test one notice.
#[track_caller]
pub(crate) fn notice(code: NoticeCode, subject: &str, evidence: impl ToString) {
    notices(&about(subject, [(code, evidence.to_string())]));
}

/// Gives the running test some notices about one subject, on one line.
///
/// # Panics
/// If the settings deny one of them.
#[track_caller]
pub(crate) fn notices(notices: &[Notice]) {
    if notices.is_empty() || is_muted() {
        return;
    }
    // This also stores the settings for notices in the state.
    let is_recording = is_recording();
    let denied = STATE.with_borrow_mut(|state| state.emit_notices(notices, is_recording));
    if let Some(denied) = denied.filter(|_| !std::thread::panicking()) {
        // This is a failure of its own, whatever the latest result was.
        STATE.with_borrow_mut(|state| state.has_failed = false);
        fail(denied)
    }
}

fn line(notices: &[&Notice]) -> Option<String> {
    let facts = Vec::from_iter(notices.iter().map(ToString::to_string)).join("; ");
    Some(match &*notices.first()?.subject {
        "" => facts,
        subject => format!("{subject}: {facts}"),
    })
}

impl State {
    /// Records and shows the notices that the test has not had yet. Gives a message if any is denied.
    fn emit_notices(&mut self, notices: &[Notice], is_recording: bool) -> Option<String> {
        let (test, mut shown, mut denied) = (file::test(), Vec::new(), Vec::new());
        for notice in notices {
            let level = level(&self.notices, notice.code, [&test.name, &test.to_string()]);
            let is_new = self.noticed.insert(notice.clone());
            denied.extend((level == Level::Denied).then_some(notice));
            shown.extend((level == Level::Shown && is_new).then_some(notice));
            if is_recording && is_new {
                let record = records::Notice {
                    code: notice.code.to_string(),
                    kind: notice.code.kind().to_string(),
                    subject: notice.subject.clone(),
                    evidence: plain(&notice.evidence),
                    is_allowed: level == Level::Allowed,
                };
                self.try_append(Event::Opened, Some(record));
            }
        }
        line(&shown).into_iter().for_each(terminal::tell);
        line(&denied).map(|line| format!("{line}\nThe settings deny that notice."))
    }

    /// Emits the notices that arise as the test's thread ends. The harness has its verdict by then, so a denied notice
    /// fails the process instead.
    pub(super) fn emit_last_notices(&mut self, notices: &[Notice]) {
        let Some(message) = self.emit_notices(notices, self.is_recording) else { return };
        terminal::tell(format_args!("FAILED: {message}"));
        let failure =
            Failure { message: plain(&message), repeats: Some(false), ..Failure::default() };
        self.try_append(Event::Panic(failure), None);
        fail_at_exit();
    }
}

/// Lets the other tests run to their ends, and then changes the process's exit status.
#[allow(unsafe_code)]
fn fail_at_exit() {
    extern "C" fn exit_as_failed() {
        announce("this run fails, since a test ended with a notice that the settings deny");
        // SAFETY: `_exit` may be called at any time, and unlike `exit`, also while the process is exiting.
        unsafe { libc::_exit(TEST_FAILED) }
    }
    // A process needs only one such handler.
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler takes no argument, uses no thread-local that has a destructor, and does not unwind.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(exit_as_failed) });
}
