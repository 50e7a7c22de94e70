//! Timing that can be trusted: one measurement, a comparison of two, their crossover, and a history
//! to find regressions in.
//!
//! A [`Workload`] is a kernel on a device, checked before it is timed. The shortest way to one is
//! [`Check::workload`](crate::Check::workload).

mod history;
mod plot;
mod workload;

pub use history::{History, HistoryError, Record, Regression};
pub use plot::plot_crossover;
pub use ruda_test_experiment::timing::*;
pub use workload::Workload;
