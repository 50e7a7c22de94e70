//! Integer quotients by zero that are used. Each backend gives another value for them.

use cubecl::prelude::*;

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    mean_of_nothing(1 x 4, x: 4, y: 4),
    tiles_rounded_down(1 x 4, x: 4, y: 4),
    every_nth(1 x 4, x: 4, y: 4),
    quotient_through_shared_memory(1 x 4, x: 4, y: 4),
}

/// The corrected twin divides by zero too, and selects the result away.
#[cube(launch)]
fn mean_of_nothing(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let count = u32::cast_from(x[ABSOLUTE_POS]);
    let mean = 12 / count;
    y[ABSOLUTE_POS] =
        f32::cast_from(if comptime!(twin.is_faulty()) { mean } else { select(count > 0, mean, 0) });
}

/// A row shorter than a tile has no whole tile.
#[cube(launch)]
fn tiles_rounded_down(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let tiles = if comptime!(twin.is_faulty()) { x.len() / 16 } else { x.len().div_ceil(16) };
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS % tiles];
}

#[cube(launch)]
fn every_nth(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let period = u32::cast_from(x[0]).max(comptime!(twin.pick(0u32, 1)));
    y[ABSOLUTE_POS] = 0.0;
    if UNIT_POS.is_multiple_of(period) {
        y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    }
}

#[cube(launch)]
fn quotient_through_shared_memory(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut shares = Shared::<[u32]>::new_slice(4usize);
    shares[ABSOLUTE_POS] = 12 / (u32::cast_from(x[ABSOLUTE_POS]) + comptime!(twin.pick(0u32, 1)));
    sync_cube();
    y[ABSOLUTE_POS] = f32::cast_from(shares[3 - ABSOLUTE_POS]);
}
