//! Kernels over windows and segments that may be short or empty.

use cubecl::prelude::*;
use ruda_test::reference::{self, RealTensor, Window};
use ruda_test::{Check, Operand};

use super::{CUBE, Twin, cubes_for, vector_check};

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

fn window() -> Window {
    Window::new([WINDOW]).stride([WINDOW]).overhangs(true)
}

/// The backward pass of a mean pool divides the last window by its full size, though it overhangs.
pub fn overhanging_window(twin: Twin) -> Check<'static> {
    vector_check("overhanging_window")
        .derived_dim("windows", |case| window().count(0, case.dim("n")))
        .input("dy", ["windows"])
        .kernel(move |client, t| {
            pool_backward_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                t.buffer_arg("dy"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .reference(|t| reference::vjp(|x| reference::avg_pool(x, &window()), &t["x"], &t["dy"]))
}

#[cube(launch)]
fn ragged_sum_kernel(x: &[f32], offsets: &[u32], y: &mut [f32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let (start, end) = (offsets[ABSOLUTE_POS] as usize, offsets[ABSOLUTE_POS + 1] as usize);
        let mut sum = 0.0f32;
        if comptime!(twin.is_faulty()) || start < end {
            sum = x[start.min(x.len() - 1)];
        }
        for i in start + 1..end {
            sum += x[i];
        }
        y[ABSOLUTE_POS] = sum;
    }
}

/// It starts each sequence's sum from its first element, which an empty one lacks.
pub fn empty_segment(twin: Twin) -> Check<'static> {
    vector_check("empty_segment")
        .dim("segments", 1..=8)
        .derived_dim("ends", |case| case.dim("segments") + 1)
        .input("offsets", Operand::new(["ends"]).offsets("n"))
        .output("y", ["segments"])
        .kernel(move |client, t| {
            let [x, offsets, y] = ["x", "offsets", "y"].map(|name| t.buffer_arg(name));
            ragged_sum_kernel::launch(client, cubes_for(t, "y"), CUBE, x, offsets, y, twin)
        })
        .reference(|t| {
            let offsets = t.host("offsets").to_vec::<u32>();
            let sums = offsets
                .windows(2)
                .map(|ends| t["x"].elements()[ends[0] as usize..ends[1] as usize].iter().sum());
            RealTensor::from_vec([t.dim("segments")], sums.collect())
        })
}
