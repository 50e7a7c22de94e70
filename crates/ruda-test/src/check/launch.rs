//! Runs a launcher on one case, and reads back all that it touched.

use cubecl::CompilationError;
use cubecl::client::Client;
use cubecl::server::{LaunchError, ServerError};
use cubecl::std::tensor::TensorHandle;

use super::case::Case;
use super::plan::{Launcher, Plan};
use super::report::Defect;
use super::{FailureKind, Tensors};
use crate::experiment::ExecutionOutcome;
use crate::{HostData, ReadError, TestTensor, Violation, lost, sim};

/// What one launcher did with one case.
pub(super) struct Launched {
    /// In the order declared. Empty if they could not be read.
    pub outputs: Vec<HostData>,
    /// A fault that needs no oracle.
    pub defect: Option<Defect>,
    pub is_rerun: bool,
}

/// The tensors of one case on a device.
pub(super) struct Made {
    /// By operand. One that is in place has none.
    made: Vec<Option<TestTensor>>,
    pub given: Tensors<TensorHandle>,
}

impl Made {
    pub fn new(plan: &Plan, case: &Case, client: &Client) -> Self {
        let params = case.params(plan);
        let make = |at| {
            (case.owner(plan, at) == at)
                .then(|| case.tensor(plan, &params, at, client).generate_test_tensor())
        };
        let made: Vec<Option<TestTensor>> = (0..plan.operands.len()).map(make).collect();
        let tensor = |at| made[case.owner(plan, at)].as_ref().expect("an input owns its memory");
        let named = plan.operands.iter().enumerate().map(|(at, (name, _))| {
            (name.clone(), (tensor(at).handle.clone(), tensor(at).host.clone()))
        });
        let given = Tensors { tensors: named.collect(), params };

        Self { made, given }
    }
}

/// Only the simulator tells a missing feature from a kernel that does not compile.
fn is_missing_feature(error: &ServerError) -> bool {
    match error {
        ServerError::Unwritten { root, .. } => is_missing_feature(root),
        ServerError::Several { errors, .. } => {
            !errors.is_empty() && errors.iter().all(is_missing_feature)
        }
        ServerError::Launch(LaunchError::CompilationError(
            CompilationError::UnsupportedInstruction { .. },
        )) => true,
        _ => false,
    }
}

fn kind_of(violation: &Violation) -> FailureKind {
    match violation {
        Violation::NeverWritten { .. } => FailureKind::NeverWritten,
        Violation::InputChanged { .. } => FailureKind::InputChanged,
        _ => FailureKind::StrayWrite,
    }
}

pub(super) fn launch(
    plan: &Plan,
    case: &Case,
    client: &Client,
    launcher: &Launcher,
    is_rerun: bool,
) -> ExecutionOutcome<Launched> {
    if let Some(dtype) = case.missing_dtype(plan, client) {
        return ExecutionOutcome::Unsupported(format!(
            "{} has no {dtype}",
            crate::device::name_of(client)
        ));
    }
    let failed = |kind, text: String| {
        ExecutionOutcome::Value(Launched {
            outputs: Vec::new(),
            defect: Some(Defect::new(kind, text)),
            is_rerun,
        })
    };
    let unread = |error: ReadError| match error {
        ReadError::DeviceLost(text) => failed(FailureKind::DeviceLost, text),
        error => failed(FailureKind::Launch, error.to_string()),
    };
    if let Err(error) = lost::enter(client) {
        return unread(error);
    }
    let Made { made, given } = Made::new(plan, case, client);
    let result = launcher(client, &given);
    let returned: &[TensorHandle] =
        result.as_ref().ok().and_then(Option::as_deref).unwrap_or_default();
    let handles = || {
        made.iter()
            .flatten()
            .map(|tensor| &tensor.handle.handle)
            .chain(returned.iter().map(|tensor| &tensor.handle))
    };
    // A launcher that gives up half way must not hide a fault in what it did launch.
    match (client.check(handles()), &result) {
        (Err(error), _) if is_missing_feature(&error) => {
            return ExecutionOutcome::Unsupported(crate::read_error::cause(&error));
        }
        (Err(error), _) if error.is_device_poisoned() => return unread(lost::blame(client, error)),
        (_, Err(error @ ReadError::DeviceLost(_))) => return unread(error.clone()),
        (Err(error), _) => {
            let finding =
                handles().find_map(|handle| sim::findings(client, handle).into_iter().next());
            return failed(
                finding.map_or(FailureKind::Launch, |finding| FailureKind::Finding(finding.kind)),
                ReadError::from(error).to_string(),
            );
        }
        (_, Err(ReadError::Refused(reason))) => {
            return ExecutionOutcome::Unsupported(reason.clone());
        }
        (_, Err(error)) => {
            return failed(FailureKind::Launch, format!("the launcher failed: {error}"));
        }
        (Ok(()), Ok(_)) => {}
    }
    let allocates = matches!(result, Ok(Some(_)));
    if allocates && returned.len() != plan.outputs().count() {
        return failed(
            FailureKind::Shape,
            format!(
                "the launcher returned {} outputs, but {} are declared",
                returned.len(),
                plan.outputs().count()
            ),
        );
    }

    let read = || {
        let (mut after, mut defect) = (vec![None; made.len()], None);
        for (at, tensor) in
            made.iter().enumerate().filter(|&(at, _)| !allocates || plan.operands[at].1.has_data())
        {
            let Some(tensor) = tensor else { continue };
            let (host, violations) = tensor.inspect()?;
            if let (Some(first), None) = (violations.first(), &defect) {
                let (kind, tensor) = (kind_of(first), format!("`{}`", plan.operands[at].0));
                defect = Some(Defect::new(
                    kind,
                    ReadError::Violations { tensor, violations }.to_string(),
                ));
            }
            after[at] = Some(host);
        }
        let outputs = match allocates {
            true => returned
                .iter()
                .map(|tensor| HostData::read(client, tensor))
                .collect::<Result<_, _>>()?,
            false => {
                plan.outputs().filter_map(|(at, _)| after[case.owner(plan, at)].clone()).collect()
            }
        };
        Ok(Launched { outputs, defect, is_rerun })
    };
    read().map_or_else(unread, ExecutionOutcome::Value)
}
