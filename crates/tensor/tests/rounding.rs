//! Rounding and decoding, judged by `rustc_apfloat`.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ruda_test_tensor::{DType, Value};
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

/// What the judge rounds `value` to. Where e4m3 has no infinity to overflow to, ours saturates.
fn judged<F: Float>(value: Value) -> F
where
    Double: FloatConvert<F>,
{
    let rounded = match value {
        Value::Int(n) => F::from_i128(n).value,
        _ => Double::from_bits(value.to_f64().to_bits().into()).convert(&mut false).value,
    };
    match rounded.is_nan() && !value.to_f64().is_nan() {
        true if value.to_f64() < 0.0 => -F::largest(),
        true => F::largest(),
        false => rounded,
    }
}

fn assert_rounds<F: Float>(dtype: DType, value: Value)
where
    Double: FloatConvert<F>,
{
    let (ours, judge) = (F::from_bits(dtype.encode(value).into()), judged::<F>(value));
    assert!(
        ours.bitwise_eq(judge) || (ours.is_nan() && judge.is_nan()),
        "{value:?} as {dtype}: {ours}, not {judge}"
    );
}

fn assert_rounds_everywhere(value: Value) {
    assert_rounds::<Single>(DType::F32, value);
    assert_rounds::<Half>(DType::F16, value);
    assert_rounds::<BFloat>(DType::BF16, value);
    assert_rounds::<Float8E5M2>(DType::E5M2, value);
    assert_rounds::<Float8E4M3FN>(DType::E4M3, value);
}

/// Every pattern decodes as the judge's, and every tie and its two neighbours round as the judge's.
fn assert_whole_format<F: Float + FloatConvert<Double>>(dtype: DType)
where
    Double: FloatConvert<F>,
{
    for bits in 0..1u64 << F::BITS {
        let judge: Double = F::from_bits(bits.into()).convert(&mut false).value;
        let (judge, ours) = (f64::from_bits(judge.to_bits() as u64), dtype.decode(bits).to_f64());
        assert!(
            ours.to_bits() == judge.to_bits() || (ours.is_nan() && judge.is_nan()),
            "{dtype} {bits:#x}"
        );
        let half_step = (ours - dtype.decode(bits.saturating_sub(1)).to_f64()) / 2.0;
        for tie in [ours - half_step, ours + half_step] {
            for x in [ours, tie, tie.next_down(), tie.next_up()] {
                assert_rounds::<F>(dtype, Value::Float(x));
            }
        }
    }
}

#[test]
fn every_pattern_and_tie_of_the_small_formats() {
    assert_whole_format::<Half>(DType::F16);
    assert_whole_format::<BFloat>(DType::BF16);
    assert_whole_format::<Float8E5M2>(DType::E5M2);
    assert_whole_format::<Float8E4M3FN>(DType::E4M3);
}

#[test]
fn nothing_is_rounded_twice() {
    assert_eq!(DType::F16.encode(Value::Float(1.0 + 2f64.powi(-11) + 2f64.powi(-30))), 0x3c01);
    // Through f64, the last bit is lost and these become ties.
    assert_rounds_everywhere(Value::Int((1 << 62) + (1 << 38) + 1));
    assert_rounds_everywhere(Value::Int(-((1 << 62) + (1 << 54) + 1)));
}

#[test]
fn integers_round_to_even_and_saturate() {
    let as_i8 = |x| DType::I8.decode(DType::I8.encode(Value::Float(x)));
    assert_eq!(
        [0.5, 1.5, -2.5, 300.0, f64::NEG_INFINITY].map(as_i8),
        [0, 2, -2, 127, -128].map(Value::Int)
    );
    assert_eq!(DType::U64.encode(Value::Int(-1)), 0);
    assert_eq!(DType::U64.encode(Value::Float(1e30)), u64::MAX);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_rounds_as_the_judge_does(bits: u64, near in -70000.0..70000.0f64, integer: i64, shift in 0..64u32) {
        assert_rounds_everywhere(Value::Float(f64::from_bits(bits)));
        assert_rounds_everywhere(Value::Float(near / 2f64.powi(shift as i32)));
        assert_rounds_everywhere(Value::Int((integer >> shift).into()));
        assert_rounds_everywhere(Value::Int(bits.into()));
    }
}
