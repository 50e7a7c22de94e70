//! Operations on numbers, lane by lane.
//!
//! A narrow type is widened to 32 bits and the result rounded or wrapped back at once. For
//! `+ - * /` and `sqrt` on 16-bit floats, that gives the correctly rounded result.

use cubecl_core::ir::dialect::general::PrintfOp;
use pliron::r#type::Typed;
use pliron::value::Value;

use super::operators::{operator, untyped};
use super::value::{Lowered, Numbers};
use super::{Lowerer, Result};
use ruda_test_engine::program::{Action, Expr, Instr, Op, Role, Scalar, SiteId, Val};

impl Lowerer<'_> {
    pub(super) fn arithmetic(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        let name = untyped(name);
        let simple = operator(name);
        if simple.is_none() && !matches!(name, "clamp" | "clamp_nan" | "dp4a") {
            return self.unknown();
        }
        if !matches!(simple, Some((Op::Equal | Op::NotEqual, _))) {
            self.require_arithmetic(operands[0])?;
        }
        let mut args = self.all_numbers(operands)?;
        let is_bool = args[0].ty == Scalar::Bool;
        let text = match (simple.and_then(|(_, symbol)| symbol), operands) {
            (Some(symbol), &[only]) => self.program.expr(Expr::Prefix(symbol, self.text(only))),
            (Some("&"), &[left, right]) if is_bool => self.infix("&&", left, right),
            (Some("|"), &[left, right]) if is_bool => self.infix("||", left, right),
            (Some(symbol), &[left, right]) => self.infix(symbol, left, right),
            _ => self.call(name.to_owned(), operands),
        };
        if let Some(&result) = self.formulas.get(&self.current) {
            return self.define(self.lowered(result)?, text);
        }
        if name.starts_with("greater") {
            args.swap(0, 1);
        }
        let (site, (to, count)) = (self.site(text), self.result_shape()?);
        let mut lanes = Vec::new();
        for lane in 0..count {
            let typed: Vec<(Scalar, Val)> =
                args.iter().map(|arg| (arg.ty, arg.lane(lane))).collect();
            lanes.push(match (simple, name) {
                (Some((op, _)), _) => self.on_target(op, &typed, to, site),
                (None, "dp4a") => self.dot_of_bytes(&typed, site),
                // WGSL applies a clamp's lower bound first and the other compilers the upper, which matters if the bounds
                // are swapped.
                (None, _) if self.is_wgsl() && to.is_integer() => {
                    let raised = self.compute(Op::Max, &[typed[0], typed[1]], to, site);
                    self.compute(Op::Min, &[(to, raised), typed[2]], to, site)
                }
                (None, _) => {
                    let (min, max) =
                        if name == "clamp" { (Op::Min, Op::Max) } else { (Op::MinNan, Op::MaxNan) };
                    let capped = self.compute(min, &[typed[0], typed[2]], to, site);
                    self.compute(max, &[(to, capped), typed[1]], to, site)
                }
            });
        }
        // Where the builder folded away an identity such as `0 + i`, show only the operand that is left.
        let same = operands
            .iter()
            .find(|&&operand| self.numbers(operand).is_ok_and(|arg| arg.lanes == lanes));
        self.define_numbers(to, lanes, same.map_or(text, |&operand| self.text(operand)))
    }

    /// `op` on scalars of any types, with a result of type `to`.
    pub(super) fn compute(
        &mut self,
        op: Op,
        args: &[(Scalar, Val)],
        to: Scalar,
        site: SiteId,
    ) -> Val {
        let (ty, first) = args[0];
        let narrow = ty.size() < 4;
        if matches!(op, Op::Equal | Op::NotEqual) && ty.is_float() && ty.size() == 1 {
            // CubeCL compares 8-bit floats by their bits.
            return self.program.alu(op, Scalar::U32, &[first, args[1].1], site);
        }
        let wide = match op {
            // In f32, a narrow `fma` would round twice, and a large integer exponent would be rounded.
            Op::Fma if narrow => Scalar::F64,
            Op::Pow if ty.is_float() => Scalar::F64,
            Op::CountOnes
            | Op::LeadingZeros
            | Op::TrailingZeros
            | Op::FirstSet
            | Op::ReverseBits => ty.unsigned().widened(),
            Op::SaturatingAdd | Op::SaturatingSub if narrow => Scalar::I32,
            _ => ty.widened(),
        };
        let on_bits = wide != ty.widened() && !wide.is_float() && !wide.is_signed();
        let values: Vec<Val> = match on_bits {
            true => vec![first],
            false => args
                .iter()
                .map(|&(from, value)| self.program.cast(from, wide, value, site))
                .collect(),
        };
        let with = |this: &mut Self, op, value, constant: i128| {
            let constant = this.program.constant(wide, constant);
            this.program.alu(op, wide, &[value, constant], site)
        };
        let (bits, spare) = (i128::from(ty.bits()), i128::from(wide.bits() - ty.bits()));
        let result = match op {
            Op::Not if ty == Scalar::Bool => return with(self, Op::Xor, first, 1),
            Op::Or if ty == Scalar::Bool => {
                return self.program.alu(Op::Either, wide, &values, site);
            }
            _ if op.is_test() || matches!(op, Op::And | Op::Xor) && ty == Scalar::Bool => {
                return self.program.alu(op, wide, &values, site);
            }
            Op::SaturatingAdd | Op::SaturatingSub if narrow => {
                let exact = self.program.alu(op, wide, &values, site);
                let capped = with(self, Op::Min, exact, ty.range().1);
                with(self, Op::Max, capped, ty.range().0)
            }
            Op::MulHigh if narrow => {
                let product = self.program.alu(Op::Mul, wide, &values, site);
                with(self, Op::ShiftRight, product, bits)
            }
            Op::LeadingZeros | Op::ReverseBits if narrow => {
                let result = self.program.alu(op, wide, &values, site);
                let correction = if op == Op::LeadingZeros { Op::Sub } else { Op::ShiftRight };
                with(self, correction, result, spare)
            }
            Op::TrailingZeros if narrow => {
                let bounded = with(self, Op::Or, first, 1 << bits);
                self.program.alu(op, wide, &[bounded], site)
            }
            _ => self.program.alu(op, wide, &values, site),
        };
        self.program.cast(wide, if to == Scalar::TF32 { Scalar::F32 } else { to }, result, site)
    }

    /// `c` plus the dot product of the four signed bytes of `a` and of `b`.
    fn dot_of_bytes(&mut self, args: &[(Scalar, Val)], site: SiteId) -> Val {
        let [a, b] = [args[0], args[1]]
            .map(|(ty, value)| self.regroup(&Numbers { ty, lanes: vec![value] }, Scalar::I8, site));
        a.into_iter().zip(b).fold(args[2].1, |sum, (a, b)| {
            let factors = [a, b].map(|byte| self.program.cast(Scalar::I8, Scalar::I32, byte, site));
            let product = self.program.alu(Op::Mul, Scalar::I32, &factors, site);
            self.program.alu(Op::Add, Scalar::I32, &[sum, product], site)
        })
    }

    /// Reinterprets the little-endian bytes of `from` as lanes of type `to`.
    fn regroup(&mut self, from: &Numbers, to: Scalar, site: SiteId) -> Vec<Val> {
        let (source, target) = (from.ty.unsigned(), to.unsigned());
        let wide = std::cmp::max_by_key(source, target, |ty| ty.size()).widened();
        let step = source.bits().min(target.bits()) as i128;
        let shifted = |this: &mut Self, op, value, part: usize| {
            let value = this.program.cast(source, wide, value, site);
            let by = this.program.constant(wide, part as i128 * step);
            this.program.alu(op, wide, &[value, by], site)
        };
        if source.size() == target.size() {
            // An integer that changes sign may become an address, so emit a cast, which the check for wrapping follows.
            if !from.ty.is_integer() || !to.is_integer() {
                return from.lanes.clone();
            }
            return from.lanes.iter().map(|&x| self.program.cast(from.ty, to, x, site)).collect();
        }
        let mut lanes = Vec::new();
        for group in from.lanes.chunks(target.size().div_ceil(source.size())) {
            for part in 0..source.size().div_ceil(target.size()) {
                let mut word = shifted(self, Op::ShiftRight, group[0], part);
                for (part, &lane) in group.iter().enumerate().skip(1) {
                    let high = shifted(self, Op::ShiftLeft, lane, part);
                    word = self.program.alu(Op::Or, wide, &[word, high], site);
                }
                // Mask before the cast, so that the dropped high bits are not reported as an overflow.
                let mask = self.program.constant(wide, target.range().1);
                let word = self.program.alu(Op::And, wide, &[word, mask], site);
                lanes.push(self.program.cast(wide, target, word, site));
            }
        }
        lanes
    }

    /// The operations of the `cube` dialect that compute.
    pub(super) fn general(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        match name {
            "bool_and" | "bool_or" | "bool_not" => self.arithmetic(name, operands),
            "comment" | "free" => Ok(()),
            "copy" => self.define(self.lowered(operands[0])?, self.text(operands[0])),
            "reinterpret_cast" if matches!(self.lowered(operands[0])?, Lowered::Pointer(_)) => {
                self.reinterpret_pointer(operands[0])
            }
            "cast" | "reinterpret_cast" => {
                let (from, (to, _)) = (self.numbers(operands[0])?, self.result_shape()?);
                let (elem, _) = self.flatten(self.result().get_type(self.ctx))?;
                let function =
                    format!("{elem}::{}", if name == "cast" { "cast_from" } else { "reinterpret" });
                let shown =
                    self.program.expr(Expr::Conversion(function, vec![self.text(operands[0])]));
                let site = self.site(shown);
                let cast = |&lane| self.cast_on_target(from.ty, to, lane, site);
                let lanes = match name {
                    "cast" => from.lanes.iter().map(cast).collect(),
                    _ => self.regroup(&from, to, site),
                };
                // Casts would crowd out the rest of a line, so only those that drop a fraction or most bits are shown.
                let is_cut = !from.ty.is_integer() && from.ty != Scalar::Bool
                    || to.size() < from.ty.size().min(4);
                let is_shown = name != "cast" || to.is_integer() && is_cut;
                let text = if is_shown { shown } else { self.text(operands[0]) };
                self.define_numbers(to, lanes, text)
            }
            "select" => {
                let (args, (ty, count)) = (self.all_numbers(operands)?, self.result_shape()?);
                let start = self.program.here();
                let lanes = Vec::from_iter((0..count).map(|at| {
                    self.select(ty, args[0].lane(at), args[1].lane(at), args[2].lane(at))
                }));
                let text = self.call("select", operands);
                self.statement(start, text, Role::Select { otherwise: 2 });
                self.define_numbers(ty, lanes, text)
            }
            "poison" => {
                let ((ty, count), text) = (self.result_shape()?, self.program.word("undefined"));
                let (site, dst) =
                    (self.site_at(Action::Declare, None, text), self.program.fresh(ty));
                self.program.emit(Instr::Undefine { dst, site });
                self.define_numbers(ty, vec![dst; count], text)
            }
            "printf" => {
                let mut args = Vec::new();
                for numbers in self.all_numbers(operands)? {
                    args.extend(numbers.lanes.iter().map(|&lane| (numbers.ty, lane)));
                }
                let format = self.this::<PrintfOp>().format_string(self.ctx).as_str().to_owned();
                self.program.emit(Instr::Print { format, args, texts: Vec::new() });
                Ok(())
            }
            _ => self.unknown(),
        }
    }
}
