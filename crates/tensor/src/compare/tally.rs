//! Running totals of a comparison.

use multiversion::multiversion;

use crate::tiles::Patch;
use crate::tolerance::{Linear, Verdict};

/// What stands for |Δ| where a pair passed.
const PASSED: f64 = -1.0;

#[inline(always)]
pub(super) fn failing_delta(verdict: Verdict) -> f64 {
    if verdict.passed { PASSED } else { verdict.delta }
}

/// Sets each pair's [`failing_delta`].
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn judge_linear(linear: Linear, got: &[f64], expected: &[f64], deltas: &mut [f64]) {
    for ((delta, &got), &expected) in deltas.iter_mut().zip(got).zip(expected) {
        *delta = failing_delta(linear.judge(got, expected));
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub(super) fn count_both_nan(got: &[f64], expected: &[f64]) -> usize {
    got.iter().zip(expected).map(|(a, e)| usize::from(a.is_nan() & e.is_nan())).sum()
}

/// The failures, those whose |Δ| is not finite, the sum of the other |Δ|, and the largest.
#[multiversion(targets("x86_64+avx2"))]
fn totals(deltas: &[f64]) -> (usize, usize, f64, f64) {
    // Separate running totals let the compiler use vectors without reordering any sum.
    const LANES: usize = 8;
    let (runs, rest) = deltas.as_chunks::<LANES>();
    let mut last = [PASSED; LANES];
    last[..rest.len()].copy_from_slice(rest);
    let (mut sums, mut largest) = ([0.0; LANES], [PASSED; LANES]);
    for runs in [runs, &[last]] {
        for run in runs {
            for (lane, &delta) in run.iter().enumerate() {
                sums[lane] += if (delta > 0.0) & (delta < f64::INFINITY) { delta } else { 0.0 };
                largest[lane] = if delta > largest[lane] { delta } else { largest[lane] };
            }
        }
    }
    let failed = deltas.iter().map(|&delta| usize::from(delta != PASSED)).sum();
    let not_finite = deltas.iter().map(|&delta| usize::from(delta == f64::INFINITY)).sum();
    (failed, not_finite, sums.iter().sum(), largest.into_iter().fold(PASSED, f64::max))
}

#[derive(Default)]
pub(super) struct Tally {
    keep: usize,
    pub failed: usize,
    /// The lowest logical positions that failed, in order, at most `keep`.
    pub first: Vec<usize>,
    /// The largest |Δ| that failed, and the lowest position that has it.
    pub worst: Option<(f64, usize)>,
    finite_sum: f64,
    /// Failures whose |Δ| is not finite.
    pub not_finite: usize,
    pub both_nan: usize,
    /// Some expected value is not zero. It is no longer updated once `zero_fails` is set, as it then decides nothing.
    pub expected_nonzero: bool,
    /// An all-zero output would fail.
    pub zero_fails: bool,
}

impl Tally {
    pub fn new(keep: usize) -> Self {
        Self { keep, ..Self::default() }
    }

    /// Counts a tile's failures, given each element's [`failing_delta`]. Its logical positions
    /// start at `corner`, and rise along its rows, so its first failures are its lowest.
    pub fn add_tile(&mut self, positions: Patch, corner: usize, deltas: &[f64]) {
        let (failed, not_finite, sum, largest) = totals(deltas);
        if failed == 0 {
            return;
        }
        self.failed += failed;
        self.not_finite += not_finite;
        self.finite_sum += sum;
        let position =
            |at: usize| corner + positions.place(at / positions.columns, at % positions.columns);
        let failures = deltas.iter().enumerate().filter(|&(_, &delta)| delta != PASSED);
        self.first.extend(failures.take(self.keep).map(|(at, _)| position(at)));
        let contends = self
            .worst
            .is_none_or(|(worst, at)| largest > worst || (largest == worst && position(0) < at));
        let worst = contends.then(|| deltas.iter().position(|&delta| delta == largest)).flatten();
        self.settle(worst.map(|at| (largest, position(at))));
    }

    fn settle(&mut self, candidate: Option<(f64, usize)>) {
        let worse = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1));
        self.worst = self.worst.into_iter().chain(candidate).max_by(worse);
        self.first.sort();
        self.first.truncate(self.keep);
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.failed += other.failed;
        self.finite_sum += other.finite_sum;
        self.not_finite += other.not_finite;
        self.both_nan += other.both_nan;
        self.expected_nonzero |= other.expected_nonzero;
        self.zero_fails |= other.zero_fails;
        self.first.extend(other.first);
        self.settle(other.worst);
        self
    }

    /// The mean |Δ| of the failures where it is finite.
    pub fn mean_delta(&self) -> f64 {
        match self.failed - self.not_finite {
            0 => f64::INFINITY,
            finite => self.finite_sum / finite as f64,
        }
    }
}
