//! Which bytes of its window a view has, where it leaves gaps for the rest of a larger tensor.

use std::ops::Range;

/// The bytes of a view's elements.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Strided {
    /// The first of them.
    start: usize,
    /// The bytes that follow each other with no gap.
    run: usize,
    /// The extent and the stride in bytes of each axis over which that run repeats, outermost first.
    axes: Vec<(usize, usize)>,
}

impl Strided {
    /// `axes` has each extent, with its stride in elements.
    ///
    /// Axes whose elements interleave, as only `as_strided` makes them, are taken to fill all that they span.
    pub fn new(start: usize, element_bytes: usize, axes: &[(usize, usize)]) -> Self {
        let mut sorted =
            Vec::from_iter(axes.iter().filter(|&&(extent, step)| extent > 1 && step > 0));
        sorted.sort_by_key(|(_, step)| step);
        let (mut view, mut span) =
            (Self { start, run: element_bytes, axes: Vec::new() }, element_bytes);
        for &(extent, step) in sorted {
            let (stride, inner) = (step * element_bytes, span);
            span += (extent - 1) * stride;
            if stride < inner || stride == view.run {
                view = Self { start, run: span, axes: Vec::new() };
            } else {
                view.axes.insert(0, (extent, stride));
            }
        }
        view
    }

    /// Whether any gap lies between two of its elements.
    pub fn has_gaps(&self) -> bool {
        !self.axes.is_empty()
    }

    /// The first of these bytes that lies in a gap.
    #[inline]
    pub fn first_gap(&self, bytes: Range<usize>) -> Option<usize> {
        let mut at = bytes.start;
        if at < self.start {
            return Some(at);
        }
        while at < bytes.end {
            let within = self.axes.iter().try_fold(at - self.start, |rest, &(extent, stride)| {
                (rest / stride < extent).then_some(rest % stride)
            });
            match within.filter(|&within| within < self.run) {
                Some(within) => at += self.run - within,
                None => return Some(at),
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn elements(axes: &[(usize, usize)]) -> BTreeSet<usize> {
        axes.iter().fold([0].into(), |places: BTreeSet<usize>, &(extent, step)| {
            places.iter().flat_map(|place| (0..extent).map(move |at| place + at * step)).collect()
        })
    }

    /// Whether each element of a view's span, of 2 bytes, is taken for its own.
    fn held(axes: &[(usize, usize)]) -> BTreeSet<usize> {
        let (view, last) = (Strided::new(0, 2, axes), *elements(axes).last().unwrap());
        (0..=last).filter(|at| view.first_gap(2 * at..2 * at + 2).is_none()).collect()
    }

    #[test]
    fn slices_and_permutations_have_just_their_elements() {
        let views: [&[_]; 7] = [
            &[(4, 8), (3, 1)],
            &[(3, 1), (4, 8)],
            &[(5, 2)],
            &[(2, 40), (3, 8), (3, 3)],
            &[(2, 5), (3, 2)],
            &[(7, 0), (2, 9), (4, 1), (1, 100)],
            &[(2, 1), (3, 8), (4, 2)],
        ];
        for axes in views {
            assert_eq!(held(axes), elements(axes), "{axes:?}");
        }
        let view = Strided::new(4, 4, &[(4, 8), (3, 1)]);
        assert_eq!(
            [0..8, 36..52, 36..48].map(|bytes| view.first_gap(bytes)),
            [Some(0), Some(48), None]
        );
    }

    #[test]
    fn no_element_of_any_view_is_taken_for_a_gap() {
        let axes = Vec::from_iter((1..4).flat_map(|extent| (0..8).map(move |step| (extent, step))));
        for a in &axes {
            for (b, c) in axes.iter().flat_map(|b| axes.iter().map(move |c| (b, c))) {
                assert!(
                    held(&[*a, *b, *c]).is_superset(&elements(&[*a, *b, *c])),
                    "{a:?} {b:?} {c:?}"
                );
            }
        }
    }
}
