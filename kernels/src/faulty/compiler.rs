//! Right kernels that a compiler gets wrong. The corrected twins work around it.
//!
//! No compiler here has these faults. Each check runs on a simulated device that is named
//! `injected-..`, and imitates one on purpose.

use cubecl::prelude::*;
use ruda_test::sim::{self, Profile};
use ruda_test::{Check, dtype, reference};
use ruda_test_cubecl_host::{InjectedFault, inject};

use super::{CUBE, Twin, cubes_for, matrix_check, vector_check};
use crate::worked::at;

fn injecting(name: &str, fault: InjectedFault) -> Client {
    sim::client(&inject(Profile::webgpu(), &format!("injected-{name}"), fault))
}

#[cube(launch)]
fn remainder_kernel(x: &[i32], y: &mut [i32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let value = x[ABSOLUTE_POS];
        y[ABSOLUTE_POS] =
            if comptime!(twin.is_faulty()) { value % 768 } else { value - value / 768 * 768 };
    }
}

/// One device takes -1 % 768 to be 255. There is no reference: the two devices are compared.
pub fn signed_remainder(twin: Twin) -> Check<'static> {
    vector_check("signed_remainder")
        .dtypes([dtype::I32])
        .kernel(move |client, t| {
            remainder_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .same_on(injecting("remainder", InjectedFault::UnsignedRemainder))
}

#[cube(launch)]
fn row_max_kernel(x: &Tensor<f32>, y: &mut [f32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let mut highest = f32::new(comptime!(twin.pick(f32::NEG_INFINITY, f32::MIN)));
        for column in 0..x.shape(1) {
            highest = highest.max(x[at(x, ABSOLUTE_POS, column)]);
        }
        y[ABSOLUTE_POS] = highest;
    }
}

/// An infinite literal stops the shader compiling, and nothing says so.
pub fn infinite_literal(twin: Twin) -> Check<'static> {
    matrix_check("infinite_literal", ["rows"])
        .devices([injecting("literal", InjectedFault::InfiniteLiteral)])
        .kernel(move |client, t| {
            row_max_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                t.arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .reference(|t| reference::max(&t["x"], 1))
}
