//! What can be wrong with one case.

use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_sim::engine::language::Limit;
use ruda_test_tensor::{Pattern, diagnose};

use crate::HostData;
use crate::experiment::ExecutionOutcome::{self, Failed, Unsupported, Value};
use crate::running::Diff;

/// How a case failed. Shrinking keeps it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// An output differs from the reference.
    WrongValues,
    /// A sum is kept in a narrower type than the declared accumulator.
    NarrowSum,
    /// Part of an output was never written.
    NeverWritten,
    /// A write landed in a gap or a guard.
    StrayWrite,
    /// An input changed.
    InputChanged,
    /// A property does not hold.
    Property,
    /// Two kernels, devices or runs differ.
    Disagreement,
    /// The simulator found a fault.
    Finding(FindingKind),
    /// The launcher returned an error, or the launch failed: it passed a limit, or did not compile.
    Launch,
    /// The device was lost, as after an illegal access. Nothing more can run on it, so the case is
    /// not shrunk.
    DeviceLost,
    /// The launcher panicked.
    Panic,
    /// The reference or a generator panicked.
    ReferencePanic,
    /// The launcher or the reference returned something other than the declared outputs.
    Shape,
}

impl FailureKind {
    /// Whether the policy judges it as wrong values. The rest fail under every policy.
    pub(super) fn is_wrong_result(self) -> bool {
        use FailureKind::*;
        matches!(
            self,
            WrongValues
                | NarrowSum
                | NeverWritten
                | StrayWrite
                | InputChanged
                | Property
                | Disagreement
        )
    }
}

/// Runs code of the test's. If that panics, the error says where and why, as in `panicked at ..`.
pub(super) fn catch_panic<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    match ExecutionOutcome::catch(|| Value(body())) {
        Value(value) => Ok(value),
        Failed(panic) | Unsupported(panic) => Err(panic),
    }
}

/// The index of the element at a row-major position.
pub(super) fn index_at(shape: &[usize], position: usize) -> Vec<usize> {
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    (0..shape.len()).map(|axis| position / stride(axis) % shape[axis]).collect()
}

/// What is wrong with one case.
#[derive(Clone)]
pub(super) struct Defect {
    pub kind: FailureKind,
    pub text: String,
    pub diff: Option<Box<Diff>>,
    /// The peer that it was found in, by position, if it was not in the kernel under test.
    pub peer: Option<usize>,
    /// An output and an index to explain, where there is no diff.
    pub element: Option<Box<(String, Vec<usize>)>>,
    /// The outputs that a property did not hold of.
    pub outputs: Vec<HostData>,
    /// It shows only when the kernel is followed in f64.
    pub is_wide: bool,
    /// The limit of a simulated device that a launch was past, if that is the cause.
    pub passed_limit: Option<Limit>,
}

impl Defect {
    pub fn new(kind: FailureKind, text: impl ToString) -> Self {
        Self {
            kind,
            text: text.to_string(),
            diff: None,
            peer: None,
            element: None,
            outputs: Vec::new(),
            is_wide: false,
            passed_limit: None,
        }
    }

    pub fn patterns(&self) -> Vec<Pattern> {
        let patterns = |diff: &Diff| diagnose(&diff.got, &diff.expected, &diff.tolerance);
        self.diff.as_deref().map_or(Vec::new(), patterns)
    }

    pub fn finding(&self) -> Option<FindingKind> {
        if let FailureKind::Finding(kind) = self.kind { Some(kind) } else { None }
    }
}
