//! What `diff` and `show` share: opening a file, choosing part of it, and values in JSON.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use ruda_test_tensor::{
    DrawOptions, Listing, Storage, Tensor, TensorFile, TensorFilter, Value, View,
};
use serde_json::json;

use crate::Trouble;

/// The version of what `--json` prints. Fields may be added without a new one.
pub const JSON_VERSION: u32 = 1;

pub type Tensors = BTreeMap<String, Tensor>;

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// A grid of values
    Table,
    /// A line an element
    Lines,
}

#[derive(Args)]
pub struct Selection {
    /// Only the tensor of this name; may be repeated
    #[arg(short = 't', long = "tensor", value_name = "NAME")]
    pub names: Vec<String>,
    /// Only part of each tensor: an entry an axis, each `.`, `N` or `M-K`
    #[arg(short, long, value_name = "FILTER", default_value = "", hide_default_value = true)]
    pub filter: TensorFilter,
    /// The form of a drawing
    #[arg(long, default_value = "table")]
    view: Form,
    /// Draw integers in hexadecimal, as for packed words
    #[arg(long)]
    hex: bool,
    /// Print JSON in place of text
    #[arg(long)]
    pub json: bool,
}

impl Selection {
    pub fn options(&self) -> DrawOptions {
        let view = match self.view {
            Form::Table => View::Table,
            Form::Lines => View::Lines,
        };
        // Colours are stripped on the way out, where they are not wanted.
        DrawOptions {
            view,
            hex: self.hex,
            filter: self.filter.clone(),
            color: true,
            width: console::Term::stdout().size_checked().map(|(_, columns)| columns.into()),
            ..DrawOptions::default()
        }
    }

    fn wants(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|wanted| wanted == name)
    }

    /// A name that was asked for and that nothing `has` is trouble.
    fn check_names(&self, has: impl Fn(&String) -> bool) -> Result<(), Trouble> {
        match self.names.iter().find(|name| !has(name)) {
            Some(name) => {
                Err(format!("no tensor is named `{name}`; `ruda-test show FILE` lists them").into())
            }
            None => Ok(()),
        }
    }

    /// The tensors of two files that were asked for. An `.npy` array has no name of its own, so it
    /// answers to any one.
    pub fn open(&self, paths: [&Path; 2]) -> Result<[Tensors; 2], Trouble> {
        let [a, b] = paths.map(|path| TensorFile::read_with(path, &|name| self.wants(name), &map));
        let files = [a?.tensors, b?.tensors];
        self.check_names(|name| files.iter().any(|file| file.contains_key(name)))?;
        Ok(files)
    }

    /// All that one file holds, or the tensors that were asked for.
    pub fn list(&self, path: &Path) -> Result<Listing, Trouble> {
        let listing = TensorFile::list_with(path, &|name| self.wants(name), &map)?;
        let Listing { file, unsupported } = &listing;
        self.check_names(|name| file.tensors.contains_key(name) || unsupported.contains_key(name))?;
        Ok(listing)
    }
}

/// Maps a file, so that it is not copied.
fn map(file: &File) -> io::Result<Storage> {
    // SAFETY: the bytes are only read as numbers, for which any are valid, at offsets that were fixed
    // beforehand. A file that is rewritten meanwhile gives a wrong answer or a bus error.
    Ok(Arc::new(unsafe { memmap2::Mmap::map(file) }?))
}

pub fn form(tensor: &Tensor) -> String {
    format!("{} {:?}", tensor.dtype(), tensor.shape())
}

pub fn form_json(tensor: &Tensor) -> serde_json::Value {
    json!({ "dtype": tensor.dtype().to_string(), "shape": tensor.shape() })
}

/// JSON has no NaN and no infinity, so they are the strings that Python's `float` reads.
pub fn number_json(number: f64) -> serde_json::Value {
    if number.is_finite() { number.into() } else { number.to_string().into() }
}

pub fn value_json(value: Value) -> serde_json::Value {
    match value {
        Value::Int(negative @ ..0) => (negative as i64).into(),
        Value::Int(number) => (number as u64).into(),
        Value::Bool(value) => value.into(),
        _ => number_json(value.to_f64()),
    }
}
