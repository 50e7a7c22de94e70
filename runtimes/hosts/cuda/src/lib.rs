//! The simulator's end of the stand-in for CUDA. None of it is stable.
//!
//! A [`Host`] answers one process's calls of the driver and of the runtime. `calls` reads each call's arguments, as NVIDIA's headers
//! declare them, and `work` runs what it puts into a stream.
//!
//! All work runs at once, in the order of the calls. That is one of the orders that a card may take. Whether another order would
//! give another result is worked out from `order`, which knows what CUDA promises, and `uses`, which knows what each piece of work
//! has touched.

#![cfg(unix)]
#![forbid(unsafe_code)]

mod callbacks;
mod calls;
mod card;
mod computations;
mod contexts;
mod findings;
mod graphs;
mod guards;
mod host;
mod images;
mod lending;
mod lifetimes;
mod loading;
mod memory;
mod modules;
mod objects;
mod order;
mod places;
mod program;
mod results;
mod rows;
mod serve;
mod status;
mod streams;
mod tensors;
mod trials;
mod uses;
mod work;

pub use host::{Host, Options};
pub use program::Program;
