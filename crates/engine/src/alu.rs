//! What each operation computes, on rows of words.
//!
//! No value of a word can make an operation panic. An integer quotient by zero is all ones, and
//! shifts take their amount modulo the width.
//!
//! The row functions are generic so that the calling crate compiles them, as `#[inline]` does not
//! reach the versions that `multiversion` makes.

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use multiversion::multiversion;

use crate::program::{Function, Number, Op, Scalar};
use crate::rounding;

#[inline(always)]
fn each<W: Copy>([a, b, c]: [&[W]; 3], out: &mut [W], compute: impl Fn(W, W, W) -> W) {
    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
        *out = compute(a, b, c);
    }
}

macro_rules! integer_ops {
    ($name:ident, $word:ty, $int:ty, $double:ty) => {
        #[inline(always)]
        fn $name(op: Op, args: [&[$word]; 3], out: &mut [$word]) {
            macro_rules! map {
                (|$a:pat_param, $b:pat_param| $value:expr) => {
                    each(args, out, |a, b, _| {
                        let ($a, $b) = (a as $int, b as $int);
                        ($value) as $word
                    })
                };
            }
            let is_negative = |x: $int| (x as i128) < 0;
            match op {
                Op::Add => map!(|a, b| a.wrapping_add(b)),
                Op::Sub => map!(|a, b| a.wrapping_sub(b)),
                Op::Mul => map!(|a, b| a.wrapping_mul(b)),
                Op::Div => map!(|a, b| if b == 0 { !0 } else { a.wrapping_div(b) }),
                Op::Rem => map!(|a, b| if b == 0 { !0 } else { a.wrapping_rem(b) }),
                Op::ModFloor => map!(|a, b| match a.checked_rem(b) {
                    Some(rest) if rest != 0 && is_negative(rest) != is_negative(b) =>
                        rest.wrapping_add(b),
                    rest => rest.unwrap_or(0),
                }),
                Op::Neg => map!(|a, _| a.wrapping_neg()),
                Op::Abs => map!(|a, _| if is_negative(a) { a.wrapping_neg() } else { a }),
                Op::Min => map!(|a, b| a.min(b)),
                Op::Max => map!(|a, b| a.max(b)),
                Op::Pow => map!(|a, b| a.wrapping_pow(b as u32)),
                Op::Less => map!(|a, b| a < b),
                Op::LessOrEqual => map!(|a, b| a <= b),
                Op::Equal => map!(|a, b| a == b),
                Op::NotEqual => map!(|a, b| a != b),
                Op::MulHigh => map!(|a, b| (a as $double * b as $double) >> <$word>::BITS),
                Op::SaturatingAdd => map!(|a, b| a.saturating_add(b)),
                Op::SaturatingSub => map!(|a, b| a.saturating_sub(b)),
                Op::And => map!(|a, b| a & b),
                Op::Or | Op::Either => map!(|a, b| a | b),
                Op::Xor => map!(|a, b| a ^ b),
                Op::Not => map!(|a, _| !a),
                Op::ShiftLeft => map!(|a, b| a.wrapping_shl(b as u32)),
                Op::ShiftRight => map!(|a, b| a.wrapping_shr(b as u32)),
                Op::CountOnes => map!(|a, _| a.count_ones()),
                Op::ReverseBits => map!(|a, _| a.reverse_bits()),
                Op::LeadingZeros => map!(|a, _| a.leading_zeros()),
                Op::TrailingZeros => map!(|a, _| a.trailing_zeros()),
                Op::Increment => map!(|a, b| if a >= b { 0 } else { a + 1 }),
                Op::Decrement => map!(|a, b| if a == 0 || a > b { b } else { a.wrapping_sub(1) }),
                Op::FirstSet => map!(|a, _| if a == 0 { 0 } else { a.trailing_zeros() + 1 }),
                _ => unreachable!("{op:?} on an integer"),
            }
        }
    };
}

macro_rules! float_ops {
    ($name:ident, $word:ty, $float:ty, $directed:path) => {
        #[inline(always)]
        fn $name(op: Op, args: [&[$word]; 3], out: &mut [$word]) {
            macro_rules! test {
                (|$a:pat_param, $b:pat_param| $value:expr) => {
                    each(args, out, |a, b, _| {
                        let ($a, $b) = (<$float>::from_bits(a), <$float>::from_bits(b));
                        <$word>::from($value)
                    })
                };
            }
            macro_rules! map {
                (|$a:pat_param, $b:pat_param| $value:expr) => {
                    test!(|$a, $b| <$float>::to_bits($value))
                };
            }
            let float = <$float>::from_bits;
            let is_less = |a: $float, b: $float| (a < b) | (a == b) & a.is_sign_negative();
            match op {
                Op::Add => map!(|a, b| a + b),
                Op::Sub => map!(|a, b| a - b),
                Op::Mul => map!(|a, b| a * b),
                Op::Div => map!(|a, b| a / b),
                Op::Rem => map!(|a, b| a % b),
                Op::ModFloor => map!(|a, b| a - b * (a / b).floor()),
                Op::Fma => {
                    each(args, out, |a, b, c| float(a).mul_add(float(b), float(c)).to_bits())
                }
                Op::Neg => map!(|a, _| -a),
                Op::Abs => map!(|a, _| a.abs()),
                // Spelled out, since `min` may return either zero. Here -0 is the lesser.
                Op::Min => map!(|a, b| if is_less(a, b) || b.is_nan() { a } else { b }),
                Op::Max => map!(|a, b| if is_less(b, a) || b.is_nan() { a } else { b }),
                Op::MinNan => map!(|a, b| if is_less(a, b) || a.is_nan() { a } else { b }),
                Op::MaxNan => map!(|a, b| if is_less(b, a) || a.is_nan() { a } else { b }),
                Op::Less => test!(|a, b| a < b),
                Op::LessOrEqual => test!(|a, b| a <= b),
                Op::Equal => test!(|a, b| a == b),
                Op::NotEqual => test!(|a, b| a != b),
                Op::IsNan => test!(|a, _| a.is_nan()),
                Op::IsInf => test!(|a, _| a.is_infinite()),
                Op::Sqrt => map!(|a, _| a.sqrt()),
                Op::Round => map!(|a, _| a.round_ties_even()),
                Op::Floor => map!(|a, _| a.floor()),
                Op::Ceil => map!(|a, _| a.ceil()),
                Op::Trunc => map!(|a, _| a.trunc()),
                Op::Flush => {
                    map!(|a, _| if a.is_subnormal() { <$float>::copysign(0.0, a) } else { a })
                }
                Op::Directed(basic, rounding) => each(args, out, |a, b, c| {
                    $directed(basic, rounding, [a, b, c].map(float)).to_bits()
                }),
                Op::Pow => map!(|a, b| libm::pow(a.into(), b.into()) as $float),
                Op::Function(function) => {
                    map!(|a, b| apply(function, a.into(), b.into()) as $float)
                }
                _ => unreachable!("{op:?} on a float"),
            }
        }
    };
}

integer_ops!(on_u32, u32, u32, u64);
integer_ops!(on_i32, u32, i32, i64);
integer_ops!(on_u64, u64, u64, u128);
integer_ops!(on_i64, u64, i64, i128);
float_ops!(on_f32, u32, f32, rounding::of_f32);
float_ops!(on_f64, u64, f64, rounding::of_f64);

/// `libm` gives the same bits on every platform.
#[inline]
fn apply(function: Function, x: f64, y: f64) -> f64 {
    match function {
        Function::Exp => libm::exp(x),
        Function::Exp2 => libm::exp2(x),
        Function::Log2 => libm::log2(x),
        Function::ExpM1 => libm::expm1(x),
        Function::Log => libm::log(x),
        Function::Log1p => libm::log1p(x),
        Function::Sin => libm::sin(x),
        Function::Cos => libm::cos(x),
        Function::Tan => libm::tan(x),
        Function::Sinh => libm::sinh(x),
        Function::Cosh => libm::cosh(x),
        Function::Tanh => libm::tanh(x),
        Function::Asin => libm::asin(x),
        Function::Acos => libm::acos(x),
        Function::Atan => libm::atan(x),
        Function::Asinh => libm::asinh(x),
        Function::Acosh => libm::acosh(x),
        Function::Atanh => libm::atanh(x),
        Function::Atan2 => libm::atan2(x, y),
        Function::Erf => libm::erf(x),
        Function::Hypot => libm::hypot(x, y),
        Function::InverseHypot => libm::hypot(x, y).recip(),
        Function::InverseSqrt => x.sqrt().recip(),
        Function::Recip => x.recip(),
        Function::Degrees => x.to_degrees(),
        Function::Radians => x.to_radians(),
    }
}

#[inline]
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn narrow(op: Op, ty: Scalar, args: [&[u32]; 3], mut out: impl AsMut<[u32]>) {
    let out = out.as_mut();
    match ty {
        Scalar::U32 => on_u32(op, args, out),
        Scalar::I32 => on_i32(op, args, out),
        _ => on_f32(op, args, out),
    }
}

#[inline]
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn wide(op: Op, ty: Scalar, args: [&[u64]; 3], mut out: impl AsMut<[u64]>) {
    let out = out.as_mut();
    match ty {
        Scalar::U64 => on_u64(op, args, out),
        Scalar::I64 => on_i64(op, args, out),
        _ => on_f64(op, args, out),
    }
}

/// One operation on one unit's operands, of a 32- or 64-bit type.
#[inline(always)]
pub fn single(op: Op, ty: Scalar, [a, b, c]: [u64; 3]) -> u64 {
    if ty.size() == 8 {
        let mut out = [0];
        wide(op, ty, [&[a], &[b], &[c]], &mut out);
        return out[0];
    }
    let mut out = [0];
    narrow(op, ty, [&[a as u32], &[b as u32], &[c as u32]], &mut out);
    out[0].into()
}

/// One step of a plane's reduction or of an atomic, on any type.
#[inline(always)]
pub(crate) fn combine(op: Op, ty: Scalar, a: u64, b: u64) -> u64 {
    match (op, ty) {
        (Op::Add, Scalar::U32 | Scalar::I32) => return (a as u32).wrapping_add(b as u32).into(),
        (_, Scalar::U32 | Scalar::I32) => return single(op, ty, [a, b, b]),
        _ => {}
    }
    let wide = match ty {
        _ if ty.is_float() => Scalar::F64,
        _ if ty.is_signed() => Scalar::I64,
        _ => Scalar::U64,
    };
    let ([a, b], mut out) = ([a, b].map(|bits| [wide.encode(ty.decode(bits))]), [0]);
    self::wide(op, wide, [&a, &b, &b], &mut out);
    ty.encode(wide.decode(out[0]))
}

/// The value that `op` leaves another unchanged with.
#[inline]
pub(crate) fn identity(op: Op, ty: Scalar) -> u64 {
    ty.encode(Number::Int((op == Op::Mul).into()))
}

/// Casts between types of at most 32 bits.
#[inline]
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn cast(from: Scalar, to: Scalar, source: &[u32], mut out: impl AsMut<[u32]>) {
    const RUN: usize = 64;
    let out = out.as_mut();
    let args = [source; 3];
    match (from, to) {
        (Scalar::F16, Scalar::F32) => {
            for (source, out) in source.chunks(RUN).zip(out.chunks_mut(RUN)) {
                let halves = &mut [0u16; RUN][..source.len()];
                halves.iter_mut().zip(source).for_each(|(half, &word)| *half = word as u16);
                halves
                    .reinterpret_cast::<half::f16>()
                    .convert_to_f32_slice(bytemuck::cast_slice_mut(out));
            }
        }
        (Scalar::F32, Scalar::F16) => {
            for (source, out) in source.chunks(RUN).zip(out.chunks_mut(RUN)) {
                let halves = &mut [half::f16::ZERO; RUN][..source.len()];
                halves.convert_from_f32_slice(bytemuck::cast_slice(source));
                out.iter_mut().zip(halves).for_each(|(word, half)| *word = half.to_bits().into());
            }
        }
        // A NaN becomes quiet, as it does in the cast of a value that is held once.
        (Scalar::BF16, Scalar::F32) => {
            each(args, out, |bits, _, _| bits << 16 | u32::from(bits & 0x7fff > 0x7f80) << 22)
        }
        (Scalar::F32, Scalar::BF16) => each(args, out, |bits, _, _| {
            half::bf16::from_f32(f32::from_bits(bits)).to_bits().into()
        }),
        (Scalar::U32 | Scalar::Bool, Scalar::F32) => {
            each(args, out, |bits, _, _| (bits as f32).to_bits())
        }
        (Scalar::I32, Scalar::F32) => each(args, out, |bits, _, _| (bits as i32 as f32).to_bits()),
        (Scalar::U32 | Scalar::I32, Scalar::U32 | Scalar::I32) => out.copy_from_slice(source),
        _ => each(args, out, |bits, _, _| to.encode(from.decode(bits.into())) as u32),
    }
}
