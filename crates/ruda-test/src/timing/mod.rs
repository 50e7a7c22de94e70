//! Timing that can be trusted: one measurement, a comparison of two, their crossover, and a history
//! to find regressions in.
//!
//! A [`Workload`] is a kernel on a device, checked before it is timed. The shortest way to one is
//! [`Check::workload`](crate::Check::workload).

mod history;
mod records;
mod window;
mod workload;

pub use ruda_test_records::history::Record;

pub use self::history::{History, HistoryError, Regression};
pub use self::records::{plot_crossover, timed};
pub use self::workload::Workload;
#[doc(inline)]
pub use crate::experiment::timing::*;
