//! Sets of the units of a cube.

use std::ops::{BitAnd, BitOr, Range, Sub};

/// The most units in a cube, on every GPU that CubeCL supports.
pub(crate) const MAX_UNITS: usize = 1024;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Mask([u64; MAX_UNITS / 64]);

impl Mask {
    pub fn range(range: Range<usize>) -> Self {
        let below = |end: usize, word: usize| match end.saturating_sub(64 * word) {
            64.. => u64::MAX,
            bits => (1 << bits) - 1,
        };
        Self(std::array::from_fn(|word| below(range.end, word) & !below(range.start, word)))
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

    pub fn insert(&mut self, unit: usize) {
        self.0[unit / 64] |= 1 << (unit % 64);
    }

    pub fn contains(&self, unit: usize) -> bool {
        self.0.get(unit / 64).is_some_and(|word| word >> (unit % 64) & 1 == 1)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// From the first unit to past the last.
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

/// The units that are running, in each of the forms that instructions need.
#[derive(Debug, Default)]
pub(super) struct Active {
    pub mask: Mask,
    pub units: Vec<u16>,
    pub span: Range<usize>,
    /// Every unit in the span is active.
    pub dense: bool,
}

impl Active {
    pub fn set(&mut self, mask: Mask) {
        if mask == self.mask {
            return;
        }
        (self.mask, self.span) = (mask, mask.span());
        self.dense = mask.count() == self.span.len();
        self.units.clear();
        if self.dense {
            return self.units.extend(self.span.start as u16..self.span.end as u16);
        }
        for (number, &word) in mask.0.iter().enumerate() {
            let mut rest = word;
            while rest != 0 {
                self.units.push((64 * number) as u16 + rest.trailing_zeros() as u16);
                rest &= rest - 1;
            }
        }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.units.iter().map(|&unit| usize::from(unit))
    }

    /// The active units of each plane that has any.
    pub fn planes(&self, plane_size: usize) -> impl Iterator<Item = &[u16]> {
        self.units.chunk_by(move |a, b| usize::from(a ^ b) < plane_size)
    }
}
