//! Each pattern is named where it fits, and not where it nearly does.

use std::sync::Arc;

use ruda_test_tensor::Pattern::{self, *};
use ruda_test_tensor::{DType, Layout, Tensor, Tolerance, diagnose};

const POISON: f32 = f32::from_bits(0x7fa5_c3a7);

fn tensor(shape: &[usize], element: impl Fn(&[usize]) -> f32) -> Tensor {
    let (layout, mut bytes) = (Layout::row_major(shape).unwrap(), Vec::new());
    layout.for_each_index(&mut |index| bytes.extend(element(index).to_le_bytes()));
    Tensor::new(Arc::new(bytes), 0, DType::F32, layout).unwrap()
}

/// Values with no order or ratio among them.
fn right(index: &[usize]) -> f32 {
    let position = index.iter().fold(7, |position, at| position * 41 + at);
    1.0 + (position * position % 1009) as f32 / 100.0
}

fn patterns(shape: &[usize], got: impl Fn(&[usize]) -> f32) -> Vec<Pattern> {
    let (got, expected) = (tensor(shape, got), tensor(shape, right));
    assert!(
        ruda_test_tensor::compare(&got, &expected, &Tolerance::Epsilon(1e-5), &Default::default())
            .unwrap()
            .mismatches
            .is_some()
    );
    diagnose(&got, &expected, &Tolerance::Epsilon(1e-5))
}

fn wrong_at(shape: &[usize], is_wrong: impl Fn(&[usize]) -> bool) -> Vec<Pattern> {
    patterns(shape, |index| if is_wrong(index) { -99.0 } else { right(index) })
}

/// `got`, but for one element that has nothing to do with it.
fn but_for_one(shape: &[usize], got: impl Fn(&[usize]) -> f32) -> Vec<Pattern> {
    patterns(shape, |index| if index == [1, 2] { -99.0 } else { got(index) })
}

#[test]
fn nothing_is_named_in_a_pass() {
    assert_eq!(diagnose(&tensor(&[3], right), &tensor(&[3], right), &Tolerance::Epsilon(0.0)), []);
}

#[test]
fn never_written_and_nan() {
    for (value, pattern) in [(POISON, NeverWritten), (f32::NAN, NaN)] {
        let got = |index: &[usize]| if index[0] == index[1] { value } else { right(index) };
        assert_eq!(patterns(&[3, 4], got), [pattern]);
        assert_eq!(but_for_one(&[3, 4], got), []);
    }
}

#[test]
fn zeros() {
    assert_eq!(patterns(&[3, 4], |_| 0.0), [Zeros]);
    assert_eq!(but_for_one(&[3, 4], |_| 0.0), []);
}

#[test]
fn last_row_column_and_element() {
    assert_eq!(wrong_at(&[3, 4], |index| index[0] == 2), [LastRow]);
    assert_eq!(wrong_at(&[3, 4], |index| index[1] == 3), [LastColumn]);
    assert_eq!(wrong_at(&[4], |index| index[0] == 3), [LastElement]);
    assert_eq!(wrong_at(&[3, 4], |index| index == [2, 3]), []);
    assert_eq!(wrong_at(&[3, 4], |index| index[0] == 1), []);
    assert_eq!(wrong_at(&[4], |index| index[0] == 2), []);
    assert_eq!(wrong_at(&[1, 1], |_| true), []);
}

#[test]
fn tail() {
    assert_eq!(wrong_at(&[2, 37], |index| index[1] >= 32), [Tail { axis: 1, multiple: 32 }]);
    assert_eq!(wrong_at(&[2, 51], |index| index[1] >= 48), [Tail { axis: 1, multiple: 16 }]);
    assert_eq!(wrong_at(&[2, 37], |index| index[1] >= 31), []);
    assert_eq!(wrong_at(&[2, 37], |index| (32..36).contains(&index[1])), []);
    assert_eq!(wrong_at(&[2, 37], |index| index[1] >= 16), []);
}

#[test]
fn every_nth() {
    assert_eq!(
        wrong_at(&[2, 16], |index| index[1] % 4 == 1),
        [EveryNth { axis: 1, period: 4, first: 1 }]
    );
    assert_eq!(wrong_at(&[2, 16], |index| [1, 5, 9].contains(&index[1])), []);
    assert_eq!(wrong_at(&[2, 8], |index| index[1] % 4 == 1), []);
}

#[test]
fn one_batch() {
    assert_eq!(wrong_at(&[2, 2, 2, 3], |index| index[..2] == [1, 0]), [OneBatchWrong { batch: 2 }]);
    assert_eq!(wrong_at(&[4, 2, 3], |index| index[0] > 0), [OneBatchRight { batch: 0 }]);
    assert_eq!(wrong_at(&[4, 2, 3], |index| index[0] == 1 && index[2] > 0), []);
    assert_eq!(wrong_at(&[4, 2, 3], |index| index[0] < 2), []);
    assert_eq!(wrong_at(&[1, 2, 3], |_| true), []);
}

#[test]
fn transposed() {
    let square = |index: &[usize]| right(&[index[1], index[0]]);
    assert_eq!(patterns(&[3, 3], square), [Transposed]);
    assert_eq!(
        patterns(&[2, 3], |index| right(&[
            (index[0] * 3 + index[1]) % 2,
            (index[0] * 3 + index[1]) / 2
        ])),
        [Transposed]
    );
    assert_eq!(but_for_one(&[3, 3], square), []);
}

#[test]
fn shifted() {
    let late = |index: &[usize]| right(&[index[0], index[1].saturating_sub(2)]);
    assert_eq!(patterns(&[2, 9], late), [Shifted { axis: 1, by: 2 }]);
    assert_eq!(
        patterns(&[4, 3], |index| right(&[index[0] + 1, index[1]])),
        [Shifted { axis: 0, by: -1 }]
    );
    assert_eq!(but_for_one(&[2, 9], late), []);
}

#[test]
fn scaled() {
    let halved = |index: &[usize]| right(index) / 2.0;
    assert_eq!(patterns(&[3, 4], halved), [Scaled { factor: 0.5 }]);
    assert_eq!(but_for_one(&[3, 4], halved), []);
    assert_eq!(patterns(&[1, 1], halved), []);
}

#[test]
fn rounding_drift() {
    let rounded = |index: &[usize]| half::f16::from_f32(right(index)).to_f32();
    assert_eq!(patterns(&[3, 4], rounded), [RoundingDrift]);
    assert_eq!(but_for_one(&[3, 4], rounded), []);
}
