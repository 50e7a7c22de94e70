//! How a comparison that passed could have passed a wrong result too.

use ruda_test_tensor::{Tensor, TensorFilter, Tolerance, brief, compare};

/// A tolerance checks little if it allows more than this share of a typical expected value.
const NOTABLE_SHARE: f64 = 0.25;
/// A bound is wide if it is more than this share of the largest expected value.
pub(crate) const WIDE_SHARE: f64 = 0.1;
/// The elements that are looked at before a whole tensor is.
const SAMPLES: usize = 64;

/// Whether `got` can be compared with `expected`, and passes.
pub(crate) fn passes(
    got: &Tensor,
    expected: &Tensor,
    tolerance: &Tolerance,
    filter: &TensorFilter,
) -> bool {
    compare(got, expected, tolerance, filter).is_ok_and(|found| found.mismatches.is_none())
}

/// Whether only the tolerance lets the values that a tensor started with pass.
pub(crate) fn hides_the_change(
    start: &Tensor,
    expected: &Tensor,
    tolerance: &Tolerance,
    filter: &TensorFilter,
) -> bool {
    passes(start, expected, tolerance, filter)
        && !passes(start, expected, &Tolerance::Epsilon(0.0), filter)
}

/// The root mean square of the finite values but 0, if there are any. A few large values among many
/// small ones are checked well, and this follows the large ones.
fn typical(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values = values.filter(|value| value.is_finite() && *value != 0.0);
    let (count, squares) = values.fold((0.0, 0.0), |(count, sum), x| (count + 1.0, sum + x * x));
    (count > 0.0).then(|| f64::sqrt(squares / count))
}

/// Elements that are spread evenly over a tensor.
fn samples(tensor: &Tensor) -> impl Iterator<Item = f64> {
    let len = tensor.layout().len();
    (0..len).step_by(len.div_ceil(SAMPLES).max(1)).filter_map(|mut position| {
        let mut index = tensor.shape().to_vec();
        for extent in index.iter_mut().rev() {
            (*extent, position) = (position % *extent, position / *extent);
        }
        Some(tensor.get(&index)?.to_f64())
    })
}

/// Whether a tensor holds one finite number throughout.
pub(crate) fn is_flat(tensor: &Tensor) -> bool {
    let first = samples(tensor).next();
    samples(tensor).all(|value| Some(value) == first) && {
        let all = tensor.statistics();
        all.nan + all.infinite == 0 && all.finite.is_some_and(|[least, _, most]| least == most)
    }
}

/// The share of the largest expected value that rounding seldom passes, even where the operands were
/// in half precision. Integers have none, nor has fp8, in which one step is far more.
fn rounding_share(got: &Tensor, expected: &Tensor) -> Option<f64> {
    let size = |side: &Tensor| if side.dtype().is_float() { side.dtype().size() } else { 0 };
    match size(got).min(size(expected)) {
        0 | 1 => None,
        2 => Some(0.03),
        _ => Some(0.005),
    }
}

/// How loosely a comparison that passed held its result.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Slack {
    /// It allowed more than [`WIDE_SHARE`].
    pub is_wide: bool,
    /// Its largest error as a share of the largest expected value, if rounding seldom makes one so large.
    pub error: Option<f64>,
}

impl Slack {
    pub fn of(got: &Tensor, expected: &Tensor, tolerance: &Tolerance) -> Self {
        let Some(rounding) = rounding_share(got, expected) else { return Self::default() };
        let share = |largest: &dyn Fn(&Tensor) -> f64| {
            let size = largest(expected);
            let allowed = match tolerance {
                Tolerance::Epsilon(epsilon) => epsilon * size.max(1.0),
                Tolerance::AtolRtol { atol, rtol } => atol + rtol * size,
                Tolerance::PerElement(bounds) => largest(bounds),
                _ => 0.0,
            };
            (size > 0.0 && allowed > rounding * size).then_some((size, allowed / size))
        };
        let sampled = |tensor: &Tensor| {
            samples(tensor).filter(|x| x.is_finite()).fold(0.0, |most, x| x.abs().max(most))
        };
        let whole = |tensor: &Tensor| {
            tensor.statistics().finite.map_or(0.0, |[least, _, most]| most.max(-least))
        };
        let Some((size, allowed)) = share(&sampled).and_then(|_| share(&whole)) else {
            return Self::default();
        };
        let tight = Tolerance::AtolRtol { atol: rounding * size, rtol: 0.0 };
        let found = compare(got, expected, &tight, &TensorFilter::default()).ok();
        let error = found.and_then(|found| found.mismatches).map(|found| found.worst.delta / size);
        Self { is_wide: allowed > WIDE_SHARE, error }
    }
}

/// A notice, if the tolerance has passed an error that is too large for rounding.
pub(crate) fn large_error(
    got: &Tensor,
    expected: &Tensor,
    tolerance: &Tolerance,
    filter: &TensorFilter,
) -> Option<String> {
    let (got, expected) = (got.select(filter).ok()?, expected.select(filter).ok()?);
    let percent = 100.0 * Slack::of(&got, &expected, tolerance).error?;
    Some(format!(
        "{tolerance} passed an error of {percent:.1}% of the largest expected value, which is a lot for rounding"
    ))
}

/// A notice, if the elements that were not `compared` would have failed.
pub(crate) fn outside(
    got: &Tensor,
    expected: &Tensor,
    tolerance: &Tolerance,
    compared: usize,
) -> Option<String> {
    let whole = || compare(got, expected, tolerance, &TensorFilter::default()).ok();
    let found = (compared < got.layout().len()).then(whole)??.mismatches?;
    Some(format!(
        "the slice matches, but {} of the {} elements outside it do not",
        found.count,
        found.compared - compared
    ))
}

/// A notice, if the tolerance is a large share of a typical expected value.
pub(crate) fn coarseness(
    got: &Tensor,
    expected: &Tensor,
    tolerance: &Tolerance,
    filter: &TensorFilter,
) -> Option<String> {
    rounding_share(got, expected)?;
    let if_notable = |size: f64| {
        let share = match *tolerance {
            Tolerance::Epsilon(epsilon) => epsilon.max(epsilon / size),
            Tolerance::AtolRtol { atol, rtol } => atol / size + rtol,
            _ => 0.0,
        };
        (share > NOTABLE_SHARE).then_some((size, share))
    };
    let expected = expected.select(filter).ok()?;
    if_notable(typical(samples(&expected))?)?;
    let (size, share) = if_notable(typical(expected.to_f64().into_iter())?)?;
    Some(format!(
        "{tolerance} allows {:.0}% of a typical expected value, {}, so little is checked",
        100.0 * share,
        brief(size)
    ))
}
