//! Verdicts of comparisons, among them the cases that other test tools have got wrong.

use half::{bf16, f16};
use insta::assert_snapshot;
use ruda_test::{
    Config, DimFilter, Element, HostData, Tolerance, ValidationResult, Weakness, assert_close,
    assert_equals_approx, assert_equals_approx_in_slice, assert_equals_within, compare,
    parse_tensor_filter,
};

use super::panic_of;

fn host<T: Element>(values: &[T]) -> HostData {
    HostData::from_vec([values.len()], values.to_vec())
}

fn text(result: ValidationResult) -> String {
    match result {
        ValidationResult::Pass => "pass".into(),
        ValidationResult::Fail(failure) => failure.to_string(),
        ValidationResult::Error(error) => format!("error: {error}"),
    }
}

fn passes<A: Element, E: Element>(got: A, expected: E, tolerance: Tolerance) -> bool {
    compare(&host(&[got]), &host(&[expected]), &tolerance).unwrap().mismatches.is_none()
}

#[test]
fn nan_and_infinity_match_only_themselves() {
    let values = [0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    let tolerances = [
        Tolerance::epsilon(1e-3),
        Tolerance::atol_rtol(1e300, 1e300),
        Tolerance::ulps(u64::MAX),
        Tolerance::per_element(host(&[1e300])),
    ];
    for tolerance in tolerances {
        for (i, got) in values.into_iter().enumerate() {
            for (j, expected) in values.into_iter().enumerate() {
                assert_eq!(
                    passes(got, expected, tolerance.clone()),
                    i == j,
                    "{got} against {expected}, {tolerance:?}"
                );
            }
        }
    }
}

#[test]
fn epsilon_is_absolute_below_one_and_relative_above() {
    let within = |got: f64, expected: f64| passes(got, expected, Tolerance::epsilon(0.125));
    assert!(within(0.625, 0.5) && !within(0.625f64.next_up(), 0.5));
    assert!(within(-18.0, -16.0) && !within((-18.0f64).next_down(), -16.0));
}

#[test]
fn a_pass_that_proves_little_is_marked() {
    let weakness = |got: &[f32], expected: &[f32], epsilon| {
        let comparison =
            compare(&host(got), &host(expected), &Tolerance::epsilon(epsilon)).unwrap();
        assert!(comparison.mismatches.is_none());
        comparison.weakness
    };
    let small = [1.0 / 1024.0; 1024];
    assert_eq!(weakness(&[0.0; 1024], &small, 1e-3), Some(Weakness::TooLoose));
    assert_eq!(weakness(&small, &small, 1e-3), Some(Weakness::TooLoose));
    assert_eq!(weakness(&small, &small, 1e-4), None);
    assert_eq!(weakness(&[0.0; 4], &[0.0; 4], 1e-3), None);
    assert_eq!(weakness(&[], &[], 1e-3), Some(Weakness::NoElements));
    assert_eq!(weakness(&[f32::NAN; 2], &[f32::NAN; 2], 1e-3), Some(Weakness::OnlyNan));
    assert_eq!(weakness(&[f32::NAN, 1.0], &[f32::NAN, 1.0], 1e-3), None);
}

#[test]
fn one_wrong_element_fails_at_its_index() {
    let expected = HostData::from_fn([70, 1000], |_| 1.0f32);
    for wrong in [[0, 0], [4, 95], [4, 96], [65, 536], [69, 999]] {
        let got = HostData::from_fn([70, 1000], |index| if index == wrong { 1.01f32 } else { 1.0 });
        let ValidationResult::Fail(failure) = assert_equals_approx(&got, &expected, 1e-3) else {
            panic!("{wrong:?} passed")
        };
        let found = failure.mismatches().unwrap();
        assert_eq!((found.count, &found.first[0].index[..]), (1, &wrong[..]));
    }
}

#[test]
fn integers_and_bools_compare_exactly_whatever_epsilon_is() {
    let loose = || Tolerance::epsilon(10);
    assert!(!passes((1u64 << 53) + 1, 1u64 << 53, loose()));
    assert!(!passes(i64::MIN, i64::MIN + 1, loose()));
    assert!(!passes((1i64 << 53) + 1, (1u64 << 53) as f64, loose()));
    assert!(
        !passes(-1i8, 255u8, loose()) && !passes(true, false, loose()) && !passes(3, 3.5, loose())
    );
    assert!(
        passes(u64::MAX, u64::MAX, loose())
            && passes(3u8, 3.0f32, loose())
            && passes(true, 1, loose())
    );
}

#[test]
fn floats_compare_at_full_precision_across_dtypes() {
    assert!(!passes(1.0 + 1e-12, 1.0, Tolerance::epsilon(1e-13)));
    assert!(!passes(0.1f32, 0.1f64, Tolerance::epsilon(1e-10)));
    assert!(passes(f16::from_f32(0.375), 0.375f64, Tolerance::epsilon(0)));
}

#[test]
fn ulps_count_steps_of_the_coarser_dtype() {
    let two_up = 1.0f32.next_up().next_up();
    assert!(
        passes(two_up, 1.0f32, Tolerance::ulps(2)) && !passes(two_up, 1.0f32, Tolerance::ulps(1))
    );
    let tiny = f32::from_bits(1);
    assert!(passes(tiny, -tiny, Tolerance::ulps(2)) && !passes(tiny, -tiny, Tolerance::ulps(1)));
    assert!(passes(f16::from_bits(0x3c01), 1.0001f64, Tolerance::ulps(1)));
    assert!(!passes(f16::from_bits(0x3c02), 1.0001f64, Tolerance::ulps(1)));
    assert!(!passes(f32::MAX, f32::INFINITY, Tolerance::ulps(1)));
    assert!(!passes(cubecl::e4m3::from_bits(0x7e), 1e6f64, Tolerance::ulps(1)));
}

#[test]
fn exact_bits_tell_zeros_and_nans_apart() {
    assert!(passes(f32::NAN, f32::NAN, Tolerance::exact_bits()));
    assert!(!passes(f32::NAN, -f32::NAN, Tolerance::exact_bits()));
    assert!(!passes(0.0f32, -0.0f32, Tolerance::exact_bits()));
}

#[test]
fn a_per_element_bound_applies_to_its_own_element() {
    let bounds = HostData::from_vec([2, 2], vec![0.0, 0.0, 1.0, 0.0]).permute([1, 0]);
    let expected = HostData::from_vec([2, 2], vec![5.0; 4]);
    let verdict = |got| {
        compare(
            &HostData::from_vec([2, 2], got),
            &expected,
            &Tolerance::per_element(bounds.clone()),
        )
        .unwrap()
    };
    assert!(verdict(vec![5.0, 6.0, 5.0, 5.0]).mismatches.is_none());
    assert_eq!(verdict(vec![5.0, 5.0, 6.0, 5.0]).mismatches.unwrap().worst.index, [1, 0]);
}

#[test]
fn assert_close_takes_the_defaults_of_the_coarser_dtype() {
    for (dtype, rtol, atol) in [
        (f64::ELEM_TYPE, 1e-7, 1e-7),
        (f32::ELEM_TYPE, 1.3e-6, 1e-5),
        (f16::ELEM_TYPE, 1e-3, 1e-5),
        (bf16::ELEM_TYPE, 1.6e-2, 1e-5),
    ] {
        let got = host(&[0.0, 1024.0]).cast(dtype);
        assert_close(&got, &host(&[0.9 * atol, 1024.0 * (1.0 + 0.9 * rtol)]));
        for expected in [[1.1 * atol, 1024.0], [0.0, 1024.0 * (1.0 + 1.1 * rtol)]] {
            assert!(
                panic_of(|| assert_close(&got, &host(&expected)))
                    .contains("1/2 elements mismatched")
            );
        }
    }
    assert!(panic_of(|| assert_close(&host(&[1.0]), &host(&[1.0, 1.0]))).contains("shapes differ"));
}

#[test]
fn a_slice_limits_what_is_compared() {
    let got = HostData::from_vec([2, 3], vec![1, 2, 3, 4, 0, 6]);
    let expected = HostData::from_vec([2, 3], vec![1, 2, 3, 4, 5, 6]);
    let passes = |filter| {
        assert_equals_approx_in_slice(&got, &expected, 0, parse_tensor_filter(filter).unwrap())
            == ValidationResult::Pass
    };
    assert!(passes("0,.") && passes(" . , 2 - 9 ") && passes("1,0-0"));
    assert!(!passes("") && !passes("1,1") && !passes(".,0-1"));
    assert_eq!(
        assert_equals_approx_in_slice(&got, &expected, 0, vec![0..2, 0..1]),
        ValidationResult::Pass
    );
    let inclusive = vec![DimFilter::Exact(1), DimFilter::Range { start: 1, end: 1 }];
    assert_snapshot!(text(assert_equals_approx_in_slice(&got, &expected, 0, inclusive)), @"
    Got incorrect results: 1/1 elements mismatched (max |Δ|=5, mean |Δ|=5, worst at [1, 1])
      [1, 1]: got 0, expected 5
    ");
}

#[test]
fn what_cannot_be_compared_is_an_error() {
    let matrix = |shape: [usize; 2]| HostData::from_fn(shape, |_| 1.0f32);
    let a = matrix([2, 3]);
    let sliced =
        |filter| assert_equals_approx_in_slice(&a, &a, 0, parse_tensor_filter(filter).unwrap());
    let results = [
        assert_equals_approx(&matrix([1, 2]), &matrix([2, 2]), 1e-3),
        assert_equals_approx(&a, &a, -1),
        assert_equals_approx(&a, &a, f64::NAN),
        assert_equals_approx(&host(&[1]), &host(&[1]), f64::INFINITY),
        sliced("5-5,."),
        sliced("."),
        assert_equals_approx_in_slice(&a, &a, 0, vec![0..2, 1..1]),
        assert_equals_within(&a, &a.cast(f16::ELEM_TYPE), &Tolerance::exact_bits()),
        assert_equals_within(&a, &a, &Tolerance::per_element(matrix([3, 2]))),
        assert_equals_within(
            &host(&[1.0]),
            &host(&[1.0]),
            &Tolerance::per_element(host(&[f32::NAN])),
        ),
    ];
    assert_snapshot!(results.map(text).join("\n"), @"
    error: nothing was compared: shapes differ: got [1, 2], expected [2, 2]
    error: nothing was compared: ε must be finite and not negative, but is -1
    error: nothing was compared: ε must be finite and not negative, but is NaN
    error: nothing was compared: ε must be finite and not negative, but is inf
    error: nothing was compared: filter `5-5,.` selects nothing on axis 0 of shape [2, 3]
    error: nothing was compared: filter `.` has rank 1, but shape [2, 3] has rank 2
    error: nothing was compared: filter `0-1,1-0` selects nothing on axis 1 of shape [2, 3]
    error: nothing was compared: exact bits need one dtype, but got f32 and expected f16
    error: nothing was compared: the per-element bounds have shape [3, 2], but the tensors have [2, 3]
    error: nothing was compared: a per-element bound must be finite and not negative, but is NaN
    ");
}

#[test]
fn a_bad_filter_is_named() {
    let errors = ["1,,2", "a", "3-1", "-1", "1-2-3", "0..2"]
        .map(|text| parse_tensor_filter(text).unwrap_err().to_string());
    assert_snapshot!(errors.join("\n"), @"
    filter entry `` is not `.`, an index `N` or a range `M-K`
    filter entry `a` is not `.`, an index `N` or a range `M-K`
    filter range `3-1` runs backwards
    filter entry `-1` is not `.`, an index `N` or a range `M-K`
    filter entry `1-2-3` is not `.`, an index `N` or a range `M-K`
    filter entry `0..2` is not `.`, an index `N` or a range `M-K`
    ");
}

#[test]
fn a_failure_lists_at_most_eight_mismatches() {
    let expected = HostData::from_fn([64, 64], |_| 1.22);
    let got = HostData::from_fn([64, 64], |index| match index {
        [3, 5] => 1.5,
        [0..17, 5] => 1.234,
        _ => 1.22,
    });
    let message = Config::default().scope(|| {
        panic_of(|| assert_equals_approx(&got, &expected, 1e-3).as_test_outcome().enforce())
    });
    assert_snapshot!(message, @"
    Test failed: Got incorrect results: 17/4096 elements mismatched (max |Δ|=0.28, mean |Δ|=0.029647, worst at [3, 5])
      [0, 5]: got 1.234, expected 1.220, |Δ|=0.014 > ε=0.001 × |expected|
      [1, 5]: got 1.234, expected 1.220, |Δ|=0.014 > ε=0.001 × |expected|
      [2, 5]: got 1.234, expected 1.220, |Δ|=0.014 > ε=0.001 × |expected|
      [3, 5]: got 1.500, expected 1.220, |Δ|=0.28 > ε=0.001 × |expected|
      [4, 5]: got 1.234, expected 1.220, |Δ|=0.014 > ε=0.001 × |expected|
      [5, 5]: got 1.234, expected 1.220, |Δ|=0.014 > ε=0.001 × |expected|
      [6, 5]: got 1.234, expected 1.220, |Δ|=0.014 > ε=0.001 × |expected|
      [7, 5]: got 1.234, expected 1.220, |Δ|=0.014 > ε=0.001 × |expected|
      ... and 9 more
    Run it with RUDA_TEST_PRINT=1 to draw the diff.
    ");
}

#[test]
fn a_message_hides_no_value_or_difference() {
    let got = host(&[1.0 + 1e-12, 1e-20, 3e30, f64::NAN, 0.0]);
    let expected = host(&[1.0, 2e-20, 3.1e30, 0.0, f64::NEG_INFINITY]);
    assert_snapshot!(text(assert_equals_within(&got, &expected, &Tolerance::atol_rtol(0, 1e-13))), @"
    Got incorrect results: 5/5 elements mismatched (max |Δ|=inf, mean |Δ|=3.333e28 without the 2 that are NaN or infinite, worst at [3])
      [0]: got 1.000000000001, expected 1.000, |Δ|=1e-12 > 1e-13 allowed
      [1]: got 1e-20, expected 2e-20, |Δ|=1e-20 > 2e-33 allowed
      [2]: got 3e30, expected 3.1e30, |Δ|=1e29 > 3.1e17 allowed
      [3]: got NaN, expected 0.000
      [4]: got 0.000, expected -inf
    ");
    assert_snapshot!(text(assert_equals_within(&host(&[0.0f32]), &host(&[-0.0f32]), &Tolerance::exact_bits())), @"
    Got incorrect results: 1/1 elements mismatched (max |Δ|=0, mean |Δ|=0, worst at [0])
      [0]: got 0.000, expected -0.000, bits 0x0 ≠ 0x80000000
    ");
}
