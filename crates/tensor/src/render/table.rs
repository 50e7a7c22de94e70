//! The `table` view.

use std::ops::Range;

use super::window::{Selection, indices};
use super::{Cell, Drawing, widest};
use crate::number::{SMALLEST_PLAIN, trimmed};

/// Follows a failing value, so that it stands out without colour too.
const FAIL_MARK: char = '*';

impl Drawing<'_> {
    /// Adds the table to `text`, and gives a footer if it leaves something out.
    pub(super) fn table(&self, selection: &Selection, text: &mut String) -> Option<String> {
        let blocks = selection.blocks();
        for block in &blocks {
            self.block(block, text);
        }
        selection.footer(&blocks.iter().flat_map(|block| indices(block)).collect())
    }

    fn block(&self, block: &[Range<usize>], text: &mut String) {
        let (leading, rows, columns) = match block {
            [] => (block, 0..1, 0..1),
            [columns] => (&block[..0], 0..1, columns.clone()),
            [leading @ .., rows, columns] => (leading, rows.clone(), columns.clone()),
        };
        if !leading.is_empty() {
            let fixed: String = leading.iter().map(|range| format!("{}, ", range.start)).collect();
            *text += &format!("[{fixed}:, :]\n");
        }
        let cells: Vec<Cell> = indices(block).map(|index| self.cell(&index)).collect();
        let values: Vec<String> = cells.iter().map(|cell| self.value(cell)).collect();
        let headings: Vec<String> = columns.clone().map(|column| column.to_string()).collect();
        let width = widest(values.iter().chain(&headings));
        let margin = (rows.end - 1).to_string().len();
        let fitting = self
            .options
            .width
            .map_or(usize::MAX, |line| line.saturating_sub(margin + 2) / (width + 2));
        let step = columns.len().div_ceil(columns.len().div_ceil(fitting.max(1)));

        let mut push = |line: String| *text += &format!("{}\n", line.trim_end());
        for band in
            (0..columns.len()).step_by(step).map(|first| first..columns.len().min(first + step))
        {
            let headings: String = headings[band.clone()]
                .iter()
                .map(|heading| format!(" {heading:>width$} "))
                .collect();
            push(format!("{:margin$} |{headings}", ""));
            push(format!("{:-<margin$}-+{:-<2$}", "", "", (width + 2) * band.len()));
            for ((row, cells), values) in
                rows.clone().zip(cells.chunks(columns.len())).zip(values.chunks(columns.len()))
            {
                let drawn = band.clone().map(|at| self.padded(&cells[at], &values[at], width));
                push(format!("{row:>margin$} |{}", String::from_iter(drawn)));
            }
        }
    }

    fn padded(&self, cell: &Cell, value: &str, width: usize) -> String {
        let padding = " ".repeat(1 + width - value.chars().count());
        match cell.passed() {
            _ if value.is_empty() => format!("{padding} "),
            Some(false) => {
                format!("{padding}{}", self.paint(&format!("{value}{FAIL_MARK}"), Some(false)))
            }
            passed => format!("{padding}{} ", self.paint(value, passed)),
        }
    }

    fn value(&self, cell: &Cell) -> String {
        match &cell.judged {
            Some((_, verdict)) if verdict.passed && self.options.fail_only => String::new(),
            Some((expected, _)) if self.options.show_expected => format!("{}/{expected}", cell.got),
            // A wrong value that is drawn as zero would look right, so the expected one is drawn beside it.
            Some((expected, verdict))
                if !verdict.passed
                    && verdict.delta < SMALLEST_PLAIN
                    && trimmed(&cell.got, 0).trim_start_matches('-') == "0" =>
            {
                format!("0/{expected}")
            }
            _ => cell.got.clone(),
        }
    }
}
