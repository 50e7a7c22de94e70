//! Follows the writes to memory that a launch binds twice.
//!
//! Compilers take two buffers to be apart, and reorder their accesses freely. So a read of what was
//! written through the other buffer is undefined, and so is which of two such writes lasts. A read
//! that comes before the write is taken to be in order, as it is where the value written depends on it.

use crate::event::{Batch, Change};
use crate::fault::{Fault, Faults, Sink};
use crate::job::Job;
use crate::memory::{PAGE, Paged, pieces};
use crate::program::{Flavor, Liberty, Memory, MemoryId, Place, Site};
use crate::taint::{Cause, Taint};

pub(super) struct Aliases<'a> {
    job: &'a Job<'a>,
    /// For each allocation that two buffers share: by byte, one more than the buffer that last changed it.
    writers: Vec<Option<Paged<Box<[u16]>>>>,
    /// In a kernel with atomics, compilers assume nothing of the buffers that it writes.
    has_atomics: bool,
}

impl<'a> Aliases<'a> {
    /// `None` unless a buffer that the kernel writes overlaps another that it uses, or is itself loaded as if it were read-only.
    #[inline]
    pub fn new(job: &'a Job<'a>) -> Option<Self> {
        let has_cache = job.program().liberties.has(Liberty::Aliases);
        let is_cached = |at: usize, memory: &Memory| {
            let is_its =
                |site: &Site| site.place.is_some_and(|it| it.0 == Place::Memory(MemoryId(at)));
            has_cache
                && memory.read
                && job.program().sites.iter().any(|it| it.flavor == Flavor::ReadOnly && is_its(it))
        };
        if !has_cache && job.allocations.len() == job.buffers.len() {
            return None;
        }
        let used = || {
            let all = job.buffers.iter().zip(job.program().buffers()).enumerate();
            all.filter(|(_, (_, memory))| memory.granule > 0)
        };
        let mut writers = Vec::from_iter(job.allocations.iter().map(|_| None));
        for (at, (a, memory)) in used().filter(|(_, (_, memory))| memory.written) {
            let is_shared = used().any(|(other, (b, _))| other != at && a.overlaps(b));
            if is_shared || is_cached(at, memory) {
                writers[a.region] = Some(Paged::default());
            }
        }
        let has_atomics = job.program().buffers().any(|memory| memory.atomic);
        writers.iter().any(Option::is_some).then_some(Self { job, writers, has_atomics })
    }

    /// Whether another buffer has changed any of these bytes.
    #[inline]
    pub fn hides(&self, batch: &Batch, bytes: std::ops::Range<usize>) -> bool {
        let (MemoryId(own), Some(Some(pages))) =
            (batch.memory, self.writers.get(batch.window.region))
        else {
            return false;
        };
        let (program, has_cache) =
            (self.job.program(), self.job.program().liberties.has(Liberty::Aliases));
        let is_kept_apart = match has_cache {
            true => program.sites[batch.site.0].flavor == Flavor::ReadOnly,
            false => !(self.has_atomics && program.memories[own].written),
        };
        let is_other = |any, &writer: &u16| {
            any | (writer != 0) & (has_cache | (usize::from(writer) != own + 1))
        };
        is_kept_apart
            && pieces(bytes, PAGE).any(|(number, part)| {
                pages.get(number).is_some_and(|page| page[part].iter().fold(false, is_other))
            })
    }

    #[inline]
    pub fn write(&mut self, batch: &Batch, Change { old, new }: Change, faults: &mut Faults) {
        if self.writers.get(batch.window.region).is_none_or(Option::is_none) {
            return;
        }
        let size = batch.size;
        batch.each(|access, offset| {
            if old[access * size..][..size] == new[access * size..][..size] {
                return;
            }
            if self.hides(batch, offset..offset + size) {
                let element =
                    self.job.program().sites[batch.site.0].place.map_or(1, |place| place.1);
                let sink = Sink::Store { index: ((offset - batch.window.start) / element) as u64 };
                let taint = Taint::new(Cause::Undefined, batch.site, offset as i64);
                faults.record(batch.site, batch.agent(access), Fault::Marked { taint, sink });
            }
            let Some(pages) = &mut self.writers[batch.window.region] else { return };
            for (number, part) in pieces(offset..offset + size, PAGE) {
                let page = pages.slot(number).get_or_insert_with(|| vec![0; PAGE].into());
                page[part].fill(batch.memory.0 as u16 + 1);
            }
        });
    }
}
