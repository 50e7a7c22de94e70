//! Why a check did not pass, as data.

use std::fmt;

use super::{CheckFailure, Summary};

/// Why a check did not pass. Its `Debug` is its message, so `unwrap` reads well.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// A case failed.
    #[error("{0}")]
    Failed(Box<CheckFailure>),
    /// Every case was refused or vacuous, or there was none.
    #[error("{0}")]
    NothingRan(Box<Summary>),
    /// The check is refused: no device has what it requires.
    #[error("{0}")]
    NotRun(String),
    /// Another test has broken the device, or may have. This names it.
    #[error("{0}")]
    DeviceLost(String),
    /// The check is declared wrongly, or its saved cases or the case to replay cannot be read.
    #[error("{0}")]
    Invalid(String),
    /// Cases ran, but one of the outputs was checked in none of them, or none reached what the check requires.
    #[error("{0}")]
    Unchecked(Box<Summary>),
}

impl fmt::Debug for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
