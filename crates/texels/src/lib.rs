//! What a texture is, for [`ruda-test`](https://docs.rs/ruda-test). Only what that crate re-exports is stable.
//!
//! The simulator keeps a texture as plain memory. A *texel* is one of its elements, and a *level* is one of its mipmaps. This crate
//! says how a texel is encoded, where it lies, and how a sampler reads it. It depends on nothing, as a stand-in builds it too.

#![forbid(unsafe_code)]

mod format;
mod sampler;
mod shape;

pub use format::{Channels, Encoding, TexelFormat};
pub use sampler::{AddressMode, Compare, Filter, Sampler};
pub use shape::{FACES, Level, Shape, View};

/// This crate's source, which `cargo ruda-test` builds into other people's programs.
#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
