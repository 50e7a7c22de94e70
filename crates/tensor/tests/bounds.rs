//! A bound holds whatever f32 arithmetic gives, and the references give known values.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ruda_test_tensor::oracle::Intermediates::{MayExceed, MustFit};
use ruda_test_tensor::oracle::{self, Target};
use ruda_test_tensor::reference::{self, Real, RealTensor};
use ruda_test_tensor::{Arithmetic, DType, Format, Layout, Promise, Tensor};

const F32: Arithmetic = Arithmetic::of(Format::F32);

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
    let is_in_range = oracle::is_in_range(&RealTensor::from_vec([], vec![x]), DType::F32, MustFit);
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
    let fits =
        |x: Real, dtype| oracle::is_in_range(&RealTensor::from_vec([], vec![x]), dtype, MustFit);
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
            MustFit,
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
fn an_answer_that_fits_is_in_range() {
    let fits =
        |x: Real, dtype| oracle::is_in_range(&RealTensor::from_vec([], vec![x]), dtype, MayExceed);
    assert!(fits(real(3.0) / (real(3.0) / 448.0), DType::E4M3) && !fits(real(470.0), DType::E4M3));
    assert!(fits((real(120.0).exp() + 1.0).ln(), DType::F32));
    // f64 has no answer here, and a long product may be taken in any order.
    assert!(!fits(1.0 / (real(800.0).exp() + 1.0), DType::F32));
    assert!(!fits([1e30, 1e30, 1e-30].map(real).into_iter().product(), DType::F32));
    // A GPU's `exp` is infinite there, so its quotient is zero.
    let silu = real(-89.0) / (real(89.0).exp() + 1.0);
    assert!(silu.value().abs() > 1e-37 && silu.bound() >= silu.value().abs());
}

#[test]
fn a_cut_to_a_whole_number_covers_both_sides_only_where_it_is_unsure() {
    let both = |x: Real| (x.value(), x.bound());
    assert_eq!(both((real(33.0) / 11.0).floor()), (3.0, 1.0));
    assert_eq!(both((real(34.0) / 11.0).floor()), (3.0, 0.0));
    assert_eq!(
        [2.5, 3.5, -0.75].map(|x| both(real(x).round())),
        [(2.0, 0.0), (4.0, 0.0), (-1.0, 0.0)]
    );
    assert_eq!([-3.0, 0.5, 9.0].map(|x| real(x).clamp(0.0, 6.0).value()), [0.0, 0.5, 6.0]);
}

#[test]
fn real_devices_get_the_room_that_they_need() {
    let on =
        |arithmetic, values: &[f32]| oracle::input(&tensor(&[1, values.len()], values), arithmetic);
    let card = Arithmetic { device: Promise::Card, ..F32 };
    assert!(on(card, &[0.5])[[0, 0]].tanh().bound() >= 1.1e-5 && real(0.5).tanh().bound() < 1e-6);

    let dot = |arithmetic| {
        let row = on(arithmetic, &[-1.0, 3.0, 8.0]);
        reference::matmul(&row, &row.permute([1, 0]))[[0, 0]].bound()
    };
    assert!(
        dot(F32) == 0.0 && dot(Arithmetic { has_inexact_matrices: true, ..F32 }) > 74.0 * 1.2e-7
    );

    let shifted = |device| {
        let x = on(Arithmetic { device, ..F32 }, &[-1e6 + 0.0625, -1e6, 0.1]);
        ((x[[0, 0]] - x[[0, 1]]).bracketed() - x[[0, 2]]).bound()
    };
    assert!(shifted(Promise::Nearest) < 1e-6 && shifted(Promise::Wgsl) > 0.06);
}

#[test]
fn a_forward_pass_may_run_on_other_threads() {
    let (x, dy) = (reals(&[2], &[3.0, 4.0]), reals(&[2], &[10.0, 1.0]));
    let square = |x: &RealTensor| {
        std::thread::scope(|scope| scope.spawn(|| reference::map(x, |x| x * x)).join().unwrap())
    };
    assert_eq!(values(&reference::vjp(square, &x, &dy)), [60.0, 8.0]);
}

#[test]
fn some_element_of_a_tie_must_get_its_gradient() {
    let (x, dy) = (reals(&[4], &[2.0, 1.0, -2.0, 2.0]), reals(&[], &[6.0]));
    let dx = reference::vjp(|x| reference::max(&reference::map(x, Real::abs), 0), &x, &dy);
    let lost = |got: [f32; 4]| oracle::lost_tie(&dx, &tensor(&[4], &got));
    assert_eq!(lost([0.0; 4]), Some(vec![vec![0], vec![2], vec![3]]));
    for right in [[6.0, 0.0, 0.0, 0.0], [0.0, 0.0, -6.0, 0.0], [2.0, 0.0, -2.0, 2.0]] {
        assert_eq!(lost(right), None);
    }
    // What comes to this tie may be nothing.
    let rectified = |x: &RealTensor| reference::map(&reference::max(x, 0), |x| x.max(0.0));
    let at_zero = reference::vjp(rectified, &reals(&[2], &[0.0; 2]), &dy);
    assert_eq!(oracle::lost_tie(&at_zero, &tensor(&[2], &[0.0; 2])), None);
    // A tie with a constant may pass on nothing.
    let zero = reals(&[1], &[0.0]);
    let relu = reference::vjp(|x| reference::map(x, |x| x.max(0.0)), &zero, &dy);
    assert_eq!(oracle::lost_tie(&relu, &tensor(&[1], &[0.0])), None);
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
