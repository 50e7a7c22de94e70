//! Makes each launch run before its call returns. CubeCL waits for a launch that it times, so the device's logger asks for
//! the time of every launch.
//!
//! CubeCL's `LaunchObserver` can ask for that too. But a process has only one, which a test may replace, and it would slow
//! the real devices of the process.

use std::sync::Arc;

use cubecl_runtime::config::profiling::ProfilingLogLevel;
use cubecl_runtime::config::{CubeClRuntimeConfig, RuntimeConfig};
use cubecl_runtime::logging::ServerLogger;

/// A logger that asks for every launch's time.
pub(super) fn timing_logger() -> ServerLogger {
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
