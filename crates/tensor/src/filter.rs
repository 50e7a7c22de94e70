//! Selecting part of a tensor.

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::str::FromStr;

/// The indices selected on one axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum DimFilter {
    /// Every index.
    Any,
    /// One index.
    Exact(usize),
    /// From `start` to `end`, both included. An end past the axis is cut to it.
    Range {
        /// The first index.
        start: usize,
        /// The last index.
        end: usize,
    },
}

/// Part of a tensor: one [`DimFilter`] an axis, or none to select everything.
///
/// It converts from a `Vec` or array of [`DimFilter`]s or of Rust ranges, and parses from text
/// as in [`parse_tensor_filter`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TensorFilter(Vec<DimFilter>);

/// A filter that cannot be read, or does not fit a tensor.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum FilterError {
    #[error("filter entry `{entry}` is not `.`, an index `N` or a range `M-K`")]
    Entry { entry: String },
    #[error("filter range `{start}-{end}` runs backwards")]
    Backwards { start: usize, end: usize },
    #[error("filter `{filter}` has rank {}, but shape {shape:?} has rank {}", filter.0.len(), shape.len())]
    Rank { filter: TensorFilter, shape: Vec<usize> },
    #[error("filter `{filter}` selects nothing on axis {axis} of shape {shape:?}")]
    Nothing { filter: TensorFilter, shape: Vec<usize>, axis: usize },
}

/// Reads a filter such as `.,.,10-20,30`, with one entry an axis: `.` for any index, `N` for one,
/// and `M-K` for a range with both ends included. Spaces are ignored around entries and numbers.
/// The empty string selects everything.
pub fn parse_tensor_filter(text: &str) -> Result<TensorFilter, FilterError> {
    if text.trim().is_empty() {
        return Ok(TensorFilter::default());
    }
    let entry = |entry: &str| {
        let index = |text: &str| {
            text.trim().parse().map_err(|_| FilterError::Entry { entry: entry.into() })
        };
        match entry.split_once('-') {
            _ if entry == "." => Ok(DimFilter::Any),
            None => index(entry).map(DimFilter::Exact),
            Some((start, end)) => match (index(start)?, index(end)?) {
                (start, end) if start > end => Err(FilterError::Backwards { start, end }),
                (start, end) => Ok(DimFilter::Range { start, end }),
            },
        }
    };
    text.split(',').map(str::trim).map(entry).collect::<Result<_, _>>().map(TensorFilter)
}

impl TensorFilter {
    /// The entry of each axis. Empty when everything is selected.
    pub fn axes(&self) -> &[DimFilter] {
        &self.0
    }

    /// The shortest filter that selects `ranges` of `shape`.
    pub(crate) fn of(ranges: &[Range<usize>], shape: &[usize]) -> Self {
        let entry = |(range, &extent): (&Range<usize>, &usize)| match range.len() {
            len if len == extent => DimFilter::Any,
            1 => DimFilter::Exact(range.start),
            _ => range.clone().into(),
        };
        Self(ranges.iter().zip(shape).map(entry).collect())
    }
}

impl From<Range<usize>> for DimFilter {
    fn from(range: Range<usize>) -> Self {
        match range.end.checked_sub(1) {
            Some(end) => Self::Range { start: range.start, end },
            None => Self::Range { start: 1, end: 0 },
        }
    }
}

impl From<RangeInclusive<usize>> for DimFilter {
    fn from(range: RangeInclusive<usize>) -> Self {
        Self::Range { start: *range.start(), end: *range.end() }
    }
}

impl<T: Into<DimFilter>> From<Vec<T>> for TensorFilter {
    fn from(axes: Vec<T>) -> Self {
        Self(axes.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<DimFilter>, const RANK: usize> From<[T; RANK]> for TensorFilter {
    fn from(axes: [T; RANK]) -> Self {
        Vec::from(axes).into()
    }
}

impl From<&TensorFilter> for TensorFilter {
    fn from(filter: &TensorFilter) -> Self {
        filter.clone()
    }
}

impl FromStr for TensorFilter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        parse_tensor_filter(text)
    }
}

impl fmt::Display for TensorFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.0.iter().map(|entry| match entry {
            DimFilter::Any => ".".into(),
            DimFilter::Exact(index) => index.to_string(),
            DimFilter::Range { start, end } => format!("{start}-{end}"),
        });
        f.write_str(&entries.collect::<Vec<String>>().join(","))
    }
}

/// The range selected on each axis of `shape`.
pub fn selected(filter: &TensorFilter, shape: &[usize]) -> Result<Vec<Range<usize>>, FilterError> {
    if !filter.0.is_empty() && filter.0.len() != shape.len() {
        return Err(FilterError::Rank { filter: filter.clone(), shape: shape.to_vec() });
    }
    let range = |(axis, &extent): (usize, &usize)| {
        let (start, end) = match filter.0.get(axis) {
            None | Some(DimFilter::Any) => (0, extent),
            Some(&DimFilter::Exact(index)) => (index, index.saturating_add(1)),
            Some(&DimFilter::Range { start, end }) => (start, end.saturating_add(1)),
        };
        start.min(end).min(extent)..end.min(extent)
    };
    let ranges: Vec<_> = shape.iter().enumerate().map(range).collect();
    match ranges.iter().position(Range::is_empty) {
        Some(axis) if !shape.contains(&0) => {
            Err(FilterError::Nothing { filter: filter.clone(), shape: shape.to_vec(), axis })
        }
        _ => Ok(ranges),
    }
}
