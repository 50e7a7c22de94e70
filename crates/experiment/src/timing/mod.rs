//! Timing with statistics: one measurement, a comparison of two, and their crossover.
//!
//! Times are in seconds. A subject gives its own, so each rule can be tested on invented samples.

mod batch;
mod compare;
mod exclusive;
mod measure;
mod search;
mod settle;
mod statistics;
mod suite;
mod timed;

pub use batch::batch_size;
pub use compare::{Comparator, TimeComparison, Verdict, clock_names};
pub use measure::{MeasurementResult, Phase, Run, RunStatus, TimeExperiment};
pub use search::{CrossoverSearch, Scale, SizedSearch};
pub use statistics::{Estimate, Interval, ratio_between, relative_margin_of_error};
pub use suite::{Suite, SuiteResult};
pub use timed::{Clock, Conditions, Observed, Seconds, Timed, method, timed, title};
