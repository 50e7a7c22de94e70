//! The `lines` view.

use super::window::{MAX_ROWS, Selection, Shown};
use super::{Drawing, widest};
use crate::Value;
use crate::number::{apart, fixed};

const HEADINGS: [&str; 6] = ["index", "got", "expected", "Δ", "allowed", "status"];

impl Drawing<'_> {
    pub(super) fn lines(&self, selection: &Selection, text: &mut String) -> Shown {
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
        match only_failures && selection.failures.len() <= MAX_ROWS {
            true => Shown::Everything,
            false => Shown::Part(shown),
        }
    }

    fn row(&self, index: &[usize]) -> (Vec<String>, Option<bool>) {
        let cell = self.cell(index);
        let passed = cell.passed();
        let mut fields = vec![format!("{index:?}"), cell.got];
        if let Some((expected, verdict)) = cell.judged {
            let (delta, allowed) = (Value::Float(verdict.delta), Value::Float(verdict.allowed));
            let (delta, allowed) =
                if verdict.passed { (fixed(delta), fixed(allowed)) } else { apart(delta, allowed) };
            fields.extend([
                expected,
                delta,
                allowed,
                if verdict.passed { "ok" } else { "FAIL" }.into(),
            ]);
        }
        (fields, passed)
    }
}
