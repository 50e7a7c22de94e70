//! Happens-before: whether an earlier access is ordered before a later one.
//!
//! Time counts synchronising events, and runs on from cube to cube. An access is ordered before
//! another if the same unit made both, or a cube barrier lies between them, or the later unit has
//! heard from the earlier one since: through a plane barrier or a barrier object, as a vector clock
//! records. Between cubes only [`Fences`] order anything. Units of a plane are never assumed to
//! run in lockstep.
//!
//! The relation is Lamport's ("Time, Clocks, and the Ordering of Events in a Distributed System", 1978). As in FastTrack
//! (Flanagan and Freund, 2009), an access keeps one time and not a whole clock. Only the synchronisation of this run counts.

use std::sync::Arc;

use super::clock::Clock;
use super::fences::Fences;
use super::stamp::Stamp;
use super::timeline::Timeline;
use crate::cube::{Active, Agent};
use crate::fault::Witness;
use crate::job::Job;
use crate::program::Space;
use crate::schedule::CubeOrder;

/// An asynchronous copy. Once complete, it counts as made by a clock's entry at a time.
struct PendingCopy {
    started: u32,
    completed: Option<(usize, u32)>,
}

/// The copies that one unit has started.
#[derive(Default)]
struct Copies {
    all: Vec<PendingCopy>,
    /// How many of the first were complete at the last barrier.
    settled: usize,
}

#[derive(Default)]
pub(super) struct Order {
    pub now: u32,
    pub units: usize,
    plane_size: usize,
    timeline: Timeline,
    cubes: CubeOrder,
    turn: u64,
    pub cube_start: u32,
    /// No other cube has run since this time, so every later access is this cube's.
    pub resumed: u32,
    /// The time of the last cube barrier that ordered shared memory, global memory, and textures.
    shared_barrier: u32,
    global_barrier: u32,
    texture_barrier: u32,
    /// What each unit has heard. Units that synchronised together share one clock.
    heard: Vec<Option<Arc<Clock>>>,
    /// Whether what a unit has heard orders global memory too.
    hears_global: bool,
    /// By plane, when its units last met, in a program that is [convergent](crate::program::Liberty::Convergent).
    met: Vec<u32>,
    copies: Vec<Copies>,
    /// Each copy that started before this time was complete at the last barrier that ordered shared memory.
    pub copies_settled: u32,
    pub fences: Option<Fences>,
    /// The time of the last barrier that gave every unit what the cube had acquired from others.
    informed: u32,
    /// The entry in clocks that holds the same for single units. It is the last before those of barrier objects.
    informed_entry: usize,
}

impl Order {
    #[inline]
    pub fn new(job: &Job) -> Self {
        let fences = job.program().fences && job.hardware.orders_cubes;
        Self {
            units: job.program().units(),
            plane_size: job.hardware.plane_size,
            cubes: job.cube_order(),
            hears_global: job.hardware.plane_barrier_orders_global
                || !job.executable.has_plane_barriers,
            fences: fences.then(Fences::default),
            informed_entry: job.program().units()
                + job.program().units().div_ceil(job.hardware.plane_size),
            ..Self::default()
        }
    }

    #[inline]
    pub fn tick(&mut self) -> u32 {
        self.now = self.now.checked_add(1).expect("a launch has fewer than 2³² cubes and barriers");
        self.now
    }

    #[inline]
    pub fn begin_cube(&mut self, turn: u64) {
        self.cube_start = self.tick();
        (self.turn, self.resumed) = (turn, self.now);
        [self.shared_barrier, self.global_barrier, self.texture_barrier] = [self.now; 3];
        self.timeline.begin(self.now, turn);
        self.heard.clear();
        self.copies.iter_mut().for_each(|copies| (copies.settled, _) = (0, copies.all.clear()));
        self.copies_settled = self.now;
        if let Some(fences) = &mut self.fences {
            fences.begin_cube(turn, self.now);
        }
    }

    /// Goes on with this cube, at the time that another has reached.
    #[inline]
    pub fn take_over(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.timeline, &mut other.timeline);
        self.now = other.now;
        self.resumed = self.tick();
        self.timeline.begin(self.now, self.turn);
        if let (Some(fences), Some(other)) = (&mut self.fences, &mut other.fences) {
            fences.take_over(other);
        }
    }

    /// The time before which this cube's accesses to `space`, copies aside, are ordered for all.
    #[inline(always)]
    pub fn barrier(&self, space: Space) -> u32 {
        match space {
            Space::Shared => self.shared_barrier,
            Space::Global => self.global_barrier,
            Space::Texture => self.texture_barrier,
        }
    }

    #[inline(always)]
    pub fn same_plane(&self, a: Stamp, b: Stamp) -> bool {
        // The size is a power of two.
        (a.agent().unit(self.plane_size) ^ b.agent().unit(self.plane_size)) < self.plane_size
    }

    #[inline]
    fn entry(&self, agent: Agent) -> usize {
        match agent {
            Agent::Unit(unit) | Agent::Copy(unit) => unit,
            Agent::Plane(plane) => self.units + plane,
        }
    }

    /// Whether the running cube made this access.
    #[inline]
    pub fn is_own(&self, access: Stamp) -> bool {
        access.time() >= self.resumed
            || access.time() >= self.cube_start && self.timeline.turn_at(access.time()) == self.turn
    }

    /// Who made an access, and where.
    #[inline]
    pub fn witness(&self, access: Stamp) -> Witness {
        let cube = self.cubes.cube(self.timeline.turn_at(access.time()));
        Witness { site: access.site(), agent: access.agent(), cube }
    }

    /// Whether `earlier` is ordered before an access that `later` makes now.
    #[inline]
    pub fn precedes(&mut self, earlier: Stamp, later: Agent, space: Space) -> bool {
        if !self.is_own(earlier) {
            if space == Space::Shared || earlier.time() == 0 {
                return true;
            }
            let Some(fences) = &mut self.fences else { return false };
            let access = (earlier.agent().unit(self.plane_size), earlier.time());
            let acquired = fences.acquired_at(self.timeline.turn_at(earlier.time()), access);
            let heard = self
                .heard_by(later.unit(self.plane_size))
                .map_or(0, |clock| clock.get(self.informed_entry));
            return acquired.is_some_and(|time| time <= self.informed.max(heard));
        }
        let (entry, time) = match earlier.agent() {
            Agent::Copy(unit) => {
                let copies = &self.copies[unit].all;
                match copies[copies.partition_point(|copy| copy.started < earlier.time())].completed
                {
                    Some(completed) => completed,
                    // The two halves of one copy do not race each other.
                    None => return later == Agent::Copy(unit) && earlier.time() == self.now,
                }
            }
            agent => (self.entry(agent), earlier.time()),
        };
        let heard = || {
            self.heard
                .get(later.unit(self.plane_size))
                .and_then(Option::as_ref)
                .filter(|_| self.hears_global || space == Space::Shared)
                .map_or(0, |clock| clock.get(entry))
        };
        let plane = later.unit(self.plane_size) / self.plane_size;
        let have_met = || {
            space == Space::Global
                && entry / self.plane_size == plane
                && self.met.get(plane).is_some_and(|&met| time < met)
        };
        time < self.barrier(space) || entry == self.entry(later) || time < heard() || have_met()
    }

    /// Notes that the units of each whole plane among these have met.
    #[inline]
    pub fn converge(&mut self, active: &Active) {
        self.met.resize(self.units / self.plane_size, 0);
        let (now, size) = (self.tick(), self.plane_size);
        if active.dense && active.span == (0..self.units) {
            return self.met.fill(now);
        }
        active
            .planes(size)
            .filter(|units| units.len() == size)
            .for_each(|units| self.met[usize::from(units[0]) / size] = now);
    }

    #[inline]
    pub fn cube_barrier(&mut self, orders_global: bool) {
        self.shared_barrier = self.tick();
        self.copies_settled = self.now;
        for Copies { all, settled } in &mut self.copies {
            *settled += all[*settled..].iter().take_while(|it| it.completed.is_some()).count();
            self.copies_settled =
                all.get(*settled).map_or(self.now, |it| it.started).min(self.copies_settled);
        }
        if orders_global {
            self.global_barrier = self.now;
            self.heard.clear();
        }
    }

    /// A cube barrier that leaves shared memory unordered.
    #[inline]
    pub fn global_barrier(&mut self) {
        self.global_barrier = self.tick();
    }

    /// A cube barrier that orders only textures.
    #[inline]
    pub fn texture_barrier(&mut self) {
        self.texture_barrier = self.tick();
    }

    /// Gives all units what the cube has been told of by others. They have just passed a barrier.
    #[inline]
    pub fn inform_all(&mut self) {
        self.informed = self.now;
        if let Some(fences) = &mut self.fences {
            fences.acquire(self.now);
        }
    }

    /// The same for these units alone, which have just passed a fence.
    #[inline]
    pub fn acquire_from_cubes(&mut self, units: &[u16]) {
        let Some(fences) = &mut self.fences else { return };
        fences.acquire(self.now);
        let mut clock = Clock::default();
        clock.set(self.informed_entry, self.now);
        self.acquire(units, &clock);
    }

    #[inline]
    pub fn heard_by(&self, unit: usize) -> Option<&Arc<Clock>> {
        self.heard.get(unit)?.as_ref()
    }

    /// Adds all that `units` have done and heard to `clock`.
    #[inline]
    pub fn release(&mut self, units: &[u16], clock: &mut Clock) {
        let now = self.tick();
        let mut joined: Option<&Arc<Clock>> = None;
        for unit in units.iter().map(|&unit| usize::from(unit)) {
            if let Some(Some(heard)) =
                self.heard.get(unit).filter(|heard| !same(heard.as_ref(), joined))
            {
                clock.join(heard);
                joined = Some(heard);
            }
        }
        for unit in units.iter().map(|&unit| usize::from(unit)) {
            clock.set(unit, now);
            // A matrix operation has ended for the whole plane when it has for any unit.
            clock.set(self.units + unit / self.plane_size, now);
        }
    }

    /// Lets `units` hear all that `clock` holds.
    #[inline]
    pub fn acquire(&mut self, units: &[u16], clock: &Clock) {
        self.heard.resize(self.units, None);
        let mut last: Option<(Option<Arc<Clock>>, Arc<Clock>)> = None;
        for &unit in units {
            let heard = &mut self.heard[usize::from(unit)];
            let (_, after) =
                match last.take().filter(|(before, _)| same(before.as_ref(), heard.as_ref())) {
                    Some(known) => last.insert(known),
                    None => {
                        let mut after = clock.clone();
                        heard.iter().for_each(|before| after.join(before));
                        last.insert((heard.clone(), Arc::new(after)))
                    }
                };
            *heard = Some(after.clone());
        }
    }

    /// Orders the accesses of `units`, which share a plane, among themselves.
    #[inline]
    pub fn plane_barrier(&mut self, units: &[u16]) {
        let mut clock = Clock::default();
        self.release(units, &mut clock);
        self.acquire(units, &clock);
    }

    /// Notes that each of these units starts a copy now.
    #[inline]
    pub fn start_copies(&mut self, units: &[u16]) {
        self.copies.resize_with(self.units, Copies::default);
        let started = self.tick();
        units.iter().for_each(|&unit| {
            self.copies[usize::from(unit)].all.push(PendingCopy { started, completed: None })
        });
    }

    /// How many a unit has started, which is the number of its next.
    #[inline]
    pub fn copies_of(&self, unit: usize) -> usize {
        self.copies.get(unit).map_or(0, |copies| copies.all.len())
    }

    /// Completes copies, given as unit and number. Those of a shared barrier are then known to
    /// whoever acquires its clock, and those of a local one to their own unit.
    #[inline]
    pub fn complete_copies(
        &mut self,
        copies: impl IntoIterator<Item = (usize, usize)>,
        barrier: Option<(usize, &mut Clock)>,
    ) {
        let (time, after) = (self.now, self.tick());
        let entry = barrier.map(|(number, clock)| {
            let entry = self.informed_entry + 1 + number;
            clock.set(entry, after);
            entry
        });
        for (unit, number) in copies {
            self.copies[unit].all[number].completed.get_or_insert((entry.unwrap_or(unit), time));
        }
    }
}

#[inline]
fn same(a: Option<&Arc<Clock>>, b: Option<&Arc<Clock>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}
