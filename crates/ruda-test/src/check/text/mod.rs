//! What a check gives its test: a summary of its account, or the report of a failure.

mod clues;
mod doubts;
mod error;
mod explanation;
mod failure;
mod gaps;
mod mutants;
mod replay;
mod report;
mod summary;
mod wording;

pub(super) use self::clues::misshapen_reference;
pub(super) use self::doubts::oracle_doubts;
pub use self::error::CheckError;
pub(super) use self::explanation::add_writers;
pub use self::failure::CheckFailure;
pub(super) use self::gaps::Gaps;
pub use self::mutants::{Mutant, Mutants};
pub(super) use self::report::{Found, report};
pub use self::summary::{OutputSummary, Summary};
