//! Kernels whose output may be one of their inputs.

use cubecl::prelude::*;
use ruda_test::{Check, Operand, reference};

use super::{CUBE, Twin, cubes_for, vector_check};

#[cube(launch)]
fn square_backward(x: &[f32], dy: &[f32], dx: &mut [f32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < dx.len() {
        if comptime!(twin.is_faulty()) {
            dx[ABSOLUTE_POS] = 2.0 * dy[ABSOLUTE_POS];
            dx[ABSOLUTE_POS] *= x[ABSOLUTE_POS];
        } else {
            dx[ABSOLUTE_POS] = 2.0 * dy[ABSOLUTE_POS] * x[ABSOLUTE_POS];
        }
    }
}

/// It is right in place of `dy`. In place of `x`, it reads what it has just written.
pub fn either_alias(twin: Twin) -> Check<'static> {
    vector_check("either_alias")
        .input("dy", ["n"])
        .output("y", Operand::new(["n"]).in_place_of("x").in_place_of("dy"))
        .kernel(move |client, t| {
            let [x, dy, dx] = ["x", "dy", "y"].map(|name| t.buffer_arg(name));
            square_backward::launch(client, cubes_for(t, "y"), CUBE, x, dy, dx, twin)
        })
        .reference(|t| reference::zip(&t["x"], &t["dy"], |x, dy| dy * 2.0 * x))
}
