//! Running totals of a comparison.

use crate::tiles::Patch;
use crate::tolerance::Verdict;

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
    /// Some expected value is not zero. Not kept up once `zero_fails`.
    pub expected_nonzero: bool,
    /// An all-zero output would fail.
    pub zero_fails: bool,
}

impl Tally {
    pub fn new(keep: usize) -> Self {
        Self {
            keep,
            failed: 0,
            first: Vec::new(),
            worst: None,
            finite_sum: 0.0,
            not_finite: 0,
            both_nan: 0,
            expected_nonzero: false,
            zero_fails: false,
        }
    }

    /// Counts the verdict on each element of a tile, whose logical positions start at `corner`.
    #[inline(always)]
    pub fn judge_tile(
        &mut self,
        positions: Patch,
        corner: usize,
        verdict: impl Fn(usize) -> Verdict,
    ) {
        let mut wanted = self.keep;
        let (mut failed, mut not_finite, mut sum) = (0, 0, 0.0);
        let (mut largest, mut worst) = (-1.0, 0);
        // Positions rise along the rows of a tile, so its first failures are its lowest.
        for row in 0..positions.rows {
            for column in 0..positions.columns {
                let Verdict { passed, delta, .. } = verdict(row * positions.columns + column);
                if passed {
                    continue;
                }
                failed += 1;
                match delta.is_finite() {
                    true => sum += delta,
                    false => not_finite += 1,
                }
                if delta > largest {
                    (largest, worst) = (delta, corner + positions.place(row, column));
                }
                if wanted > 0 {
                    wanted -= 1;
                    self.first.push(corner + positions.place(row, column));
                }
            }
        }
        self.failed += failed;
        self.not_finite += not_finite;
        self.finite_sum += sum;
        self.settle((failed > 0).then_some((largest, worst)));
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
