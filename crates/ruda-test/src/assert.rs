//! Comparing a result with its reference.

use ruda_test_records::Tally;
use ruda_test_tensor::{
    CompareError, Comparison, Mismatches, Tensor, TensorFilter, Weakness, draw_diff,
};

use crate::looseness::Looseness;
use crate::running::{self, Diff};
use crate::{Config, Failure, HostData, NoticeCode, Tolerance, ValidationResult, terminal};

/// Compares two tensors and returns what it found. Nothing is printed, and no policy applies.
pub fn compare(
    actual: &HostData,
    expected: &HostData,
    tolerance: &Tolerance,
) -> Result<Comparison, CompareError> {
    running::mark_seen(&actual.0);
    running::mark_seen(&expected.0);
    ruda_test_tensor::compare(&actual.0, &expected.0, &tolerance.0, &TensorFilter::default())
}

/// Compares two tensors of one shape, in any dtypes and layouts.
///
/// A finite pair passes when `Δ ≤ max(ε, ε·|expected|)`. An infinity matches only the same
/// infinity, and a NaN only a NaN. If either side holds integers or bools, the values must be
/// equal. A pass that an all-zero output would have earned too comes with a notice on stderr.
///
/// ```
/// use ruda_test::{HostData, assert_equals_approx};
///
/// let actual = HostData::from_vec([2], vec![1.0f32, 2.0005]);
/// let expected = HostData::from_vec([2], vec![1.0f64, 2.0]);
/// assert_equals_approx(&actual, &expected, 1e-3).as_test_outcome().enforce();
/// ```
#[track_caller]
pub fn assert_equals_approx(
    actual: &HostData,
    expected: &HostData,
    epsilon: impl Into<f64>,
) -> ValidationResult {
    assert_equals_within(actual, expected, &Tolerance::epsilon(epsilon))
}

/// [`assert_equals_approx`] on part of the tensors, such as `vec![0..1, 0..3]`.
///
/// A filter of the wrong rank, or one that selects nothing, gives [`ValidationResult::Error`].
#[track_caller]
pub fn assert_equals_approx_in_slice(
    actual: &HostData,
    expected: &HostData,
    epsilon: impl Into<f64>,
    filter: impl Into<TensorFilter>,
) -> ValidationResult {
    validate(actual, expected, &Tolerance::epsilon(epsilon), &filter.into())
}

/// [`assert_equals_approx`] under any [`Tolerance`].
#[track_caller]
pub fn assert_equals_within(
    actual: &HostData,
    expected: &HostData,
    tolerance: &Tolerance,
) -> ValidationResult {
    validate(actual, expected, tolerance, &TensorFilter::default())
}

/// Panics, under every policy, unless `Δ ≤ atol + rtol·|expected|` with the defaults of the
/// coarser of the two dtypes.
///
/// | dtype | rtol | atol |
/// |---|---|---|
/// | f64 | 1e-7 | 1e-7 |
/// | f32 | 1.3e-6 | 1e-5 |
/// | f16 | 1e-3 | 1e-5 |
/// | bf16 | 1.6e-2 | 1e-5 |
/// | e4m3 | 2⁻³ | 2⁻⁹ |
/// | e5m2 | 2⁻² | 2⁻¹⁶ |
#[track_caller]
pub fn assert_close(actual: &HostData, expected: &HostData) {
    let dtype = actual.0.dtype().coarser(expected.0.dtype());
    let tolerance = Tolerance(ruda_test_tensor::Tolerance::for_dtype(dtype));
    match assert_equals_within(actual, expected, &tolerance) {
        ValidationResult::Pass => {}
        ValidationResult::Fail(failure) => running::fail(failure.report(&Config::current())),
        error => error.as_test_outcome().enforce(),
    }
}

/// The notice for a comparison that passed and proved nothing. `None` if it proved something.
fn weakness(
    comparison: &Comparison,
    [actual, expected]: [&Tensor; 2],
    tolerance: &ruda_test_tensor::Tolerance,
) -> Option<(NoticeCode, String)> {
    Some(match comparison.weakness {
        Some(Weakness::TooLoose) => (
            NoticeCode::ZerosPass,
            format!("{tolerance} is too loose: an all-zero output would pass too"),
        ),
        Some(Weakness::OnlyNan) => (
            NoticeCode::NothingCompared,
            "both tensors hold only NaN, so no number was compared".into(),
        ),
        Some(_) => (
            NoticeCode::NothingCompared,
            format!("shape {:?} is empty, so nothing was compared", actual.shape()),
        ),
        None if actual.is_same_view(expected) => (
            NoticeCode::SelfCompared,
            "a tensor was compared with itself, so nothing was checked".into(),
        ),
        None if running::are_one_result(actual, expected) => (
            NoticeCode::SelfCompared,
            "both tensors are reads of one buffer, with no launch between them".into(),
        ),
        None => return None,
    })
}

#[track_caller]
fn validate(
    actual: &HostData,
    expected: &HostData,
    tolerance: &Tolerance,
    filter: &TensorFilter,
) -> ValidationResult {
    running::mark_seen(&actual.0);
    running::mark_seen(&expected.0);
    let (actual, expected, tolerance) = (&actual.0, &expected.0, &tolerance.0);
    let (print, place) = (Config::current().print, std::panic::Location::caller());
    let note_failure = || running::note_unenforced(format!("the comparison at {place} failed"));
    let comparison = match ruda_test_tensor::compare(actual, expected, tolerance, filter) {
        Ok(comparison) => comparison,
        Err(error) => {
            note_failure();
            return ValidationResult::Error(error.into());
        }
    };
    if running::is_muted() {
        let fail = |mismatches: Mismatches| ValidationResult::Fail(mismatches.into());
        return comparison.mismatches.map_or(ValidationResult::Pass, fail);
    }
    if print.enabled
        && let Some(drawing) =
            draw_diff("diff", actual, expected, tolerance, filter, &terminal::fitted(&print))
    {
        terminal::show(&drawing);
    }
    let weakness = weakness(&comparison, [actual, expected], tolerance);
    let start = running::take_start(actual).and_then(|start| start.select(filter).ok());
    let survivor = || {
        let (mut looseness, expected) = (Looseness::default(), expected.select(filter).ok()?);
        looseness.add(actual.dtype(), (&expected, tolerance), start.as_ref());
        let (code, fact) = looseness.notice()?;
        Some((code, format!("under {tolerance}, the result {fact}")))
    };
    let fact =
        comparison.mismatches.is_none().then(|| weakness.clone().or_else(survivor)).flatten();

    let diff =
        || Diff { filter: filter.clone(), ..Diff::new("result", actual, expected, tolerance) };
    let explanation = (print.chain && comparison.mismatches.is_some())
        .then(|| running::explanation(&diff()))
        .flatten();
    let explained = explanation.as_ref().map_or(String::new(), |text| format!("{text}\n"));
    running::compared(|| match (&comparison.mismatches, weakness) {
        (Some(mismatches), _) => {
            running::failed(&format!("{mismatches}\n{explained}at {place}"), Some(&diff()))
        }
        (None, Some((_, why))) => Tally { vacuous: [(why, 1)].into(), ..Tally::default() },
        (None, None) => Tally { passed: 1, ..Tally::default() },
    });
    if let Some((code, evidence)) = fact {
        running::notice(code, &format!("the comparison at {place}"), evidence);
    }
    let Some(mismatches) = comparison.mismatches else { return ValidationResult::Pass };
    diff().save(running::inputs()).into_iter().for_each(terminal::tell);
    note_failure();
    ValidationResult::Fail(Failure::explained(mismatches, explanation))
}
