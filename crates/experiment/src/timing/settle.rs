//! Whether a device was still speeding up while it was sampled.
//!
//! A GPU raises its clocks over the first few hundred milliseconds of work. Eight runs of a short
//! kernel end long before that, and agree well with each other, so they cannot show it. They are
//! set against runs that come later. A slower change is seen only as a trend within the samples.

use std::collections::VecDeque;
use std::time::Instant;

use super::statistics::{falls_surely, trimmed};

/// The seconds of work after which a device is taken to have reached its clocks.
const SETTLING_SECONDS: f64 = 0.5;
/// The most runs that are spent waiting for that, on a subject whose runs take next to no time.
const MAX_RUNS: usize = 1 << 20;
/// The late runs that samples are set against.
const LATE_RUNS: usize = 10;
/// A fall across the samples that is smaller than this share is not worth a warning.
const NOTABLE_FALL: f64 = 0.01;

/// How long a subject has been at work.
pub(super) struct Age {
    started: Instant,
    timed: f64,
}

impl Age {
    pub fn new() -> Self {
        Self { started: Instant::now(), timed: 0.0 }
    }

    pub fn add(&mut self, seconds: f64) {
        self.timed += seconds;
    }

    /// The wall clock counts too, since a subject may do much that it does not time.
    pub fn has_settled(&self) -> bool {
        self.timed.max(self.started.elapsed().as_secs_f64()) >= SETTLING_SECONDS
    }
}

/// Runs a subject until it has settled, and gives its typical seconds then. `run` gives a run's
/// seconds and whether that has happened, or `None` if it failed.
pub(super) fn late_seconds(mut run: impl FnMut() -> Option<(f64, bool)>) -> Option<f64> {
    let mut latest = VecDeque::new();
    for _ in 0..MAX_RUNS {
        let (seconds, has_settled) = run()?;
        latest.push_back(seconds);
        latest.drain(..latest.len().saturating_sub(LATE_RUNS));
        if has_settled && latest.len() > 1 {
            break;
        }
    }
    Some(trimmed(latest.make_contiguous()).0)
}

/// A warning, if times surely fell from the first sample to the last.
pub(super) fn trend(samples: &[f64]) -> Option<String> {
    let fall = falls_surely(samples).filter(|&fall| fall > NOTABLE_FALL)?;
    Some(format!(
        "times fell by {:.0}% while they were sampled, so the device was still speeding up; use `warm_up_until_steady`",
        100.0 * fall
    ))
}
