//! CubeCL's `Runtime` and `Server`, and what a test can ask of them.

#[cfg(any(feature = "ptx", feature = "wgsl"))]
mod carrying;
mod compiled;
mod errors;
#[cfg(feature = "ptx")]
mod generated_ptx;
mod inject;
mod inspect;
mod launch;
mod pitch;
mod profile;
#[cfg(feature = "ptx")]
mod ptx;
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

#[cfg(any(feature = "ptx", feature = "wgsl"))]
pub use self::carrying::Carrying;
pub use self::errors::{cause, launch_cause};
pub use self::inject::InjectedFault;
pub use self::inspect::{
    activity, describe_tensor, findings, holds_unread_result, locate, unwritten,
};
pub use self::profile::{
    MAX_IMMEDIATE_BYTES, Profile, compare_with_ptx, compare_with_wgsl, inject,
};
#[cfg(feature = "ptx")]
pub use self::ptx::Ptx;
pub use self::registry::{make_synchronous, set_compiler};
pub use self::runtime::{
    SimDevice, SimRuntime, cubecl_nouns, is_simulated, note_use, open, plane_sizes, runs_ptx,
    runs_wgsl,
};
pub use self::scopes::{aside, flush_all, hooked, install, scope, unread_of, watch};
pub use self::service::SimServer;
pub use self::streams::{Lease, change_process_context, journal, lease};

/// Whether `sim:webgpu` compiles its kernels to WGSL.
pub const VALIDATES_WGSL: bool = cfg!(feature = "validate-wgsl");
