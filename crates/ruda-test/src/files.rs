//! Host tensors in the files that NumPy and PyTorch read and write.

use std::collections::BTreeMap;
use std::path::Path;

use ruda_test_tensor::TensorFile;

use crate::{FileError, HostData};

/// The names that an error lists.
const LISTED_NAMES: usize = 10;

fn names(tensors: &BTreeMap<String, HostData>) -> String {
    let more = if tensors.len() > LISTED_NAMES { " and more" } else { "" };
    format!("{:?}{more}", tensors.keys().take(LISTED_NAMES).collect::<Vec<_>>())
}

impl HostData {
    /// Reads an `.npy` file, or an `.npz` or `.safetensors` file that holds one tensor.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let mut tensors = Self::load_all(&path)?;
        let problem = format!("it holds {}, not one tensor; use `load_named`", names(&tensors));
        let only = tensors.pop_first().filter(|_| tensors.is_empty());
        only.map(|(_, tensor)| tensor).ok_or_else(|| FileError::new(path.as_ref(), problem))
    }

    /// Reads one tensor of a file, by its name.
    pub fn load_named(path: impl AsRef<Path>, name: &str) -> Result<Self, FileError> {
        let mut tensors = Self::load_all(&path)?;
        tensors.remove(name).ok_or_else(|| {
            FileError::new(path.as_ref(), format!("it holds no {name:?}, only {}", names(&tensors)))
        })
    }

    /// Reads every tensor of a file. That of an `.npy` file is named as the file is.
    pub fn load_all(path: impl AsRef<Path>) -> Result<BTreeMap<String, Self>, FileError> {
        let tensors = TensorFile::read(path.as_ref())?.tensors;
        Ok(tensors.into_iter().map(|(name, tensor)| (name, Self(tensor))).collect())
    }

    /// Writes the format that the path's extension names, atomically. NumPy's formats hold no bf16
    /// and no fp8. In an archive, the tensor is named as the file is.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        TensorFile::of_one(path.as_ref(), self.0.clone()).write(path.as_ref())
    }

    /// Writes named tensors to an `.npz` or `.safetensors` file, atomically.
    pub fn save_all<'a>(
        path: impl AsRef<Path>,
        tensors: impl IntoIterator<Item = (impl AsRef<str>, &'a Self)>,
    ) -> Result<(), FileError> {
        let (path, mut file) = (path.as_ref(), TensorFile::default());
        for (name, tensor) in tensors {
            if file.tensors.insert(name.as_ref().into(), tensor.0.clone()).is_some() {
                return Err(FileError::new(path, format!("{:?} names two tensors", name.as_ref())));
            }
        }
        file.write(path)
    }
}
