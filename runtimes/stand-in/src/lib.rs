//! The simulator under the names of CubeCL's runtimes, for `cargo ruda-test`.
//!
//! That command replaces the crates `cubecl-cpu`, `cubecl-cuda` and `cubecl-hip` with ones that
//! re-export a module of this. It gives each process its [`Orders`], and reads its [`Line`]s. Both
//! sides are always built from one source, so none of this is stable.

// The half that runs in a test's process is reached only through the runtimes.
#![cfg_attr(not(feature = "cubecl"), allow(dead_code, unused_imports))]

mod crash;
mod log;
mod orders;
#[cfg(feature = "cubecl")]
mod runtimes;

pub use crash::crashed_thread;
pub use log::{Caller, Entry, Fate, LOG_EXTENSION, Line};
pub use orders::{ORDERS_VARIABLE, Orders};
#[cfg(feature = "cubecl")]
pub use runtimes::{cpu, cuda, hip};

/// This crate's source, which `cargo ruda-test` builds into other people's tests.
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
