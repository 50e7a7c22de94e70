//! Loops that never end.

use cubecl::prelude::*;

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    steps_over_its_end(1 x 4, x: 7, y: 4),
    waits_for_nobody(1 x 64, x: 64, y: 64),
}

/// An even counter never equals an odd length.
#[cube(launch)]
fn steps_over_its_end(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut i = 0usize;
    let mut sum = 0.0f32;
    while if comptime!(twin.is_faulty()) { i != x.len() } else { i < x.len() } {
        sum += x[i % x.len()];
        i += 2;
    }
    y[ABSOLUTE_POS] = sum;
}

/// The first plane waits for a flag, which the faulty twin leaves to a plane that does not exist.
#[cube(launch)]
fn waits_for_nobody(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let ready = Shared::<[Atomic<u32>]>::new_slice(1usize);
    if UNIT_POS == 0 {
        ready[0].store(0);
    }
    sync_cube();
    if PLANE_POS == 0 {
        while ready[0].load() == 0 {}
    } else if PLANE_POS == comptime!(twin.pick(2u32, 1)) {
        ready[0].store(1);
    }
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
}
