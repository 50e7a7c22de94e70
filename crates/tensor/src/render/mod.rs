//! Draws one tensor, or two with the verdict on each pair, as text.

mod lines;
mod table;
mod window;

use std::ops::Range;

use anstyle::{AnsiColor, Style};

use self::window::Selection;
use crate::compare::Pair;
use crate::number::{apart, fixed};
use crate::tolerance::Verdict;
use crate::{Tensor, TensorFilter, Tolerance, Value};

/// The form of a drawing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum View {
    /// A grid of values with row and column indices.
    #[default]
    Table,
    /// A line an element, with its Δ and status.
    Lines,
}

/// What to draw, and how.
#[derive(Debug, Clone, Default)]
pub struct DrawOptions {
    /// The form.
    pub view: View,
    /// Leave out what passes.
    pub fail_only: bool,
    /// In a table, draw `got/expected`.
    pub show_expected: bool,
    /// Draw the bits of integers in hexadecimal, as for packed words.
    pub hex: bool,
    /// The part to draw.
    pub filter: TensorFilter,
    /// Use ANSI colours.
    pub color: bool,
    /// The characters of a line. A wider table goes on below, with its next columns.
    pub width: Option<usize>,
}

/// Draws the values of a tensor. `None` if the filter does not fit it.
pub fn draw(label: &str, tensor: &Tensor, options: &DrawOptions) -> Option<String> {
    let region = crate::selected(&options.filter, tensor.shape()).ok()?;
    Some(Drawing { tensor, pair: None, options }.draw(label, region))
}

/// Draws the part of two tensors that both `compared` and the options' filter select. `None` if
/// they cannot be compared, or there is no such part.
pub fn draw_diff(
    label: &str,
    actual: &Tensor,
    expected: &Tensor,
    tolerance: &Tolerance,
    compared: &TensorFilter,
    options: &DrawOptions,
) -> Option<String> {
    let pair = Pair::new(actual, expected, tolerance).ok()?;
    let shape = actual.shape();
    let both = crate::selected(&options.filter, shape)
        .ok()?
        .into_iter()
        .zip(crate::selected(compared, shape).ok()?);
    let region: Vec<_> = both.map(|(a, b)| a.start.max(b.start)..a.end.min(b.end)).collect();
    if region.iter().any(Range::is_empty) && !actual.layout().is_empty() {
        return None;
    }
    Some(Drawing { tensor: actual, pair: Some(pair), options }.draw(label, region))
}

struct Drawing<'a> {
    tensor: &'a Tensor,
    pair: Option<Pair<'a>>,
    options: &'a DrawOptions,
}

/// One element as text.
struct Cell {
    got: String,
    /// The expected value and the verdict, in a diff.
    judged: Option<(String, Verdict)>,
}

impl Cell {
    fn passed(&self) -> Option<bool> {
        self.judged.as_ref().map(|(_, verdict)| verdict.passed)
    }
}

impl Drawing<'_> {
    fn draw(&self, label: &str, region: Vec<Range<usize>>) -> String {
        let shape = self.tensor.shape();
        let mut text = format!("=== {label} shape={shape:?} ===\n");
        if self.tensor.layout().is_empty() {
            return text + "(no elements)\n";
        }
        let selection = Selection::new(shape, region, self.pair.as_ref());
        let footer = match self.options.view {
            View::Table => self.table(&selection, &mut text),
            View::Lines => self.lines(&selection, &mut text),
        };
        text.extend(footer.map(|footer| footer + "\n"));
        text
    }

    fn cell(&self, index: &[usize]) -> Cell {
        let value = |tensor: &Tensor| tensor.dtype().decode(tensor.bits(index));
        let (got, dtype) = (value(self.tensor), self.tensor.dtype());
        let is_hex = self.options.hex && matches!(got, Value::Int(_));
        let hex = |tensor: &Tensor| {
            format!("0x{:01$x}", tensor.get_as(dtype, index).unwrap_or_default(), 2 * dtype.size())
        };
        let Some(pair) = &self.pair else {
            return Cell { got: if is_hex { hex(self.tensor) } else { fixed(got) }, judged: None };
        };
        let (verdict, expected) = (pair.verdict(index), value(pair.expected));
        let (got, expected) = match verdict.passed {
            _ if is_hex => (hex(self.tensor), hex(pair.expected)),
            true => (fixed(got), fixed(expected)),
            false => apart(got, expected),
        };
        Cell { got, judged: Some((expected, verdict)) }
    }

    /// `text` in the colour of its verdict.
    fn paint(&self, text: &str, passed: Option<bool>) -> String {
        let style = match passed.filter(|_| self.options.color) {
            Some(true) => AnsiColor::Green.on_default(),
            Some(false) => AnsiColor::Red.on_default().bold(),
            None => Style::new(),
        };
        format!("{style}{text}{style:#}")
    }
}

/// The width of the widest text, in columns.
fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts.into_iter().map(|text| text.chars().count()).max().unwrap_or(0)
}
