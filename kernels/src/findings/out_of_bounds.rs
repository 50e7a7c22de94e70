//! Accesses that leave their allocation or their slice.

use super::accumulator;
use cubecl::prelude::*;
use ruda_test::TestTensor;

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    no_guard(1 x 16, x: 4, y: 4),
    stencil_past_the_end(1 x 8, x: 8, y: 8),
    stencil_before_the_start(1 x 8, x: 8, y: 8),
    select_is_no_guard(1 x 8, x: 5, y: 8),
    shared_tile_too_small(1 x 64, x: 64, y: 64),
    shared_halo(1 x 32, x: 32, y: 32),
    local_inclusive_range(1 x 2, x: 8, y: 2),
    local_histogram(1 x 1, x: 5, y: 1),
    next_row_through_a_slice(1 x 2, x: 12, y: 2),
    atomic_bin(1 x 9, x: 9, y: 1),
    ragged_matrix_tile(1 x 32, x: 1, y: 192),
    @unchecked_launch,
}

/// 16 units work on 4 elements.
#[cube(launch, launch_unchecked)]
fn no_guard(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    if comptime!(twin.is_faulty()) || ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = x[0];
    }
}

fn unchecked_launch(twin: Twin) -> TestTensor {
    let x = tensor("x", 4).arange().generate_test_tensor();
    let y = tensor("y", 4).output().generate_test_tensor();
    let (count, dim) = (CubeCount::new_1d(2), CubeDim::new_1d(3));
    // SAFETY: the simulator checks every access, and leaves out one that is out of bounds.
    unsafe {
        no_guard::launch_unchecked(&client(), count, dim, x.buffer_arg(), y.buffer_arg(), twin)
    };
    y
}

#[cube(launch)]
fn stencil_past_the_end(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let next = if comptime!(twin.is_faulty()) {
        ABSOLUTE_POS + 1
    } else {
        (ABSOLUTE_POS + 1).min(x.len() - 1)
    };
    y[ABSOLUTE_POS] = x[next] - x[ABSOLUTE_POS];
}

#[cube(launch)]
fn stencil_before_the_start(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let previous =
        if comptime!(twin.is_faulty()) { ABSOLUTE_POS - 1 } else { ABSOLUTE_POS.max(1) - 1 };
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS] - x[previous];
}

/// `select` evaluates both of its values, so the index itself must be masked.
#[cube(launch)]
fn select_is_no_guard(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let inside = ABSOLUTE_POS < x.len();
    let index =
        if comptime!(twin.is_faulty()) { ABSOLUTE_POS } else { select(inside, ABSOLUTE_POS, 0) };
    y[ABSOLUTE_POS] = select(inside, x[index], 0.0);
}

#[cube(launch)]
fn shared_tile_too_small(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(comptime!(twin.pick(32usize, 64)));
    tile[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    sync_cube();
    y[ABSOLUTE_POS] = tile[0];
}

#[cube(launch)]
fn shared_halo(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(32usize);
    tile[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    sync_cube();
    let next = if comptime!(twin.is_faulty()) { ABSOLUTE_POS + 1 } else { (ABSOLUTE_POS + 1) % 32 };
    y[ABSOLUTE_POS] = tile[next];
}

#[cube(launch)]
fn local_inclusive_range(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut window = Array::<f32>::new(4usize);
    for i in 0..comptime!(twin.pick(5usize, 4)) {
        window[i] = x[ABSOLUTE_POS + i];
    }
    y[ABSOLUTE_POS] = window[3];
}

/// The data chooses the index.
#[cube(launch)]
fn local_histogram(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let weights = Array::<f32>::new(4usize);
    let mut sum = 0.0f32;
    for i in 0..x.len() {
        let bin = usize::cast_from(x[i]);
        sum += weights[if comptime!(twin.is_faulty()) { bin } else { bin.min(3) }];
    }
    y[0] = sum;
}

/// The read stays inside the buffer, so no guard zone could see it.
#[cube(launch)]
fn next_row_through_a_slice(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let row = &x[ABSOLUTE_POS * 4..ABSOLUTE_POS * 4 + 4];
    let last = if comptime!(twin.is_faulty()) { row.len() } else { row.len() - 1 };
    y[ABSOLUTE_POS] = row[last];
}

#[cube(launch)]
fn atomic_bin(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let bins = Shared::<[Atomic<u32>]>::new_slice(4usize);
    if ABSOLUTE_POS < 4 {
        bins[ABSOLUTE_POS].store(0);
    }
    sync_cube();
    let bin = usize::cast_from(x[ABSOLUTE_POS]) / 2;
    bins[if comptime!(twin.is_faulty()) { bin } else { bin.min(3) }].fetch_add(1);
    sync_cube();
    if ABSOLUTE_POS == 0 {
        y[0] = f32::cast_from(bins[3].load());
    }
}

/// A matrix is stored whole, but `y` has 12 rows.
#[cube(launch)]
fn ragged_matrix_tile(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let matrix = accumulator(x[0]);
    if comptime!(twin.is_faulty()) {
        cmma::store(y, &matrix, 16, cmma::MatrixLayout::RowMajor);
    } else {
        let mut tile = Shared::<[f32]>::new_slice(256usize);
        cmma::store(&mut tile, &matrix, 16, cmma::MatrixLayout::RowMajor);
        sync_cube();
        for i in range_stepped(ABSOLUTE_POS, y.len(), 32) {
            y[i] = tile[i];
        }
    }
}
