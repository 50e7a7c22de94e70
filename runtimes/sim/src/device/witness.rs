//! Tells one witness of every launch in the process, whatever becomes of its buffers and its errors.
//!
//! Nothing can take a finding back from it. So where a launch reads nothing but unwritten memory, as a copy of an
//! output that is yet to be filled does, its finding waits until its own outputs are read.
//!
//! CubeCL queues a launch and returns, and the queue dies with its process. So on a device that has a witness,
//! each launch is made to run before its call returns.

use std::sync::{Arc, OnceLock};

use cubecl_environment::stream::StreamId;
use cubecl_runtime::config::profiling::ProfilingLogLevel;
use cubecl_runtime::config::{CubeClRuntimeConfig, RuntimeConfig};
use cubecl_runtime::logging::ServerLogger;

use crate::{Allowance, Finding};

/// One launch that had cubes to run.
pub struct Launch<'a> {
    /// The stream of the thread that asked for it.
    pub stream: StreamId,
    /// Such as `sim:nvidia`.
    pub device: &'a str,
    /// The kernel's name.
    pub kernel: &'a str,
    /// How it ended.
    pub end: End<'a>,
}

/// How a launch ended.
pub enum End<'a> {
    /// It had no finding, but for those that these allow.
    Checked(&'a [Allowance]),
    /// It ran, and had these.
    Found(&'a [Finding]),
    /// The device that is simulated would not take it, for this reason.
    Refused(String),
    /// The simulator cannot run it, as this says.
    Unsupported(String),
    /// It did not run, since a launch that should have written its input failed.
    Skipped,
    /// It failed in another way.
    Failed(String),
}

/// What is told of the launches.
pub trait Witness: Sync {
    /// Called on a thread that takes a client or allocates, with its stream.
    fn meets(&self, stream: StreamId);

    /// Called on the device's thread before it compiles or runs a launch, with the Rust type of the kernel.
    fn begins(&self, stream: StreamId, device: &str, kernel_type: &str);

    /// Called on the device's thread.
    fn sees(&self, launch: Launch<'_>);

    /// Called on the device's thread once the launch that began there is over, even if it had no cube to run.
    fn ends(&self, device: &str);
}

pub(super) static WITNESS: OnceLock<&'static dyn Witness> = OnceLock::new();

/// Sets the witness, unless there is one.
pub fn set_witness(witness: &'static dyn Witness) {
    WITNESS.get_or_init(|| witness);
}

pub(super) fn meet(stream: StreamId) {
    WITNESS.get().into_iter().for_each(|witness| witness.meets(stream));
}

/// The logger of a new device. With a witness, the logger asks for the time of every launch, since CubeCL waits
/// for a launch that it times.
///
/// CubeCL's `LaunchObserver` can ask for that too. But a process has only one, which a test may replace, and it
/// would slow the real devices of the process.
pub(super) fn logger() -> ServerLogger {
    if WITNESS.get().is_none() {
        return ServerLogger::default();
    }
    let original = CubeClRuntimeConfig::get();
    let mut timed = CubeClRuntimeConfig::clone(&original);
    let profiling = &mut timed.profiling.logger;
    if matches!(profiling.level, ProfilingLogLevel::Disabled) {
        // The user has not asked for these times, so the logger gets nowhere to write them.
        *profiling = Default::default();
    }
    if matches!(profiling.level, ProfilingLogLevel::Disabled | ProfilingLogLevel::Minimal) {
        profiling.level = ProfilingLogLevel::Basic;
    }
    // A logger can be built only from the global configuration. CubeCL starts one device at a time, so no
    // other device is built from the changed one.
    *CubeClRuntimeConfig::storage().lock() = Some(Arc::new(timed));
    let logger = ServerLogger::default();
    *CubeClRuntimeConfig::storage().lock() = Some(original);
    logger
}
