//! The video instructions: arithmetic on the bytes and halves of a word, with saturation.

use Scalar::{I32, I64, U32};
use ruda_test_engine::program::{Op, Scalar, Val};

use super::arithmetic::ones;
use super::compare::Comparison;
use super::state::Lowerer;
use super::step::{Step, is_word};
use crate::Result;
use crate::flat::{Opcode, Operand};
use crate::syntax::Type;

/// The bits of each part that a suffix names, and those parts from the lowest up.
type Parts = (usize, Vec<usize>);

/// An operand without its suffix, and what that names.
fn selection<'a>(step: &Step, operand: &Operand<'a>) -> Result<(Operand<'a>, Option<Parts>)> {
    let &Operand::Selected(register, suffix) = operand else { return Ok((operand.clone(), None)) };
    let (kind, digits) = suffix.split_at(1);
    let parts = digits
        .chars()
        .rev()
        .map(|digit| digit.to_digit(8).map(|it| it as usize))
        .collect::<Option<Vec<_>>>();
    match (kind, parts.filter(|parts| !parts.is_empty())) {
        ("b", Some(parts)) => Ok((Operand::Register(register), Some((8, parts)))),
        ("h", Some(parts)) => Ok((Operand::Register(register), Some((16, parts)))),
        _ => Err(step.invalid(format_args!("`.{suffix}` names no bytes or halves"))),
    }
}

/// The operand, and the first bit and the length of the one part of it that is meant.
fn part<'a>(step: &Step, operand: &Operand<'a>) -> Result<(Operand<'a>, usize, usize)> {
    match selection(step, operand)? {
        (operand, None) => Ok((operand, 0, 32)),
        (operand, Some((len, parts))) if parts.len() == 1 && parts[0] * len < 32 => {
            Ok((operand, parts[0] * len, len))
        }
        _ => Err(step.invalid("a suffix must name one byte or half")),
    }
}

/// Whether the result and the two operands are signed. A comparison has no type for its result.
fn signs(step: &mut Step) -> Result<[bool; 3]> {
    let compares = matches!(step.opcode, Opcode::Vset | Opcode::Vset2 | Opcode::Vset4);
    let result = if compares { Type::U32 } else { step.ty(is_word)? };
    Ok([result, step.ty(is_word)?, step.ty(is_word)?].map(|ty| ty == Type::S32))
}

impl Lowerer<'_> {
    /// A part of an operand, in 64 bits.
    fn selected(&mut self, step: &Step, operand: &Operand, is_signed: bool) -> Result<Val> {
        let (operand, start, len) = part(step, operand)?;
        let whole = self.read(step, &operand, Type::B32)?;
        let value = self.field(whole, start, len, is_signed);
        Ok(self.cast(if is_signed { I32 } else { U32 }, I64, value))
    }

    /// A value, kept within the range of an integer of `bits`.
    pub fn saturated(&mut self, ty: Scalar, value: Val, bits: usize, is_signed: bool) -> Val {
        let most = ones(bits - usize::from(is_signed));
        let under = self.calc(Op::Min, ty, value, most);
        self.calc(Op::Max, ty, under, if is_signed { -most - 1 } else { 0 })
    }

    fn primary(
        &mut self,
        (opcode, comparison): (Opcode, Option<Comparison>),
        ty: Scalar,
        a: Val,
        b: Val,
    ) -> Val {
        use Opcode::*;
        match (opcode, comparison) {
            (_, Some(comparison)) => {
                let holds = self.test(comparison, ty, a, b);
                self.cast(U32, ty, holds)
            }
            (Vadd | Vadd2 | Vadd4, _) => self.calc(Op::Add, ty, a, b),
            (Vsub | Vsub2 | Vsub4, _) => self.calc(Op::Sub, ty, a, b),
            (Vmin | Vmin2 | Vmin4, _) => self.calc(Op::Min, ty, a, b),
            (Vmax | Vmax2 | Vmax4, _) => self.calc(Op::Max, ty, a, b),
            (Vshl, _) => self.calc(Op::ShiftLeft, ty, a, b),
            (Vshr, _) => self.calc(Op::ShiftRight, ty, a, b),
            // A half goes away from zero.
            (Vavrg2 | Vavrg4, _) => {
                let sum = self.calc(Op::Add, ty, a, b);
                let is_positive = self.calc(Op::LessOrEqual, ty, 0, sum);
                let raised = self.calc(Op::Add, ty, sum, is_positive);
                self.calc(Op::ShiftRight, ty, raised, 1)
            }
            _ => self.distance(ty, a, b),
        }
    }

    fn operation(step: &mut Step) -> Result<(Opcode, Option<Comparison>)> {
        let compares = matches!(step.opcode, Opcode::Vset | Opcode::Vset2 | Opcode::Vset4);
        Ok((step.opcode, compares.then(|| step.pick().ok_or_else(|| step.refusal())).transpose()?))
    }

    /// `word`, with `len` bits from `start` on replaced by the low ones of `value`.
    fn merged(&mut self, word: Val, value: Val, start: usize, len: usize) -> Val {
        let (low, kept) = (
            self.calc(Op::And, U32, value, ones(len)),
            self.calc(Op::And, U32, word, !(ones(len) << start)),
        );
        let placed = self.calc(Op::ShiftLeft, U32, low, start as i64);
        self.calc(Op::Or, U32, kept, placed)
    }

    pub fn scalar_video(&mut self, step: &mut Step) -> Result<()> {
        let (signs, operation, result) = (signs(step)?, Self::operation(step)?, step.operand()?);
        let ((result, start, len), a, b) = (part(step, result)?, step.operand()?, step.operand()?);
        let (a, mut b) = (self.selected(step, a, signs[1])?, self.selected(step, b, signs[2])?);
        if matches!(step.opcode, Opcode::Vshl | Opcode::Vshr) {
            let (op, limit) = step.require(&[("clamp", (Op::Min, 32)), ("wrap", (Op::And, 31))])?;
            b = self.calc(op, I64, b, limit);
        }
        let mut value = self.primary(operation, I64, a, b);
        if step.has("sat") {
            value = self.saturated(I64, value, len, signs[0]);
        }
        let third = step.optional().map(|it| self.selected(step, it, signs[0])).transpose()?;
        if let Some((third, op)) = third.and_then(|it| {
            Some((it, step.choose(&[("add", Op::Add), ("min", Op::Min), ("max", Op::Max)])?))
        }) {
            value = self.calc(op, I64, value, third);
        }
        let [value, rest] = [value, third.unwrap_or(value)].map(|it| self.cast(I64, U32, it));
        let value = self.merged(rest, value, start, len);
        self.write(step, &result, Type::B32, value)
    }

    /// `vmad`. Its product needs 65 bits only if it is of two whole unsigned words, so that one is kept unsigned.
    pub fn video_product(&mut self, step: &mut Step) -> Result<()> {
        let (signs, result) = (signs(step)?, step.operand()?);
        let operands = [step.operand()?, step.operand()?, step.operand()?];
        let [a, b, c] = operands.map(|it| {
            if let Operand::Negated(inner) = it { (&**inner, true) } else { (it, false) }
        });
        let is_product_signed = signs[1] || signs[2] || a.1 != b.1;
        let (is_signed, ty) =
            if is_product_signed || c.1 { (true, I64) } else { (false, Scalar::U64) };
        let (x, y, z) = (
            self.selected(step, a.0, signs[1])?,
            self.selected(step, b.0, signs[2])?,
            self.selected(step, c.0, is_signed)?,
        );
        let product = self.calc(Op::Mul, ty, x, y);
        let product = if a.1 != b.1 { self.unary(Op::Neg, ty, product) } else { product };
        let sum = self.calc(if c.1 { Op::Sub } else { Op::Add }, ty, product, z);
        let sum = self.calc(Op::Add, ty, sum, i64::from(step.has("po")));
        let mut value = self.calc(
            Op::ShiftRight,
            ty,
            sum,
            step.choose(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0),
        );
        if step.has("sat") {
            value = self.saturated(ty, value, 32, is_signed);
        }
        let value = self.cast(ty, U32, value);
        self.write(step, result, Type::B32, value)
    }

    pub fn packed_video(&mut self, step: &mut Step, lanes: usize) -> Result<()> {
        let (signs, operation, len) = (signs(step)?, Self::operation(step)?, 32 / lanes);
        let mut next = |first: usize| {
            let operand = step.operand()?;
            match selection(step, operand)? {
                (operand, None) => Ok((operand, Vec::from_iter(first..first + lanes))),
                (operand, Some((bits, parts)))
                    if bits == len && parts.iter().all(|&part| part < 2 * lanes) =>
                {
                    Ok((operand, parts))
                }
                _ => Err(step.invalid("a suffix does not suit it")),
            }
        };
        let ((result, written), a, b) = (next(0)?, next(0)?, next(lanes)?);
        let (words, mut value) = (
            [self.read(step, &a.0, Type::B32)?, self.read(step, &b.0, Type::B32)?],
            self.source(step, Type::B32)?,
        );
        let (saturates, accumulates) = (step.has("sat"), step.has("add"));
        for lane in written {
            let parts =
                a.1.get(lane)
                    .zip(b.1.get(lane))
                    .filter(|_| lane < lanes)
                    .ok_or_else(|| step.invalid("a suffix does not suit it"))?;
            let [a, b] = [(parts.0, signs[1]), (parts.1, signs[2])]
                .map(|(part, sign)| self.field(words[part / lanes], part % lanes * len, len, sign));
            let mut own = self.primary(operation, I32, a, b);
            if saturates {
                own = self.saturated(I32, own, len, signs[0]);
            }
            value = if accumulates {
                self.calc(Op::Add, I32, value, own)
            } else {
                self.merged(value, own, lane * len, len)
            };
        }
        self.write(step, &result, Type::B32, value)
    }
}
