//! A whole tensor, or a whole comparison, in a few numbers.

use rayon::prelude::*;

use crate::compare::Pair;
use crate::convert::decode_f64;
use crate::tensor::TASK_ELEMENTS;
use crate::{FilterError, Tensor, TensorFilter, Tolerance};

/// The most rows and columns of a heat map.
const MAP_SIDE: usize = 64;

/// Where a comparison fails. All axes but the last count as rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeatMap {
    /// The rows and columns of elements in one cell.
    pub cell: [usize; 2],
    /// The worst element of each cell: 0 if it passes or is left out; 1 to 4 for an error of up to
    /// 10, 100, 1000 or more times its bound; 5 for a NaN or an infinity.
    pub levels: Vec<Vec<u8>>,
}

/// `None` if the tensors cannot be compared, or are empty.
pub fn heat_map(
    actual: &Tensor,
    expected: &Tensor,
    tolerance: &Tolerance,
    filter: &TensorFilter,
) -> Option<HeatMap> {
    let pair =
        Pair::new(actual, expected, tolerance).ok().filter(|_| !actual.layout().is_empty())?;
    let ranges = crate::selected(filter, actual.shape()).ok()?;
    let columns = actual.shape().last().copied().unwrap_or(1);
    let rows = actual.layout().len() / columns;
    let cell = [rows, columns].map(|extent| extent.div_ceil(MAP_SIDE));
    let mut levels = vec![vec![0; columns.div_ceil(cell[1])]; rows.div_ceil(cell[0])];
    let mut position = 0;
    actual.layout().for_each_index(&mut |index| {
        let verdict = pair.verdict(index);
        if !verdict.passed && index.iter().zip(&ranges).all(|(at, range)| range.contains(at)) {
            let past = [10.0, 100.0, 1000.0]
                .iter()
                .filter(|&&times| verdict.delta > times * verdict.allowed);
            let level = if verdict.delta.is_finite() { 1 + past.count() as u8 } else { 5 };
            let worst = &mut levels[position / columns / cell[0]][position % columns / cell[1]];
            *worst = level.max(*worst);
        }
        position += 1;
    });
    Some(HeatMap { cell, levels })
}

/// The spread of a tensor's values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Statistics {
    /// The least, mean and greatest of the finite values, if there are any.
    pub finite: Option<[f64; 3]>,
    /// How many are NaN.
    pub nan: usize,
    /// How many are infinite.
    pub infinite: usize,
}

impl Tensor {
    /// A view of the part that `filter` selects.
    pub fn select(&self, filter: &TensorFilter) -> Result<Self, FilterError> {
        Ok(self.region(&crate::selected(filter, self.shape())?))
    }

    /// The spread of its values, as f64.
    pub fn statistics(&self) -> Statistics {
        let (dtype, len) = (self.dtype(), self.layout().len());
        let part = |bytes: &[u8]| {
            let mut values = vec![0.0; bytes.len() / dtype.size()];
            decode_f64(dtype, bytes, &mut values);
            let (mut least, mut share, mut most, mut nan, mut infinite) =
                (f64::INFINITY, 0.0, f64::NEG_INFINITY, 0, 0);
            for value in values {
                match value.is_finite() {
                    // Each is divided first, so that no sum overflows.
                    true => {
                        (least, share, most) =
                            (least.min(value), share + value / len as f64, most.max(value))
                    }
                    false if value.is_nan() => nan += 1,
                    false => infinite += 1,
                }
            }
            (least, share, most, nan, infinite)
        };
        let parts: Vec<_> =
            self.packed().par_chunks(TASK_ELEMENTS * dtype.size()).map(part).collect();
        let (least, share, most, nan, infinite) = parts
            .into_iter()
            .fold(part(&[]), |a, b| (a.0.min(b.0), a.1 + b.1, a.2.max(b.2), a.3 + b.3, a.4 + b.4));
        let finite = len - nan - infinite;
        let mean = || (share * (len as f64 / finite as f64)).clamp(least, most);
        Statistics { finite: (finite > 0).then(|| [least, mean(), most]), nan, infinite }
    }
}
