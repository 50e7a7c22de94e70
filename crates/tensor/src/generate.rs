//! The values of a test tensor.
//!
//! Each value is a function of its row-major logical position alone, so it cannot depend on the
//! layout or on how the work is split among threads.
//!
//! The values that a seed gives are a promise to users, pinned by tests. The stream is ChaCha8,
//! keyed by the seed's 8 little-endian bytes and 24 zeros. Element `i` takes its 64-bit word `i`,
//! or words `2i` and `2i + 1` for a normal. Only IEEE arithmetic and `libm` follow, since
//! `rand_distr` and the platform's `ln` and `cos` may change.

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use multiversion::multiversion;
use rayon::prelude::*;

use crate::convert::{RUN, convert, encode_f64};
use crate::layout::unravel;
use crate::minifloat::power_of_two;
use crate::tensor::TASK_ELEMENTS;
use crate::{DType, Layout, Tensor, Value};

/// How random values are spread.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Distribution {
    /// Evenly from the first bound to the second. An integer dtype takes each of its values in
    /// that range, both ends included, equally often.
    Uniform(f64, f64),
    /// 1 with this probability, else 0.
    Bernoulli(f64),
    /// Gaussian.
    Normal {
        /// The centre.
        mean: f64,
        /// The standard deviation.
        std: f64,
    },
}

/// Where the values of a tensor come from.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub enum Source {
    Zeros,
    Arange {
        scale: f64,
    },
    Eye,
    Linspace {
        start: f64,
        end: f64,
    },
    Random {
        seed: u64,
        distribution: Distribution,
    },
    /// The elements of another tensor, in logical order.
    Given(Tensor),
}

/// An argument from which no data can be made.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum DataError {
    #[error("{argument} = {value} must be finite")]
    NotFinite { argument: &'static str, value: f64 },
    #[error("lo = {lo} is above hi = {hi}")]
    Bounds { lo: f64, hi: f64 },
    #[error("no {dtype} lies between lo = {lo} and hi = {hi}")]
    NoInteger { dtype: DType, lo: f64, hi: f64 },
    #[error("p = {0} is outside 0..=1")]
    Probability(f64),
    #[error("std = {0} is negative")]
    Deviation(f64),
    #[error("data has {given} values, but shape {shape:?} holds {needed}")]
    Length { shape: Vec<usize>, needed: usize, given: usize },
    #[error("data[{position}] is NaN, which {dtype} cannot hold")]
    NotANumber { dtype: DType, position: usize },
    #[error("eye needs two axes, but shape {0:?} has fewer")]
    EyeRank(Vec<usize>),
    #[error("an output cannot be broadcast, but strides {0:?} repeat elements")]
    BroadcastOutput(Vec<usize>),
}

fn finite(argument: &'static str, value: f64) -> Result<(), DataError> {
    value.is_finite().then_some(()).ok_or(DataError::NotFinite { argument, value })
}

/// The lowest value of an integer dtype within the bounds, and how many there are.
fn integers_within(dtype: DType, lo: f64, hi: f64) -> Option<(i128, i128)> {
    let range = dtype.integers()?;
    let first = (lo.ceil() as i128).max(*range.start());
    let last = (hi.floor() as i128).min(*range.end());
    Some((first, last.saturating_sub(first).saturating_add(1)))
}

/// A word's top 53 bits, as a number in `0..1`.
#[inline(always)]
fn fraction(word: u64) -> f64 {
    (word >> 11) as i64 as f64 * power_of_two(-53)
}

/// The point `t` of the way from `a` to `b`: exact at both ends, and free of overflow.
#[inline(always)]
fn between(a: f64, b: f64, t: f64) -> f64 {
    (a * (1.0 - t) + b * t).clamp(a.min(b), a.max(b))
}

#[multiversion(targets("x86_64+avx2"))]
fn spread_between(lo: f64, hi: f64, words: &[[u8; 8]; RUN], values: &mut [f64; RUN]) {
    for (value, &word) in values.iter_mut().zip(words) {
        *value = between(lo, hi, fraction(u64::from_le_bytes(word)));
    }
}

impl Source {
    /// Checks the arguments.
    pub(crate) fn check(&self, dtype: DType, layout: &Layout) -> Result<(), DataError> {
        match *self {
            Self::Zeros => Ok(()),
            Self::Arange { scale } => finite("scale", scale),
            Self::Eye if layout.shape().len() < 2 => {
                Err(DataError::EyeRank(layout.shape().to_vec()))
            }
            Self::Eye => Ok(()),
            Self::Linspace { start, end } => finite("start", start).and(finite("end", end)),
            Self::Random { distribution, .. } => distribution.check(dtype),
            Self::Given(ref data) => {
                let (shape, needed, given) = (layout.shape(), layout.len(), data.layout().len());
                if needed != given {
                    return Err(DataError::Length { shape: shape.to_vec(), needed, given });
                }
                if dtype.is_float() || !data.dtype().is_float() {
                    return Ok(());
                }
                match data.values().position(|value| value.to_f64().is_nan()) {
                    Some(position) => Err(DataError::NotANumber { dtype, position }),
                    None => Ok(()),
                }
            }
        }
    }

    /// Fills `target` with the stored elements of `layout`, packed in logical order.
    pub(crate) fn fill(&self, dtype: DType, layout: &Layout, target: &mut [u8]) {
        if layout.is_empty() {
            return;
        }
        let (shape, stored, logical) = (layout.shape(), layout.stored(), layout.dense());
        // Logical positions run on without a jump through the axes after the last broadcast one.
        let whole = shape.iter().zip(stored.shape()).rev().take_while(|(all, kept)| all == kept);
        let run: usize = whole.map(|(extent, _)| extent).product();
        let given = match self {
            Self::Given(data) => data.packed(),
            _ => Default::default(),
        };
        target.par_chunks_mut(run * dtype.size()).enumerate().for_each(|(number, target)| {
            let first = logical.place(&unravel(stored.shape(), number * run));
            let tasks = target.par_chunks_mut(TASK_ELEMENTS * dtype.size()).enumerate();
            tasks.for_each(|(task, target)| {
                self.fill_from(first + task * TASK_ELEMENTS, dtype, layout, &given, target);
            });
        });
    }

    fn fill_from(
        &self,
        first: usize,
        dtype: DType,
        layout: &Layout,
        given: &[u8],
        target: &mut [u8],
    ) {
        match *self {
            Self::Zeros => target.fill(0),
            Self::Arange { scale } => {
                each(first, dtype, target, |position| position as f64 * scale)
            }
            Self::Eye => {
                let &[.., rows, columns] = layout.shape() else { unreachable!("checked") };
                each(first, dtype, target, |at| f64::from(at / columns % rows == at % columns));
            }
            Self::Linspace { start, end } => {
                let steps = (layout.len() - 1).max(1) as f64;
                each(first, dtype, target, |position| between(start, end, position as f64 / steps));
            }
            Self::Random { seed, distribution } => distribution.fill(seed, first, dtype, target),
            Self::Given(ref data) => {
                let size = data.dtype().size();
                let source = &given[first * size..][..target.len() / dtype.size() * size];
                convert(data.dtype(), source, dtype, target);
            }
        }
    }
}

/// Fills `target` with `value` of each position from `first` on, in order.
fn each(first: usize, dtype: DType, target: &mut [u8], mut value: impl FnMut(usize) -> f64) {
    let mut values = [0.0; RUN];
    for (number, target) in target.chunks_mut(RUN * dtype.size()).enumerate() {
        let values = &mut values[..target.len() / dtype.size()];
        for (at, slot) in values.iter_mut().enumerate() {
            *slot = value(first + number * RUN + at);
        }
        encode_f64(dtype, values, target);
    }
}

impl Distribution {
    fn check(self, dtype: DType) -> Result<(), DataError> {
        match self {
            Self::Uniform(lo, hi) => {
                finite("lo", lo).and(finite("hi", hi))?;
                match integers_within(dtype, lo, hi) {
                    _ if lo > hi => Err(DataError::Bounds { lo, hi }),
                    Some((_, ..=0)) => Err(DataError::NoInteger { dtype, lo, hi }),
                    _ => Ok(()),
                }
            }
            Self::Bernoulli(p) if (0.0..=1.0).contains(&p) => Ok(()),
            Self::Bernoulli(p) => Err(DataError::Probability(p)),
            Self::Normal { std, .. } if std < 0.0 => Err(DataError::Deviation(std)),
            Self::Normal { mean, std } => finite("mean", mean).and(finite("std", std)),
        }
    }

    fn fill(self, seed: u64, first: usize, dtype: DType, target: &mut [u8]) {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        let mut stream = ChaCha8Rng::from_seed(key);
        let words_each = if matches!(self, Self::Normal { .. }) { 2 } else { 1 };
        // The stream counts its position in 32-bit halves.
        stream.set_word_pos(first as u128 * words_each * 2);
        match self {
            Self::Uniform(lo, hi) => match integers_within(dtype, lo, hi) {
                Some((lowest, count)) => {
                    for at in 0..target.len() / dtype.size() {
                        let step = (u128::from(stream.next_u64()) * count as u128) >> 64;
                        dtype.store(target, at, dtype.encode(Value::Int(lowest + step as i128)));
                    }
                }
                None => {
                    let (mut words, mut values) = ([[0; 8]; RUN], [0.0; RUN]);
                    for target in target.chunks_mut(RUN * dtype.size()) {
                        stream.fill_bytes(words.as_flattened_mut());
                        spread_between(lo, hi, &words, &mut values);
                        encode_f64(dtype, &values, target);
                    }
                }
            },
            Self::Bernoulli(p) => {
                each(first, dtype, target, |_| f64::from(fraction(stream.next_u64()) < p))
            }
            // The Box-Muller transform.
            Self::Normal { mean, std } => each(first, dtype, target, |_| {
                let radius = (-2.0 * libm::log(1.0 - fraction(stream.next_u64()))).sqrt();
                let angle = std::f64::consts::TAU * fraction(stream.next_u64());
                mean + std * (radius * libm::cos(angle))
            }),
        }
    }
}
