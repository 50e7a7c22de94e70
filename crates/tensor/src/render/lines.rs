//! The `lines` view.

use super::window::{MAX_ROWS, Selection};
use super::{Drawing, widest};
use crate::Value;
use crate::number::{apart, fixed};

const HEADINGS: [&str; 6] = ["index", "got", "expected", "Δ", "allowed", "status"];

impl Drawing<'_> {
    /// Adds the list to `text`, and gives a footer if it leaves something out.
    pub(super) fn lines(&self, selection: &Selection, text: &mut String) -> Option<String> {
        let only_failures = self.options.fail_only && self.pair.is_some();
        let shown = match only_failures {
            true => selection.failures.iter().take(MAX_ROWS).cloned().collect(),
            false => selection.lines(),
        };
        let headings: &[&str] = if self.pair.is_some() { &HEADINGS } else { &["index", "value"] };
        let mut rows = vec![(headings.iter().map(|heading| heading.to_string()).collect(), None)];
        rows.extend(shown.iter().map(|index| self.row(index)));

        let width = |column: usize| {
            widest(rows.iter().map(|(fields, _): &(Vec<String>, _)| &fields[column]))
        };
        let widths: Vec<usize> = (0..headings.len()).map(width).collect();
        for (fields, passed) in &rows {
            let padded =
                fields.iter().zip(&widths).enumerate().map(
                    |(column, (field, &width))| match column {
                        1..=4 => format!("{field:>width$}"),
                        _ => format!("{field:<width$}"),
                    },
                );
            *text += &self.paint(padded.collect::<Vec<_>>().join(" | ").trim_end(), *passed);
            text.push('\n');
        }
        let is_whole = only_failures && selection.failures.len() <= MAX_ROWS;
        if is_whole { None } else { selection.footer(&shown) }
    }

    fn row(&self, index: &[usize]) -> (Vec<String>, Option<bool>) {
        let cell = self.cell(index);
        let passed = cell.passed();
        let mut fields = vec![format!("{index:?}"), cell.got];
        if let Some((expected, verdict)) = cell.judged {
            let (delta, allowed) = (Value::Float(verdict.delta), Value::Float(verdict.allowed));
            let (status, (delta, allowed)) = match verdict.passed {
                true => ("ok", (fixed(delta), fixed(allowed))),
                false => ("FAIL", apart(delta, allowed)),
            };
            fields.extend([expected, delta, allowed, status.into()]);
        }
        (fields, passed)
    }
}
