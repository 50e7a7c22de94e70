//! Values that were never written, and that reach a branch, an address or a buffer.

use cubecl::prelude::*;
use ruda_test::{StrideSpec, TestInput, TestTensor};

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    shared_tail(1 x 64, x: 65, y: 64),
    shared_flag(1 x 4, x: 4, y: 4),
    shared_index(1 x 4, x: 4, y: 4),
    shared_counter(1 x 4, x: 1, y: 1),
    padding_times_zero(1 x 8, x: 5, y: 8),
    one_lane_of_a_vector(1 x 1, x: 3, y: 1),
    accumulate_into_output(1 x 4, x: 4, y: 4),
    shuffle_past_the_last_unit(1 x 20, x: 20, y: 20),
    shuffle_from_an_inactive_lane(1 x 32, x: 32, y: 16),
    @padded_rows,
    @scratch_buffer,
}

/// 64 units fill 65 entries.
#[cube(launch)]
fn shared_tail(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(65usize);
    tile[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    if comptime!(twin.is_corrected()) && ABSOLUTE_POS == 0 {
        tile[64] = x[64];
    }
    sync_cube();
    y[ABSOLUTE_POS] = tile[ABSOLUTE_POS] + tile[ABSOLUTE_POS + 1];
}

/// The flag is set if any element is negative, but never cleared.
#[cube(launch)]
fn shared_flag(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut negative = Shared::<u32>::new();
    if comptime!(twin.is_corrected()) {
        *negative = 0;
    }
    sync_cube();
    if x[ABSOLUTE_POS] < 0.0 {
        *negative = 1;
    }
    sync_cube();
    y[ABSOLUTE_POS] = 0.0;
    if *negative == 0 {
        y[ABSOLUTE_POS] = x[ABSOLUTE_POS].sqrt();
    }
}

#[cube(launch)]
fn shared_index(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut sources = Shared::<[usize]>::new_slice(4usize);
    if comptime!(twin.is_corrected()) || ABSOLUTE_POS > 0 {
        sources[ABSOLUTE_POS] = 3 - ABSOLUTE_POS;
    }
    y[ABSOLUTE_POS] = x[sources[ABSOLUTE_POS] % 4];
}

/// Shared memory does not start as zeros on CUDA or HIP.
#[cube(launch)]
fn shared_counter(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let count = Shared::<[Atomic<u32>]>::new_slice(1usize);
    if comptime!(twin.is_corrected()) && ABSOLUTE_POS == 0 {
        count[0].store(0);
    }
    sync_cube();
    count[0].fetch_add(1);
    sync_cube();
    if ABSOLUTE_POS == 0 {
        y[0] = x[0] + f32::cast_from(count[0].load());
    }
}

/// NaN times zero is NaN, so a product masks nothing.
#[cube(launch)]
fn padding_times_zero(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_slice(8usize);
    let inside = ABSOLUTE_POS < x.len();
    if inside {
        tile[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    }
    if comptime!(twin.is_faulty()) {
        y[ABSOLUTE_POS] = tile[ABSOLUTE_POS] * f32::cast_from(inside);
    } else {
        y[ABSOLUTE_POS] = select(inside, tile[ABSOLUTE_POS], 0.0);
    }
}

/// Loading the whole vector is fine. Adding its fourth lane is not.
#[cube(launch)]
fn one_lane_of_a_vector(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_aligned_slice(4usize, 16usize);
    for i in 0..3usize {
        tile[i] = x[i];
    }
    let point = tile.as_vectorized().with_vector_size::<Const<4>>()[0];
    if comptime!(twin.is_faulty()) {
        y[0] = point.vector_sum();
    } else {
        y[0] = point.extract(0usize) + point.extract(1usize) + point.extract(2usize);
    }
}

#[cube(launch)]
fn accumulate_into_output(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    if comptime!(twin.is_corrected()) {
        y[ABSOLUTE_POS] = 0.0;
    }
    for i in 0..x.len() {
        y[ABSOLUTE_POS] += x[i];
    }
}

/// The cube has 20 units, so its plane has no lane 20.
#[cube(launch)]
fn shuffle_past_the_last_unit(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let next = plane_shuffle_down(x[ABSOLUTE_POS], 1);
    y[ABSOLUTE_POS] =
        if comptime!(twin.is_faulty()) { next } else { select(UNIT_POS + 1 < CUBE_DIM, next, 0.0) };
}

#[cube(launch)]
fn shuffle_from_an_inactive_lane(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut sum = x[ABSOLUTE_POS];
    if comptime!(twin.is_corrected()) || UNIT_POS < 16 {
        sum += plane_shuffle_xor(sum, 16);
    }
    if UNIT_POS < 16 {
        y[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch)]
fn flatten(x: &Tensor<f32>, y: &mut [f32], #[comptime] twin: Twin) {
    let (row, column) = (ABSOLUTE_POS / x.shape(1), ABSOLUTE_POS % x.shape(1));
    let pitch = if comptime!(twin.is_faulty()) { x.shape(1) } else { x.stride(0) };
    y[ABSOLUTE_POS] = x[row * pitch + column];
}

/// The faulty twin takes the rows to be packed.
fn padded_rows(twin: Twin) -> TestTensor {
    let x = TestInput::builder(client(), [2, 3]).name("x").stride(StrideSpec::PaddedRows(1));
    let x = x.arange().generate_test_tensor();
    let y = tensor("y", 6).output().generate_test_tensor();
    flatten::launch(
        &client(),
        CubeCount::new_single(),
        CubeDim::new_1d(6),
        x.arg(),
        y.buffer_arg(),
        twin,
    );
    y
}

#[cube(launch)]
fn fill(partials: &mut [f32]) {
    partials[CUBE_POS] = 1.0;
}

#[cube(launch)]
fn add_up(partials: &[f32], y: &mut [f32]) {
    let mut sum = 0.0f32;
    for i in 0..partials.len() {
        sum += partials[i];
    }
    y[0] = sum;
}

/// A first launch leaves the last entry of a buffer from `client.empty` for the second to read.
fn scratch_buffer(twin: Twin) -> TestTensor {
    let (client, one) = (client(), CubeDim::new_single());
    let scratch = client.empty(4 * size_of::<f32>());
    // SAFETY: the buffer holds 4 elements.
    let partials = || unsafe { BufferArg::from_raw_parts(scratch.clone(), 4) };
    let y = tensor("y", 1).output().generate_test_tensor();
    fill::launch(&client, CubeCount::new_1d(twin.pick(3, 4)), one, partials());
    add_up::launch(&client, CubeCount::new_single(), one, partials(), y.buffer_arg());
    y
}
