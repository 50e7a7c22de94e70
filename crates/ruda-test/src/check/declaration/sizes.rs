//! The sizes that one axis may take.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// Sizes that are prime, and next to no power of two.
const PRIMES: [usize; 12] = [11, 13, 23, 37, 53, 73, 83, 101, 211, 409, 773, 1543];
/// One past what a 16-bit cube count holds, and one whose square passes 2³² many times over.
const LARGE: [usize; 2] = [65_537, 262_147];
/// Of a longer list, shrinking tries only sizes that close in on the one that failed.
const MOST_TO_SHRINK_TO: usize = 256;

/// The sizes of one axis. A range, a list or one size converts into it.
///
/// A sweep takes both ends, the first few, each power of two and its neighbours, some primes, and
/// what [`tile`](Self::tile) adds. Size 0 is tried only if the range holds it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sizes {
    range: RangeInclusive<usize>,
    listed: Option<Vec<usize>>,
    multiple: usize,
    tiles: Vec<usize>,
    pub(in crate::check) is_dense: bool,
    pub(in crate::check) large: Vec<usize>,
}

impl Sizes {
    /// From 1 to `most`.
    pub fn up_to(most: usize) -> Self {
        (1..=most).into()
    }

    /// Also tries 1 to 9 tiles of this size, each with one element more and one fewer.
    #[must_use]
    pub fn tile(mut self, size: usize) -> Self {
        self.tiles.push(size);
        self
    }

    /// Only multiples of `factor`, for a kernel that needs them.
    #[must_use]
    pub fn multiple_of(self, factor: usize) -> Self {
        Self { multiple: factor, ..self }
    }

    /// Adds a case for every size, beyond the budget.
    #[must_use]
    pub fn dense(self) -> Self {
        Self { is_dense: true, ..self }
    }

    /// Adds cases of 65,537 and 262,147 on each device, with the other axes small. They pass limits
    /// on cube counts, and make 32-bit products wrap.
    #[must_use]
    pub fn large(self) -> Self {
        self.large_sizes(LARGE)
    }

    /// [`large`](Self::large), with sizes of your own.
    #[must_use]
    pub fn large_sizes(self, sizes: impl IntoIterator<Item = usize>) -> Self {
        Self { large: sizes.into_iter().collect(), ..self }
    }

    /// The large sizes, each raised to a size that the kernel takes.
    pub(in crate::check) fn large_tier(&self) -> impl Iterator<Item = usize> {
        self.large.iter().filter_map(|size| size.checked_next_multiple_of(self.multiple))
    }

    /// The least size from `size` on that is a multiple of its factor.
    pub(in crate::check) fn raised(&self, size: usize) -> usize {
        size.next_multiple_of(self.multiple)
    }

    /// Whether it is a list, each size of which was asked for by name.
    pub(in crate::check) fn is_listed(&self) -> bool {
        self.listed.is_some()
    }

    /// Whether the kernel is declared to take this size.
    pub(in crate::check) fn holds(&self, size: usize) -> bool {
        let is_within = match &self.listed {
            Some(listed) => listed.binary_search(&size).is_ok(),
            None => self.range.contains(&size),
        };
        is_within && size.is_multiple_of(self.multiple)
            || self.large_tier().any(|large| large == size)
    }

    /// The sizes of a range on each side of `size`, nearest first. `size` itself starts both.
    pub(in crate::check) fn outward(&self, size: usize) -> [Box<dyn Iterator<Item = usize>>; 2] {
        let (down, up) = (*self.range.start()..=size, size..=*self.range.end());
        [Box::new(down.rev().step_by(self.multiple)), Box::new(up.step_by(self.multiple))]
    }

    /// Every size in the range, smallest first.
    pub(in crate::check) fn all(&self) -> Box<dyn Iterator<Item = usize> + '_> {
        match (&self.listed, self.range.start().checked_next_multiple_of(self.multiple)) {
            (Some(listed), _) => {
                Box::new(listed.iter().copied().filter(|size| size.is_multiple_of(self.multiple)))
            }
            (None, Some(first)) => Box::new((first..=*self.range.end()).step_by(self.multiple)),
            (None, None) => Box::new(std::iter::empty()),
        }
    }

    /// The sizes up to `most` at which kernels tend to go wrong, smallest first.
    fn edges(&self, most: usize) -> BTreeSet<usize> {
        if self.listed.is_some() || self.multiple == 0 {
            return self.all().filter(|&size| size <= most).collect();
        }
        let powers = (2..usize::BITS).map(|power| 1 << power);
        let multiples = |&tile: &usize| (1..=9).map(move |count| tile.saturating_mul(count));
        let round = powers.chain(self.tiles.iter().flat_map(multiples));
        let around = round.flat_map(|size| [size.saturating_sub(1), size, size.saturating_add(1)]);
        let raised =
            around.chain(PRIMES).filter_map(|size| size.checked_next_multiple_of(self.multiple));
        let last = *self.range.end() / self.multiple * self.multiple;
        let sizes = raised.chain(self.all().take(6)).chain([last]);
        sizes.filter(|size| (*self.range.start()..=most).contains(size)).collect()
    }

    /// The sizes that a sweep chooses from.
    pub(in crate::check) fn swept(&self) -> Vec<usize> {
        self.edges(*self.range.end()).into_iter().collect()
    }

    /// The greatest size that a sweep chooses from, or 0 if there is none.
    pub(in crate::check) fn greatest(&self) -> usize {
        self.swept().pop().unwrap_or(0)
    }

    /// Whether `size` is less than half of the greatest.
    pub(in crate::check) fn is_under_half(&self, size: usize) -> bool {
        size.saturating_mul(2) < self.greatest()
    }

    /// Sizes under `size` to shrink to, smallest first. Failing sizes need not be contiguous, so
    /// these are all the small ones and every edge, then steps that close in on `size`.
    pub(in crate::check) fn below(&self, size: usize) -> Vec<usize> {
        let Some(most) = size.checked_sub(1) else { return Vec::new() };
        let mut sizes = self.edges(most);
        if sizes.len() > MOST_TO_SHRINK_TO {
            let halvings =
                (1..=sizes.len().ilog2()).map(|shift| sizes.len() - (sizes.len() >> shift));
            let all = Vec::from_iter(sizes.iter().copied());
            sizes = halvings.map(|at| all[at]).collect();
        }
        sizes.extend(self.all().take(16).filter(|&small| small <= most));
        if self.listed.is_none() {
            let steps = (1..=size.ilog2())
                .map(|halvings| (size - (size >> halvings)) / self.multiple * self.multiple);
            sizes.extend(steps.filter(|step| step >= self.range.start()));
        }
        sizes.into_iter().collect()
    }
}

impl From<RangeInclusive<usize>> for Sizes {
    fn from(range: RangeInclusive<usize>) -> Self {
        Self {
            range,
            listed: None,
            multiple: 1,
            tiles: Vec::new(),
            is_dense: false,
            large: Vec::new(),
        }
    }
}

impl From<usize> for Sizes {
    fn from(size: usize) -> Self {
        [size].into()
    }
}

impl<const N: usize> From<[usize; N]> for Sizes {
    fn from(sizes: [usize; N]) -> Self {
        sizes.to_vec().into()
    }
}

impl From<Vec<usize>> for Sizes {
    fn from(mut sizes: Vec<usize>) -> Self {
        sizes.sort_unstable();
        sizes.dedup();
        Self { listed: Some(sizes), ..(0..=usize::MAX).into() }
    }
}
