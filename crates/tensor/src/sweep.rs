//! The kinds of values that a check sweeps. What a seed gives here is stored in saved cases, so it
//! never changes.

use crate::real::Format;
use crate::{DType, Distribution, Layout, Source, Tensor};

/// A kind of random values. In an integer dtype they are scaled by 100 where they would be under 1,
/// rounded and clamped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Values {
    /// Whole numbers from -8 to 8, with ties and zeros.
    Integers,
    /// From -1 to 1.
    Uniform,
    /// Gaussian, with mean 0 and deviation 1.
    Normal,
    /// From 0 to 1.
    Positive,
    /// From -1 to 0.
    Negative,
    /// Within ±2⁻⁹, where an added ε matters.
    Small,
    /// Within 1 of 1024; in 16 bits or fewer, of 128.
    Offset,
    /// The same, below zero.
    NegativeOffset,
    /// Either sign, with magnitudes spread evenly in log from 2⁻¹⁰ to 2¹⁰.
    LogSpaced,
    /// Either sign, from half the dtype's greatest value up to it.
    NearLimits,
}

/// A value that is not a number, and where to put it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Special {
    /// +inf.
    Infinity,
    /// -inf.
    NegativeInfinity,
    /// NaN.
    NaN,
}

/// Where in one random row a [`Special`] goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Placement {
    First,
    Last,
    Anywhere,
    Row,
}

impl Values {
    /// Every kind, simplest first.
    pub const ALL: &[Self] = {
        use Values::*;
        &[
            Integers,
            Uniform,
            Normal,
            Positive,
            Negative,
            Small,
            Offset,
            NegativeOffset,
            LogSpaced,
            NearLimits,
        ]
    };
}

fn draw(seed: u64, distribution: Distribution, len: usize) -> Vec<f64> {
    let (layout, mut values) =
        (Layout::row_major(&[len]).expect("the caller has checked the shape"), vec![0.0; len]);
    Source::Random { seed, distribution }.fill(
        DType::F64,
        &layout,
        bytemuck::cast_slice_mut(&mut values),
    );
    values
}

/// A tensor of `values`, in f64. Each time that it is made `smaller`, the exponent of its scale
/// drops by a third, or by 3 if that is more.
pub fn sweep_values(
    values: Values,
    special: Option<(Special, Placement)>,
    (seed, smaller): (u64, u8),
    layout: &Layout,
    dtype: DType,
) -> Tensor {
    let format = Format::of(dtype);
    let greatest =
        format.map_or(2f64.powi(8 * dtype.size().min(6) as i32 - 1) - 1.0, Format::greatest);
    let offset = if dtype.size() <= 2 { 128.0 } else { 1024.0 };
    let unit = if format.is_some() { 1.0 } else { 100.0 };
    let size: f64 = match values {
        Values::Offset | Values::NegativeOffset => offset,
        Values::LogSpaced => 1024.0,
        Values::NearLimits => greatest,
        _ => unit,
    };
    let first = libm::ilogb(size);
    let scale = libm::ldexp(
        1.0,
        (0..smaller).fold(first, |exponent, _| exponent - (exponent / 3).max(3)) - first,
    );

    let distribution = match values {
        Values::Normal => Distribution::Normal { mean: 0.0, std: 1.0 },
        _ => Distribution::Uniform(-1.0, 1.0),
    };
    let shape = |x: f64| match values {
        Values::Integers => (8.5 * x).round().clamp(-8.0, 8.0) + 0.0,
        Values::Uniform | Values::Normal => unit * x,
        Values::Positive => unit * x.abs(),
        Values::Negative => -unit * x.abs(),
        Values::Small => unit * x / 512.0,
        Values::Offset => offset + x,
        Values::NegativeOffset => x - offset,
        Values::LogSpaced => libm::exp2(20.0 * x.abs() - 10.0).copysign(x),
        Values::NearLimits => (greatest * (0.5 + 0.5 * x.abs())).copysign(x),
    };
    let mut elements: Vec<f64> = match dtype {
        DType::Bool => draw(seed, Distribution::Bernoulli(0.5), layout.len()),
        _ => draw(seed, distribution, layout.len())
            .into_iter()
            .map(|x| (shape(x) * scale).clamp(-greatest, greatest))
            .collect(),
    };
    if format.is_none() && dtype.integers().is_some_and(|range| *range.start() == 0) {
        elements.iter_mut().for_each(|x| *x = x.abs());
    }

    if let Some((special, placement)) = special.filter(|_| format.is_some() && !elements.is_empty())
    {
        let len = layout.shape().last().copied().unwrap_or(1);
        let anywhere =
            (draw(!seed, Distribution::Uniform(0.0, 1.0), 1)[0] * elements.len() as f64) as usize;
        let row = &mut elements[anywhere / len * len..][..len];
        let part = match placement {
            Placement::First => 0..1,
            Placement::Last => len - 1..len,
            Placement::Anywhere => anywhere % len..anywhere % len + 1,
            Placement::Row => 0..len,
        };
        row[part].fill(match special {
            Special::Infinity => f64::INFINITY,
            Special::NegativeInfinity => f64::NEG_INFINITY,
            Special::NaN => f64::NAN,
        });
    }
    Tensor::from_f64(layout.shape(), &elements)
}

/// A tensor of values from `lo` to `hi`, in f64. Under every second seed, about one in eight is
/// each end itself.
pub fn sweep_range((lo, hi): (f64, f64), seed: u64, layout: &Layout, dtype: DType) -> Tensor {
    let has_ends = draw(!seed, Distribution::Bernoulli(0.5), 1)[0] == 1.0;
    let (lo, hi) = if dtype.is_float() { (lo, hi) } else { (lo.ceil(), hi.floor()) };
    let element = |x: f64| {
        let share = if has_ends { ((x - 0.125) / 0.75).clamp(0.0, 1.0) } else { x };
        let value = if dtype.is_float() {
            lo * (1.0 - share) + hi * share
        } else {
            (lo + share * (hi - lo + 1.0)).floor()
        };
        value.max(lo).min(hi)
    };
    let shares = draw(seed, Distribution::Uniform(0.0, 1.0), layout.len());
    Tensor::from_f64(layout.shape(), &shares.into_iter().map(element).collect::<Vec<_>>())
}
