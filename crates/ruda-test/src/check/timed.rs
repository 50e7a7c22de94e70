//! One case of a check, as something to time.

use std::rc::Rc;

use ruda_test_cubecl_host as host;
use ruda_test_tensor::Values;

use super::cases::{Case, Exclusion, settings};
use super::declaration::{Declaration, Sizes, Space, position, validate};
use super::inputs::Inputs;
use super::launch::Made;
use super::run::sweep;
use super::text::{CheckError, Summary};
use crate::or_panic::or_panic;
use crate::timing::Workload;
use crate::{Config, TestOutcome, ValidationResult, running};

/// Judges the case as a sweep would. Long sums of both signs prove nothing, so then one sign is
/// tried. An output that proves nothing at this one size gets a notice, if another proves something.
fn judge(declaration: &Declaration, case: Case) -> TestOutcome {
    let config = Config::current();
    let run = |case| sweep(declaration, &config, Some(case)).map(|(summary, _)| summary);
    let mut result = run(case.clone());
    if matches!(&result, Err(CheckError::NothingRan(summary) | CheckError::Unchecked(summary)) if summary.refused.is_empty())
    {
        result = match (result, run(case.with_values(&declaration.space, Values::Positive))) {
            (first @ Err(CheckError::Unchecked(_)), Err(CheckError::NothingRan(_))) => first,
            (_, second) => second,
        };
    }
    let pass = |summary: &Summary| {
        running::notices(summary.notices());
        ValidationResult::Pass.into()
    };
    match result {
        Ok(summary) => pass(&summary),
        Err(CheckError::Unchecked(summary)) => pass(&summary),
        Err(CheckError::NotRun(why)) => TestOutcome::CompileError(why),
        Err(CheckError::NothingRan(summary)) if !summary.refused.is_empty() => {
            TestOutcome::CompileError(summary.to_string())
        }
        Err(error) => ValidationResult::Error(error.to_string().into()).into(),
    }
}

/// The simplest case, with these sizes.
fn sized(space: &Space, mut case: Case, sizes: &[(&str, usize)]) -> Result<Case, String> {
    for &(name, size) in sizes {
        case.dims[position(&space.dims, name).ok_or(format!("it has no dim `{name}`"))?] = size;
    }
    let is_unset = |(name, all): &&(String, Sizes)| {
        all.swept().len() > 1 && sizes.iter().all(|(given, _)| given != name)
    };
    if let Some((name, _)) = space.dims.iter().find(is_unset) {
        return Err(format!("give the dim `{name}` a size"));
    }
    case = case.with_values(space, Values::Uniform);
    match case.exclusion(space) {
        Some(Exclusion::Constraint) => Err(format!("a constraint rules out {sizes:?}")),
        Some(large @ Exclusion::TooLarge) => Err(large.to_string()),
        _ => Ok(case),
    }
}

#[track_caller]
pub(super) fn workload<'a>(
    mut declaration: Declaration<'a>,
    sizes: &[(&str, usize)],
) -> Workload<'a> {
    let context = format!("check `{}`", declaration.name);
    or_panic(&context, validate(&declaration));
    let client = declaration.devices.as_ref().map_or_else(crate::client, |all| all[0].clone());
    declaration.devices = Some(vec![client.clone()]);
    let declaration = Rc::new(declaration);
    let space = &declaration.space;
    let case =
        or_panic(&context, sized(space, Case::simplest(space, client.clone().into()), sizes));

    let (launching, timed, mut made) = (declaration.clone(), case.clone(), None);
    let launch = move || {
        let (client, kernel) =
            (&timed.device.client, launching.kernel.as_ref().expect("it was validated"));
        let made =
            made.get_or_insert_with(|| Made::new(&Inputs::new(&launching.space, &timed), client));
        (kernel.launch)(client, &made.given).map(drop)
    };
    let (judging, judged) = (declaration.clone(), case.clone());
    let workload =
        Workload::checked_by(&declaration.name, &client, Box::new(launch), move |launch| {
            match judge(&judging, judged) {
                // The first launch makes the tensors.
                TestOutcome::Validated(ValidationResult::Pass) => {
                    let (launched, _) = host::unread_of(launch);
                    launched.map_or_else(Into::into, |()| ValidationResult::Pass.into())
                }
                outcome => outcome,
            }
        });
    let parameters = settings(&case, space).into_iter().chain([("dtype", case.dtype.to_string())]);
    parameters.fold(workload, |workload, (name, value)| workload.parameter(name, value))
}
