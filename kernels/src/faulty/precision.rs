//! Faults that a guessed tolerance hides.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use half::f16;
use ruda_test::dtype::F16;
use ruda_test::{Check, reference};

use super::{CUBE, Twin, check, cubes_for, matrix_check};
use crate::worked::{at, layer_norm::layer_norm};

#[cube(launch)]
fn mean_kernel<Sum: Float>(x: &Tensor<f16>, y: &mut [f16]) {
    if ABSOLUTE_POS < y.len() {
        let mut sum = Sum::new(0.0f32);
        for column in 0..x.shape(1) {
            sum += Sum::cast_from(x[at(x, ABSOLUTE_POS, column)]);
        }
        y[ABSOLUTE_POS] = f16::cast_from(f32::cast_from(sum) / f32::cast_from(x.shape(1)));
    }
}

/// It sums in f16, which loses digits, and overflows on [40000, 40000].
pub fn mean_summed_in_f16(twin: Twin) -> Check<'static> {
    let launch = twin
        .pick(mean_kernel::launch::<f16> as fn(&Client, _, _, _, _), mean_kernel::launch::<f32>);
    matrix_check("mean_summed_in_f16", ["rows"])
        .dtypes([F16])
        .kernel(move |client, t| {
            launch(client, cubes_for(t, "y"), CUBE, t.arg("x"), t.buffer_arg("y"))
        })
        .reference(|t| reference::mean(&t["x"], 1))
}

#[cube(launch)]
fn softmax_kernel(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] twin: Twin) {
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
pub fn launch_softmax(client: &Client, twin: Twin, x: &TensorHandle, y: &TensorHandle) {
    let rows = CubeCount::new_1d(x.shape()[0] as u32);
    softmax_kernel::launch(
        client,
        rows,
        CubeDim::new_single(),
        x.clone().into_arg(),
        y.clone().into_arg(),
        twin,
    );
}

pub fn unshifted_softmax(twin: Twin) -> Check<'static> {
    matrix_check("unshifted_softmax", ["rows", "cols"])
        .kernel(move |client, t| launch_softmax(client, twin, &t["x"], &t["y"]))
        .reference(|t| reference::softmax(&t["x"], 1))
}

#[cube(launch)]
fn dot_kernel<Sum: Float>(a: &[f32], b: &[f32], y: &mut [f32], dropped: usize) {
    let mut sum = Sum::new(0.0f32);
    for i in 0..a.len() {
        if i != dropped {
            sum += Sum::cast_from(a[i] * b[i]);
        }
    }
    y[0] = f32::cast_from(sum);
}

fn dot<Sum: Float>(name: &str, dropped: usize) -> Check<'static> {
    let (count, dim) = (CubeCount::new_single, CubeDim::new_single());
    check(name)
        .input("a", ["256"])
        .input("b", ["256"])
        .output("y", ["1"])
        .kernel(move |client, t| {
            dot_kernel::launch::<Sum>(
                client,
                count(),
                dim,
                t.buffer_arg("a"),
                t.buffer_arg("b"),
                t.buffer_arg("y"),
                dropped,
            )
        })
        .reference(|t| reference::sum(&reference::zip(&t["a"], &t["b"], |a, b| a * b), 0))
}

/// One of 256 terms is left out.
pub fn dropped_term(twin: Twin) -> Check<'static> {
    dot::<f32>("dropped_term", twin.pick(100, 256))
}

/// Its tensors are f32, but its accumulator is f16.
pub fn narrow_accumulator(twin: Twin) -> Check<'static> {
    twin.pick(dot::<f16> as fn(_, _) -> _, dot::<f32>)("narrow_accumulator", 256)
}

/// Its ε is 1e-6 where 1e-5 was meant.
pub fn wrong_epsilon(twin: Twin) -> Check<'static> {
    matrix_check("wrong_epsilon", ["rows", "cols"])
        .input("gain", ["cols"])
        .input("bias", ["cols"])
        .kernel(move |client, t| {
            layer_norm(client, &t["x"], &t["gain"], &t["bias"], twin.pick(1e-6, 1e-5), &t["y"])
        })
        .reference(|t| reference::layer_norm(&t["x"], &t["gain"], &t["bias"], 1e-5))
}
