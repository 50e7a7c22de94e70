//! The real FFT.

use super::*;
use cubek_fft::rfft_launch;
use std::f64::consts::TAU;

/// Each row's products with `wave`, at each frequency up to Nyquist's.
fn transform(x: &RealTensor, wave: impl Fn(Real) -> Real) -> RealTensor {
    reference::map_lanes(x, 1, |row| {
        let len = row.len();
        let angle = |turns: usize| Real::from(-TAU) * ((turns % len) as f64 / len as f64);
        let bin = |k: usize| (0..len).map(|i| row[i] * wave(angle(i * k))).sum::<Real>();
        (0..=len / 2).map(bin).collect()
    })
}

#[test]
fn rfft() {
    on_the_simulator("rfft")
        .dim("rows", 1..=3)
        .dim("len", [2, 4, 8, 32, 128])
        .derived_dim("bins", |case| case.dim("len") / 2 + 1)
        .input("x", ["rows", "len"])
        .output("re", ["rows", "bins"])
        .output("im", ["rows", "bins"])
        .layouts(Layouts::Any)
        .cases(48)
        .kernel(|client, t| {
            rfft_launch(client, t.binding("x"), t.binding("re"), t.binding("im"), 1, t.dtype())
        })
        .reference(|t| (transform(&t["x"], Real::cos), transform(&t["x"], Real::sin)))
        .run();
}
