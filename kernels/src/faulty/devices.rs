//! Kernels that are right on the GPU that they were written on, at the sizes tried there.

use cubecl::prelude::*;
use ruda_test::reference::RealTensor;
use ruda_test::sim::{self, Profile};
use ruda_test::{Check, Operand, Sizes, dtype, reference};

use super::{CUBE, Twin, a_cube_a_row, cubes_for, matrix_check, vector_check};
use crate::worked::at;

#[cube(launch)]
fn butterfly_kernel(x: &Tensor<f32>, y: &mut [f32], #[comptime] twin: Twin) {
    let lanes = if comptime!(twin.is_faulty()) { CUBE_DIM } else { CUBE_DIM.min(PLANE_DIM) };
    if UNIT_POS < lanes {
        let mut sum = 0.0f32;
        for column in range_stepped(UNIT_POS as usize, x.shape(1), lanes as usize) {
            sum += x[at(x, CUBE_POS, column)];
        }
        let mut distance = lanes / 2;
        while distance > 0 {
            sum += plane_shuffle_xor(sum, distance);
            distance /= 2;
        }
        if UNIT_POS == 0 {
            y[CUBE_POS] = sum;
        }
    }
}

/// It takes its cube of 32 units to be one plane.
pub fn plane_of_32(twin: Twin) -> Check<'static> {
    matrix_check("plane_of_32", ["rows"])
        .kernel(move |client, t| {
            butterfly_kernel::launch(
                client,
                a_cube_a_row(t),
                CubeDim::new_1d(32),
                t.arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .reference(|t| reference::sum(&t["x"], 1))
}

#[cube(launch)]
fn a_cube_an_element(x: &[f32], y: &mut [f32]) {
    if CUBE_POS < y.len() {
        y[CUBE_POS] = -x[CUBE_POS];
    }
}

/// It puts all its cubes on one axis, where WebGPU allows 65,535.
pub fn cubes_on_one_axis(twin: Twin) -> Check<'static> {
    vector_check("cubes_on_one_axis")
        .dim("n", Sizes::up_to(300).large())
        .kernel(move |client, t| {
            let cubes = t.dim("n") as u32;
            let across = twin.pick(cubes, cubes.min(32_768));
            let count = CubeCount::new_2d(across, cubes.div_ceil(across));
            a_cube_an_element::launch(
                client,
                count,
                CubeDim::new_single(),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
            )
        })
        .reference(|t| reference::map(&t["x"], |x| -x))
}

#[cube(launch)]
fn resample_kernel(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let source = if comptime!(twin.is_faulty()) {
            ABSOLUTE_POS * x.len() / y.len()
        } else {
            ABSOLUTE_POS * (x.len() / y.len()) + ABSOLUTE_POS * (x.len() % y.len()) / y.len()
        };
        y[ABSOLUTE_POS] = x[source];
    }
}

/// Resampling to the same length should copy, but a position times a length passes 2³².
pub fn index_product(twin: Twin) -> Check<'static> {
    vector_check("index_product")
        .dim("n", Sizes::up_to(300).large())
        .kernel(move |client, t| {
            resample_kernel::launch(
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
fn row_a_plane_kernel(x: &Tensor<f32>, y: &mut [f32], #[comptime] twin: Twin) {
    let (row, lane) = if comptime!(twin.is_faulty()) {
        (UNIT_POS_Y, UNIT_POS_X)
    } else {
        (PLANE_POS, UNIT_POS_PLANE)
    };
    // A cube has room for two of the widest planes, and so for more of the others.
    let has_row = row < 2;
    let row = 2 * CUBE_POS + row as usize;
    let mut sum = 0.0f32;
    if has_row && row < y.len() {
        for column in range_stepped(lane as usize, x.shape(1), PLANE_DIM as usize) {
            sum += x[at(x, row, column)];
        }
    }
    let total = plane_sum(sum);
    if has_row && lane == 0 && row < y.len() {
        y[row] = total;
    }
}

/// It takes `UNIT_POS_X` for the lane, in a cube that is one plane wide. WGSL may lay planes in tiles.
pub fn plane_as_a_row(twin: Twin) -> Check<'static> {
    let tiled = Profile::named("webgpu-tiled").expect("it is a profile");
    matrix_check("plane_as_a_row", ["rows"])
        .devices(sim::clients().into_iter().chain([sim::client(&tiled)]))
        .kernel(move |client, t| {
            let hardware = &client.properties().hardware;
            let (least, most) = (hardware.plane_size_min, hardware.plane_size_max);
            let dim = twin.pick(CubeDim::new_2d(least, 2), CubeDim::new_1d(2 * most));
            let cubes = CubeCount::new_1d(t.dim("rows").div_ceil(2) as u32);
            row_a_plane_kernel::launch(client, cubes, dim, t.arg("x"), t.buffer_arg("y"), twin)
        })
        .reference(|t| reference::sum(&t["x"], 1))
}

#[cube(launch, address_type = "u64")]
fn page_kernel(pool: &Tensor<f32>, table: &[i32], y: &mut [f32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let (page, stride) = (table[ABSOLUTE_POS], pool.stride(0));
        let start = if comptime!(twin.is_faulty()) {
            (page * stride as i32) as usize
        } else {
            page as usize * stride
        };
        y[ABSOLUTE_POS] = pool[start];
    }
}

/// It multiplies a page's number by its stride in i32, and widens the product only then.
pub fn narrow_page_offset(twin: Twin) -> Check<'static> {
    vector_check("narrow_page_offset")
        .dim("n", 1..=9)
        .dim("pages", 1..=9)
        .dim("size", Sizes::up_to(64).large())
        .input("x", ["pages", "size"])
        .input("table", Operand::new(["n"]).dtype(dtype::I32).indices("pages"))
        .kernel(move |client, t| {
            let (table, y) = (t.buffer_arg("table"), t.buffer_arg("y"));
            page_kernel::launch(client, cubes_for(t, "y"), CUBE, t.arg("x"), table, y, twin)
        })
        .reference(|t| {
            RealTensor::from_fn([t.dim("n")], |at| {
                t["x"][[t.host("table").get::<i32>(at) as usize, 0]]
            })
        })
}
