//! Cuts a large tensor to a screenful around its failures.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::TensorFilter;
use crate::compare::Pair;
use crate::layout::unravel;

/// The lines of a table, headings included: a tall terminal.
const MAX_LINES: usize = 60;
/// The rows of values in one block or list.
pub(super) const MAX_ROWS: usize = 48;
/// The columns of a table: a 16×16 tile is drawn whole.
const MAX_COLUMNS: usize = 16;
/// The rows of each block when a table has to be cut.
const WINDOW_ROWS: usize = 16;
/// The rows that a block spends on its headings.
const HEADING_ROWS: usize = 3;
/// Passing rows and columns drawn before a failure.
const MARGIN: usize = 2;

/// One range an axis.
pub(super) type Region = Vec<Range<usize>>;

pub(super) fn size(region: &[Range<usize>]) -> usize {
    region.iter().map(Range::len).product()
}

/// The index of each element of `region`, in logical order.
pub(super) fn indices(region: &[Range<usize>]) -> impl Iterator<Item = Vec<usize>> {
    let extents: Vec<usize> = region.iter().map(Range::len).collect();
    (0..size(region)).map(move |position| {
        unravel(&extents, position).iter().zip(region).map(|(at, range)| range.start + at).collect()
    })
}

fn holds(region: &[Range<usize>], index: &[usize]) -> bool {
    region.iter().zip(index).all(|(range, at)| range.contains(at))
}

/// The part of a tensor that was asked for, and where it fails.
pub(super) struct Selection<'a> {
    shape: &'a [usize],
    pub region: Region,
    /// The first failures: more than a drawing can hold, if there are that many.
    pub failures: Vec<Vec<usize>>,
    failed: usize,
}

impl<'a> Selection<'a> {
    pub fn new(shape: &'a [usize], region: Region, pair: Option<&Pair>) -> Self {
        let (first, failed) = pair
            .map(|pair| pair.failures(&region, MAX_LINES * MAX_COLUMNS + 1))
            .unwrap_or_default();
        let failures = first.into_iter().map(|position| unravel(shape, position)).collect();
        Self { shape, region, failures, failed }
    }

    /// A 2-D block of at most `rows` rows that holds `index`.
    fn window(&self, index: &[usize], rows: usize) -> Region {
        let around = |(axis, range): (usize, &Range<usize>)| {
            let most = match self.shape.len() - axis {
                1 => MAX_COLUMNS,
                2 => rows,
                _ => 1,
            };
            let len = most.min(range.len());
            let start =
                index[axis].saturating_sub(MARGIN.min(len - 1)).clamp(range.start, range.end - len);
            start..start + len
        };
        self.region.iter().enumerate().map(around).collect()
    }

    /// The 2-D blocks of a table: all that fit, or else windows on the first failures.
    pub fn blocks(&self) -> Vec<Region> {
        let leading = self.shape.len().saturating_sub(2);
        let columns = self.region.last().map_or(1, Range::len);
        let rows = size(&self.region[leading..]) / columns;
        let lines = size(&self.region[..leading]).saturating_mul(rows + HEADING_ROWS);
        let fits = columns <= MAX_COLUMNS && rows <= MAX_ROWS && lines <= MAX_LINES;
        let mut corners = self.region.clone();
        corners[leading..].iter_mut().for_each(|range| range.end = range.start + 1);
        let (anchors, rows): (Vec<_>, _) = match fits || self.failures.is_empty() {
            true => (
                indices(&corners).take(MAX_ROWS).collect(),
                if fits { MAX_ROWS } else { WINDOW_ROWS },
            ),
            false => (self.failures.clone(), WINDOW_ROWS),
        };
        let mut blocks: Vec<Region> = Vec::new();
        let mut drawn = 0;
        for anchor in anchors {
            if blocks.iter().any(|block| holds(block, &anchor)) {
                continue;
            }
            let block = self.window(&anchor, rows);
            drawn += size(&block) / block.last().map_or(1, Range::len) + HEADING_ROWS;
            if drawn > MAX_LINES {
                break;
            }
            blocks.push(block);
        }
        blocks
    }

    /// The elements of a list: all that fit, or else the first failures among their neighbours.
    pub fn lines(&self) -> BTreeSet<Vec<usize>> {
        if size(&self.region) <= MAX_ROWS || self.failures.is_empty() {
            return indices(&self.region).take(MAX_ROWS).collect();
        }
        let mut lines = BTreeSet::new();
        for failure in &self.failures {
            let mut near: Region = failure.iter().map(|&at| at..at + 1).collect();
            if let (Some(near), Some(all)) = (near.last_mut(), self.region.last()) {
                *near = near.start.saturating_sub(MARGIN).max(all.start)
                    ..(near.end + MARGIN).min(all.end);
            }
            let new: Vec<_> = indices(&near).filter(|index| !lines.contains(index)).collect();
            if lines.len() + new.len() > MAX_ROWS {
                break;
            }
            lines.extend(new);
        }
        lines
    }

    /// What a cut drawing left out, and the filter that draws the next part.
    pub fn footer(&self, shown: &BTreeSet<Vec<usize>>) -> Option<String> {
        let total = size(&self.region);
        let mut text = format!("... {} of {total} elements shown", shown.len());
        if self.failed > 0 {
            let seen = self.failures.iter().filter(|index| shown.contains(*index)).count();
            text += &format!(", with {seen} of {} failures", self.failed);
        }
        let next = self
            .failures
            .iter()
            .cloned()
            .chain(indices(&self.region))
            .find(|index| !shown.contains(index))?;
        let mut more = self.window(&next, WINDOW_ROWS);
        if shown.len() <= MAX_ROWS && size(&more) > MAX_ROWS {
            // A list holds fewer elements than a table.
            more = self.window(&next, MAX_ROWS / MAX_COLUMNS);
        }
        Some(format!(
            "{text}; for more, set RUDA_TEST_PRINT_FILTER={}",
            TensorFilter::of(&more, self.shape)
        ))
    }
}
