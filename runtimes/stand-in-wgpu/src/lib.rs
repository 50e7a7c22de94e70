//! A backend of wgpu whose device is the simulator of [`ruda-test`](https://docs.rs/ruda-test). None of it is stable.
//!
//! `cargo ruda-test` builds it under a copy of the program's own wgpu-core, which validates every call as it does on a card. This
//! crate only turns those calls into requests. It needs a changed copy of wgpu-hal too, so the feature `backend`, and one of `v29`,
//! `v30` and `v31`, exist only in the manifest that the command writes.
//!
//! wgpu-hal declares its methods `unsafe`, as a driver needs. Nothing here is.

#[cfg(feature = "backend")]
mod backend;

#[cfg(feature = "backend")]
pub use backend::{Api, adjusted};

/// This crate's source, which `cargo ruda-test` builds into other people's programs.
#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
