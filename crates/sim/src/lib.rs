//! The simulated GPU of [`ruda-test`](https://docs.rs/ruda-test). Only what that crate re-exports is stable.
//!
//! A *language* translates a kernel for the engine, and a *host* turns an API's calls into those of a [`Device`]. This
//! crate knows neither. Each call is given a [`Context`], which holds a test's [`Rules`], its [`Journal`] and its
//! [`Hook`]s. The device keeps nothing of its own, so all that it learns is freed with that context or with a [`Buffer`].
//!
//! Users optimise this package, so the engine's interpreter is compiled here.

#![forbid(unsafe_code)]

mod buffer;
mod context;
mod coverage;
mod device;
mod effects;
mod explain;
mod failure;
mod finding;
#[cfg(feature = "follow")]
mod follow;
mod gpu;
mod hook;
mod journal;
mod kernel;
mod label;
mod mutant;
mod readback;
mod report;
mod rules;
mod runs;
mod target;
mod view;
mod watch;

pub use buffer::{Binding, Buffer, BufferId, Contents};
pub use context::Context;
pub use coverage::{Coverage, Unreached};
pub use device::{Device, Grid, Launch, Rows};
pub use effects::Effects;
pub use explain::{Element, Expected, Explanation, Reads, Recording};
pub use failure::{Cause, Failure, guarded};
pub use finding::{
    Access, Finding, call_site, fault_binding, fault_place, host_finding, place_by_lines,
};
#[cfg(feature = "follow")]
pub use follow::{Compared, Followed, Follower, MAX_FOLLOWED, Origin};
pub use gpu::{Gpu, GpuLimits, ProfileError};
pub use hook::{Ending, Hook, Installed, Ran, Read, Ready, Substitute};
pub use journal::{Activity, Journal, Unseen, Write};
pub use kernel::{GENERATED_SUFFIX, Kernel, names_kernel};
pub use label::Label;
pub use mutant::{Effect, Effort, Mutant, Mutating, Screening};
pub use ruda_test_engine as engine;
pub use rules::{Allowance, Rules};
pub use target::{
    Architecture, Compilation, CompileResult, Target, architecture, compilation, has_ptx,
};
pub use view::View;
pub use watch::{Watch, Watched};

/// This crate's source, which `cargo ruda-test` builds into other people's tests.
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
