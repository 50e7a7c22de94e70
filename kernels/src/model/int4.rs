//! A product of 4-bit weights and a vector. The faulty twin reads the weights without their signs.

use cubecl::prelude::*;
use cubecl::quant::scheme::{QuantScheme, QuantValue, ScaleDtype};
use ruda_test::{Check, Operand, Sizes, reference};

use super::spread;
use crate::faulty::Twin;
use crate::worked::at;

const BLOCK: usize = 32;

#[cube(launch)]
fn matvec(w: &Tensor<u32>, scales: &Tensor<f32>, x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let row = ABSOLUTE_POS;
    if row < y.len() {
        let mut sum = 0.0f32;
        for block in 0..scales.shape(1) {
            let mut part = 0.0f32;
            for column in block * BLOCK..((block + 1) * BLOCK).min(x.len()) {
                let field = (w[row * w.stride(0) + column / 8] >> (4 * (column % 8) as u32)) & 15;
                let wrap =
                    if comptime!(twin.is_faulty()) { 0u32.runtime() } else { 2 * (field & 8) };
                part += (f32::cast_from(field) - f32::cast_from(wrap)) * x[column];
            }
            sum += part * scales[at(scales, row, block)];
        }
        y[row] = sum;
    }
}

pub fn check(twin: Twin) -> Check<'static> {
    let scheme = QuantScheme::default()
        .with_value(QuantValue::Q4F)
        .per_block([BLOCK as u8], ScaleDtype::F32);
    Check::new("int4_matvec")
        .dim("rows", 1..=20)
        .dim("cols", Sizes::up_to(300).tile(BLOCK))
        .input("w", Operand::new(["rows", "cols"]).quantized(scheme))
        .input("x", ["cols"])
        .output("y", ["rows"])
        .kernel(move |client, t| {
            let (cubes, units) = spread(client, t.dim("rows"));
            let (x, y) = (t.buffer_arg("x"), t.buffer_arg("y"));
            matvec::launch(client, cubes, units, t.arg("w"), t.arg("w_scales"), x, y, twin)
        })
        .reference(|t| reference::sum(&reference::zip(&t["w"], &t["x"], |w, x| w * x), 1))
}
