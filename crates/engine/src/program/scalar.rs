//! Scalar types, and the exact meaning of their bits.

use float4::E8M0;
use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};
use strum::{Display, EnumString};

/// The type of one lane of a value. A register holds its raw bits, with zeros above them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    E4M3,
    E5M2,
    UE8M0,
    F16,
    BF16,
    TF32,
    F32,
    F64,
}

/// The exact value of a scalar.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Number {
    Int(i128),
    Float(f64),
}

/// The low fraction bits of an f32 that tf32 lacks.
pub(crate) const TF32_DROPPED: u32 = (1 << 13) - 1;

impl Number {
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(n) => n as f64,
            Self::Float(x) => x,
        }
    }

    /// Floats are truncated, and NaN is 0.
    #[inline(always)]
    pub fn to_int(self) -> i128 {
        match self {
            Self::Int(n) => n,
            Self::Float(x) => x as i128,
        }
    }

    /// The f32 that rounds to any narrower format as this value does: where it is inexact, its
    /// last bit is odd, so it never lands on a tie.
    #[inline]
    fn to_odd_f32(self) -> f32 {
        let nearest = match self {
            Self::Int(n) => n as f32,
            Self::Float(x) => x as f32,
        };
        let rounded = match self {
            Self::Int(_) => Self::Int(nearest as i128),
            Self::Float(_) => Self::Float(nearest.into()),
        };
        match nearest.to_bits() & 1 == 0 {
            true if rounded < self => nearest.next_up(),
            true if rounded > self => nearest.next_down(),
            _ => nearest,
        }
    }
}

impl Scalar {
    #[inline(always)]
    pub const fn size(self) -> usize {
        use Scalar::*;
        match self {
            Bool | U8 | I8 | E4M3 | E5M2 | UE8M0 => 1,
            U16 | I16 | F16 | BF16 => 2,
            U32 | I32 | TF32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        use Scalar::*;
        matches!(self, E4M3 | E5M2 | UE8M0 | F16 | BF16 | TF32 | F32 | F64)
    }

    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// The unsigned integer of the same size.
    #[inline]
    pub const fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The type of 32 or 64 bits in which arithmetic on this one is done.
    #[inline]
    pub const fn widened(self) -> Self {
        match self {
            Self::U64 | Self::I64 | Self::F64 => self,
            _ if self.is_float() => Self::F32,
            _ if self.is_signed() => Self::I32,
            _ => Self::U32,
        }
    }

    /// The least and the greatest value of an integer type.
    #[inline(always)]
    pub const fn range(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    #[inline(always)]
    pub fn decode(self, bits: u64) -> Number {
        let float = |x: f32| Number::Float(x.into());
        match self {
            Self::Bool | Self::U8 | Self::U16 | Self::U32 | Self::U64 => Number::Int(bits.into()),
            Self::I8 => Number::Int((bits as i8).into()),
            Self::I16 => Number::Int((bits as i16).into()),
            Self::I32 => Number::Int((bits as i32).into()),
            Self::I64 => Number::Int((bits as i64).into()),
            // A NaN of 8 bits has no payload but its sign, here and when one is made.
            Self::E4M3 | Self::E5M2
                if bits & 0x7f > if self == Self::E4M3 { 0x7e } else { 0x7c } =>
            {
                float(f32::NAN.copysign((bits as i8).into()))
            }
            Self::E4M3 => float(F8E4M3::from_bits(bits as u8).to_f32()),
            // e5m2 is the top byte of an f16.
            Self::E5M2 => float(f16::from_bits((bits as u16) << 8).to_f32()),
            Self::UE8M0 => float(E8M0::from_bits(bits as u8).to_f64() as f32),
            Self::F16 => float(f16::from_bits(bits as u16).to_f32()),
            Self::BF16 => float(bf16::from_bits(bits as u16).to_f32()),
            Self::TF32 | Self::F32 => float(f32::from_bits(bits as u32)),
            Self::F64 => Number::Float(f64::from_bits(bits)),
        }
    }

    /// A cast, as GPUs do it: integers wrap, a float made an integer is truncated and saturates,
    /// and floats round once.
    #[inline(always)]
    pub fn encode(self, number: Number) -> u64 {
        match (self, number) {
            (Self::Bool, _) => u64::from(number.to_f64() != 0.0),
            (Self::F64, _) => number.to_f64().to_bits(),
            (Self::F32, Number::Int(n)) => (n as f32).to_bits().into(),
            (Self::F32, Number::Float(x)) => (x as f32).to_bits().into(),
            (Self::TF32, _) if number.to_f64().is_nan() => f32::NAN.to_bits().into(),
            // Ties go away from zero, as in PTX's `cvt.rna`.
            (Self::TF32, _) => {
                ((number.to_odd_f32().to_bits() + TF32_DROPPED.div_ceil(2)) & !TF32_DROPPED).into()
            }
            (Self::F16, _) => f16::from_f32(number.to_odd_f32()).to_bits().into(),
            (Self::BF16, _) => bf16::from_f32(number.to_odd_f32()).to_bits().into(),
            (Self::E4M3 | Self::E5M2, Number::Float(x)) if x.is_nan() => {
                u64::from(x.is_sign_negative()) << 7 | if self == Self::E4M3 { 0x7f } else { 0x7e }
            }
            (Self::E4M3, _) => F8E4M3::from_f64(number.to_odd_f32().into()).to_bits().into(),
            (Self::E5M2, _) => F8E5M2::from_f64(number.to_odd_f32().into()).to_bits().into(),
            (Self::UE8M0, _) => E8M0::from_f64(number.to_odd_f32().into()).to_bits().into(),
            (_, Number::Int(n)) => n as u64 & (u64::MAX >> (64 - self.bits())),
            (_, Number::Float(_)) => {
                let (least, greatest) = self.range();
                number.to_int().clamp(least, greatest) as u64 & (u64::MAX >> (64 - self.bits()))
            }
        }
    }
}
