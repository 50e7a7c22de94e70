//! The account of a run: what its processes leave behind, and the views of that.

pub mod ending;
mod gather;
pub mod harness;
mod json;
pub mod notes;
pub mod outputs;
pub mod pytest;
pub mod records;
mod sarif;
pub mod totals;
pub mod wording;
