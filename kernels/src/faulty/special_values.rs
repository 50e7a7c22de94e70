//! Kernels that are right on ordinary numbers.

use cubecl::prelude::*;
use ruda_test::{Check, Operand, Special, dtype, reference};

use super::{CUBE, Twin, a_cube_a_row, cubes_for, matrix_check, vector_check};
use crate::worked::at;

#[cube(launch)]
fn masked_softmax_kernel(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] twin: Twin) {
    let mut highest = f32::min_value();
    for column in 0..x.shape(1) {
        highest = highest.max(x[at(x, CUBE_POS, column)]);
    }
    let mut sum = 0.0f32;
    for column in 0..x.shape(1) {
        sum += (x[at(x, CUBE_POS, column)] - highest).exp();
    }
    if comptime!(twin.is_corrected()) && sum == 0.0 {
        sum = 1.0;
    }
    for column in 0..x.shape(1) {
        let target = at(&*y, CUBE_POS, column);
        y[target] = (x[at(x, CUBE_POS, column)] - highest).exp() / sum;
    }
}

/// A row that is all masked should give zeros, but gives 0 / 0.
pub fn masked_row(twin: Twin) -> Check<'static> {
    matrix_check("masked_row", ["rows", "cols"])
        .special_values([Special::NegativeInfinity])
        .kernel(move |client, t| {
            masked_softmax_kernel::launch(
                client,
                a_cube_a_row(t),
                CubeDim::new_single(),
                t.arg("x"),
                t.arg("y"),
                twin,
            )
        })
        .reference(|t| {
            reference::map(&reference::softmax(&t["x"], 1), |y| {
                if y.value().is_nan() { 0.0.into() } else { y }
            })
        })
}

#[cube(launch)]
fn argmax_kernel(x: &Tensor<f32>, y: &mut [u32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let mut best = 0usize;
        for column in 1..x.shape(1) {
            let (value, highest) = (x[at(x, ABSOLUTE_POS, column)], x[at(x, ABSOLUTE_POS, best)]);
            // Of equal values it takes the last, which the check accepts.
            if value >= highest || (comptime!(twin.is_corrected()) && value.is_nan()) {
                best = column;
            }
        }
        y[ABSOLUTE_POS] = best as u32;
    }
}

/// A NaN wins only if it comes first.
pub fn argmax_of_nan(twin: Twin) -> Check<'static> {
    matrix_check("argmax_of_nan", ["rows"])
        .output("y", Operand::new(["rows"]).dtype(dtype::U32))
        .special_values([Special::NaN])
        .kernel(move |client, t| {
            argmax_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                t.arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .reference(|t| reference::argmax(&t["x"], 1))
}

#[cube(launch)]
fn tanh_kernel(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let value =
            if comptime!(twin.is_faulty()) { x[ABSOLUTE_POS] } else { x[ABSOLUTE_POS].min(20.0) };
        let growth = (2.0 * value).exp();
        y[ABSOLUTE_POS] = (growth - 1.0) / (growth + 1.0);
    }
}

/// From 44.4 on, it divides infinity by infinity.
pub fn tanh_by_exp(twin: Twin) -> Check<'static> {
    vector_check("tanh_by_exp")
        .kernel(move |client, t| {
            tanh_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .reference(|t| reference::map(&t["x"], |x| x.tanh()))
}
