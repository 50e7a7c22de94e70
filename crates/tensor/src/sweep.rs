//! The kinds of values that a check sweeps. What a seed gives here is stored in saved cases, so it
//! never changes.

use strum::VariantArray;

use crate::real::Format;
use crate::{DType, Distribution, Layout, Source, Tensor};

/// A kind of random values. In an integer dtype they are scaled by 100 where they would be under 1,
/// rounded and clamped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, VariantArray)]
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
    /// Whole numbers from 1 to 8, whose sums are exact. They are drawn smaller where a sum would not be.
    Counts,
    /// The same, of either sign.
    SignedCounts,
    /// Zeros of both signs, among values that are often all of one sign.
    Zeros,
    /// Rows and aligned blocks that are all zero, among uniform values.
    ZeroBlocks,
    /// Rows and aligned blocks whose values are all equal.
    EqualBlocks,
    /// Multiples of a half from -2 to 2, which tie in comparisons and in rounding.
    Halves,
    /// Zeros, but for one or two values a row.
    Sparse,
    /// Subnormal values, among uniform ones. An integer dtype gets `AllBits`.
    Subnormal,
    /// Integers with every bit random, and the ends of the dtype. A float dtype gets `Uniform`.
    AllBits,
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
    pub const ALL: &[Self] = Self::VARIANTS;
}

pub(crate) fn draw(seed: u64, distribution: Distribution, len: usize) -> Vec<f64> {
    let (layout, mut values) =
        (Layout::row_major(&[len]).expect("the caller has checked the shape"), vec![0.0; len]);
    Source::Random { seed, distribution }.fill(
        DType::F64,
        &layout,
        bytemuck::cast_slice_mut(&mut values),
    );
    values
}

/// Integers over the whole of a dtype. Each time that they are made `smaller`, they lose a third of their bits.
fn all_bits((seed, smaller): (u64, u8), layout: &Layout, dtype: DType) -> Tensor {
    let range = dtype.integers().expect("it is an integer dtype");
    let bits = 8 * dtype.size() as u32;
    let kept = (0..smaller).fold(bits, |kept, _| (kept - kept.div_ceil(3)).max(1));
    let ends = [*range.start(), *range.end(), range.end() / 2 + 1, (*range.start()).max(-1)];
    let shares = draw(seed, Distribution::Uniform(0.0, 1.0), 3 * layout.len());
    // In a quarter of the tensors, all share their upper bits, so that a float cannot tell them apart.
    let common = Some(draw(!seed, Distribution::Uniform(0.0, 4.0), 1)[0])
        .filter(|&share| share < 1.0 && bits >= 32);
    Tensor::from_bits(layout.shape(), dtype, |at| {
        let [pick, high, low] = shares.as_chunks().0[at];
        let (pick, high) =
            common.map_or((pick, high), |common| (1.0, (common + high * 2f64.powi(-26)).fract()));
        let [high, low] = [high, low].map(|share| (share * 2f64.powi(32)) as i128);
        let random = range.start() + ((high << 32 | low) >> (64 - bits));
        // One in eight is an end.
        (ends.get((32.0 * pick) as usize).copied().unwrap_or(random) >> (bits - kept)) as u64
    })
}

/// Gives values from -1 to 1 the structure of a kind that has one. They lie in rows of `len`.
fn arrange(values: Values, elements: &mut [f64], len: usize, (seed, least): (u64, f64)) {
    let shares = |salt: u64, count| draw(seed ^ salt << 32, Distribution::Uniform(0.0, 1.0), count);
    let (style, mut picks) = (shares(1, 1)[0], shares(2, elements.len()).into_iter());
    // With nothing but subnormals, zeros would be a right answer too.
    let ordinary = elements.last().copied().filter(|_| values == Values::Subnormal);
    let rows = elements.chunks_mut(len.max(1));
    for (row, of_row) in rows.zip(shares(3, picks.len() / len.max(1))) {
        let picks = Vec::from_iter(picks.by_ref().take(row.len()));
        match values {
            Values::Zeros => {
                for (x, pick) in row.iter_mut().zip(picks) {
                    // A maximum or minimum is a zero only among values of one sign.
                    let sign = [-1.0, *x, 1.0, -1.0][(4.0 * style) as usize % 4];
                    *x = if pick < 0.4 { 0.0 } else { *x }.copysign(sign);
                }
            }
            Values::ZeroBlocks | Values::EqualBlocks => {
                let block = if of_row < 0.3 { row.len() } else { 4 << (7.0 * style) as usize };
                for (block, pick) in row.chunks_mut(block).zip(picks.into_iter().step_by(block)) {
                    // Eighths add up exactly.
                    let level = if values == Values::ZeroBlocks {
                        0.0
                    } else {
                        (8.0 * block[0]).round() / 8.0
                    };
                    if pick < 0.6 {
                        block.fill(level);
                    }
                }
            }
            Values::Sparse => {
                let kept = [of_row, picks[0]].map(|share| (share * row.len() as f64) as usize);
                let others = row.iter_mut().enumerate().filter(|(at, _)| !kept.contains(at));
                others.for_each(|(_, x)| *x = 0.0);
            }
            _ => {
                let tiny =
                    row.iter_mut().zip(picks).filter(|(_, pick)| of_row < 0.3 || *pick < 0.5);
                tiny.for_each(|(x, _)| {
                    *x = (least * libm::exp2(-0.1 - 7.0 * x.abs())).copysign(*x)
                });
            }
        }
    }
    elements.last_mut().zip(ordinary).into_iter().for_each(|(last, ordinary)| *last = ordinary);
}

/// A tensor of `values`, in f64 unless that cannot hold them. Each time that it is made `smaller`, the exponent of its scale
/// drops by a third, or by 3 if that is more.
pub fn sweep_values(
    values: Values,
    special: Option<(Special, Placement)>,
    (seed, smaller): (u64, u8),
    layout: &Layout,
    dtype: DType,
) -> Tensor {
    let format = Format::of(dtype);
    if matches!(values, Values::AllBits | Values::Subnormal)
        && format.is_none()
        && dtype != DType::Bool
    {
        return all_bits((seed, smaller), layout, dtype);
    }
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

    // Counts stay whole: they become 1 or 2, then 1, and then ever more of them become 0.
    let is_count = matches!(values, Values::Counts | Values::SignedCounts);
    let scale = if is_count { 1.0 } else { scale };
    let count = |x: f64| match smaller {
        0 | 1 => (x.abs() * if smaller == 0 { 8.0 } else { 2.0 }).ceil().max(1.0),
        _ => f64::from(x.abs() <= libm::ldexp(1.0, 4 - 2 * i32::from(smaller))),
    };

    let distribution = match values {
        Values::Normal => Distribution::Normal { mean: 0.0, std: 1.0 },
        _ => Distribution::Uniform(-1.0, 1.0),
    };
    let shape = |x: f64| match values {
        Values::Integers => (8.5 * x).round().clamp(-8.0, 8.0) + 0.0,
        Values::Positive => unit * x.abs(),
        Values::Negative => -unit * x.abs(),
        Values::Small => unit * x / 512.0,
        Values::Offset => offset + x,
        Values::NegativeOffset => x - offset,
        Values::LogSpaced => libm::exp2(20.0 * x.abs() - 10.0).copysign(x),
        Values::NearLimits => (greatest * (0.5 + 0.5 * x.abs())).copysign(x),
        Values::Counts => count(x),
        Values::SignedCounts => count(x).copysign(x) + 0.0,
        Values::Halves => (4.5 * x).round().clamp(-4.0, 4.0) / 2.0 + 0.0,
        _ => unit * x,
    };
    let len = layout.shape().last().copied().unwrap_or(1);
    let least = format.map_or(0.0, Format::least_normal);
    let mut elements: Vec<f64> = match dtype {
        DType::Bool => draw(seed, Distribution::Bernoulli(0.5), layout.len()),
        _ => {
            let mut elements = draw(seed, distribution, layout.len());
            use Values::{EqualBlocks, Sparse, Subnormal, ZeroBlocks, Zeros};
            if matches!(values, Zeros | ZeroBlocks | EqualBlocks | Sparse | Subnormal) {
                arrange(values, &mut elements, len, (seed, least));
            }
            elements.into_iter().map(|x| (shape(x) * scale).clamp(-greatest, greatest)).collect()
        }
    };
    if format.is_none() && dtype.integers().is_some_and(|range| *range.start() == 0) {
        elements.iter_mut().for_each(|x| *x = x.abs());
    }

    if let Some((special, placement)) = special.filter(|_| format.is_some() && !elements.is_empty())
    {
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
