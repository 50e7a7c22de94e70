//! What becomes of a case that fails: its report, and its place among the saved cases.

use std::path::PathBuf;

use super::case::Case;
use super::judge::{Judge, Reason};
use super::plan::Plan;
use super::report::{self, Defect};
use super::run::{KERNEL, defect};
use super::{CheckFailure, FailureKind, Pattern, clues, saved};
use crate::experiment::{Counterexample, ExecutionOutcome};
use crate::{Config, sim};

/// The sweep in which a case failed.
pub(super) struct Scene<'a> {
    pub judge: &'a Judge<'a>,
    pub sweep: &'a [Case],
    /// What was wrong before shrinking, and where that case came from.
    pub first: Option<&'a Defect>,
    pub origin: String,
    /// The simulator ran no kernel in any case.
    pub is_idle: bool,
}

/// Saves the smallest case, and writes its report.
pub(super) fn failure(
    plan: &Plan,
    config: &Config,
    smallest: &Counterexample<Case, Reason>,
    Scene { judge, sweep, first, origin, is_idle }: Scene,
    save_in: Option<PathBuf>,
) -> CheckFailure {
    let (case, culprit) = (&smallest.input, &smallest.validation.implementation);
    let defect = defect(&smallest.validation).expect("a failure has a defect");
    let mut lines = vec![format!("check `{}` fails for {}", plan.name, case.brief(plan))];
    lines.extend(case.describe(plan));
    lines.push(match defect.kind {
        FailureKind::Disagreement => format!("{culprit} differs from {KERNEL} in {}", defect.text),
        _ if culprit != KERNEL => format!("in {culprit}, {}", defect.text),
        _ => defect.text.clone(),
    });
    if is_idle && defect.kind == FailureKind::NeverWritten {
        lines.push("no kernel ran: the launcher launched none, or only with no cubes".into());
    }
    let prepared = judge.prepare(case);
    let inputs = if let ExecutionOutcome::Value(prepared) = &prepared {
        Some(&prepared.inputs)
    } else {
        None
    };
    lines.extend(report::drawings(inputs, defect, config).lines().map(str::to_owned));

    let mut patterns = defect.patterns();
    lines.extend(patterns.iter().map(|pattern| format!("pattern: {pattern}")));
    // Among large values any fault looks small, so only the smallest case can show drift.
    for pattern in first
        .into_iter()
        .flat_map(Defect::patterns)
        .filter(|&pattern| pattern != Pattern::RoundingDrift)
    {
        if !patterns
            .iter()
            .any(|known| std::mem::discriminant(known) == std::mem::discriminant(&pattern))
        {
            lines.push(format!("pattern before shrinking: {pattern}"));
            patterns.push(pattern);
        }
    }
    let is_past_a_bound = defect.kind == FailureKind::WrongValues && plan.tolerance.is_none();
    if is_past_a_bound && judge.drops_bounds(case) {
        lines.push("the reference's bounds do not follow from its inputs; if it computes in f64 through `.value()`, compute in `Real`, or add `.tolerance(..)`".into());
    } else if is_past_a_bound && patterns.contains(&Pattern::RoundingDrift) {
        lines.extend(clues::worse_case(plan, judge, sweep, defect).into_iter().flatten());
        lines.push("if the kernel computes in a narrower type on purpose, declare it with `.accumulator(..)` or `.operand_precision(..)`".into());
    }
    if defect.kind == FailureKind::Disagreement
        && plan.tolerance.is_none()
        && plan.reference.is_none()
    {
        lines
            .push("with no `.reference(..)` and no `.tolerance(..)`, results must be equal".into());
    }
    lines.push(match smallest.trail.len() {
        0 if defect.kind == FailureKind::DeviceLost => {
            format!("found as {origin}, and not shrunk, since the device is lost")
        }
        0 => format!("found as {origin}"),
        _ if smallest.original.brief(plan) == case.brief(plan) => format!("shrunk from {origin}"),
        _ => format!("shrunk from {origin}: {}", smallest.original.brief(plan)),
    });
    if defect.kind != FailureKind::DeviceLost && crate::lost::enter(&case.device.client).is_err() {
        lines.push("shrinking stopped early, since the device is lost".into());
    }
    if smallest.capped {
        lines.push(format!(
            "shrinking stopped after {} tries; raise RUDA_TEST_CHECK_SHRINK_STEPS to go on",
            config.check.shrink_steps
        ));
    }

    let (line, replay) = (case.line(plan), report::replay_command(plan, case, config));
    let saved_in = save_in.and_then(|path| {
        let result = saved::append(&path, &line);
        lines.push(match &result {
            Ok(()) => format!("saved in {}, to run first from now on", path.display()),
            Err(error) => format!("not saved in {}: {error}", path.display()),
        });
        result.ok().map(|()| path)
    });
    let named = inputs
        .iter()
        .flat_map(|inputs| &inputs.tensors)
        .map(|(name, (_, host))| (name.clone(), host.0.clone()));
    lines.extend(defect.diff.as_ref().and_then(|diff| diff.save(Some(named.collect()))));
    lines.push(format!("replay: {replay}"));
    if sim::Profile::of(&case.device.client).is_none() {
        lines.push("add CUBECL_DEBUG_LOG=stdout to that, to see the generated code".into());
    }
    let dims =
        plan.dims.iter().zip(&case.dims).map(|((name, _), &size)| (name.clone(), size)).collect();
    CheckFailure {
        kind: defect.kind,
        case: line,
        dims,
        patterns,
        replay,
        saved_in,
        report: lines.join("\n"),
    }
}
