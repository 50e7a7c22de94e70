//! Instructions that only compute, and how they pass on marks.

use multiversion::multiversion;

use super::alu;
use super::machine::Machine;
use crate::checks::{Cause, Taint, may_wrap, wrap_of_cast, wrap_of_op};
use crate::program::{Op, Scalar, SiteId, Val, Wraps};

/// Whether an integer operation on these operands may give a result that needs a mark.
#[multiversion(targets("x86_64+avx2+fma"))]
fn is_suspect(op: Op, ty: Scalar, tracked: bool, a: &[u32], b: &[u32]) -> bool {
    match op {
        Op::Div | Op::Rem | Op::ModFloor => b.iter().fold(false, |zero, &word| zero | (word == 0)),
        _ => tracked && ty.size() == 4 && may_wrap(op, ty, a, b),
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn blend(conditions: &[u32], yes: &[u32], no: &[u32], out: &mut [u32]) {
    for (((out, &condition), &yes), &no) in out.iter_mut().zip(conditions).zip(yes).zip(no) {
        *out = if condition != 0 { yes } else { no };
    }
}

impl Machine<'_> {
    pub(super) fn alu(
        &mut self,
        op: Op,
        ty: Scalar,
        dst: Val,
        args: [Val; 3],
        site: SiteId,
        wraps: Option<Wraps>,
    ) {
        let (registers, active) = (&mut self.registers, &self.active);
        if ty.size() == 4 {
            registers.write(dst.low, active, |registers, out| {
                alu::narrow(op, ty, [0, 1, 2].map(|at| registers.span(args[at].low, active)), out);
            });
        } else {
            let [a, b, c, out] = &mut self.wide;
            for (row, arg) in [&mut *a, b, c].into_iter().zip(args) {
                row.clear();
                row.extend(active.iter().map(|unit| registers.get(arg, unit)));
            }
            out.resize(a.len(), 0);
            alu::wide(op, ty, [a, b, c], out);
            active.iter().zip(out).for_each(|(unit, bits)| registers.set(dst, unit, *bits));
        }

        let span = |arg: Val| registers.span(arg.low, active);
        let suspect =
            !ty.is_float() && is_suspect(op, ty, wraps.is_some(), span(args[0]), span(args[1]));
        if !suspect && !args.iter().any(|&arg| registers.is_marked(arg, active)) {
            return registers.clear(dst, active);
        }
        registers.mark_each(dst, active, |registers, unit| {
            let [a, b, c] = args.map(|arg| (registers.get(arg, unit), registers.taint(arg, unit)));
            let undefined = a.1.max(b.1).max(c.1).undefined();
            let is_sound = |wanted: u64| [a, b].contains(&(wanted, Taint::NONE));
            match (op, wraps) {
                _ if ty.is_float() => undefined,
                // One operand settles the result alone, as in `false && x`.
                (Op::And | Op::Mul, _) if is_sound(0) => Taint::NONE,
                (Op::Either, _) if is_sound(1) => Taint::NONE,
                _ if undefined.is_some() => undefined,
                (Op::Div | Op::Rem | Op::ModFloor, _) if b.0 == 0 => {
                    Taint::new(Cause::DividedByZero, site, 0)
                }
                (_, Some(wraps)) => {
                    wrap_of_op(op, ty, [a, b], registers.get(dst, unit), wraps, site)
                }
                (_, None) => Taint::NONE,
            }
        });
    }

    pub(super) fn cast(
        &mut self,
        (from, to): (Scalar, Scalar),
        dst: Val,
        src: Val,
        site: SiteId,
        tracked: bool,
    ) {
        let (registers, active) = (&mut self.registers, &self.active);
        if from.size() <= 4 && to.size() <= 4 {
            registers.write(dst.low, active, |registers, out| {
                alu::cast(from, to, registers.span(src.low, active), out)
            });
        } else {
            active.iter().for_each(|unit| {
                registers.set(dst, unit, to.encode(from.decode(registers.get(src, unit))))
            });
        }
        let may_wrap =
            || to.size() == 4 && active.iter().any(|unit| registers.get(src, unit) >> 31 != 0);
        if !(registers.is_marked(src, active) || (tracked && may_wrap())) {
            return registers.clear(dst, active);
        }
        registers.mark_each(dst, active, |registers, unit| {
            let arg = (registers.get(src, unit), registers.taint(src, unit));
            match tracked && !arg.1.undefined().is_some() {
                true => wrap_of_cast(from, to, arg, registers.get(dst, unit), site),
                false => arg.1.undefined(),
            }
        });
    }

    pub(super) fn select(&mut self, dst: Val, condition: Val, yes: Val, no: Val) {
        let (registers, active) = (&mut self.registers, &self.active);
        let high = dst.high.zip(yes.high.zip(no.high));
        for (target, (yes, no)) in [(dst.low, (yes.low, no.low))].into_iter().chain(high) {
            registers.write(target, active, |registers, out| {
                let [condition, yes, no] =
                    [condition.low, yes, no].map(|register| registers.span(register, active));
                blend(condition, yes, no, out);
            });
        }
        if ![condition, yes, no].iter().any(|&arg| registers.is_marked(arg, active)) {
            return registers.clear(dst, active);
        }
        registers.mark_each(dst, active, |registers, unit| {
            let chosen = if registers.get(condition, unit) != 0 { yes } else { no };
            registers.taint(chosen, unit).max(registers.taint(condition, unit).undefined())
        });
    }

    pub(super) fn metadata(
        &mut self,
        dst: Val,
        tensor: usize,
        strides: bool,
        axis: Val,
        site: SiteId,
    ) {
        let (registers, active) = (&mut self.registers, &self.active);
        let entries = &self.job.tensors[tensor][usize::from(strides)];
        let uniform = registers.uniform(axis, active).and_then(|axis| entries.get(axis as usize));
        if let (Some(&entry), false) = (uniform, registers.is_marked(axis, active)) {
            registers.write(dst.low, active, |_, out| out.fill(entry as u32));
            return registers.clear(dst, active);
        }
        for unit in active.iter() {
            let at = registers.get(axis, unit);
            let entry = entries.get(at as usize);
            let missing = if entry.is_some() {
                Taint::NONE
            } else {
                Taint::new(Cause::Unwritten, site, at as i32 as i64)
            };
            registers.set(dst, unit, entry.copied().unwrap_or(0));
            registers.mark(dst, unit, missing.max(registers.taint(axis, unit).undefined()));
        }
    }
}
