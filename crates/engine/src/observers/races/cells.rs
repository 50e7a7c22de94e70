//! The accesses that are remembered for each granule of a memory.

use std::ops::Range;

use super::order::Order;
use super::stamp::Stamp;
use crate::cube::Agent;
use crate::memory::Paged;
use crate::program::Space;

/// Granules a page. A page holds only the rows of stamps that it has needed.
pub(super) const CELLS: usize = 512;
const MAX_RUNS: usize = 32;

#[derive(Default)]
struct Row(Option<Box<[Stamp; CELLS]>>);

impl Row {
    #[inline(always)]
    fn get(&self, cell: usize) -> Stamp {
        self.0.as_ref().map_or(Stamp::default(), |row| row[cell])
    }

    #[inline(always)]
    fn set(&mut self, cell: usize, stamp: Stamp) {
        match &mut self.0 {
            Some(row) => row[cell] = stamp,
            None if stamp == Stamp::default() => {}
            None => self.0.insert(Box::new([Stamp::default(); CELLS]))[cell] = stamp,
        }
    }
}

/// The latest access of a kind, and one more.
#[derive(Default)]
pub(super) struct Pair([Row; 2]);

impl Pair {
    #[inline(always)]
    pub fn get(&self, cell: usize) -> [Stamp; 2] {
        [self.0[0].get(cell), self.0[1].get(cell)]
    }

    #[inline(always)]
    pub fn set(&mut self, cell: usize, [latest, other]: [Stamp; 2]) {
        self.0[0].set(cell, latest);
        self.0[1].set(cell, other);
    }

    #[inline(always)]
    pub fn add(&mut self, cell: usize, new: Stamp, horizon: &Horizon, order: &mut Order) {
        let [latest, other] = self.get(cell);
        let kept = match (horizon.distance(latest, new, order), horizon.distance(other, new, order))
        {
            (0, 0) => Stamp::default(),
            (near, far) if near < far => other,
            _ => latest,
        };
        self.set(cell, [new, kept]);
    }
}

/// Accesses by consecutive units to consecutive granules.
#[derive(Clone)]
pub(super) struct Run {
    /// The stamp of the first access, and its first granule.
    pub stamp: Stamp,
    pub origin: usize,
    /// The granules of each access.
    pub granules: usize,
    /// The part of it that lies in this page.
    pub cells: Range<usize>,
    pub writes: bool,
}

/// A page starts as a few runs that race with nothing, and is spelled out when that may change.
#[derive(Default)]
pub(super) struct Page {
    pub writes: Pair,
    pub reads: Pair,
    runs: Vec<Run>,
    /// No run goes past this cell.
    end: usize,
    is_spelled: bool,
}

impl Page {
    /// Adds a run of the cube that has run since `resumed`, if it plainly races with nothing here.
    #[inline(always)]
    pub fn add_run(&mut self, run: Run, resumed: u32) -> bool {
        let is_apart = |old: &Run| {
            let is_own = (old.origin, old.granules) == (run.origin, run.granules)
                && old.stamp.same_agent(run.stamp)
                && old.stamp.time() >= resumed;
            old.cells.end <= run.cells.start
                || run.cells.end <= old.cells.start
                || (is_own && !(old.writes && run.writes))
        };
        let fits = !self.is_spelled
            && self.runs.len() < MAX_RUNS
            && (run.cells.start >= self.end || self.runs.iter().all(is_apart));
        if fits {
            self.end = self.end.max(run.cells.end);
            self.runs.push(run);
        }
        fits
    }

    /// Page `number`, with a stamp in each cell that has been touched.
    #[inline(always)]
    pub fn spelled(pages: &mut Paged<Self>, number: usize) -> &mut Self {
        let page = pages.slot(number).get_or_insert_default();
        if !page.is_spelled {
            page.spell(number);
        }
        page
    }

    #[inline(always)]
    pub fn pair(&mut self, writes: bool) -> &mut Pair {
        if writes { &mut self.writes } else { &mut self.reads }
    }

    #[inline]
    fn spell(&mut self, number: usize) {
        self.is_spelled = true;
        for Run { stamp, origin, granules, cells, writes } in std::mem::take(&mut self.runs) {
            let pair = self.pair(writes);
            for cell in cells {
                let access = (number * CELLS + cell - origin) / granules;
                pair.set(cell, [stamp.after(access as u16), Stamp::default()]);
            }
        }
    }
}

/// Which stamps plainly need no check.
pub(super) struct Horizon {
    pub space: Space,
    /// Accesses from the first time up to the second are behind a barrier.
    pub settled: (u32, u32),
}

impl Horizon {
    #[inline(always)]
    pub fn new(space: Space, order: &Order, has_copies: bool) -> Self {
        // Shared memory is new in each cube. A barrier does not complete a copy.
        let settled = match (space, has_copies) {
            (Space::Shared, false) => (0, order.barrier(space)),
            (Space::Shared, true) => (0, order.copies_settled),
            (_, false) => (order.resumed, order.barrier(space)),
            (_, true) => (order.resumed, order.cube_start),
        };
        Self { space, settled }
    }

    #[inline(always)]
    pub fn is_settled(&self, stamp: Stamp) -> bool {
        stamp.time() < self.settled.1 && (stamp.time() >= self.settled.0 || stamp.time() == 0)
    }

    /// How likely `old` is to race with an access that `new` is ordered before. 0 if it cannot.
    #[inline(always)]
    fn distance(&self, old: Stamp, new: Stamp, order: &mut Order) -> u8 {
        if self.is_settled(old) {
            return 0;
        }
        if !order.is_own(old) || matches!(old.agent(), Agent::Copy(_)) {
            return if order.precedes(old, new.agent(), self.space) { 0 } else { 3 };
        }
        match old.same_agent(new) || old.time() < order.barrier(self.space) {
            true => 0,
            false => 1 + u8::from(!order.same_plane(old, new)),
        }
    }
}
