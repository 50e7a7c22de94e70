//! One thread's view of bytes that threads share: it writes to copies of pages of its own.

use super::paged::{PAGE, Paged, pieces};

pub(crate) type Pages = Paged<Box<[u8]>>;

pub(crate) struct Overlay<'a> {
    base: &'a [u8],
    pub pages: Pages,
}

impl<'a> Overlay<'a> {
    #[inline]
    pub fn new(base: &'a [u8]) -> Self {
        Self { base, pages: Pages::default() }
    }

    #[inline(always)]
    fn page(&self, number: usize) -> &[u8] {
        match self.pages.get(number) {
            Some(page) => page,
            None => &self.base[number * PAGE..],
        }
    }

    #[inline(always)]
    fn page_mut(&mut self, number: usize) -> &mut [u8] {
        let base = self.base;
        self.pages
            .slot(number)
            .get_or_insert_with(|| base[number * PAGE..base.len().min((number + 1) * PAGE)].into())
    }

    #[inline(always)]
    pub fn read(&self, offset: usize, mut out: &mut [u8]) {
        if offset % PAGE + out.len() <= PAGE {
            return out.copy_from_slice(&self.page(offset / PAGE)[offset % PAGE..][..out.len()]);
        }
        for (number, part) in pieces(offset..offset + out.len(), PAGE) {
            let head;
            (head, out) = out.split_at_mut(part.len());
            head.copy_from_slice(&self.page(number)[part]);
        }
    }

    /// Writes `bytes`, and puts those that were there in `replaced`.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, bytes: &[u8], replaced: &mut [u8]) {
        if offset % PAGE + bytes.len() <= PAGE {
            let place = &mut self.page_mut(offset / PAGE)[offset % PAGE..][..bytes.len()];
            replaced.copy_from_slice(place);
            return place.copy_from_slice(bytes);
        }
        self.read(offset, replaced);
        for (number, part) in pieces(offset..offset + bytes.len(), PAGE) {
            let from = &bytes[number * PAGE + part.start - offset..][..part.len()];
            self.page_mut(number)[part].copy_from_slice(from);
        }
    }
}

/// Adds another thread's pages. No byte may have been changed by both from what `original` gives.
#[inline]
pub(crate) fn merge(pages: &mut Pages, other: Pages, original: impl Fn(usize) -> Box<[u8]>) {
    for (number, theirs) in other.into_entries() {
        match pages.slot(number) {
            Some(ours) => {
                for ((ours, theirs), original) in ours.iter_mut().zip(theirs).zip(original(number))
                {
                    *ours ^= theirs ^ original;
                }
            }
            empty => *empty = Some(theirs),
        }
    }
}
