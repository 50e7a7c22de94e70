//! Why a shader cannot run.

/// Why a shader cannot run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It is wrong, or too large to read. Most of these are naga's own messages.
    #[error("{0}")]
    Invalid(String),
    /// It uses a feature that the device lacks.
    #[error("{0}")]
    Missing(String),
    /// It is past a limit that no device lifts.
    #[error("{0}")]
    Refused(String),
    /// It is right, but has this, which cannot be run.
    #[error("{0}")]
    Unsupported(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(what.into()))
}
