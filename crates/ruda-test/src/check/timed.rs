//! One case of a check, as something to time.

use std::rc::Rc;

use super::case::Case;
use super::launch::Made;
use super::plan::{Plan, position};
use super::{CheckError, Values, run};
use crate::timing::Workload;
use crate::{Config, TestOutcome, ValidationResult};

/// Judges the case as a sweep would. Long sums of both signs prove nothing, so then one sign is
/// tried.
fn validate(plan: &Plan, mut case: Case) -> TestOutcome {
    let config = Config::current();
    let mut result = run::run(plan, &config, Some(case.clone()));
    if matches!(&result, Err(CheckError::NothingRan(summary)) if summary.refused.is_empty()) {
        prefer(plan, &mut case, Values::Positive);
        result = run::run(plan, &config, Some(case));
    }
    match result {
        Ok(_) => ValidationResult::Pass.into(),
        Err(CheckError::NotRun(why)) => TestOutcome::CompileError(why),
        Err(CheckError::NothingRan(summary)) if !summary.refused.is_empty() => {
            TestOutcome::CompileError(summary.to_string())
        }
        Err(error) => ValidationResult::Error(error.to_string().into()).into(),
    }
}

fn prefer(plan: &Plan, case: &mut Case, values: Values) {
    for (choice, (_, declared)) in case.operands.iter_mut().zip(&plan.operands) {
        if plan.values_of(declared).contains(&values) {
            choice.values = values;
        }
    }
}

#[track_caller]
pub(super) fn workload<'a>(mut plan: Plan<'a>, sizes: &[(&str, usize)]) -> Workload<'a> {
    let context = format!("check `{}`", plan.name);
    crate::or_panic(&context, plan.validate());
    let client = plan.devices.get_or_insert_with(|| vec![crate::client()])[0].clone();
    plan.devices = Some(vec![client.clone()]);
    let mut case = Case::simplest(&plan, client.clone().into());
    for &(name, size) in sizes {
        case.dims[crate::or_panic(
            &context,
            position(&plan.dims, name).ok_or(format!("it has no dim `{name}`")),
        )] = size;
    }
    let is_unset = |(name, all): &&(String, super::Sizes)| {
        all.swept().len() > 1 && sizes.iter().all(|(given, _)| given != name)
    };
    if let Some((name, _)) = plan.dims.iter().find(is_unset) {
        panic!("{context}: give the dim `{name}` a size");
    }
    assert!(case.meets_constraints(&plan), "{context}: a constraint rules out {sizes:?}");
    crate::or_panic(&context, case.check_size(&plan));
    prefer(&plan, &mut case, Values::Uniform);

    let parameters = [case.settings(&plan), vec![format!("dtype={}", case.dtype)]].concat();
    let (name, plan) = (plan.name.clone(), Rc::new(plan));
    let (launching, timed, mut made) = (plan.clone(), case.clone(), None);
    let launch = move || {
        let made = made.get_or_insert_with(|| Made::new(&launching, &timed, &timed.device.client));
        launching.kernel.as_ref().expect("the plan was validated")(
            &timed.device.client,
            &made.given,
        )
        .map(drop)
    };
    let workload = Workload::checked_by(&name, &client, Box::new(launch), move |launch| {
        match validate(&plan, case) {
            // The first launch makes the tensors.
            TestOutcome::Validated(ValidationResult::Pass) => {
                launch().map_or_else(Into::into, |()| ValidationResult::Pass.into())
            }
            outcome => outcome,
        }
    });
    parameters
        .iter()
        .filter_map(|text| text.split_once('='))
        .fold(workload, |workload, (name, value)| workload.parameter(name, value))
}
