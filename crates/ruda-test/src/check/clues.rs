//! What the smallest case hides. A wrong shape fits it by chance, and a gross fault looks like
//! rounding in it. So after a failure, a few more cases are looked at.

use ruda_test_tensor::{Mismatch, TensorFilter, compare};

use super::FailureKind;
use super::case::Case;
use super::judge::{Judge, Reason};
use super::launch::launch;
use super::plan::Plan;
use super::report::Defect;
use crate::experiment::ValidationStatus;

/// A sweep starts with its small cases, and has tried every kind of values by then.
const LOOKED_AT: usize = 48;
/// An error is worth a second case in the report if it is this many times as far past its bound.
const WORSE: f64 = 10.0;

/// How the reference misses the declared shapes, in some small case.
pub(super) fn misshapen_reference(plan: &Plan, judge: &Judge, sweep: &[Case]) -> Option<String> {
    sweep.iter().take(LOOKED_AT).find_map(|case| {
        Some(format!("for {}, {}", case.settings(plan).join(" "), judge.misshapen(case)?))
    })
}

/// The wrong element that is farthest past its bound, among those that a report lists.
fn farthest(defect: &Defect) -> Option<(f64, Mismatch)> {
    let diff = defect.diff.as_ref().filter(|_| defect.kind == FailureKind::WrongValues)?;
    let comparison = compare(&diff.got, &diff.expected, &diff.tolerance, &TensorFilter::default());
    let mismatches = comparison.ok()?.mismatches?;
    let listed = mismatches.first.into_iter().chain([mismatches.worst]);
    listed
        .map(|each| (each.delta / each.allowed, each))
        .filter(|(times, _)| times.is_finite())
        .max_by(|a, b| a.0.total_cmp(&b.0))
}

/// Lines on a small case that is much farther past its bound than `slight` is.
pub(super) fn worse_case(
    plan: &Plan,
    judge: &Judge,
    sweep: &[Case],
    slight: &Defect,
) -> Option<Vec<String>> {
    let (kernel, (least, _)) = (plan.kernel.as_ref()?, farthest(slight)?);
    let judged = sweep.iter().take(LOOKED_AT).filter_map(|case| {
        let launched = crate::experiment::ExecutionOutcome::catch(|| {
            launch(plan, case, &case.device.client, kernel, false)
        });
        match judge.against_reference(case, &judge.prepare(case), &launched) {
            ValidationStatus::Invalid(Reason::Defect(defect)) => Some((case, farthest(&defect)?)),
            _ => None,
        }
    });
    let (case, (times, mismatch)) = judged
        .filter(|(_, (times, _))| *times >= WORSE * least)
        .max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0))?;
    let title = format!("but the error is {times:.0e} times its bound for {}", case.brief(plan));
    Some([vec![title], case.describe(plan), vec![format!("  {mismatch}")]].concat())
}
