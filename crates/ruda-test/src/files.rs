//! Host tensors in the files that NumPy and PyTorch read and write.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ruda_test_tensor::{TensorFile, file_error};
use ruda_test_words::first_few;

use crate::{FileError, HostData, running};

/// The names that an error lists.
const LISTED_NAMES: usize = 10;

fn names<'a>(names: impl Iterator<Item = &'a String>) -> String {
    format!("[{}]", first_few(names.map(|name| format!("{name:?}")), LISTED_NAMES, ", "))
}

fn read(
    path: &Path,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<BTreeMap<String, HostData>, FileError> {
    // A test that panics for want of its file must be in a report.
    running::is_recording();
    let tensors = TensorFile::read_some(path, wanted)?.tensors;
    Ok(tensors.into_iter().map(|(name, tensor)| (name, HostData(tensor))).collect())
}

impl HostData {
    /// Reads an `.npy` file, or an `.npz` or `.safetensors` file that holds one tensor.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let mut tensors = Self::load_all(&path)?;
        let problem =
            format!("it holds {}, not one tensor; use `load_named`", names(tensors.keys()));
        let only = tensors.pop_first().filter(|_| tensors.is_empty());
        only.map(|(_, tensor)| tensor).ok_or_else(|| file_error(path.as_ref(), problem))
    }

    /// Reads one tensor of a file, by its name. The others may have dtypes that are not supported.
    pub fn load_named(path: impl AsRef<Path>, name: &str) -> Result<Self, FileError> {
        let seen = RefCell::new(BTreeSet::new());
        let wanted = |found: &str| {
            seen.borrow_mut().insert(found.to_owned());
            found == name
        };
        let mut tensors = read(path.as_ref(), &wanted)?;
        tensors.remove(name).ok_or_else(|| {
            let others = names(seen.borrow().iter().chain(tensors.keys()));
            file_error(path.as_ref(), format!("it holds no {name:?}, only {others}"))
        })
    }

    /// Reads every tensor of a file. That of an `.npy` file is named as the file is.
    pub fn load_all(path: impl AsRef<Path>) -> Result<BTreeMap<String, Self>, FileError> {
        read(path.as_ref(), &|_| true)
    }

    /// Writes the format that the path's extension names, atomically. NumPy's formats hold no bf16
    /// and no fp8. In an archive, the tensor is named as the file is.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        running::mark_seen(&self.0);
        TensorFile::of_one(path.as_ref(), self.0.clone()).write(path.as_ref())
    }

    /// Writes named tensors to an `.npz` or `.safetensors` file, atomically.
    pub fn save_all<'a>(
        path: impl AsRef<Path>,
        tensors: impl IntoIterator<Item = (impl AsRef<str>, &'a Self)>,
    ) -> Result<(), FileError> {
        let (path, mut file) = (path.as_ref(), TensorFile::default());
        for (name, tensor) in tensors {
            running::mark_seen(&tensor.0);
            if file.tensors.insert(name.as_ref().into(), tensor.0.clone()).is_some() {
                return Err(file_error(path, format!("{:?} names two tensors", name.as_ref())));
            }
        }
        file.write(path)
    }
}
