//! Judges the outputs of a launch, and says what passing has proved of each. It takes values alone.

mod decoys;
mod dependence;
mod evidence;
mod expectation;
mod promise;
mod random;
mod verdicts;

pub(super) use self::decoys::Decoy;
pub(super) use self::dependence::dependence;
pub(super) use self::evidence::{Evidence, Worth};
pub(super) use self::expectation::{Expectation, arithmetic};
pub(super) use self::promise::{has_inexact_matrices, promise};
pub(super) use self::random::against_distributions;
pub(super) use self::verdicts::{against_kernel, against_oracles, agree, properties};
