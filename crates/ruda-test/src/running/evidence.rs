//! What a failed comparison leaves: a picture for a report, and tensors for Python.

use std::collections::BTreeMap;
use std::path::Path;

use ruda_test_records::{Picture, WrongValue};
use ruda_test_tensor::{
    Mismatch, Tensor, TensorFile, TensorFilter, Tolerance, brief, compare, heat_map,
};

use super::file;
use super::state::{STATE, State};
use crate::word::word;
use crate::{Config, FileError};

/// The inputs that a test keeps, in case it fails. Older ones are let go.
const KEPT_INPUTS: usize = 32;

/// Keeps an input of the running test, if the settings ask for the tensors of a failure.
pub(crate) fn remember_input(name: Option<&str>, tensor: &Tensor) {
    if Config::current().save.tensors.is_some() {
        STATE.with_borrow_mut(|State { inputs, .. }| {
            let name = name.map_or_else(|| format!("input{}", inputs.len()), str::to_owned);
            inputs.push_back((name, tensor.clone()));
            inputs.drain(..inputs.len().saturating_sub(KEPT_INPUTS));
        });
    }
}

/// The inputs that the running test has kept, oldest first.
pub(crate) fn inputs() -> Vec<(String, Tensor)> {
    STATE.with_borrow(|state| state.inputs.iter().cloned().collect())
}

/// Tensors by name. The second `x` is `x.2`, and so on.
fn distinctly_named(tensors: Vec<(String, Tensor)>) -> BTreeMap<String, Tensor> {
    let mut named = BTreeMap::new();
    for (name, tensor) in tensors {
        let mut names =
            [name.clone()].into_iter().chain((2..).map(|count| format!("{name}.{count}")));
        let free = names.find(|name| !named.contains_key(name)).expect("the names never end");
        named.insert(free, tensor);
    }
    named
}

/// A result and its reference.
#[derive(Clone)]
pub(crate) struct Diff {
    pub name: String,
    pub got: Tensor,
    pub expected: Tensor,
    pub tolerance: Tolerance,
    pub filter: TensorFilter,
}

impl Diff {
    pub fn new(name: &str, got: &Tensor, expected: &Tensor, tolerance: &Tolerance) -> Self {
        let (got, expected, tolerance) = (got.clone(), expected.clone(), tolerance.clone());
        Self { name: name.into(), got, expected, tolerance, filter: TensorFilter::default() }
    }

    pub(super) fn picture(&self) -> Option<Picture> {
        let Self { name, got, expected, tolerance, filter } = self;
        let mismatches = compare(got, expected, tolerance, filter).ok()?.mismatches?;
        let map = heat_map(got, expected, tolerance, filter)?;
        let value = |mismatch: &Mismatch| {
            let (got, expected) = ruda_test_tensor::mismatch_texts(mismatch);
            WrongValue {
                index: mismatch.index.clone(),
                got,
                expected,
                delta: brief(mismatch.delta),
                allowed: brief(mismatch.allowed),
            }
        };
        let worst = Some(&mismatches.worst)
            .filter(|worst| mismatches.first.iter().all(|first| first.index != worst.index));
        let values = mismatches.first.iter().chain(worst).map(value).collect();
        Some(Picture {
            name: name.clone(),
            shape: got.shape().to_vec(),
            cell: map.cell,
            levels: map.levels,
            values,
            cubes: Vec::new(),
            cube_noun: None,
        })
    }

    /// Saves the two sides and their `inputs`, if the settings ask. It gives a line that says where.
    pub fn save(&self, inputs: Vec<(String, Tensor)>) -> Option<String> {
        let test = file::test();
        let folder = word(&format!("{}.{}", test.binary, test.name.replace("::", ".")));
        let directory = Config::current().save.tensors?.join(folder);
        Some(match self.write(&directory, distinctly_named(inputs)) {
            Ok(()) => format!("its inputs, got and expected are saved in {}", directory.display()),
            Err(error) => format!("its tensors were not saved: {error}"),
        })
    }

    fn write(&self, directory: &Path, inputs: BTreeMap<String, Tensor>) -> Result<(), FileError> {
        let alone = |tensor: &Tensor| BTreeMap::from([(self.name.clone(), tensor.clone())]);
        for (name, tensors) in
            [("inputs", inputs), ("got", alone(&self.got)), ("expected", alone(&self.expected))]
        {
            let metadata = [("ruda-test-failure".into(), "1".into())].into();
            TensorFile { tensors, metadata }
                .write(&directory.join(format!("{name}.safetensors")))?;
        }
        Ok(())
    }
}
