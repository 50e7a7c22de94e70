//! Operators and conversions, by WGSL's rules.

use naga::{BinaryOperator, Expression, Handle, TypeInner, UnaryOperator};
use ruda_test_engine::program::{Expr, ExprId, Hazard, Op, Scalar};

use super::Lowerer;
use super::value::{Lane, Lanes};
use crate::error::Result;

/// The greatest finite value of a float type.
pub(super) fn greatest(ty: Scalar) -> f64 {
    match ty {
        Scalar::F16 => 65504.0,
        Scalar::F64 => f64::MAX,
        _ => f32::MAX.into(),
    }
}

impl Lowerer<'_> {
    pub(super) fn unary(
        &mut self,
        op: UnaryOperator,
        operand: Handle<Expression>,
    ) -> Result<(Lanes, ExprId)> {
        let (symbol, op) = match op {
            UnaryOperator::Negate => ("-", Op::Neg),
            UnaryOperator::LogicalNot => ("!", Op::Xor),
            UnaryOperator::BitwiseNot => ("~", Op::Not),
        };
        let (lanes, text) =
            (self.lanes(operand)?, self.text(Expr::Prefix(symbol, self.text_of(operand))));
        self.begin(text);
        let lanes = self.each([&lanes], |this, [lane]| match op {
            Op::Xor => this.with(op, lane, 1.0),
            _ => this.op(op, [lane]),
        });
        Ok((lanes.into(), text))
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Result<(Lanes, ExprId)> {
        use BinaryOperator::*;
        let (symbol, op) = match operator {
            Add => ("+", Op::Add),
            Subtract => ("-", Op::Sub),
            Multiply => ("*", Op::Mul),
            Divide => ("/", Op::Div),
            Modulo => ("%", Op::Rem),
            Equal => ("==", Op::Equal),
            NotEqual => ("!=", Op::NotEqual),
            Less => ("<", Op::Less),
            LessEqual => ("<=", Op::LessOrEqual),
            Greater => (">", Op::Less),
            GreaterEqual => (">=", Op::LessOrEqual),
            And => ("&", Op::And),
            ExclusiveOr => ("^", Op::Xor),
            InclusiveOr => ("|", Op::Or),
            LogicalAnd => ("&&", Op::And),
            LogicalOr => ("||", Op::Or),
            ShiftLeft => ("<<", Op::ShiftLeft),
            ShiftRight => (">>", Op::ShiftRight),
        };
        let (mut a, mut b) = (self.lanes(left)?, self.lanes(right)?);
        let text = self.infix(symbol, [self.text_of(left), self.text_of(right)]);
        self.begin(text);
        if matches!(operator, Greater | GreaterEqual) {
            std::mem::swap(&mut a, &mut b);
        }
        let [left, right] = [left, right]
            .map(|each| self.frame.info[each].ty.inner_with(&self.shader.module.types));
        // For a product with a matrix, the count of terms in each sum.
        let inner = match (operator, left, right) {
            (
                Multiply,
                TypeInner::Matrix { columns, .. },
                TypeInner::Vector { .. } | TypeInner::Matrix { .. },
            ) => Some(*columns),
            (Multiply, TypeInner::Vector { size, .. }, TypeInner::Matrix { .. }) => Some(*size),
            _ => None,
        };
        let lanes = match inner {
            Some(inner) => self.formula(|this| this.product(&a, &b, inner as usize)),
            None => self.each([&a, &b], |this, [a, b]| this.arithmetic(op, a, b)),
        };
        Ok((lanes.into(), text))
    }

    fn arithmetic(&mut self, op: Op, a: Lane, b: Lane) -> Lane {
        match op {
            // WGSL defines a float's `%` by this formula, which is inexact where the quotient is large.
            Op::Rem if a.ty.is_float() => {
                let quotient = self.op(Op::Div, [a, b]);
                let whole = self.op(Op::Trunc, [quotient]);
                let product = self.op(Op::Mul, [b, whole]);
                self.op(Op::Sub, [a, product])
            }
            // On Vulkan, `!=` is false when an operand is NaN.
            Op::NotEqual if a.ty.is_float() => {
                let either = [[a, b], [b, a]].map(|pair| self.op(Op::Less, pair));
                self.op(Op::Xor, either)
            }
            // For a zero divisor the engine gives all ones, marked as undefined, while WGSL gives `a` or 0. An xor turns
            // the engine's value into WGSL's and keeps the mark.
            Op::Div | Op::Rem if a.ty.is_integer() && self.known(b).is_none_or(|by| by == 0.0) => {
                let (result, is_zero) = (self.op(op, [a, b]), self.with(Op::Equal, b, 0.0));
                let flips = if op == Op::Div { self.op(Op::Not, [a]) } else { self.int(a.ty, -1) };
                let by_zero = self.op(Op::Xor, [result, flips]);
                self.select(is_zero, by_zero, result)
            }
            Op::ShiftLeft | Op::ShiftRight => {
                let result = self.op(op, [a, b]);
                self.open_shift(b, result)
            }
            _ => self.op(op, [a, b]),
        }
    }

    /// The conversion `T(x)`. A float that becomes an integer is first clamped to the range of that integer type.
    pub(super) fn convert(&mut self, lane: Lane, to: Scalar) -> Lane {
        if !lane.ty.is_float() || !to.is_integer() {
            return self.cast(lane, to);
        }
        let (wide, past) = (self.cast(lane, lane.ty.widened()), to.range().1 + 1);
        let under = match wide.ty {
            Scalar::F32 => (past as f32).next_down().into(),
            _ => (past as f64).next_down(),
        };
        let clamped = self.clamp(wide, -greatest(lane.ty), under.min(greatest(lane.ty)));
        let (result, is_nan) = (self.cast(clamped, to), self.op(Op::IsNan, [wide]));
        self.undefined_if(result, is_nan, Hazard::Cast)
    }

    /// Reinterprets a lane. An integer that changes sign may become an index, so it gets a cast, which the check for
    /// wrapping follows.
    pub(super) fn bitcast(&mut self, lane: Lane, ty: Scalar) -> Lane {
        if lane.ty.is_integer() && ty.is_integer() {
            self.cast(lane, ty)
        } else {
            Lane { ty, ..lane }
        }
    }
}
