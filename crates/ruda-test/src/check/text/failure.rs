//! A case that failed, as data.

use std::fmt;
use std::path::PathBuf;

use ruda_test_tensor::Pattern;

use crate::check::defect::FailureKind;

/// The smallest case that fails. It displays as the whole report.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CheckFailure {
    /// How it fails.
    pub kind: FailureKind,
    /// The case, as it is saved.
    pub case: String,
    /// The size of each of its dims.
    pub dims: Vec<(String, usize)>,
    /// The patterns that fit its wrong elements, or those of the first case that failed.
    pub patterns: Vec<Pattern>,
    /// The shell command that runs it alone.
    pub replay: String,
    /// The file that this run saved it in, if it did.
    pub saved_in: Option<PathBuf>,
    pub(super) report: String,
    /// The statements that led to a wrong element, for the records. `None` if the report shows them already.
    pub(in crate::check) chain: Option<String>,
}

impl fmt::Display for CheckFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}
