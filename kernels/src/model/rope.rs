//! Rotary position embedding. The faulty twin divides its exponent by the whole size, and not by half of it.

use cubecl::prelude::*;
use ruda_test::dtype::{F16, F32, U32};
use ruda_test::reference::{Real, RealTensor};
use ruda_test::{Check, Layouts, Operand};

use super::{at3, spread};
use crate::faulty::Twin;

#[cube(launch)]
fn rope<F: Float>(
    x: &Tensor<F>,
    positions: &Tensor<u32>,
    y: &mut Tensor<F>,
    #[comptime] twin: Twin,
    #[define(F)] _dtype: ElemType,
) {
    let (heads, half) = (x.shape(1), x.shape(2) / 2);
    let (token, head, i) =
        (ABSOLUTE_POS / half / heads, ABSOLUTE_POS / half % heads, ABSOLUTE_POS % half);
    if token < x.shape(0) {
        let span = if comptime!(twin.is_faulty()) { 2 * half } else { half };
        let frequency = 10_000f32.runtime().powf(-f32::cast_from(i) / f32::cast_from(span));
        let angle = f32::cast_from(positions[token * positions.stride(0)]) * frequency;
        let a = f32::cast_from(x[at3(x, token, head, i)]);
        let b = f32::cast_from(x[at3(x, token, head, i + half)]);
        let (first, second) = (at3(&*y, token, head, i), at3(&*y, token, head, i + half));
        y[first] = F::cast_from(a * angle.cos() - b * angle.sin());
        y[second] = F::cast_from(a * angle.sin() + b * angle.cos());
    }
}

pub fn check(twin: Twin) -> Check<'static> {
    Check::new("rope")
        .dim("tokens", 1..=9)
        .dim("heads", 1..=3)
        .dim("half", 1..=32)
        .derived_dim("size", |case| 2 * case.dim("half"))
        .input("x", ["tokens", "heads", "size"])
        .input("positions", Operand::new(["tokens"]).dtype(U32).uniform(0, 200))
        .output("y", Operand::new(["tokens", "heads", "size"]).in_place_of("x"))
        .dtypes([F32, F16])
        .layouts(Layouts::Any)
        .kernel(move |client, t| {
            let (cubes, units) = spread(client, t.host("x").len() / 2);
            rope::launch(
                client,
                cubes,
                units,
                t.arg("x"),
                t.arg("positions"),
                t.arg("y"),
                twin,
                t.dtype(),
            )
        })
        .reference(|t| {
            RealTensor::from_fn(t["x"].shape(), |at| {
                let (half, i) = (t.dim("half"), at[2] % t.dim("half"));
                let angle =
                    t["positions"][[at[0]]] * Real::from(1e4).powf(-(i as f64) / half as f64);
                let [a, b] = [i, i + half].map(|i| t["x"][[at[0], at[1], i]]);
                if at[2] < half {
                    a * angle.cos() - b * angle.sin()
                } else {
                    a * angle.sin() + b * angle.cos()
                }
            })
        })
}
