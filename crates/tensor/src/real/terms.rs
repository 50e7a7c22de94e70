//! What is known of the terms of a sum, in one word, since a reference holds millions of them.

/// How many terms there are, and the power of two that divides them all if each is exact.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    count: [u8; 3],
    grain: i8,
}

/// The grain of a sum with a term that may be off.
const INEXACT: i8 = i8::MIN;
/// Sums of more terms count as this many. By then the bound says nothing in f32.
const MOST: u32 = (1 << 24) - 1;

impl Terms {
    pub const UNKNOWN: Self = Self { count: [1, 0, 0], grain: INEXACT };

    #[inline]
    fn new(count: u32, grain: i8) -> Self {
        let [count @ .., _] = count.min(MOST).to_le_bytes();
        Self { count, grain }
    }

    /// Adding a constant zero rounds nothing, so it is no term.
    #[inline]
    pub fn constant(value: f64, is_exact: bool) -> Self {
        if value == 0.0 && is_exact { Self::new(0, i8::MAX) } else { Self::one(value, is_exact) }
    }

    /// A zero counts too, since a running mean rounds at each of its steps.
    #[inline]
    pub fn one(value: f64, is_exact: bool) -> Self {
        let bits = value.to_bits();
        let lowest = (bits >> 52 & 0x7ff) as i32 - 1075 + (bits | 1 << 52).trailing_zeros() as i32;
        let grain = match () {
            () if !is_exact => INEXACT,
            () if value == 0.0 => i8::MAX,
            () => i8::try_from(lowest).unwrap_or(INEXACT),
        };
        Self::new(1, grain)
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self::new(self.count() + other.count(), self.grain.min(other.grain))
    }

    #[inline]
    pub fn count(self) -> u32 {
        let [low, middle, high] = self.count;
        u32::from_le_bytes([low, middle, high, 0])
    }

    #[inline]
    pub fn grain(self) -> Option<i8> {
        (self.grain != INEXACT).then_some(self.grain)
    }
}
