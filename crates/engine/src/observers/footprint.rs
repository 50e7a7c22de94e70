//! Which global memory one thread has read and written, to tell whether two threads have met.
//!
//! Each granule has a bit for a read and one for a write. If two threads have met, the launch runs again on one.

use crate::event::{Batch, Event, Now, Observer};
use crate::fault::Faults;
use crate::job::Job;
use crate::memory::{Paged, pieces};

const WORDS: usize = 64;

/// A bit for each granule: that it was read, and that it was written.
type Page = Box<[[u64; WORDS]; 2]>;

/// For each allocation that the kernel writes: the logarithm of its granule, and its pages.
pub(crate) struct Footprint(Vec<Option<(u32, Paged<Page>)>>);

impl Observer for Footprint {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, _: Now<'_>, _: &mut Faults<'_>) {
        let (batch, writes) = match event {
            Event::Read(batch) => (batch, false),
            Event::Write(batch, _) => (batch, true),
            _ => return,
        };
        if let Some(Some((shift, pages))) = self.0.get_mut(batch.window.region) {
            add(pages, *shift, batch, writes);
        }
    }
}

#[inline]
fn add(pages: &mut Paged<Page>, shift: u32, batch: &Batch, writes: bool) {
    batch.each_run(|bytes| {
        for (number, granules) in pieces(bytes.start >> shift..bytes.end >> shift, 64 * WORDS) {
            let page = pages.slot(number).get_or_insert_with(|| Box::new([[0; WORDS]; 2]));
            for (word, bits) in pieces(granules, 64) {
                page[usize::from(writes)][word] |= u64::MAX >> (64 - bits.len()) << bits.start;
            }
        }
    });
}

impl Footprint {
    pub fn new(job: &Job) -> Self {
        let regions = job.regions().into_iter().take(job.allocations.len());
        Self(
            regions
                .map(|region| region.written.then(|| (region.granule.ilog2(), Paged::default())))
                .collect(),
        )
    }

    /// Whether one of these writes a granule that another accesses.
    #[inline]
    pub fn any_meet(mut footprints: impl Iterator<Item = Self>) -> bool {
        let Some(mut all) = footprints.next() else { return false };
        let mut meet = 0;
        for other in footprints {
            for ((_, ours), (_, theirs)) in
                all.0.iter_mut().flatten().zip(other.0.into_iter().flatten())
            {
                for (number, page) in theirs.into_entries() {
                    let [reads, writes] =
                        &mut **ours.slot(number).get_or_insert_with(|| Box::new([[0; WORDS]; 2]));
                    for word in 0..WORDS {
                        let (read, written) = (page[0][word], page[1][word]);
                        meet |= writes[word] & (read | written) | reads[word] & written;
                        (reads[word], writes[word]) = (reads[word] | read, writes[word] | written);
                    }
                }
            }
        }
        meet != 0
    }
}
