//! `ruda-test show`.

use std::path::PathBuf;

use clap::Args;
use ruda_test_tensor::{Listing, Statistics, Tensor, brief, draw};
use serde_json::json;

use crate::tensors::{JSON_VERSION, Selection, form, form_json, number_json, value_json};
use crate::text::{counted, inert};
use crate::{Answer, Exit, Trouble};

/// A file of more tensors is only listed.
const DRAWN_TENSORS: usize = 4;
/// JSON leaves out the values of a larger tensor.
const JSON_VALUES: usize = 1 << 16;

/// Draw the tensors of an .npy, .npz or .safetensors file
#[derive(Args)]
#[command(after_help = "\
Examples:
  ruda-test show x.npy
  ruda-test show model.safetensors --tensor weight --filter 0-3,.
  ruda-test show x.npz --json")]
pub struct Show {
    /// The file
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

fn spread(Statistics { finite, nan, infinite }: Statistics) -> String {
    let range = finite.map(|[least, mean, most]| {
        format!(", from {} to {}, mean {}", brief(least), brief(most), brief(mean))
    });
    let odd = [(nan, "NaN"), (infinite, "infinite")].into_iter().filter(|&(count, _)| count > 0);
    range.into_iter().chain(odd.map(|(count, what)| format!(", {count} {what}"))).collect()
}

fn as_json(name: &str, tensor: &Tensor, part: &Tensor) -> serde_json::Value {
    let (statistics, mut entry) = (part.statistics(), form_json(tensor));
    let values =
        (part.layout().len() <= JSON_VALUES).then(|| Vec::from_iter(part.values().map(value_json)));
    for (at, key) in ["min", "mean", "max"].into_iter().enumerate() {
        entry[key] = statistics.finite.map(|finite| number_json(finite[at])).into();
    }
    (entry["name"], entry["values"]) = (name.into(), values.into());
    (entry["nan"], entry["infinite"]) = (statistics.nan.into(), statistics.infinite.into());
    entry
}

impl Show {
    pub fn run(self) -> Result<Answer, Trouble> {
        let (selection, Listing { file, unsupported }) =
            (&self.selection, self.selection.list(&self.file)?);
        let all = file.tensors;
        let is_drawn = all.len() <= DRAWN_TENSORS || !selection.names.is_empty();
        let filter = &selection.filter;
        let within = if filter.axes().is_empty() { String::new() } else { format!(" in {filter}") };
        let (mut text, mut entries) = (String::new(), Vec::new());
        for (name, tensor) in &all {
            let part = tensor.select(filter).map_err(|error| format!("`{name}`: {error}"))?;
            if selection.json {
                entries.push(as_json(name, tensor, &part));
                continue;
            }
            let name = inert(name);
            text += &format!("{name}: {}{within}{}\n", form(tensor), spread(part.statistics()));
            text.extend(is_drawn.then(|| draw(&name, tensor, &selection.options())).flatten());
        }
        for (name, why) in &unsupported {
            text += &format!("{}: not shown, since {}\n", inert(name), inert(why));
        }
        if selection.json {
            let mut object = json!({ "version": JSON_VERSION, "tensors": entries });
            if !unsupported.is_empty() {
                object["unsupported"] = json!(unsupported);
            }
            text = format!("{object}\n");
        } else if !is_drawn {
            text += &format!("{}; draw one with --tensor NAME\n", counted(all.len(), "tensor"));
        } else if all.is_empty() && unsupported.is_empty() {
            text += "the file holds no tensor\n";
        }
        Ok(Answer { text, exit: if unsupported.is_empty() { Exit::Fine } else { Exit::Trouble } })
    }
}
