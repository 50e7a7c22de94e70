//! A simulated GPU for [CubeCL](https://docs.rs/cubecl), in pure Rust.
//!
//! It runs a kernel's IR on `ruda-test-engine` behind CubeCL's own `Client`, behaves as the GPU of a [`Profile`]
//! does, and checks every access. Use it through [`ruda-test`](https://docs.rs/ruda-test), whose
//! `sim` module re-exports what is stable here.

#![deny(unsafe_code)]

mod coverage;
mod device;
mod explain;
mod finding;
mod follow;
mod hazard;
mod kernel;
mod label;
mod language;
mod lower;
mod mutant;
mod profile;
mod readback;
mod report;
mod runs;
mod settings;
mod signature;
mod target;
#[cfg(any(feature = "validate-wgsl", feature = "wgsl"))]
mod wgsl;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use coverage::Unreached;
pub use device::{Activity, SimDevice, SimRuntime, activity, findings};
pub use finding::{Access, Finding, FindingKind, UnknownFindingKind};
pub use profile::{Profile, ProfileError};
pub use settings::{Allowance, Settings};
pub use target::{Compilation, CompileResult, Target};

/// What the other ruda-test crates need of this one. None of it is stable.
#[doc(hidden)]
pub mod harness {
    pub use crate::coverage::Coverage;
    #[cfg(feature = "wgsl")]
    pub use crate::device::announce_shader;
    #[cfg(feature = "follow")]
    pub use crate::device::followed;
    pub use crate::device::{
        End, Launch, Lineage, SimServer, TensorMemory, Unseen, Watched, Witness, cause,
        current_settings, describe_tensor, flush_all, innermost, is_simulated, left_over, lineage,
        note_use, open, set_default_settings, set_witness, take_compilations,
        take_reported_finding, total_launches, unread_of, unseen, unwritten, watch,
    };
    pub use crate::device::{keep_launches, kept_launches, locate, mutated, recorded, screened};
    pub use crate::device::{plane_sizes, runs_wgsl};
    pub use crate::explain::{Element, Expected, Explanation, Reads, Recording};
    #[cfg(feature = "follow")]
    pub use crate::follow::{Compared, Followed, Follower, Origin};
    pub use crate::mutant::{Effect, Effort, Mutant};
    pub use crate::profile::{InjectedFault, MAX_IMMEDIATE_BYTES};
    pub use crate::settings::{set_plane_size, set_variation};
    pub use ruda_test_engine::mutate::Kind as MutantKind;
    pub use ruda_test_engine::vary::Variation;
    /// Whether `sim:webgpu` compiles its kernels to WGSL.
    pub const VALIDATES_WGSL: bool = cfg!(feature = "validate-wgsl");
    pub use crate::target::{Architecture, architecture, set_compiler};
    pub use ruda_test_engine::SOURCE as ENGINE_SOURCE;

    /// This crate's source, which `cargo ruda-test` builds into other people's tests.
    pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
}

/// A panic in a launch is reported on its buffers, and must not fail other tests through a lock.
fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
