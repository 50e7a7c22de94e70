//! The accesses to a shared array since the last cube barrier, held back as whole batches.
//!
//! Between two barriers, most kernels only read an array, or each unit touches places of its own.
//! The shapes of the batches show that, and the next barrier then makes them all irrelevant. Only
//! when two batches may conflict is the log entered granule by granule.

use std::ops::Range;

use super::stamp::Stamp;
use crate::event::{Batch, Lattice, Places};

/// The entries and listed accesses at which the log is entered anyway: about 1 MiB.
const MAX_LOGGED: usize = 1 << 17;
/// The writes that it holds. Each read is compared with all of them.
const MAX_WRITES: usize = 16;

enum Shape {
    /// Consecutive units, from that of the entry's stamp.
    Even(Lattice),
    Listed(Range<usize>),
}

struct Entry {
    stamp: Stamp,
    size: usize,
    extent: Range<usize>,
    shape: Shape,
}

impl Entry {
    /// Whether no byte is in both, or each such byte is one unit's alone.
    #[inline(always)]
    fn is_apart(&self, batch: &Batch, may_repeat: bool) -> bool {
        let is_repeated = || match (&self.shape, batch.places) {
            (Shape::Even(ours), Places::Even(theirs)) => {
                *ours == theirs && self.size == batch.size && self.stamp.number() == batch.agents[0]
            }
            _ => false,
        };
        self.extent.end <= batch.extent.start
            || batch.extent.end <= self.extent.start
            || (may_repeat && is_repeated())
    }
}

#[derive(Default)]
pub(super) struct Log {
    /// The time of the latest entry.
    time: u32,
    reads: Vec<Entry>,
    writes: Vec<Entry>,
    /// The agent and the first byte of each listed access.
    agents: Vec<u16>,
    listed: Vec<usize>,
}

impl Log {
    /// Drops the entries if they all came before this time.
    #[inline(always)]
    pub fn forget_before(&mut self, barrier: u32) {
        if self.time < barrier {
            self.clear();
        }
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.reads.clear();
        self.writes.clear();
        self.agents.clear();
        self.listed.clear();
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.reads.is_empty() && self.writes.is_empty()
    }

    /// Whether no entry can have a byte of this batch.
    #[inline]
    pub fn is_apart(&self, batch: &Batch) -> bool {
        self.reads.iter().chain(&self.writes).all(|entry| entry.is_apart(batch, false))
    }

    /// No write lies outside these bytes.
    #[inline]
    pub fn written(&self) -> impl Iterator<Item = Range<usize>> {
        self.writes.iter().map(|write| write.extent.clone())
    }

    /// Whether a read can join the log, as it races with nothing there.
    #[inline(always)]
    pub fn admits_read(&self, batch: &Batch) -> bool {
        8 * self.reads.len() + self.listed.len() < MAX_LOGGED
            && self.writes.iter().all(|write| write.is_apart(batch, true))
    }

    /// Whether a write can join the log. One over another cannot: their values decide if they race, and the log keeps none.
    #[inline(always)]
    pub fn admits_write(&self, batch: &Batch) -> bool {
        matches!(batch.places, Places::Even(lattice) if lattice.keeps_apart(batch.size))
            && self.writes.len() < MAX_WRITES
            && self.writes.iter().all(|write| write.is_apart(batch, false))
            && self.reads.iter().all(|read| read.is_apart(batch, true))
    }

    /// `stamp` is that of agent number 0.
    #[inline(always)]
    pub fn push(&mut self, stamp: Stamp, batch: &Batch, writes: bool) {
        let (stamp, shape) = match batch.places {
            Places::Even(lattice) => (stamp.after(batch.agents[0]), Shape::Even(lattice)),
            Places::Listed(offsets) => {
                let start = self.listed.len();
                self.agents.extend_from_slice(batch.agents);
                self.listed.extend_from_slice(offsets);
                (stamp, Shape::Listed(start..self.listed.len()))
            }
        };
        self.time = stamp.time();
        let entry = Entry { stamp, size: batch.size, extent: batch.extent.clone(), shape };
        if writes { &mut self.writes } else { &mut self.reads }.push(entry);
    }

    /// Empties the log. Calls `visit` with whether each access writes, its stamp and its bytes.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(bool, Stamp, Range<usize>)) {
        for (writes, entries) in [(true, &self.writes), (false, &self.reads)] {
            for &Entry { stamp, size, ref shape, .. } in entries {
                let mut visit = |number: u16, offset: usize| {
                    visit(writes, stamp.after(number), offset..offset + size)
                };
                match shape {
                    Shape::Listed(range) => {
                        range.clone().for_each(|at| visit(self.agents[at], self.listed[at]))
                    }
                    Shape::Even(lattice) => {
                        lattice.each(|access, offset| visit(access as u16, offset))
                    }
                }
            }
        }
        self.clear();
    }
}
