//! A matrix product in shared tiles. One cube computes one square block of the result, and each
//! element that it loads serves a whole row or column of that block.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;

use crate::worked::{at, cubes_over, tile_side};

/// Element `[row, column]`, or 0 outside the matrix, so that a ragged tile adds nothing.
#[cube]
pub fn load_or_zero<F: Float>(matrix: &Tensor<F>, row: usize, column: usize) -> f32 {
    let mut value = 0.0f32;
    if row < matrix.shape(0) && column < matrix.shape(1) {
        value = f32::cast_from(matrix[at(matrix, row, column)]);
    }
    value
}

#[cube(launch)]
fn matmul_kernel<F: Float>(
    a: &Tensor<F>,
    b: &Tensor<F>,
    c: &mut Tensor<F>,
    #[comptime] side: usize,
    #[define(F)] _dtype: ElemType,
) {
    let mut a_tile = Shared::<[f32]>::new_slice(side * side);
    let mut b_tile = Shared::<[f32]>::new_slice(side * side);
    let (across, down) = (UNIT_POS_X as usize, UNIT_POS_Y as usize);
    let (row, column) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);

    // A unit outside `c` must not return early: the others need its loads, and its barriers.
    let mut sum = 0.0f32;
    for start in range_stepped(0, a.shape(1), side) {
        a_tile[down * side + across] = load_or_zero(a, row, start + across);
        b_tile[down * side + across] = load_or_zero(b, start + down, column);
        // The tiles are full before anyone reads them...
        sync_cube();
        for step in 0..side {
            sum += a_tile[down * side + step] * b_tile[step * side + across];
        }
        // ...and everyone has read them before they are refilled.
        sync_cube();
    }
    if row < c.shape(0) && column < c.shape(1) {
        let target = at(&*c, row, column);
        c[target] = F::cast_from(sum);
    }
}

/// `c = a × b`.
pub fn matmul(client: &Client, a: &TensorHandle, b: &TensorHandle, c: &TensorHandle) {
    let side = tile_side(client);
    matmul_kernel::launch(
        client,
        cubes_over(c.shape()[0], c.shape()[1], side),
        CubeDim::new_2d(side as u32, side as u32),
        a.clone().into_arg(),
        b.clone().into_arg(),
        c.clone().into_arg(),
        side,
        c.dtype,
    );
}
