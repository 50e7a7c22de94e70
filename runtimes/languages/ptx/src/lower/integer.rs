//! Integer arithmetic.
//!
//! PTX has one sum and one low product for both signs. Both are lowered as signed, which is how the engine can follow a product that has
//! overflowed to the address that it spoils.

use Scalar::{I32, I64, U32};
use ruda_test_engine::program::{Expr, Instr, Op, Scalar, Val};

use super::arithmetic::word;
use super::state::{Lowerer, Recipe};
use super::step::{Step, is_integer, is_word};
use crate::Result;
use crate::flat::{Opcode, Operand};
use crate::syntax::Type;

/// An odd factor this large is a hash's, or the inverse by which a compiler divides. No stride is.
const MIXING_FACTOR: u128 = 1 << 28;
/// The values that are searched, to see whether a sum is a remainder.
const SEARCHED: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Half {
    Low,
    High,
    Both,
}

fn signed(bytes: usize) -> Scalar {
    if bytes == 8 { I64 } else { I32 }
}

impl Lowerer<'_> {
    /// The next operand, in the type of 32 or 64 bits in which arithmetic on it is done.
    pub fn widened(&mut self, step: &mut Step, ty: Type) -> Result<Val> {
        let value = self.source(step, ty)?;
        Ok(self.extend(value, ty.scalar(), ty.bytes().max(4)))
    }

    /// Sets a result from a value of that type.
    pub fn write_narrowed(
        &mut self,
        step: &Step,
        result: &Operand,
        ty: Type,
        value: Val,
    ) -> Result<()> {
        let value = self.truncate(value, ty.bytes().max(4), ty.bytes());
        self.write(step, result, ty, value)
    }

    /// Whether `part` is made of a quotient of `whole`, as the second term of `x - x / n * n` is.
    fn is_a_share_of(&self, part: Val, whole: Val) -> bool {
        let mut open = vec![(part, false)];
        for _ in 0..SEARCHED {
            let Some((value, is_cut)) = open.pop() else { break };
            match self.recipes.get(&value) {
                _ if value == whole && is_cut => return true,
                Some(&Recipe::Alu(op, _, [a, b, _])) => {
                    let is_cut =
                        is_cut || matches!(op, Op::Div | Op::MulHigh | Op::ShiftRight | Op::And);
                    open.extend(
                        [b, a]
                            .into_iter()
                            .filter(|&it| !self.program.is_input(it))
                            .map(|it| (it, is_cut)),
                    );
                }
                Some(&Recipe::Cast(.., source)) => open.push((source, is_cut)),
                _ => {}
            }
        }
        false
    }

    /// A sum or a difference, which may be of a pointer that goes to this `result`.
    fn sum(&mut self, op: Op, bytes: usize, [a, b]: [Val; 2], result: &Operand) -> Val {
        if self.is_a_share_of(a, b) || self.is_a_share_of(b, a) {
            return self.calc(op, signed(bytes), a, b);
        }
        if self.kernel.pointers.of(result).roots.is_empty() {
            return self.written(op, signed(bytes), &[a, b]);
        }
        let (pointer, indices) = (
            self.step(op, signed(bytes), &[a, b], false),
            [a, b].map(|it| self.indices.get(&it).copied()),
        );
        let index = match indices {
            [Some(a), Some(b)] => Some(self.program.expr(Expr::Infix("+", a, b))),
            [Some(a), None]
                if self.program.known(b).is_some() && self.program.known(pointer).is_none() =>
            {
                Some(self.program.expr(Expr::Infix("+", a, Default::default())))
            }
            [a, b] => a.or(b),
        };
        self.indices.extend(index.map(|index| (pointer, index)));
        pointer
    }

    /// Notes that `bytes` may be an `index` times the size of an element.
    pub fn scale(&mut self, bytes: Val, index: Val, factor: Val) -> Val {
        if self.program.known(factor).is_some() && !self.program.is_input(bytes) {
            let text = self.text(index, I32);
            self.indices.insert(bytes, text);
        }
        bytes
    }

    pub fn integer(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result) = (
            step.ty(|ty| is_integer(ty) || matches!(ty, Type::U16x2 | Type::S16x2))?,
            step.operand()?,
        );
        let (scalar, wide, size) = (ty.scalar(), ty.scalar().widened(), ty.scalar().size());
        let (saturates, is_rectified) = (ty == Type::S32 && step.has("sat"), step.has("relu"));
        let count = match step.opcode {
            Opcode::Abs | Opcode::Neg => 1,
            Opcode::Sad => 3,
            _ => 2,
        };
        let mut sources = Vec::new();
        for _ in 0..count {
            let value = self.source(step, ty)?;
            sources.push(self.unpack(value, ty.bytes(), size));
        }
        let mut lanes = Vec::new();
        for lane in 0..ty.lanes() {
            let args = Vec::from_iter(
                sources.iter().map(|source| self.extend(source[lane], scalar, size.max(4))),
            );
            let mut value = match step.opcode {
                Opcode::Add if saturates => self.calc(Op::SaturatingAdd, I32, args[0], args[1]),
                Opcode::Sub if saturates => self.calc(Op::SaturatingSub, I32, args[0], args[1]),
                Opcode::Add | Opcode::Sub if size < 4 => self.calc(
                    if step.opcode == Opcode::Add { Op::Add } else { Op::Sub },
                    wide,
                    args[0],
                    args[1],
                ),
                Opcode::Add => self.sum(Op::Add, size, [args[0], args[1]], result),
                Opcode::Sub => self.sum(Op::Sub, size, [args[0], args[1]], result),
                Opcode::Div if wide == U32 => {
                    let args = [args[0], args[1]].map(|arg| self.cast_as(I32, U32, arg, false));
                    self.written(Op::Div, wide, &args)
                }
                Opcode::Div => self.written(Op::Div, wide, &args),
                Opcode::Rem => self.written(Op::Rem, wide, &args),
                Opcode::Abs => self.written(Op::Abs, wide, &args),
                Opcode::Neg => self.written(Op::Neg, signed(size), &args),
                Opcode::Min => self.written(Op::Min, wide, &args),
                Opcode::Max => self.written(Op::Max, wide, &args),
                _ => {
                    let distance = self.distance(wide, args[0], args[1]);
                    self.calc(Op::Add, wide, distance, args[2])
                }
            };
            if is_rectified {
                value = self.calc(Op::Max, wide, value, 0);
            }
            lanes.push(self.truncate(value, size.max(4), size));
        }
        let value = self.pack(&lanes, size);
        self.write(step, result, ty, value)
    }

    /// `|a - b|`.
    pub fn distance(&mut self, ty: Scalar, a: Val, b: Val) -> Val {
        let [least, most] = [Op::Min, Op::Max].map(|op| self.calc(op, ty, a, b));
        self.calc(Op::Sub, ty, most, least)
    }

    /// The low half of a product.
    fn low_product(&mut self, bytes: usize, a: Val, b: Val) -> Val {
        let mixes = |bits: u64| {
            bits % 2 == 1 && signed(bytes).decode(bits).to_int().unsigned_abs() >= MIXING_FACTOR
        };
        match bytes < 4 || [a, b].into_iter().filter_map(|it| self.program.known(it)).any(mixes) {
            true => self.calc(Op::Mul, signed(bytes), a, b),
            false => self.written(Op::Mul, signed(bytes), &[a, b]),
        }
    }

    /// `mul` and `mad`, also on 24 bits.
    pub fn product(&mut self, step: &mut Step) -> Result<()> {
        let is_short = matches!(step.opcode, Opcode::Mul24 | Opcode::Mad24);
        let (ty, result) = (step.ty(if is_short { is_word } else { is_integer })?, step.operand()?);
        let half = step.require(
            &[("lo", Half::Low), ("hi", Half::High), ("wide", Half::Both)]
                [..if is_short || ty.bytes() == 8 { 2 } else { 3 }],
        )?;
        let (scalar, wide, bytes) = (ty.scalar(), ty.scalar().widened(), ty.bytes());
        let (a, b) = (self.widened(step, ty)?, self.widened(step, ty)?);
        let value = match half {
            _ if is_short => {
                let [a, b] = [a, b].map(|it| self.field(it, 0, 24, scalar.is_signed()));
                let [a, b] = [a, b].map(|it| self.cast(wide, I64, it));
                let product = self.calc(Op::Mul, I64, a, b);
                let part = self.calc(
                    Op::ShiftRight,
                    I64,
                    product,
                    if half == Half::High { 16 } else { 0 },
                );
                self.cast(I64, U32, part)
            }
            Half::Low => self.low_product(bytes, a, b),
            Half::High if bytes >= 4 => self.calc(Op::MulHigh, wide, a, b),
            Half::High => {
                let product = self.calc(Op::Mul, wide, a, b);
                self.calc(Op::ShiftRight, wide, product, 16)
            }
            Half::Both => {
                let factors = [a, b].map(|it| self.extend(it, wide, 2 * bytes));
                let product = self.step(Op::Mul, signed(2 * bytes), &factors, bytes < 4);
                self.scale(product, a, b)
            }
        };
        let ty = match (half, bytes, scalar.is_signed()) {
            (Half::Both, 2, true) => Type::S32,
            (Half::Both, ..) => Type::bits(2 * bytes),
            _ => ty,
        };
        if matches!(step.opcode, Opcode::Mul | Opcode::Mul24) {
            return self.write_narrowed(step, result, ty, value);
        }
        let addend = self.source(step, ty)?;
        let value = match ty == Type::S32 && half == Half::High && step.has("sat") {
            true => self.calc(Op::SaturatingAdd, I32, value, addend),
            false => self.sum(Op::Add, ty.bytes(), [value, addend], result),
        };
        self.write_narrowed(step, result, ty, value)
    }

    /// Arithmetic that reads or sets the carry flag. A card subtracts by adding the complement, so after a difference that flag is set if nothing was borrowed.
    pub fn with_carry(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result) = (step.ty(|ty| is_integer(ty) && ty.bytes() >= 4)?, step.operand()?);
        let (unsigned, mut a, mut b) =
            (word(ty.bytes()), self.source(step, ty)?, self.source(step, ty)?);
        if matches!(step.opcode, Opcode::Mad | Opcode::Madc) {
            let op = step.choose(&[("lo", Op::Mul), ("hi", Op::MulHigh)]).unwrap_or(Op::Mul);
            (a, b) = (self.calc(op, ty.scalar(), a, b), self.source(step, ty)?);
        }
        let op = if matches!(step.opcode, Opcode::Sub | Opcode::Subc) { Op::Sub } else { Op::Add };
        let (mut terms, is_inverted) = (vec![b], i64::from(op == Op::Sub));
        if matches!(step.opcode, Opcode::Addc | Opcode::Subc | Opcode::Madc) {
            let carry = self.program.copy_of(U32, self.hidden.carry);
            let carry = self.calc(Op::Xor, U32, carry, is_inverted);
            terms.push(self.cast(U32, unsigned, carry));
        }
        let mut carry = self.bits(U32, 0);
        for term in terms {
            let sum = self.calc(op, unsigned, a, term);
            let carries = self.calc(Op::Less, unsigned, if op == Op::Sub { a } else { sum }, term);
            (a, carry) = (sum, self.calc(Op::Or, U32, carry, carries));
        }
        if step.has("cc") {
            let src = self.calc(Op::Xor, U32, carry, is_inverted);
            self.program.emit(Instr::Move { dst: self.hidden.carry, src });
        }
        self.write(step, result, ty, a)
    }

    pub fn dot_product(&mut self, step: &mut Step) -> Result<()> {
        let (signs, result) =
            ([step.ty(is_word)?, step.ty(is_word)?].map(|ty| ty == Type::S32), step.operand()?);
        let (count, first) = if step.opcode == Opcode::Dp4a {
            (4, 0)
        } else {
            (2, step.require(&[("lo", 0), ("hi", 2)])?)
        };
        let (a, b, mut sum) = (
            self.source(step, Type::B32)?,
            self.source(step, Type::B32)?,
            self.source(step, Type::B32)?,
        );
        for at in 0..count {
            let (a, b) = (
                self.field(a, at * 32 / count, 32 / count, signs[0]),
                self.field(b, 8 * (first + at), 8, signs[1]),
            );
            let product = self.calc(Op::Mul, I32, a, b);
            sum = self.calc(Op::Add, I32, sum, product);
        }
        self.write(step, result, Type::B32, sum)
    }
}
