//! Operands of small numbers in words.

use std::collections::BTreeSet;

use cubecl::prelude::*;
use cubecl::quant::scheme::{QuantScheme, QuantStore, QuantValue, ScaleDtype};
use insta::assert_snapshot;
use ruda_test::{Check, HostData, Operand, reference};

use crate::sweep::{cases, matrix};
use crate::{NEVER, error, negation, outcome, report, unjudged};

#[test]
fn the_first_value_is_in_the_lowest_bits_and_the_axis_counts_from_the_last() {
    let words = |scheme: QuantScheme, values: [f32; 6]| {
        let check =
            matrix().derived_input("w", Operand::new(["2", "3"]).quantized(scheme), move |_| {
                HostData::from_vec([2, 3], values.into())
            });
        cases(0, check.cases(1), |_, t| {
            format!("{} {:?} {:x?}", t["w"].dtype, t.host("w").shape(), t.host("w").to_vec::<i64>())
        })
        .remove(0)
    };
    let of = |value, store| QuantScheme::default().with_value(value).with_store(store);
    let (integers, floats) = ([1.0, -1.0, 7.0, -8.0, 2.0, 100.0], [0.5, -6.0, 3.0, 0.0, 1.5, 4.0]);
    let all = [
        words(of(QuantValue::Q4F, QuantStore::PackedU32(0)), integers),
        words(of(QuantValue::Q4S, QuantStore::PackedU32(1)), integers),
        words(of(QuantValue::Q8F, QuantStore::PackedU32(0)), integers),
        words(of(QuantValue::E4M3, QuantStore::PackedU32(0)), floats),
        words(of(QuantValue::E2M1, QuantStore::PackedNative(0)), floats),
    ];
    assert_eq!(
        all,
        [
            "u32 [2, 1] [7f1, 728]",
            "u32 [1, 3] [91, 2f, 77]",
            "u32 [2, 1] [7ff01, 6402f8]",
            "u32 [2, 1] [44cc30, 483c00]",
            "u8 [2, 2] [f1, 5, 30, 6]"
        ]
    );
}

#[test]
fn every_code_is_drawn_and_the_reference_sees_it_times_its_scales() {
    let scheme = QuantScheme::default()
        .with_value(QuantValue::Q4F)
        .per_block([2, 4], ScaleDtype::UE8M0)
        .per_tensor(ScaleDtype::F32);
    let seen = std::cell::RefCell::new(BTreeSet::new());
    let check = negation(NEVER).input("w", Operand::new(["3", "n"]).quantized(scheme)).property(
        "is scaled",
        |t| {
            seen.borrow_mut().extend(t.host("w").to_vec::<i8>());
            let last = t.dim("n") - 1;
            let scale = t.host("w_scales").get::<f64>(&[1, last / 4]);
            let product =
                t.host("w").get::<f64>(&[2, last]) * scale * t["w_global_scale"][[0]].value();
            t.host("w_scales").shape() == [2, last / 4 + 1]
                && scale.log2().fract() == 0.0
                && t["w"][[2, last]].value() == product
        },
    );
    assert_eq!(outcome(check).unwrap().ran, 60);
    assert_eq!(seen.into_inner(), (-8..8).collect());
}

#[cube(launch)]
fn pack(x: &[f32], y: &mut [u32], #[comptime] mask: u32) {
    let mut word = 0u32;
    for i in 8 * CUBE_POS..(8 * CUBE_POS + 8).min(x.len()) {
        word |= (u32::reinterpret(i32::cast_from(x[i].clamp(-7.0, 7.0))) & mask)
            << (4 * (i % 8) as u32);
    }
    y[CUBE_POS] = word;
}

fn packing(mask: u32) -> Check<'static> {
    let check = unjudged()
        .values([ruda_test::Values::Integers])
        .output("y", Operand::new(["n"]).packed(QuantValue::Q4S));
    check.reference(|t| reference::map(&t["x"], |x| x.max(-7.0).min(7.0))).kernel(
        move |client, t| {
            let cubes = CubeCount::new_1d(t["y"].shape()[0] as u32);
            pack::launch(
                client,
                cubes,
                CubeDim::new_single(),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                mask,
            )
        },
    )
}

#[test]
fn a_packed_output_is_compared_and_drawn_unpacked() {
    assert_eq!(outcome(packing(15)).unwrap().ran, 60);
    assert_snapshot!(report(packing(255).dim("n", 4..=9)), @r"
    check `negate` fails for n=4 in f32 on sim:nvidia
      x: f32 [4], contiguous, values: integers
      y: u32 [1], contiguous, packed from [4]
    `y`: 3/4 elements mismatched (max |Δ|=6, mean |Δ|=3.333333, worst at [2])
      [1]: got -1, expected -3.000
      [2]: got -1, expected -7.000
      [3]: got -1, expected 1.000
    === x shape=[4] ===
      |         0          1          2          3
    --+--------------------------------------------
    0 | -1.000000  -3.000000  -7.000000   1.000000
    === y, got/expected shape=[4] ===
      |            0             1             2             3
    --+--------------------------------------------------------
    0 | -1/-1.000000  -1/-3.000000* -1/-7.000000*  -1/1.000000*
    shrunk from case 1: n=4 in f32 on sim:webgpu
    ");
}

#[test]
fn what_cannot_be_packed_is_named() {
    let (scheme, w) = (QuantScheme::default().with_value(QuantValue::Q4F), || Operand::new(["n"]));
    let mistakes = [
        negation(NEVER).input("w", w().quantized(scheme.with_store(QuantStore::PackedU32(1)))),
        negation(NEVER).input("w", w().quantized(scheme.with_store(QuantStore::Native))),
        negation(NEVER).input("w", w().quantized(scheme).dtype(ruda_test::dtype::F32)),
        negation(NEVER).output("y", w().quantized(scheme)),
    ];
    assert_snapshot!(mistakes.map(error).join("\n"), @r"
    check `negate`: `w` has no such axis to pack along
    check `negate`: `w` has values of under 8 bits, which must be packed
    check `negate`: `w` is packed, which sets its dtype
    check `negate`: `y` is an output; declare it as `.packed(..)`, and its scales as another
    ");
}
