//! Follows each float of some launches in f64, with a bound on its error.
//!
//! The launches run as they always do. Beside each register and each place in memory stands a *shadow*: what it would hold if
//! no float had been rounded. Where that cannot be known, as after a bit trick, the shadow is lost. Where a lost value decides
//! a branch or an address, all are.
//!
//! The idea is that of shadow execution, as in Herbgrind (Sanchez-Stern et al., 2018). Branches go as they did in the run, so
//! it misses a fault that only the exact values would have led to.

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
