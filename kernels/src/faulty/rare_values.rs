//! Kernels that are wrong only for values which a uniform draw never gives.

use cubecl::prelude::*;
use ruda_test::reference::{self, Real, RealTensor};
use ruda_test::{Check, Operand, Sizes, dtype};

use super::{CUBE, Twin, a_cube_a_row, check, cubes_for, matrix_check};
use crate::worked::at;

#[cube(launch)]
fn atomic_max_kernel(x: &Tensor<f32>, y: &mut [f32], #[comptime] twin: Twin) {
    let highest = Shared::<[Atomic<i32>]>::new_slice(1usize);
    if UNIT_POS == 0 {
        highest[0].store(i32::MIN);
    }
    sync_cube();
    for column in range_stepped(UNIT_POS as usize, x.shape(1), CUBE_DIM as usize) {
        let value = x[at(x, CUBE_POS, column)];
        let bits = i32::reinterpret(value);
        let is_positive = if comptime!(twin.is_faulty()) { value >= 0.0 } else { bits >= 0 };
        highest[0].fetch_max(select(is_positive, bits, bits ^ i32::MAX));
    }
    sync_cube();
    if UNIT_POS == 0 {
        let key = highest[0].load();
        y[CUBE_POS] = f32::reinterpret(select(key >= 0, key, key ^ i32::MAX));
    }
}

/// It orders floats as integers, and takes -0.0 for positive. That makes it the least of all.
pub fn max_by_integer_atomics(twin: Twin) -> Check<'static> {
    matrix_check("max_by_integer_atomics", ["rows"])
        .kernel(move |client, t| {
            atomic_max_kernel::launch(
                client,
                a_cube_a_row(t),
                CUBE,
                t.arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .reference(|t| reference::max(&t["x"], 1))
}

const BLOCK: usize = 32;

#[cube(launch)]
fn block_scale_kernel(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let mut largest = 0.0f32;
        for i in 0..BLOCK {
            largest = largest.max(x[ABSOLUTE_POS / BLOCK * BLOCK + i].abs());
        }
        let mut scale = largest / 127.0;
        if comptime!(twin.is_corrected()) || largest > 0.0 {
            scale = scale.max(1e-30);
        }
        y[ABSOLUTE_POS] = x[ABSOLUTE_POS] / scale;
    }
}

/// It scales each block to ±127, and divides a block of zeros by zero.
pub fn block_of_zeros(twin: Twin) -> Check<'static> {
    check("block_of_zeros")
        .dim("n", Sizes::up_to(512).multiple_of(BLOCK))
        .input("x", ["n"])
        .output("y", ["n"])
        .kernel(move |client, t| {
            let (x, y) = (t.buffer_arg("x"), t.buffer_arg("y"));
            block_scale_kernel::launch(client, cubes_for(t, "y"), CUBE, x, y, twin)
        })
        .reference(|t| {
            let blocks = t["x"].elements().chunks(BLOCK).flat_map(|block| {
                let largest = block.iter().fold(Real::from(0.0), |most, x| most.max(x.abs()));
                block.iter().map(move |&x| x / (largest / 127.0).max(1e-30))
            });
            RealTensor::from_vec([t.dim("n")], blocks.collect())
        })
}

#[cube(launch)]
fn unpack_kernel(words: &[u32], y: &mut Tensor<f32>, #[comptime] twin: Twin) {
    if ABSOLUTE_POS < words.len() {
        for i in 0..8usize {
            let word = words[ABSOLUTE_POS];
            let target = at(&*y, ABSOLUTE_POS, i);
            y[target] = if comptime!(twin.is_faulty()) && i == 7 {
                f32::cast_from(i32::reinterpret(word) >> 28)
            } else {
                f32::cast_from((word >> (4 * i as u32)) & 15)
            };
        }
    }
}

/// It takes the last 4 bits of a word with a signed shift and no mask.
pub fn top_bit_of_a_word(twin: Twin) -> Check<'static> {
    check("top_bit_of_a_word")
        .dim("n", Sizes::up_to(100))
        .input("words", Operand::new(["n"]).dtype(dtype::U32))
        .output("y", ["n", "8"])
        .kernel(move |client, t| {
            unpack_kernel::launch(
                client,
                cubes_for(t, "words"),
                CUBE,
                t.buffer_arg("words"),
                t.arg("y"),
                twin,
            )
        })
        .reference(|t| {
            RealTensor::from_fn([t.dim("n"), 8], |at| {
                f64::from(t.host("words").get::<u32>(&at[..1]) >> (4 * at[1]) & 15).into()
            })
        })
}

#[cube(launch)]
fn rank_kernel(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let (row, column) = (ABSOLUTE_POS / y.shape(1), ABSOLUTE_POS % y.shape(1));
        let own = x[at(x, row, column)];
        let mut rank = 0u32;
        for other in 0..x.shape(1) {
            let value = x[at(x, row, other)];
            rank += u32::cast_from(
                value < own || (comptime!(twin.is_corrected()) && value == own && other < column),
            );
        }
        let target = at(&*y, row, rank as usize);
        y[target] = own;
    }
}

/// It sorts by counting the smaller values, so equal ones get one place.
pub fn tied_ranks(twin: Twin) -> Check<'static> {
    matrix_check("tied_ranks", ["rows", "cols"])
        .dim("cols", 1..=40)
        .kernel(move |client, t| {
            rank_kernel::launch(client, cubes_for(t, "y"), CUBE, t.arg("x"), t.arg("y"), twin)
        })
        .reference(|t| {
            reference::map_lanes(&t["x"], 1, |row| {
                let mut sorted = row.to_vec();
                sorted.sort_by(|a, b| a.value().total_cmp(&b.value()));
                sorted
            })
        })
}
