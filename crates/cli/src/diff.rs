//! `ruda-test diff`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use ruda_test_tensor::{
    CompareError, Comparison, DType, DrawOptions, Mismatch, Pattern, Tensor, Tolerance, Weakness,
    compare, diagnose, draw_diff,
};
use serde_json::json;

use crate::tensors::{JSON_VERSION, Selection, form, form_json, number_json, value_json};
use crate::text::{counted, inert};
use crate::{Answer, Exit, Trouble};

/// The differing tensors that are drawn. The rest get a line each.
const DRAWN_TENSORS: usize = 4;

/// Compare two .npy, .npz or .safetensors files
///
/// Tensors pair by name, or directly if each file holds one. A name on one side only is a
/// difference. The default tolerance is PyTorch's for the coarser of the two dtypes, and integers
/// must be equal unless --atol, --rtol or --epsilon is given.
#[derive(Args)]
#[command(after_help = "\
Examples:
  ruda-test diff got.npy expected.npy
  ruda-test diff got.safetensors torch.npz --rtol 1e-3 --atol 1e-5
  ruda-test diff a.npz b.npz --tensor logits --filter 0,.,0-15 --show-expected

Exit status: 0 equal, 1 different, 2 trouble, or no number to compare.")]
pub struct Diff {
    /// The result
    got: PathBuf,
    /// The reference
    expected: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// In a table, draw got/expected
    #[arg(long)]
    show_expected: bool,
    /// Leave what passes out of a drawing
    #[arg(long)]
    fail_only: bool,
    #[command(flatten)]
    bounds: Bounds,
}

#[derive(Args)]
#[command(next_help_heading = "Tolerance")]
struct Bounds {
    /// Allow |Δ| ≤ ATOL + RTOL·|expected|; one that is not given keeps its default
    #[arg(long, value_parser = bound, conflicts_with = "other")]
    atol: Option<f64>,
    /// See --atol
    #[arg(long, value_parser = bound, conflicts_with = "other")]
    rtol: Option<f64>,
    /// Allow |Δ| ≤ EPSILON·max(1, |expected|)
    #[arg(long, value_parser = bound, group = "other")]
    epsilon: Option<f64>,
    /// Allow this many steps of the coarser dtype
    #[arg(long, group = "other")]
    ulps: Option<u64>,
    /// Require the same dtype and bits
    #[arg(long, group = "other")]
    exact: bool,
}

fn bound(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|bound: &f64| bound.is_finite() && *bound >= 0.0)
        .ok_or("give a finite number from 0, such as 1e-3")
}

impl Bounds {
    /// Integers must be equal, unless a bound was asked for.
    fn widened(&self, side: &Tensor) -> Tensor {
        let is_bounded = self.atol.or(self.rtol).or(self.epsilon).is_some();
        if is_bounded && !side.dtype().is_float() { side.cast(DType::F64) } else { side.clone() }
    }

    fn tolerance(&self, got: &Tensor, expected: &Tensor) -> Tolerance {
        let own = self
            .epsilon
            .map(Tolerance::Epsilon)
            .or(self.ulps.map(Tolerance::Ulps))
            .or(self.exact.then_some(Tolerance::ExactBits));
        match own.unwrap_or(Tolerance::for_dtype(got.dtype().coarser(expected.dtype()))) {
            Tolerance::AtolRtol { atol, rtol } => Tolerance::AtolRtol {
                atol: self.atol.unwrap_or(atol),
                rtol: self.rtol.unwrap_or(rtol),
            },
            other => other,
        }
    }
}

/// One name, and what each side has under it.
struct Pair<'a> {
    name: String,
    sides: [Option<&'a Tensor>; 2],
    /// An `Err` says why they differ without a look at their values.
    result: Result<Compared, String>,
}

struct Compared {
    values: [Tensor; 2],
    tolerance: Tolerance,
    comparison: Comparison,
    patterns: Vec<Pattern>,
}

impl Pair<'_> {
    fn is_equal(&self) -> bool {
        self.result.as_ref().is_ok_and(|compared| compared.comparison.mismatches.is_none())
    }
}

impl Compared {
    fn has_no_number(&self) -> bool {
        matches!(self.comparison.weakness, Some(Weakness::OnlyNan | Weakness::NoElements))
    }

    fn rule(&self) -> String {
        match self.values.iter().all(|side| side.dtype().is_float()) {
            true => self.tolerance.to_string(),
            false => "exact values".into(),
        }
    }

    fn warning(&self) -> Option<&'static str> {
        Some(match self.comparison.weakness? {
            Weakness::TooLoose => "the tolerance is too loose: all zeros would pass too",
            Weakness::OnlyNan => "both hold only NaN, so no number was compared",
            _ => "both are empty, so nothing was compared",
        })
    }
}

fn mismatch_json(mismatch: &Mismatch) -> serde_json::Value {
    let Mismatch { index, got, expected, delta, allowed, .. } = mismatch;
    json!({ "index": index, "got": value_json(*got), "expected": value_json(*expected), "delta": number_json(*delta), "allowed": number_json(*allowed) })
}

fn as_json(pair: &Pair) -> serde_json::Value {
    let [got, expected] = pair.sides.map(|side| side.map(form_json));
    let mut entry =
        json!({ "name": pair.name, "equal": pair.is_equal(), "got": got, "expected": expected });
    match &pair.result {
        Err(why) => entry["reason"] = why.as_str().into(),
        Ok(compared) => {
            let mismatches = compared.comparison.mismatches.as_ref();
            entry["tolerance"] = compared.rule().into();
            entry["compared"] = compared.comparison.compared.into();
            entry["mismatched"] = mismatches.map_or(0, |mismatches| mismatches.count).into();
            entry["first"] = mismatches
                .iter()
                .flat_map(|mismatches| &mismatches.first)
                .map(mismatch_json)
                .collect();
            entry["worst"] = mismatches.map(|mismatches| mismatch_json(&mismatches.worst)).into();
            entry["patterns"] = compared.patterns.iter().map(Pattern::to_string).collect();
            entry["warning"] = compared.warning().into();
        }
    }
    entry
}

impl Diff {
    fn pair<'a>(&self, name: String, sides: [Option<&'a Tensor>; 2]) -> Result<Pair<'a>, Trouble> {
        let [Some(got), Some(expected)] = sides else {
            let path = if sides[0].is_some() { &self.got } else { &self.expected };
            return Ok(Pair { name, sides, result: Err(format!("only in {}", path.display())) });
        };
        if self.bounds.exact && got.dtype() != expected.dtype() {
            let why = format!("dtypes differ: got {}, expected {}", got.dtype(), expected.dtype());
            return Ok(Pair { name, sides, result: Err(why) });
        }
        let (tolerance, filter) = (self.bounds.tolerance(got, expected), &self.selection.filter);
        let values = [got, expected].map(|side| self.bounds.widened(side));
        let [got, expected] = &values;
        let result = match compare(got, expected, &tolerance, filter) {
            Ok(comparison) => {
                // A pattern describes the whole tensor, so none is sought under a filter.
                let is_diagnosed = comparison.mismatches.is_some() && filter.axes().is_empty();
                let patterns =
                    if is_diagnosed { diagnose(got, expected, &tolerance) } else { Vec::new() };
                Ok(Compared { values, tolerance, comparison, patterns })
            }
            Err(error @ CompareError::Shapes { .. }) => Err(error.to_string()),
            Err(error) => return Err(format!("`{name}`: {error}").into()),
        };
        Ok(Pair { name, sides, result })
    }

    fn as_text(&self, pair: &Pair, is_drawn: bool) -> String {
        let name = inert(&pair.name);
        let compared = match &pair.result {
            Ok(compared) => compared,
            Err(why) => return format!("{name}: {}\n", inert(why)),
        };
        let ([got, expected], rule) =
            (pair.sides.map(|side| side.expect("both were compared")), compared.rule());
        let forms = if got.dtype() == expected.dtype() {
            form(got)
        } else {
            format!("{} against {}", got.dtype(), form(expected))
        };
        let Some(mismatches) = &compared.comparison.mismatches else {
            let warning =
                compared.warning().map_or(String::new(), |warning| format!("; but {warning}"));
            return format!("{name}: equal ({forms}; {rule}){warning}\n");
        };
        let mut text = format!("{name}: different ({forms}; {rule})\n{}\n", mismatches.header());
        if is_drawn {
            let options = DrawOptions {
                show_expected: self.show_expected,
                fail_only: self.fail_only,
                ..self.selection.options()
            };
            text += &(mismatches.list() + "\n");
            let Compared { values: [got, expected], tolerance, .. } = compared;
            text.extend(draw_diff(&name, got, expected, tolerance, &options.filter, &options));
        }
        text.extend(compared.patterns.iter().map(|pattern| format!("pattern: {pattern}\n")));
        text
    }

    pub fn run(self) -> Result<Answer, Trouble> {
        let [got, expected] = self.selection.open([&self.got, &self.expected])?;
        let pairs: Vec<Pair> = match (got.first_key_value(), expected.first_key_value()) {
            (None, None) => {
                return Err("neither file holds a tensor, so nothing was compared".into());
            }
            (Some((name, a)), Some((_, b)))
                if got.len() == 1 && expected.len() == 1 && self.selection.names.len() <= 1 =>
            {
                let name = self.selection.names.first().unwrap_or(name);
                vec![self.pair(name.clone(), [Some(a), Some(b)])?]
            }
            _ => {
                let names: BTreeSet<&String> = got.keys().chain(expected.keys()).collect();
                let pair =
                    |name: &String| self.pair(name.clone(), [got.get(name), expected.get(name)]);
                names.into_iter().map(pair).collect::<Result<_, _>>()?
            }
        };
        let different = pairs.iter().filter(|pair| !pair.is_equal()).count();
        let mut text = String::new();
        if self.selection.json {
            let entries: Vec<_> = pairs.iter().map(as_json).collect();
            text = format!(
                "{}\n",
                json!({ "version": JSON_VERSION, "equal": different == 0, "tensors": entries })
            );
        } else {
            let mut drawn = 0;
            for pair in &pairs {
                drawn += usize::from(pair.result.is_ok() && !pair.is_equal());
                text += &self.as_text(pair, drawn <= DRAWN_TENSORS);
            }
            if pairs.len() > 1 {
                text += &format!(
                    "{}: {} equal, {different} different\n",
                    counted(pairs.len(), "tensor"),
                    pairs.len() - different
                );
            }
        }
        if pairs.iter().all(|pair| pair.result.as_ref().is_ok_and(Compared::has_no_number)) {
            eprintln!("ruda-test: the tensors are empty or all NaN, so no number was compared");
            return Ok(Answer { text, exit: Exit::Trouble });
        }
        Ok(Answer { text, exit: Exit::fine_if(different == 0) })
    }
}
