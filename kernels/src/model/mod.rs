//! The kernels of a real model. Each module has a `check`, for the corrected kernel or its faulty twin.
//!
//! No twin overruns or races, so all run on any device.

pub mod broadcast;
pub mod compaction;
pub mod cross_entropy;
pub mod dropout;
pub mod int4;
pub mod paged_attention;
pub mod rope;
pub mod scan;

use cubecl::prelude::*;

use crate::worked::units_a_row;

/// A unit for each of `count` things.
fn spread(client: &Client, count: usize) -> (CubeCount, CubeDim) {
    let units = units_a_row(client);
    (CubeCount::new_1d(count.div_ceil(units) as u32), CubeDim::new_1d(units as u32))
}

/// Where element `[i, j, k]` of a tensor lies.
#[cube]
fn at3<F: Float>(tensor: &Tensor<F>, i: usize, j: usize, k: usize) -> usize {
    i * tensor.stride(0) + j * tensor.stride(1) + k * tensor.stride(2)
}
