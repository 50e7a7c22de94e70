//! One measurement: warm-ups, then samples until their mean is known well enough.

use std::fmt;

use super::exclusive::Exclusive;
use super::settle::{self, Age};
use super::statistics::{check_confidence, trimmed};
use super::timed::run_once;
use super::{Clock, Conditions, Estimate, Observed, Seconds, Timed, relative_margin_of_error};
use crate::ExecutionOutcome;

/// Warm-ups have settled when the latest this many take as long as those before.
const SETTLING_WINDOW: usize = 5;

/// How to measure.
///
/// ```
/// use ruda_test_experiment::{ExecutionOutcome, timing::{TimeExperiment, timed}};
///
/// let result = TimeExperiment::default().measure(&mut timed("steady", || ExecutionOutcome::Value(0.25)));
/// assert_eq!((result.valid, result.samples.len(), result.mean()), (true, 4, Some(0.25)));
/// ```
#[must_use]
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TimeExperiment {
    warm_ups: usize,
    /// Runs may go on past the counts, until the device has reached its clocks.
    settles: bool,
    most_warm_ups: usize,
    min_samples: usize,
    max_samples: usize,
    margin: f64,
    confidence: f64,
}

impl Default for TimeExperiment {
    fn default() -> Self {
        Self {
            warm_ups: 4,
            settles: true,
            most_warm_ups: 0,
            min_samples: 4,
            max_samples: 32,
            margin: 0.05,
            confidence: 0.95,
        }
    }
}

impl TimeExperiment {
    /// The runs before the first sample. The default is 4, and more if the device turns out to be
    /// speeding up. With a count of your own, samples stand however early they were taken.
    pub fn warm_ups(self, warm_ups: usize) -> Self {
        Self { warm_ups, settles: false, ..self }
    }

    /// Goes on warming up until times drift by less than the margin, for at most this many runs.
    pub fn warm_up_until_steady(self, most_warm_ups: usize) -> Self {
        Self { most_warm_ups, ..self }
    }

    /// The fewest samples, from 2. The default is 4.
    #[track_caller]
    pub fn min_samples(self, min_samples: usize) -> Self {
        assert!(min_samples >= 2, "an interval needs 2 samples or more, not {min_samples}");
        Self { min_samples, max_samples: self.max_samples.max(min_samples), ..self }
    }

    /// The most samples, from 2. The default is 32.
    #[track_caller]
    pub fn max_samples(self, max_samples: usize) -> Self {
        Self { max_samples, ..self.min_samples(self.min_samples.min(max_samples)) }
    }

    /// The relative margin of error at which sampling stops. The default is 0.05.
    #[track_caller]
    pub fn margin(self, margin: f64) -> Self {
        assert!(margin >= 0.0, "a margin must not be negative, but is {margin}");
        Self { margin, ..self }
    }

    /// The confidence of that margin, and of the intervals. The default is 0.95.
    #[track_caller]
    pub fn confidence(self, confidence: f64) -> Self {
        check_confidence(confidence);
        Self { confidence, ..self }
    }

    fn is_steady(&self, times: &[f64]) -> bool {
        let Some(start) = times.len().checked_sub(2 * SETTLING_WINDOW) else { return false };
        let (before, latest) = times[start..].split_at(SETTLING_WINDOW);
        (trimmed(latest).0 / trimmed(before).0 - 1.0).abs() <= self.margin
    }

    fn warm_up(&self, session: &mut Session) -> Option<()> {
        let mut warm = Vec::new();
        while warm.len() < self.warm_ups
            || (warm.len() < self.most_warm_ups && !self.is_steady(&warm))
        {
            warm.push(session.run(Phase::WarmUp)?);
        }
        if self.most_warm_ups > 0 && !self.is_steady(&warm) {
            session.warnings.push(format!(
                "times still drifted after {} warm-ups; raise `warm_up_until_steady`",
                warm.len()
            ));
        }
        Some(())
    }

    fn sample(&self, session: &mut Session) -> Option<Vec<f64>> {
        let mut samples = Vec::new();
        while samples.len() < self.max_samples
            && (samples.len() < self.min_samples
                || relative_margin_of_error(&samples, self.confidence) > self.margin)
        {
            samples.push(session.run(Phase::Sample)?);
        }
        Some(samples)
    }

    /// Samples, and samples again if the subject turns out to have been speeding up.
    fn settled_samples(&self, session: &mut Session) -> Option<Vec<f64>> {
        let _exclusive = Exclusive::acquire().map_err(|problem| session.warnings.push(problem));
        self.warm_up(session)?;
        let is_early = self.settles
            && !session.age.has_settled()
            && session.subject.conditions().clock != Clock::Simulator;
        let mut samples = self.sample(session)?;
        if is_early {
            let late = settle::late_seconds(|| session.wait())?;
            if trimmed(&samples).0 > late * (1.0 + self.margin) {
                session.activity.iter_mut().for_each(|run| run.phase = Phase::WarmUp);
                samples = self.sample(session)?;
            }
        }
        let (margin, wanted) = (relative_margin_of_error(&samples, self.confidence), self.margin);
        if margin > wanted {
            session.warnings.push(format!(
                "after {} samples the margin of error is {margin:.3}, not {wanted}; raise `max_samples` or `margin`, or quiet the machine",
                samples.len()
            ));
        }
        session.warnings.extend(settle::trend(&samples));
        Some(samples)
    }

    /// Measures, while no other measurement on this machine does. The first run that fails or is
    /// incomplete ends it, with no time.
    pub fn measure(&self, subject: &mut dyn Timed) -> MeasurementResult {
        let mut session =
            Session { subject, age: Age::new(), activity: Vec::new(), warnings: Vec::new() };
        let samples = self.settled_samples(&mut session).unwrap_or_default();
        let Session { subject, activity, warnings, .. } = session;
        let estimate = Estimate::of(&samples, self.confidence);
        let result = MeasurementResult {
            name: subject.name(),
            valid: estimate.is_some(),
            samples,
            estimate,
            activity,
            warnings,
            conditions: subject.conditions(),
        };
        subject.observe(Observed::Measurement(&result));
        result
    }
}

/// One measurement in progress.
struct Session<'a> {
    subject: &'a mut dyn Timed,
    age: Age,
    activity: Vec<Run>,
    warnings: Vec<String>,
}

impl Session<'_> {
    fn run(&mut self, phase: Phase) -> Option<f64> {
        let (status, seconds) = match run_once(self.subject) {
            ExecutionOutcome::Value(seconds) => (RunStatus::Passed, Some(seconds)),
            ExecutionOutcome::Failed(reason) => (RunStatus::Failed(reason), None),
            ExecutionOutcome::Unsupported(reason) => (RunStatus::Incomplete(reason), None),
        };
        self.activity.push(Run { phase, status, seconds });
        if self.activity.len() == 1 {
            // The first run also compiles and validates, which does not warm the device.
            self.age = Age::new();
        } else {
            self.age.add(seconds? * self.subject.conditions().batch as f64);
        }
        seconds
    }

    /// A run that only keeps the device busy, and whether the subject has settled by its end.
    fn wait(&mut self) -> Option<(f64, bool)> {
        let seconds = self.run(Phase::WarmUp)?;
        self.activity.pop();
        Some((seconds, self.age.has_settled()))
    }
}

/// What a run was for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Its time is not counted.
    WarmUp,
    /// Its time is counted.
    Sample,
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RunStatus {
    /// It has a time.
    Passed,
    /// It was wrong, or failed, for this reason.
    Failed(String),
    /// It was refused or not measured, for this reason.
    Incomplete(String),
}

/// One run of a measurement.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// What it was for.
    pub phase: Phase,
    /// How it ended.
    pub status: RunStatus,
    /// Its time, if it passed.
    pub seconds: Option<f64>,
}

/// What a measurement found. It displays as a few lines.
#[must_use = "an invalid measurement fails no test by itself; call `.expect_valid()`"]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MeasurementResult {
    /// What was measured.
    pub name: String,
    /// Whether every run passed.
    pub valid: bool,
    /// The seconds of each sample. An invalid measurement has none.
    pub samples: Vec<f64>,
    /// Their mean and deviation.
    pub estimate: Option<Estimate>,
    /// Each warm-up and sample, in order, and the run that failed if one did.
    pub activity: Vec<Run>,
    /// Each condition that was not met, and what to change.
    pub warnings: Vec<String>,
    /// How it was timed.
    pub conditions: Conditions,
}

impl MeasurementResult {
    /// The mean seconds.
    pub fn mean(&self) -> Option<f64> {
        self.estimate.map(|estimate| estimate.mean.value)
    }

    /// The bytes a second, if the bytes were given.
    pub fn bytes_per_second(&self) -> Option<f64> {
        Some(self.conditions.bytes? as f64 / self.mean()?)
    }

    /// The operations a second, if the operations were given.
    pub fn operations_per_second(&self) -> Option<f64> {
        Some(self.conditions.operations? as f64 / self.mean()?)
    }

    /// Panics, with the reason, unless it is valid.
    #[track_caller]
    pub fn expect_valid(&self) -> &Self {
        assert!(self.valid, "{self}");
        self
    }

    pub(super) fn rates(&self) -> Vec<String> {
        let rates = [(self.bytes_per_second(), "GB/s"), (self.operations_per_second(), "GFLOP/s")];
        rates
            .into_iter()
            .filter_map(|(rate, unit)| Some(format!("{:.2} {unit}", rate? / 1e9)))
            .collect()
    }

    pub(super) fn why_invalid(&self) -> &str {
        match self.activity.last().map(|run| &run.status) {
            Some(RunStatus::Failed(reason) | RunStatus::Incomplete(reason)) => reason,
            _ => "",
        }
    }
}

impl fmt::Display for MeasurementResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Estimate { mean, deviation }) = self.estimate else {
            return write!(f, "{} has no time: {}", self.name, self.why_invalid());
        };
        let [value, low, high, deviation] =
            [mean.value, mean.low, mean.high, deviation.value].map(Seconds);
        let title = super::title(&self.name, &self.conditions.parameters);
        write!(f, "{title}: {value} in [{low}, {high}], σ {deviation}")?;
        self.rates().iter().try_for_each(|rate| write!(f, ", {rate}"))?;
        let Conditions { device, clock, batch, cold_cache, .. } = &self.conditions;
        let cache = if *cold_cache { "cold" } else { "warm" };
        write!(
            f,
            "\n  {} samples of {batch} on {device}; {cache} cache; {clock}",
            self.samples.len()
        )?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\n  warning: {warning}"))
    }
}
