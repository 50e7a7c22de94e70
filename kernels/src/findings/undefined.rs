//! Values that CUDA and HIP leave undefined, though CubeCL's IR gives them a plain meaning.

use cubecl::prelude::*;
use ruda_test::TestTensor;

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    sum_under_a_guard(1 x 32, x: 20, y: 1),
    half_a_last_plane(1 x 48, x: 48, y: 48),
    scan_of_some_lanes(1 x 32, x: 32, y: 32),
    mask_of_every_bit(1 x 33, x: 33, y: 33),
    quantized_without_a_clamp(1 x 32, x: 32, y: 32),
    negated_by_a_quotient(1 x 2, x: 2, y: 2),
    @one_buffer_twice,
}

#[cube(launch)]
fn sum_under_a_guard(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut sum = 0.0f32;
    if ABSOLUTE_POS < x.len() {
        sum = x[ABSOLUTE_POS];
        if comptime!(twin.is_faulty()) {
            sum = plane_sum(sum);
        }
    }
    if comptime!(twin.is_corrected()) {
        sum = plane_sum(sum);
    }
    if UNIT_POS == 0 {
        y[0] = sum;
    }
}

/// The second plane has 16 units. The corrected twin selects its result away.
#[cube(launch)]
fn half_a_last_plane(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let is_whole = comptime!(twin.is_faulty()) || (PLANE_POS + 1) * PLANE_DIM <= CUBE_DIM;
    y[ABSOLUTE_POS] = select(is_whole, plane_max(x[ABSOLUTE_POS]), 0.0);
}

/// A scan reads only lower lanes, so it may lack the upper ones.
#[cube(launch)]
fn scan_of_some_lanes(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    y[ABSOLUTE_POS] = 0.0;
    if (UNIT_POS < 20) == comptime!(twin.is_corrected()) {
        y[ABSOLUTE_POS] = plane_inclusive_sum(x[ABSOLUTE_POS]);
    }
}

#[cube(launch)]
fn mask_of_every_bit(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let bits = u32::cast_from(x[ABSOLUTE_POS]);
    let mask = (1u32 << bits) - 1;
    let is_whole = comptime!(twin.is_corrected()) && bits == 32;
    y[ABSOLUTE_POS] = f32::cast_from(select(is_whole, u32::MAX, mask));
}

#[cube(launch)]
fn quantized_without_a_clamp(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut scaled = x[ABSOLUTE_POS] * 4.2;
    if comptime!(twin.is_corrected()) {
        scaled = scaled.clamp(-128.0, 127.0);
    }
    y[ABSOLUTE_POS] = f32::cast_from(i8::cast_from(scaled));
}

#[cube(launch)]
fn negated_by_a_quotient(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let sign = 2 * i32::cast_from(x[ABSOLUTE_POS]) - 1;
    y[ABSOLUTE_POS] = if comptime!(twin.is_faulty()) {
        f32::cast_from(i32::MIN / sign)
    } else {
        f32::cast_from(comptime!(i64::from(i32::MIN)) / i64::cast_from(sign))
    };
}

/// Each element takes in the one before it, which it has just written.
#[cube(launch)]
fn running_sum(x: &[f32], y: &mut [f32]) {
    for i in 1..y.len() {
        y[i] = x[i] + x[i - 1];
    }
}

fn one_buffer_twice(twin: Twin) -> TestTensor {
    let x = tensor("x", 4).in_place().arange().generate_test_tensor();
    let y = if twin.is_faulty() { x.buffer_arg() } else { BufferArg::alias(0, 4) };
    running_sum::launch(
        &client(),
        CubeCount::new_single(),
        CubeDim::new_single(),
        x.buffer_arg(),
        y,
    );
    x
}
