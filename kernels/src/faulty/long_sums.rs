//! Faults inside a sum so long that the bound for rounding is wider than a term.

use cubecl::prelude::*;
use half::f16;
use ruda_test::{Check, reference};

use super::{CUBE, Twin, UNITS, check};

pub const TERMS: usize = 10_000;

/// Each unit adds up every 64th term, and the first then adds up those sums.
#[cube(launch)]
fn sum_kernel<Sum: Float>(x: &[f32], y: &mut [f32], skipped: usize) {
    let mut parts = Shared::<[Sum]>::new_slice(UNITS);
    let mut sum = Sum::new(0.0f32);
    for i in range_stepped(UNIT_POS as usize, x.len(), UNITS) {
        if i != skipped {
            sum += Sum::cast_from(x[i]);
        }
    }
    parts[UNIT_POS as usize] = sum;
    sync_cube();
    if UNIT_POS == 0 {
        for part in 1..UNITS {
            sum += parts[part];
        }
        y[0] = f32::cast_from(sum);
    }
}

/// A sum that is kept in `Sum`, and leaves out the term `skipped` if there is one.
pub fn long_sum<Sum: Float>(name: &str, skipped: usize) -> Check<'static> {
    check(name)
        .dim("n", TERMS)
        .input("x", ["n"])
        .output("y", ["1"])
        .kernel(move |client, t| {
            let (x, y) = (t.buffer_arg("x"), t.buffer_arg("y"));
            sum_kernel::launch::<Sum>(client, CubeCount::new_single(), CUBE, x, y, skipped)
        })
        .reference(|t| reference::sum(&t["x"], 0))
}

/// One of 10,000 terms is left out.
pub fn one_of_many_terms(twin: Twin) -> Check<'static> {
    long_sum::<f32>("one_of_many_terms", twin.pick(6_173, TERMS))
}

/// Its tensors are f32, but it keeps the sum of 10,000 terms in f16.
pub fn long_sum_in_f16(twin: Twin) -> Check<'static> {
    twin.pick(long_sum::<f16> as fn(_, _) -> _, long_sum::<f32>)("long_sum_in_f16", TERMS)
}
