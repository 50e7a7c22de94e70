//! Comparing a result with its reference.

use ruda_test_records::Tally;
use ruda_test_tensor::{CompareError, Comparison, Mismatches, TensorFilter, Weakness, draw_diff};

use crate::running::{self, Diff, Look};
use crate::{
    Config, Failure, HostData, TestOutcome, Tolerance, ValidationResult, leniency, terminal,
};

/// Compares two tensors and returns what it found. Nothing is printed, and no policy applies.
pub fn compare(
    actual: &HostData,
    expected: &HostData,
    tolerance: &Tolerance,
) -> Result<Comparison, CompareError> {
    hand_over([actual, expected]);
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
    let tolerance = Tolerance(ruda_test_tensor::Tolerance::for_dtype(
        actual.0.dtype().coarser(expected.0.dtype()),
    ));
    match assert_equals_within(actual, expected, &tolerance) {
        ValidationResult::Pass => {}
        ValidationResult::Fail(failure) => running::fail(failure.report(&Config::current())),
        ValidationResult::Error(error) => {
            TestOutcome::from(ValidationResult::Error(error)).enforce()
        }
    }
}

fn hand_over(tensors: [&HostData; 2]) {
    tensors.iter().for_each(|tensor| running::looks_at(&tensor.0, Look::HandsOver));
}

#[track_caller]
fn validate(
    actual: &HostData,
    expected: &HostData,
    tolerance: &Tolerance,
    filter: &TensorFilter,
) -> ValidationResult {
    let is_circular = running::has_only_taken(&actual.0);
    let is_repeat = running::have_one_lineage([&actual.0, &expected.0]);
    let has_flat_inputs = running::is_of_flat_inputs(&actual.0);
    hand_over([actual, expected]);
    let (actual, expected, tolerance) = (&actual.0, &expected.0, &tolerance.0);
    let (print, place) = (Config::current().print, std::panic::Location::caller());
    let hand_back = || running::hands_back(format!("the comparison at {place} failed"));
    let comparison = match ruda_test_tensor::compare(actual, expected, tolerance, filter) {
        Ok(comparison) => comparison,
        Err(error) => {
            hand_back();
            return ValidationResult::Error(error.into());
        }
    };
    if running::is_muted() {
        let fail = |mismatches: Mismatches| ValidationResult::Fail(mismatches.into());
        return comparison.mismatches.map_or(ValidationResult::Pass, fail);
    }
    if print.enabled
        && let Some(drawing) = draw_diff(
            "diff",
            actual,
            expected,
            tolerance,
            filter,
            &terminal::fitted(print.options()),
        )
    {
        terminal::show(&drawing);
    }
    let weakness = comparison.weakness.map(|weakness| match weakness {
        Weakness::TooLoose => {
            format!("{tolerance} is too loose: an all-zero output would pass too")
        }
        Weakness::OnlyNan => "both tensors hold only NaN, so no number was compared".into(),
        _ => format!("shape {:?} is empty, so nothing was compared", actual.shape()),
    });
    let itself = || "a tensor was compared with itself, so nothing was checked".into();
    let weakness = weakness.or_else(|| actual.is_same_view(expected).then(itself));
    let start = running::take_start(actual);
    let doubt = weakness.clone().or_else(|| match start {
        _ if comparison.mismatches.is_some() => None,
        _ if is_circular => Some("the test took values from the result and none from an input, so the expected values may come from the result itself".into()),
        _ if is_repeat => Some("the same launches made both tensors of the same inputs, so the same wrong value passes".into()),
        _ if has_flat_inputs && leniency::is_flat(expected) => Some("each input and the expected tensor hold one value throughout, so a wrong index would pass".into()),
        Some(start) if leniency::hides_the_change(&start, expected, tolerance, filter) => {
            Some(format!(
                "{tolerance} is too loose: the values that the tensor started with would pass too"
            ))
        }
        _ => leniency::coarseness(actual, expected, tolerance, filter)
            .or_else(|| leniency::large_error(actual, expected, tolerance, filter))
            .or_else(|| leniency::outside(actual, expected, tolerance, comparison.compared)),
    });
    doubt.iter().for_each(|why| terminal::notice(format_args!("{why} ({place})")));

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
        (None, Some(why)) => Tally { vacuous: [(why, 1)].into(), ..Tally::default() },
        (None, None) => Tally { passed: 1, ..Tally::default() },
    });
    let Some(mismatches) = comparison.mismatches else { return ValidationResult::Pass };
    diff().save(running::inputs()).into_iter().for_each(terminal::notice);
    hand_back();
    ValidationResult::Fail(Failure::explained(mismatches, explanation))
}
