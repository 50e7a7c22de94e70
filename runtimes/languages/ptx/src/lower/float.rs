//! Float arithmetic. Halves are computed as f32, which rounds them as if once.
//!
//! An approximate instruction gives the nearest result, which lies within what PTX promises of it. A NaN's bits are not a card's.

use Scalar::{BF16, F16, F32, F64, U64};
use ruda_test_engine::program::{Basic, Function, Op, Rounding, Scalar, Val};

use super::arithmetic::{ones, word};
use super::state::Lowerer;
use super::step::{Step, is_float};
use crate::Result;
use crate::flat::{Opcode, Operand};
use crate::syntax::Type;

pub(super) const ROUNDINGS: [(&str, Option<Rounding>); 4] = [
    ("rn", None),
    ("rz", Some(Rounding::Zero)),
    ("rm", Some(Rounding::Down)),
    ("rp", Some(Rounding::Up)),
];

/// The modifiers of one instruction.
#[derive(Clone, Copy)]
struct Mode {
    rounding: Option<Rounding>,
    is_approximate: bool,
    keeps_nan: bool,
    takes_sizes: bool,
    joins_signs: bool,
}

impl Lowerer<'_> {
    /// A float in the type in which arithmetic on it is done. If it `flushes`, a subnormal one becomes zero.
    pub fn unfold(&mut self, value: Val, ty: Scalar, flushes: bool) -> Val {
        let wide = self.cast(ty, ty.widened(), value);
        if flushes { self.flush(wide, ty) } else { wide }
    }

    /// Flushes a widened value of this type.
    fn flush(&mut self, value: Val, ty: Scalar) -> Val {
        let flushed = match ty {
            F16 => {
                let (size, zero) =
                    (self.unary(Op::Abs, F32, value), self.calc(Op::Mul, F32, value, 0.0));
                let is_subnormal = self.calc(Op::Less, F32, size, 2f64.powi(-14));
                self.select(F32, is_subnormal, zero, value)
            }
            _ => self.unary(Op::Flush, ty.widened(), value),
        };
        self.name_after(flushed, value)
    }

    /// The lanes of the next operand, unfolded.
    pub fn float_lanes(&mut self, step: &mut Step, ty: Type, flushes: bool) -> Result<Vec<Val>> {
        let value = self.source(step, ty)?;
        let lanes = self.unpack(value, ty.bytes(), ty.scalar().size());
        Ok(lanes.into_iter().map(|lane| self.unfold(lane, ty.scalar(), flushes)).collect())
    }

    /// Applies `.sat`, which keeps a value within 0 and 1, or `.relu`.
    pub fn clamped(&mut self, value: Val, ty: Scalar, [saturates, is_rectified]: [bool; 2]) -> Val {
        let clamped = match (saturates, is_rectified) {
            (true, _) => {
                let positive = self.calc(Op::Max, ty, value, 0.0);
                self.calc(Op::Min, ty, positive, 1.0)
            }
            (_, true) => self.calc(Op::MaxNan, ty, value, 0.0),
            _ => value,
        };
        self.name_after(clamped, value)
    }

    pub fn float(&mut self, step: &mut Step) -> Result<()> {
        use Opcode::*;
        let (ty, result) = (step.ty(is_float)?, step.operand()?);
        let (scalar, flushes) = (ty.scalar(), step.has("ftz"));
        let is_extreme = matches!(step.opcode, Min | Max);
        let [keeps_nan, takes_sizes, joins_signs] =
            ["NaN", "abs", "xorsign"].map(|word| is_extreme && step.has(word));
        let (rounding, is_approximate) = (step.choose(&ROUNDINGS).flatten(), step.has("approx"));
        let (mode, clamps) = (
            Mode { rounding, is_approximate, keeps_nan, takes_sizes, joins_signs },
            ["sat", "relu"].map(|it| step.has(it)),
        );
        step.ignore(&["full"]);
        if self.is_a_correction(step) {
            let [_, _, uncorrected] =
                [self.source(step, ty)?, self.source(step, ty)?, self.source(step, ty)?];
            return self.write(step, result, ty, uncorrected);
        }
        let count = match step.opcode {
            Fma | Mad => 3,
            Min | Max => step.operands_left().clamp(2, 3),
            Add | Sub | Mul | Div | Copysign => 2,
            _ => 1,
        };
        let sources =
            (0..count).map(|_| self.float_lanes(step, ty, flushes)).collect::<Result<Vec<_>>>()?;
        let mut lanes = Vec::new();
        for lane in 0..ty.lanes() {
            let args = Vec::from_iter(sources.iter().map(|source| source[lane]));
            let value = match step.opcode {
                Rcp | Rsqrt if scalar == F64 && is_approximate && flushes => {
                    self.roughly(step.opcode, args[0])
                }
                _ => self.float_op(step.opcode, scalar, mode, &args),
            };
            let value = self.clamped(value, scalar.widened(), clamps);
            let mut value = self.cast(scalar.widened(), scalar, value);
            if flushes {
                let flushed = self.unfold(value, scalar, true);
                value = self.cast(scalar.widened(), scalar, flushed);
            }
            lanes.push(value);
        }
        let value = self.pack(&lanes, scalar.size());
        self.write(step, result, ty, value)
    }

    /// Whether an `fma` is one by which `cuda_fp16.h` moves a result a step, for an argument that a card's approximation gets wrong. The
    /// simulator's is right there already.
    fn is_a_correction(&self, step: &Step) -> bool {
        let name = |at: usize| match step.instruction.operands.get(at) {
            Some(Operand::Register(register)) => self.kernel.flat.registers[register.0].name,
            _ => "",
        };
        let is_of_halves = step.instruction.ty().is_some_and(|ty| ty.scalar() == F16);
        step.opcode == Opcode::Fma
            && is_of_halves
            && [1, 2].map(name) == ["p", "ulp"]
            && name(0) == name(3)
    }

    /// The first guess at a reciprocal or an inverse root in f64, which reads and gives only the high word.
    fn roughly(&mut self, opcode: Opcode, value: Val) -> Val {
        let high = self.calc(Op::And, U64, value, !ones(32));
        let exact = self.unary(
            Op::Function(if opcode == Opcode::Rcp {
                Function::Recip
            } else {
                Function::InverseSqrt
            }),
            F64,
            high,
        );
        self.calc(Op::And, U64, exact, !ones(32))
    }

    pub fn rounded(
        &mut self,
        basic: Basic,
        rounding: Option<Rounding>,
        ty: Scalar,
        args: &[Val],
    ) -> Val {
        match rounding {
            Some(rounding) => self.step(Op::Directed(basic, rounding), ty, args, true),
            None => self.written(basic.op(), ty, args),
        }
    }

    /// A float with the size of one and the sign bit of another.
    fn with_sign(&mut self, ty: Scalar, size: Val, sign: Val) -> Val {
        let (bits, rest) = (word(ty.size()), ones(ty.bits() as usize - 1));
        let (size, sign) =
            (self.calc(Op::And, bits, size, rest), self.calc(Op::And, bits, sign, !rest));
        self.calc(Op::Or, bits, size, sign)
    }

    fn float_op(&mut self, opcode: Opcode, scalar: Scalar, mode: Mode, args: &[Val]) -> Val {
        let (ty, rounding) = (scalar.widened(), mode.rounding);
        let function = match opcode {
            Opcode::Add => return self.rounded(Basic::Add, rounding, ty, args),
            Opcode::Sub if rounding.is_none() => return self.written(Op::Sub, ty, args),
            Opcode::Sub => {
                let negated = self.unary(Op::Neg, ty, args[1]);
                return self.rounded(Basic::Add, rounding, ty, &[args[0], negated]);
            }
            Opcode::Mul => return self.rounded(Basic::Mul, rounding, ty, args),
            Opcode::Fma if self.kernel.plan.splits_fma => {
                let product = self.calc(Op::Mul, ty, args[0], args[1]);
                let product = self.cast(ty, scalar, product);
                let product = self.cast(scalar, ty, product);
                return self.calc(Op::Add, ty, product, args[2]);
            }
            // A fused sum has more bits than an f32, so that must not be rounded to nearest on the way to a half.
            Opcode::Fma | Opcode::Mad if matches!(scalar, F16 | BF16) => {
                return self.rounded(Basic::Fma, Some(Rounding::Odd), ty, args);
            }
            Opcode::Fma | Opcode::Mad => return self.rounded(Basic::Fma, rounding, ty, args),
            // A card multiplies by the reciprocal, which is lost for a divisor past 2¹²⁶.
            Opcode::Div if mode.is_approximate => {
                let (size, quotient) =
                    (self.unary(Op::Abs, ty, args[1]), self.written(Op::Div, ty, args));
                let (is_huge, zero) = (
                    self.calc(Op::Less, ty, 2f64.powi(126), size),
                    self.calc(Op::Div, ty, 0.0, args[1]),
                );
                let lost = self.calc(Op::Mul, ty, args[0], zero);
                let value = self.select(ty, is_huge, lost, quotient);
                return self.name_after(value, quotient);
            }
            Opcode::Div => return self.rounded(Basic::Div, rounding, ty, args),
            Opcode::Rcp if !mode.is_approximate => {
                let one = self.number(ty, 1.0);
                return self.rounded(Basic::Div, rounding, ty, &[one, args[0]]);
            }
            Opcode::Sqrt => return self.rounded(Basic::Sqrt, rounding, ty, args),
            Opcode::Abs => return self.written(Op::Abs, ty, args),
            Opcode::Neg => return self.written(Op::Neg, ty, args),
            Opcode::Copysign => return self.with_sign(ty, args[1], args[0]),
            Opcode::Min | Opcode::Max => return self.extreme(opcode, ty, mode, args),
            Opcode::Rcp => Function::Recip,
            Opcode::Rsqrt => Function::InverseSqrt,
            Opcode::Sin => Function::Sin,
            Opcode::Cos => Function::Cos,
            Opcode::Lg2 => Function::Log2,
            Opcode::Ex2 => Function::Exp2,
            _ => Function::Tanh,
        };
        self.written(Op::Function(function), ty, args)
    }

    fn extreme(&mut self, opcode: Opcode, ty: Scalar, mode: Mode, args: &[Val]) -> Val {
        let op = [[Op::Max, Op::MaxNan], [Op::Min, Op::MinNan]][usize::from(opcode == Opcode::Min)]
            [usize::from(mode.keeps_nan)];
        let sizes = Vec::from_iter(
            args.iter()
                .map(|&arg| if mode.takes_sizes { self.unary(Op::Abs, ty, arg) } else { arg }),
        );
        let value =
            sizes[1..].iter().fold(sizes[0], |all, &next| self.written(op, ty, &[all, next]));
        if !mode.joins_signs {
            return value;
        }
        let sign = self.calc(Op::Xor, word(ty.size()), args[0], args[1]);
        self.with_sign(ty, value, sign)
    }
}
