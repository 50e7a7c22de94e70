//! A test that is built and then dropped has checked nothing. `#[must_use]` misses one that is bound
//! to a name.

use crate::{NoticeCode, running};

/// Gives a `not-run` notice and a record if it is dropped before [`Unrun::ran`].
pub(crate) struct Unrun(Option<Subject>);

pub(crate) enum Subject {
    Check(String),
    Lockstep,
}

impl Unrun {
    pub fn new(subject: Subject) -> Self {
        Self(Some(subject))
    }

    pub fn rename(&mut self, subject: Subject) {
        self.0 = Some(subject);
    }

    pub fn ran(&mut self) {
        self.0 = None;
    }
}

impl Drop for Unrun {
    fn drop(&mut self) {
        let (name, title) = match self.0.take().filter(|_| !std::thread::panicking()) {
            None => return,
            Some(Subject::Check(name)) => (name.clone(), format!("check `{name}`")),
            Some(Subject::Lockstep) => ("lockstep".into(), "a lockstep run".into()),
        };
        const WHY: &str = "was dropped without `.run()`";
        running::check_refused(None, &name, &format!("{title} {WHY}"));
        running::notice(NoticeCode::NotRun, &title, format_args!("it {WHY}"));
    }
}
