//! Kernels that are right at round sizes.

use cubecl::prelude::*;
use ruda_test::{Check, reference};

use super::{CUBE, Twin, cubes_for, matmul_check, matrix_check, vector_check};
use crate::worked::at;

#[cube(launch)]
fn tiled_sum_kernel(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let tiles = if comptime!(twin.is_faulty()) {
            (x.shape(1) / 16).max(1)
        } else {
            x.shape(1).div_ceil(16)
        };
        let mut sum = 0.0f32;
        for column in 0..x.shape(1).min(tiles * 16) {
            sum += x[at(x, ABSOLUTE_POS, column)];
        }
        y[ABSOLUTE_POS] = sum;
    }
}

/// It rounds the count of tiles down.
pub fn tail_dropped(twin: Twin) -> Check<'static> {
    matrix_check("tail_dropped", ["rows"])
        .kernel(move |client, t| {
            tiled_sum_kernel::launch(client, cubes_for(t, "y"), CUBE, t.arg("x"), t.arg("y"), twin)
        })
        .reference(|t| reference::sum(&t["x"], 1))
}

#[cube(launch)]
fn swizzle_kernel(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let groups = CUBE_COUNT / 4;
    let mut tile = CUBE_POS;
    if CUBE_POS < groups * 4 || (comptime!(twin.is_faulty()) && groups > 0) {
        tile = CUBE_POS % 4 * groups + CUBE_POS / 4;
    }
    let index = tile * 16 + UNIT_POS as usize;
    if index < y.len() {
        y[index] = -x[index];
    }
}

/// Its swizzle takes the tiles to come in whole groups of 4.
pub fn swizzle(twin: Twin) -> Check<'static> {
    vector_check("swizzle")
        .kernel(move |client, t| {
            let tiles = CubeCount::new_1d(t.dim("n").div_ceil(16) as u32);
            swizzle_kernel::launch(
                client,
                tiles,
                CubeDim::new_1d(16),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .reference(|t| reference::map(&t["x"], |x| -x))
}

#[cube(launch)]
fn matvec_kernel(a: &Tensor<f32>, b: &Tensor<f32>, c: &mut Tensor<f32>, #[comptime] twin: Twin) {
    if ABSOLUTE_POS < c.len() {
        let terms =
            if comptime!(twin.is_faulty()) { a.shape(1).min(c.shape(0)) } else { a.shape(1) };
        let mut sum = 0.0f32;
        for step in 0..terms {
            sum += a[at(a, ABSOLUTE_POS, step)] * b[at(b, step, 0)];
        }
        let target = at(&*c, ABSOLUTE_POS, 0);
        c[target] = sum;
    }
}

/// Its path for one column is right only for square or tall matrices.
pub fn one_column(twin: Twin) -> Check<'static> {
    matmul_check("one_column").kernel(move |client, t| match t.dim("n") {
        1 => matvec_kernel::launch(
            client,
            cubes_for(t, "c"),
            CUBE,
            t.arg("a"),
            t.arg("b"),
            t.arg("c"),
            twin,
        ),
        _ => crate::worked::matmul::matmul(client, &t["a"], &t["b"], &t["c"]),
    })
}
