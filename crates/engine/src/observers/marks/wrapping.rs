//! Finds addresses that 32-bit wrapping has changed.
//!
//! A value that wraps is marked with how far it lies from the exact result. Later arithmetic works
//! on the exact value too, so the mark goes away when the value wraps back, as in `i - 1 + pad`.
//! A mask, remainder, right shift, minimum or maximum drops the mark, since hashes and clamps wrap
//! on purpose. Wrapping is not followed through shared or global memory, nor in 64 bits.

use crate::alu;
use crate::program::{Op, Scalar, SiteId, Wraps};
use crate::taint::{Cause, Taint};

/// -2³⁰ as a u32. A word under this is nearer to 2³¹ than to 2³², and so is likelier to be a large index.
const LEAST_NEGATIVE: u64 = 3 << 30;

/// Whether `op` could wrap on 32-bit operands that are at most these. It errs towards yes.
#[inline(always)]
pub(super) fn may_wrap(op: Op, ty: Scalar, a: u64, b: u64) -> bool {
    // An unsigned operand with its top bit set may be a negative offset.
    let greatest =
        if ty.is_signed() || (a | b) >> 31 != 0 { i32::MAX as u64 } else { u32::MAX.into() };
    match op {
        Op::Add => a + b > greatest,
        Op::Mul => a * b > greatest,
        Op::ShiftLeft => a << b.min(32) > greatest,
        Op::Sub if ty.is_signed() => a | b > greatest,
        Op::Sub | Op::Neg => true,
        _ => false,
    }
}

/// The value that an operand would have without wrapping, if that is known.
#[inline]
fn exact(ty: Scalar, (bits, taint): (u64, Taint)) -> Option<i128> {
    let value = ty.decode(bits).to_int();
    match (taint.is_some(), taint.detail()) {
        (true, 0) => None,
        (_, carries) => Some(value + (i128::from(carries) << 32)),
    }
}

/// The mark on a result of `bits` that should have been `exact`.
#[inline]
fn mark(ty: Scalar, bits: u64, exact: Option<i128>, site: SiteId) -> Taint {
    let missing = exact.map(|exact| exact - ty.decode(bits).to_int());
    let carries = missing
        .filter(|missing| missing % (1 << 32) == 0)
        .and_then(|missing| i64::try_from(missing >> 32).ok());
    match carries {
        Some(0) => Taint::NONE,
        Some(carries) if carries.unsigned_abs() <= Taint::MAX_DETAIL as u64 => {
            Taint::new(Cause::Wrapped, site, carries)
        }
        _ => Taint::new(Cause::Wrapped, site, 0),
    }
}

/// The site where wrapping began.
#[inline]
fn origin(args: &[(u64, Taint)], site: SiteId) -> SiteId {
    args.iter().find(|(_, taint)| taint.is_some()).map_or(site, |(_, taint)| taint.site())
}

/// The mark on the result of `op`, whose operands have no mark but wrapping.
#[inline]
pub(super) fn wrap_of_op(
    op: Op,
    ty: Scalar,
    args: [(u64, Taint); 2],
    wraps: Wraps,
    site: SiteId,
) -> Taint {
    if (ty.size() == 8 || wraps.only_passes) && args.iter().all(|(_, taint)| !taint.is_some()) {
        return Taint::NONE;
    }
    let result = alu::single(op, ty, [args[0].0, args[1].0, args[1].0]);
    let outcome = |negative_offsets: bool| {
        let [a, b] =
            [0, 1].map(|at| match negative_offsets && wraps.given[at] && ty == Scalar::U32 {
                true => Some(Scalar::I32.decode(args[at].0).to_int()),
                false => exact(ty, args[at]),
            });
        let exact = a.zip(b).and_then(|(a, b)| match op {
            Op::Add => Some(a + b),
            Op::Sub => Some(a - b),
            Op::Mul => a.checked_mul(b),
            Op::Neg => Some(-a),
            Op::ShiftLeft => a.checked_mul(1 << (b as u32 % ty.bits())),
            _ => a.checked_div(b),
        });
        mark(ty, result, exact, origin(&args, site))
    };
    // A flipped view passes its stride of -1 as 2³² - 1. A sum or a product that is still that large is taken to be negative
    // too, since it may wrap back in a later step.
    let is_still_negative = matches!(op, Op::Add | Op::Mul) && result >= LEAST_NEGATIVE;
    let plain = Some(outcome(false)).filter(|taint| !taint.is_some() && !is_still_negative);
    plain.unwrap_or_else(|| outcome(op != Op::Div))
}

/// The mark on the result of a cast between integers, whose operand has no mark but wrapping.
#[inline]
pub(super) fn wrap_of_cast(from: Scalar, to: Scalar, arg: (u64, Taint), site: SiteId) -> Taint {
    let result = to.encode(from.decode(arg.0));
    match (from.size(), to.size()) {
        (_, 8) if !arg.1.is_some() => Taint::NONE,
        // Wrapping in 64 bits is not marked, and can only be a value below zero.
        (8, _) => mark(to, result, exact(Scalar::I64, arg), origin(&[arg], site)),
        _ => mark(to, result, exact(from, arg), origin(&[arg], site)),
    }
}
