//! Happens-before: whether an earlier access is ordered before a later one.
//!
//! Time counts synchronising events, and runs on from cube to cube. An access is ordered before
//! another if the same unit made both, or a cube barrier lies between them, or the later unit has
//! heard from the earlier one since: through `sync_plane` or a `Barrier`, as a vector clock
//! records. Between cubes only [`Fences`] order anything. Units of a plane are never assumed to
//! run in lockstep.

use std::sync::Arc;

use super::fences::Fences;
use crate::program::{SITE_BITS, SiteId, Space};

/// Who makes an access.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Agent {
    Unit(usize),
    /// A plane as a whole, in a matrix load or store. Which unit moves which element is unspecified.
    Plane(usize),
    /// An asynchronous copy that this unit started.
    Copy(usize),
}

const NUMBER_BITS: u32 = 10;
const AGENT_BITS: u32 = NUMBER_BITS + 2;
const _: () = assert!(SITE_BITS + AGENT_BITS == 32);

/// The time, agent and site of an access. The default, at time 0, stands for none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp(u64);

impl Stamp {
    /// The stamp of the agent of the same kind with this number, given that of number 0.
    #[inline(always)]
    pub fn numbered(self, number: u16) -> Self {
        Self(self.0 | u64::from(number))
    }

    #[inline(always)]
    pub fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn site(self) -> SiteId {
        SiteId((self.0 as u32 >> AGENT_BITS) as usize)
    }

    #[inline(always)]
    pub fn same_agent(self, other: Self) -> bool {
        (self.0 ^ other.0) & ((1 << AGENT_BITS) - 1) == 0
    }

    #[inline(always)]
    pub fn agent(self) -> Agent {
        let number = self.0 as usize & ((1 << NUMBER_BITS) - 1);
        match self.0 >> NUMBER_BITS & 3 {
            0 => Agent::Unit(number),
            1 => Agent::Plane(number),
            _ => Agent::Copy(number),
        }
    }
}

/// For each unit, then each plane, then each `Barrier`: the time before which its accesses are known.
#[derive(Debug, Clone, Default)]
pub(crate) struct Clock(Vec<u32>);

impl Clock {
    fn get(&self, entry: usize) -> u32 {
        self.0.get(entry).copied().unwrap_or(0)
    }

    fn set(&mut self, entry: usize, time: u32) {
        self.0.resize(self.0.len().max(entry + 1), 0);
        self.0[entry] = time;
    }

    pub fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(mine, &theirs)| *mine = theirs.max(*mine));
    }
}

/// An asynchronous copy. Once complete, it counts as made by a clock's entry at a time.
struct PendingCopy {
    started: u32,
    completed: Option<(usize, u32)>,
}

pub(crate) struct Order {
    now: u32,
    units: usize,
    plane_size: usize,
    /// The time at which each cube so far began, and its position.
    cubes: Vec<(u32, u64)>,
    cube_start: u32,
    /// The time of the last cube barrier that ordered shared memory, and global memory.
    shared_barrier: u32,
    global_barrier: u32,
    /// What each unit has heard. Units that synchronised together share one clock.
    heard: Vec<Option<Arc<Clock>>>,
    copies: Vec<Vec<PendingCopy>>,
    pub fences: Option<Fences>,
}

impl Order {
    pub fn new(units: usize, plane_size: usize, fences: bool) -> Self {
        Self {
            now: 0,
            units,
            plane_size,
            cubes: Vec::new(),
            cube_start: 0,
            shared_barrier: 0,
            global_barrier: 0,
            heard: Vec::new(),
            copies: Vec::new(),
            fences: fences.then(Fences::default),
        }
    }

    fn tick(&mut self) -> u32 {
        self.now = self.now.checked_add(1).expect("a launch has fewer than 2³² cubes and barriers");
        self.now
    }

    pub fn begin_cube(&mut self, position: u64) {
        self.cube_start = self.tick();
        (self.shared_barrier, self.global_barrier) = (self.now, self.now);
        self.cubes.push((self.now, position));
        self.heard.clear();
        self.copies.clear();
        if let Some(fences) = &mut self.fences {
            fences.begin_cube();
        }
    }

    /// The stamp of an access made now.
    pub fn stamp(&self, agent: Agent, site: SiteId) -> Stamp {
        let (kind, number) = match agent {
            Agent::Unit(number) => (0, number),
            Agent::Plane(number) => (1, number),
            Agent::Copy(number) => (2, number),
        };
        Stamp(
            u64::from(self.now) << 32
                | (site.0 << AGENT_BITS | kind << NUMBER_BITS | number) as u64,
        )
    }

    /// The start time and position of the cube that ran at `time`.
    pub fn cube_at(&self, time: u32) -> (u32, u64) {
        self.cubes[self.cubes.partition_point(|&(start, _)| start <= time) - 1]
    }

    #[inline(always)]
    pub fn cube_start(&self) -> u32 {
        self.cube_start
    }

    /// The time before which this cube's accesses to `space`, copies aside, are ordered for all.
    #[inline(always)]
    pub fn barrier(&self, space: Space) -> u32 {
        if space == Space::Shared { self.shared_barrier } else { self.global_barrier }
    }

    /// The unit whose knowledge an agent acts on.
    #[inline(always)]
    pub fn unit_of(&self, agent: Agent) -> usize {
        match agent {
            Agent::Unit(unit) | Agent::Copy(unit) => unit,
            Agent::Plane(plane) => plane * self.plane_size,
        }
    }

    #[inline(always)]
    pub fn same_plane(&self, a: Stamp, b: Stamp) -> bool {
        // The size is a power of two.
        (self.unit_of(a.agent()) ^ self.unit_of(b.agent())) < self.plane_size
    }

    fn entry(&self, agent: Agent) -> usize {
        match agent {
            Agent::Unit(unit) | Agent::Copy(unit) => unit,
            Agent::Plane(plane) => self.units + plane,
        }
    }

    /// Whether `earlier` is ordered before an access that `later` makes now.
    pub fn precedes(&mut self, earlier: Stamp, later: Agent, space: Space) -> bool {
        if earlier.time() < self.cube_start {
            if space == Space::Shared || earlier.time() == 0 {
                return true;
            }
            let Some(mut fences) = self.fences.take() else { return false };
            let ordered = fences.has_seen(self.cube_at(earlier.time()).0, earlier.time());
            self.fences = Some(fences);
            return ordered;
        }
        let (entry, time) = match earlier.agent() {
            Agent::Copy(unit) => {
                let copies = &self.copies[unit];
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
                .get(self.unit_of(later))
                .and_then(Option::as_ref)
                .map_or(0, |clock| clock.get(entry))
        };
        time < self.barrier(space) || entry == self.entry(later) || time < heard()
    }

    pub fn cube_barrier(&mut self, orders_global: bool) {
        self.shared_barrier = self.tick();
        if orders_global {
            self.global_barrier = self.now;
            self.heard.clear();
        }
    }

    /// A cube barrier that also publishes this cube's writes, and takes in what it has been told of.
    pub fn storage_barrier(&mut self) {
        self.cube_barrier(true);
        if let Some(fences) = &mut self.fences {
            fences.fence(self.cube_start, self.now);
        }
    }

    /// Adds all that `units` have done and heard to `clock`.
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
    pub fn plane_barrier(&mut self, units: &[u16]) {
        let mut clock = Clock::default();
        self.release(units, &mut clock);
        self.acquire(units, &clock);
    }

    /// Notes that `unit` starts a copy now, and gives its number among the unit's copies.
    pub fn start_copy(&mut self, unit: usize) -> usize {
        self.copies.resize_with(self.units, Vec::new);
        let started = self.tick();
        self.copies[unit].push(PendingCopy { started, completed: None });
        self.copies[unit].len() - 1
    }

    /// Completes copies, given as unit and number. Those of a shared `Barrier` are then known to
    /// whoever acquires its clock, and those of a local one to their own unit.
    pub fn complete_copies(
        &mut self,
        copies: impl IntoIterator<Item = (usize, usize)>,
        barrier: Option<(usize, &mut Clock)>,
    ) {
        let (time, after) = (self.now, self.tick());
        let entry = barrier.map(|(number, clock)| {
            let entry = self.units + self.units.div_ceil(self.plane_size) + number;
            clock.set(entry, after);
            entry
        });
        for (unit, number) in copies {
            self.copies[unit][number].completed = Some((entry.unwrap_or(unit), time));
        }
    }
}

fn same(a: Option<&Arc<Clock>>, b: Option<&Arc<Clock>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}
