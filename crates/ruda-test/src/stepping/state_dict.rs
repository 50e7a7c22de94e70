//! All of a run's state, and its file.

use std::collections::BTreeMap;
use std::path::Path;

use ruda_test_tensor::TensorFile;

use crate::{FileError, HostData};

/// The header's entry that marks a file as ours, and holds its version.
const VERSION_KEY: &str = "ruda-test-state";
const VERSION: &str = "1";

/// The time, every node's state, the ports' values and the generators' positions, as named tensors.
/// Two are equal if their bits are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateDict(pub(super) BTreeMap<String, Bits>);

/// A tensor that is equal to another only in every bit.
#[derive(Debug, Clone)]
pub(super) struct Bits(pub HostData);

impl PartialEq for Bits {
    fn eq(&self, other: &Self) -> bool {
        self.0.0.is_identical(&other.0.0)
    }
}

impl Eq for Bits {}

impl StateDict {
    /// One field of a node, as in `field("adam", "m")`.
    pub fn field(&self, node: &str, name: &str) -> Option<&HostData> {
        self.get(&format!("{node}/field/{name}"))
    }

    pub(super) fn port(&self, node: &str, name: &str) -> Option<&HostData> {
        self.get(&format!("{node}/port/{name}"))
    }

    pub(super) fn get(&self, key: &str) -> Option<&HostData> {
        self.0.get(key).map(|bits| &bits.0)
    }

    /// Writes a safetensors file, atomically: whatever happens, the path holds the old file or the
    /// new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        let tensors = self.0.iter().map(|(name, bits)| (name.clone(), bits.0.0.clone())).collect();
        TensorFile { tensors, metadata: [(VERSION_KEY.into(), VERSION.into())].into() }
            .write_safetensors(path.as_ref())
    }

    /// Reads a file that [`save`](Self::save) wrote, of at most 16 GiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let file = TensorFile::read(path.as_ref())?;
        let error = |problem: &str| Err(ruda_test_tensor::file_error(path.as_ref(), problem));
        let tensors = file.tensors.into_iter().map(|(name, tensor)| (name, Bits(HostData(tensor))));
        match file.metadata.get(VERSION_KEY).map(String::as_str) {
            Some(VERSION) => Ok(Self(tensors.collect())),
            Some(other) => error(&format!(
                "its version is {other}, but this ruda-test reads {VERSION}; upgrade it"
            )),
            None => error("it holds tensors, but not the state of a run"),
        }
    }
}
