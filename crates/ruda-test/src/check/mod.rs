//! [`Check`]: one short test that hunts for the failing case.
//!
//! A check declares what a kernel takes. Its sweep chooses cases, each is launched and judged, and
//! one account holds what was checked against what was declared. The first case that fails is
//! shrunk, and the report says how to replay it.

// In the order of the flow, each of these imports only from those before it:
// declaration, cases, inputs, partial, launch, following, judge, trial, wide, forced, account, further, mutation, text,
// records, narrowing, run, strength, known, timed, builder.
mod account;
mod builder;
mod cases;
mod declaration;
mod defect;
mod following;
mod forced;
mod further;
mod inputs;
mod judge;
mod known;
mod launch;
mod mutation;
mod narrowing;
mod partial;
mod records;
mod run;
mod strength;
mod text;
mod timed;
mod trial;
mod wide;

pub use ruda_test_sim::Unreached;
pub use ruda_test_tensor::{Pattern, Special, Values};

pub use self::builder::Check;
pub use self::declaration::{
    At, KernelReturn, Layouts, Need, Operand, Params, Precision, PropertyReturn, ReferenceReturn,
    Sizes, Tensors,
};
pub use self::defect::FailureKind;
pub use self::mutation::Fate;
pub use self::text::{CheckError, CheckFailure, Mutant, Mutants, OutputSummary, Summary};
