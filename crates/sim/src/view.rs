//! The bytes that a copy between the host and a device moves.

use std::ops::Range;

use crate::buffer::Binding;

/// A strided tensor in a binding. The host's side of a copy holds its elements packed, in row-major order.
#[derive(Debug, Clone)]
pub struct View<'a> {
    /// Where its first element is, and what it must fit.
    pub binding: Binding,
    /// The extent of each axis.
    pub shape: &'a [usize],
    /// The stride of each axis, in elements.
    pub strides: &'a [usize],
    /// The bytes of an element.
    pub element_size: usize,
}

impl View<'_> {
    /// Its contiguous runs of bytes, in the host's order. `allocated` is the size of its buffer.
    pub(crate) fn runs(&self, allocated: usize) -> Result<Vec<Range<usize>>, String> {
        let &Self { binding: Binding { ref window, .. }, shape, strides, element_size: size } =
            self;
        if shape.contains(&0) {
            return Ok(Vec::new());
        }
        let mut axes = Vec::from_iter(shape.iter().copied().zip(strides.iter().copied()));
        let last = axes.iter().fold(0, |last: usize, &(extent, stride)| {
            last.saturating_add((extent - 1).saturating_mul(stride))
        });
        if last.saturating_add(1).saturating_mul(size) > window.len() || window.end > allocated {
            return Err(format!(
                "shape {shape:?} with strides {strides:?} does not fit a buffer of {} bytes",
                window.len()
            ));
        }
        let mut run = 1;
        while let Some((extent, _)) = axes.pop_if(|(extent, stride)| *stride == run || *extent == 1)
        {
            run *= extent;
        }
        let place = |(rest, offset): (usize, usize), &(extent, stride): &(usize, usize)| {
            (rest / extent, offset + rest % extent * stride)
        };
        let runs = (0..axes.iter().map(|&(extent, _)| extent).product()).map(|number| {
            let start = window.start + axes.iter().rev().fold((number, 0), place).1 * size;
            start..start + run * size
        });
        Ok(runs.collect())
    }
}
