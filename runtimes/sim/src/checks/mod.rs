//! The checks. The interpreter tells them of whole batches of accesses; they keep no data of the
//! kernel's and change none.

mod fault;
mod fences;
mod finding;
mod order;
mod race;
mod report;
mod taint;
mod wrapping;

pub(crate) use self::fault::{Bound, Fault, Faults, Sink, Witness};
pub use self::finding::{Access, Finding, FindingKind, UnknownFindingKind};
pub(crate) use self::order::{Agent, Clock, Order, Stamp};
pub(crate) use self::race::{Batch, Shadow};
pub(crate) use self::report::Reporter;
pub(crate) use self::taint::{Cause, Taint};
pub(crate) use self::wrapping::{may_wrap, wrap_of_cast, wrap_of_op};
