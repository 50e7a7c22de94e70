//! Dropout, with a hash of each position for its random numbers. The faulty twin hashes the unit's position
//! in its cube, so every cube drops the same elements.

use cubecl::prelude::*;
use ruda_test::dtype::U32;
use ruda_test::{Check, Distribution, Operand, reference};

use super::spread;
use crate::faulty::Twin;

/// Spreads each bit of its argument over the result.
#[cube]
fn mix(word: u32) -> u32 {
    let mut word = word;
    #[unroll]
    for _ in 0..3usize {
        word = (word ^ (word >> 16)) * 0x2c9a_b4d5;
    }
    word ^ (word >> 15)
}

#[cube(launch)]
fn dropout(x: &[f32], y: &mut [f32], kept: &mut [u32], p: f32, seed: u32, #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let position = if comptime!(twin.is_faulty()) { UNIT_POS } else { ABSOLUTE_POS as u32 };
        let is_kept = f32::cast_from(mix(mix(seed) ^ mix(position + 1)) >> 8) >= p * 16_777_216.0;
        kept[ABSOLUTE_POS] = u32::cast_from(is_kept);
        y[ABSOLUTE_POS] = select(is_kept, x[ABSOLUTE_POS] / (1.0 - p), 0.0);
    }
}

pub fn check(twin: Twin) -> Check<'static> {
    Check::new("dropout")
        .dim("n", 500..=10_000)
        .scalar("p", [0.5, 0.125, 0.0])
        .input("x", ["n"])
        .output("y", ["n"])
        .output("kept", Operand::new(["n"]).dtype(U32))
        .kernel(move |client, t| {
            let (cubes, units) = spread(client, t.dim("n"));
            let [x, y, kept] = ["x", "y", "kept"].map(|name| t.buffer_arg(name));
            dropout::launch(
                client,
                cubes,
                units,
                x,
                y,
                kept,
                t.scalar("p") as f32,
                t.seed() as u32,
                twin,
            )
        })
        .random("the mask", |t| (t["kept"].clone(), Distribution::Bernoulli(1.0 - t.scalar("p"))))
        .property("what is kept is scaled", |t| {
            let expected =
                reference::zip(&t["x"], &t["kept"], |x, kept| x * kept / (1.0 - t.scalar("p")));
            let errors = reference::zip(&t["y"], &expected, |y, expected| y - expected);
            errors.elements().iter().all(|error| error.value().abs() <= error.bound())
        })
}
