//! Instructions that only compute.

use multiversion::multiversion;

use super::machine::Machine;
use crate::alu;
use crate::cube::{Form, Lifted, Ramp};
use crate::event::Observer;
use crate::program::{AxisList, Op, Scalar, Val};

/// An operation on rows of 64 bits, as each pointer that is no ramp needs.
#[inline(never)]
#[multiversion(targets("x86_64+avx2+fma"))]
fn wide_alu<O: Observer>(
    machine: &mut Machine<'_, O>,
    op: Op,
    ty: Scalar,
    dst: Val,
    args: &[Val; 3],
) {
    let (registers, span, arity) = (&mut machine.registers, &machine.active.span, op.arity());
    let [rows @ .., out] = &mut machine.wide;
    for (row, arg) in rows.iter_mut().zip(args).take(arity) {
        let halves = [arg.low, arg.high.expect("the verifier holds values to their types")];
        row.resize(span.len(), 0);
        if let Some(bits) = registers.uniform(*arg) {
            row.fill(bits);
            continue;
        }
        halves.into_iter().for_each(|half| registers.spell(half, span));
        let [low, high] = halves.map(|half| &registers.row(half)[span.clone()]);
        for ((bits, &low), &high) in row.iter_mut().zip(low).zip(high) {
            *bits = u64::from(low) | u64::from(high) << 32;
        }
    }
    out.resize(span.len(), 0);
    alu::wide(
        op,
        ty,
        std::array::from_fn(|at| &rows[if at < arity { at } else { 0 }][..]),
        &mut out[..],
    );
    machine.set_wide(dst);
}

impl<O: Observer> Machine<'_, O> {
    #[inline(always)]
    pub(super) fn alu(&mut self, op: Op, ty: Scalar, dst: Val, args: &[Val; 3]) {
        let (registers, active) = (&mut self.registers, &self.active);
        if let (Some(a), Some(b)) = (registers.ramp(args[0]), registers.ramp(args[1]))
            && !ty.is_float()
            && let Some(form) = Ramp::apply(op, ty, a, b, registers.grid)
        {
            registers.assign(dst.low, form, active);
            if let Some(high) = dst.high {
                registers.assign(high, Form::Ramp(Ramp::uniform(0)), active);
            }
        } else if let Some(a) = registers.uniform(args[0])
            && let Some(b) = registers.uniform(args[1])
            && let Some(c) = registers.uniform(args[2])
        {
            registers.fill(dst, alu::single(op, ty, [a, b, c]), active);
        } else if !ty.is_float()
            && let Some(a) = registers.lifted(args[0])
            && let Some(b) = registers.lifted(args[1])
            && let Some((form, above)) = Lifted::apply(op, ty, a, b, registers.grid)
        {
            registers.assign(dst.low, form, active);
            if let Some(high) = dst.high {
                registers.assign(high, Form::Ramp(Ramp::uniform(above)), active);
            }
        } else if ty.size() == 4 {
            for arg in args {
                registers.spell(arg.low, &active.span);
            }
            registers.write(
                dst.low,
                active,
                #[inline(always)]
                |registers, out| {
                    let row = |at: usize| &registers.row(args[at].low)[active.span.clone()];
                    alu::narrow(op, ty, [row(0), row(1), row(2)], out);
                },
            );
            if let Op::Function(_) | Op::Pow | Op::Directed(..) = op {
                self.charge(self.active.span.len() / 8);
            }
        } else {
            wide_alu(self, op, ty, dst, args);
        }
    }

    /// Sets the active units' value from the last of the wide rows, which covers their span.
    #[inline(always)]
    fn set_wide(&mut self, dst: Val) {
        let (registers, active, bits) = (&mut self.registers, &self.active, &self.wide[3]);
        for (half, shift) in [(dst.low, 0)].into_iter().chain(dst.high.map(|high| (high, 32))) {
            if shift == 32 && bits.iter().fold(0, |any, each| any | each ^ bits[0]) >> 32 == 0 {
                registers.assign(half, Form::Ramp(Ramp::uniform((bits[0] >> 32) as u32)), active);
                continue;
            }
            registers.write(half, active, |_, out| {
                out.iter_mut().zip(bits).for_each(|(out, bits)| *out = (bits >> shift) as u32)
            });
        }
        self.charge(self.active.span.len() / 16);
    }

    #[inline(always)]
    pub(super) fn cast(&mut self, from: Scalar, to: Scalar, dst: Val, src: Val) {
        let (registers, active) = (&mut self.registers, &self.active);
        let is_index = |ty: Scalar| ty.is_integer() && ty.size() >= 4;
        if is_index(from)
            && is_index(to)
            && let Some(Lifted { low, high: above }) =
                registers.lifted(src).and_then(|it| it.widened(from))
        {
            registers.assign(dst.low, Form::Ramp(low), active);
            if let Some(high) = dst.high {
                registers.assign(high, Form::Ramp(Ramp::uniform(above)), active);
            }
        } else {
            self.convert(from, to, dst, src);
        }
    }

    #[inline(never)]
    fn convert(&mut self, from: Scalar, to: Scalar, dst: Val, src: Val) {
        let (registers, active) = (&mut self.registers, &self.active);
        if let Some(bits) = registers.uniform(src) {
            registers.fill(dst, to.encode(from.decode(bits)), active);
        } else if self.observer.allows_shortcuts() && from.size() <= 4 && to.size() <= 4 {
            registers.spell(src.low, &active.span);
            registers.write(dst.low, active, |registers, out| {
                alu::cast(from, to, &registers.row(src.low)[active.span.clone()], out)
            });
        } else if self.observer.allows_shortcuts()
            && let (Scalar::U32 | Scalar::I32, Scalar::U64 | Scalar::I64) = (from, to)
        {
            registers.spell(src.low, &active.span);
            let (words, sign) = (
                &registers.row(src.low)[active.span.clone()],
                if from.is_signed() { u64::MAX } else { u32::MAX.into() },
            );
            self.wide[3].clear();
            self.wide[3].extend(words.iter().map(|&word| word as i32 as u64 & sign));
            self.set_wide(dst);
        } else {
            let cast = |unit| to.encode(from.decode(registers.get(src, unit)));
            self.wide[3].clear();
            self.wide[3].extend(active.span.clone().map(cast));
            self.set_wide(dst);
        }
    }

    #[inline(always)]
    pub(super) fn select(&mut self, dst: Val, condition: Val, yes: Val, no: Val) {
        let (registers, active) = (&mut self.registers, &self.active);
        if let Some(holds) = if yes == no { Some(1) } else { registers.uniform(condition) } {
            return registers.copy(dst, if holds != 0 { yes } else { no }, active);
        }
        let high = dst.high.zip(yes.high.zip(no.high));
        for (target, (yes, no)) in [(dst.low, (yes.low, no.low))].into_iter().chain(high) {
            for register in [condition.low, yes, no] {
                registers.spell(register, &active.span);
            }
            registers.write(
                target,
                active,
                #[inline(always)]
                |registers, out| {
                    let row = |register| &registers.row(register)[active.span.clone()];
                    for (((out, &holds), &yes), &no) in
                        out.iter_mut().zip(row(condition.low)).zip(row(yes)).zip(row(no))
                    {
                        *out = if holds != 0 { yes } else { no };
                    }
                },
            );
        }
    }

    /// An axis that the tensor lacks gives 0.
    #[inline(never)]
    pub(super) fn metadata(&mut self, dst: Val, tensor: usize, list: AxisList, axis: Val) {
        let (registers, active) = (&mut self.registers, &self.active);
        let entry = |axis: u64| self.job.metadata(tensor, list, axis as usize).unwrap_or(0);
        if let Some(axis) = registers.uniform(axis) {
            return registers.fill(dst, entry(axis), active);
        }
        self.wide[3].clear();
        self.wide[3].extend(active.span.clone().map(|unit| entry(registers.get(axis, unit))));
        self.set_wide(dst);
    }
}
