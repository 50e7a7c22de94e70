//! Steps a network beside a reference, on the experiment core, and shrinks a run that diverges.
//!
//! A run is the list of steps whose inputs it plays. Shrinking cuts it at its first wrong step, and
//! then leaves out earlier ones.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::rc::Rc;

use ruda_test_records::{Event, Tally};
use ruda_test_tensor::{
    Tensor, TensorFilter, Tolerance as Kind, compare, diagnose, draw_diff, pattern_text,
};

use super::evidence::Evidence;
use super::pairing::{self, Outline, Pairing, Part};
use super::{Divergence, LockstepError, ManualRun, Network, Script, StateDict};
use crate::experiment::ExecutionOutcome::{self, Failed, Unsupported, Value};
use crate::experiment::ValidationStatus::{Invalid, Valid};
use crate::experiment::{
    Case, Implementation, OracleSpec, ReferenceOracle, Report, Runner, Shrinker, ValidationStatus,
};
use crate::notice::{Facts, about};
use crate::running::{self, Diff};
use crate::unrun::{Subject, Unrun};
use crate::{Config, HostData, ReadError, TestOutcome, Tolerance, ValidationResult, terminal};

/// The steps of a shrunk run that a message lists.
const LISTED_STEPS: usize = 12;

/// A network and its reference, to be stepped side by side. See [`Script::lockstep`].
///
/// After each step, every field and every output of the reference is compared.
#[must_use = "nothing is checked until `.run()`"]
pub struct Lockstep<'a> {
    script: Script<'a>,
    network: Box<dyn Fn() -> Network + 'a>,
    reference: Box<dyn Fn() -> Network + 'a>,
    tolerance: Option<Tolerance>,
    resyncs: bool,
    left_out: Vec<String>,
    unrun: Unrun,
    first_diff: RefCell<Option<Diff>>,
    /// What the network's ports held at the first difference.
    first_ports: RefCell<Option<Vec<(String, Tensor)>>>,
}

impl<'a> Script<'a> {
    /// Steps a network beside a reference. Each closure builds a fresh one.
    pub fn lockstep(
        self,
        network: impl Fn() -> Network + 'a,
        reference: impl Fn() -> Network + 'a,
    ) -> Lockstep<'a> {
        Lockstep {
            script: self,
            network: Box::new(network),
            reference: Box::new(reference),
            tolerance: None,
            resyncs: false,
            left_out: Vec::new(),
            unrun: Unrun::new(Subject::Lockstep),
            first_diff: Default::default(),
            first_ports: Default::default(),
        }
    }
}

/// One side after a step.
struct Moment {
    state: StateDict,
    /// The reference's state before the step, if that was its first.
    initial: Option<StateDict>,
    nodes: Vec<Outline>,
}

impl Moment {
    fn ports(&self) -> Vec<(String, Tensor)> {
        let ports = self.nodes.iter().flat_map(|Outline { path, inputs, outputs, .. }| {
            inputs.iter().chain(outputs).filter_map(move |name| {
                Some((format!("{path}.{name}"), self.state.port(path, name)?.0.clone()))
            })
        });
        ports.collect()
    }
}

/// `None` before the first step.
type Side = Option<Rc<RefCell<ManualRun>>>;

/// Steps from 1 to the script's last, or some of them.
type Played = Vec<usize>;

/// Candidates for shrinking: the steps with one stretch left out, longest stretch first. The last step always stays.
fn shorter_runs(steps: &[usize]) -> Vec<Played> {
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

    /// Compares nothing of a field, an output or a whole node, as in `.leave_out("decoder.cache")`.
    /// A field that only one side has fails the run, unless it is left out.
    pub fn leave_out(mut self, path: &str) -> Self {
        self.left_out.push(path.into());
        self
    }

    /// Runs it, and applies the policy.
    #[track_caller]
    pub fn run(self) {
        let outcome = match self.result() {
            Ok(()) => ValidationResult::Pass.into(),
            Err(LockstepError::Diverged(at)) => ValidationResult::Fail(at.report.into()).into(),
            Err(LockstepError::Refused(why)) => TestOutcome::CompileError(why),
            Err(LockstepError::Failed(why)) => ValidationResult::Error(why.into()).into(),
        };
        outcome.apply_policy();
    }

    /// Runs it, and returns what it found. No policy applies.
    pub fn try_run(self) -> Result<(), LockstepError> {
        self.result().inspect_err(|error| {
            let how =
                if matches!(error, LockstepError::Refused(_)) { "was refused" } else { "failed" };
            running::note_unenforced(format!("a lockstep run {how}"));
        })
    }

    fn result(mut self) -> Result<(), LockstepError> {
        self.unrun.ran();
        let result = self.find();
        let diff = self.first_diff.take();
        diff.iter()
            .filter_map(|diff| diff.save(self.first_ports.take().unwrap_or_default()))
            .for_each(terminal::tell);
        running::record(None, || {
            Event::Outcome(match &result {
                Ok(_) => Tally { passed: 1, ..Tally::default() },
                Err(LockstepError::Refused(why)) => running::refused(why),
                Err(error) => running::failed(&error.to_string(), diff.as_ref()),
            })
        });
        running::notice_compilations();
        result.map(|facts| running::notices(&about("a lockstep run", facts)))
    }

    /// Plays the script, and finds its first divergence. A run that passes gives the facts about what it did not check.
    fn find(&self) -> Result<Facts, LockstepError> {
        let (mut report, evidence) =
            self.play((1..=self.script.steps).collect(), self.resyncs, true);
        let last = report.cases[0].pop();
        let mut first = match last.as_ref().map(|last| &last.status) {
            Some(Invalid(LockstepError::Diverged(first))) => first.clone(),
            Some(Invalid(error)) => return Err(error.clone()),
            _ if evidence.proves() => return Ok(evidence.facts()),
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
        let count = first.shrunk.len();
        first.report = format!(
            "step {} is the first that diverges, in {}{cause}\nshrunk to {count} of {} steps, with the inputs of {}",
            first.step,
            first.report,
            self.script.steps,
            ruda_test_words::first_few(&first.shrunk, LISTED_STEPS, ", "),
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
        keeps_initial: bool,
    ) -> ExecutionOutcome<Moment> {
        let mut run =
            side.get_or_insert_with(|| Rc::new(self.script.start(build()).into())).borrow_mut();
        let initial = keeps_initial.then(|| run.state_dict().ok()).flatten();
        let stepped = imitate
            .map_or(Ok(()), |state| run.imitate(state))
            .and_then(|()| self.script.play(&mut run, step));
        stepped.and_then(|()| run.state_dict()).map_or_else(
            |error| match error.source().and_then(|cause| cause.downcast_ref()) {
                Some(ReadError::Refused(_)) => Unsupported(error.to_string()),
                _ => Failed(error.to_string()),
            },
            |state| Value(Moment { state, initial, nodes: pairing::outline(&mut run) }),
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
                self.advance(&mut side, &self.reference, steps[at], imitated.as_ref(), at == 0),
                (at + 1 < steps.len()).then_some(side),
            )
        };
        let network =
            Implementation::stateful("network", None, |steps: &Played, at, side: &mut Side| {
                let outcome = self.advance(side, &self.network, steps[at], None, false);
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
            if shrinks { shorter_runs(&steps[..reached.get()]) } else { Vec::new() }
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
        let Pairing { pairs, unmatched, has_own_fields } =
            match pairing::pair(&actual.nodes, &expected.nodes, &self.left_out) {
                Ok(pairing) => pairing,
                Err(problem) => return Invalid(LockstepError::Failed(problem)),
            };
        evidence.unmatched = unmatched;
        evidence.has_own_fields |= has_own_fields;
        for (node, part, name) in pairs {
            let [got, wanted] = [actual, expected].map(|side| match part {
                Part::Field => side.state.field(node, name),
                Part::Output => side.state.port(node, name),
            });
            let result = match (got, wanted) {
                (Some(got), Some(wanted)) => self.compare(node, name, got, wanted),
                (None, None) => Ok(false),
                _ => {
                    Err(LockstepError::Failed(format!("only one side has written `{node}.{name}`")))
                }
            };
            match result {
                Ok(is_telling) => {
                    let tensor = evidence.tensors.entry(format!("{node}.{name}")).or_default();
                    tensor.is_telling |= is_telling;
                    tensor.is_float |= got.is_some_and(|got| got.0.dtype().is_float());
                    if let (Part::Field, Some(initial)) = (part, &expected.initial) {
                        tensor.start = initial.field(node, name).map(|start| start.0.clone());
                    }
                    if let Some((got, wanted)) = got.zip(wanted) {
                        tensor.follow(&got.0, &wanted.0, &self.tolerance_for(&got.0, &wanted.0));
                    }
                }
                Err(error) => {
                    self.first_ports.borrow_mut().get_or_insert_with(|| actual.ports());
                    return Invalid(error);
                }
            }
        }
        Valid
    }

    fn tolerance_for(&self, got: &Tensor, expected: &Tensor) -> Kind {
        let usual = || Kind::for_dtype(got.dtype().coarser(expected.dtype()));
        self.tolerance.as_ref().map_or_else(usual, |tolerance| tolerance.0.clone())
    }

    /// Compares one tensor of the two sides. If they match, it gives whether that proves anything.
    fn compare(
        &self,
        node: &str,
        tensor: &str,
        got: &HostData,
        expected: &HostData,
    ) -> Result<bool, LockstepError> {
        let (got, expected, all) = (&got.0, &expected.0, TensorFilter::default());
        let tolerance = self.tolerance_for(got, expected);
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
        let options = terminal::fitted(&Config::current().print);
        let drawing =
            draw_diff(tensor, got, expected, &tolerance, &all, &options).unwrap_or_default();
        let line = |pattern| format!("pattern: {}\n", pattern_text(pattern, got.shape()));
        let patterns: String = diagnose(got, expected, &tolerance).into_iter().map(line).collect();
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
