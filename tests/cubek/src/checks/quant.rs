//! Dequantisation.

use super::*;
use cubek_quant::{dequantize, scheme::*};

fn dequantise(name: &str, value: QuantValue, block: &[u8]) -> Check<'static> {
    let scheme = QuantScheme::default().with_value(value).per_block(block, ScaleDtype::F32);
    on_the_simulator(name)
        .dim("rows", 1..=5)
        .dim("cols", Sizes::from(16..=128).multiple_of(16))
        .input("q", Operand::new(["rows", "cols"]).quantized(scheme))
        .output("y", ["rows", "cols"])
        .cases(32)
        .kernel(move |client, t| {
            let scales = [t.binding("q_scales")];
            dequantize::launch_ref(
                client,
                t.binding("q"),
                t.binding("y"),
                &scales,
                &scheme,
                t.dtype(),
            )
        })
        .reference(|t| t["q"].clone())
}

#[test]
fn int8() {
    dequantise("dequantise_int8", QuantValue::Q8S, &[16]).dtypes([F32, F16]).run();
}

#[test]
fn int4() {
    dequantise("dequantise_int4", QuantValue::Q4F, &[16]).run();
}

#[test]
fn int2() {
    dequantise("dequantise_int2", QuantValue::Q2S, &[16]).run();
}

#[test]
fn a_partial_word_overruns_its_row() {
    let check = dequantise("dequantise_ragged", QuantValue::Q8S, &[4]).dim("cols", 1..=20);
    fails(check, "sim", OUT_OF_BOUNDS, "each word is stored as a whole vector");
}

#[test]
fn a_block_smaller_than_a_word_gets_the_wrong_scale() {
    let check = dequantise("dequantise_small_blocks", QuantValue::Q4F, &[4]);
    fails(
        check,
        "sim",
        FailureKind::WrongValues,
        "one scale is read for each word, and nothing refuses the scheme",
    );
}

#[test]
fn int8_in_square_blocks() {
    dequantise("dequantise_square", QuantValue::Q8S, &[4, 4]).run();
}

#[test]
fn int8_with_a_partial_block() {
    dequantise("dequantise_partial", QuantValue::Q8S, &[32]).run();
}
