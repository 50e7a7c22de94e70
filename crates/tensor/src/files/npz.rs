//! NumPy's zip archive of arrays.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::sync::Arc;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy::{self, Array};
use super::{Listing, Problem, Source, Storage};
use crate::Tensor;

/// The most that the compressed arrays of one archive may unpack to.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;

type Archive<'a> = ZipArchive<BufReader<&'a File>>;

/// The name and position of each array, once the sizes that they claim are known to be sound.
fn members(archive: &mut Archive, len: u64) -> Result<BTreeMap<String, usize>, Problem> {
    let (mut members, mut packed, mut unpacked) = (BTreeMap::new(), 0u64, 0u64);
    for at in 0..archive.len() {
        let member = archive.by_index_raw(at)?;
        let name = String::from_utf8_lossy(member.name_raw());
        match name.strip_suffix(".npy") {
            Some(name) => members.insert(name.to_owned(), at),
            None if name.ends_with(".pkl") => return Err(npy::PICKLED.into()),
            None => return Err(format!("it holds {name:?}, which is no .npy array").into()),
        };
        packed = packed.saturating_add(member.compressed_size());
        if member.compression() != CompressionMethod::Stored {
            unpacked = unpacked.saturating_add(member.size());
        }
    }
    if packed > len {
        return Err(format!("its index claims {packed} bytes, and it holds {len}").into());
    }
    if unpacked > MAX_UNPACKED_BYTES {
        let limit = MAX_UNPACKED_BYTES >> 30;
        return Err(format!("it unpacks to {unpacked} bytes, past the limit of {limit} GiB; save it without compression").into());
    }
    Ok(members)
}

fn unpack(archive: &mut Archive, at: usize, whole: &Storage) -> Result<Tensor, Problem> {
    let mut member = archive.by_index(at)?;
    let size = member.size();
    let array = Array::read(&mut member, size)?;
    if member.compression() == CompressionMethod::Stored {
        let start = member.data_start().ok_or("it has no data")? as usize;
        let bytes = (**whole)
            .as_ref()
            .get(start..)
            .and_then(|rest| rest.get(..member.compressed_size() as usize));
        return match bytes.filter(|bytes| bytes.len() as u64 == size).map(crc32fast::hash) {
            Some(checksum) if checksum == member.crc32() => array.within(whole.clone(), start),
            _ => Err("it does not match its checksum".into()),
        };
    }
    drop(member);
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(size as usize + 1)
        .map_err(|_| format!("there is no memory for its {size} bytes"))?;
    // Reading to its end checks its checksum.
    if archive.by_index(at)?.take(size + 1).read_to_end(&mut bytes)? as u64 != size {
        return Err(format!("it does not unpack to the {size} bytes that it claims").into());
    }
    array.within(Arc::new(bytes), 0)
}

pub(super) fn read(source: &Source) -> Result<Listing, Problem> {
    let mut archive = ZipArchive::new(BufReader::new(&source.file))
        .map_err(|error| format!("it is cut short or damaged ({error})"))?;
    let members = members(&mut archive, source.len)?;
    let whole = source.bytes()?;
    let mut listing = Listing::default();
    for (name, at) in members.into_iter().filter(|(name, _)| (source.wanted)(name)) {
        listing.add(source, ("array", name), unpack(&mut archive, at, &whole))?;
    }
    Ok(listing)
}

pub(super) fn write(
    tensors: &BTreeMap<String, Tensor>,
    file: impl Write + Seek,
) -> Result<(), Problem> {
    let mut archive = ZipWriter::new(file);
    let options =
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for (name, tensor) in tensors {
        archive.start_file(format!("{name}.npy"), options)?;
        npy::write(tensor, &mut archive).map_err(|problem| format!("array {name:?}: {problem}"))?;
    }
    Ok(archive.finish().map(drop)?)
}
