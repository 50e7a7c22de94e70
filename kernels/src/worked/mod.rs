//! Correct kernels. Read them in this order: [`elementwise`], [`transpose`], [`reduction`],
//! [`softmax`], [`layer_norm`], [`matmul`], [`plane_reduction`], [`cmma_matmul`], [`attention`].
//! [`wgsl_matmul`] is written in WGSL.
//!
//! Each other launcher takes the dtype from its tensors. Sums are kept in f32, also for f16 tensors.

pub mod attention;
pub mod cmma_matmul;
pub mod cuda_matmul;
pub mod elementwise;
pub mod layer_norm;
pub mod matmul;
pub mod plane_reduction;
pub mod reduction;
pub mod softmax;
pub mod transpose;
pub mod wgsl_matmul;

use cubecl::prelude::*;

/// The units of a cube that works on one row: a power of two, so that a tree can halve it.
/// CubeCL's CPU runtime allows only a few.
pub fn units_a_row(client: &Client) -> usize {
    1 << client.properties().hardware.max_units_per_cube.min(64).ilog2()
}

/// The side of a square cube.
pub fn tile_side(client: &Client) -> usize {
    client.properties().hardware.max_units_per_cube.isqrt().min(16) as usize
}

/// A cube for each `tile` × `tile` block of a matrix: columns along x, rows along y.
pub fn cubes_over(rows: usize, columns: usize, tile: usize) -> CubeCount {
    CubeCount::new_2d(columns.div_ceil(tile) as u32, rows.div_ceil(tile) as u32)
}

/// Where element `[row, column]` of a matrix lies. Strides are in elements.
#[cube]
pub fn at<F: Float>(matrix: &Tensor<F>, row: usize, column: usize) -> usize {
    row * matrix.stride(0) + column * matrix.stride(1)
}
