//! The `table` view.

use std::ops::Range;

use super::window::{Selection, Shown, indices};
use super::{Cell, Drawing, widest};

/// Follows a failing value, so that it stands out without colour too.
const FAIL_MARK: char = '*';

impl Drawing<'_> {
    pub(super) fn table(&self, selection: &Selection, text: &mut String) -> Shown {
        let blocks = selection.blocks();
        for block in &blocks {
            self.block(block, text);
        }
        Shown::Part(blocks.iter().flat_map(|block| indices(block)).collect())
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

        let mut push = |line: String| *text += &format!("{}\n", line.trim_end());
        let headings: String =
            headings.iter().map(|heading| format!(" {heading:>width$} ")).collect();
        push(format!("{:margin$} |{headings}", ""));
        push(format!("{:-<margin$}-+{:-<2$}", "", "", (width + 2) * columns.len()));
        for ((row, cells), values) in
            rows.zip(cells.chunks(columns.len())).zip(values.chunks(columns.len()))
        {
            let mut line = format!("{row:>margin$} |");
            for (cell, value) in cells.iter().zip(values) {
                let padding = " ".repeat(1 + width - value.chars().count());
                line += &match cell.passed() {
                    _ if value.is_empty() => format!("{padding} "),
                    Some(false) => format!(
                        "{padding}{}",
                        self.paint(&format!("{value}{FAIL_MARK}"), Some(false))
                    ),
                    passed => format!("{padding}{} ", self.paint(value, passed)),
                };
            }
            push(line);
        }
    }

    fn value(&self, cell: &Cell) -> String {
        match &cell.judged {
            Some((_, verdict)) if verdict.passed && self.options.fail_only => String::new(),
            Some((expected, _)) if self.options.show_expected => format!("{}/{expected}", cell.got),
            _ => cell.got.clone(),
        }
    }
}
