//! The race checker's view of one memory.
//!
//! Each granule of a memory remembers two writes and two reads: the latest, and of the others the
//! one that is hardest to be ordered after: from another cube, else another plane, else another
//! unit. A new access races with one of those unless [`Order`] puts it after. Writes of the value
//! already there join the remembered writes. A write of another value replaces them, and the
//! latest earlier access is kept as a read, which any later write conflicts with.
//!
//! Every race reported is real. With cube barriers and whole-plane barriers, a launch that has a
//! race has one reported, whatever order its units ran in. With barrier objects, fences, or
//! barriers of part of a plane, two remembered accesses can hide a third.
//!
//! Batches that plainly race with nothing are held whole: in a [`Log`] for shared memory, and as
//! [`Run`]s for global memory.

use std::collections::HashMap;

use super::cells::{CELLS, Horizon, Page, Run};
use super::fresh::Fresh;
use super::log::Log;
use super::order::Order;
use super::stamp::Stamp;
use crate::cube::{Agent, AgentKind};
use crate::doubts::{Doubted, MAX_DOUBTS};
use crate::event::{Batch, Change, Places};
use crate::fault::{Fault, Faults};
use crate::memory::{Paged, pieces, sized};
use crate::program::{Action, Flavor, Liberty, Space};

/// A run of fewer granules is quicker to enter one by one.
const MIN_RUN: usize = 8;

/// Decides whether two accesses race, and records it.
pub(super) struct Judge<'a, 'b> {
    pub order: &'a mut Order,
    pub faults: &'a mut Faults<'b>,
}

impl Judge<'_, '_> {
    #[inline]
    fn check(&mut self, earlier: Stamp, later: Stamp, byte: usize, same_value: bool, space: Space) {
        if !self.order.precedes(earlier, later.agent(), space)
            && !self.is_permitted(earlier, later, space)
        {
            self.race([earlier, later], byte, same_value);
        }
    }

    /// Whether one of the program's liberties makes two unordered accesses harmless.
    #[inline]
    fn is_permitted(&self, earlier: Stamp, later: Stamp, space: Space) -> bool {
        let program = self.faults.program();
        if space == Space::Shared {
            return program.liberties.has(Liberty::Replicas) && earlier.is_beside(later);
        }
        program.liberties.has(Liberty::Convergent)
            && self.is_a_load(earlier)
            && self.order.is_own(earlier)
            && self.order.same_plane(earlier, later)
    }

    #[inline]
    fn is_a_load(&self, access: Stamp) -> bool {
        self.faults.program().sites[access.site().0].action == Action::Read
            && matches!(access.agent(), Agent::Unit(_))
    }

    /// Records a race, unless it is of a load that can be doubted.
    #[cold]
    #[inline]
    fn race(&mut self, stamps: [Stamp; 2], byte: usize, same_value: bool) {
        let ([earlier, later], program) =
            (stamps.map(|it| self.order.witness(it)), self.faults.program());
        let fault = Fault::Race { earlier, byte, same_value };
        let load = stamps
            .into_iter()
            .find(|&it| self.is_a_load(it))
            .filter(|_| program.liberties.has(Liberty::RacyLoads));
        let key = (earlier.site.0, later.site.0, earlier.cube == later.cube);
        if !load
            .is_some_and(|load| self.faults.doubts.add((load.bits(), byte), key, (later, fault)))
        {
            self.faults.record(later.site, later.agent, fault);
        }
    }
}

/// A batch as it is checked.
struct Access<'a> {
    batch: &'a Batch<'a>,
    /// The stamp of its agent number 0.
    stamp: Stamp,
    /// Which stamps it need not be checked against.
    horizon: Horizon,
}

/// What is known of one shared array, or of one allocation that the kernel writes.
#[derive(Default)]
pub(super) struct Shadow {
    space: Space,
    /// The logarithm of the bytes in a granule.
    shift: u32,
    pages: Paged<Page>,
    /// Atomic accesses, kept apart so that they cannot displace a plain one.
    atomic_pages: Paged<Page>,
    /// The last times that the pages took any access, a write, and an asynchronous copy's access.
    last_access: u32,
    last_write: u32,
    last_copy: u32,
    log: Log,
    /// Where the pages of shared memory have taken writes that may not be settled.
    fresh: Fresh,
    /// For each granule that has a doubted load, by its byte: all other loads since the last write, and their count.
    readers: HashMap<usize, Vec<Stamp>>,
    reader_count: usize,
}

impl Shadow {
    pub fn new(space: Space, granule: usize) -> Self {
        Self { space, shift: granule.ilog2(), ..Self::default() }
    }

    #[inline(always)]
    fn begin<'a>(&mut self, batch: &'a Batch<'a>, order: &Order) -> Access<'a> {
        if batch.kind == AgentKind::Copy {
            self.last_copy = order.now;
        }
        self.log.forget_before(order.barrier(Space::Shared));
        let horizon = Horizon::new(self.space, order, self.last_copy >= order.cube_start);
        Access { batch, stamp: Stamp::new(order.now, batch.kind, batch.site), horizon }
    }

    /// Calls `visit` with the page, cell, stamp and byte of each granule of each access, and its
    /// place in the batch's bytes. Granules that can be added as runs are left out.
    #[inline(always)]
    fn each_granule(
        &mut self,
        &Access { batch, stamp, .. }: &Access,
        writes: bool,
        resumed: u32,
        mut visit: impl FnMut(&mut Page, usize, Stamp, usize, usize),
    ) {
        let (shift, granules) = (self.shift, batch.size >> self.shift);
        let may_run = self.space != Space::Shared && self.atomic_pages.is_empty();
        let Some(lattice) =
            batch.solid().filter(|lattice| may_run && lattice.width * granules >= MIN_RUN)
        else {
            return batch.each(
                #[inline(always)]
                |access, offset| {
                    let (first, stamp) = (offset >> shift, stamp.after(batch.agents[access]));
                    for (number, cells) in pieces(first..first + granules, CELLS) {
                        let page = Page::spelled(&mut self.pages, number);
                        for cell in cells {
                            let byte = (number * CELLS + cell) << shift;
                            visit(
                                page,
                                cell,
                                stamp,
                                byte,
                                access * batch.size + byte - (first << shift),
                            );
                        }
                    }
                },
            );
        };
        for line in 0..lattice.lines {
            let (first, origin) =
                (line * lattice.width, (lattice.start + line * lattice.down) >> shift);
            let stamp = stamp.after(batch.agents[first]);
            for (number, cells) in pieces(origin..origin + lattice.width * granules, CELLS) {
                let run = Run { stamp, origin, granules, cells: cells.clone(), writes };
                if self.pages.slot(number).get_or_insert_default().add_run(run, resumed) {
                    continue;
                }
                let page = Page::spelled(&mut self.pages, number);
                for cell in cells {
                    let (granule, past) = (number * CELLS + cell, number * CELLS + cell - origin);
                    let access = if granules == 1 { past } else { past / granules };
                    visit(
                        page,
                        cell,
                        stamp.after(access as u16),
                        granule << shift,
                        first * batch.size + (past << shift),
                    );
                }
            }
        }
    }

    /// Unless it `may_log`, the read is entered granule by granule at once.
    #[inline(always)]
    pub fn read(&mut self, batch: &Batch, may_log: bool, judge: &mut Judge) {
        let access = self.begin(batch, judge.order);
        let logs = may_log && self.space == Space::Shared && batch.kind != AgentKind::Copy;
        let is_quiet = self.last_write < access.horizon.settled.1 && self.atomic_pages.is_empty();
        if !(logs && is_quiet && self.log.admits_read(batch)) {
            self.check_read(&access, logs, judge);
        }
        if logs {
            self.log.push(access.stamp, batch, false);
        }
    }

    /// The same for a launch that has doubts. It leaves out each access that is doubted, and adds that to `doubted`.
    #[inline]
    pub fn read_doubting(&mut self, batch: &Batch, doubted: &mut Vec<Doubted>, judge: &mut Judge) {
        let (stamp, granule) =
            (Stamp::new(judge.order.now, batch.kind, batch.site), 1 << self.shift);
        let (mut agents, mut offsets) = (Vec::new(), Vec::new());
        batch.each(|access, offset| {
            let (agent, before) = (batch.agents[access], doubted.len());
            doubted.extend((0..batch.size).step_by(granule).filter_map(|part| {
                let race = judge.faults.doubts.of((stamp.after(agent).bits(), offset + part))?;
                Some(Doubted { unit: agent.into(), bytes: part..part + granule, race })
            }));
            if doubted.len() == before {
                agents.push(agent);
                offsets.push(offset);
                for byte in (offset..offset + batch.size).step_by(granule) {
                    if judge.faults.doubts.has_byte(byte) && self.reader_count < MAX_DOUBTS {
                        self.readers.entry(byte).or_default().push(stamp.after(agent));
                        self.reader_count += 1;
                    }
                }
            }
        });
        self.read(
            &Batch { agents: &agents, places: Places::Listed(&offsets), ..batch.clone() },
            false,
            judge,
        );
    }

    /// Checks a read against the writes, and enters it unless the caller `logs` it.
    #[inline]
    fn check_read(&mut self, access: &Access, logs: bool, judge: &mut Judge) {
        let horizon = &access.horizon;
        self.check_across(access, false, false, judge);
        if !(logs && self.log.admits_read(access.batch)) {
            self.enter_log(horizon, judge.order);
        }
        if !logs {
            self.last_access = judge.order.now;
        } else if self.last_write < horizon.settled.1
            || !self.fresh.meets(&access.batch.extent, judge.order)
        {
            return;
        }
        self.each_granule(
            access,
            false,
            judge.order.resumed,
            #[inline(always)]
            |page, cell, stamp, byte, _| {
                for write in page.writes.get(cell) {
                    if !horizon.is_settled(write) {
                        judge.check(write, stamp, byte, false, horizon.space);
                    }
                }
                if !logs {
                    page.reads.add(cell, stamp, horizon, judge.order);
                }
            },
        );
    }

    /// Unless `strict`, writes of one value do not race each other.
    #[inline(always)]
    pub fn write(&mut self, batch: &Batch, change: Change, strict: bool, judge: &mut Judge) {
        let access = self.begin(batch, judge.order);
        let is_quiet = self.last_access < access.horizon.settled.1 && self.atomic_pages.is_empty();
        match self.space == Space::Shared && is_quiet && self.log.admits_write(batch) {
            true => self.log.push(access.stamp, batch, true),
            false => self.enter_write(&access, change, strict, judge),
        }
    }

    #[inline]
    fn enter_write(&mut self, access: &Access, change: Change, strict: bool, judge: &mut Judge) {
        let horizon = &access.horizon;
        self.check_across(access, false, true, judge);
        self.check_readers(access, judge);
        if !self.log.is_apart(access.batch) {
            self.enter_log(horizon, judge.order);
        }
        if self.space == Space::Shared {
            self.fresh.add(access.batch.extent.clone(), access.batch.kind, judge.order);
        }
        (self.last_access, self.last_write) = (judge.order.now, judge.order.now);
        let size = 1 << self.shift;
        self.each_granule(
            access,
            true,
            judge.order.resumed,
            #[inline(always)]
            |page, cell, stamp, byte, at| {
                let changed =
                    sized!(size => change.old[at..][..size] != change.new[at..][..size]; 2 4 16);
                let ([read, other_read], [write, other_write]) =
                    (page.reads.get(cell), page.writes.get(cell));
                let earlier = [read, other_read, write, other_write];
                // A barrier orders nothing for other cubes, so a replaced global write must be remembered for them.
                let is_news =
                    horizon.space != Space::Shared && changed && write != Stamp::default();
                if !is_news && earlier.iter().all(|&old| horizon.is_settled(old)) {
                    return page.writes.set(cell, [stamp, Stamp::default()]);
                }
                // Two units that each load a place and store to it lose an update, even if their plane is convergent.
                let is_a_rival = write.is_beside(stamp) && !write.same_agent(stamp);
                for (at, old) in
                    earlier.into_iter().enumerate().filter(|&(_, old)| !horizon.is_settled(old))
                {
                    let same_value = at >= 2 && !changed;
                    if is_a_rival
                        && !same_value
                        && !judge.order.precedes(old, stamp.agent(), horizon.space)
                        && horizon.space != Space::Shared
                    {
                        judge.race([old, stamp], byte, false);
                    } else if strict || !same_value {
                        judge.check(old, stamp, byte, same_value, horizon.space);
                    }
                }
                if !changed {
                    return page.writes.add(cell, stamp, horizon, judge.order);
                }
                let latest =
                    earlier.into_iter().max_by_key(|old| (old.time(), old.same_agent(stamp)));
                page.reads.set(cell, [latest.unwrap_or_default(), Stamp::default()]);
                page.writes.set(cell, [stamp, Stamp::default()]);
            },
        );
    }

    #[inline]
    pub fn atomic(&mut self, batch: &Batch, writes: bool, judge: &mut Judge) {
        let access = self.begin(batch, judge.order);
        self.enter_log(&access.horizon, judge.order);
        self.check_across(&access, true, writes, judge);
        if writes {
            self.check_readers(&access, judge);
        }
    }

    /// Checks a write against all the loads that are kept of its granules. Hundreds of units may have loaded one, and its cell holds two.
    #[inline]
    fn check_readers(&mut self, Access { batch, stamp, .. }: &Access, judge: &mut Judge) {
        if self.reader_count == 0 {
            return;
        }
        batch.each(|access, offset| {
            for byte in (offset..offset + batch.size).step_by(1 << self.shift) {
                for reader in self.readers.remove(&byte).unwrap_or_default() {
                    self.reader_count -= 1;
                    judge.check(reader, stamp.after(batch.agents[access]), byte, false, self.space);
                }
            }
        });
    }

    /// These atomics took tickets that decide what their units do. Each has seen every earlier update of its place, so a plain access that
    /// follows it follows those too. The last block to arrive resets its counter in that way.
    #[inline]
    pub fn forget_earlier_updates(&mut self, batch: &Batch) {
        batch.each(|_, offset| {
            for granule in offset >> self.shift..(offset + batch.size) >> self.shift {
                let (page, cell) =
                    (Page::spelled(&mut self.atomic_pages, granule / CELLS), granule % CELLS);
                let [latest, _] = page.writes.get(cell);
                page.writes.set(cell, [latest, Stamp::default()]);
            }
        });
    }

    /// Checks plain accesses against the atomic ones, or the reverse. It remembers atomic ones.
    #[inline]
    fn check_across(&mut self, access: &Access, is_atomic: bool, writes: bool, judge: &mut Judge) {
        let Access { batch, stamp, horizon } = access;
        if !is_atomic && self.atomic_pages.is_empty() {
            return;
        }
        batch.each(|access, offset| {
            let stamp = stamp.after(batch.agents[access]);
            for granule in offset >> self.shift..(offset + batch.size) >> self.shift {
                let (number, cell) = (granule / CELLS, granule % CELLS);
                let other = Page::spelled(
                    if is_atomic { &mut self.pages } else { &mut self.atomic_pages },
                    number,
                );
                let reads = other.reads.get(cell).into_iter().filter(|_| writes);
                for old in
                    reads.chain(other.writes.get(cell)).filter(|&old| !horizon.is_settled(old))
                {
                    judge.check(old, stamp, granule << self.shift, false, self.space);
                }
                if is_atomic {
                    let own = Page::spelled(&mut self.atomic_pages, number);
                    let reads = own.reads.get(cell).into_iter().filter(|_| writes);
                    for old in
                        reads.chain(own.writes.get(cell)).filter(|&old| !horizon.is_settled(old))
                    {
                        let is_scoped = |it: Stamp| {
                            judge.faults.program().sites[it.site().0].flavor == Flavor::CubeScoped
                        };
                        if (is_scoped(old) || is_scoped(stamp)) && !judge.order.is_own(old) {
                            judge.check(old, stamp, granule << self.shift, false, self.space);
                        }
                    }
                    own.pair(writes).add(cell, stamp, horizon, judge.order);
                }
            }
        });
    }

    #[inline]
    fn enter_log(&mut self, horizon: &Horizon, order: &mut Order) {
        if self.log.is_empty() {
            return;
        }
        self.log.written().for_each(|bytes| self.fresh.add(bytes, AgentKind::Unit, order));
        self.last_access = order.now;
        self.log.drain(|writes, stamp, bytes| {
            for granule in bytes.start >> self.shift..bytes.end >> self.shift {
                let (page, cell) =
                    (Page::spelled(&mut self.pages, granule / CELLS), granule % CELLS);
                if writes {
                    self.last_write = order.now;
                    page.writes.set(cell, [stamp, Stamp::default()]);
                } else {
                    page.reads.add(cell, stamp, horizon, order);
                }
            }
        });
    }
}
