//! One thread's interpreter. It runs one cube at a time, each instruction across all units.
//!
//! [`machine`] holds the state, each file after it runs one family of instructions, and [`flow`]
//! decides what runs next. None of them checks anything: they tell the observer.

mod access;
mod address;
mod aside;
mod atomic;
mod barrier;
mod compute;
mod copy;
mod flow;
mod groups;
mod machine;
mod matrix;
mod members;
mod phases;
mod plane;
mod print;
mod product;
mod stale;
mod stall;
mod store;

pub(crate) use self::flow::{Stop, UNITS_A_STEP, resume};
pub(crate) use self::machine::Machine;
pub(crate) use self::stall::Wait;
