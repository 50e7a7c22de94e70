//! Tensors of indices that have a structure. What a seed gives here is stored in saved cases, so it never
//! changes.

use crate::sweep::draw;
use crate::{Distribution, Tensor};

/// A kind of indices into an axis of some length.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Indices {
    /// Each row holds each of its own positions once.
    Permutation,
    /// No two are the same.
    Distinct,
    /// From this to the length, and often one of those two.
    Lengths(usize),
    /// Each row rises from 0 to the length, and often stays level.
    Offsets,
    /// Any index, or often this number.
    Labels(i64),
}

/// A different number under `len` for each share.
fn shuffled(len: usize, shares: &[f64]) -> Vec<f64> {
    let mut all = Vec::from_iter((0..len).map(|number| number as f64));
    for (at, share) in shares.iter().enumerate() {
        all.swap(at, at + below(len - at, *share));
    }
    all.truncate(shares.len());
    all
}

fn below(len: usize, share: f64) -> usize {
    ((share * len as f64) as usize).min(len.saturating_sub(1))
}

impl Indices {
    /// A tensor of them in f64, for an axis of `len`, or why there is none.
    pub fn draw(self, shape: &[usize], len: usize, seed: u64) -> Result<Tensor, String> {
        let (count, row) =
            (shape.iter().product::<usize>(), shape.last().map_or(1, |&row| row.max(1)));
        let [shares, picks] =
            [seed, !seed].map(|seed| draw(seed, Distribution::Uniform(0.0, 1.0), count));
        let pairs = shares.iter().copied().zip(picks);
        let values: Vec<f64> = match self {
            Self::Permutation => {
                shares.chunks(row).flat_map(|shares| shuffled(row, shares)).collect()
            }
            Self::Distinct if count > len => {
                return Err(format!(
                    "{count} different indices do not fit an axis of {len}; make that a `.derived_dim(..)`"
                ));
            }
            Self::Distinct => shuffled(len, &shares),
            Self::Lengths(least) if least > len && count > 0 => {
                return Err(format!("no length of at least {least} fits an axis of {len}"));
            }
            Self::Lengths(least) => {
                let length = |(share, pick): (f64, f64)| {
                    *[least, len]
                        .get(below(5, pick))
                        .unwrap_or(&(least + below(len + 1 - least, share)))
                };
                pairs.map(|pair| length(pair) as f64).collect()
            }
            Self::Offsets if row < 2 && len > 0 => return Err(
                "offsets need one more element than there are segments, and at least one segment"
                    .into(),
            ),
            Self::Offsets => {
                let (mut cuts, mut latest) = (Vec::new(), 0);
                for (share, pick) in pairs {
                    // A cut at an end, or where the last one was, makes an empty segment.
                    latest =
                        *[0, len, latest].get(below(10, pick)).unwrap_or(&below(len + 1, share));
                    cuts.push(latest);
                }
                for cuts in cuts.chunks_mut(row) {
                    (cuts[0], cuts[row - 1]) = (0, len);
                    cuts.sort_unstable();
                }
                cuts.into_iter().map(|cut| cut as f64).collect()
            }
            Self::Labels(ignored) => {
                let label = |(share, pick): (f64, f64)| match below(8, pick) {
                    0 | 1 => ignored as f64,
                    _ if len == 0 => ignored as f64,
                    2 => 0.0,
                    3 => len as f64 - 1.0,
                    _ => below(len, share) as f64,
                };
                pairs.map(label).collect()
            }
        };
        Ok(Tensor::from_f64(shape, &values))
    }
}
