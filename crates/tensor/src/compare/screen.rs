//! A fast test that every pair of a tile passes.
//!
//! It may say no of a tile that passes, which is then judged exactly, but never yes of one that
//! fails. Floats of up to 32 bits are screened in f32 against a bound that errs low: its terms are
//! shrunk by more than the three roundings can add, and `<` covers the absolute error of
//! subnormals. A NaN, or an infinity on one side only, makes every `<` false.

use multiversion::multiversion;

use crate::DType;
use crate::convert::widen_f32;
use crate::tolerance::{Linear, Rule};

/// 1 - 2⁻²⁰: eight times f32's epsilon.
const SHRINK: f64 = 1.0 - 1.0 / (1 << 20) as f64;

pub(super) enum Screen {
    /// Two floats of up to 32 bits, and a bound whose terms are all values of f32.
    Narrow([DType; 2], Linear),
    Wide(Linear),
    /// Equal integers pass.
    SameBytes,
    Never,
}

impl Screen {
    pub fn new(rule: Rule, got: DType, expected: DType) -> Self {
        let below = |x: f64| f64::from(((x * SHRINK) as f32).next_down().max(0.0));
        match rule {
            Rule::Linear(Linear { floor, atol, rtol })
                if got.size() <= 4 && expected.size() <= 4 =>
            {
                let lower = Linear { floor: below(floor), atol: below(atol), rtol: below(rtol) };
                Self::Narrow([got, expected], lower)
            }
            Rule::Linear(linear) if got == expected => Self::Wide(linear),
            Rule::Integer if got == expected => Self::SameBytes,
            _ => Self::Never,
        }
    }

    pub fn clears(&self, got: &[u8], expected: &[u8], scratch: &mut [Vec<f32>; 2]) -> bool {
        match *self {
            Self::Narrow(dtypes, linear) => {
                let [a, e] = scratch;
                narrow(widen_f32(dtypes[0], got, a), widen_f32(dtypes[1], expected, e), linear)
            }
            Self::Wide(linear) => wide(got, expected, linear),
            Self::SameBytes => got == expected,
            Self::Never => false,
        }
    }
}

macro_rules! all_within {
    ($name:ident, $float:ty, $count:ty) => {
        #[multiversion(targets("x86_64+avx2"))]
        fn $name(got: &[u8], expected: &[u8], linear: Linear) -> bool {
            let [floor, atol, rtol] = [linear.floor, linear.atol, linear.rtol].map(|x| x as $float);
            let mut doubts: $count = 0;
            for (&a, &e) in got.as_chunks().0.iter().zip(expected.as_chunks().0) {
                let (a, e) = (<$float>::from_le_bytes(a), <$float>::from_le_bytes(e));
                let delta = (a - e).abs();
                let sure = (a == e) | (delta < floor) | (delta < atol + rtol * e.abs());
                doubts |= <$count>::from(!sure);
            }
            doubts == 0
        }
    };
}

all_within!(narrow, f32, u32);
all_within!(wide, f64, u64);
