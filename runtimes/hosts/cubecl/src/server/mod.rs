//! CubeCL's `Runtime` and `Server`, and what a test can ask of them.

mod compiled;
mod errors;
mod inject;
mod inspect;
mod launch;
mod pitch;
mod profile;
mod registry;
mod runtime;
mod scopes;
mod second_opinion;
mod service;
#[cfg(feature = "wgsl")]
mod shaders;
mod streams;
mod targets;
mod translate;
mod waiting;
#[cfg(any(feature = "validate-wgsl", feature = "wgsl"))]
mod wgsl;

pub use self::errors::{cause, launch_cause};
pub use self::inject::InjectedFault;
pub use self::inspect::{
    activity, describe_tensor, findings, holds_unread_result, locate, unwritten,
};
pub use self::profile::{MAX_IMMEDIATE_BYTES, Profile, compare_with_wgsl, inject};
pub use self::registry::{make_synchronous, set_compiler};
pub use self::runtime::{
    SimDevice, SimRuntime, is_simulated, note_use, nouns, open, plane_sizes, runs_wgsl,
};
pub use self::scopes::{aside, flush_all, hooked, install, scope, unread_of, watch};
pub use self::service::SimServer;
#[cfg(feature = "wgsl")]
pub use self::shaders::ShaderKernel;
pub use self::streams::{Lease, change_process_context, journal, lease};

/// Whether `sim:webgpu` compiles its kernels to WGSL.
pub const VALIDATES_WGSL: bool = cfg!(feature = "validate-wgsl");
