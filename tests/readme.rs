//! The example that the README opens with.

use cubecl::prelude::*;
use ruda_test::{
    Check, Layouts, Sizes,
    dtype::{F16, F32},
    reference,
};

#[test]
fn softmax_is_right() {
    Check::new("softmax")
        .dim("rows", 1..=8)
        .dim("cols", Sizes::up_to(1030))
        .input("x", ["rows", "cols"])
        .output("y", ["rows", "cols"])
        .dtypes([F32, F16])
        .layouts(Layouts::Any)
        .kernel(|client, t| {
            let (cubes, units) = (CubeCount::new_1d(t.dim("rows") as u32), CubeDim::new_1d(1));
            softmax::launch(client, cubes, units, t.arg("x"), t.arg("y"), t.dtype())
        })
        .reference(|t| reference::softmax(&t["x"], 1))
        .run();
}

#[cube(launch, debug_symbols)]
fn softmax<F: Float>(x: &Tensor<F>, y: &mut Tensor<F>, #[define(F)] _dtype: ElemType) {
    let row = CUBE_POS * x.stride(0);
    let mut highest = f32::min_value();
    let mut sum = 0.0f32;
    for i in 0..x.shape(1) {
        highest = highest.max(f32::cast_from(x[row + i * x.stride(1)]));
    }
    for i in 0..x.shape(1) {
        sum += (f32::cast_from(x[row + i * x.stride(1)]) - highest).exp();
    }
    for i in 0..x.shape(1) {
        let weight = (f32::cast_from(x[row + i * x.stride(1)]) - highest).exp();
        let target = CUBE_POS * y.stride(0) + i * y.stride(1);
        y[target] = F::cast_from(weight / sum);
    }
}
