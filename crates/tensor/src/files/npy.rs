//! NumPy's file of one array.

use std::io::{Read, Write};
use std::sync::Arc;

use ndarray_npy::npy::header::{Header, Layout as Order};
use py_literal::Value;

use super::{Problem, Source, Storage, Unsupported, check_length, packed};
use crate::{DType, Layout, Tensor};

pub(super) const PICKLED: &str = "it holds pickled Python objects, which are never loaded; \
    save an array of numbers with `numpy.save`, or use safetensors";

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
/// A plain array's header has two. The time to parse one doubles with each level of them.
const MAX_BRACKETS: usize = 6;

const CODES: [(DType, &str); 12] = [
    (DType::F64, "f8"),
    (DType::F32, "f4"),
    (DType::F16, "f2"),
    (DType::I8, "i1"),
    (DType::I16, "i2"),
    (DType::I32, "i4"),
    (DType::I64, "i8"),
    (DType::U8, "u1"),
    (DType::U16, "u2"),
    (DType::U32, "u4"),
    (DType::U64, "u8"),
    (DType::Bool, "b1"),
];

/// What a header says, once it is known to fit its file.
pub(super) struct Array {
    dtype: DType,
    is_big_endian: bool,
    layout: Layout,
    header_len: usize,
}

fn dtype(descriptor: &Value) -> Result<(DType, bool), Unsupported> {
    let structured = || Unsupported("its dtype is structured; save each field by itself".into());
    let text = descriptor.as_string().ok_or_else(structured)?;
    let code = text.trim_start_matches(['<', '>', '|', '=']);
    let why = match (CODES.into_iter().find(|&(_, known)| known == code), code) {
        (Some((dtype, _)), _) => return Ok((dtype, text.starts_with('>'))),
        (_, "O" | "O4" | "O8") => PICKLED.into(),
        (_, "V1" | "V2" | "f1") => format!(
            "its dtype `{text}` is how NumPy saves bf16 and fp8, but does not say which format; use safetensors"
        ),
        _ => format!(
            "its dtype `{}` is not supported; use floats of up to 64 bits, integers or bool",
            text.escape_debug()
        ),
    };
    Err(Unsupported(why))
}

impl Array {
    /// Reads the header of a file of `len` bytes.
    pub fn read(reader: &mut dyn Read, len: u64) -> Result<Self, Problem> {
        const CUT: &str = "it is cut short, inside its header";
        let mut start = Vec::new();
        reader.take(MAX_HEADER_BYTES as u64 + 12).read_to_end(&mut start)?;
        let (text_start, text_len) = match start[..] {
            [0x93, _, _, _, _, _, 1, _, a, b, ..] => (10, usize::from(u16::from_le_bytes([a, b]))),
            [0x93, _, _, _, _, _, _, _, a, b, c, d, ..] => {
                (12, u32::from_le_bytes([a, b, c, d]) as usize)
            }
            [] | [0x93, ..] => return Err(CUT.into()),
            _ => return Err("it is no .npy array".into()),
        };
        if text_len > MAX_HEADER_BYTES {
            return Err(format!(
                "its header claims {text_len} bytes, past the limit of {MAX_HEADER_BYTES}"
            )
            .into());
        }
        let header_len = text_start + text_len;
        let text = start.get(text_start..header_len).ok_or(CUT)?;
        if text.iter().filter(|byte| b"([{".contains(byte)).count() > MAX_BRACKETS {
            let why = "its dtype is structured, or its header is damaged";
            return Err(Unsupported(why.into()).into());
        }
        let header = Header::from_reader(&mut &start[..]).map_err(|error| {
            format!(
                "its header is damaged ({})",
                error.to_string().lines().next().unwrap_or_default()
            )
        })?;
        let (dtype, is_big_endian) = dtype(&header.type_descriptor)?;
        let (layout, bytes) = packed(&header.shape, dtype, header.layout.is_fortran())?;
        check_length(bytes, len.saturating_sub(header_len as u64))?;
        Ok(Self { dtype, is_big_endian, layout, header_len })
    }

    /// The array of the file that starts at byte `start` of `storage`.
    pub fn within(self, storage: Storage, start: usize) -> Result<Tensor, Problem> {
        let Self { dtype, layout, .. } = self;
        let tensor = Tensor::new(storage, start + self.header_len, dtype, layout.clone())?;
        if !self.is_big_endian {
            return Ok(tensor);
        }
        let mut bytes = tensor.bytes()[..layout.len() * dtype.size()].to_vec();
        bytes.chunks_exact_mut(dtype.size()).for_each(<[u8]>::reverse);
        Ok(Tensor::new(Arc::new(bytes), 0, dtype, layout)?)
    }
}

pub(super) fn read(source: &Source) -> Result<Tensor, Problem> {
    Array::read(&mut &source.file, source.len)?.within(source.bytes()?, 0)
}

pub(super) fn write(tensor: &Tensor, file: &mut dyn Write) -> Result<(), Problem> {
    let dtype = tensor.dtype();
    let Some((_, code)) = CODES.into_iter().find(|&(known, _)| known == dtype) else {
        return Err(format!("NumPy has no {dtype}; use .safetensors, or cast it to f32").into());
    };
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let type_descriptor = Value::String(format!("{order}{code}"));
    Header { type_descriptor, layout: Order::Standard, shape: tensor.shape().to_vec() }
        .write(&mut *file)?;
    Ok(file.write_all(&tensor.packed())?)
}
