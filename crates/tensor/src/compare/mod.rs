//! Compares two tensors of any dtypes and layouts, without copying either.
//!
//! Both are walked in tiles, spread over threads. A vectorised [`screen`] clears each tile whose
//! pairs all surely pass. Any other tile is judged pair by pair in f64, so the screen can save
//! time but never change a verdict. Partial results merge in a fixed order, so none depends on
//! the number of threads.

mod report;
mod screen;
mod tally;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

pub use self::report::{CompareError, Comparison, Mismatch, Mismatches, Weakness, mismatch_texts};
use self::screen::Screen;
use self::tally::{Tally, count_both_nan, failing_delta, judge_linear};
use crate::convert::decode_f64;
use crate::layout::unravel;
use crate::tensor::TASK_ELEMENTS;
use crate::tiles::{Patch, TILE_ELEMENTS, Tiles};
use crate::tolerance::{Rule, Verdict};
use crate::{Layout, Tensor, TensorFilter, Tolerance};

/// The mismatches that a result keeps and a message lists.
const LISTED: usize = 8;

/// Compares the elements that `filter` selects.
pub fn compare(
    actual: &Tensor,
    expected: &Tensor,
    tolerance: &Tolerance,
    filter: &TensorFilter,
) -> Result<Comparison, CompareError> {
    let pair = Pair::new(actual, expected, tolerance)?;
    let ranges = crate::selected(filter, actual.shape())?;
    let compared = ranges.iter().fold(1, |len: usize, range| len.saturating_mul(range.len()));
    let tally = pair.scan(&ranges, LISTED);
    let weakness = match tally.failed {
        0 if compared == 0 => Some(Weakness::NoElements),
        0 if tally.both_nan == compared => Some(Weakness::OnlyNan),
        0 if tally.expected_nonzero && !tally.zero_fails => Some(Weakness::TooLoose),
        _ => None,
    };
    let mismatch = |&position: &usize| pair.mismatch(unravel(actual.shape(), position));
    let mismatches = tally.worst.map(|(_, worst)| Mismatches {
        count: tally.failed,
        compared,
        first: tally.first.iter().map(mismatch).collect(),
        worst: mismatch(&worst),
        mean_delta: tally.mean_delta(),
        not_finite: tally.not_finite,
    });
    Ok(Comparison { compared, mismatches, weakness })
}

/// Two tensors of one shape, and the rule that judges them.
pub(crate) struct Pair<'a> {
    pub actual: &'a Tensor,
    pub expected: &'a Tensor,
    tolerance: &'a Tolerance,
    bounds: Option<&'a Tensor>,
    rule: Rule,
}

#[derive(Default)]
struct Scratch {
    bytes: [Vec<u8>; 3],
    wide: [Vec<f64>; 4],
    narrow: [Vec<f32>; 2],
}

impl<'a> Pair<'a> {
    pub fn new(
        actual: &'a Tensor,
        expected: &'a Tensor,
        tolerance: &'a Tolerance,
    ) -> Result<Self, CompareError> {
        if actual.shape() != expected.shape() {
            return Err(CompareError::Shapes {
                actual: actual.shape().to_vec(),
                expected: expected.shape().to_vec(),
            });
        }
        let bounds =
            if let Tolerance::PerElement(bounds) = tolerance { Some(bounds) } else { None };
        let rule = Rule::new(tolerance, actual, expected)?;
        Ok(Self { actual, expected, tolerance, bounds, rule })
    }

    pub fn verdict(&self, index: &[usize]) -> Verdict {
        let bound =
            self.bounds.and_then(|bounds| bounds.get(index)).map_or(0.0, |bound| bound.to_f64());
        let element = |tensor: &Tensor| (tensor.dtype(), tensor.bits(index));
        self.rule.judge(element(self.actual), element(self.expected), bound)
    }

    /// The logical positions of the first `keep` failures in `ranges`, and how many there are.
    pub fn failures(&self, ranges: &[Range<usize>], keep: usize) -> (Vec<usize>, usize) {
        let tally = self.scan(ranges, keep);
        (tally.first, tally.failed)
    }

    fn scan(&self, ranges: &[Range<usize>], keep: usize) -> Tally {
        let operands = [self.actual, self.expected, self.bounds.unwrap_or(self.expected)]
            .map(|tensor| tensor.region(ranges));
        // Logical positions are walked as one more layout.
        let logical = self.actual.layout().dense();
        let positions: Layout = logical.with_shape(operands[0].shape().to_vec());
        let [actual, expected, bounds] = operands.each_ref().map(Tensor::layout);
        let tiles = Tiles::new([actual, expected, bounds, &positions]);
        if tiles.count() == 0 {
            return Tally::new(keep);
        }
        let corner = logical.place(&ranges.iter().map(|range| range.start).collect::<Vec<_>>());
        let screen = Screen::new(self.rule, self.actual.dtype(), self.expected.dtype());
        // Once any element rules out an all-zero output, no other need be asked.
        let zero_fails = AtomicBool::new(false);

        let tiles_a_task = TASK_ELEMENTS / TILE_ELEMENTS;
        let task = |scratch: &mut Scratch, task: usize| {
            let mut tally = Tally::new(keep);
            for number in task * tiles_a_task..tiles.count().min((task + 1) * tiles_a_task) {
                tally.zero_fails = zero_fails.load(Ordering::Relaxed);
                self.scan_tile(&operands, tiles.tile(number), corner, &screen, scratch, &mut tally);
                if tally.zero_fails && !zero_fails.load(Ordering::Relaxed) {
                    zero_fails.store(true, Ordering::Relaxed);
                }
            }
            tally
        };
        let tasks = 0..tiles.count().div_ceil(tiles_a_task);
        let parts: Vec<Tally> = tasks.into_par_iter().map_init(Scratch::default, task).collect();
        parts.into_iter().fold(Tally::new(keep), Tally::merge)
    }

    fn scan_tile(
        &self,
        operands: &[Tensor; 3],
        patches: [Patch; 4],
        corner: usize,
        screen: &Screen,
        scratch: &mut Scratch,
        tally: &mut Tally,
    ) {
        let (got_dtype, expected_dtype) = (self.actual.dtype(), self.expected.dtype());
        let [got, expected, bounds] = &mut scratch.bytes;
        let got = patches[0].gather(got_dtype.size(), operands[0].bytes(), got);
        let expected = patches[1].gather(expected_dtype.size(), operands[1].bytes(), expected);
        let positions = patches[3];
        let [wide_got, wide_expected, wide_bounds, deltas] = &mut scratch.wide;
        wide_bounds.resize(positions.len(), 0.0);
        if let Some(tensor) = self.bounds {
            let bounds = patches[2].gather(tensor.dtype().size(), operands[2].bytes(), bounds);
            decode_f64(tensor.dtype(), bounds, wide_bounds);
        }

        if !tally.zero_fails && expected.iter().fold(0, |any, byte| any | byte) != 0 {
            for (at, &bound) in wide_bounds.iter().enumerate() {
                let bits = expected_dtype.load(expected, at);
                tally.expected_nonzero |= expected_dtype.decode(bits).to_f64() != 0.0;
                tally.zero_fails |=
                    !self.rule.judge((got_dtype, 0), (expected_dtype, bits), bound).passed;
            }
        }
        if screen.clears(got, expected, &mut scratch.narrow) {
            return;
        }

        for (wide, dtype, bytes) in
            [(&mut *wide_got, got_dtype, got), (&mut *wide_expected, expected_dtype, expected)]
        {
            wide.resize(positions.len(), 0.0);
            decode_f64(dtype, bytes, wide);
        }
        let (a, e) = (&wide_got[..], &wide_expected[..]);
        tally.both_nan += count_both_nan(a, e);
        deltas.resize(positions.len(), 0.0);
        match self.rule {
            Rule::Linear(linear) => judge_linear(linear, a, e, deltas),
            rule => {
                for (at, delta) in deltas.iter_mut().enumerate() {
                    let [got, expected] = [(got_dtype, got), (expected_dtype, expected)]
                        .map(|(dtype, bytes)| (dtype, dtype.load(bytes, at)));
                    *delta = failing_delta(rule.judge(got, expected, wide_bounds[at]));
                }
            }
        }
        tally.add_tile(positions, corner, deltas);
    }
}
