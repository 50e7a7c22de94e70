//! Why a lockstep run did not pass.

use std::fmt;

/// Where a network first left its reference. It displays as the whole report.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Divergence {
    /// The first wrong step, counted from 1.
    pub step: usize,
    /// The path of the first wrong node, in tree order.
    pub node: String,
    /// Its field or output.
    pub tensor: String,
    /// The index of the first wrong element.
    pub element: Vec<usize>,
    /// Whether no single step is wrong, and only their errors add up.
    pub is_drift: bool,
    /// The fewest steps found whose inputs, played from the start, make it diverge too.
    pub shrunk: Vec<usize>,
    pub(super) report: String,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

/// Why a lockstep run did not pass. Its `Debug` is its message, so `unwrap` reads well.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LockstepError {
    /// Values differ.
    #[error("{0}")]
    Diverged(Box<Divergence>),
    /// The device refused a kernel.
    #[error("{0}")]
    Refused(String),
    /// One side failed, the two do not fit each other, or nothing was proved.
    #[error("{0}")]
    Failed(String),
}

impl fmt::Debug for LockstepError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
