//! Logic, shifts and fields of bits.

use Scalar::{Bool, I32, U32, U64};
use ruda_test_engine::program::{Op, Scalar, Val};

use super::arithmetic::{Arg, word};
use super::state::Lowerer;
use super::step::{Step, is_integer, is_word};
use crate::Result;
use crate::flat::Opcode;
use crate::syntax::Type;

/// For each mode of `prmt`, the four plain selectors that the low bits of its own stand for, lowest first.
const PERMUTATIONS: [(&str, u64); 6] = [
    ("f4e", 0x6543_5432_4321_3210),
    ("b4e", 0x0123_7012_6701_5670),
    ("rc8", 0x3333_2222_1111_0000),
    ("ecl", 0x3333_3222_3211_3210),
    ("ecr", 0x3210_2210_1110_0000),
    ("rc16", 0x3232_1010_3232_1010),
];

fn is_wide(ty: Type) -> bool {
    is_integer(ty) && ty.bytes() >= 4
}

impl Lowerer<'_> {
    pub fn logic(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result) = (step.ty(|ty| is_integer(ty) || ty == Type::Pred)?, step.operand()?);
        let (is_logic, bits, a) = (ty == Type::Pred, word(ty.bytes()), self.source(step, ty)?);
        let op = match step.opcode {
            Opcode::And => Op::And,
            Opcode::Or if is_logic => Op::Either,
            Opcode::Or => Op::Or,
            Opcode::Xor => Op::Xor,
            _ if is_logic => {
                let value = self.not(a);
                return self.write(step, result, ty, value);
            }
            Opcode::Not => {
                let value = self.unary(Op::Not, bits, a);
                return self.write_narrowed(step, result, ty, value);
            }
            _ => {
                let is_zero = self.calc(Op::Equal, bits, a, 0);
                let value = self.cast(U32, bits, is_zero);
                return self.write(step, result, ty, value);
            }
        };
        let b = self.source(step, ty)?;
        let value = self.written(op, if is_logic { Bool } else { bits }, &[a, b]);
        self.write(step, result, ty, value)
    }

    /// The function of some words whose truth table is `table`. The first word decides its highest bit of index.
    fn tabulated(&mut self, table: u64, inputs: &[Val]) -> Val {
        let Some((&first, rest)) = inputs.split_first() else {
            return self.number(U32, -(table as i64 & 1));
        };
        let (with, without) = (table >> (1 << rest.len()), table & ((1 << (1 << rest.len())) - 1));
        let (set, clear) = (self.tabulated(with, rest), self.tabulated(without, rest));
        if set == clear {
            return set;
        }
        let inverse = self.unary(Op::Not, U32, first);
        let (set, clear) =
            (self.calc(Op::And, U32, first, set), self.calc(Op::And, U32, inverse, clear));
        self.calc(Op::Or, U32, set, clear)
    }

    pub fn lookup_table(&mut self, step: &mut Step) -> Result<()> {
        let (ty, results) = (step.ty(is_word)?, step.operand()?.elements());
        let (inputs, table) = (
            [self.source(step, ty)?, self.source(step, ty)?, self.source(step, ty)?],
            self.immediate(step)?,
        );
        let value = self.tabulated(table & 0xff, &inputs);
        if let [_, predicate] = results {
            let (op, other) = (
                step.require(&[("and", Op::And), ("or", Op::Either)])?,
                self.source(step, Type::Pred)?,
            );
            let is_set = self.calc(Op::NotEqual, U32, value, 0);
            let joined = self.calc(op, U32, is_set, other);
            self.write(step, predicate, Type::Pred, joined)?;
        }
        self.write(step, &results[0], ty, value)
    }

    /// A shift whose `amount` of 32 bits may be the type's width or more, which shifts every bit out.
    fn shifted(&mut self, op: Op, ty: Scalar, value: impl Arg, amount: Val) -> Val {
        let width = i64::from(ty.bits());
        let (within, fits) =
            (self.calc(Op::Min, U32, amount, width - 1), self.calc(Op::Less, U32, amount, width));
        let within = self.cast(U32, word(ty.size()), within);
        let moved = self.calc(op, ty, value, within);
        if op == Op::ShiftRight && ty.is_signed() { moved } else { self.select(ty, fits, moved, 0) }
    }

    pub fn shift(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result) = (step.ty(is_integer)?, step.operand()?);
        let (op, wide) = match (step.opcode, ty.bytes()) {
            (Opcode::Shl, 8) => (Op::ShiftLeft, Scalar::I64),
            (Opcode::Shl, _) => (Op::ShiftLeft, I32),
            _ => (Op::ShiftRight, ty.scalar().widened()),
        };
        let (a, amount) = (self.widened(step, ty)?, self.source(step, Type::U32)?);
        let value = match self.program.known(amount).filter(|&by| by < wide.bits().into()) {
            Some(by) => {
                let by = self.bits(wide, by);
                let moved = self.written(op, wide, &[a, by]);
                if op == Op::ShiftLeft { self.scale(moved, a, by) } else { moved }
            }
            None => self.shifted(op, wide, a, amount),
        };
        self.write_narrowed(step, result, ty, value)
    }

    pub fn count_bits(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result) = (step.ty(is_wide)?, step.operand()?);
        let (bits, mut a, top) =
            (word(ty.bytes()), self.source(step, ty)?, 8 * ty.bytes() as i64 - 1);
        if step.opcode == Opcode::Brev {
            let value = self.unary(Op::ReverseBits, bits, a);
            return self.write(step, result, ty, value);
        }
        if step.opcode == Opcode::Bfind && ty.scalar().is_signed() {
            let sign = self.calc(Op::ShiftRight, ty.scalar(), a, top);
            a = self.calc(Op::Xor, bits, a, sign);
        }
        let count = self.unary(
            if step.opcode == Opcode::Popc { Op::CountOnes } else { Op::LeadingZeros },
            bits,
            a,
        );
        let mut value = self.cast(bits, U32, count);
        if step.opcode == Opcode::Bfind && step.has("shiftamt") {
            let has_one = self.calc(Op::NotEqual, bits, a, 0);
            value = self.select(U32, has_one, value, -1);
        } else if step.opcode == Opcode::Bfind {
            value = self.calc(Op::Sub, U32, top, value);
        }
        self.write(step, result, Type::U32, value)
    }

    /// A mask of the low `len` bits, which may be all.
    fn low_bits(&mut self, ty: Scalar, len: Val) -> Val {
        let above = self.shifted(Op::ShiftLeft, ty, -1, len);
        self.unary(Op::Not, ty, above)
    }

    /// The low `len` bits of a value, with their sign or with zeros above them.
    fn low_field(&mut self, ty: Scalar, value: Val, len: Val) -> Val {
        if !ty.is_signed() {
            let mask = self.low_bits(ty, len);
            return self.calc(Op::And, ty, value, mask);
        }
        let len = self.calc(Op::Min, U32, len, i64::from(ty.bits()));
        let spare = self.calc(Op::Sub, U32, i64::from(ty.bits()), len);
        let top = self.shifted(Op::ShiftLeft, ty, value, spare);
        self.shifted(Op::ShiftRight, ty, top, spare)
    }

    pub fn bit_field(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result) = (step.ty(is_wide)?, step.operand()?);
        let (scalar, a) = (ty.scalar(), self.source(step, ty)?);
        let base = (step.opcode == Opcode::Bfi).then(|| self.source(step, ty)).transpose()?;
        let [start, len] = [self.source(step, Type::U32)?, self.source(step, Type::U32)?]
            .map(|it| self.calc(Op::And, U32, it, 0xff));
        let value = match base {
            None => {
                let low = self.shifted(Op::ShiftRight, scalar, a, start);
                self.low_field(scalar, low, len)
            }
            Some(base) => {
                let mask = self.low_bits(scalar, len);
                let [mask, placed] =
                    [mask, a].map(|it| self.shifted(Op::ShiftLeft, scalar, it, start));
                let rest = self.unary(Op::Not, scalar, mask);
                let (new, kept) = (
                    self.calc(Op::And, scalar, placed, mask),
                    self.calc(Op::And, scalar, base, rest),
                );
                self.calc(Op::Or, scalar, new, kept)
            }
        };
        self.write(step, result, ty, value)
    }

    /// The instructions that exist only for 32 bits.
    pub fn on_words(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result) = (step.ty(is_word)?, step.operand()?);
        let (a, b) = (self.source(step, ty)?, self.source(step, ty)?);
        let value = match step.opcode {
            Opcode::Prmt => self.permute(step, a, b)?,
            Opcode::Fns => {
                let offset = self.source(step, ty)?;
                self.nth_set_bit(a, b, offset)
            }
            _ => {
                let (op, limit) =
                    step.require(&[("clamp", (Op::Min, 32)), ("wrap", (Op::And, 31))])?;
                let last = if step.opcode == Opcode::Shf { self.source(step, ty)? } else { b };
                let amount = self.calc(op, U32, last, limit);
                match step.opcode {
                    Opcode::Szext => self.low_field(ty.scalar(), a, amount),
                    Opcode::Bmsk => {
                        let (mask, start) =
                            (self.low_bits(U32, amount), self.calc(op, U32, a, limit));
                        self.shifted(Op::ShiftLeft, U32, mask, start)
                    }
                    _ => {
                        let rest = self.calc(Op::Sub, U32, 32, amount);
                        let [up, down] =
                            step.require(&[("l", [amount, rest]), ("r", [rest, amount])])?;
                        let (high, low) = (
                            self.shifted(Op::ShiftLeft, U32, b, up),
                            self.shifted(Op::ShiftRight, U32, a, down),
                        );
                        self.calc(Op::Or, U32, high, low)
                    }
                }
            }
        };
        self.write(step, result, ty, value)
    }

    fn permute(&mut self, step: &mut Step, a: Val, b: Val) -> Result<Val> {
        let mut selector = self.source(step, Type::B32)?;
        if let Some(table) = step.choose(&PERMUTATIONS) {
            let mode = self.calc(Op::And, U32, selector, 3);
            let start = self.calc(Op::ShiftLeft, U32, mode, 4);
            let moved = self.shifted(Op::ShiftRight, U64, table as i64, start);
            selector = self.cast(U64, U32, moved);
        }
        let mut bytes = Vec::new();
        for at in 0..4 {
            let [within, is_second, is_sign] = [(0, 2), (2, 1), (3, 1)]
                .map(|(start, len)| self.field(selector, 4 * at + start, len, false));
            let (source, start) =
                (self.select(U32, is_second, b, a), self.calc(Op::ShiftLeft, U32, within, 3));
            let low = self.calc(Op::ShiftRight, U32, source, start);
            let sign = self.field(low, 7, 1, true);
            let chosen = self.select(U32, is_sign, sign, low);
            bytes.push(self.calc(Op::And, U32, chosen, 0xff));
        }
        Ok(self.pack(&bytes, 1))
    }

    /// `fns`, by a binary search upwards. A search downwards is one in the mirrored mask.
    fn nth_set_bit(&mut self, mask: Val, base: Val, offset: Val) -> Val {
        let (is_down, mirrored) =
            (self.calc(Op::Less, I32, offset, 0), self.unary(Op::ReverseBits, U32, mask));
        let (mask, mirror) =
            (self.select(U32, is_down, mirrored, mask), self.select(U32, is_down, 31, 0));
        let (base, is_here) =
            (self.calc(Op::Xor, U32, base, mirror), self.calc(Op::Equal, U32, offset, 0));
        let reach = self.select(U32, is_here, 1, -1);
        let reach = self.calc(Op::ShiftLeft, U32, reach, base);
        let (mask, count) =
            (self.calc(Op::And, U32, mask, reach), self.unary(Op::Abs, I32, offset));
        let (count, mut position) = (self.calc(Op::Max, U32, count, 1), self.bits(U32, 0));
        for stride in [16, 8, 4, 2, 1] {
            let further = self.calc(Op::Add, U32, position, stride);
            let below = self.low_field(U32, mask, further);
            let found = self.unary(Op::CountOnes, U32, below);
            let is_short = self.calc(Op::Less, U32, found, count);
            position = self.select(U32, is_short, further, position);
        }
        let (total, position) =
            (self.unary(Op::CountOnes, U32, mask), self.calc(Op::Xor, U32, position, mirror));
        let exists = self.calc(Op::LessOrEqual, U32, count, total);
        self.select(U32, exists, position, -1)
    }
}
