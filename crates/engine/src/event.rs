//! What execution tells its observers. One event covers all the units that run together.

use std::ops::Range;

use crate::cube::{Active, Agent, AgentKind, Mask, Registers};
use crate::fault::{Bound, Faults};
use crate::job::Window;
use crate::program::{Index, Instr, MemoryId, Scope, SiteId};

/// Something that watches a run. It cannot change what the kernel computes.
///
/// Observers are composed as types, so an event that none of them looks at costs nothing.
pub trait Observer {
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>);

    /// If an observer says no, the launch holds no ramps, and executes and checks unit by unit. Tests compare the
    /// shortcuts with that. The answer is known from the observer's type, so other launches pay nothing for it.
    #[inline(always)]
    fn allows_shortcuts(&self) -> bool {
        true
    }
}

impl Observer for () {
    #[inline(always)]
    fn observe(&mut self, _: Event<'_>, _: Now<'_>, _: &mut Faults<'_>) {}
}

impl<O: Observer> Observer for Option<O> {
    #[inline(always)]
    fn allows_shortcuts(&self) -> bool {
        self.as_ref().is_none_or(O::allows_shortcuts)
    }

    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        if let Some(observer) = self {
            observer.observe(event, now, faults);
        }
    }
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    #[inline(always)]
    fn allows_shortcuts(&self) -> bool {
        self.0.allows_shortcuts() && self.1.allows_shortcuts()
    }

    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        self.0.observe(event, now, faults);
        self.1.observe(event, now, faults);
    }
}

/// The cube at the time of an event.
#[derive(Clone, Copy)]
pub struct Now<'a> {
    pub instr: &'a Instr,
    pub active: &'a Active,
    pub registers: &'a Registers,
    /// Every observer [allows shortcuts](Observer::allows_shortcuts).
    pub shortcuts: bool,
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// The cube whose turn it is begins, with new shared memory.
    Cube {
        turn: u64,
    },
    /// The running cube is set aside in this slot. The one that was there goes on, or if there was
    /// none, a new one begins. Only a launch with global atomics has several cubes at once.
    Swap {
        slot: usize,
    },
    /// The active units are about to run the instruction.
    Step,
    /// The branch at this position has been taken these ways.
    Branched {
        at: usize,
        ways: Ways,
    },
    /// Agents are about to access a list. Those whose index is outside it are then left out.
    Index(&'a Indexing<'a>),
    /// Memory was read, and any registers have been set from it.
    Read(&'a Batch<'a>),
    Write(&'a Batch<'a>, Change<'a>),
    /// Each agent made its atomic access, in the batch's order.
    Atomic(&'a Batch<'a>, Change<'a>),
    /// Units pass a cube barrier. Of those that never came, the first that has not ended waits `elsewhere`.
    CubeBarrier {
        scope: Scope,
        site: SiteId,
        arrived: &'a Mask,
        elsewhere: Option<(usize, SiteId)>,
    },
    /// This unit goes on without one that its `mask` names, since that can never come.
    Absent {
        unit: usize,
        absent: usize,
        mask: u64,
    },
    /// These units each start an asynchronous copy. The reads follow, and then the writes.
    CopyStarts {
        units: &'a [u16],
    },
    /// Something happens to the barrier object with this number in its cube.
    Barrier {
        number: usize,
        local: bool,
        phase: Phase<'a>,
    },
    /// This unit uses a barrier object that has not been initialized.
    NoBarrier {
        unit: usize,
        site: SiteId,
    },
}

/// Whether a branch's condition has held for any unit, and whether it has failed for any.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Ways {
    pub held: bool,
    pub failed: bool,
}

impl std::ops::BitOrAssign for Ways {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        (self.held, self.failed) = (self.held | other.held, self.failed | other.failed);
    }
}

/// The life of a barrier object.
#[derive(Debug, Clone, Copy)]
pub enum Phase<'a> {
    Initialized,
    Arrived(&'a [u16]),
    /// The copies that this unit has started complete with the current phase.
    Committed(usize),
    Completed,
    /// These units have waited for a phase that is complete.
    Passed(&'a [u16]),
}

/// The bytes of each access of a batch in turn: before it, and after it.
#[derive(Debug, Clone, Copy)]
pub struct Change<'a> {
    pub old: &'a [u8],
    pub new: &'a [u8],
}

/// Indices into a memory or a local array.
#[derive(Debug, Clone, Copy)]
pub struct Indexing<'a> {
    pub index: &'a Index,
    pub site: SiteId,
    pub kind: AgentKind,
    pub agents: &'a [u16],
    /// The elements that each agent accesses, and those in the list.
    pub count: u64,
    pub len: u64,
    /// If every access lies in the list: no index is under the first of these or over the second.
    pub inside: Option<(u32, u32)>,
    /// For a memory, its first byte and the bytes of an element. `None` too where the access only
    /// names the first element of a matrix, and the whole follows.
    pub bytes: Option<(usize, usize)>,
    /// For a pointer, whose elements are bytes: what its address must be a multiple of. `inside` also says that each is.
    pub alignment: Option<usize>,
}

impl Indexing<'_> {
    /// Whether an access at this index lies in the list.
    #[inline(always)]
    pub fn fits(&self, at: u64) -> bool {
        at.checked_add(self.count).is_some_and(|end| end <= self.len)
    }

    /// What one unit's access fails to stay inside, if anything.
    #[inline(always)]
    pub fn broken(&self, registers: &Registers, unit: usize) -> Option<Bound> {
        let at = registers.get(self.index.at, unit);
        if !self.fits(at) {
            return Some(Bound::Memory { len: self.len });
        }
        let (start, len) = self.index.slice?;
        let (start, len) = (registers.get(start, unit), registers.get(len, unit));
        (at < start || at - start + self.count > len).then_some(Bound::Slice { start, len })
    }

    #[inline(always)]
    pub fn agents(&self) -> impl Iterator<Item = Agent> {
        self.agents.iter().map(|&number| self.kind.numbered(number))
    }
}

/// Accesses of one size by one instruction.
#[derive(Debug, Clone)]
pub struct Batch<'a> {
    pub memory: MemoryId,
    pub window: Window,
    pub site: SiteId,
    pub kind: AgentKind,
    /// The number of each access's agent.
    pub agents: &'a [u16],
    pub places: Places<'a>,
    /// The bytes of each access.
    pub size: usize,
    /// No access lies outside these bytes of the region.
    pub extent: Range<usize>,
}

/// Where in its region each access of a batch starts.
#[derive(Debug, Clone, Copy)]
pub enum Places<'a> {
    Even(Lattice),
    Listed(&'a [usize]),
}

/// The places of consecutive units, as `lines` of `width`, with even steps in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lattice {
    pub start: usize,
    pub across: usize,
    pub down: usize,
    pub width: usize,
    pub lines: usize,
}

impl Lattice {
    /// Calls `visit` with the number and the first byte of each access.
    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(usize, usize)) {
        for line in 0..self.lines {
            for column in 0..self.width {
                visit(
                    line * self.width + column,
                    self.start + line * self.down + column * self.across,
                );
            }
        }
    }

    /// Whether no two accesses of `size` bytes can meet. It may say no although none do.
    #[inline(always)]
    pub fn keeps_apart(&self, size: usize) -> bool {
        let nests = |(inner, count): (usize, usize), (outer, lines): (usize, usize)| {
            (count == 1 || inner >= size) && (lines == 1 || outer >= inner * (count - 1) + size)
        };
        let (across, down) = ((self.across, self.width), (self.down, self.lines));
        nests(across, down) || nests(down, across)
    }
}

impl Batch<'_> {
    /// Calls `visit` with the number and the first byte of each access.
    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(usize, usize)) {
        match self.places {
            Places::Listed(offsets) => {
                for (access, &offset) in offsets.iter().enumerate() {
                    visit(access, offset);
                }
            }
            Places::Even(lattice) => lattice.each(visit),
        }
    }

    /// The lattice, if the accesses of each of its lines follow each other with no gap.
    #[inline(always)]
    pub fn solid(&self) -> Option<Lattice> {
        match self.places {
            Places::Even(lattice) if lattice.across == self.size || lattice.width == 1 => {
                Some(lattice)
            }
            _ => None,
        }
    }

    /// Calls `visit` with ranges that together are the bytes accessed.
    #[inline(always)]
    pub fn each_run(&self, mut visit: impl FnMut(Range<usize>)) {
        match self.places {
            Places::Even(Lattice { start, across, down, width, lines }) if across <= self.size => {
                for line in 0..if down == 0 { 1 } else { lines } {
                    let start = start + line * down;
                    visit(start..start + (width - 1) * across + self.size);
                }
            }
            _ => self.each(|_, offset| visit(offset..offset + self.size)),
        }
    }

    #[inline(always)]
    pub fn agent(&self, access: usize) -> Agent {
        self.kind.numbered(self.agents[access])
    }
}
