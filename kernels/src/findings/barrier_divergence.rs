//! Units that must act together, and do not.

use super::accumulator;
use cubecl::prelude::barrier::Barrier;
use cubecl::prelude::*;

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    only_one_plane_waits(1 x 64, x: 64, y: 64),
    early_exit(2 x 32, x: 40, y: 40),
    uneven_loop(1 x 32, x: 40, y: 32),
    a_barrier_in_each_branch(1 x 64, x: 64, y: 64),
    matrix_on_half_a_plane(1 x 32, x: 1, y: 256),
    wrong_arrival_count(1 x 32, x: 32, y: 32),
    half_a_plane_waits(1 x 32, x: 32, y: 32),
}

#[cube(launch)]
fn only_one_plane_waits(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    if comptime!(twin.is_corrected()) || PLANE_POS == 0 {
        sync_cube();
    }
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
}

/// The spare units of the last cube leave before the barrier.
#[cube(launch)]
fn early_exit(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut first = Shared::<f32>::new();
    if comptime!(twin.is_faulty()) && ABSOLUTE_POS >= x.len() {
        terminate!();
    }
    if UNIT_POS == 0 {
        *first = x[ABSOLUTE_POS];
    }
    sync_cube();
    if ABSOLUTE_POS < x.len() {
        y[ABSOLUTE_POS] = x[ABSOLUTE_POS] - *first;
    }
}

/// With 40 elements, 8 units go round twice and the rest once.
#[cube(launch)]
fn uneven_loop(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let end = if comptime!(twin.is_faulty()) { x.len() } else { x.len().div_ceil(32) * 32 };
    let mut sum = 0.0f32;
    for i in range_stepped(ABSOLUTE_POS, end, 32) {
        if i < x.len() {
            sum += x[i];
        }
        sync_cube();
    }
    y[ABSOLUTE_POS] = sum;
}

/// Every unit reaches a barrier, but not the same one.
#[cube(launch)]
fn a_barrier_in_each_branch(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let first = if comptime!(twin.is_faulty()) { PLANE_POS == 0 } else { CUBE_POS == 0 };
    if first {
        sync_cube();
        y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    } else {
        y[ABSOLUTE_POS] = -x[ABSOLUTE_POS];
        sync_cube();
    }
}

#[cube(launch)]
fn matrix_on_half_a_plane(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let matrix = accumulator(x[0]);
    if UNIT_POS < comptime!(twin.pick(16u32, 32)) {
        cmma::store(y, &matrix, 16, cmma::MatrixLayout::RowMajor);
    }
}

#[cube(launch)]
fn wrong_arrival_count(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let barrier = Barrier::shared(CUBE_DIM * comptime!(twin.pick(2u32, 1)), UNIT_POS == 0);
    sync_cube();
    barrier.arrive_and_wait();
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
}

/// CUDA's plane barrier waits for every unit that has not ended, wherever each calls it.
#[allow(clippy::if_same_then_else)]
#[cube(launch)]
fn half_a_plane_waits(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    if UNIT_POS < 16 {
        sync_plane();
    } else if comptime!(twin.is_corrected()) {
        sync_plane();
    }
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
}
