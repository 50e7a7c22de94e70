//! How a comparison that passed could have passed a wrong result too.

use ruda_test_tensor::{Tensor, TensorFilter, Tolerance, brief, compare};

use crate::HostData;

/// A tolerance checks little if it allows more than this share of a typical expected value.
const NOTABLE_SHARE: f64 = 0.25;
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

/// A notice, if the tolerance is a large share of a typical expected value. In fp8 one step of the
/// format is that large.
pub(crate) fn coarseness(
    got: &Tensor,
    expected: &Tensor,
    tolerance: &Tolerance,
    filter: &TensorFilter,
) -> Option<String> {
    if [got, expected].iter().any(|side| !side.dtype().is_float() || side.dtype().size() == 1) {
        return None;
    }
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
    let (size, share) = if_notable(typical(HostData(expected).to_vec::<f64>().into_iter())?)?;
    Some(format!(
        "{tolerance} allows {:.0}% of a typical expected value, {}, so little is checked",
        100.0 * share,
        brief(size)
    ))
}
