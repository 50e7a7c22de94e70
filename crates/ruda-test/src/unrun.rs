//! A test that is built and then dropped has checked nothing. `#[must_use]` misses one that is bound
//! to a name.

use crate::terminal;

/// Says so on stderr if it is dropped before [`Unrun::ran`].
#[derive(Default)]
pub(crate) struct Unrun(Option<String>);

impl Unrun {
    /// `subject` names what was built.
    pub fn new(subject: String) -> Self {
        Self(Some(subject))
    }

    pub fn rename(&mut self, subject: String) {
        self.0 = Some(subject);
    }

    pub fn ran(&mut self) {
        self.0 = None;
    }
}

impl Drop for Unrun {
    fn drop(&mut self) {
        if let Some(subject) = self.0.as_ref().filter(|_| !std::thread::panicking()) {
            terminal::notice(format_args!("not run: {subject} was dropped without `.run()`"));
        }
    }
}
