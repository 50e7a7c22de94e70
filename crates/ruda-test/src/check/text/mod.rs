//! What a check gives its test: a summary of its account, or the report of a failure.

mod clues;
mod error;
mod explanation;
mod failure;
mod gaps;
mod mutants;
mod oracles;
mod replay;
mod report;
mod summary;
mod wording;

pub(super) use self::clues::misshapen_reference;
pub use self::error::CheckError;
pub(super) use self::explanation::add_writers;
pub use self::failure::CheckFailure;
pub(super) use self::gaps::Gaps;
pub use self::mutants::{Mutant, Mutants};
pub(super) use self::oracles::oracle_facts;
pub(super) use self::report::{Found, report};
pub use self::summary::{OutputSummary, Summary};
