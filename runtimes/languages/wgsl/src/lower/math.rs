//! The builtin functions of numbers, on one lane. A function that WGSL defines by a formula is computed by that formula.

use naga::MathFunction;
use ruda_test_engine::program::{Function, Hazard, Op, Scalar};

use super::operators::greatest;
use super::value::Lane;
use super::{Author, Lowerer};

/// The count of fraction bits in an f64, and the stored exponent of an f64 that lies in [0.5, 1).
const FRACTION_BITS: i128 = 52;
const HALF: i128 = 1022;

impl Lowerer<'_> {
    /// Rounds an f32 to f16, as `quantizeToF16` and `pack2x16float` do. The result is undefined past the range of f16.
    pub(super) fn narrowed(&mut self, x: Lane) -> Lane {
        let (narrow, size) = (self.cast(x, Scalar::F16), self.op(Op::Abs, [x]));
        let overflows = self.from(greatest(Scalar::F16), Op::Less, size);
        self.undefined_if(narrow, overflows, Hazard::Half)
    }

    pub(super) fn math(&mut self, function: MathFunction, [x, y, z, _]: [Lane; 4]) -> Option<Lane> {
        use MathFunction::*;
        Some(match function {
            Abs => self.op(Op::Abs, [x]),
            Min => self.op(Op::Min, [x, y]),
            Max => self.op(Op::Max, [x, y]),
            Ceil => self.op(Op::Ceil, [x]),
            Floor => self.op(Op::Floor, [x]),
            Round => self.op(Op::Round, [x]),
            Trunc => self.op(Op::Trunc, [x]),
            Sqrt => self.op(Op::Sqrt, [x]),
            Fma if self.author != (Author::Cubecl { fuses: false }) => self.op(Op::Fma, [x, y, z]),
            Fma => {
                let product = self.op(Op::Mul, [x, y]);
                self.op(Op::Add, [product, z])
            }
            Atan2 => self.op(Op::Function(Function::Atan2), [x, y]),
            Cos => self.apply(Function::Cos, x),
            Cosh => self.apply(Function::Cosh, x),
            Sin => self.apply(Function::Sin, x),
            Sinh => self.apply(Function::Sinh, x),
            Tan => self.apply(Function::Tan, x),
            Acos => self.apply(Function::Acos, x),
            Asin => self.apply(Function::Asin, x),
            Atan => self.apply(Function::Atan, x),
            Exp => self.apply(Function::Exp, x),
            Log => self.apply(Function::Log, x),
            InverseSqrt => self.apply(Function::InverseSqrt, x),
            Radians => self.apply(Function::Radians, x),
            Degrees => self.apply(Function::Degrees, x),
            Saturate => self.clamp(x, 0.0, 1.0),
            Exp2 => self.from(2.0, Op::Pow, x),
            Clamp => {
                let raised = self.op(Op::Max, [x, y]);
                self.op(Op::Min, [raised, z])
            }
            Fract => {
                let whole = self.op(Op::Floor, [x]);
                self.op(Op::Sub, [x, whole])
            }
            Sign => {
                let tests = [self.from(0.0, Op::Less, x), self.with(Op::Less, x, 0.0)];
                let ones = tests.map(|test| self.cast(test, x.ty));
                self.op(Op::Sub, ones)
            }
            Step => {
                let is_past = self.op(Op::LessOrEqual, [x, y]);
                self.cast(is_past, x.ty)
            }
            Mix => {
                let rest = self.from(1.0, Op::Sub, z);
                let parts = [[x, rest], [y, z]].map(|factors| self.op(Op::Mul, factors));
                self.op(Op::Add, parts)
            }
            SmoothStep => {
                let spans = [z, y].map(|end| self.op(Op::Sub, [end, x]));
                let share = self.op(Op::Div, spans);
                let t = self.clamp(share, 0.0, 1.0);
                let twice = self.with(Op::Mul, t, 2.0);
                let rest = self.from(3.0, Op::Sub, twice);
                self.fold(Op::Mul, &[t, t, rest])
            }
            // The quotient is taken in f64, so that a power of two gives a whole number.
            Log2 => {
                let wide = self.cast(x, Scalar::F64);
                let log = self.apply(Function::Log, wide);
                let log = self.with(Op::Div, log, std::f64::consts::LN_2);
                self.cast(log, x.ty)
            }
            Ldexp => {
                let [wide, exponent] = [x, y].map(|lane| self.cast(lane, Scalar::F64));
                let scale = self.from(2.0, Op::Pow, exponent);
                let scaled = self.op(Op::Mul, [wide, scale]);
                self.cast(scaled, x.ty)
            }
            QuantizeToF16 => {
                let narrow = self.narrowed(x);
                self.cast(narrow, x.ty)
            }
            Asinh | Acosh => {
                let one = self.float(x.ty, if function == Asinh { 1.0 } else { -1.0 });
                let square = self.op(Op::Fma, [x, x, one]);
                let root = self.op(Op::Sqrt, [square]);
                let sum = self.op(Op::Add, [x, root]);
                self.apply(Function::Log, sum)
            }
            Atanh => {
                let parts = [Op::Add, Op::Sub].map(|op| self.from(1.0, op, x));
                let ratio = self.op(Op::Div, parts);
                let log = self.apply(Function::Log, ratio);
                self.from(0.5, Op::Mul, log)
            }
            // WGSL defines `tanh` as `sinh(x) / cosh(x)`, which overflows for a large `x`.
            Tanh => {
                let (result, size) = (self.apply(Function::Tanh, x), self.op(Op::Abs, [x]));
                let overflows = self.from(greatest(x.ty).ln(), Op::Less, size);
                self.undefined_if(result, overflows, Hazard::Tanh)
            }
            // WGSL defines `pow` as `exp2(y * log2(x))`, which has no value for a negative base, or for 0 to the power of
            // 0.
            Pow => {
                let (result, is_negative) = (self.op(Op::Pow, [x, y]), self.with(Op::Less, x, 0.0));
                let zeros = [x, y].map(|lane| self.with(Op::Equal, lane, 0.0));
                let are_zero = self.op(Op::And, zeros);
                let is_undefined = self.op(Op::Or, [is_negative, are_zero]);
                self.undefined_if(result, is_undefined, Hazard::Power)
            }
            _ => return None,
        })
    }

    /// The fraction and the whole part.
    pub(super) fn modf(&mut self, x: Lane) -> (Lane, Lane) {
        let whole = self.op(Op::Trunc, [x]);
        (self.op(Op::Sub, [x, whole]), whole)
    }

    /// The fraction and the exponent of `x`. They are read from the bits of an f64, since every f32 is a normal f64 or
    /// zero.
    pub(super) fn frexp(&mut self, x: Lane) -> (Lane, Lane) {
        let bits = Lane { ty: Scalar::I64, ..self.cast(x, Scalar::F64) };
        let [shift, mask, half] = [FRACTION_BITS, 0x7ff, HALF].map(|n| self.int(Scalar::I64, n));
        let shifted = self.op(Op::ShiftRight, [bits, shift]);
        let stored = self.op(Op::And, [shifted, mask]);
        let exponent = self.op(Op::Sub, [stored, half]);
        let (is_zero, zero) = (self.with(Op::Equal, x, 0.0), self.int(Scalar::I64, 0));
        let exponent = self.select(is_zero, zero, exponent);
        let scale = self.op(Op::ShiftLeft, [exponent, shift]);
        let fraction = Lane { ty: Scalar::F64, ..self.op(Op::Sub, [bits, scale]) };
        let parts = [self.cast(fraction, x.ty), self.cast(exponent, Scalar::I32)];
        self.open_split(x, parts).into()
    }
}
