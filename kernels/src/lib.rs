//! CubeCL kernels to learn from, and to test `ruda-test` with.
//!
//! - [`worked`] holds correct kernels. Each takes any strides, in f32 or f16.
//! - [`faulty`] holds kernels with one fault each, beside their corrected twins.
//! - [`reference`](mod@reference) computes the same results on the host, in f64.

// `#[cube(launch)]` generates public items that cannot be documented.
#![allow(missing_docs)]

pub mod faulty;
pub mod reference;
pub mod worked;
