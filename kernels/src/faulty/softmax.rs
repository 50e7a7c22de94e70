//! A softmax that is right on small inputs only.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;

use super::Twin;
use crate::worked::at;

#[cube(launch)]
fn unshifted_kernel(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] twin: Twin) {
    let row = CUBE_POS;
    let mut shift = 0.0f32;
    if comptime!(twin.is_corrected()) {
        shift = f32::min_value();
        for column in 0..x.shape(1) {
            shift = shift.max(x[at(x, row, column)]);
        }
    }
    let mut sum = 0.0f32;
    for column in 0..x.shape(1) {
        sum += (x[at(x, row, column)] - shift).exp();
    }
    for column in 0..x.shape(1) {
        let target = at(&*y, row, column);
        y[target] = (x[at(x, row, column)] - shift).exp() / sum;
    }
}

/// The faulty twin does not subtract each row's maximum, so `exp` overflows from 88.8 on.
pub fn unshifted(client: &Client, twin: Twin, x: &TensorHandle, y: &TensorHandle) {
    let rows = CubeCount::new_1d(x.shape()[0] as u32);
    unshifted_kernel::launch(
        client,
        rows,
        CubeDim::new_single(),
        x.clone().into_arg(),
        y.clone().into_arg(),
        twin,
    );
}
