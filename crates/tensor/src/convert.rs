//! Conversions of packed runs of elements.

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use multiversion::multiversion;

use crate::dtype::specialize;
use crate::{DType, Value};

/// Elements converted at a time through a buffer on the stack.
pub(crate) const RUN: usize = 256;

#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn decode_f64(dtype: DType, bytes: &[u8], values: &mut [f64]) {
    specialize!(dtype => {
        for (value, bytes) in values.iter_mut().zip(bytes.chunks_exact(dtype.size())) {
            *value = dtype.decode(dtype.load(bytes, 0)).to_f64();
        }
    });
}

#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn encode_f64(dtype: DType, values: &[f64], bytes: &mut [u8]) {
    specialize!(dtype => {
        for (&value, bytes) in values.iter().zip(bytes.chunks_exact_mut(dtype.size())) {
            dtype.store(bytes, 0, dtype.encode(Value::Float(value)));
        }
    });
}

/// Widens floats of at most 32 bits to the bytes of f32 values, which is exact.
pub(crate) fn widen_f32<'a>(dtype: DType, bytes: &'a [u8], scratch: &'a mut Vec<f32>) -> &'a [u8] {
    if dtype == DType::F32 {
        return bytes;
    }
    scratch.resize(bytes.len() / dtype.size(), 0.0);
    match (dtype, bytemuck::try_cast_slice::<u8, u16>(bytes)) {
        // `half` uses the processor's conversion instructions.
        (DType::F16, Ok(bits)) => {
            bits.reinterpret_cast::<half::f16>().convert_to_f32_slice(scratch)
        }
        (DType::BF16, Ok(bits)) => {
            for (value, &bits) in scratch.iter_mut().zip(bits) {
                *value = f32::from_bits(u32::from(bits) << 16);
            }
        }
        _ => {
            for (at, value) in scratch.iter_mut().enumerate() {
                *value = dtype.decode(dtype.load(bytes, at)).to_f64() as f32;
            }
        }
    }
    bytemuck::cast_slice(scratch)
}

/// Converts packed elements, rounding each once.
pub(crate) fn convert(from: DType, source: &[u8], to: DType, target: &mut [u8]) {
    if from == to && to != DType::Bool {
        target.copy_from_slice(source);
    } else if matches!(from, DType::I64 | DType::U64) {
        for at in 0..source.len() / from.size() {
            to.store(target, at, to.encode(from.decode(from.load(source, at))));
        }
    } else {
        let mut values = [0.0; RUN];
        for (source, target) in
            source.chunks(RUN * from.size()).zip(target.chunks_mut(RUN * to.size()))
        {
            let values = &mut values[..source.len() / from.size()];
            decode_f64(from, source, values);
            encode_f64(to, values, target);
        }
    }
}
