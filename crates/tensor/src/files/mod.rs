//! Files of named tensors: `.npy`, `.npz` and `.safetensors`.
//!
//! A header is checked against the file's length before any data is read, so a damaged file is
//! refused at once, whatever it claims to hold.

mod atomic;
mod npy;
mod npz;
mod safetensors;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::atomic::atomically;
use crate::{DType, Layout, MAX_BYTES, StrideSpec, Tensor};

/// NumPy's own limit.
const MAX_RANK: usize = 64;

/// Bytes that tensors share.
pub type Storage = Arc<dyn AsRef<[u8]> + Send + Sync + RefUnwindSafe>;

type Problem = Box<dyn Error>;
/// Whether to read the tensor of this name.
type Wanted<'a> = &'a dyn Fn(&str) -> bool;
/// Gives all the bytes of an open file.
type Fetch<'a> = &'a dyn Fn(&File) -> io::Result<Storage>;

/// A tensor file that cannot be read or written. Its `Debug` is its message.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct FileError {
    path: PathBuf,
    problem: String,
}

impl fmt::Debug for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What a file holds.
#[derive(Debug, Clone, Default)]
pub struct TensorFile {
    /// The tensors, by name. That of an `.npy` file is named as the file is.
    pub tensors: BTreeMap<String, Tensor>,
    /// A safetensors header's own entries.
    pub metadata: BTreeMap<String, String>,
}

/// A file's tensors, and the arrays beside them that no tensor can hold.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    /// What could be read.
    pub file: TensorFile,
    /// Why each of the others could not, by name.
    pub unsupported: BTreeMap<String, String>,
}

/// An array that is sound, but of a dtype that no tensor has.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unsupported(String);

impl Listing {
    /// Adds an entry of an archive, which calls it a `noun`. Damage to one is an error of the file.
    fn add(
        &mut self,
        source: &Source,
        (noun, name): (&str, String),
        tensor: Result<Tensor, Problem>,
    ) -> Result<(), Problem> {
        match tensor {
            Ok(tensor) => drop(self.file.tensors.insert(name, tensor)),
            Err(why) if source.lists_all && why.is::<Unsupported>() => {
                self.unsupported.insert(name, why.to_string());
            }
            Err(problem) => return Err(format!("{noun} {name:?}: {problem}").into()),
        }
        Ok(())
    }
}

/// An open file, and the way to all its bytes.
struct Source<'a> {
    file: File,
    len: u64,
    /// An unsupported array is listed, and is no error.
    lists_all: bool,
    wanted: Wanted<'a>,
    fetch: Fetch<'a>,
}

impl Source<'_> {
    fn bytes(&self) -> Result<Storage, Problem> {
        if self.len > MAX_BYTES {
            return Err(format!("it is past the limit of {} GiB a file", MAX_BYTES >> 30).into());
        }
        (&self.file).rewind()?;
        Ok((self.fetch)(&self.file)?)
    }
}

/// The layout of a packed array, and its bytes.
fn packed(shape: &[usize], dtype: DType, is_fortran: bool) -> Result<(Layout, u64), Problem> {
    if shape.len() > MAX_RANK {
        return Err(format!("its rank is past the limit of {MAX_RANK}").into());
    }
    // As in NumPy, the other axes of an empty array must fit too.
    let size = shape.iter().try_fold(dtype.size(), |size, &extent| size.checked_mul(extent.max(1)));
    size.ok_or_else(|| format!("its header claims the shape {shape:?}, which no file can hold"))?;
    let order = match is_fortran {
        true => StrideSpec::Permuted((0..shape.len()).rev().collect()),
        false => StrideSpec::RowMajor,
    };
    let layout = Layout::new(shape, &crate::strides_for(&order, shape)?)
        .map_err(|error| format!("its header claims too much: {error}"))?;
    let bytes = layout.len() * dtype.size();
    Ok((layout, bytes as u64))
}

fn check_length(claimed: u64, held: u64) -> Result<(), Problem> {
    let claim = format!("its header claims {claimed} bytes of data, and it holds {held}");
    match claimed.cmp(&held) {
        std::cmp::Ordering::Equal => Ok(()),
        std::cmp::Ordering::Greater => Err(format!("it is cut short: {claim}").into()),
        std::cmp::Ordering::Less => Err(format!("it has bytes left over: {claim}").into()),
    }
}

impl TensorFile {
    /// Reads a file into memory. Its content tells its format.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        Self::read_some(path, &|_| true)
    }

    /// [`read`](Self::read), passing over the tensors of an archive that are not `wanted`.
    pub fn read_some(path: &Path, wanted: Wanted) -> Result<Self, FileError> {
        Self::read_with(path, wanted, &|mut file| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(Arc::new(bytes))
        })
    }

    /// Reads a file whose bytes `fetch` gives, as by mapping it.
    pub fn read_with(path: &Path, wanted: Wanted, fetch: Fetch) -> Result<Self, FileError> {
        Self::open(path, false, wanted, fetch).map(|listing| listing.file)
    }

    /// [`read_with`](Self::read_with), passing over the arrays of an archive whose dtype is not
    /// supported.
    pub fn list_with(path: &Path, wanted: Wanted, fetch: Fetch) -> Result<Listing, FileError> {
        Self::open(path, true, wanted, fetch)
    }

    fn open(
        path: &Path,
        lists_all: bool,
        wanted: Wanted,
        fetch: Fetch,
    ) -> Result<Listing, FileError> {
        let read = || -> Result<Listing, Problem> {
            let metadata = std::fs::metadata(path)?;
            if !metadata.is_file() {
                return Err("it is not a plain file".into());
            }
            let (mut file, mut start) = (File::open(path)?, Vec::new());
            (&file).take(9).read_to_end(&mut start)?;
            file.rewind()?;
            let source = Source { file, len: metadata.len(), lists_all, wanted, fetch };
            // The length that starts a safetensors file can look like any other format's mark.
            match start[..] {
                [.., 0, 0, 0, 0, b'{'] => safetensors::read(&source),
                [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
                    let file = Self::of_one(path, npy::read(&source)?);
                    Ok(Listing { file, ..Listing::default() })
                }
                [b'P', b'K', ..] => npz::read(&source),
                [0x80, 2..=5, _, _, _, _, _, _, _] => Err(npy::PICKLED.into()),
                _ if start.len() < 9 => {
                    Err(format!("it is cut short, at {} bytes", start.len()).into())
                }
                _ => Err("it is no .npy, .npz or .safetensors file".into()),
            }
        };
        read().map_err(|problem| file_error(path, problem))
    }

    /// A file of one tensor, which is named as the file is.
    pub fn of_one(path: &Path, tensor: Tensor) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self { tensors: [(name, tensor)].into(), ..Self::default() }
    }

    /// Writes the format that the path's extension names.
    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let written = match (extension.to_str(), &self.tensors.values().collect::<Vec<_>>()[..]) {
            (Some("safetensors"), _) => return self.write_safetensors(path),
            (Some("npz"), _) => atomically(path, |file| npz::write(&self.tensors, file)),
            (Some("npy"), [only]) => atomically(path, |file| npy::write(only, file)),
            (Some("npy"), all) => Err(format!(
                "an .npy file holds one tensor, not {}; use .npz or .safetensors",
                all.len()
            )
            .into()),
            _ => Err("its name must end in .npy, .npz or .safetensors".into()),
        };
        written.map_err(|problem| file_error(path, problem))
    }

    /// Writes a safetensors file, whatever the path's extension.
    pub fn write_safetensors(&self, path: &Path) -> Result<(), FileError> {
        atomically(path, |file| safetensors::write(self, file)).map_err(|why| file_error(path, why))
    }
}

/// The error of a file that could not be read or written.
pub fn file_error(path: &Path, problem: impl fmt::Display) -> FileError {
    FileError { path: path.into(), problem: problem.to_string() }
}
