//! What a failed comparison leaves: a picture for a report, and tensors for Python.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use ruda_test_records::{Picture, WrongValue};
use ruda_test_tensor::{
    Mismatch, Tensor, TensorFile, TensorFilter, Tolerance, brief, compare, heat_map,
};

use crate::{Config, FileError};

/// The inputs that a test keeps, in case it fails. Older ones are let go.
const KEPT_INPUTS: usize = 32;
/// What a record keeps of a message. With every character escaped, it still fits a line.
const MESSAGE_CHARACTERS: usize = 30_000;

thread_local!(static INPUTS: RefCell<VecDeque<(Option<String>, Tensor)>> = RefCell::default());

/// A message without colours, and of a bounded length.
pub(super) fn plain(message: &str) -> String {
    anstream::adapter::strip_str(message).flat_map(str::chars).take(MESSAGE_CHARACTERS).collect()
}

/// Keeps an input of the running test, if the settings ask for the tensors of a failure.
pub(crate) fn remember_input(name: Option<&str>, tensor: &Tensor) {
    if Config::current().save.tensors.is_some() {
        INPUTS.with_borrow_mut(|inputs| {
            inputs.push_back((name.map(str::to_owned), tensor.clone()));
            inputs.drain(..inputs.len().saturating_sub(KEPT_INPUTS));
        });
    }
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
            let (got, expected) = mismatch.texts();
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
        })
    }

    /// Saves the two sides and their `inputs`, or else the inputs that the test has made, if the
    /// settings ask. It gives a line that says where.
    pub fn save(&self, inputs: Option<BTreeMap<String, Tensor>>) -> Option<String> {
        let test = super::file::test();
        let folder =
            crate::check::word(&format!("{}.{}", test.binary, test.name.replace("::", ".")));
        let directory = Config::current().save.tensors?.join(folder);
        let named = |(at, (name, tensor)): (usize, (Option<String>, _))| {
            (name.unwrap_or(format!("input{at}")), tensor)
        };
        let inputs = inputs.unwrap_or_else(|| {
            INPUTS.with_borrow(|inputs| inputs.iter().cloned().enumerate().map(named).collect())
        });
        Some(match self.write(&directory, inputs) {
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
