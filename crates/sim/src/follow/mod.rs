//! Follows each float of some launches in f64, with a bound on its error.
//!
//! The launches run as they always do. Each register and each place in memory also has a *shadow*: the value that it would
//! hold if no float had been rounded. Where that cannot be known, as after a bit trick, the shadow is *lost*. If a lost
//! value decides a branch or an address, every shadow is lost.
//!
//! The idea is shadow execution, as in Herbgrind (Sanchez-Stern et al., 2018). Branches go as they did in the run, so the
//! follower misses a fault that only the exact values would have led to.

mod access;
mod collective;
mod follower;
mod memory;
mod numbers;
mod run;
mod shadow;
mod steps;

pub use self::{
    follower::{Followed, Follower},
    run::Compared,
    shadow::Origin,
};
pub use memory::MAX_FOLLOWED;
