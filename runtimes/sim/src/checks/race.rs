//! The race detector.
//!
//! Each granule of a memory remembers two writes and two reads: the latest, and of the others the
//! one that is hardest to be ordered after: from another cube, else another plane, else another
//! unit. A new access races with one of those unless [`Order`] puts it after. Writes of the value
//! already there join the remembered writes. A write of another value replaces them, and the
//! latest earlier access is kept as a read, which any later write conflicts with.
//!
//! Every race reported is real. With cube barriers and whole-plane barriers, a launch that has a
//! race has one reported, whatever order its units ran in. With `Barrier` objects, fences, or
//! barriers of part of a plane, two remembered accesses can hide a third.
//!
//! Most reads of shared memory come between two barriers with no write. So they are only logged,
//! and the log is applied if a write comes before the next barrier, or else dropped.

use super::{Agent, Fault, Faults, Order, Stamp, Witness};
use crate::program::{Program, Space};

/// Granules a page. A page holds only the rows of stamps that it has needed.
const CELLS: usize = 512;
/// The logged reads at which the log is applied anyway: about 1 MiB.
const MAX_LOGGED: usize = 1 << 17;

/// Accesses of one size by one instruction.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    /// The stamp of agent number 0, and the number of each access's agent.
    pub stamp: Stamp,
    pub agents: Vec<u16>,
    /// The first byte of each access.
    pub offsets: Vec<usize>,
    pub size: usize,
}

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
struct Pair([Row; 2]);

impl Pair {
    #[inline(always)]
    fn get(&self, cell: usize) -> [Stamp; 2] {
        [self.0[0].get(cell), self.0[1].get(cell)]
    }

    #[inline(always)]
    fn set(&mut self, cell: usize, [latest, other]: [Stamp; 2]) {
        self.0[0].set(cell, latest);
        self.0[1].set(cell, other);
    }

    #[inline(always)]
    fn add(&mut self, cell: usize, new: Stamp, horizon: &Horizon, order: &mut Order) {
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

#[derive(Default)]
struct Page {
    writes: Pair,
    reads: Pair,
}

/// Which stamps plainly need no check.
struct Horizon {
    space: Space,
    /// Accesses from the first time up to the second are behind a barrier.
    settled: (u32, u32),
}

impl Horizon {
    fn new(space: Space, order: &Order, has_copies: bool) -> Self {
        // Shared memory is new in each cube. A barrier does not complete a copy.
        let from = if space == Space::Shared { 0 } else { order.cube_start() };
        Self {
            space,
            settled: (from, if has_copies { order.cube_start() } else { order.barrier(space) }),
        }
    }

    #[inline(always)]
    fn is_settled(&self, stamp: Stamp) -> bool {
        stamp.time() < self.settled.1 && (stamp.time() >= self.settled.0 || stamp.time() == 0)
    }

    /// How likely `old` is to race with an access that `new` is ordered before. 0 if it cannot.
    #[inline(always)]
    fn distance(&self, old: Stamp, new: Stamp, order: &mut Order) -> u8 {
        if self.is_settled(old) {
            return 0;
        }
        if old.time() < order.cube_start() || matches!(old.agent(), Agent::Copy(_)) {
            return if order.precedes(old, new.agent(), self.space) { 0 } else { 3 };
        }
        match old.same_agent(new) || old.time() < order.barrier(self.space) {
            true => 0,
            false => 1 + u8::from(!order.same_plane(old, new)),
        }
    }
}

/// What the detector knows of one shared array, or of one allocation that the kernel writes.
pub(crate) struct Shadow {
    space: Space,
    /// The logarithm of the bytes in a granule.
    shift: u32,
    pages: Vec<Page>,
    /// Atomic accesses, kept apart so that they cannot displace a plain one. Empty until the first.
    atomic_pages: Vec<Page>,
    /// The times of the last write, and of the last access by an asynchronous copy.
    last_write: u32,
    last_copy: u32,
    /// Logged reads: the stamp, size and count of each batch, and their agents and offsets.
    logged: Vec<(Stamp, usize, usize)>,
    log: Batch,
}

impl Shadow {
    pub fn new(space: Space, bytes: usize, granule: usize) -> Self {
        let pages =
            std::iter::repeat_with(Page::default).take(bytes.div_ceil(granule * CELLS)).collect();
        Self {
            space,
            shift: granule.ilog2(),
            pages,
            atomic_pages: Vec::new(),
            last_write: 0,
            last_copy: 0,
            logged: Vec::new(),
            log: Batch::default(),
        }
    }

    pub fn granule(&self) -> usize {
        1 << self.shift
    }

    fn horizon(&mut self, batch: &Batch, order: &Order) -> Horizon {
        if matches!(batch.stamp.agent(), Agent::Copy(_)) {
            self.last_copy = batch.stamp.time();
        }
        Horizon::new(self.space, order, self.last_copy >= order.cube_start())
    }

    /// Calls `visit` with the page, cell, stamp and byte of each granule of each access.
    #[inline(always)]
    fn each_granule(
        &mut self,
        (stamp, size): (Stamp, usize),
        agents: &[u16],
        offsets: &[usize],
        mut visit: impl FnMut(&mut Page, usize, Stamp, usize),
    ) {
        let granules = size >> self.shift;
        for (&agent, &offset) in agents.iter().zip(offsets) {
            let first = offset >> self.shift;
            for granule in first..first + granules {
                visit(
                    &mut self.pages[granule / CELLS],
                    granule % CELLS,
                    stamp.numbered(agent),
                    granule << self.shift,
                );
            }
        }
    }

    pub fn read(
        &mut self,
        batch: &Batch,
        order: &mut Order,
        program: &Program,
        faults: &mut Faults,
    ) {
        let horizon = self.horizon(batch, order);
        if self.check_atomics(batch, &horizon, order, program, faults) {
            return;
        }
        let logs = self.space == Space::Shared && self.last_copy != batch.stamp.time();
        if !logs || self.last_write >= horizon.settled.1 {
            self.each_granule(
                (batch.stamp, batch.size),
                &batch.agents,
                &batch.offsets,
                |page, cell, stamp, byte| {
                    for write in page
                        .writes
                        .get(cell)
                        .into_iter()
                        .filter(|&write| !horizon.is_settled(write))
                    {
                        check(write, stamp, byte, false, horizon.space, order, program, faults);
                    }
                    if !logs {
                        page.reads.add(cell, stamp, &horizon, order);
                    }
                },
            );
        }
        if logs {
            if self.log.agents.len() > MAX_LOGGED || self.is_log_stale(order) {
                self.apply_log(&horizon, order);
            }
            self.logged.push((batch.stamp, batch.size, batch.agents.len()));
            self.log.agents.extend_from_slice(&batch.agents);
            self.log.offsets.extend_from_slice(&batch.offsets);
        }
    }

    /// Checks plain accesses against the atomic ones, or the reverse. Atomic ones are remembered
    /// here, and give `true`: nothing more needs doing.
    fn check_atomics(
        &mut self,
        batch: &Batch,
        horizon: &Horizon,
        order: &mut Order,
        program: &Program,
        faults: &mut Faults,
    ) -> bool {
        let action = program.sites[batch.stamp.site().0].action;
        if action.is_atomic() {
            self.apply_log(horizon, order);
            self.atomic_pages.resize_with(self.pages.len(), Page::default);
        } else if self.atomic_pages.is_empty() {
            return false;
        }
        for (&agent, &offset) in batch.agents.iter().zip(&batch.offsets) {
            let stamp = batch.stamp.numbered(agent);
            for granule in offset >> self.shift..(offset + batch.size) >> self.shift {
                let (page, cell) = (granule / CELLS, granule % CELLS);
                let other =
                    if action.is_atomic() { &self.pages[page] } else { &self.atomic_pages[page] };
                let reads = other.reads.get(cell).into_iter().filter(|_| action.writes());
                for old in reads.chain(other.writes.get(cell)) {
                    check(
                        old,
                        stamp,
                        granule << self.shift,
                        false,
                        self.space,
                        order,
                        program,
                        faults,
                    );
                }
                if action.is_atomic() {
                    let own = &mut self.atomic_pages[page];
                    if action.writes() { &mut own.writes } else { &mut own.reads }
                        .add(cell, stamp, horizon, order);
                }
            }
        }
        action.is_atomic()
    }

    fn is_log_stale(&self, order: &Order) -> bool {
        self.logged.last().is_some_and(|(stamp, ..)| stamp.time() < order.barrier(Space::Shared))
    }

    fn apply_log(&mut self, horizon: &Horizon, order: &mut Order) {
        if self.is_log_stale(order) {
            self.logged.clear();
        }
        let (mut logged, mut log) =
            (std::mem::take(&mut self.logged), std::mem::take(&mut self.log));
        let mut start = 0;
        for (stamp, size, count) in logged.drain(..) {
            let (agents, offsets) = (&log.agents[start..][..count], &log.offsets[start..][..count]);
            self.each_granule((stamp, size), agents, offsets, |page, cell, stamp, _| {
                page.reads.add(cell, stamp, horizon, order)
            });
            start += count;
        }
        log.agents.clear();
        log.offsets.clear();
        (self.logged, self.log) = (logged, log);
    }

    /// `changed` says for each granule of each access whether its value changed. Unless
    /// `strict`, writes of one value do not race each other.
    pub fn write(
        &mut self,
        batch: &Batch,
        changed: &[bool],
        strict: bool,
        order: &mut Order,
        program: &Program,
        faults: &mut Faults,
    ) {
        let horizon = self.horizon(batch, order);
        if self.check_atomics(batch, &horizon, order, program, faults) {
            return;
        }
        self.apply_log(&horizon, order);
        self.last_write = batch.stamp.time();
        let mut changed = changed.iter();
        self.each_granule(
            (batch.stamp, batch.size),
            &batch.agents,
            &batch.offsets,
            |page, cell, stamp, byte| {
                let changed = *changed.next().expect("a flag for each granule");
                let ([read, other_read], [write, other_write]) =
                    (page.reads.get(cell), page.writes.get(cell));
                let earlier = [read, other_read, write, other_write];
                // A barrier settles nothing for other cubes, so they must learn of a replaced value.
                let is_news =
                    horizon.space == Space::Global && changed && write != Stamp::default();
                if !is_news && earlier.iter().all(|&old| horizon.is_settled(old)) {
                    return page.writes.set(cell, [stamp, Stamp::default()]);
                }
                for (at, old) in
                    earlier.into_iter().enumerate().filter(|&(_, old)| !horizon.is_settled(old))
                {
                    let same_value = at >= 2 && !changed;
                    if strict || !same_value {
                        check(old, stamp, byte, same_value, horizon.space, order, program, faults);
                    }
                }
                if !changed {
                    return page.writes.add(cell, stamp, &horizon, order);
                }
                let latest = earlier
                    .into_iter()
                    .max_by_key(|old| (old.time(), old.same_agent(stamp)))
                    .unwrap_or_default();
                page.reads.set(cell, [latest, Stamp::default()]);
                page.writes.set(cell, [stamp, Stamp::default()]);
            },
        );
    }

    /// Whether one of these writes a granule that another accesses. They shadow one allocation for
    /// different threads.
    pub fn any_meet(shadows: &[&Self]) -> bool {
        let used = |page: &&Page| page.writes.0[0].0.is_some() || page.reads.0[0].0.is_some();
        (0..shadows[0].pages.len()).any(|number| {
            let pages: Vec<&Page> =
                shadows.iter().map(|shadow| &shadow.pages[number]).filter(used).collect();
            pages.len() > 1
                && (0..CELLS).any(|cell| {
                    let holds = |pair: &Pair| pair.0[0].get(cell) != Stamp::default();
                    pages.iter().any(|page| holds(&page.writes))
                        && pages
                            .iter()
                            .filter(|page| holds(&page.writes) || holds(&page.reads))
                            .count()
                            > 1
                })
        })
    }
}

#[allow(clippy::too_many_arguments)]
#[inline]
fn check(
    earlier: Stamp,
    later: Stamp,
    byte: usize,
    same_value: bool,
    space: Space,
    order: &mut Order,
    program: &Program,
    faults: &mut Faults,
) {
    if order.precedes(earlier, later.agent(), space) {
        return;
    }
    let [earlier, later] = [earlier, later].map(|stamp| Witness {
        site: stamp.site(),
        agent: stamp.agent(),
        cube: order.cube_at(stamp.time()).1,
    });
    faults.record(program, later, Fault::Race { earlier, byte, same_value });
}
