//! One thread's interpreter. It runs cubes one after another, each instruction across all units.
//!
//! [`machine`] holds the state, each file after it runs one family of instructions, and [`flow`]
//! decides what runs next. None of them checks anything: they tell the observer.

mod access;
mod address;
mod barrier;
mod compute;
mod flow;
mod groups;
mod machine;
mod matrix;
mod phases;
mod plane;
mod print;
mod store;

pub(crate) use self::flow::{Stop, run_cube};
pub(crate) use self::machine::Machine;
