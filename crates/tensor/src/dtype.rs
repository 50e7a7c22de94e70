//! Element types, and the value of one element.

use std::ops::RangeInclusive;

use strum::VariantArray;

use crate::minifloat::Minifloat;

/// The element type of a host tensor. A bool takes one byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
pub enum DType {
    F64,
    F32,
    F16,
    BF16,
    E4M3,
    E5M2,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Bool,
}

/// The exact value of one element, whatever its dtype.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An element of any float dtype.
    Float(f64),
    /// An element of any integer dtype.
    Int(i128),
    /// A bool.
    Bool(bool),
}

impl Value {
    /// The nearest f64. Only integers beyond 2⁵³ are rounded.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Float(x) => x,
            Self::Int(n) => n as f64,
            Self::Bool(b) => f64::from(b),
        }
    }

    /// The value as an integer, if it is exactly one.
    #[inline(always)]
    pub(crate) fn to_integer(self) -> Option<i128> {
        match self {
            // Past i128 the cast saturates, to a value that no integer dtype holds.
            Self::Float(x) => (x.fract() == 0.0).then_some(x as i128),
            Self::Int(n) => Some(n),
            Self::Bool(b) => Some(i128::from(b)),
        }
    }
}

impl DType {
    /// Every dtype.
    pub const ALL: [Self; 15] = *Self::VARIANTS.as_array().expect("there are 15 dtypes");

    /// Bytes an element.
    #[inline(always)]
    pub const fn size(self) -> usize {
        match self {
            Self::F64 | Self::I64 | Self::U64 => 8,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F16 | Self::BF16 | Self::I16 | Self::U16 => 2,
            Self::E4M3 | Self::E5M2 | Self::I8 | Self::U8 | Self::Bool => 1,
        }
    }

    /// The stored fraction bits of a float; `None` for integers and bool.
    pub(crate) const fn fraction_bits(self) -> Option<u32> {
        match self {
            Self::F64 => Some(52),
            Self::F32 => Some(23),
            Self::F16 => Some(10),
            Self::BF16 => Some(7),
            Self::E4M3 => Some(3),
            Self::E5M2 => Some(2),
            _ => None,
        }
    }

    /// Whether this is a float.
    pub const fn is_float(self) -> bool {
        self.fraction_bits().is_some()
    }

    /// Of two dtypes, the one with less precision. An integer is exact, so it is the finer.
    pub fn coarser(self, other: Self) -> Self {
        std::cmp::min_by_key(self, other, |dtype| dtype.fraction_bits().unwrap_or(u32::MAX))
    }

    /// The values of an integer dtype or bool; `None` for floats.
    #[inline(always)]
    pub(crate) const fn integers(self) -> Option<RangeInclusive<i128>> {
        let count = 1i128 << (8 * self.size());
        match self {
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some(-count / 2..=count / 2 - 1),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some(0..=count - 1),
            Self::Bool => Some(0..=1),
            _ => None,
        }
    }

    /// The bits of element `at` of little-endian `bytes`.
    #[inline(always)]
    pub(crate) fn load(self, bytes: &[u8], at: usize) -> u64 {
        match self.size() {
            1 => bytes[at].into(),
            2 => u16::from_le_bytes(bytes.as_chunks().0[at]).into(),
            4 => u32::from_le_bytes(bytes.as_chunks().0[at]).into(),
            _ => u64::from_le_bytes(bytes.as_chunks().0[at]),
        }
    }

    /// Sets the bits of element `at` of little-endian `bytes`.
    #[inline(always)]
    pub(crate) fn store(self, bytes: &mut [u8], at: usize, bits: u64) {
        match self.size() {
            1 => bytes[at] = bits as u8,
            2 => bytes.as_chunks_mut().0[at] = (bits as u16).to_le_bytes(),
            4 => bytes.as_chunks_mut().0[at] = (bits as u32).to_le_bytes(),
            _ => bytes.as_chunks_mut().0[at] = bits.to_le_bytes(),
        }
    }

    /// The value of a bit pattern.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> Value {
        match self {
            Self::F64 => Value::Float(f64::from_bits(bits)),
            Self::F32 => Value::Float(f32::from_bits(bits as u32).into()),
            Self::F16 => Value::Float(Minifloat::F16.decode(bits)),
            Self::BF16 => Value::Float(Minifloat::BF16.decode(bits)),
            Self::E4M3 => Value::Float(Minifloat::E4M3.decode(bits)),
            Self::E5M2 => Value::Float(Minifloat::E5M2.decode(bits)),
            Self::I8 => Value::Int((bits as i8).into()),
            Self::I16 => Value::Int((bits as i16).into()),
            Self::I32 => Value::Int((bits as i32).into()),
            Self::I64 => Value::Int((bits as i64).into()),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Value::Int(bits.into()),
            Self::Bool => Value::Bool(bits != 0),
        }
    }

    /// The bits of `value` rounded once, to nearest with ties to even.
    ///
    /// Past its range, a dtype with no infinity saturates. NaN as an integer is 0, and a bool is
    /// true for anything but zero.
    #[inline(always)]
    pub fn encode(self, value: Value) -> u64 {
        // An integer that f64 cannot hold keeps an odd last bit, so the rounding to a narrower
        // format still sees on which side of a tie it lay.
        let wide = || match value {
            Value::Int(n) => {
                let dropped = (128 - n.unsigned_abs().leading_zeros()).saturating_sub(53);
                let sticky = n.unsigned_abs() & ((1 << dropped) - 1) != 0;
                let odd = ((n.unsigned_abs() >> dropped) | u128::from(sticky)) << dropped;
                if n < 0 { -(odd as f64) } else { odd as f64 }
            }
            _ => value.to_f64(),
        };
        match self {
            Self::F64 => value.to_f64().to_bits(),
            Self::F32 => (wide() as f32).to_bits().into(),
            Self::F16 => Minifloat::F16.encode(wide()),
            Self::BF16 => Minifloat::BF16.encode(wide()),
            Self::E4M3 => Minifloat::E4M3.encode(wide()),
            Self::E5M2 => Minifloat::E5M2.encode(wide()),
            Self::Bool => u64::from(value.to_f64() != 0.0),
            _ => {
                let range = self.integers().expect("floats are handled above");
                let nearest = match value {
                    Value::Int(n) => n,
                    _ => value.to_f64().round_ties_even() as i128,
                };
                let mask = u64::MAX >> (64 - 8 * self.size());
                nearest.clamp(*range.start(), *range.end()) as u64 & mask
            }
        }
    }
}

/// Evaluates `$body` with `$dtype` as a constant, so that a loop in it is compiled once for each
/// dtype and holds no `match`.
macro_rules! specialize {
    ($dtype:ident => $body:expr) => {
        $crate::dtype::specialize!(
            $dtype => $body; F64 F32 F16 BF16 E4M3 E5M2 I8 I16 I32 I64 U8 U16 U32 U64 Bool
        )
    };
    ($dtype:ident => $body:expr; $($variant:ident)*) => {
        match $dtype {
            $($crate::DType::$variant => {
                let $dtype = $crate::DType::$variant;
                $body
            })*
        }
    };
}
pub(crate) use specialize;
