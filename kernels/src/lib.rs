//! CubeCL kernels to learn from, and to test `ruda-test` with.
//!
//! - [`worked`] holds correct kernels. Each takes any strides, in f32 or f16.
//! - [`findings`] holds kernels with a fault that the simulator finds, beside their corrected twins.
//! - [`faulty`] holds the faults that people report, beside their corrected twins, each with
//!   the `Check` that finds it.
//! - [`checks`] holds a `Check` of each worked kernel.
//! - [`model`] holds the kernels of a real model, each with its check and a faulty twin.
//! - [`stateful`] holds an optimizer and a decoder as nodes to step, each with a faulty twin.

// `#[cube(launch)]` generates public items that cannot be documented.
#![allow(missing_docs)]
// Kernels index as GPU code does.
#![allow(clippy::manual_memcpy, clippy::needless_range_loop)]

pub mod checks;
pub mod faulty;
pub mod findings;
pub mod model;
pub mod stateful;
pub mod worked;
