//! Comparisons, and choices between two values.

use Scalar::{F32, I32, U32};
use ruda_test_engine::program::{Expr, Op, Role, Scalar, Val};
use strum::EnumString;

use super::arithmetic::{ones, word};
use super::state::Lowerer;
use super::step::{Step, is_float, is_integer};
use crate::Result;
use crate::flat::Opcode;
use crate::syntax::Type;

/// Those that end in `u` also hold where an operand is NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Comparison {
    Eq,
    Ne,
    #[strum(serialize = "lt", serialize = "lo")]
    Lt,
    #[strum(serialize = "le", serialize = "ls")]
    Le,
    #[strum(serialize = "gt", serialize = "hi")]
    Gt,
    #[strum(serialize = "ge", serialize = "hs")]
    Ge,
    Equ,
    Neu,
    Ltu,
    Leu,
    Gtu,
    Geu,
    Num,
    Nan,
}

impl Comparison {
    fn opposite(self) -> Self {
        use Comparison::*;
        let pairs = [(Eq, Neu), (Ne, Equ), (Lt, Geu), (Le, Gtu), (Gt, Leu), (Ge, Ltu), (Num, Nan)];
        pairs
            .into_iter()
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .find(|pair| pair.0 == self)
            .map_or(self, |pair| pair.1)
    }
}

#[derive(Clone, Copy, EnumString)]
#[strum(serialize_all = "lowercase")]
enum Class {
    Finite,
    Infinite,
    Number,
    Notanumber,
    Normal,
    Subnormal,
}

impl Lowerer<'_> {
    pub fn test(&mut self, comparison: Comparison, ty: Scalar, a: Val, b: Val) -> Val {
        use Comparison::*;
        match comparison {
            Equ | Ltu | Leu | Gtu | Geu | Num if ty.is_float() => {
                let opposite = self.test(comparison.opposite(), ty, a, b);
                self.not(opposite)
            }
            Ne if ty.is_float() => {
                let [less, greater] =
                    [[a, b], [b, a]].map(|args| self.step(Op::Less, ty, &args, true));
                self.calc(Op::Either, U32, less, greater)
            }
            Num | Nan => {
                let [a, b] = [a, b].map(|it| self.calc(Op::NotEqual, ty, it, it));
                let either = self.calc(Op::Either, U32, a, b);
                if comparison == Num { self.not(either) } else { either }
            }
            Eq | Equ => self.written(Op::Equal, ty, &[a, b]),
            Ne | Neu => self.written(Op::NotEqual, ty, &[a, b]),
            Lt | Ltu => self.written(Op::Less, ty, &[a, b]),
            Le | Leu => self.written(Op::LessOrEqual, ty, &[a, b]),
            Gt | Gtu => self.written_as(Op::Less, ty, &[b, a], Some(">")),
            Ge | Geu => self.written_as(Op::LessOrEqual, ty, &[b, a], Some(">=")),
        }
    }

    /// `setp` and `set`.
    pub fn compare(&mut self, step: &mut Step) -> Result<()> {
        let is_known = |ty| is_integer(ty) || is_float(ty) && ty != Type::F32x2;
        let to = if step.opcode == Opcode::Set { step.ty(is_known)? } else { Type::Pred };
        let (ty, result, flushes) = (step.ty(is_known)?, step.operand()?, step.has("ftz"));
        let comparison: Comparison = step.pick().ok_or_else(|| step.refusal())?;
        let comparison =
            if step.instruction.is_inverted { comparison.opposite() } else { comparison };
        let is_unsigned = ["lo", "ls", "hi", "hs"].iter().any(|word| step.instruction.has(word));
        let ty = if is_unsigned && is_integer(ty) { Type::bits(ty.bytes()) } else { ty };
        let mut next = |this: &mut Self| {
            if is_float(ty) {
                this.float_lanes(step, ty, flushes)
            } else {
                this.widened(step, ty).map(|it| vec![it])
            }
        };
        let (a, b) = (next(self)?, next(self)?);
        let mut truths = Vec::from_iter(
            a.into_iter().zip(b).map(|(a, b)| self.test(comparison, ty.scalar().widened(), a, b)),
        );
        if truths.len() < result.elements().len() {
            truths.push(self.not(truths[0]));
        }
        if let Some(op) = step.choose(&[("and", Op::And), ("or", Op::Either), ("xor", Op::Xor)]) {
            let other = self.source(step, Type::Pred)?;
            truths.iter_mut().for_each(|truth| *truth = self.calc(op, U32, *truth, other));
        }
        if to == Type::Pred {
            return self.write_all(step, result, to, &truths);
        }
        let size = to.bytes() / truths.len();
        if to.bytes() > 4 || size < to.scalar().size() && to.scalar().is_float() {
            return Err(step.refusal());
        }
        let yes = if to.scalar().is_float() {
            self.number(to.scalar(), 1.0)
        } else {
            self.number(U32, ones(8 * size))
        };
        let lanes = Vec::from_iter(truths.into_iter().map(|truth| self.select(U32, truth, yes, 0)));
        let value = self.pack(&lanes, size);
        self.write(step, result, to, value)
    }

    /// `testp`. Zeros count as normal.
    pub fn classify(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result) = (step.ty(|ty| matches!(ty, Type::F32 | Type::F64))?, step.operand()?);
        let (class, value, ty) =
            (step.pick().ok_or_else(|| step.refusal())?, self.source(step, ty)?, ty.scalar());
        let (size, flushed) = (self.unary(Op::Abs, ty, value), self.unary(Op::Flush, ty, value));
        let (is_finite, is_changed) = (
            self.calc(Op::Less, ty, size, f64::INFINITY),
            self.calc(Op::NotEqual, word(ty.size()), value, flushed),
        );
        let holds = match class {
            Class::Finite => is_finite,
            Class::Infinite => self.unary(Op::IsInf, ty, value),
            Class::Number => self.calc(Op::Equal, ty, value, value),
            Class::Notanumber => self.unary(Op::IsNan, ty, value),
            Class::Normal => self.calc(Op::Xor, U32, is_finite, is_changed),
            Class::Subnormal => is_changed,
        };
        self.write(step, result, Type::Pred, holds)
    }

    /// `selp` and `slct`.
    pub fn choose(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result) =
            (step.ty(|ty| is_integer(ty) || matches!(ty, Type::F32 | Type::F64))?, step.operand()?);
        let (yes, no) = (self.source(step, ty)?, self.source(step, ty)?);
        let condition = match step.opcode {
            Opcode::Selp => self.source(step, Type::Pred)?,
            _ => {
                let by = step.require(&[("s32", I32), ("f32", F32)])?;
                let sign = self.source(step, if by == F32 { Type::F32 } else { Type::S32 })?;
                let sign = self.unfold(sign, by, by == F32 && step.has("ftz"));
                self.calc(Op::LessOrEqual, by, 0, sign)
            }
        };
        let (start, value) =
            (self.program.here(), self.select(word(ty.bytes()), condition, yes, no));
        let texts = vec![
            self.text(condition, Scalar::Bool),
            self.text(yes, ty.scalar()),
            self.text(no, ty.scalar()),
        ];
        let text = self.expr(Expr::Call("select".into(), texts));
        if self.program.here() > start && self.here().branches() {
            self.program.statement(start, text, Role::Select { otherwise: 2 });
        }
        self.name(value, text);
        self.write(step, result, ty, value)
    }
}
