//! Turning a launch's deferred errors into an outcome.

use std::any::Any;
use std::fmt::Display;
use std::panic::Location;

use cubecl::client::Client;
use cubecl::server::{LaunchError, ServerError};
use cubecl::std::tensor::TensorHandle;
use ruda_test_cubecl_host as host;

use crate::{ReadError, TestOutcome, ValidationResult, lost, running};

/// Runs `launch`, then asks the device whether the kernels that write `outputs` ran.
///
/// CubeCL queues a launch, and reports its failure only on the buffers it would have written.
/// Here a kernel that the device refused becomes [`TestOutcome::CompileError`]. A device fault, a
/// panic during expansion, or an `Err` from the launcher fails under every policy, unless that
/// `Err` is a [`Refused`](crate::Refused). On the simulator, so does a finding on any buffer.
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
    running::uses(client);
    let (launched, watched) = host::watch(client, || launch().into_result());
    let ran = match watched.and_then(|watched| watched.fault) {
        Some(fault) => Err(ReadError::Fault(fault.to_string())),
        None => client
            .check(outputs.iter().map(|it| &it.handle))
            .map_err(|error| lost::blame(client, error)),
    };
    let result = match (launched, ran) {
        // A launcher that gives up half way must not hide a fault in what it did launch.
        (Ok(()) | Err(ReadError::Refused(_)), Err(error @ ReadError::Fault(_))) => Err(error),
        (launched, ran) => launched.and(ran),
    };
    if result.is_err() {
        outputs.iter().copied().for_each(running::mark_read);
    }
    if matches!(result, Err(ReadError::Fault(_))) {
        running::note_unenforced(format!("the launch at {} failed", Location::caller()));
    }
    LaunchOutcome(result)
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
        let is_refused = any.downcast_ref().is_some_and(LaunchError::is_refusal)
            || any.downcast_ref().is_some_and(ServerError::is_refusal);
        Err(ReadError::of_launcher(&error, is_refused))
    }
}
