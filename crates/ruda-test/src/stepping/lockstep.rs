//! Steps a network beside a reference, on the experiment core, and shrinks a run that diverges.
//!
//! A run is the list of steps whose inputs it plays. Shrinking cuts it at its first wrong step, and
//! then leaves out earlier ones.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::rc::Rc;

use ruda_test_records::{Event, Tally};
use ruda_test_tensor::{Tensor, TensorFilter, Tolerance as Kind, compare, diagnose, draw_diff};

use super::{ManualRun, Network, Script, StateDict};
use crate::experiment::ExecutionOutcome::{self, Failed, Unsupported, Value};
use crate::experiment::ValidationStatus::{Invalid, Valid};
use crate::experiment::{
    Case, Implementation, OracleSpec, ReferenceOracle, Report, Runner, Shrinker, ValidationStatus,
};
use crate::running::{self, Diff};
use crate::{Config, HostData, ReadError, TestOutcome, Tolerance, ValidationResult, terminal};

/// The steps of a shrunk run that a message lists.
const LISTED_STEPS: usize = 12;

/// A network and its reference, to be stepped side by side. See [`Script::lockstep`].
///
/// After each step, every output of the reference is compared, and each field that both have.
#[must_use = "nothing is checked until `.run()`"]
pub struct Lockstep<'a> {
    pub(super) script: Script<'a>,
    pub(super) network: Box<dyn Fn() -> Network + 'a>,
    pub(super) reference: Box<dyn Fn() -> Network + 'a>,
    pub(super) tolerance: Option<Tolerance>,
    pub(super) resyncs: bool,
    pub(super) unrun: crate::unrun::Unrun,
    pub(super) first_diff: RefCell<Option<Diff>>,
    /// What the network's ports held then.
    pub(super) first_ports: RefCell<Option<BTreeMap<String, Tensor>>>,
}

/// Where a network first left its reference. It displays as the whole report.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Divergence {
    /// The first wrong step, counted from 1.
    pub step: usize,
    /// The path of the first wrong node, in tree order.
    pub node: String,
    /// Its field or output.
    pub tensor: String,
    /// The index of the first wrong element.
    pub element: Vec<usize>,
    /// Whether no single step is wrong, and only their errors add up.
    pub is_drift: bool,
    /// The fewest steps found whose inputs, played from the start, make it diverge too.
    pub shrunk: Vec<usize>,
    report: String,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

/// Why a lockstep run did not pass. Its `Debug` is its message, so `unwrap` reads well.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LockstepError {
    /// Values differ.
    #[error("{0}")]
    Diverged(Box<Divergence>),
    /// The device refused a kernel: a compile error, to the policy.
    #[error("{0}")]
    Refused(String),
    /// One side failed, the two do not fit each other, or nothing was proved.
    #[error("{0}")]
    Failed(String),
}

impl fmt::Debug for LockstepError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One side after a step: its state, and its nodes' paths and outputs in tree order.
struct Moment {
    state: StateDict,
    nodes: Vec<(String, Vec<&'static str>)>,
}

/// What the comparisons of a run have shown.
#[derive(Default)]
struct Evidence {
    tensors: BTreeMap<String, Compared>,
    /// The reference has state that the network cannot give it.
    has_own_fields: bool,
}

#[derive(Default)]
struct Compared {
    is_float: bool,
    is_telling: bool,
}

impl Evidence {
    /// A counter that matches says nothing of the floats beside it.
    fn proves(&self) -> bool {
        let has_floats = self.tensors.values().any(|tensor| tensor.is_float);
        self.tensors.values().any(|tensor| tensor.is_telling && tensor.is_float == has_floats)
    }
}

/// `None` before the first step.
type Side = Option<Rc<RefCell<ManualRun>>>;

/// Steps from 1 to the script's last, or some of them.
type Played = Vec<usize>;

fn without_some(steps: &[usize]) -> Vec<Played> {
    let lengths = std::iter::successors(Some(steps.len().saturating_sub(1)), |len| Some(len / 2))
        .take_while(|&len| len > 0);
    let cuts = lengths
        .flat_map(|len| (0..steps.len() - len).step_by(len).map(move |start| start..start + len));
    cuts.take(64).map(|cut| [&steps[..cut.start], &steps[cut.end..]].concat()).collect()
}

impl Lockstep<'_> {
    /// The tolerance of each comparison. The default is that of [`assert_close`](crate::assert_close).
    pub fn tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Gives the reference the network's state before each step, so that each step is judged alone
    /// and errors cannot add up.
    pub fn resync(self) -> Self {
        Self { resyncs: true, ..self }
    }

    /// Runs it, and applies the policy.
    #[track_caller]
    pub fn run(self) {
        let result = match self.try_run() {
            Ok(()) => ValidationResult::Pass,
            Err(error @ LockstepError::Diverged(_)) => {
                ValidationResult::Fail(error.to_string().into())
            }
            Err(LockstepError::Refused(why)) => {
                return TestOutcome::CompileError(why).apply_policy();
            }
            Err(error) => ValidationResult::Error(error.to_string().into()),
        };
        TestOutcome::from(result).apply_policy();
    }

    /// Runs it, and returns what it found. No policy applies.
    pub fn try_run(mut self) -> Result<(), LockstepError> {
        self.unrun.ran();
        let result = self.find();
        let diff = self.first_diff.take();
        diff.iter()
            .filter_map(|diff| diff.save(self.first_ports.take()))
            .for_each(terminal::notice);
        running::record(None, || {
            Event::Outcome(match &result {
                Ok(()) => Tally { passed: 1, ..Tally::default() },
                Err(LockstepError::Refused(why)) => running::refused(why.clone()),
                Err(error) => running::failed(&error.to_string(), diff.as_ref()),
            })
        });
        running::compilations();
        result
    }

    fn find(&self) -> Result<(), LockstepError> {
        let (mut report, evidence) =
            self.play((1..=self.script.steps).collect(), self.resyncs, true);
        let last = report.cases[0].pop();
        let mut first = match last.as_ref().map(|last| &last.status) {
            Some(Invalid(LockstepError::Diverged(first))) => first.clone(),
            Some(Invalid(error)) => return Err(error.clone()),
            _ if evidence.proves() => {
let idle = evidence.tensors.iter().filter(|(_, tensor)| !tensor.is_telling);
idle.for_each(|(name, _)| terminal::notice(format_args!("`{name}` proved nothing in any step: it was empty, all NaN, or within its tolerance of zero")));
return Ok(());
}
            _ => return Err(LockstepError::Failed("the lockstep run proved nothing: no output or shared field was compared that zeros would not match".into())),
        };
        first.step = last.map_or(0, |last| last.step) + 1;
        let smallest = report.failures.remove(0);
        first.shrunk = smallest.input[..=smallest.validation.step].to_vec();
        let can_resync = !evidence.has_own_fields;
        first.is_drift = can_resync
            && !self.resyncs
            && self.play((1..=first.step).collect(), true, false).0.failures.is_empty();

        let cause = match first.is_drift {
            true => {
                "no step is wrong by itself, so this is drift; widen the tolerance, or use `.resync()`"
            }
            false if can_resync => "a step is wrong by itself, so this is no drift",
            false => {
                "the reference has a field that the network lacks, so drift cannot be told from a wrong step"
            }
        };
        let listed: Vec<String> =
            first.shrunk.iter().take(LISTED_STEPS).map(usize::to_string).collect();
        let (count, more) =
            (first.shrunk.len(), if first.shrunk.len() > LISTED_STEPS { ", .." } else { "" });
        first.report = format!(
            "step {} is the first that diverges, in {}{cause}\nshrunk to {count} of {} steps, with the inputs of {}{more}",
            first.step,
            first.report,
            self.script.steps,
            listed.join(", "),
        );
        Err(LockstepError::Diverged(first))
    }

    /// Does one step of one side.
    fn advance(
        &self,
        side: &mut Side,
        build: &dyn Fn() -> Network,
        step: usize,
        imitate: Option<&StateDict>,
    ) -> ExecutionOutcome<Moment> {
        let mut run =
            side.get_or_insert_with(|| Rc::new(self.script.start(build()).into())).borrow_mut();
        let stepped = imitate
            .map_or(Ok(()), |state| run.imitate(state))
            .and_then(|()| self.script.play(&mut run, step));
        let nodes = run
            .members
            .iter()
            .map(|member| {
                (member.path.clone(), member.outputs.iter().map(|output| output.0).collect())
            })
            .collect();
        stepped.and_then(|()| run.state_dict()).map_or_else(
            |error| match error.source().and_then(|cause| cause.downcast_ref()) {
                Some(ReadError::Refused(_)) => Unsupported(error.to_string()),
                _ => Failed(error.to_string()),
            },
            |state| Value(Moment { state, nodes }),
        )
    }

    /// The core's report on one run, and what its comparisons proved.
    fn play(
        &self,
        steps: Played,
        resyncs: bool,
        shrinks: bool,
    ) -> (Report<Played, LockstepError>, Evidence) {
        let (latest, reached, evidence) = (RefCell::new(None), Cell::new(0), RefCell::default());
        let expect = |steps: &Played, at: usize, mut side: Side| {
            let imitated = latest.take().filter(|_| resyncs && at > 0);
            (
                self.advance(&mut side, &self.reference, steps[at], imitated.as_ref()),
                (at + 1 < steps.len()).then_some(side),
            )
        };
        let network =
            Implementation::stateful("network", None, |steps: &Played, at, side: &mut Side| {
                let outcome = self.advance(side, &self.network, steps[at], None);
                if let Value(moment) = &outcome {
                    latest.replace(Some(moment.state.clone()));
                }
                reached.set(at + 1);
                outcome
            });
        let oracle =
            ReferenceOracle::new("reference", None, expect, |_, expected, actual| {
                match (expected, actual) {
                    (Value(expected), Value(actual)) => {
                        self.judge(expected, actual, &mut evidence.borrow_mut())
                    }
                    (Failed(why) | Unsupported(why), _) => {
                        Invalid(LockstepError::Failed(format!("in the reference, {why}")))
                    }
                    (_, Unsupported(why)) => Invalid(LockstepError::Refused(why.clone())),
                    (_, Failed(why)) => Invalid(LockstepError::Failed(why.clone())),
                }
            });
        // The run that was accepted is the one that ran last, so `reached` is where it failed.
        let candidates = |steps: &Played| {
            if shrinks { without_some(&steps[..reached.get()]) } else { Vec::new() }
        };
        let runner = Runner::new(OracleSpec::Reference(oracle))
            .implementation(network)
            .shrinker(Shrinker::new(candidates, |steps| steps.len().to_string()))
            .same_failure(|a, b| matches!((a, b), (LockstepError::Diverged(a), LockstepError::Diverged(b)) if (&a.node, &a.tensor) == (&b.node, &b.tensor)));
        let length = steps.len();
        (runner.run([Case::new(steps).with_sequence_length(length)]), evidence.take())
    }

    fn judge(
        &self,
        expected: &Moment,
        actual: &Moment,
        evidence: &mut Evidence,
    ) -> ValidationStatus<LockstepError> {
        if let Some((node, _)) = expected
            .nodes
            .iter()
            .find(|(node, _)| actual.nodes.iter().all(|(other, _)| other != node))
        {
            return Invalid(LockstepError::Failed(format!(
                "the reference has a node `{node}`, which the network lacks"
            )));
        }
        evidence.has_own_fields |= expected
            .state
            .0
            .keys()
            .any(|key| key.contains("/field/") && actual.state.get(key).is_none());
        for (node, _) in &actual.nodes {
            let prefix = format!("{node}/field/");
            let fields = expected
                .state
                .0
                .keys()
                .filter(|key| actual.state.get(key).is_some())
                .filter_map(|key| Some((key.strip_prefix(&prefix)?, key.clone())));
            let outputs = expected
                .nodes
                .iter()
                .filter(|(other, _)| other == node)
                .flat_map(|(_, outputs)| outputs);
            for (tensor, key) in
                fields.chain(outputs.map(|&name| (name, format!("{node}/port/{name}"))))
            {
                let result = match (actual.state.get(&key), expected.state.get(&key)) {
                    (Some(got), Some(wanted)) => self.compare(node, tensor, got, wanted),
                    (None, None) => Ok(false),
                    _ => Err(LockstepError::Failed(format!(
                        "only one side has written `{node}.{tensor}`"
                    ))),
                };
                match result {
                    Ok(is_telling) => {
                        let tensor =
                            evidence.tensors.entry(format!("{node}.{tensor}")).or_default();
                        tensor.is_telling |= is_telling;
                        tensor.is_float |=
                            actual.state.get(&key).is_some_and(|got| got.0.dtype().is_float());
                    }
                    Err(error) => {
                        let ports = actual.state.0.iter().filter(|(key, _)| key.contains("/port/"));
                        let ports = ports
                            .map(|(key, value)| (key.replace("/port/", "."), value.0.0.clone()));
                        self.first_ports.borrow_mut().get_or_insert_with(|| ports.collect());
                        return Invalid(error);
                    }
                }
            }
        }
        Valid
    }

    /// Whether a comparison that passes proves anything.
    fn compare(
        &self,
        node: &str,
        tensor: &str,
        got: &HostData,
        expected: &HostData,
    ) -> Result<bool, LockstepError> {
        let (got, expected, all) = (&got.0, &expected.0, TensorFilter::default());
        let tolerance = self.tolerance.as_ref().map_or_else(
            || Kind::for_dtype(got.dtype().coarser(expected.dtype())),
            |tolerance| tolerance.0.clone(),
        );
        let comparison = compare(got, expected, &tolerance, &all).map_err(|error| {
            LockstepError::Failed(format!(
                "`{tensor}` of node `{node}` cannot be compared: {error}"
            ))
        })?;
        let Some(mismatches) = comparison.mismatches else {
            return Ok(comparison.weakness.is_none());
        };
        self.first_diff.borrow_mut().get_or_insert_with(|| {
            Diff::new(&format!("{node}.{tensor}"), got, expected, &tolerance)
        });
        let options = Config::current().print.options(terminal::has_color());
        let drawing =
            draw_diff(tensor, got, expected, &tolerance, &all, &options).unwrap_or_default();
        let patterns: String = diagnose(got, expected, &tolerance)
            .iter()
            .map(|pattern| format!("pattern: {pattern}\n"))
            .collect();
        let report = format!("`{tensor}` of node `{node}`: {mismatches}\n{drawing}{patterns}");
        let (node, tensor, element) =
            (node.into(), tensor.into(), mismatches.first[0].index.clone());
        Err(LockstepError::Diverged(Box::new(Divergence {
            step: 0,
            node,
            tensor,
            element,
            is_drift: false,
            shrunk: Vec::new(),
            report,
        })))
    }
}
