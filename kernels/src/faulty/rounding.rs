//! Kernels that round in the wrong direction, or at the wrong step.

use cubecl::prelude::*;
use half::bf16;
use ruda_test::{Check, Operand, dtype, reference};

use super::{CUBE, Twin, a_cube_a_row, cubes_for, matrix_check, vector_check};
use crate::worked::at;

#[cube(launch)]
fn narrow_kernel(x: &[f32], y: &mut [bf16], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let mut value = x[ABSOLUTE_POS];
        if comptime!(twin.is_faulty()) {
            value = f32::reinterpret(u32::reinterpret(value) & 0xffff_0000);
        }
        y[ABSOLUTE_POS] = bf16::cast_from(value);
    }
}

/// It cuts f32 to bf16, and stores 0.777 as 0.773.
pub fn truncating_store(twin: Twin) -> Check<'static> {
    vector_check("truncating_store")
        .output("y", Operand::new(["n"]).dtype(dtype::BF16))
        .requires(ruda_test::Need::dtype(dtype::BF16))
        .kernel(move |client, t| {
            narrow_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .reference(|t| t["x"].clone())
}

#[cube(launch)]
fn log_softmax_kernel(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] twin: Twin) {
    let mut highest = f32::min_value();
    for column in 0..x.shape(1) {
        highest = highest.max(x[at(x, CUBE_POS, column)]);
    }
    let mut sum = 0.0f32;
    for column in 0..x.shape(1) {
        sum += (x[at(x, CUBE_POS, column)] - highest).exp();
    }
    for column in 0..x.shape(1) {
        let (value, target) = (x[at(x, CUBE_POS, column)], at(&*y, CUBE_POS, column));
        y[target] = if comptime!(twin.is_faulty()) {
            value - (highest + sum.ln())
        } else {
            (value - highest) - sum.ln()
        };
    }
}

/// It computes `x - (max + ln(sum))`, which loses the logarithm where the maximum is large.
pub fn cancelling_log_softmax(twin: Twin) -> Check<'static> {
    matrix_check("cancelling_log_softmax", ["rows", "cols"])
        .kernel(move |client, t| {
            log_softmax_kernel::launch(
                client,
                a_cube_a_row(t),
                CubeDim::new_single(),
                t.arg("x"),
                t.arg("y"),
                twin,
            )
        })
        .reference(|t| reference::log_softmax(&t["x"], 1))
}
