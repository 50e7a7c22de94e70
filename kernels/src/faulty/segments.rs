//! Kernels over windows and segments that may be short or empty.

use cubecl::prelude::*;
use ruda_test::reference::{Real, RealTensor};
use ruda_test::{Check, Operand, dtype};

use super::{CUBE, Twin, cubes_for, matrix_check, vector_check};
use crate::worked::at;

const WINDOW: usize = 3;

#[cube(launch)]
fn pool_backward_kernel(dy: &[f32], dx: &mut [f32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < dx.len() {
        let window = ABSOLUTE_POS / WINDOW;
        let mut size = (dx.len() - window * WINDOW).min(WINDOW);
        if comptime!(twin.is_faulty()) {
            size = WINDOW;
        }
        dx[ABSOLUTE_POS] = dy[window] / f32::cast_from(size);
    }
}

fn pool(x: &RealTensor) -> RealTensor {
    let means = x
        .elements()
        .chunks(WINDOW)
        .map(|window| window.iter().copied().sum::<Real>() / window.len() as f64);
    RealTensor::from_vec([x.shape()[0].div_ceil(WINDOW)], means.collect())
}

/// The backward pass of a mean pool divides the last window by its full size, though it overhangs.
pub fn overhanging_window(twin: Twin) -> Check<'static> {
    vector_check("overhanging_window")
        .dim("n", 1..=60)
        .derived_dim("windows", |case| case.dim("n").div_ceil(WINDOW))
        .input("x", ["windows"])
        .kernel(move |client, t| {
            pool_backward_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        // The pool is linear, so what it makes of a single 1 is that element's weights.
        .reference(|t| {
            RealTensor::from_fn([t.dim("n")], |at| {
                let one = RealTensor::from_fn([t.dim("n")], |i| f64::from(i == at).into());
                pool(&one)
                    .elements()
                    .iter()
                    .zip(t["x"].elements())
                    .map(|(&weight, &dy)| weight * dy)
                    .sum()
            })
        })
}

#[cube(launch)]
fn ragged_sum_kernel(x: &Tensor<f32>, lengths: &[u32], y: &mut [f32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let length = lengths[ABSOLUTE_POS] as usize;
        let mut sum = 0.0f32;
        if comptime!(twin.is_faulty()) || length > 0 {
            sum = x[at(x, ABSOLUTE_POS, 0)];
        }
        for column in 1..length {
            sum += x[at(x, ABSOLUTE_POS, column)];
        }
        y[ABSOLUTE_POS] = sum;
    }
}

/// It starts each sequence's sum from its first element, which an empty one lacks.
pub fn empty_segment(twin: Twin) -> Check<'static> {
    matrix_check("empty_segment", ["rows"])
        .input("lengths", Operand::new(["rows"]).dtype(dtype::U32).indices("cols"))
        .kernel(move |client, t| {
            let (lengths, y) = (t.buffer_arg("lengths"), t.buffer_arg("y"));
            ragged_sum_kernel::launch(client, cubes_for(t, "y"), CUBE, t.arg("x"), lengths, y, twin)
        })
        .reference(|t| {
            RealTensor::from_fn([t.dim("rows")], |row| {
                (0..t.host("lengths").get::<u32>(row) as usize)
                    .map(|column| t["x"][[row[0], column]])
                    .sum()
            })
        })
}
