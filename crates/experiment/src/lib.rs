//! Experiments on any computation: oracles, a runner, a shrinker, crossovers and timing. Nothing here knows
//! a tensor or a device.
//!
//! ```
//! use ruda_test_experiment::*;
//!
//! let double = |n: &u32| ExecutionOutcome::Value(2 * n);
//! let oracle = ReferenceOracle::equal("double", double, |expected, actual| expected == actual);
//! let smaller = |&n: &u32| if n > 1 { vec![n / 2, n - 1] } else { vec![] };
//!
//! let report = Runner::new(OracleSpec::Reference(oracle))
//!     .implementation(Implementation::new("capped", |&n: &u32| ExecutionOutcome::Value(2 * n.min(4))))
//!     .shrinker(Shrinker::new(smaller, u32::to_string))
//!     .run([Case::new(64)]);
//! assert_eq!(report.failures[0].input, 5);
//! ```

#![forbid(unsafe_code)]

mod crossover;
mod implementation;
mod oracle;
mod outcome;
mod runner;
mod shrink;
pub mod timing;

pub use crossover::{CrossoverResult, Label, ScaleDomain, comparator_label, crossover_from_labels};
pub use implementation::Implementation;
pub use oracle::{
    OracleSpec, ReferenceOracle, RelationalOracle, Step, Validation, validate_reference,
};
pub use outcome::{ExecutionOutcome, ValidationStatus, is_catching};
pub use runner::{Case, Counterexample, Report, Runner};
pub use shrink::{Shrinker, shrink};
