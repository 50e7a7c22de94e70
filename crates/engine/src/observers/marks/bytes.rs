//! Which bytes of a result are sound though its operands are marked, in a program that packs values into integers.

use crate::program::{Op, Scalar};
use crate::taint::Taint;

/// A bit for each byte of `bits` that is this one.
#[inline]
fn bytes_that_are(bits: u64, wanted: u8) -> u8 {
    (0..).zip(bits.to_le_bytes()).fold(0, |all, (at, byte)| all | u8::from(byte == wanted) << at)
}

/// A bit for each byte of a type.
#[inline]
pub(super) fn all_of(size: usize) -> u8 {
    u8::MAX >> (8 - size)
}

/// The marked bytes of an integer operation's result, from its operands' bits and marks.
#[inline]
pub(super) fn of_op(op: Op, ty: Scalar, [(a, left), (b, right)]: [(u64, Taint); 2]) -> u8 {
    let all = all_of(ty.size());
    let [left, right] = [left, right].map(|taint| taint.undefined().marked_bytes() & all);
    // A sound byte of this value settles the result's byte alone.
    let settled = |byte| bytes_that_are(a, byte) & !left | bytes_that_are(b, byte) & !right;
    let by = b as u32 % ty.bits();
    let (near, far) = (by / 8, by.div_ceil(8));
    all & match op {
        Op::And => (left | right) & !settled(0),
        Op::Or => (left | right) & !settled(u8::MAX),
        Op::Xor | Op::Not => left | right,
        Op::ShiftLeft if right == 0 => (u16::from(left) << near | u16::from(left) << far) as u8,
        Op::ShiftRight if right == 0 => {
            let left = extended(ty, left);
            (left >> near | left >> far) as u8
        }
        // Carries go only upwards.
        Op::Add | Op::Sub | Op::Mul => (left | right) | (left | right).wrapping_neg(),
        _ => all,
    }
}

/// The marked bytes of a value, with those above it that its sign fills.
#[inline]
pub(super) fn extended(ty: Scalar, marked: u8) -> u32 {
    let marked = u32::from(marked & all_of(ty.size()));
    if ty.is_signed() && marked >> (ty.size() - 1) == 1 {
        marked | u32::MAX << ty.size()
    } else {
        marked
    }
}
