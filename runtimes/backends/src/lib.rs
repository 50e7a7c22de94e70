//! The devices that [`ruda-test`](https://docs.rs/ruda-test) runs on.
//!
//! List this package as a dev-dependency under the key `runtime`, and choose devices with
//! `cargo test --features runtime/wgpu`. The features `wgpu`, `cuda`, `hip` and `cpu` each link
//! CubeCL's own runtime, and they add up. The simulator is always there. Only the features are stable.

#![forbid(unsafe_code)]

#[cfg(feature = "cuda")]
mod card;
mod compile;
mod cuda;
#[cfg(feature = "wgsl")]
mod fit;
mod language;
mod launch;
mod open;
#[cfg(feature = "wgsl")]
mod shaders;
mod source;
#[cfg(feature = "wgsl")]
mod textures;
#[cfg(feature = "wgpu")]
mod wgpu_textures;

pub use language::{Language, has_nvrtc, missing_compiler};
pub use launch::launch_source;
pub use open::{is_wgpu, link_compilers, open, start_alignment};
pub use ruda_test_ptx::Given;
pub use source::{Argument, Arguments, Code, SourceError, Texture};
