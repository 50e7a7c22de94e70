//! Turning a launch's deferred errors into an outcome.

use std::any::Any;
use std::fmt::Display;

use cubecl::client::Client;
use cubecl::server::{LaunchError, ServerError};
use cubecl::std::tensor::TensorHandle;

use crate::read_error::innermost;
use crate::{ReadError, TestOutcome, ValidationResult};

/// Runs `launch`, then asks the device whether the kernels that write `outputs` ran.
///
/// CubeCL queues a launch, and reports its failure only on the buffers it would have written.
/// Here a kernel that the device refused becomes [`TestOutcome::CompileError`]. A device fault, a
/// panic during expansion, or an `Err` from the launcher fails under every policy, unless that
/// `Err` is a [`Refused`].
///
/// ```
/// # use cubecl::prelude::*;
/// # use ruda_test::{HostData, TestInput, assert_equals_approx, capture_launch};
/// #[cube(launch)]
/// fn count(y: &mut Tensor<f32>) {
///     y[ABSOLUTE_POS] = f32::cast_from(ABSOLUTE_POS);
/// }
///
/// # fn main() {
/// let client = ruda_test::client();
/// let y = TestInput::builder(client.clone(), [3]).output().generate_test_tensor();
/// let expected = HostData::from_vec([3], vec![0.0, 1.0, 2.0]);
///
/// capture_launch(&client, &[&y.handle], || {
///     count::launch(&client, CubeCount::new_1d(3), CubeDim::new_1d(1), y.arg())
/// })
/// .validate(|| Ok(assert_equals_approx(&y.read()?, &expected, 1e-6)))
/// .enforce();
/// # }
/// ```
///
/// # Panics
/// If `outputs` is empty, since no failure could then be seen.
#[track_caller]
pub fn capture_launch<R: LaunchReturn>(
    client: &Client,
    outputs: &[&TensorHandle],
    launch: impl FnOnce() -> R,
) -> LaunchOutcome {
    assert!(!outputs.is_empty(), "capture_launch: `outputs` is empty, so no failure could be seen");
    crate::running::uses(client);
    let launched = launch().into_result();
    let ran = client
        .check(outputs.iter().map(|tensor| &tensor.handle))
        .map_err(|error| crate::lost::blame(client, error));
    LaunchOutcome(match (launched, ran) {
        // A launcher that gives up half way must not hide a fault in what it did launch.
        (Ok(()) | Err(ReadError::Refused(_)), Err(error @ ReadError::Fault(_))) => Err(error),
        (launched, ran) => launched.and(ran),
    })
}

/// Whether a launch ran.
#[must_use = "this fails no test by itself; call `.validate(..).enforce()`"]
#[derive(Debug, Clone, PartialEq)]
pub struct LaunchOutcome(Result<(), ReadError>);

impl LaunchOutcome {
    /// The test's outcome: the result of `check` if the launch ran, or else why it did not.
    pub fn validate(
        self,
        check: impl FnOnce() -> Result<ValidationResult, ReadError>,
    ) -> TestOutcome {
        self.0.and_then(|()| check()).map_or_else(TestOutcome::from, TestOutcome::from)
    }

    /// Why the launch did not run, if it did not.
    pub fn into_result(self) -> Result<(), ReadError> {
        self.0
    }
}

/// A launcher's way to say that this device cannot run the kernel, as in `.map_err(Refused::new)`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refused(String);

impl Refused {
    /// A refusal for this reason.
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string())
    }
}

/// What a launcher may return: `()`, or a `Result` whose error can be displayed.
pub trait LaunchReturn: sealed::LaunchReturn {}

impl<T: sealed::LaunchReturn> LaunchReturn for T {}

mod sealed {
    pub trait LaunchReturn {
        fn into_result(self) -> Result<(), crate::ReadError>;
    }
}

impl sealed::LaunchReturn for () {
    fn into_result(self) -> Result<(), ReadError> {
        Ok(())
    }
}

impl<T, E: Display + 'static> sealed::LaunchReturn for Result<T, E> {
    fn into_result(self) -> Result<(), ReadError> {
        let Err(error) = self else { return Ok(()) };
        let any: &dyn Any = &error;
        if let Some(error) = any.downcast_ref::<ReadError>() {
            return Err(error.clone());
        }
        let refused = any.is::<Refused>()
            || any.downcast_ref().is_some_and(LaunchError::is_refusal)
            || any.downcast_ref().is_some_and(ServerError::is_refusal);
        let text = innermost(&error.to_string());
        Err(match refused {
            true => ReadError::Refused(text),
            false => ReadError::Fault(format!("the launcher failed: {text}")),
        })
    }
}
