//! Ramps that stand for pointers and for negative numbers.
//!
//! Their arithmetic wraps as the machine's does. A result is kept as long as its low word does not wrap between two units.

use super::ramp::{Form, Grid, Ramp};
use crate::program::{Op, Scalar};

/// A ramp in the low word, under a high word that all units share. A value of 32 bits has 0 there.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lifted {
    pub low: Ramp,
    pub high: u32,
}

impl Lifted {
    #[inline(always)]
    fn first(self) -> u64 {
        u64::from(self.high) << 32 | u64::from(self.low.first)
    }

    #[inline(always)]
    fn uniform(self) -> Option<u64> {
        self.low.is_uniform().then(|| self.first())
    }

    /// What each unit has beyond the first unit's value.
    #[inline(always)]
    fn rise(self) -> Ramp {
        Ramp { first: 0, last: self.low.last - self.low.first, ..self.low }
    }

    /// The bits that may be set in any unit's value.
    #[inline(always)]
    fn possible_bits(self) -> u64 {
        let changing =
            u32::MAX.checked_shr((self.low.first ^ self.low.last).leading_zeros()).unwrap_or(0);
        let fixed = (self.low.across | self.low.down).trailing_zeros();
        self.first() | u64::from(changing) >> fixed << fixed
    }

    /// The same number in 64 bits, unless it is signed and its units differ in sign.
    #[inline(always)]
    pub fn widened(self, from: Scalar) -> Option<Self> {
        if from != Scalar::I32 {
            return Some(self);
        }
        let [first, last] = [self.low.first, self.low.last].map(|word| (word as i32 >> 31) as u32);
        (first == last).then_some(Self { high: first, ..self })
    }

    /// The result of an integer operation with its high word, if it needs no row.
    #[inline(always)]
    pub fn apply(op: Op, ty: Scalar, a: Self, b: Self, grid: Grid) -> Option<(Form, u32)> {
        let scaled = |ramp: Self, by: u64| {
            Some((ramp.first().wrapping_mul(by), ramp.rise().times(by.try_into().ok()?)?))
        };
        let sum = || Some((a.first().wrapping_add(b.first()), a.rise().plus(b.rise())?));
        let (first, rise) = match op {
            Op::Add => sum()?,
            // Compilers write a sum whose terms share no bit as `or`.
            Op::Or | Op::Xor if a.possible_bits() & b.possible_bits() == 0 => sum()?,
            Op::And if a.possible_bits() & !b.uniform()? == 0 => (a.first(), a.rise()),
            Op::Sub => (a.first().wrapping_sub(b.first()), a.rise().minus(b.rise())?),
            Op::Mul if a.low.is_uniform() => scaled(b, a.first())?,
            Op::Mul => scaled(a, b.uniform()?)?,
            Op::ShiftLeft => scaled(a, 1 << (b.uniform()? % u64::from(ty.bits())))?,
            Op::Less | Op::LessOrEqual => {
                let (a, b) = (a.widened(ty)?, b.widened(ty)?);
                let order = if ty.is_signed() {
                    (a.high as i32).cmp(&(b.high as i32))
                } else {
                    a.high.cmp(&b.high)
                };
                let bound = || b.low.plus(Ramp::uniform((op == Op::LessOrEqual).into()));
                return match order.is_eq() {
                    true => Some((a.low.less(bound()?, grid)?, 0)),
                    false => Some((Form::Ramp(Ramp::uniform(order.is_lt().into())), 0)),
                };
            }
            _ => return None,
        };
        Some((Form::Ramp(rise.plus(Ramp::uniform(first as u32))?), (first >> 32) as u32))
    }
}
