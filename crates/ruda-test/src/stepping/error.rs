//! Why a run cannot go on.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

type Cause = Box<dyn Error + Send + Sync>;

/// How a node's update ends. Any error converts into it with `?`.
pub type NodeResult<T = ()> = Result<T, Cause>;

/// A node's error, panic or device fault, or a mistake in how a network is wired or called. The
/// cause is its `source()`. Its `Debug` is its message, so `unwrap` reads well.
#[derive(Clone)]
pub struct NetworkError {
    node: Option<String>,
    step: Option<u64>,
    cause: Arc<dyn Error + Send + Sync>,
}

impl NetworkError {
    pub(super) fn new(node: Option<&str>, step: Option<u64>, cause: impl Into<Cause>) -> Self {
        Self { node: node.map(str::to_owned), step, cause: cause.into().into() }
    }

    pub(super) fn misuse(problem: impl Into<Cause>) -> Self {
        Self::new(None, None, problem)
    }

    /// The path of the node at fault, if one is.
    pub fn node(&self) -> Option<&str> {
        self.node.as_deref()
    }

    /// The step in which it failed, counted from 1.
    pub fn step(&self) -> Option<u64> {
        self.step
    }
}

impl fmt::Display for NetworkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.node, self.step) {
            (Some(node), Some(step)) => {
                write!(f, "node `{node}` failed in step {step}: {}", self.cause)
            }
            (Some(node), None) => write!(f, "node `{node}`: {}", self.cause),
            _ => self.cause.fmt(f),
        }
    }
}

impl fmt::Debug for NetworkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for NetworkError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.cause)
    }
}
