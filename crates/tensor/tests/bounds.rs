//! A bound holds whatever f32 arithmetic gives, and the references give known values.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ruda_test_tensor::oracle::{self, Target};
use ruda_test_tensor::reference::{self, Real, RealTensor};
use ruda_test_tensor::{Arithmetic, DType, Format, Layout, Promise, Tensor};

const F32: Arithmetic =
    Arithmetic { accumulator: Format::F32, operands: Format::F32, device: Promise::Nearest };

fn tensor(shape: &[usize], values: &[f32]) -> Tensor {
    let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    Tensor::new(Arc::new(bytes), 0, DType::F32, Layout::row_major(shape).unwrap()).unwrap()
}

fn reals(shape: &[usize], values: &[f32]) -> RealTensor {
    oracle::input(&tensor(shape, values), F32)
}

fn real(value: f32) -> Real {
    reals(&[], &[value])[[]]
}

fn values(x: &RealTensor) -> Vec<f64> {
    x.elements().iter().map(|x| (x.value() * 1e4).round() / 1e4).collect()
}

fn holds(x: Real, got: f32) -> bool {
    let is_in_range = oracle::is_in_range(&RealTensor::from_vec([], vec![x]), DType::F32);
    !is_in_range || x.bound().is_infinite() || (f64::from(got) - x.value()).abs() <= x.bound()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_bound_holds_through_any_chain_of_operations(steps in prop::collection::vec((0..15, -1f32..1.0, -12..12, any::<bool>()), 1..10)) {
        let mut chain = vec![(real(0.7), 0.7f32)];
        for (operation, fraction, exponent, reuses) in steps {
            let fresh = fraction * 2f32.powi(exponent);
            let ((a, x), (b, y)) = (chain[chain.len() - 1], if reuses { chain[chain.len() / 2] } else { (real(fresh), fresh) });
            let next = match operation {
                0 => (a + b, x + y),
                1 => (b - a, y - x),
                2 => (a * b, x * y),
                3 => (a / b, x * y.recip()),
                4 => (b / a, y / x),
                5 => (a.exp(), (x * std::f32::consts::LOG2_E).exp2()),
                6 => (a.ln(), x.ln()),
                7 => (a.abs().sqrt(), x.abs().sqrt()),
                8 => (a.max(b), x.max(y)),
                9 => (a.min(b), x.min(y)),
                10 => (a.sin() + a.cos(), x.sin() + x.cos()),
                11 => (a.tanh(), x.tanh()),
                12 => (a * 0.1 + 3.0, x * 0.1 + 3.0),
                13 => (a.powi(3), x * x * x),
                _ => (a.if_less(b, a, 2.0), if x < y { x } else { 2.0 }),
            };
            prop_assert!(holds(next.0, next.1), "{next:?}");
            chain.push(next);
        }
    }

    #[test]
    fn a_running_sum_is_bounded_for_any_order(terms in prop::collection::vec(-1e3f32..1e3, 1..60)) {
        let mut sum = Real::from(0.0);
        terms.iter().for_each(|&term| sum += real(term));
        let mut sorted = terms.clone();
        sorted.sort_by(f32::total_cmp);
        prop_assert!(holds(sum, sorted.iter().sum()) && holds(sum, terms.iter().rev().sum()));
        prop_assert!(sum.bound() <= 60.0 * 1.2e-7 * terms.iter().map(|term| f64::from(term.abs())).sum::<f64>());
    }
}

#[test]
fn what_leaves_its_range_is_known_and_what_is_undefined_is_unbounded() {
    let fits = |x: Real, dtype| oracle::is_in_range(&RealTensor::from_vec([], vec![x]), dtype);
    let big = real(3e38);
    assert!(fits(big, DType::F32) && !fits(real(7e4), DType::F16));
    // The terms cancel, but in another order they would overflow.
    assert!(!fits(big - big + big - big, DType::F32));
    assert!(!fits((real(100.0).exp() * 0.0).max(1.0), DType::F32));
    assert!(
        [real(-1.0).sqrt(), real(0.0).ln(), real(1.0) / real(0.0)]
            .iter()
            .all(|x| x.bound().is_infinite())
    );
    let nothing = (real(f32::NEG_INFINITY) - real(1.0)).exp();
    assert_eq!((nothing.value(), nothing.bound()), (0.0, 0.0));
}

#[test]
fn attention_is_in_range_only_if_it_can_be_divided_last() {
    let zeros = |rows| reals(&[rows, 1], &vec![0.0; rows]);
    let fits = |value| {
        oracle::is_in_range(
            &reference::attention(&zeros(1), &zeros(2), &reals(&[2, 1], &[value; 2])),
            DType::F32,
        )
    };
    assert!(fits(1e38) && !fits(2e38));
}

#[test]
fn only_wgsl_promises_nothing_for_a_large_angle() {
    let sine = |is_wgsl| {
        let device = if is_wgsl { Promise::Wgsl } else { Promise::Nearest };
        oracle::input(&tensor(&[], &[4.0]), Arithmetic { device, ..F32 })[[]].sin().bound()
    };
    assert!(sine(false) < 2e-6 && sine(true).is_infinite());
}

#[test]
fn references_give_known_values() {
    let x = reals(&[2, 3], &[1.0, 2.0, 3.0, 0.0, -4.0, 4.0]);
    assert_eq!(values(&reference::sum(&x, 0)), [1.0, -2.0, 7.0]);
    assert_eq!(values(&reference::mean(&x, 1)), [2.0, 0.0]);
    assert_eq!(
        (values(&reference::max(&x, 1)), values(&reference::min(&x, 1))),
        (vec![3.0, 4.0], vec![1.0, -4.0])
    );
    assert_eq!(values(&reference::softmax(&x, 1))[..3], [0.09, 0.2447, 0.6652]);
    assert_eq!(
        values(&reference::softmax(&x, 0)),
        [0.7311, 0.9975, 0.2689, 0.2689, 0.0025, 0.7311]
    );
    assert_eq!(values(&reference::matmul(&x, &x.permute([1, 0]))), [14.0, 4.0, 4.0, 32.0]);
    assert_eq!(
        values(&reference::matmul(&x.reshape([2, 1, 3]), &reals(&[3, 1], &[1.0, 1.0, 2.0]))),
        [9.0, 4.0]
    );
    let (gain, bias) = (reals(&[3], &[1.0, 1.0, 2.0]), reals(&[3], &[0.0, 5.0, 0.0]));
    assert_eq!(values(&reference::layer_norm(&x, &gain, &bias, 1.0 / 3.0))[..3], [-1.0, 5.0, 2.0]);

    let (q, k, v) = (
        reals(&[1, 4], &[1.0; 4]),
        reals(&[2, 4], &[0.0, 0.0, 0.0, 0.0, 0.5, 0.5, 0.5, 0.5]),
        reals(&[2, 1], &[0.0, 1.0]),
    );
    assert_eq!(values(&reference::attention(&q, &k, &v)), [0.7311]);
    let causal =
        |index: &[usize], score| if index[1] > index[0] { f64::NEG_INFINITY.into() } else { score };
    let masked = reference::attention_with(&q, &k, &reals(&[2, 1], &[3.0, 1.0]), causal)[[0, 0]];
    assert!(masked.value() == 3.0 && masked.bound() < 1e-5, "{masked:?}");
}

#[test]
fn a_ranking_accepts_any_tie_but_none_twice() {
    let x = reals(&[4], &[5.0, 7.0, 5.0, 1.0]);
    let accepts = |indices: [f32; 3]| {
        let got = tensor(&[3], &indices);
        let expected = Target::ranked(&reference::top_k(&x, 0, 3), &got).expected;
        (0..3).all(|at| expected.get(&[at]) == got.get(&[at]))
    };
    assert!(accepts([1.0, 0.0, 2.0]) && accepts([1.0, 2.0, 0.0]));
    assert!(
        !accepts([1.0, 0.0, 0.0])
            && !accepts([0.0, 1.0, 2.0])
            && !accepts([1.0, 0.0, 3.0])
            && !accepts([1.0, 0.0, 9.0])
    );
}
