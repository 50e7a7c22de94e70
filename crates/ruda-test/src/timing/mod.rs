//! Timing that can be trusted: one measurement, a comparison of two, their crossover, and a history
//! to find regressions in.
//!
//! A [`Workload`] is a kernel on a device, checked before it is timed. The shortest way to one is
//! [`Check::workload`](crate::Check::workload).

mod history;
mod records;
mod window;
mod workload;

pub use ruda_test_experiment::timing::*;

pub use self::history::{History, HistoryError, Record, Regression};
pub use self::records::{plot_crossover, timed};
pub use self::workload::Workload;
