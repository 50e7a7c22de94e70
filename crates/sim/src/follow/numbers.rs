//! Arithmetic on shadows: the exact value and the error bound of each operation's result.

use ruda_test_engine::compute;
use ruda_test_engine::program::{Function, Op, Scalar};
use ruda_test_tensor::reference::Real;
use ruda_test_tensor::{Arithmetic, Format, oracle};

use super::shadow::{Number, Origin, Shadow};

/// An f32 constant whose bits end in this many zeros, such as 0.75, is taken to be exact.
const ROUND_ZEROS: u32 = 12;
/// The error in ULPs assumed for any other f32 or f64 constant, which the host may have computed in a few steps.
const CONSTANT_ULPS: f64 = 4.0;

pub(super) fn format(ty: Scalar) -> Option<Format> {
    Some(match ty {
        Scalar::F64 => Format::F64,
        Scalar::F32 => Format::F32,
        Scalar::TF32 => Format::TF32,
        Scalar::F16 => Format::F16,
        Scalar::BF16 => Format::BF16,
        Scalar::E4M3 => Format::E4M3,
        Scalar::E5M2 => Format::E5M2,
        _ => return None,
    })
}

#[derive(Clone, Copy)]
pub(super) struct Numbers<'a> {
    /// The arithmetic whose errors the bounds allow for.
    pub arithmetic: Arithmetic,
    pub narrow_constants: &'a [(u64, Scalar)],
}

impl Number {
    #[inline]
    fn new(real: Real) -> Self {
        Self { real, rounded: None, unrounded: 0.0, narrow_sums: 0, is_sum: false, input: None }
    }

    /// The number's value, with a bound that includes its last rounding.
    #[inline(always)]
    fn settled(&self) -> Real {
        self.rounded.map_or(self.real, |format| oracle::rounded(self.real, format))
    }
}

impl Numbers<'_> {
    /// A shadow as a float of type `ty`. `bits` gives the value's bits in the run. `None` if its exact value is not known.
    #[inline(always)]
    pub fn float(&self, shadow: Shadow, ty: Scalar, bits: impl FnOnce() -> u64) -> Option<Number> {
        match shadow {
            Shadow::Float(number) => Some(number),
            Shadow::Raw(origin, _) => self.given(origin, ty, bits()),
            Shadow::Plain | Shadow::Lost => None,
        }
    }

    fn given(&self, origin: Origin, ty: Scalar, bits: u64) -> Option<Number> {
        let value = ty.decode(bits).to_f64();
        let exact = oracle::number(value, format(ty), self.arithmetic);
        let written = self.narrow_constants.iter().find(|it| ty == Scalar::F32 && it.0 == bits);
        let (format, ulps) = match (origin, written.map_or(ty, |it| it.1)) {
            (Origin::Input(input), _) => {
                return Some(Number { input: Some(input), ..Number::new(exact) });
            }
            (Origin::Derived, _) if value.is_finite() => (format(ty)?, 1.0),
            _ if value == 0.0 || !value.is_finite() => return Some(Number::new(exact)),
            (Origin::Host, _) => return None,
            _ if value.to_bits().trailing_zeros() >= 52 => return Some(Number::new(exact)),
            (_, Scalar::F32) if bits.trailing_zeros() >= ROUND_ZEROS => {
                return Some(Number::new(exact));
            }
            (_, Scalar::F32 | Scalar::F64) => (format(ty)?, CONSTANT_ULPS),
            (_, narrow) => (format(narrow)?, 1.0),
        };
        let size = value.abs().max(format.least_normal());
        Some(Number::new(exact.allowing(ulps * size / (1u64 << format.fraction_bits()) as f64)))
    }

    /// The shadow of an integer that is converted to a float.
    pub fn whole(&self, value: f64) -> Number {
        Number::new(oracle::number(value, None, self.arithmetic))
    }

    /// The shadow of `number` once it is rounded to `ty`. `actual` gives the run's value before that rounding.
    #[inline]
    pub fn stored(
        &self,
        mut number: Number,
        ty: Scalar,
        actual: impl FnOnce() -> f64,
    ) -> Option<Number> {
        let (format, Arithmetic { accumulator, widened, .. }) = (format(ty)?, self.arithmetic);
        if number.is_sum && format.fraction_bits() < widened.unwrap_or(accumulator).fraction_bits()
        {
            (number.narrow_sums, number.is_sum) = (number.narrow_sums.saturating_add(1), false);
        }
        // A cast to 8 bits saturates.
        if format.fraction_bits() < 4 && number.real.value().abs() > format.greatest() {
            number.real = number.real.clamp(-format.greatest(), format.greatest());
        }
        if !matches!(format, Format::F32 | Format::F64) {
            (number.real, number.rounded, number.unrounded) =
                (number.settled(), Some(format), actual() as f32);
        }
        Some(number)
    }

    /// The shadow of an operation whose result is a float. `None` if no error bound is known for the operation.
    #[inline]
    pub fn apply(&self, op: Op, args: &[Number]) -> Option<Number> {
        use Function::*;
        let (x, y) = (args[0].settled(), || args[1].settled());
        let trunc = |x: Real| if x.value() < 0.0 { -(-x).floor() } else { x.floor() };
        let real = match op {
            Op::Add => x + y(),
            Op::Sub => x - y(),
            Op::Mul => x * y(),
            Op::Fma => x * y() + args[2].settled(),
            Op::Div => x / y(),
            Op::Neg => -x,
            Op::Abs => x.abs(),
            Op::MinNan | Op::MaxNan if x.value().is_nan() || y().value().is_nan() => x + y(),
            Op::Min | Op::MinNan => x.min(y()),
            Op::Max | Op::MaxNan => x.max(y()),
            Op::Sqrt => x.sqrt(),
            Op::Round => x.round(),
            Op::Floor => x.floor(),
            Op::Ceil => -(-x).floor(),
            Op::Trunc => trunc(x),
            Op::Rem => x - y() * trunc(x / y()),
            Op::ModFloor => x - y() * (x / y()).floor(),
            Op::Pow
                if y().bound() == 0.0
                    && y().value().fract() == 0.0
                    && y().value().abs() <= 64.0 =>
            {
                x.powi(y().value() as i32)
            }
            Op::Pow => x.powf(y()),
            Op::Function(Exp) => x.exp(),
            Op::Function(Exp2) => (x * std::f64::consts::LN_2).exp(),
            Op::Function(Log2) => x.ln() * std::f64::consts::LOG2_E,
            Op::Flush if x.value().abs() >= f64::from(f32::MIN_POSITIVE) || x.value() == 0.0 => x,
            Op::Function(ExpM1) => x.exp() - 1.0,
            Op::Function(Log) => x.ln(),
            Op::Function(Log1p) => (x + 1.0).ln(),
            Op::Function(Sin) => x.sin(),
            Op::Function(Cos) => x.cos(),
            Op::Function(Tan) => x.sin() / x.cos(),
            Op::Function(Sinh) => (x.exp() - (-x).exp()) * 0.5,
            Op::Function(Cosh) => (x.exp() + (-x).exp()) * 0.5,
            Op::Function(Tanh) => x.tanh(),
            Op::Function(Erf) => x.erf(),
            Op::Function(Hypot) => (x * x + y() * y()).sqrt(),
            Op::Function(InverseHypot) => (x * x + y() * y()).sqrt().recip(),
            Op::Function(InverseSqrt) => x.sqrt().recip(),
            Op::Function(Recip) => x.recip(),
            Op::Function(Degrees) => x * 1f64.to_degrees(),
            Op::Function(Radians) => x * 1f64.to_radians(),
            _ => return None,
        };
        let is_of_sum = args.iter().any(|arg| arg.is_sum);
        Some(Number {
            narrow_sums: args.iter().fold(0, |most, arg| most.max(arg.narrow_sums)),
            is_sum: match op {
                // Adding a zero rounds nothing, as where one term of many is selected.
                Op::Add | Op::Sub if args.iter().any(|arg| arg.real.value() == 0.0) => is_of_sum,
                Op::Mul | Op::Div => is_of_sum,
                _ => matches!(op, Op::Add | Op::Sub | Op::Fma),
            },
            input: args[0].input.filter(|_| op == Op::Abs),
            ..Number::new(real)
        })
    }

    /// Whether a comparison of the exact values gives the run's `actual` result, with no doubt from their error bounds.
    #[inline]
    pub fn agrees(op: Op, [a, b]: [Number; 2], actual: u64) -> bool {
        let [a, b] = [a.settled(), b.settled()];
        let apart = (a.value() - b.value()).abs();
        let is_unsure = op.arity() == 2 && apart > 0.0 && apart <= a.bound() + b.bound();
        !is_unsure && compute(op, Scalar::F64, [a, b, b].map(|x| x.value().to_bits())) == actual
    }

    /// Whether the exact value truncates to the same integer as the run's `actual` value, with no doubt from its bound.
    pub fn truncates_alike(number: Number, actual: f64) -> bool {
        let whole = number.settled().abs().floor();
        whole.bound() == 0.0 && whole.value().copysign(number.real.value()) == actual.trunc()
    }
}
