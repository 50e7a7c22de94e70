//! Timing that can be trusted: one measurement, a comparison of two, their crossover, and a history
//! to find regressions in.
//!
//! A [`Workload`] is a kernel on a device, checked before it is timed. The shortest way to one is
//! [`Check::workload`](crate::Check::workload).

mod history;

mod workload;

pub use history::{History, HistoryError, Record, Regression};

pub use ruda_test_experiment::timing::*;
pub use workload::Workload;

use crate::experiment::ExecutionOutcome;
use crate::running;

/// A closure that gives its own times.
pub fn timed(name: impl Into<String>, run: impl FnMut() -> ExecutionOutcome<f64>) -> impl Timed {
    struct Recorded<T>(T);
    impl<T: Timed> Timed for Recorded<T> {
        fn name(&self) -> String {
            self.0.name()
        }

        fn run(&mut self) -> ExecutionOutcome<f64> {
            self.0.run()
        }

        fn observe(&self, result: Observed) {
            running::observe(&self.conditions(), result);
        }
    }
    Recorded(ruda_test_experiment::timing::timed(name, run))
}

/// An SVG image of A's time over B's at each scale, with the intervals and the boundary.
pub fn plot_crossover<S: Scale>(search: &CrossoverSearch<S>) -> String {
    ruda_test_records::plot::crossover(&running::crossover(search.sized()))
}

pub(crate) fn method(clock: Clock, cold_cache: bool) -> String {
    format!("{clock} and a {} cache", if cold_cache { "cold" } else { "warm" })
}
