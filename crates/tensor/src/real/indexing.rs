//! References that take indices, as PyTorch's functions of these names do.

use super::reference::max_of;
use super::{Real, RealTensor};
use crate::Layout;

#[track_caller]
fn position(index: Real, len: usize) -> usize {
    let value = index.value();
    assert!(
        value >= 0.0 && value < len as f64 && value.fract() == 0.0,
        "{value} is no index into an axis of {len}"
    );
    value as usize
}

/// The index of the element of `x` that `index[at]` names along `axis`.
#[track_caller]
fn named(x: &RealTensor, axis: usize, index: &RealTensor, at: &[usize]) -> Vec<usize> {
    let mut named = at.to_vec();
    named[axis] = position(index[at], x.shape()[axis]);
    named
}

#[track_caller]
fn check_ranks(x: &RealTensor, axis: usize, index: &RealTensor) {
    let (shape, indices) = (x.shape(), index.shape());
    assert!(axis < shape.len(), "shape {shape:?} has no axis {axis}");
    assert!(
        shape.len() == indices.len(),
        "indices of shape {indices:?} lack the rank of shape {shape:?}"
    );
}

/// For each element of `index`, the element of `x` that it names along `axis`.
#[track_caller]
pub fn gather(x: &RealTensor, axis: usize, index: &RealTensor) -> RealTensor {
    check_ranks(x, axis, index);
    RealTensor::from_fn(index.shape(), |at| x[&named(x, axis, index, at)[..]])
}

/// The slices of `x` that `index` names along `axis`. The axes of `index` take the place of that one,
/// as for an embedding or a page table.
#[track_caller]
pub fn index_select(x: &RealTensor, axis: usize, index: &RealTensor) -> RealTensor {
    assert!(axis < x.shape().len(), "shape {:?} has no axis {axis}", x.shape());
    let (len, inner) = (x.shape()[axis], x.shape()[axis + 1..].iter().product::<usize>());
    let mut elements = Vec::new();
    for outer in 0..x.shape()[..axis].iter().product() {
        for &each in index.elements() {
            elements.extend(&x.elements()[(outer * len + position(each, len)) * inner..][..inner]);
        }
    }
    RealTensor::from_vec(
        [&x.shape()[..axis], index.shape(), &x.shape()[axis + 1..]].concat(),
        elements,
    )
}

/// `x`, after `update` of each element that `index` names. It is told whether it has had that one before.
#[track_caller]
fn scattered(
    x: &RealTensor,
    axis: usize,
    [index, source]: [&RealTensor; 2],
    update: fn(Real, Real, bool) -> Real,
) -> RealTensor {
    check_ranks(x, axis, index);
    let (mut elements, mut is_named) = (x.elements().to_vec(), vec![false; x.len()]);
    Layout::row_major(index.shape()).expect("its elements exist").for_each_index(&mut |at| {
        let place = x.place(&named(x, axis, index, at));
        elements[place] =
            update(elements[place], source[at], std::mem::replace(&mut is_named[place], true));
    });
    RealTensor::from_vec(x.shape(), elements)
}

/// `x`, with each element of `source` at the place that `index` names along `axis`. A place that is
/// named twice becomes [`Real::ANY`].
#[track_caller]
pub fn scatter(x: &RealTensor, axis: usize, index: &RealTensor, source: &RealTensor) -> RealTensor {
    scattered(x, axis, [index, source], |_, new, is_taken| if is_taken { Real::ANY } else { new })
}

/// `x`, with each element of `source` added at the place that `index` names along `axis`.
#[track_caller]
pub fn scatter_add(
    x: &RealTensor,
    axis: usize,
    index: &RealTensor,
    source: &RealTensor,
) -> RealTensor {
    scattered(x, axis, [index, source], |old, new, _| old + new)
}

/// The loss `ln(Σ exp(x)) - x[label]` of each row of `logits`, whose last axis holds the classes. It is 0 where
/// the label is `ignored`.
#[track_caller]
pub fn cross_entropy(logits: &RealTensor, labels: &RealTensor, ignored: i64) -> RealTensor {
    let rows = logits.shape().split_last().filter(|(_, rows)| *rows == labels.shape());
    let Some((&classes, rows)) = rows else {
        panic!(
            "logits of shape {:?} do not fit labels of shape {:?}",
            logits.shape(),
            labels.shape()
        );
    };
    let loss = |(row, &label): (usize, &Real)| {
        if label.value() == ignored as f64 {
            return 0.0.into();
        }
        let row = &logits.elements()[row * classes..][..classes];
        let highest = max_of(row);
        highest + row.iter().map(|&x| (x - highest).exp()).sum::<Real>().ln()
            - row[position(label, classes)]
    };
    RealTensor::from_vec(rows, labels.elements().iter().enumerate().map(loss).collect())
}
