//! CubeCL as a host of [`ruda-test`](https://docs.rs/ruda-test)'s simulator: a runtime whose calls become those of a
//! simulated device. Only what `ruda-test` re-exports is stable.
//!
//! Without the feature `cubecl` this crate is only its own source, so that the command can carry that and not build CubeCL.

#![deny(unsafe_code)]

#[cfg(feature = "cubecl")]
mod server;

#[cfg(feature = "cubecl")]
pub use server::*;

/// This crate's source, which `cargo ruda-test` builds into other people's tests.
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
