//! PTX's types and state spaces.

use ruda_test_engine::program::Scalar;
use strum::{Display, EnumString};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Type {
    Pred,
    B8,
    B16,
    B32,
    B64,
    B128,
    U8,
    U16,
    U32,
    U64,
    S8,
    S16,
    S32,
    S64,
    F16,
    Bf16,
    Tf32,
    F32,
    F64,
    U16x2,
    S16x2,
    E4m3x2,
    E5m2x2,
    F16x2,
    Bf16x2,
    F32x2,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Space {
    Global,
    Const,
    #[strum(serialize = "shared", serialize = "shared::cta")]
    Shared,
    Local,
    #[strum(serialize = "param", serialize = "param::entry", serialize = "param::func")]
    Param,
}

impl Type {
    /// The type of each value that it packs. Plain bits count as unsigned.
    pub fn scalar(self) -> Scalar {
        use Type::*;
        match self {
            Pred => Scalar::Bool,
            B8 | U8 => Scalar::U8,
            B16 | U16 | U16x2 => Scalar::U16,
            B32 | U32 => Scalar::U32,
            B64 | U64 | B128 => Scalar::U64,
            S8 => Scalar::I8,
            S16 | S16x2 => Scalar::I16,
            S32 => Scalar::I32,
            S64 => Scalar::I64,
            E4m3x2 => Scalar::E4M3,
            E5m2x2 => Scalar::E5M2,
            F16 | F16x2 => Scalar::F16,
            Bf16 | Bf16x2 => Scalar::BF16,
            Tf32 => Scalar::TF32,
            F32 | F32x2 => Scalar::F32,
            F64 => Scalar::F64,
        }
    }

    /// How many values it packs.
    pub fn lanes(self) -> usize {
        use Type::*;
        if matches!(self, B128 | U16x2 | S16x2 | E4m3x2 | E5m2x2 | F16x2 | Bf16x2 | F32x2) {
            2
        } else {
            1
        }
    }

    pub fn bytes(self) -> usize {
        self.scalar().size() * self.lanes()
    }

    pub fn is_bits(self) -> bool {
        matches!(self, Self::B8 | Self::B16 | Self::B32 | Self::B64 | Self::B128)
    }

    /// The plain bits of at least this many bytes, and at most 8.
    pub fn bits(bytes: usize) -> Self {
        match bytes {
            1 => Self::B8,
            2 => Self::B16,
            3 | 4 => Self::B32,
            _ => Self::B64,
        }
    }
}
