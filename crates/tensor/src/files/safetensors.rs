//! The safetensors format: a header's length, the header in JSON, and the tensors' bytes.

use std::io::{Read, Write};

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorView};

use super::{Listing, Problem, Source, TensorFile, Unsupported, check_length, packed};
use crate::{DType, Tensor};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// The header's key for its own entries.
const RESERVED: &str = "__metadata__";

const DTYPES: [(DType, Dtype); 15] = [
    (DType::F64, Dtype::F64),
    (DType::F32, Dtype::F32),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::E4M3, Dtype::F8_E4M3),
    (DType::E5M2, Dtype::F8_E5M2),
    (DType::I8, Dtype::I8),
    (DType::I16, Dtype::I16),
    (DType::I32, Dtype::I32),
    (DType::I64, Dtype::I64),
    (DType::U8, Dtype::U8),
    (DType::U16, Dtype::U16),
    (DType::U32, Dtype::U32),
    (DType::U64, Dtype::U64),
    (DType::Bool, Dtype::BOOL),
];

pub(super) fn read(source: &Source) -> Result<Listing, Problem> {
    let mut length = [0; size_of::<u64>()];
    (&source.file).read_exact(&mut length)?;
    let claimed = u64::from_le_bytes(length);
    if claimed > MAX_HEADER_BYTES {
        return Err(format!(
            "its header claims {claimed} bytes, past the limit of {MAX_HEADER_BYTES}"
        )
        .into());
    }
    let start = length.len() as u64 + claimed;
    let held = source.len.checked_sub(start).ok_or("it is cut short, inside its header")?;
    let mut text = vec![0; claimed as usize];
    (&source.file).read_exact(&mut text)?;
    let header: Metadata = serde_json::from_slice(&text)
        .map_err(|error| format!("its header is damaged ({error})"))?;
    check_length(header.data_len() as u64, held)?;

    let (bytes, mut listing) = (source.bytes()?, Listing::default());
    listing.file.metadata.extend(header.metadata().clone().unwrap_or_default());
    for (name, info) in header.tensors().into_iter().filter(|(name, _)| (source.wanted)(name)) {
        let tensor = || -> Result<Tensor, Problem> {
            let found = DTYPES.into_iter().find(|&(_, theirs)| theirs == info.dtype);
            let (dtype, _) = found
                .ok_or_else(|| Unsupported(format!("its dtype {} is not supported", info.dtype)))?;
            let (layout, _) = packed(&info.shape, dtype, false)?;
            Ok(Tensor::new(bytes.clone(), start as usize + info.data_offsets.0, dtype, layout)?)
        };
        listing.add(source, ("tensor", name), tensor())?;
    }
    Ok(listing)
}

pub(super) fn write(file: &TensorFile, target: &mut dyn Write) -> Result<(), Problem> {
    if file.tensors.contains_key(RESERVED) {
        return Err(format!("the format keeps the name `{RESERVED}` for itself").into());
    }
    let packed: Vec<_> = file.tensors.values().map(Tensor::packed).collect();
    let mut views = Vec::new();
    for ((name, tensor), bytes) in file.tensors.iter().zip(&packed) {
        let (_, dtype) = DTYPES
            .into_iter()
            .find(|&(ours, _)| ours == tensor.dtype())
            .expect("each dtype is listed");
        views.push((name, TensorView::new(dtype, tensor.shape().to_vec(), bytes)?));
    }
    let metadata = (!file.metadata.is_empty()).then(|| file.metadata.clone().into_iter().collect());
    Ok(target.write_all(&safetensors::serialize(views, metadata)?)?)
}
