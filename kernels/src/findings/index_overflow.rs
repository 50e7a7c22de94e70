//! Indices that wrap around 32 bits and land inside the memory, where no bounds check sees them.

use cubecl::prelude::*;

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    scaled_position(1 x 8, x: 8, y: 8),
    shared_bucket(1 x 8, x: 8, y: 8),
    local_bucket(1 x 8, x: 8, y: 8),
}

/// `position * scale / scale`, as in resampling between two large sizes.
#[cube]
fn rescaled(#[comptime] twin: Twin) -> usize {
    let scale = CUBE_DIM << 27;
    if comptime!(twin.is_faulty()) {
        (UNIT_POS * scale / scale) as usize
    } else {
        (UNIT_POS as u64 * scale as u64 / scale as u64) as usize
    }
}

#[cube(launch)]
fn scaled_position(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    y[ABSOLUTE_POS] = x[rescaled(twin)];
}

/// A hash may wrap, if a remainder or a mask then brings it into range.
#[cube(launch)]
fn shared_bucket(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut table = Shared::<[f32]>::new_slice(8usize);
    table[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    sync_cube();
    let product = ABSOLUTE_POS * 0x8000_0000 * 2 + ABSOLUTE_POS;
    y[ABSOLUTE_POS] = table[if comptime!(twin.is_faulty()) { product } else { product % 8 }];
}

#[cube(launch)]
fn local_bucket(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut table = Array::<f32>::new(8usize);
    table[rescaled(twin)] = x[ABSOLUTE_POS];
    y[ABSOLUTE_POS] = table[0];
}
