//! Accesses to one place that nothing orders. Most of these give the right values all the same.

use super::accumulator;
use cubecl::prelude::barrier::Barrier;
use cubecl::prelude::*;
use ruda_test::{Element, TestTensor};

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    reverse(1 x 64, x: 64, y: 64),
    refill_too_soon(1 x 64, x: 128, y: 64),
    lockstep_reduction(1 x 32, x: 32, y: 1),
    plane_barrier_between_planes(1 x 64, x: 64, y: 64),
    all_write_one_entry(1 x 8, x: 8, y: 8),
    shared_count(1 x 8, x: 1, y: 1),
    copy_not_awaited(1 x 8, x: 8, y: 8),
    matrix_store_then_read(1 x 64, x: 1, y: 64),
    shift_in_global_memory(1 x 64, x: 64, y: 64),
    cubes_overlap(2 x 4, x: 8, y: 8),
    bins_cleared_late(1 x 64, x: 64, y: 8),
    bins_read_early(1 x 64, x: 64, y: 8),
    maximum_by_load_and_store(1 x 64, x: 64, y: 1),
    @cubes_add_to_one_output,
    @last_cube_sums,
    @transpose_in_place,
}

/// No barrier between filling and reading.
#[cube(launch)]
fn reverse(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(64usize);
    tile[UNIT_POS as usize] = x[ABSOLUTE_POS];
    if comptime!(twin.is_corrected()) {
        sync_cube();
    }
    y[ABSOLUTE_POS] = tile[63 - UNIT_POS as usize];
}

/// No barrier between reading and the next filling.
#[cube(launch)]
fn refill_too_soon(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(64usize);
    let mut sum = 0.0f32;
    for round in 0..x.len() / 64 {
        tile[ABSOLUTE_POS] = x[round * 64 + ABSOLUTE_POS];
        sync_cube();
        sum += tile[63 - ABSOLUTE_POS];
        if comptime!(twin.is_corrected()) {
            sync_cube();
        }
    }
    y[ABSOLUTE_POS] = sum;
}

/// It trusts a plane to run in lockstep, which NVIDIA's have not promised since Volta.
#[cube(launch)]
fn lockstep_reduction(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(32usize);
    tile[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    let mut half = x.len() / 2;
    while half > 0 {
        if comptime!(twin.is_corrected()) {
            sync_plane();
        }
        if ABSOLUTE_POS < half {
            let other = tile[ABSOLUTE_POS + half];
            tile[ABSOLUTE_POS] += other;
        }
        half /= 2;
    }
    if ABSOLUTE_POS == 0 {
        y[0] = tile[0];
    }
}

#[cube(launch)]
fn plane_barrier_between_planes(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(64usize);
    tile[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    if comptime!(twin.is_faulty()) {
        sync_plane();
    } else {
        sync_cube();
    }
    y[ABSOLUTE_POS] = tile[ABSOLUTE_POS ^ 32];
}

/// All units may write one place only if they write one value.
#[cube(launch)]
fn all_write_one_entry(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut first = Shared::<f32>::new();
    *first = if comptime!(twin.is_faulty()) { x[ABSOLUTE_POS] } else { x[0] };
    sync_cube();
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS] - *first;
}

#[cube(launch)]
fn shared_count(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut plain = Shared::<[u32]>::new_slice(1usize);
    let atomic = Shared::<[Atomic<u32>]>::new_slice(1usize);
    if UNIT_POS == 0 {
        plain[0] = 0;
        atomic[0].store(0);
    }
    sync_cube();
    if comptime!(twin.is_faulty()) {
        plain[0] += 1;
    } else {
        atomic[0].fetch_add(1);
    }
    sync_cube();
    if UNIT_POS == 0 {
        y[0] = x[0] + f32::cast_from(plain[0] + atomic[0].load());
    }
}

/// `sync_cube` does not wait for an asynchronous copy.
#[cube(launch)]
fn copy_not_awaited(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(8usize);
    let barrier = Barrier::shared(CUBE_DIM, UNIT_POS == 0);
    sync_cube();
    barrier.memcpy_async_cooperative(&x[0..8], &mut tile[0..8]);
    if comptime!(twin.is_faulty()) {
        sync_cube();
    } else {
        barrier.arrive_and_wait();
    }
    y[ABSOLUTE_POS] = tile[ABSOLUTE_POS];
}

#[cube(launch)]
fn matrix_store_then_read(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(256usize);
    if PLANE_POS == 0 {
        cmma::store(&mut tile, &accumulator(x[0]), 16, cmma::MatrixLayout::RowMajor);
    }
    if comptime!(twin.is_corrected()) {
        sync_cube();
    }
    y[ABSOLUTE_POS] = tile[ABSOLUTE_POS * 4];
}

#[cube(launch)]
fn shift_in_global_memory(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    sync_storage();
    let next = y[(ABSOLUTE_POS + 1) % 64];
    if comptime!(twin.is_corrected()) {
        sync_storage();
    }
    y[ABSOLUTE_POS] = next;
}

/// Each cube's share starts one element too soon.
#[cube(launch)]
fn cubes_overlap(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    y[CUBE_POS * comptime!(twin.pick(3usize, 4)) + UNIT_POS as usize] = x[ABSOLUTE_POS];
}

#[cube(launch)]
fn add_plainly(x: &[f32], y: &mut [f32]) {
    y[0] += x[CUBE_POS];
}

#[cube(launch)]
fn add_atomically(x: &[f32], y: &mut [Atomic<f32>]) {
    y[0].fetch_add(x[CUBE_POS]);
}

fn cubes_add_to_one_output(twin: Twin) -> TestTensor {
    let x = tensor("x", 2).linspace(1, 2).generate_test_tensor();
    let y = tensor("y", 1).in_place().zeros().generate_test_tensor();
    let launch = twin.pick(add_plainly::launch as fn(&Client, _, _, _, _), add_atomically::launch);
    launch(&client(), CubeCount::new_1d(2), CubeDim::new_single(), x.buffer_arg(), y.buffer_arg());
    y
}

/// The atomic says that a cube has come, but only the fence publishes what it wrote.
#[cube(launch)]
fn sum_of_partials(
    partials: &mut [f32],
    count: &mut [Atomic<u32>],
    y: &mut [f32],
    #[comptime] twin: Twin,
) {
    partials[CUBE_POS] = f32::cast_from(CUBE_POS);
    if comptime!(twin.is_corrected()) {
        sync_storage();
    }
    let is_last = count[0].fetch_add(1) == CUBE_COUNT_X - 1;
    sync_storage();
    if is_last {
        y[0] = partials[0] + partials[1] + partials[2];
    }
}

fn last_cube_sums(twin: Twin) -> TestTensor {
    let partials = tensor("partials", 3).output().generate_test_tensor();
    let count = tensor("count", 1).dtype(u32::ELEM_TYPE).in_place().zeros().generate_test_tensor();
    let y = tensor("y", 1).output().generate_test_tensor();
    let [first, second, third] = [&partials, &count, &y].map(TestTensor::buffer_arg);
    sum_of_partials::launch(
        &client(),
        CubeCount::new_1d(3),
        CubeDim::new_single(),
        first,
        second,
        third,
        twin,
    );
    y
}

#[cube(launch)]
fn transpose(x: &[f32], y: &mut [f32]) {
    y[ABSOLUTE_POS] = x[UNIT_POS as usize * 4 + CUBE_POS];
}

/// The kernel is right. The faulty launcher gives it one buffer twice.
fn transpose_in_place(twin: Twin) -> TestTensor {
    let x = tensor("x", 16).arange().generate_test_tensor();
    let y = tensor("y", 16).in_place().arange().generate_test_tensor();
    let source = twin.pick(&y, &x).buffer_arg();
    transpose::launch(&client(), CubeCount::new_1d(4), CubeDim::new_1d(4), source, y.buffer_arg());
    y
}

/// Counts the remainders of `x` in shared atomics. `barriers` are those after the clearing, and before the reading.
#[cube]
fn histogram(x: &[f32], y: &mut [f32], #[comptime] barriers: [bool; 2]) {
    let bins = Shared::<[Atomic<u32>]>::new_slice(8usize);
    if ABSOLUTE_POS < y.len() {
        bins[ABSOLUTE_POS].store(0);
    }
    if comptime!(barriers[0]) {
        sync_cube();
    }
    bins[usize::cast_from(x[ABSOLUTE_POS]) % y.len()].fetch_add(1);
    if comptime!(barriers[1]) {
        sync_cube();
    }
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = f32::cast_from(bins[ABSOLUTE_POS].load());
    }
}

/// Every access is atomic, but a store of 0 can still wipe out a count.
#[cube(launch)]
fn bins_cleared_late(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    histogram(x, y, comptime!([twin.is_corrected(), true]));
}

#[cube(launch)]
fn bins_read_early(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    histogram(x, y, comptime!([true, twin.is_corrected()]));
}

/// A greater value can arrive between the load and the store.
#[cube(launch)]
fn maximum_by_load_and_store(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let (highest, own) =
        (Shared::<[Atomic<u32>]>::new_slice(1usize), u32::cast_from(x[ABSOLUTE_POS]));
    if ABSOLUTE_POS == 0 {
        highest[0].store(0);
    }
    sync_cube();
    if own > highest[0].load() {
        if comptime!(twin.is_faulty()) {
            highest[0].store(own);
        } else {
            highest[0].fetch_max(own);
        }
    }
    sync_cube();
    if ABSOLUTE_POS == 0 {
        y[0] = f32::cast_from(highest[0].load());
    }
}
