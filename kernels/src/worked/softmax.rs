//! The softmax of each row. One cube takes one row, in three passes: the maximum, the sum, and the
//! quotients.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;

use crate::worked::reduction::{Join, across_cube};
use crate::worked::{at, units_a_row};

#[cube(launch)]
fn softmax_kernel<F: Float>(
    x: &Tensor<F>,
    y: &mut Tensor<F>,
    #[comptime] units: usize,
    #[define(F)] _dtype: ElemType,
) {
    let (row, first, columns) = (CUBE_POS, UNIT_POS as usize, x.shape(1));

    // Subtracting the maximum changes no result, and keeps `exp` from overflowing. It starts from
    // the lowest finite value, because WGSL has no literal for infinity.
    let mut highest = f32::min_value();
    for column in range_stepped(first, columns, units) {
        highest = highest.max(f32::cast_from(x[at(x, row, column)]));
    }
    let highest = across_cube(highest, Join::Max, units);

    let mut sum = 0.0f32;
    for column in range_stepped(first, columns, units) {
        sum += (f32::cast_from(x[at(x, row, column)]) - highest).exp();
    }
    let sum = across_cube(sum, Join::Sum, units);

    for column in range_stepped(first, columns, units) {
        let weight = (f32::cast_from(x[at(x, row, column)]) - highest).exp();
        let target = at(&*y, row, column);
        y[target] = F::cast_from(weight / sum);
    }
}

/// Each row of `y` is the softmax of that row of `x`.
pub fn softmax(client: &Client, x: &TensorHandle, y: &TensorHandle) {
    let units = units_a_row(client);
    softmax_kernel::launch(
        client,
        CubeCount::new_1d(x.shape()[0] as u32),
        CubeDim::new_1d(units as u32),
        x.clone().into_arg(),
        y.clone().into_arg(),
        units,
        x.dtype,
    );
}
