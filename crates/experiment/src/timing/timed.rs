//! What can be timed, and under which conditions.

use std::collections::BTreeMap;
use std::fmt;

use super::{MeasurementResult, SizedSearch, TimeComparison};
use crate::ExecutionOutcome;

/// Something that can be run and timed again and again.
pub trait Timed {
    /// Its name.
    fn name(&self) -> String;

    /// Runs it, and gives the seconds of one launch. An unsupported run is incomplete.
    fn run(&mut self) -> ExecutionOutcome<f64>;

    /// How it is timed. It is asked after a run.
    fn conditions(&self) -> Conditions {
        Conditions::default()
    }

    /// Is given each result in which it is the first or only subject, so that it can keep a record of that.
    fn observe(&self, _result: Observed) {}
}

/// A result, as [`Timed::observe`] gets it.
pub enum Observed<'a> {
    /// Its time alone.
    Measurement(&'a MeasurementResult),
    /// Its time beside another's.
    Comparison(&'a TimeComparison),
    /// Such comparisons over a range of scales.
    Crossover(SizedSearch<'a>),
}

/// A closure that gives its own times.
pub fn timed(name: impl Into<String>, run: impl FnMut() -> ExecutionOutcome<f64>) -> impl Timed {
    struct Closure<F>(String, F);

    impl<F: FnMut() -> ExecutionOutcome<f64>> Timed for Closure<F> {
        fn name(&self) -> String {
            self.0.clone()
        }

        fn run(&mut self) -> ExecutionOutcome<f64> {
            (self.1)()
        }
    }

    Closure(name.into(), run)
}

/// One run, in which a panic is a failure and a time of zero is no time.
pub(super) fn run_once(subject: &mut dyn Timed) -> ExecutionOutcome<f64> {
    match ExecutionOutcome::catch(|| subject.run()) {
        ExecutionOutcome::Value(seconds) if !(seconds.is_finite() && seconds > 0.0) => {
            ExecutionOutcome::Unsupported(format!(
                "its clock read {}, which is no measurement",
                Seconds(seconds)
            ))
        }
        outcome => outcome,
    }
}

/// Where times come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// The device's own timestamps.
    Device,
    /// The host's clock.
    #[default]
    Wall,
    /// The host's clock around the simulator. It says nothing about a GPU.
    Simulator,
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Device => "device timestamps",
            Self::Wall => "wall clock",
            Self::Simulator => "simulated, so no guide to a GPU",
        })
    }
}

/// How something was timed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Conditions {
    /// The device and its adapter.
    pub device: String,
    /// The clock.
    pub clock: Clock,
    /// The launches in one run.
    pub batch: u64,
    /// Whether the cache was cleared before each launch.
    pub cold_cache: bool,
    /// What tells this measurement from others of its name, such as its sizes.
    pub parameters: BTreeMap<String, String>,
    /// The bytes that one launch moves.
    pub bytes: Option<u64>,
    /// The operations that one launch does.
    pub operations: Option<u64>,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            device: "host".into(),
            clock: Clock::Wall,
            batch: 1,
            cold_cache: false,
            parameters: BTreeMap::new(),
            bytes: None,
            operations: None,
        }
    }
}

/// A measurement's name with its parameters.
pub fn title(name: &str, parameters: &BTreeMap<String, String>) -> String {
    parameters.iter().fold(name.into(), |title, (name, value)| format!("{title} {name}={value}"))
}

/// Seconds that display with four digits, in the unit that suits them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Seconds(pub f64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // What rounds up to a power of ten is written as that power is.
        let reaches = |value: f64, power: f64| value.abs() >= 0.99995 * power;
        let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
        let (size, unit) =
            units.into_iter().find(|(size, _)| reaches(self.0, *size)).unwrap_or((1e-9, "ns"));
        let value = self.0 / size;
        let decimals =
            [1000.0, 100.0, 10.0].iter().filter(|&&limit| !reaches(value, limit)).count();
        f.pad(&format!("{value:.decimals$} {unit}"))
    }
}

/// A measurement's clock and cache, in words.
pub fn method(clock: Clock, cold_cache: bool) -> String {
    format!("{clock} and a {} cache", if cold_cache { "cold" } else { "warm" })
}
