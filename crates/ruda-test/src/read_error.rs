//! Why a tensor could not be read back.

use std::any::Any;
use std::error::Error;
use std::fmt;

use cubecl::server::{LaunchError, ServerError};
pub(crate) use ruda_test_cubecl_host::cause;
use ruda_test_cubecl_host::launch_cause;
use ruda_test_tensor::Violation;

/// Why a tensor could not be read back. Its `Debug` is its message, so `unwrap` reads well.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum ReadError {
    /// The device refused a kernel that should have written it.
    Refused(String),
    /// A launch or the device failed in any other way.
    Fault(String),
    /// A kernel has broken the device until the process ends. This names the test that did it.
    DeviceLost(String),
    /// A kernel wrote where it should not have, or did not write where it should.
    #[non_exhaustive]
    Violations {
        /// The test tensor's name.
        tensor: String,
        /// What went wrong.
        violations: Vec<Violation>,
    },
    /// The handle describes no tensor that the host can hold.
    Unreadable(String),
}

/// A launcher's way to say that this device cannot run the kernel, as in `.map_err(Refused::new)`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refused(String);

impl Refused {
    /// A refusal for this reason.
    pub fn new(reason: impl fmt::Display) -> Self {
        Self(reason.to_string())
    }
}

impl ReadError {
    /// Converts the error that a launcher returned. It is a refusal only if its type says so, or if `is_refused`.
    pub(crate) fn of_launcher(error: &(impl fmt::Display + 'static), is_refused: bool) -> Self {
        let any: &dyn Any = error;
        let boxed = any
            .downcast_ref::<Box<dyn Error>>()
            .map(|inner| &**inner)
            .or_else(|| Some(&**any.downcast_ref::<Box<dyn Error + Send + Sync>>()?));
        let causes = || std::iter::successors(boxed, |error| (*error).source());
        // CubeCL's own errors display with their framing and a backtrace.
        let own = any
            .downcast_ref()
            .map(cause)
            .or_else(|| any.downcast_ref::<LaunchError>().map(launch_cause));
        let is_refused = is_refused || any.is::<Refused>() || causes().any(|it| it.is::<Refused>());
        let text = own.unwrap_or_else(|| error.to_string());
        match any.downcast_ref::<Self>().or_else(|| causes().find_map(|error| error.downcast_ref()))
        {
            Some(error) => error.clone(),
            None if is_refused => Self::Refused(text),
            None => Self::Fault(format!("the launcher failed: {text}")),
        }
    }

    pub(crate) fn unreadable(cause: impl fmt::Display) -> Self {
        Self::Unreadable(cause.to_string())
    }
}

impl From<ServerError> for ReadError {
    fn from(error: ServerError) -> Self {
        match error.is_refusal() {
            _ if error.is_device_poisoned() => Self::DeviceLost(cause(&error)),
            true => Self::Refused(cause(&error)),
            false => Self::Fault(cause(&error)),
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(cause) => write!(f, "the device refused the kernel: {cause}"),
            Self::Fault(cause) | Self::DeviceLost(cause) => f.write_str(cause),
            Self::Violations { tensor, violations } => {
                write!(f, "tensor {tensor}:")?;
                violations.iter().try_for_each(|violation| write!(f, "\n  {violation}"))
            }
            Self::Unreadable(cause) => write!(f, "the tensor cannot be read: {cause}"),
        }
    }
}

impl fmt::Debug for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for ReadError {}
