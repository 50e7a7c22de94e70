//! Follows each float of some launches in f64, with a bound on its error.
//!
//! The launches run as they always do. Beside each register and each place in memory stands a *shadow*: what it would hold if
//! no float had been rounded. Where that cannot be known, as after a bit trick, the shadow is lost. Where a lost value decides
//! a branch or an address, all are.

#[cfg(feature = "follow")]
mod access;
#[cfg(feature = "follow")]
mod collective;
#[cfg(feature = "follow")]
mod follower;
#[cfg(feature = "follow")]
mod memory;
#[cfg(feature = "follow")]
mod numbers;
#[cfg(feature = "follow")]
mod run;
#[cfg(feature = "follow")]
mod shadow;
#[cfg(feature = "follow")]
mod steps;

mod hook;

pub(crate) use self::hook::Follow;
#[cfg(feature = "follow")]
pub use self::{
    follower::{Followed, Follower},
    run::Compared,
    shadow::Origin,
};
