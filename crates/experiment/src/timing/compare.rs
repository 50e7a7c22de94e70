//! Whether one implementation is faster than another.
//!
//! The two run in pairs, in an order that a fixed pseudo-random sequence decides, so that drift and
//! periodic noise fall on both alike. The estimate is the trimmed mean of the pairs' log ratios. It
//! is looked at only after set counts of pairs, and each look gets an equal share of the chance of
//! error, so stopping early adds no false verdicts. A bias that stays with one side for the whole
//! run, such as where its buffers lie, is not noise, and only the threshold guards against it.

use std::fmt;

use super::exclusive::Exclusive;
use super::statistics::{check_confidence, trimmed, trimmed_interval};
use super::timed::run_once;
use super::{Clock, Interval, Observed, Seconds, Timed};
use crate::ExecutionOutcome;

/// The counts of pairs after which a verdict is sought.
const LOOKS: [usize; 10] = [10, 15, 22, 33, 50, 75, 112, 168, 252, 378];
const WARM_UPS: usize = 2;

/// How to compare two implementations.
#[must_use]
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Comparator {
    threshold: f64,
    confidence: f64,
    max_seconds: f64,
}

impl Default for Comparator {
    fn default() -> Self {
        Self { threshold: 0.03, confidence: 0.95, max_seconds: 10.0 }
    }
}

/// How A's time stands to that of the baseline B.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// A is faster by more than the threshold.
    Faster,
    /// A is slower by more than the threshold.
    Slower,
    /// They differ by less than the threshold.
    Same,
    /// The budget ran out first. The difference may lie near the threshold.
    Inconclusive,
    /// One was wrong, refused or not measured, as this says. Neither wins.
    NoTime(String),
}

/// What a comparison found. It displays as one line.
#[must_use]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TimeComparison {
    /// The names of A and B.
    pub names: [String; 2],
    /// The verdict.
    pub verdict: Verdict,
    /// A's time over B's.
    pub ratio: Option<Interval>,
    /// The typical seconds of A and of B.
    pub seconds: Option<[f64; 2]>,
    /// The pairs that ran.
    pub pairs: usize,
    /// The clocks of A and of B.
    pub clocks: [Clock; 2],
}

impl Comparator {
    /// The relative difference that counts as one. The default is 0.03.
    #[track_caller]
    pub fn threshold(self, threshold: f64) -> Self {
        assert!(
            threshold.is_finite() && threshold >= 0.0,
            "a threshold must be finite and not negative, but is {threshold}"
        );
        Self { threshold, ..self }
    }

    /// The chance that the interval holds the true ratio, wherever it stops. The default is 0.95.
    #[track_caller]
    pub fn confidence(self, confidence: f64) -> Self {
        check_confidence(confidence);
        Self { confidence, ..self }
    }

    /// The timed seconds after which the next look is the last. The default is 10.
    pub fn max_seconds(self, max_seconds: f64) -> Self {
        Self { max_seconds, ..self }
    }

    fn verdict(&self, log_ratio: Interval) -> Verdict {
        let limit = self.threshold.ln_1p();
        match (log_ratio.low, log_ratio.high) {
            (low, _) if low > limit => Verdict::Slower,
            (_, high) if high < -limit => Verdict::Faster,
            (low, high) if -limit <= low && high <= limit => Verdict::Same,
            _ => Verdict::Inconclusive,
        }
    }

    /// Compares `a` with the baseline `b`, while no other measurement on this machine runs.
    pub fn compare(&self, a: &mut dyn Timed, b: &mut dyn Timed) -> TimeComparison {
        let result = self.pair(a, b);
        a.observe(Observed::Comparison(&result));
        result
    }

    pub(super) fn pair(&self, a: &mut dyn Timed, b: &mut dyn Timed) -> TimeComparison {
        let mut names = [a.name(), b.name()];
        if names[0] == names[1] {
            names = ["A", "B"].map(|side| format!("{} ({side})", names[0]));
        }
        let mut result = TimeComparison {
            names,
            verdict: Verdict::Inconclusive,
            ratio: None,
            seconds: None,
            pairs: 0,
            clocks: Default::default(),
        };
        if let Err(why) = self.sample([&mut *a, &mut *b], &mut result) {
            (result.verdict, result.ratio, result.seconds) = (Verdict::NoTime(why), None, None);
        }
        TimeComparison { clocks: [a.conditions().clock, b.conditions().clock], ..result }
    }

    fn sample(
        &self,
        sides: [&mut dyn Timed; 2],
        result: &mut TimeComparison,
    ) -> Result<(), String> {
        let _exclusive = Exclusive::acquire()?;
        let names = result.names.clone();
        let run = |side: &mut dyn Timed, at: usize| match run_once(side) {
            ExecutionOutcome::Value(seconds) => Ok(seconds),
            ExecutionOutcome::Failed(why) | ExecutionOutcome::Unsupported(why) => {
                Err(format!("{}: {why}", names[at]))
            }
        };
        for side in [0, 1].repeat(WARM_UPS) {
            run(sides[side], side)?;
        }
        let [a, b] = [0, 1].map(|side| sides[side].conditions());
        if a.clock != b.clock && [a.clock, b.clock].contains(&Clock::Simulator) {
            return Err("the simulator's time cannot be set against a real one".into());
        }

        let (mut times, mut coin) = ([Vec::new(), Vec::new()], 0x2545_f491_4f6c_dd1d_u64);
        for look in LOOKS {
            while result.pairs < look {
                coin = coin.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let first = (coin >> 63) as usize;
                for side in [first, 1 - first] {
                    times[side].push(run(sides[side], side)?);
                }
                result.pairs += 1;
            }
            let logs: Vec<f64> =
                times[0].iter().zip(&times[1]).map(|(a, b)| (a / b).ln()).collect();
            let log_ratio =
                trimmed_interval(&logs, 1.0 - (1.0 - self.confidence) / LOOKS.len() as f64);
            (result.verdict, result.ratio) = (self.verdict(log_ratio), Some(log_ratio.exp()));
            result.seconds = Some(times.each_ref().map(|times| trimmed(times).0));
            let spent = times[0].iter().sum::<f64>() * a.batch as f64
                + times[1].iter().sum::<f64>() * b.batch as f64;
            if result.verdict != Verdict::Inconclusive || spent >= self.max_seconds {
                break;
            }
        }
        Ok(())
    }
}

impl TimeComparison {
    /// Panics, with the reason, if a side was wrong, refused or not measured.
    #[track_caller]
    pub fn expect_valid(&self) -> &Self {
        assert!(!matches!(self.verdict, Verdict::NoTime(_)), "{self}");
        self
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Faster => f.write_str("faster"),
            Self::Slower => f.write_str("slower"),
            Self::Same => f.write_str("the same"),
            Self::Inconclusive => f.write_str("inconclusive"),
            Self::NoTime(why) => write!(f, "no time for {why}"),
        }
    }
}

impl fmt::Display for TimeComparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} against {}: {}", self.names[0], self.names[1], self.verdict)?;
        let Some((Interval { value, low, high }, [a, b])) = self.ratio.zip(self.seconds) else {
            return Ok(());
        };
        write!(
            f,
            "; {value:.3}× its time, in [{low:.3}, {high:.3}] ({} against {}; {} pairs; {})",
            Seconds(a),
            Seconds(b),
            self.pairs,
            clock_names(self)
        )
    }
}

/// The name of the clock, or of both if they differ.
pub fn clock_names(comparison: &TimeComparison) -> String {
    match comparison.clocks {
        [a, b] if a == b => a.to_string(),
        [a, b] => format!("{a} against {b}"),
    }
}
