//! CubeCL's dtypes by short names, as in `.dtypes([F32, F16])`.

use cubecl::ir::ElemType;

use crate::Element;

macro_rules! dtypes {
    ($($name:ident: $rust:ty,)*) => {$(
        #[doc = concat!("`", stringify!($rust), "`.")]
        pub const $name: ElemType = <$rust>::ELEM_TYPE;
    )*};
}

dtypes! {
    F64: f64, F32: f32, F16: half::f16, BF16: half::bf16, E4M3: cubecl_common::e4m3, E5M2: cubecl_common::e5m2,
    I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64, BOOL: bool,
}
