//! Numbers that know how far a correct kernel may be from them.
//!
//! A [`Real`] is an f64 and a bound, which each operation grows by the worst that it may do on a
//! GPU. The bound is rigorous for the operations as written, with sums in any order. It can miss a
//! kernel that uses another formula with a larger error, which is often the point.
//!
//! A value whose every step is exact has a bound of zero. The bound of those steps is kept all the
//! same, as its *slack*, and is what an inexact step starts from. A kernel may take that step earlier,
//! as one does that scales each term of a mean.

mod arithmetic;
mod functions;
mod gradient;
mod indexing;
pub mod oracle;
mod ranking;
pub mod reference;
mod rounding;
pub mod sources;
mod tape;
mod tensor;
mod terms;
mod ties;
mod unordered;
mod window;

use std::fmt;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

pub use self::arithmetic::{Arithmetic, Format, MEASURED_ANGLE, Promise};
pub use self::ranking::Ranking;
use self::tape::{Node, Step};
pub use self::tensor::RealTensor;
use self::terms::Terms;

/// The error of a constant that a format cannot hold, in ULPs. A kernel may derive it on the
/// device, as in `1 / sqrt(n)`.
const CONSTANT_ULPS: f64 = 6.0;
/// WGSL's bound. CUDA's is 2 with fast math.
const DIVISION_ULPS: f64 = 2.5;
/// A quotient by what has overflowed may be zero if its numerator is at most this, as in `x / (1 + exp(-x))`.
const NEGLIGIBLE: f64 = 16_777_216.0;
/// Exact terms of both signs mostly cancel, so their partial sums stay near the total. Beyond that
/// total's rounding at each step, their slack is this many roundings of their sizes.
const CANCELLING_ULPS: f64 = 64.0;

/// A value in f64, with a bound on the error that a correct kernel may make in computing it.
///
/// Use it as a float. It mixes with `f64`, and a chain of `+` and `-` is bounded for any order.
#[derive(Clone, Copy)]
pub struct Real {
    value: f64,
    /// The value is a sum of this many terms, with these totals of their errors and their sizes.
    terms: Terms,
    inherited: f64,
    magnitude: f64,
    /// `None` for a constant made outside a check, which takes that of whatever it meets.
    arithmetic: Option<Arithmetic>,
    /// The worst of its own and those of the values that it was computed from.
    standing: Standing,
    /// The most roundings to a narrower type that the reference has declared on one way to it.
    roundings: u8,
    /// Its place in the record that a gradient is taken from.
    node: Node,
}

/// Whether a kernel can be held to a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// It is the right answer, even if no bound says how near a kernel gets.
    Right,
    /// It is the right answer, but a value on its way left the accumulator's range, so a kernel needs another formula.
    Exceeded,
    /// The reference lets any value pass.
    Free,
    /// It left a range that no formula gets round.
    Overflowed,
    /// See [`Real::ANY`].
    Any,
    /// See [`Real::UNWRITTEN`].
    Unwritten,
}

// A reference holds millions of them.
const _: () = assert!(size_of::<Real>() == 40);

impl Real {
    /// In a reference's result, an element that the kernel must leave alone. Arithmetic on it gives
    /// it again.
    pub const UNWRITTEN: Self = Self { standing: Standing::Unwritten, ..Self::ANY };

    /// In a reference's result, an element that the kernel may leave alone, or fill with anything.
    pub const ANY: Self = Self {
        value: f64::NAN,
        terms: Terms::UNKNOWN,
        inherited: f64::INFINITY,
        magnitude: 0.0,
        arithmetic: None,
        standing: Standing::Any,
        roundings: 0,
        node: Node::CONSTANT,
    };

    /// Whether it is neither [`ANY`](Self::ANY) nor [`UNWRITTEN`](Self::UNWRITTEN).
    #[inline]
    fn has_value(self) -> bool {
        self.standing < Standing::Any
    }

    /// The exact value.
    pub fn value(self) -> f64 {
        self.value
    }

    /// How far a correct kernel's value may be, before it is rounded to its output. It is infinite
    /// where nothing is promised, as for a quotient by what may be zero.
    #[inline]
    pub fn bound(self) -> f64 {
        if self.is_exact() { 0.0 } else { self.slack() }
    }

    /// Whether every term and every partial sum, in any order, is a value of the accumulator.
    #[inline]
    fn is_exact(self) -> bool {
        let fits = |(grain, arithmetic): (i8, Arithmetic)| {
            arithmetic.accumulator.holds_multiples(grain, self.magnitude)
        };
        self.terms.grain().zip(self.arithmetic).is_some_and(fits)
    }

    /// Whether smaller terms would have made it exact.
    #[inline]
    fn is_too_large_to_be_exact(self) -> bool {
        self.terms.count() > 1
            && self.terms.grain().is_some_and(|grain| grain >= 0)
            && !self.is_exact()
    }

    /// The same value, marked as one exact term if `holds`, which says that its operation rounded nothing.
    #[inline]
    fn exact_if(self, holds: bool) -> Self {
        if holds { Self { terms: Terms::one(self.value, true), ..self } } else { self }
    }

    // A call would pass its fields through memory, which costs more than the arithmetic.
    #[inline(always)]
    fn slack(self) -> f64 {
        let count = f64::from(self.terms.count());
        let Some(arithmetic) = self.arithmetic.filter(|_| count > 1.0 && self.value.is_finite())
        else {
            return self.inherited;
        };
        let steps = if arithmetic.widened.is_some() { 1.0 } else { count - 1.0 };
        let worst = steps * arithmetic.ulp(self.magnitude + self.inherited);
        if count > CANCELLING_ULPS && self.is_exact() {
            let cancelling =
                arithmetic.ulp(count * self.value.abs() + CANCELLING_ULPS * self.magnitude);
            return self.inherited + worst.min(cancelling);
        }
        self.inherited + worst
    }

    /// The same value, which a kernel must have computed before it adds anything more to it.
    ///
    /// A chain of `+` and `-` is otherwise bounded for any order. So `x - max - ln(sum)` lets a kernel
    /// compute `x - (max + ln(sum))`, which loses the logarithm where `max` is large, and
    /// `(x - max).bracketed() - ln(sum)` does not. WGSL lets a compiler regroup any sum, so on wgpu it says nothing.
    pub fn bracketed(self) -> Self {
        let bound = match self.arithmetic {
            Some(arithmetic) if arithmetic.is_wgsl() => return self,
            // One addition errs by a share of its result.
            Some(arithmetic) if self.terms.count() == 2 && self.value.is_finite() => {
                self.inherited + arithmetic.ulp(self.value.abs() + self.inherited)
            }
            _ => self.slack(),
        };
        self.bounded_by(bound).exact_if(self.is_exact())
    }

    /// The same value with `extra` more error allowed, for an approximation that a kernel makes on
    /// purpose. With `f64::INFINITY` any value passes, also under a tolerance.
    pub fn allowing(self, extra: f64) -> Self {
        self.widened(extra.abs())
            .exact_if(extra == 0.0 && self.is_exact())
            .marked(Standing::Free, extra.is_infinite())
    }

    fn widened(self, extra: f64) -> Self {
        self.bounded_by(self.slack() + extra)
    }

    fn bounded_by(self, bound: f64) -> Self {
        Self { node: self.node, ..Self::derived([self], self.value, bound, |_, _| 0.0) }
    }

    #[inline]
    fn marked(self, standing: Standing, holds: bool) -> Self {
        if holds { Self { standing: self.standing.max(standing), ..self } } else { self }
    }

    /// An element of an input, whose dtype is `format` if it is a float.
    fn input(value: f64, format: Option<Format>, arithmetic: Arithmetic) -> Self {
        // A kernel that rounds to f16 on its way loses as much of a subnormal as one that flushes it.
        let least = |format: Format| {
            if format == Format::F16 { format.least_normal() } else { arithmetic.least(format) }
        };
        let is_flushed = format.is_some_and(|format| value.abs() < least(format));
        let is_held = arithmetic.accumulator.holds(value);
        let inherited = match (is_flushed, is_held) {
            (true, _) => value.abs(),
            (false, true) => 0.0,
            (false, false) => arithmetic.ulp(value.abs()),
        };
        let terms = Terms::one(value, inherited == 0.0);
        Self { inherited, arithmetic: Some(arithmetic), ..Self::bare(value, terms) }
    }

    /// A value with no error and no arithmetic, which depends on nothing. The other constructors start from it.
    #[inline(always)]
    fn bare(value: f64, terms: Terms) -> Self {
        Self {
            value,
            terms,
            inherited: 0.0,
            magnitude: value.abs(),
            arithmetic: None,
            standing: Standing::Right,
            roundings: 0,
            node: Node::CONSTANT,
        }
    }

    #[inline(always)]
    fn passes(self, greatest: f64) -> bool {
        let reach = self.magnitude + self.slack();
        self.value.is_finite() && self.inherited.is_finite() && reach > greatest
    }

    /// A constant, as a kernel holds it.
    #[inline]
    fn in_arithmetic(self, arithmetic: Arithmetic) -> Self {
        let format = arithmetic.widened.unwrap_or(arithmetic.accumulator);
        let is_held = format.holds(self.value);
        let error =
            if is_held { 0.0 } else { CONSTANT_ULPS * arithmetic.ulp_in(format, self.magnitude) };
        Self {
            inherited: self.inherited + error,
            terms: Terms::constant(self.value, is_held && self.inherited == 0.0),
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
    #[inline(always)]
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
        let roundings = operands.iter().fold(0, |most, each| most.max(each.roundings));
        let terms = Terms::one(value, false);
        let result =
            Self { inherited, arithmetic, standing, roundings, ..Self::bare(value, terms) };
        let passes =
            arithmetic.is_some_and(|arithmetic| result.passes(arithmetic.accumulator.greatest()));
        result.marked(Standing::Exceeded, passes).marked(Standing::Overflowed, overflowed)
    }

    /// Whether a correct kernel may get zero, or the other sign.
    #[inline]
    fn may_be_zero(self) -> bool {
        self.value.abs() <= self.slack()
    }
}

impl From<f64> for Real {
    /// A constant.
    #[inline]
    fn from(value: f64) -> Self {
        let exact = Self::bare(value, Terms::constant(value, true));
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
            terms: a.terms.and(b.terms),
            inherited: a.inherited + b.inherited,
            magnitude: a.magnitude + b.magnitude,
            arithmetic: a.arithmetic,
            standing: a.standing.max(b.standing),
            roundings: a.roundings.max(b.roundings),
            node: a.node.plus(b.node),
        };
        let Some(arithmetic) = sum.arithmetic else { return sum };
        let is_finite = a.value.is_finite() && b.value.is_finite();
        let inherited = if is_finite || sum.inherited.is_infinite() { sum.inherited } else { 0.0 };
        Self { inherited, ..sum }
            .marked(Standing::Exceeded, is_finite && sum.passes(arithmetic.accumulator.greatest()))
            .marked(Standing::Overflowed, is_finite && sum.value.is_infinite())
    }
}

impl Neg for Real {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { value: -self.value, node: self.node.negated(), ..self }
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
        let (value, [ea, eb]) = (a.value * b.value, [a.slack(), b.slack()]);
        let is_unsure = |x: Self| x.may_be_zero() && x.slack() > 0.0;
        let moved = match a.value.is_finite() && b.value.is_finite() {
            true => a.value.abs() * eb + b.value.abs() * ea + ea * eb,
            false if !(a.value.is_nan() || b.value.is_nan()) && (is_unsure(a) || is_unsure(b)) => {
                f64::INFINITY
            }
            false => 0.0,
        };
        // The product of two such values has at most 53 bits, so f64 has not rounded it.
        let is_short = |x: Self| x.is_exact() && x.value.to_bits().trailing_zeros() >= 27;
        Self::derived([a, b], value, moved, Arithmetic::ulp)
            .exact_if(is_short(a) && is_short(b))
            .traced(Step::Product, [a, b])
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
                (a.slack() + value.abs() * b.slack()) / (divisor - b.slack())
            }
            _ => 0.0,
        };
        // GPUs multiply by the reciprocal, so that must be in range too.
        let is_flushed = a.arithmetic.is_some_and(|arithmetic| {
            divisor.is_finite() && divisor.recip() < arithmetic.least(arithmetic.accumulator)
        });
        let own = |arithmetic: Arithmetic, size: f64| {
            let lost = if is_flushed { NEGLIGIBLE * arithmetic.least(Format::F32) } else { 0.0 };
            (DIVISION_ULPS * arithmetic.ulp(size)).max(size.min(lost))
        };
        Self::derived([a, b], value, moved, own)
            .marked(Standing::Exceeded, is_flushed)
            .traced(Step::Quotient, [a, b])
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
        // Any order is right, and in some order a product that is out of range on its way stays so.
        let step = |a: Self, b: Self| {
            let (product, was_in_range) = (a * b, a.standing.max(b.standing) < Standing::Exceeded);
            product.marked(
                Standing::Overflowed,
                was_in_range && product.standing == Standing::Exceeded,
            )
        };
        factors.reduce(step).unwrap_or(1.0.into())
    }
}

impl fmt::Debug for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.standing {
            Standing::Any => f.write_str("ANY"),
            Standing::Unwritten => f.write_str("UNWRITTEN"),
            _ => write!(f, "{} ± {:.1e}", self.value(), self.bound()),
        }
    }
}
