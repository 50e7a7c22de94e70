//! Float arithmetic that rounds another way than to nearest.
//!
//! The nearest result is computed first. The exact sign of its error, found with integers, then says whether to take a step.

use std::cmp::Ordering;

use crate::program::{Basic, Rounding};

/// A finite number as `integer × 2^exponent`.
#[derive(Clone, Copy)]
struct Term {
    integer: i128,
    exponent: i32,
}

impl Term {
    #[inline(always)]
    fn of(x: f64) -> Self {
        let (biased, fraction) =
            ((x.to_bits() >> 52 & 0x7ff) as i32, x.to_bits() & ((1 << 52) - 1));
        let size = i128::from(fraction | u64::from(biased > 0) << 52);
        Self { integer: if x < 0.0 { -size } else { size }, exponent: biased.max(1) - 1075 }
    }

    #[inline(always)]
    fn product(a: f64, b: f64) -> Self {
        let (a, b) = (Self::of(a), Self::of(b));
        Self { integer: a.integer * b.integer, exponent: a.exponent + b.exponent }
    }
}

/// How the exact sum compares with 0. It adds from the lowest exponent up, and keeps of the bits that it drops only whether any was set.
#[inline(always)]
fn sign_of_sum<const N: usize>(mut terms: [Term; N]) -> Ordering {
    terms.sort_unstable_by_key(|term| term.exponent);
    let (mut sum, mut exponent, mut has_dropped) = (0i128, terms[0].exponent, false);
    for term in terms {
        let shift = (term.exponent - exponent).min(120);
        has_dropped |= sum & ((1 << shift) - 1) != 0;
        (sum, exponent) = ((sum >> shift) + term.integer, term.exponent);
    }
    sum.cmp(&0).then(has_dropped.cmp(&false))
}

/// How the exact result compares with the `nearest` one.
#[inline(always)]
fn error(basic: Basic, [a, b, c]: [f64; 3], nearest: f64) -> Ordering {
    let is_exact = [a, b, c][..basic.op().arity()].iter().any(|x| !x.is_finite())
        || nearest.is_nan()
        || basic == Basic::Div && b == 0.0;
    match basic {
        _ if is_exact => Ordering::Equal,
        _ if nearest.is_infinite() => 0f64.total_cmp(&nearest),
        Basic::Add => sign_of_sum([a, b, -nearest].map(Term::of)),
        Basic::Mul => sign_of_sum([Term::product(a, b), Term::of(-nearest)]),
        Basic::Fma => sign_of_sum([Term::product(a, b), Term::of(c), Term::of(-nearest)]),
        Basic::Div => sign_of_sum([Term::of(a * b.signum()), Term::product(-nearest, b.abs())]),
        Basic::Sqrt => sign_of_sum([Term::of(a), Term::product(-nearest, nearest)]),
    }
}

macro_rules! directed {
    ($name:ident, $float:ty) => {
        #[inline]
        pub(crate) fn $name(basic: Basic, rounding: Rounding, [a, b, c]: [$float; 3]) -> $float {
            let nearest = match basic {
                // A sum that cancels is -0 when it rounds down, and +0 otherwise.
                Basic::Add if rounding == Rounding::Down => -(-a - b),
                Basic::Fma if rounding == Rounding::Down => -(-a).mul_add(b, -c),
                Basic::Add => a + b,
                Basic::Fma => a.mul_add(b, c),
                Basic::Mul => a * b,
                Basic::Div => a / b,
                Basic::Sqrt => a.sqrt(),
            };
            let error = error(basic, [a, b, c].map(f64::from), nearest.into());
            let takes_a_step = match rounding {
                Rounding::Down => error.is_lt(),
                Rounding::Up => error.is_gt(),
                Rounding::Zero => error.is_gt() == nearest.is_sign_negative(),
                Rounding::Odd => nearest.to_bits() & 1 == 0,
            };
            match error {
                Ordering::Less if takes_a_step => nearest.next_down(),
                Ordering::Greater if takes_a_step => nearest.next_up(),
                _ => nearest,
            }
        }
    };
}

directed!(of_f32, f32);
directed!(of_f64, f64);
