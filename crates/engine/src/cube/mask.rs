//! Sets of the units of a cube.

use std::ops::{BitAnd, BitOr, Range, Sub};

/// The most units in a cube, on any GPU.
pub const MAX_UNITS: usize = 1024;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Mask([u64; MAX_UNITS / 64]);

impl Mask {
    #[inline(always)]
    pub fn range(range: Range<usize>) -> Self {
        Self::below(range.end) - Self::below(range.start)
    }

    /// The first `count` units.
    #[inline(always)]
    pub fn below(count: usize) -> Self {
        Self(std::array::from_fn(|word| {
            let bits = count.saturating_sub(64 * word) as u64;
            if bits < 64 { !(u64::MAX << bits) } else { u64::MAX }
        }))
    }

    /// The units in `range` whose word is not zero.
    #[inline(always)]
    pub fn nonzero(words: &[u32], range: Range<usize>) -> Self {
        let mut mask = Self::default();
        for (word, values) in words[..range.end].chunks(64).enumerate().skip(range.start / 64) {
            mask.0[word] = values
                .iter()
                .enumerate()
                .fold(0, |bits, (at, &value)| bits | u64::from(value != 0) << at);
        }
        mask
    }

    /// Each unit, in order.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let bits = |word: u64| {
            std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)))
                .take_while(|&rest| rest != 0)
                .map(|rest| rest.trailing_zeros() as usize)
        };
        (0..)
            .step_by(64)
            .zip(self.0)
            .flat_map(move |(first, word)| bits(word).map(move |bit| first + bit))
    }

    #[inline(always)]
    pub fn insert(&mut self, unit: usize) {
        self.0[unit / 64] |= 1 << (unit % 64);
    }

    #[inline(always)]
    pub fn contains(&self, unit: usize) -> bool {
        self.0.get(unit / 64).is_some_and(|word| word >> (unit % 64) & 1 == 1)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// From the first unit to past the last.
    #[inline(always)]
    pub fn span(&self) -> Range<usize> {
        let (Some(first), Some(last)) =
            (self.0.iter().position(|&word| word != 0), self.0.iter().rposition(|&word| word != 0))
        else {
            return 0..0;
        };
        64 * first + self.0[first].trailing_zeros() as usize
            ..64 * last + 64 - self.0[last].leading_zeros() as usize
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$a:ident, $b:ident| $word:expr;)*) => {$(
        impl $name for Mask {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(std::array::from_fn(|at| {
                    let ($a, $b) = (self.0[at], other.0[at]);
                    $word
                }))
            }
        }
    )*};
}

operators! {
    BitAnd bitand |a, b| a & b;
    BitOr bitor |a, b| a | b;
    Sub sub |a, b| a & !b;
}
