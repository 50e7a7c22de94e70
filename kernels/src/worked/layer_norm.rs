//! Layer normalisation of each row. One cube takes one row.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;

use crate::worked::reduction::{Join, across_cube};
use crate::worked::{at, units_a_row};

#[cube(launch)]
fn layer_norm_kernel<F: Float>(
    x: &Tensor<F>,
    gain: &Tensor<F>,
    bias: &Tensor<F>,
    epsilon: f32,
    y: &mut Tensor<F>,
    #[comptime] units: usize,
    #[define(F)] _dtype: ElemType,
) {
    let (row, first, columns) = (CUBE_POS, UNIT_POS as usize, x.shape(1));

    let mut sum = 0.0f32;
    for column in range_stepped(first, columns, units) {
        sum += f32::cast_from(x[at(x, row, column)]);
    }
    let mean = across_cube(sum, Join::Sum, units) / f32::cast_from(columns);

    // A second pass over the centred values. The one-pass formula, mean(x²) - mean(x)², loses
    // every digit when the values share a large offset.
    let mut squares = 0.0f32;
    for column in range_stepped(first, columns, units) {
        let centred = f32::cast_from(x[at(x, row, column)]) - mean;
        squares += centred * centred;
    }
    let variance = across_cube(squares, Join::Sum, units) / f32::cast_from(columns);
    let deviation = (variance + epsilon).sqrt();

    for column in range_stepped(first, columns, units) {
        let normal = (f32::cast_from(x[at(x, row, column)]) - mean) / deviation;
        let gain = f32::cast_from(gain[column * gain.stride(0)]);
        let bias = f32::cast_from(bias[column * bias.stride(0)]);
        let target = at(&*y, row, column);
        y[target] = F::cast_from(normal * gain + bias);
    }
}

/// `y = (x - mean) / sqrt(variance + epsilon) * gain + bias`, over each row of `x`.
pub fn layer_norm(
    client: &Client,
    x: &TensorHandle,
    gain: &TensorHandle,
    bias: &TensorHandle,
    epsilon: f32,
    y: &TensorHandle,
) {
    let units = units_a_row(client);
    layer_norm_kernel::launch(
        client,
        CubeCount::new_1d(x.shape()[0] as u32),
        CubeDim::new_1d(units as u32),
        x.clone().into_arg(),
        gain.clone().into_arg(),
        bias.clone().into_arg(),
        epsilon,
        y.clone().into_arg(),
        units,
        x.dtype,
    );
}
