//! A matrix transpose through shared memory, so that neighbouring units touch neighbouring
//! columns both when they read and when they write.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;

use crate::worked::{at, cubes_over, tile_side};

#[cube(launch)]
fn transpose_kernel<F: Float>(
    x: &Tensor<F>,
    y: &mut Tensor<F>,
    #[comptime] side: usize,
    #[define(F)] _dtype: ElemType,
) {
    // One spare entry a row puts the entries of a column in different memory banks.
    let pitch = side + 1;
    let mut tile = Shared::<[F]>::new_slice(side * pitch);
    let (across, down) = (UNIT_POS_X as usize, UNIT_POS_Y as usize);
    let (left, top) = (CUBE_POS_X as usize * side, CUBE_POS_Y as usize * side);

    if top + down < x.shape(0) && left + across < x.shape(1) {
        tile[down * pitch + across] = x[at(x, top + down, left + across)];
    }
    // Each unit is about to read an entry that another wrote. The barrier stands outside the
    // guards, because every unit of the cube must reach it.
    sync_cube();
    if left + down < y.shape(0) && top + across < y.shape(1) {
        let target = at(&*y, left + down, top + across);
        y[target] = tile[across * pitch + down];
    }
}

/// `y[j, i] = x[i, j]`.
pub fn transpose(client: &Client, x: &TensorHandle, y: &TensorHandle) {
    let side = tile_side(client);
    transpose_kernel::launch(
        client,
        cubes_over(x.shape()[0], x.shape()[1], side),
        CubeDim::new_2d(side as u32, side as u32),
        x.clone().into_arg(),
        y.clone().into_arg(),
        side,
        x.dtype,
    );
}
