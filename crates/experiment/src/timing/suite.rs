//! Several measurements, and one table of them.

use std::fmt;

use super::{MeasurementResult, Seconds, TimeExperiment, Timed};

/// Named measurements to run one after another.
#[must_use]
#[derive(Default)]
pub struct Suite<'a> {
    experiment: TimeExperiment,
    subjects: Vec<Box<dyn Timed + 'a>>,
}

impl<'a> Suite<'a> {
    /// An empty suite that measures in this way.
    pub fn new(experiment: TimeExperiment) -> Self {
        Self { experiment, subjects: Vec::new() }
    }

    /// Adds a measurement.
    pub fn with(mut self, subject: impl Timed + 'a) -> Self {
        self.subjects.push(Box::new(subject));
        self
    }

    /// Runs them all, and prints the table.
    pub fn run(mut self) -> SuiteResult {
        let results =
            self.subjects.iter_mut().map(|subject| self.experiment.measure(&mut **subject));
        let result = SuiteResult { results: results.collect() };
        println!("{result}");
        result
    }
}

/// The results of a suite. It displays as a table with totals.
#[must_use = "an invalid measurement fails no test by itself; call `.expect_valid()`"]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SuiteResult {
    /// One for each measurement, in order.
    pub results: Vec<MeasurementResult>,
}

impl SuiteResult {
    /// Panics, with the table, unless there are measurements and all are valid.
    #[track_caller]
    pub fn expect_valid(&self) -> &Self {
        assert!(
            !self.results.is_empty() && self.results.iter().all(|result| result.valid),
            "{self}"
        );
        self
    }
}

impl fmt::Display for SuiteResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width =
            self.results.iter().map(|result| result.name.chars().count()).fold(4, usize::max);
        writeln!(f, "{:width$}  {:>9}  {:>9}  samples  clock", "name", "mean", "±")?;
        for result in &self.results {
            let Some(mean) = result.estimate.map(|estimate| estimate.mean) else {
                writeln!(f, "{:width$}  no time: {}", result.name, result.why_invalid())?;
                continue;
            };
            let notes = [
                vec![result.conditions.clock.to_string()],
                result.rates(),
                result.warnings.clone(),
            ]
            .concat()
            .join("; ");
            let (value, margin) = (Seconds(mean.value), Seconds(mean.high - mean.value));
            writeln!(
                f,
                "{:width$}  {value:>9}  {margin:>9}  {:7}  {notes}",
                result.name,
                result.samples.len()
            )?;
        }
        let valid = self.results.iter().filter(|result| result.valid).count();
        let runs = self.results.iter().flat_map(|result| {
            result
                .activity
                .iter()
                .map(|run| run.seconds.unwrap_or(0.0) * result.conditions.batch as f64)
        });
        let (count, total) =
            (runs.clone().count(), Seconds(runs.fold(0.0, |total, seconds| total + seconds)));
        write!(
            f,
            "{valid} valid, {} invalid; {count} runs, {total} timed",
            self.results.len() - valid
        )
    }
}
