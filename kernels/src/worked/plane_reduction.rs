//! The sum of each row, with plane operations. Each plane adds up its units' shares in one step,
//! so shared memory holds only one entry a plane.

use cubecl::features::Plane;
use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::Refused;

use crate::worked::{at, units_a_row};

#[cube(launch)]
fn plane_row_sum_kernel<F: Float>(
    x: &Tensor<F>,
    sums: &mut Tensor<F>,
    #[comptime] most_planes: usize,
    #[define(F)] _dtype: ElemType,
) {
    let row = CUBE_POS;
    let mut share = 0.0f32;
    for column in range_stepped(UNIT_POS as usize, x.shape(1), CUBE_DIM as usize) {
        share += f32::cast_from(x[at(x, row, column)]);
    }

    // A plane has 8 units on one GPU and 64 on another, and some choose only as the kernel runs.
    let mut of_planes = Shared::<[f32]>::new_slice(most_planes);
    let of_plane = plane_sum(share);
    if plane_elect() {
        of_planes[PLANE_POS as usize] = of_plane;
    }
    sync_cube();
    if UNIT_POS == 0 {
        let mut sum = 0.0f32;
        for plane in 0..CUBE_DIM.div_ceil(PLANE_DIM) {
            sum += of_planes[plane as usize];
        }
        let target = row * sums.stride(0);
        sums[target] = F::cast_from(sum);
    }
}

/// `sums[i]` is the sum of row `i` of `x`.
pub fn plane_row_sum(
    client: &Client,
    x: &TensorHandle,
    sums: &TensorHandle,
) -> Result<(), Refused> {
    if !client.features().plane.contains(Plane::Ops) {
        return Err(Refused::new("no plane operations"));
    }
    let units = units_a_row(client);
    plane_row_sum_kernel::launch(
        client,
        CubeCount::new_1d(x.shape()[0] as u32),
        CubeDim::new_1d(units as u32),
        x.clone().into_arg(),
        sums.clone().into_arg(),
        units.div_ceil(client.properties().hardware.plane_size_min as usize),
        x.dtype,
    );
    Ok(())
}
