//! How instructions that only compute make marks and pass them on.

use super::bytes;
use super::table::Table;
use super::wrapping::{may_wrap, wrap_of_cast, wrap_of_op};
use crate::event::Now;
use crate::program::{Instr, Op, Scalar, Val};
use crate::taint::{Cause, Taint};

/// No active unit's low word is above this.
#[inline(always)]
pub(super) fn bound(value: Val, now: Now, buffer: &mut Vec<u32>) -> u64 {
    if let Some(ramp) = now.registers.ramp(value) {
        return ramp.last.into();
    }
    let mut bits = 0;
    for word in now.registers.words(value.low, now.active.span.clone(), buffer) {
        bits |= word;
    }
    bits.into()
}

/// Whether an integer operation may give a result that needs a mark, from operands that have none.
#[inline(always)]
pub(super) fn is_suspect(
    (op, ty, tracked): (Op, Scalar, bool),
    [a, b]: [Val; 2],
    now: Now,
    [left, right]: &mut [Vec<u32>; 2],
) -> bool {
    let (registers, span) = (now.registers, now.active.span.clone());
    match op {
        Op::Div | Op::Rem | Op::ModFloor if !ty.is_float() => match registers.ramp(b) {
            Some(divisor) => divisor.first == 0,
            None => registers.words(b.low, span, right).contains(&0),
        },
        _ if !tracked || ty.size() != 4 => false,
        Op::Sub if !ty.is_signed() => match registers.ramp(a).zip(registers.ramp(b)) {
            Some((a, b)) if a.first >= b.last => false,
            _ => {
                let (a, b) = (
                    registers.words(a.low, span.clone(), left),
                    registers.words(b.low, span, right),
                );
                a.iter().zip(b).fold(false, |wraps, (a, b)| wraps | (a < b))
            }
        },
        _ => may_wrap(op, ty, bound(a, now, left), bound(b, now, right)),
    }
}

/// Whether a cast between integers of 32 bits or more may lose part of its operand.
#[inline(always)]
pub(super) fn may_truncate(to: Scalar, src: Val, now: Now, buffer: &mut Vec<u32>) -> bool {
    let is_wide = |high| bound(Val { low: high, high: None }, now, buffer) != 0;
    to.size() == 4 && (src.high.is_some_and(is_wide) || bound(src, now, buffer) >> 31 != 0)
}

impl Table {
    /// Marks the result of the running [`Instr::Alu`].
    #[inline]
    pub(super) fn alu(&mut self, now: Now) {
        let Instr::Alu { op, ty, dst, args, site, wraps } = *now.instr else { return };
        self.set_each(dst, now, |table, unit| {
            let undefined = table
                .get(args[0], unit)
                .max(table.get(args[1], unit))
                .max(table.get(args[2], unit))
                .spread();
            if ty.is_float() {
                return undefined;
            }
            let operand = |arg| (now.registers.get(arg, unit), table.get(arg, unit));
            let (a, b) = (operand(args[0]), operand(args[1]));
            let is_sound = |wanted: u64| [a, b].contains(&(wanted, Taint::NONE));
            match (op, wraps) {
                // One operand settles the result alone, as in `false && x`.
                (Op::And | Op::Mul, _) if is_sound(0) => Taint::NONE,
                (Op::Either, _) if is_sound(1) => Taint::NONE,
                _ if undefined.is_some() && table.packs => {
                    undefined.on_bytes(bytes::of_op(op, ty, [a, b]))
                }
                _ if undefined.is_some() => undefined,
                (Op::Div | Op::Rem | Op::ModFloor, _) if b.0 == 0 => {
                    Taint::new(Cause::DividedByZero, site, 0)
                }
                (_, Some(wraps)) => wrap_of_op(op, ty, [a, b], wraps, site),
                (_, None) => Taint::NONE,
            }
        });
    }

    /// Marks the result of the running [`Instr::Cast`].
    #[inline]
    pub(super) fn cast(&mut self, now: Now) {
        let Instr::Cast { from, to, dst, src, site, wraps } = *now.instr else { return };
        self.set_each(dst, now, |table, unit| {
            let (bits, taint) = (now.registers.get(src, unit), table.get(src, unit));
            match wraps.is_some() && !taint.undefined().is_some() {
                true if !taint.is_some() && wraps.is_some_and(|it| it.only_passes) => Taint::NONE,
                true => wrap_of_cast(from, to, (bits, taint), site),
                false if table.packs && from.is_integer() && to.is_integer() => {
                    let marked = bytes::extended(from, taint.marked_bytes()) as u8;
                    taint.undefined().on_bytes(marked & bytes::all_of(to.size()))
                }
                false => taint.spread(),
            }
        });
    }

    #[inline]
    pub(super) fn select(&mut self, dst: Val, condition: Val, yes: Val, no: Val, now: Now) {
        if ![condition, yes, no].iter().any(|&arg| self.has(arg, now)) {
            return self.clear(dst, now);
        }
        self.set_each(dst, now, |table, unit| {
            let chosen = if now.registers.get(condition, unit) != 0 { yes } else { no };
            table.get(chosen, unit).under(table.get(condition, unit))
        });
    }
}
