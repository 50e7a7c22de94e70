//! Outputs that are not written, and padding that is read.

use cubecl::prelude::*;
use ruda_test::{Check, reference};

use super::{CUBE, Twin, check, cubes_for, matmul_check, matrix_check};
use crate::worked::{at, matmul::matmul};

#[cube(launch)]
fn repeat_kernel(x: &[f32], y: &mut Tensor<f32>) {
    if ABSOLUTE_POS < y.len() {
        let target = at(&*y, ABSOLUTE_POS / x.len(), ABSOLUTE_POS % x.len());
        y[target] = x[ABSOLUTE_POS % x.len()];
    }
}

/// Its launch is sized from the input, which is smaller than the output.
pub fn launch_sized_from_input(twin: Twin) -> Check<'static> {
    check("launch_sized_from_input")
        .dim("copies", 1..=4)
        .dim("n", 1..=100)
        .input("x", ["n"])
        .output("y", ["copies", "n"])
        .kernel(move |client, t| {
            repeat_kernel::launch(
                client,
                cubes_for(t, twin.pick("x", "y")),
                CUBE,
                t.buffer_arg("x"),
                t.arg("y"),
            )
        })
        .reference(|t| t["x"].broadcast([t.dim("copies"), t.dim("n")]))
}

/// With no terms to add, its launcher does nothing. The product should be zeros.
pub fn empty_product(twin: Twin) -> Check<'static> {
    matmul_check("empty_product").dim("k", 0..=40).kernel(move |client, t| {
        if twin.is_corrected() || t.dim("k") > 0 {
            matmul(client, &t["a"], &t["b"], &t["c"]);
        }
    })
}

#[cube(launch)]
fn masked_sum_kernel(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let mut sum = 0.0f32;
        for column in 0..x.stride(0) {
            let (value, inside) = (x[at(x, ABSOLUTE_POS, column)], column < x.shape(1));
            sum += if comptime!(twin.is_faulty()) {
                value * f32::cast_from(inside)
            } else {
                select(inside, value, 0.0)
            };
        }
        y[ABSOLUTE_POS] = sum;
    }
}

/// It multiplies what lies past the end of a row by zero.
pub fn padding_leaks(twin: Twin) -> Check<'static> {
    matrix_check("padding_leaks", ["rows"])
        .kernel(move |client, t| {
            masked_sum_kernel::launch(client, cubes_for(t, "y"), CUBE, t.arg("x"), t.arg("y"), twin)
        })
        .reference(|t| reference::sum(&t["x"], 1))
}
