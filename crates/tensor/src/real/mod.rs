//! Numbers that know how far a correct kernel may be from them.
//!
//! A [`Real`] is an f64 and a bound, which each operation grows by the worst that it may do on a
//! GPU. The bound is rigorous for the operations as written, with sums in any order. It can miss a
//! kernel that uses another formula with a larger error, which is often the point.

mod arithmetic;
mod functions;
pub mod oracle;
mod ranking;
pub mod reference;
mod tensor;

use std::fmt;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

pub use self::arithmetic::{Arithmetic, Format};
pub use self::ranking::Ranking;
pub use self::tensor::RealTensor;

/// The error of a constant that a format cannot hold, in ULPs. A kernel may derive it on the
/// device, as in `1 / sqrt(n)`.
const CONSTANT_ULPS: f64 = 6.0;
/// WGSL's bound. CUDA's is 2 with fast math.
const DIVISION_ULPS: f64 = 2.5;

/// A value in f64, with a bound on the error that a correct kernel may make in computing it.
///
/// Use it as a float. It mixes with `f64`, and a chain of `+` and `-` is bounded for any order.
#[derive(Clone, Copy)]
pub struct Real {
    value: f64,
    /// The value is a sum of this many terms, with these totals of their errors and their sizes.
    terms: u32,
    inherited: f64,
    magnitude: f64,
    /// `None` for a constant made outside a check, which takes that of whatever it meets.
    arithmetic: Option<Arithmetic>,
    /// The worst of its own and those of the values that it was computed from.
    standing: Standing,
}

/// Whether a kernel can be held to a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// It is the right answer, even if no bound says how near a kernel gets.
    Right,
    /// No answer is right: any will do, or it divides by what may be zero.
    Free,
    /// It left its type's range.
    Overflowed,
}

impl Real {
    /// The exact value.
    pub fn value(self) -> f64 {
        self.value
    }

    /// How far a correct kernel's value may be, before it is rounded to its output. It is infinite
    /// where nothing is promised, as for a quotient by what may be zero.
    #[inline]
    pub fn bound(self) -> f64 {
        let Some(arithmetic) = self.arithmetic.filter(|_| self.terms > 1 && self.value.is_finite())
        else {
            return self.inherited;
        };
        self.inherited + f64::from(self.terms - 1) * arithmetic.ulp(self.magnitude + self.inherited)
    }

    /// The same value with `extra` more error allowed, for an approximation that a kernel makes on
    /// purpose. With `f64::INFINITY` any value passes, also under a tolerance.
    pub fn allowing(self, extra: f64) -> Self {
        self.widened(extra.abs()).marked(Standing::Free, extra.is_infinite())
    }

    fn widened(self, extra: f64) -> Self {
        Self::derived([self], self.value, self.bound() + extra, |_, _| 0.0)
    }

    #[inline]
    fn marked(self, standing: Standing, holds: bool) -> Self {
        if holds { Self { standing: self.standing.max(standing), ..self } } else { self }
    }

    /// The value as an operand of a product, in the check's operand precision.
    pub fn as_operand(self) -> Self {
        let Some(arithmetic) = self.arithmetic else { return self };
        let (format, bound) = (arithmetic.operands, self.bound());
        if format == arithmetic.accumulator || (bound == 0.0 && format.holds(self.value)) {
            return self;
        }
        let rounded =
            Self::derived([self], self.value, bound, |_, size| arithmetic.ulp_in(format, size));
        rounded.marked(Standing::Overflowed, rounded.passes(format.greatest()))
    }

    /// An element of an input, whose dtype is `format` if it is a float.
    fn input(value: f64, format: Option<Format>, arithmetic: Arithmetic) -> Self {
        let is_flushed = format.is_some_and(|format| value.abs() < arithmetic.least(format));
        let is_held = arithmetic.accumulator.holds(value);
        let inherited = match (is_flushed, is_held) {
            (true, _) => value.abs(),
            (false, true) => 0.0,
            (false, false) => arithmetic.ulp(value.abs()),
        };
        Self { inherited, arithmetic: Some(arithmetic), ..value.into() }
    }

    #[inline]
    fn passes(self, greatest: f64) -> bool {
        let reach = self.magnitude + self.bound();
        self.value.is_finite() && self.inherited.is_finite() && reach > greatest
    }

    /// A constant, as a kernel holds it.
    #[inline]
    fn in_arithmetic(self, arithmetic: Arithmetic) -> Self {
        let is_held = arithmetic.accumulator.holds(self.value);
        let error = if is_held { 0.0 } else { CONSTANT_ULPS * arithmetic.ulp(self.magnitude) };
        Self {
            inherited: self.inherited + error,
            terms: self.terms.min(1),
            arithmetic: Some(arithmetic),
            ..self
        }
    }

    /// The two as operands of one operation.
    #[inline]
    fn meet(self, other: Self) -> (Self, Self) {
        match (self.arithmetic, other.arithmetic) {
            (Some(arithmetic), None) => (self, other.in_arithmetic(arithmetic)),
            (None, Some(arithmetic)) => (self.in_arithmetic(arithmetic), other),
            _ => (self, other),
        }
    }

    /// The result of an operation. Its operands' errors move it by up to `moved`, and `own` gives
    /// the operation's error for a result of some size.
    #[inline]
    fn derived<const N: usize>(
        operands: [Self; N],
        value: f64,
        moved: f64,
        own: impl Fn(Arithmetic, f64) -> f64,
    ) -> Self {
        let arithmetic = operands[0].arithmetic;
        let standing =
            operands.iter().fold(Standing::Right, |worst, each| worst.max(each.standing));
        let mut overflowed = false;
        let inherited = match arithmetic {
            _ if operands.iter().any(|operand| operand.inherited == f64::INFINITY) => f64::INFINITY,
            Some(_) if moved == f64::INFINITY => moved,
            Some(arithmetic) if value.is_finite() => moved + own(arithmetic, value.abs() + moved),
            Some(_) if operands.iter().all(|operand| operand.value.is_finite()) => {
                overflowed |= value.is_infinite();
                f64::INFINITY
            }
            None if value.is_finite() => moved,
            _ => 0.0,
        };
        let inherited = if inherited.is_nan() { f64::INFINITY } else { inherited };
        let result =
            Self { value, terms: 1, inherited, magnitude: value.abs(), arithmetic, standing };
        let passes =
            arithmetic.is_some_and(|arithmetic| result.passes(arithmetic.accumulator.greatest()));
        result.marked(Standing::Overflowed, overflowed || passes)
    }

    /// Whether a correct kernel may get zero, or the other sign.
    #[inline]
    fn may_be_zero(self) -> bool {
        self.value.abs() <= self.bound()
    }

    /// Whether it is near enough to zero for that. A bound may also reach zero only because it says
    /// nothing: an infinite one, or that of a long sum of one sign.
    #[inline]
    fn is_near_zero(self) -> bool {
        let size = self.value.abs();
        self.may_be_zero()
            && self.bound().is_finite()
            && (size < self.magnitude || size <= self.inherited)
    }
}

impl From<f64> for Real {
    /// A constant.
    #[inline]
    fn from(value: f64) -> Self {
        // Adding zero rounds nothing, so it is no term.
        let terms = u32::from(value != 0.0);
        let exact = Self {
            value,
            terms,
            inherited: 0.0,
            magnitude: value.abs(),
            arithmetic: None,
            standing: Standing::Right,
        };
        Arithmetic::current().map_or(exact, |arithmetic| exact.in_arithmetic(arithmetic))
    }
}

impl Add for Real {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let (a, b) = self.meet(other);
        let sum = Self {
            value: a.value + b.value,
            terms: a.terms.saturating_add(b.terms),
            inherited: a.inherited + b.inherited,
            magnitude: a.magnitude + b.magnitude,
            arithmetic: a.arithmetic,
            standing: a.standing.max(b.standing),
        };
        let Some(arithmetic) = sum.arithmetic else { return sum };
        let is_finite = a.value.is_finite() && b.value.is_finite();
        let passes =
            is_finite && (sum.value.is_infinite() || sum.passes(arithmetic.accumulator.greatest()));
        let inherited = if is_finite || sum.inherited.is_infinite() { sum.inherited } else { 0.0 };
        Self { inherited, ..sum }.marked(Standing::Overflowed, passes)
    }
}

impl Neg for Real {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { value: -self.value, ..self }
    }
}

impl Sub for Real {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Real {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let (a, b) = self.meet(other);
        let (value, [ea, eb]) = (a.value * b.value, [a.bound(), b.bound()]);
        let is_unsure = |x: Self| x.may_be_zero() && x.bound() > 0.0;
        let moved = match a.value.is_finite() && b.value.is_finite() {
            true => a.value.abs() * eb + b.value.abs() * ea + ea * eb,
            false if !(a.value.is_nan() || b.value.is_nan()) && (is_unsure(a) || is_unsure(b)) => {
                f64::INFINITY
            }
            false => 0.0,
        };
        Self::derived([a, b], value, moved, Arithmetic::ulp)
    }
}

impl Div for Real {
    type Output = Self;

    #[inline]
    fn div(self, other: Self) -> Self {
        let (a, b) = self.meet(other);
        let (value, divisor) = (a.value / b.value, b.value.abs());
        let moved = match divisor.is_finite() {
            _ if b.may_be_zero() && !a.value.is_nan() => f64::INFINITY,
            true if value.is_finite() => {
                (a.bound() + value.abs() * b.bound()) / (divisor - b.bound())
            }
            _ => 0.0,
        };
        let quotient = Self::derived([a, b], value, moved, |arithmetic, size| {
            DIVISION_ULPS * arithmetic.ulp(size)
        });
        // GPUs multiply by the reciprocal, so that must be in range too.
        let is_flushed = |arithmetic: Arithmetic| {
            divisor.is_finite() && divisor.recip() < arithmetic.least(arithmetic.accumulator)
        };
        quotient
            .marked(Standing::Free, moved == f64::INFINITY && b.is_near_zero())
            .marked(Standing::Overflowed, a.arithmetic.is_some_and(is_flushed))
    }
}

macro_rules! mixed {
    ($($operator:ident $method:ident $assigning:ident $assign:ident;)*) => {$(
        impl $operator<f64> for Real {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(Self::from(other))
            }
        }

        impl $operator<Real> for f64 {
            type Output = Real;

            fn $method(self, other: Real) -> Real {
                Real::from(self).$method(other)
            }
        }

        impl<T: Into<Real>> $assigning<T> for Real {
            fn $assign(&mut self, other: T) {
                *self = (*self).$method(other.into());
            }
        }
    )*};
}

mixed! {
    Add add AddAssign add_assign;
    Sub sub SubAssign sub_assign;
    Mul mul MulAssign mul_assign;
    Div div DivAssign div_assign;
}

impl Sum for Real {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(0.0.into(), Add::add)
    }
}

impl<'a> Sum<&'a Real> for Real {
    fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
        terms.copied().sum()
    }
}

impl Product for Real {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.reduce(Mul::mul).unwrap_or(1.0.into())
    }
}

impl fmt::Debug for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ± {:.1e}", self.value, self.bound())
    }
}
