//! CubeCL as a language of [`ruda-test`](https://docs.rs/ruda-test)'s simulator: its IR as a program, and its words. None
//! of it is stable.
//!
//! Without the feature `cubecl` this crate is only its own source, so that the command can carry that and not build CubeCL.

#![forbid(unsafe_code)]

#[cfg(feature = "cubecl")]
mod lower;

#[cfg(feature = "cubecl")]
pub use lower::{Compiler, MetadataLayout, Offer, short_name, stored_buffers, translate};

/// This crate's source, which `cargo ruda-test` builds into other people's tests.
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
