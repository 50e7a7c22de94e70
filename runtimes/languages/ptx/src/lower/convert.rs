//! Conversions. One that rounds in a direction takes the nearest value, and then a step if that lies on the wrong side.

use Scalar::{F32, F64, I32, TF32, U32, U64};
use ruda_test_engine::program::{Op, Rounding, Scalar, Val};

use super::arithmetic::{ones, word};
use super::float::ROUNDINGS;
use super::state::Lowerer;
use super::step::Step;
use crate::Result;
use crate::syntax::Type;

/// The bits of an f32 that tf32 lacks.
pub(super) const TF32_SPARE: usize = 13;

/// The modifiers of one conversion.
#[derive(Clone, Copy)]
struct Mode {
    rounding: Option<Rounding>,
    /// It rounds to a whole number by this operation.
    whole: Option<Op>,
    ties_go_away: bool,
    flushes: bool,
    saturates: bool,
    is_rectified: bool,
    stays_finite: bool,
}

/// The greatest finite value of a float type that is narrower than f64.
fn greatest(ty: Scalar) -> f64 {
    let bits = match ty {
        Scalar::E4M3 => 0x7e,
        Scalar::E5M2 => 0x7b,
        Scalar::F16 => 0x7bff,
        Scalar::BF16 => 0x7f7f,
        TF32 => 0x7f7f_e000,
        _ => f32::MAX.to_bits(),
    };
    ty.decode(bits.into()).to_f64()
}

impl Lowerer<'_> {
    pub fn convert(&mut self, step: &mut Step) -> Result<()> {
        let is_known = |ty: Type| {
            !ty.is_bits() && !matches!(ty, Type::Pred | Type::U16x2 | Type::S16x2 | Type::F32x2)
        };
        let (to, from, result) =
            (step.ty(is_known)?, step.ty(|ty| is_known(ty) && ty != Type::Tf32)?, step.operand()?);
        let whole = step.choose(&[
            ("rni", Op::Round),
            ("rzi", Op::Trunc),
            ("rmi", Op::Floor),
            ("rpi", Op::Ceil),
        ]);
        let [ties_go_away, flushes, saturates, is_rectified, stays_finite] =
            ["rna", "ftz", "sat", "relu", "satfinite"].map(|it| step.has(it));
        let mode = Mode {
            rounding: step.choose(&ROUNDINGS).flatten(),
            whole,
            ties_go_away,
            flushes,
            saturates,
            is_rectified,
            stays_finite,
        };
        if from.lanes() > to.lanes()
            || to.scalar().size() == 1 && to.scalar().is_float() && mode.rounding.is_some()
        {
            return Err(step.refusal());
        }
        // Of two operands, the first goes to the upper half.
        let mut sources = Vec::new();
        while sources.len() < to.lanes() {
            let value = self.source(step, from)?;
            sources.splice(..0, self.unpack(value, from.bytes(), from.scalar().size()));
        }
        let (from, target) = (from.scalar(), to.scalar());
        let lanes = Vec::from_iter(sources.into_iter().map(|source| {
            let value = match (from.is_float(), target.is_float()) {
                (false, false) => self.between_integers(source, from, target, mode),
                (true, false) => self.float_to_integer(source, from, target, mode),
                (false, true) => self.integer_to_float(source, from, target, mode),
                (true, true) => self.between_floats(source, from, target, mode),
            };
            self.name_after(value, source)
        }));
        let value = self.pack(&lanes, target.size());
        self.write(step, result, to, value)
    }

    fn between_integers(&mut self, mut value: Val, from: Scalar, to: Scalar, mode: Mode) -> Val {
        if mode.saturates {
            let ((least, most), (low, high)) = (from.range(), to.range());
            value = self.extend(value, from, from.size().max(4));
            for (op, bound) in [(Op::Max, low.max(least)), (Op::Min, high.min(most))] {
                let bound = self.program.constant(from.widened(), bound);
                value = self.calc(op, from.widened(), value, bound);
            }
            value = self.truncate(value, from.size().max(4), from.size());
        }
        if to.size() < from.size() {
            self.truncate(value, from.size(), to.size())
        } else {
            self.extend(value, from, to.size())
        }
    }

    fn float_to_integer(&mut self, source: Val, from: Scalar, to: Scalar, mode: Mode) -> Val {
        let (wide, value) =
            (from.widened(), self.unfold(source, from, mode.flushes && from == F32));
        let whole = mode
            .whole
            .filter(|&op| op != Op::Trunc)
            .map_or(value, |op| self.unary(op, wide, value));
        let integer = self.cast(wide, to, whole);
        if from != F64 && to.size() < 8 {
            return integer;
        }
        let is_nan = self.unary(Op::IsNan, wide, value);
        self.select(word(to.size()), is_nan, 1 << (to.bits() - 1), integer)
    }

    /// Takes a `nearest` float a step, if its size is over or under the exact one and the rounding goes the other way.
    fn stepped(
        &mut self,
        nearest: Val,
        (ty, rounding): (Scalar, Rounding),
        [is_over, is_under, is_negative]: [Val; 3],
    ) -> Val {
        let grows = match rounding {
            Rounding::Down => is_negative,
            Rounding::Up => self.not(is_negative),
            _ => self.bits(U32, 0),
        };
        let (bits, unit) = (word(ty.size()), if ty == TF32 { 1 << TF32_SPARE } else { 1 });
        let (up, down) =
            (self.select(bits, is_under, unit, 0), self.select(bits, is_over, -unit, 0));
        let change = self.select(bits, grows, up, down);
        self.calc(Op::Add, bits, nearest, change)
    }

    fn integer_to_float(&mut self, source: Val, from: Scalar, to: Scalar, mode: Mode) -> Val {
        let (wide, integer) = (from.widened(), self.extend(source, from, from.size().max(4)));
        let mut value = self.cast(wide, to, integer);
        if let Some(rounding) = mode.rounding {
            let (size, back) = (self.unary(Op::Abs, wide, integer), self.cast(to, F64, value));
            let (size, back) =
                (self.cast(word(from.size()), U64, size), self.unary(Op::Abs, F64, back));
            let (whole, is_past_all) =
                (self.cast(F64, U64, back), self.calc(Op::LessOrEqual, F64, 2f64.powi(64), back));
            let [is_over, is_under] =
                [[size, whole], [whole, size]].map(|[a, b]| self.calc(Op::Less, U64, a, b));
            let (is_over, is_negative) = (
                self.calc(Op::Or, U32, is_over, is_past_all),
                self.calc(Op::Less, wide, integer, 0),
            );
            value = self.stepped(value, (to, rounding), [is_over, is_under, is_negative]);
        }
        if mode.saturates {
            self.between_floats(value, to, to, Mode { rounding: None, ..mode })
        } else {
            value
        }
    }

    fn between_floats(&mut self, source: Val, from: Scalar, to: Scalar, mode: Mode) -> Val {
        let (wide, value) =
            (from.widened(), self.unfold(source, from, mode.flushes && from == F32));
        let value = mode.whole.map_or(value, |op| self.unary(op, wide, value));
        let mut value = self.clamped(value, wide, [mode.saturates, mode.is_rectified]);
        if mode.stays_finite {
            value = self.calc(Op::MinNan, wide, value, greatest(to));
            value = self.calc(Op::MaxNan, wide, value, -greatest(to));
        }
        let mut narrow = self.cast(wide, to, value);
        // The engine's tf32 takes a tie away from zero. An even neighbour is the one under it, if that is not odd.
        if to == TF32 && from == F32 && !mode.ties_go_away && mode.rounding.is_none() {
            let low = self.calc(Op::And, U32, value, ones(TF32_SPARE + 1));
            let (is_even_tie, cut) = (
                self.calc(Op::Equal, U32, low, 1 << (TF32_SPARE - 1)),
                self.calc(Op::And, U32, value, !ones(TF32_SPARE)),
            );
            let is_number = self.calc(Op::Equal, F32, value, value);
            let goes_down = self.calc(Op::And, U32, is_even_tie, is_number);
            narrow = self.select(U32, goes_down, cut, narrow);
        }
        if let Some(rounding) = mode.rounding.filter(|_| to != F64) {
            let back = self.cast(to, wide, narrow);
            let [size, back] = [value, back].map(|it| self.unary(Op::Abs, wide, it));
            let zero = self.number(wide, 0.0);
            let tests = [[size, back], [back, size], [value, zero]]
                .map(|[a, b]| self.calc(Op::Less, wide, a, b));
            narrow = self.stepped(narrow, (to, rounding), tests);
        }
        if mode.flushes && to == F32 { self.unfold(narrow, F32, true) } else { narrow }
    }

    /// `cvt.pack`.
    pub fn convert_and_pack(&mut self, step: &mut Step) -> Result<()> {
        let sizes = [
            ("u16", 16),
            ("s16", -16),
            ("u8", 8),
            ("s8", -8),
            ("u4", 4),
            ("s4", -4),
            ("u2", 2),
            ("s2", -2i64),
        ];
        let (size, result) = (step.require(&sizes)?, step.operand()?);
        step.ignore(&["sat", "s32", "b32"]);
        let (bits, pair) = (
            size.unsigned_abs() as usize,
            [self.source(step, Type::S32)?, self.source(step, Type::S32)?],
        );
        let mut value = if bits < 16 { self.source(step, Type::B32)? } else { self.bits(U32, 0) };
        for source in pair {
            let kept = self.saturated(I32, source, bits, size < 0);
            let (low, raised) = (
                self.calc(Op::And, U32, kept, ones(bits)),
                self.calc(Op::ShiftLeft, U32, value, bits as i64),
            );
            value = self.calc(Op::Or, U32, raised, low);
        }
        self.write(step, result, Type::B32, value)
    }
}
