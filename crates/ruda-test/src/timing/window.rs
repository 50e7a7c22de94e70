//! Times one batch by the device's timestamps.
//!
//! CubeCL's CUDA and HIP runtimes hand over two things that are no time of the batch. A launch that fails on any thread
//! spoils every window that is open, and a window that cannot be read back lasts an hour.

use std::time::{Duration, Instant};

use cubecl::client::Client;
use cubecl::future::block_on;
use cubecl::server::{ProfileError, ServerError};
use ruda_test_cubecl_host::{cause, launch_cause};

use crate::{ReadError, lost};

/// A window lies within the host's wait for it. It may seem this many times as long, and this much longer, since the
/// two clocks differ in their rate and their step.
const CLOCK_RATIO: u32 = 2;
const CLOCK_SLACK: Duration = Duration::from_secs(1);
/// A failure is the batch's own once it has spoilt this many batches in a row, and none of the idle windows between them.
const OWN_AFTER: u32 = 5;
/// An idle window stays open this many times as long as the batch did, and at least this long. A failure on another
/// thread is then far more likely to fall into it than into the batch.
const IDLE_RATIO: u32 = 4;
const LEAST_IDLE: Duration = Duration::from_millis(20);
/// How long one batch waits for other threads' launches to stop failing. A test of refusals ends well within it.
const PATIENCE: Duration = Duration::from_secs(60);

/// How a window ended.
pub(super) enum Window {
    /// With its seconds, or `None` if the device gave no time for it.
    Closed(Option<f64>),
    /// Work on the device failed while it was open, for this reason.
    Spoilt(String),
}

/// Waits until the device has run all of this thread's launches.
pub(super) fn sync(client: &Client) -> Result<(), ReadError> {
    lost::watch(client, block_on(client.sync()))
}

fn failure(client: &Client, error: ProfileError) -> ReadError {
    match error {
        ProfileError::Server(error) if error.is_device_poisoned() => lost::blame(client, *error),
        ProfileError::Server(error) => ReadError::Fault(cause(&error)),
        ProfileError::Launch(error) => ReadError::Fault(launch_cause(&error)),
        ProfileError::Unknown { reason, .. } => ReadError::Fault(reason),
        error => ReadError::Fault(error.to_string()),
    }
}

/// Whether this can be the failure of another thread's work. Only wgpu keeps each thread's windows apart.
fn may_be_foreign(client: &Client, error: &ServerError) -> bool {
    !runtime::is_wgpu(client) && !error.is_device_poisoned()
}

/// Keeps a window open around `launches`.
pub(super) fn around(
    client: &Client,
    launches: impl FnOnce() -> Result<(), ReadError>,
) -> Result<Window, ReadError> {
    let start = Instant::now();
    let window = client.profile_start().map_err(|error| failure(client, error))?;
    let launched = launches();
    let measured = client.profile_end(window).map(|duration| block_on(duration.resolve()));
    launched?;
    // A window says nothing of a fault while its kernels ran. The next wait does.
    sync(client)?;
    let longest = start.elapsed() * CLOCK_RATIO + CLOCK_SLACK;
    match measured {
        Ok(ticks) => {
            let taken = ticks.map(|ticks| ticks.duration()).filter(|&taken| taken <= longest);
            Ok(Window::Closed(taken.map(|taken| taken.as_secs_f64())))
        }
        Err(ProfileError::NotMeasured { .. }) => Ok(Window::Closed(None)),
        Err(ProfileError::Server(error)) if may_be_foreign(client, &error) => {
            Ok(Window::Spoilt(cause(&error)))
        }
        Err(error) => Err(failure(client, error)),
    }
}

/// A batch's window that nothing spoilt.
pub(super) struct Unspoilt {
    pub seconds: Option<f64>,
    /// If the batch had to be timed again, the failure that spoilt the previous try.
    pub after: Option<String>,
}

/// Takes a `batch` again while other threads spoil its window.
///
/// CubeCL does not say whose launch failed. So between two tries a window is kept open with no launch in it: whatever
/// spoils that one is not ours.
pub(super) fn unspoilt(
    client: &Client,
    mut batch: impl FnMut() -> Result<Window, ReadError>,
) -> Result<Unspoilt, ReadError> {
    let (first, mut unexplained, mut after) = (Instant::now(), 0, None);
    loop {
        let start = Instant::now();
        let reason = match batch()? {
            Window::Closed(seconds) => return Ok(Unspoilt { seconds, after }),
            Window::Spoilt(reason) => reason,
        };
        unexplained += 1;
        if unexplained == OWN_AFTER {
            return Err(ReadError::Fault(reason));
        }
        let idle = (start.elapsed() * IDLE_RATIO).max(LEAST_IDLE);
        let wait = || {
            std::thread::sleep(idle);
            Ok(())
        };
        while let Window::Spoilt(foreign) = around(client, wait)? {
            if first.elapsed() > PATIENCE {
                return Err(ReadError::Fault(format!(
                    "other threads' launches have failed on this device for {} s, which spoils every time; run this test alone. The latest: {foreign}",
                    PATIENCE.as_secs()
                )));
            }
            unexplained = 0;
        }
        after = Some(reason);
    }
}
