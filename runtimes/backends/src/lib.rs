//! The devices that [`ruda-test`](https://docs.rs/ruda-test) runs on.
//!
//! List this package as a dev-dependency under the key `runtime`, and choose devices with
//! `cargo test --features runtime/wgpu`. The features `wgpu`, `cuda`, `hip` and `cpu` each link
//! CubeCL's own runtime, and they add up. The simulator is always there. The features are this crate's stable interface; of its
//! items, only what `ruda-test` re-exports is.

#![forbid(unsafe_code)]

mod compile;
#[cfg(feature = "wgsl")]
mod fit;
mod language;
mod launch;
mod name;
mod open;
#[cfg(feature = "wgsl")]
mod shaders;
mod source;
mod wgsl;

pub use language::{Language, has_nvrtc};
#[doc(hidden)]
pub use launch::launch_source;
pub use name::DeviceName;
pub use open::{DeviceError, is_wgpu, open, start_alignment};
pub use ruda_test_sim as sim;
#[doc(hidden)]
pub use source::{Argument, Arguments, Code, SourceError};
pub use wgsl::{WgslBinding, WgslInterface, share_a_buffer, wgsl_interface};
