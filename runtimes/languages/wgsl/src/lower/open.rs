//! WGSL leaves some results *open*: at some arguments, a GPU may give any value. This file marks such results as undefined,
//! so that using one is a finding.

use naga::MathFunction;
use ruda_test_engine::program::{Hazard, Op, Scalar};

use super::operators::greatest;
use super::value::Lane;
use super::{Author, Lowerer};

/// The bias that a float type adds to an exponent to store it.
fn bias(ty: Scalar) -> i32 {
    match ty {
        Scalar::F16 => 15,
        Scalar::F64 => 1023,
        _ => 127,
    }
}

impl Lowerer<'_> {
    /// Whether a float is 0 or subnormal, which a GPU may take for 0.
    fn is_tiny(&mut self, x: Lane) -> Lane {
        let size = self.op(Op::Abs, [x]);
        self.with(Op::Less, size, 2f64.powi(1 - bias(x.ty)))
    }

    /// The `result` of a shift, marked as undefined where `amount` is the type's width or more.
    pub(super) fn open_shift(&mut self, amount: Lane, result: Lane) -> Lane {
        let width = f64::from(result.ty.bits());
        if self.author != Author::Person || self.known(amount).is_some_and(|by| by < width) {
            return result;
        }
        let is_too_far = self.from(width, Op::LessOrEqual, amount);
        self.undefined_if(result, is_too_far, Hazard::Shift)
    }

    /// The two `parts` that `frexp` makes of `x`, marked as undefined where `x` is subnormal, infinite or NaN.
    pub(super) fn open_split(&mut self, x: Lane, parts: [Lane; 2]) -> [Lane; 2] {
        let (size, is_tiny) = (self.op(Op::Abs, [x]), self.is_tiny(x));
        let is_not_zero = self.from(0.0, Op::Less, size);
        let tests = [
            self.op(Op::And, [is_tiny, is_not_zero]),
            self.from(greatest(x.ty), Op::Less, size),
            self.op(Op::IsNan, [x]),
        ];
        let is_open = self.fold(Op::Or, &tests);
        parts.map(|part| self.undefined_if(part, is_open, Hazard::Split))
    }

    /// The `result` of a builtin function on one lane, marked as undefined where WGSL leaves it open.
    pub(super) fn open_builtin(
        &mut self,
        function: MathFunction,
        args: [Lane; 4],
        mut result: Lane,
    ) -> Lane {
        use MathFunction::*;
        let [x, y, z, _] = args;
        if self.author != Author::Person || !x.ty.is_float() {
            return result;
        }
        if let Min | Max | Clamp | Saturate = function {
            for arg in &args[..function.argument_count()] {
                if self.nans.may_be_nan(&self.program.so_far().code, arg.val) {
                    let is_nan = self.op(Op::IsNan, [*arg]);
                    result = self.undefined_if(result, is_nan, Hazard::Invalid);
                }
            }
        }
        let are_in_order =
            |low, high| self.known(low).zip(self.known(high)).is_some_and(|(a, b)| a < b);
        let (tests, hazard) = match function {
            Atan2 => (vec![self.is_tiny(x), self.is_tiny(y)], Hazard::Angle),
            SmoothStep if !are_in_order(x, y) => (vec![self.op(Op::Equal, [x, y])], Hazard::Edges),
            // With swapped bounds, a GPU may return the median of the three. That differs from the upper bound only where
            // `x` lies above that bound.
            Clamp if !are_in_order(y, z) => {
                (vec![self.op(Op::Less, [z, y]), self.op(Op::Less, [z, x])], Hazard::Bounds)
            }
            Ldexp => (vec![self.is_past_exponents(y, result)], Hazard::Scale),
            _ => return result,
        };
        let is_open = self.fold(Op::And, &tests);
        self.undefined_if(result, is_open, hazard)
    }

    /// Whether the `result` of `ldexp` is open. It is when the exponent is too large for the type. When the exponent is too
    /// small, a GPU may give 0, which matters only if the true result is normal.
    fn is_past_exponents(&mut self, exponent: Lane, result: Lane) -> Lane {
        let (bias, is_tiny) = (f64::from(bias(result.ty)), self.is_tiny(result));
        let is_lost =
            [self.with(Op::LessOrEqual, exponent, -bias), self.with(Op::Xor, is_tiny, 1.0)];
        let either = [self.op(Op::And, is_lost), self.from(bias + 1.0, Op::Less, exponent)];
        self.op(Op::Or, either)
    }
}
