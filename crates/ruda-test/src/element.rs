//! The Rust types of elements, and the match between CubeCL's dtypes and the host's.

use std::convert::identity as same;

use cubecl::ir::{ElemType, FloatKind, IntKind, UIntKind};
use cubecl_common::{e4m3, e5m2};
use half::{bf16, f16};
use ruda_test_sim::engine::program::Scalar;
use ruda_test_tensor::DType;

/// A Rust type that [`HostData`](crate::HostData) converts from and to: `f64`, `f32`, `half`'s
/// `f16` and `bf16`, CubeCL's `e4m3` and `e5m2`, integers of 8 to 64 bits, and `bool`.
pub trait Element: sealed::Element {
    /// The dtype, for [`TestInputBuilder::dtype`](crate::TestInputBuilder::dtype).
    const ELEM_TYPE: ElemType;
}

pub(crate) mod sealed {
    pub trait Element: bytemuck::NoUninit + Send + Sync + std::panic::RefUnwindSafe {
        const DTYPE: super::DType;
        /// A type of the same size for which any bytes are valid.
        type Raw: bytemuck::Pod;
        fn from_raw(raw: Vec<Self::Raw>) -> Vec<Self>;
        fn from_bits(bits: u64) -> Self;
    }
}

macro_rules! elements {
    ($($rust:ty as $raw:ty, $from_raw:expr => $dtype:ident, $elem:expr;)*) => {
        $(
            impl Element for $rust {
                const ELEM_TYPE: ElemType = $elem;
            }

            impl sealed::Element for $rust {
                const DTYPE: DType = DType::$dtype;
                type Raw = $raw;

                fn from_raw(raw: Vec<$raw>) -> Vec<Self> {
                    $from_raw(raw)
                }

                fn from_bits(bits: u64) -> Self {
                    bytemuck::checked::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
                }
            }
        )*

        pub(crate) fn elem_type(dtype: DType) -> ElemType {
            match dtype {
                $(DType::$dtype => $elem,)*
            }
        }
    };
}

elements! {
    f64 as f64, same => F64, ElemType::Float(FloatKind::F64);
    f32 as f32, same => F32, ElemType::Float(FloatKind::F32);
    f16 as f16, same => F16, ElemType::Float(FloatKind::F16);
    bf16 as bf16, same => BF16, ElemType::Float(FloatKind::BF16);
    e4m3 as e4m3, same => E4M3, ElemType::Float(FloatKind::E4M3);
    e5m2 as e5m2, same => E5M2, ElemType::Float(FloatKind::E5M2);
    i8 as i8, same => I8, ElemType::Int(IntKind::I8);
    i16 as i16, same => I16, ElemType::Int(IntKind::I16);
    i32 as i32, same => I32, ElemType::Int(IntKind::I32);
    i64 as i64, same => I64, ElemType::Int(IntKind::I64);
    u8 as u8, same => U8, ElemType::UInt(UIntKind::U8);
    u16 as u16, same => U16, ElemType::UInt(UIntKind::U16);
    u32 as u32, same => U32, ElemType::UInt(UIntKind::U32);
    u64 as u64, same => U64, ElemType::UInt(UIntKind::U64);
    bool as u8, bools => Bool, ElemType::Bool;
}

fn bools(bytes: Vec<u8>) -> Vec<bool> {
    bytes.into_iter().map(|byte| byte != 0).collect()
}

/// One of CubeCL's dtypes that has no host form.
#[derive(Debug, thiserror::Error)]
#[error(
    "dtype {0} is not supported; use f64, f32, f16, bf16, e4m3, e5m2, an integer of 8 to 64 bits or bool"
)]
pub(crate) struct UnsupportedDtype(ElemType);

/// How the host holds `elem`. Flex32 and tf32 are stored as f32.
pub(crate) fn host_dtype(elem: ElemType) -> Result<DType, UnsupportedDtype> {
    match elem {
        ElemType::Float(FloatKind::Flex32 | FloatKind::TF32) => Ok(DType::F32),
        _ => DType::ALL
            .into_iter()
            .find(|&dtype| elem_type(dtype) == elem)
            .ok_or(UnsupportedDtype(elem)),
    }
}

/// A dtype as the simulator calls it.
pub(crate) fn scalar_of(dtype: DType) -> Scalar {
    dtype.to_string().parse().expect("the simulator has every dtype, by the same name")
}

/// How the host holds a float of the simulator's.
pub(crate) fn dtype_of(float: Scalar) -> Option<DType> {
    Some(match float {
        Scalar::F64 => DType::F64,
        Scalar::F32 | Scalar::TF32 => DType::F32,
        Scalar::F16 => DType::F16,
        Scalar::BF16 => DType::BF16,
        Scalar::E4M3 => DType::E4M3,
        Scalar::E5M2 => DType::E5M2,
        _ => return None,
    })
}
