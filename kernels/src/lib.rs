//! CubeCL kernels to learn from, and to test `ruda-test` with.
//!
//! - [`worked`] holds correct kernels. Each takes any strides, in f32 or f16.
//! - [`findings`] holds kernels with a fault that the simulator finds, beside their corrected twins.
//! - [`faulty`] holds kernels that give wrong results, beside their corrected twins.
//! - [`reference`](mod@reference) computes the same results on the host, in f64.

// `#[cube(launch)]` generates public items that cannot be documented.
#![allow(missing_docs)]

pub mod faulty;
pub mod findings;
pub mod reference;
pub mod worked;
