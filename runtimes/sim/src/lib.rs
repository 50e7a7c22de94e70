//! A simulated GPU for [CubeCL](https://docs.rs/cubecl), in pure Rust.
//!
//! It interprets a kernel's IR behind CubeCL's own `Client`, behaves as the GPU of a [`Profile`]
//! does, and checks every access. Use it through [`ruda-test`](https://docs.rs/ruda-test), whose
//! `sim` module re-exports what is stable here.

#![deny(unsafe_code)]

mod checks;
mod device;
mod exec;
mod lower;
mod profile;
mod program;
mod settings;
mod target;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use checks::{Access, Finding, FindingKind, UnknownFindingKind};
pub use device::{
    SimDevice, SimRuntime, SimServer, TensorMemory, describe_tensor, findings, unwritten,
};
pub use profile::{InjectedFault, Profile, ProfileError};
pub use settings::{Activity, Settings, activity, take_compilations, total_activity};
pub use target::{Architecture, Compilation, CompileResult, Target, set_compiler};

/// A panic in a launch is reported on its buffers, and must not fail other tests through a lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
