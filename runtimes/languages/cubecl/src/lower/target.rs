//! Operations on one lane, as the profile's compiler emits them. A compiler computes some operations by a formula, and
//! leaves others undefined for some operands. [`polyfills`](super::polyfills) has the formulas that CubeCL makes public.

use ruda_test_engine::program::{
    Action, Function, Hazard, Input, Instr, Number, Op, Scalar, SiteId, Val,
};

use super::{Compiler, Lowerer};

impl Lowerer<'_> {
    pub(super) fn is_wgsl(&self) -> bool {
        self.compiler == Compiler::Wgsl
    }

    fn float(&mut self, ty: Scalar, x: f64) -> Val {
        self.program.input(ty, Input::Constant(ty.encode(Number::Float(x))))
    }

    /// `op` on values of one type.
    pub(super) fn on<const N: usize>(
        &mut self,
        op: Op,
        ty: Scalar,
        args: [Val; N],
        site: SiteId,
    ) -> Val {
        let to = if op.is_test() { Scalar::Bool } else { ty };
        self.compute(op, &args.map(|arg| (ty, arg)), to, site)
    }

    pub(super) fn select(&mut self, ty: Scalar, condition: Val, yes: Val, no: Val) -> Val {
        let dst = self.program.fresh(ty);
        self.program.emit(Instr::Select { dst, condition, yes, no });
        dst
    }

    /// A copy of `src` that is marked as undefined in the units where `condition` holds.
    fn undefined_if(
        &mut self,
        (ty, src): (Scalar, Val),
        condition: Val,
        hazard: Hazard,
        site: SiteId,
    ) -> Val {
        let site = self.site_at(Action::Undefined(hazard), None, self.text_at(site));
        let dst = self.program.fresh(ty);
        self.program.emit(Instr::UndefineIf { dst, src, condition, site });
        dst
    }

    /// `op` on one lane, with a result of type `to`.
    pub(super) fn on_target(
        &mut self,
        op: Op,
        args: &[(Scalar, Val)],
        to: Scalar,
        site: SiteId,
    ) -> Val {
        let ((ty, x), (other, y)) = (args[0], args[args.len() - 1]);
        let known = self.program.known(y).map(|bits| other.decode(bits));
        if ty.is_float()
            && ty.size() > 1
            && let Some(value) = self.formula(op, ty, x, (other, y), site)
        {
            return value;
        }
        let result = self.compute(op, args, to, site);
        let (condition, hazard) = match op {
            Op::ShiftLeft | Op::ShiftRight => match known {
                // CubeCL folds a constant shift by the type's width or more to 0.
                Some(Number::Int(by)) if by >= ty.bits().into() => {
                    return self.program.constant(to, 0);
                }
                _ if known >= Some(Number::Int(0)) => return result,
                _ => {
                    let unsigned = other.unsigned();
                    let width = self.program.constant(unsigned, ty.bits().into());
                    (self.on(Op::LessOrEqual, unsigned, [width, y], site), Hazard::Shift)
                }
            },
            Op::Div | Op::Rem | Op::ModFloor
                if ty.is_signed() && known.is_none_or(|by| by == Number::Int(-1)) =>
            {
                let [least, minus_one] = [ty.range().0, -1].map(|n| self.program.constant(ty, n));
                let both =
                    [[x, least], [y, minus_one]].map(|pair| self.on(Op::Equal, ty, pair, site));
                (self.on(Op::And, Scalar::Bool, both, site), Hazard::Quotient)
            }
            // WGSL defines `tanh` as `sinh(x) / cosh(x)`, which overflows for a large `x`.
            Op::Function(Function::Tanh) if self.is_wgsl() => {
                let limit = self.float(ty, greatest(ty).ln());
                let size = self.on(Op::Abs, ty, [x], site);
                (self.on(Op::Less, ty, [limit, size], site), Hazard::Tanh)
            }
            // WGSL defines `pow` as `exp2(y * log2(x))`, which has no value for 0 to the power of 0.
            Op::Pow
                if ty.is_float() && self.is_wgsl() && known.is_none_or(|by| by.to_f64() == 0.0) =>
            {
                let both = [(ty, x), (other, y)].map(|(ty, value)| {
                    let zero = self.program.constant(ty, 0);
                    self.on(Op::Equal, ty, [value, zero], site)
                });
                (self.on(Op::And, Scalar::Bool, both, site), Hazard::Power)
            }
            _ => return result,
        };
        self.undefined_if((to, result), condition, hazard, site)
    }

    /// Computes `op` by the compiler's formula, in which each step rounds to `ty`. `None` if the compiler uses no formula.
    fn formula(
        &mut self,
        op: Op,
        ty: Scalar,
        x: Val,
        (other, y): (Scalar, Val),
        site: SiteId,
    ) -> Option<Val> {
        const LOG: Op = Op::Function(Function::Log);
        Some(match op {
            Op::Function(function @ (Function::Asinh | Function::Acosh)) => {
                let one = self.float(ty, if function == Function::Asinh { 1.0 } else { -1.0 });
                let square = self.on(Op::Fma, ty, [x, x, one], site);
                let root = self.on(Op::Sqrt, ty, [square], site);
                let sum = self.on(Op::Add, ty, [x, root], site);
                self.on(LOG, ty, [sum], site)
            }
            Op::Function(Function::Atanh) => {
                let [one, half] = [1.0, 0.5].map(|number| self.float(ty, number));
                let parts = [Op::Add, Op::Sub].map(|op| self.on(op, ty, [one, x], site));
                let ratio = self.on(Op::Div, ty, parts, site);
                let log = self.on(LOG, ty, [ratio], site);
                self.on(Op::Mul, ty, [half, log], site)
            }
            Op::Function(Function::InverseSqrt) if !self.is_wgsl() => {
                let (one, root) = (self.float(ty, 1.0), self.on(Op::Sqrt, ty, [x], site));
                self.on(Op::Div, ty, [one, root], site)
            }
            Op::Rem if self.compiler != Compiler::Hip => self.remainder(ty, x, y, site),
            Op::Pow if other.is_integer() && !self.is_wgsl() => self.power(ty, x, y, site),
            // On Vulkan, `!=` is false when an operand is NaN.
            Op::NotEqual if self.is_wgsl() => {
                let either = [[x, y], [y, x]].map(|pair| self.on(Op::Less, ty, pair, site));
                self.on(Op::Xor, Scalar::Bool, either, site)
            }
            _ => return None,
        })
    }

    /// `x - y * trunc(x / y)`, which is inexact where the quotient is large.
    fn remainder(&mut self, ty: Scalar, x: Val, y: Val, site: SiteId) -> Val {
        let wide = if self.is_wgsl() { ty } else { ty.widened() };
        let [x, y] = [x, y].map(|value| self.program.cast(ty, wide, value, site));
        let quotient = self.on(Op::Div, wide, [x, y], site);
        let whole = self.on(Op::Trunc, wide, [quotient], site);
        if self.is_wgsl() {
            let product = self.on(Op::Mul, ty, [y, whole], site);
            return self.on(Op::Sub, ty, [x, product], site);
        }
        let negated = self.on(Op::Neg, wide, [whole], site);
        let rest = self.on(Op::Fma, wide, [negated, y, x], site);
        let is_infinite = self.on(Op::IsInf, wide, [y], site);
        let rest = self.select(wide, is_infinite, x, rest);
        self.program.cast(wide, ty, rest, site)
    }

    /// A power by squaring, whose reciprocal is taken last.
    fn power(&mut self, ty: Scalar, base: Val, exponent: Val, site: SiteId) -> Val {
        const INT: Scalar = Scalar::I32;
        let known = self.program.known(exponent).map(|bits| (bits as i32).unsigned_abs());
        let (one, zero) = (self.float(ty, 1.0), self.program.constant(INT, 0));
        let (size, mut product, mut square) = (self.on(Op::Abs, INT, [exponent], site), one, base);
        for bit in 0..known.map_or(u32::BITS, |size| u32::BITS - size.leading_zeros()) {
            let mask = self.program.constant(Scalar::U32, 1 << bit);
            let masked = self.on(Op::And, INT, [size, mask], site);
            let is_set = self.on(Op::NotEqual, INT, [masked, zero], site);
            let factor = self.select(ty, is_set, square, one);
            product = self.on(Op::Mul, ty, [product, factor], site);
            square = self.on(Op::Mul, ty, [square, square], site);
        }
        let is_negative = self.on(Op::Less, INT, [exponent, zero], site);
        let reciprocal = self.on(Op::Div, ty, [one, product], site);
        self.select(ty, is_negative, reciprocal, product)
    }

    /// A cast that the kernel wrote, on one lane. A float that the integer type cannot hold may give an undefined result.
    pub(super) fn cast_on_target(&mut self, from: Scalar, to: Scalar, x: Val, site: SiteId) -> Val {
        if !from.is_float() || !to.is_integer() || self.program.known(x).is_some() {
            return self.program.cast(from, to, x, site);
        }
        let (ty, (least, most)) = (from.widened(), to.range());
        let x = self.program.cast(from, ty, x, site);
        let (x, is_undefined) = if self.is_wgsl() {
            // WGSL clamps the value while it is still a float, so only a NaN is undefined.
            let under = if ty == Scalar::F32 {
                ((most + 1) as f32).next_down().into()
            } else {
                ((most + 1) as f64).next_down()
            };
            let [least, most] =
                [-greatest(from), under.min(greatest(from))].map(|end| self.float(ty, end));
            let capped = self.on(Op::Min, ty, [x, most], site);
            (self.on(Op::Max, ty, [capped, least], site), self.on(Op::IsNan, ty, [x], site))
        } else {
            let [least, past] = [least, most + 1].map(|end| self.float(ty, end as f64));
            let whole = self.on(Op::Trunc, ty, [x], site);
            let inside = [
                self.on(Op::LessOrEqual, ty, [least, whole], site),
                self.on(Op::Less, ty, [x, past], site),
            ];
            let inside = self.on(Op::And, Scalar::Bool, inside, site);
            (x, self.on(Op::Not, Scalar::Bool, [inside], site))
        };
        let result = self.program.cast(ty, to, x, site);
        self.undefined_if((to, result), is_undefined, Hazard::Cast, site)
    }
}

/// The greatest finite value of a type that WGSL computes in.
fn greatest(ty: Scalar) -> f64 {
    match ty {
        Scalar::F16 => 65504.0,
        Scalar::F64 => f64::MAX,
        _ => f32::MAX.into(),
    }
}
