//! What a test that passed did not check.

use std::fmt;

use crate::NoticeCode;

/// One fact about what a test did not check. It displays as its code and its evidence.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Notice {
    /// What it says, by which the settings can allow or deny it.
    pub code: NoticeCode,
    /// What it is about, such as ``check `softmax` ``. It is empty if that is the test as a whole.
    pub subject: String,
    /// What was seen.
    pub evidence: String,
}

/// The facts about one subject, as they are gathered.
pub(crate) type Facts = Vec<(NoticeCode, String)>;

/// A notice for each fact.
pub(crate) fn about(
    subject: &str,
    facts: impl IntoIterator<Item = (NoticeCode, String)>,
) -> Vec<Notice> {
    facts
        .into_iter()
        .map(|(code, evidence)| Notice { code, subject: subject.into(), evidence })
        .collect()
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.code, self.evidence)
    }
}
