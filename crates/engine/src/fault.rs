//! Faults as the checks record them, before they are put into words.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::cube::Agent;
use crate::doubts::Doubts;
use crate::program::{Action, Flavor, Place, Program, SiteId};
use crate::taint::{Cause, Taint};

/// A kind of fault. It displays and parses as its code, such as `out-of-bounds`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// An access left its allocation or its slice.
    OutOfBounds,
    /// A value that was never written decided a branch or an address, or was stored to a buffer.
    Uninitialized,
    /// Two units touched one place, one of them writing, with nothing to order them. Two atomics race only where
    /// their order changes the result.
    Race,
    /// Units that must act together did not.
    BarrierDivergence,
    /// A vector or matrix access was not aligned as the profile needs.
    Misaligned,
    /// Wrapping changed an address, or would at larger sizes.
    IndexOverflow,
    /// An integer quotient or remainder by zero was used.
    DivideByZero,
    /// A cube passed its budget of steps, or a launch its budget of cubes.
    StepLimit,
    /// A value that the target leaves undefined was used.
    Undefined,
    /// A cube waited for one that need not have started.
    OrderDependence,
    /// A CUDA program used memory that it had freed, or freed memory that may still be in use.
    UseAfterFree,
    /// A CUDA program freed memory twice.
    DoubleFree,
    /// A CUDA program took host memory for device memory or the reverse, or freed what it had not allocated.
    InvalidPointer,
    /// A CUDA program never freed an allocation. It is reported only on request.
    Leak,
}

/// Text that is the code of no [`FindingKind`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a finding; choose from {codes}", codes = codes())]
pub struct UnknownFindingKind(String);

fn codes() -> String {
    Vec::from_iter(FindingKind::VARIANTS.iter().map(ToString::to_string)).join(", ")
}

impl std::str::FromStr for FindingKind {
    type Err = UnknownFindingKind;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::VARIANTS.iter().find(|kind| kind.to_string() == text);
        found.copied().ok_or_else(|| UnknownFindingKind(text.into()))
    }
}

/// Who did what, where.
#[derive(Debug, Clone, Copy)]
pub struct Witness {
    pub site: SiteId,
    /// The cube's linear position.
    pub cube: u64,
    pub agent: Agent,
}

/// What an access had to stay inside, in elements.
#[derive(Debug, Clone, Copy)]
pub enum Bound {
    Memory { len: u64 },
    Slice { start: u64, len: u64 },
}

/// What a marked value was used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sink {
    Branch,
    /// It is a pointer, and leads to no memory.
    Pointer,
    Address {
        index: u64,
    },
    Store {
        index: u64,
    },
}

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    /// `count` elements from `index` on. `wrapped` is the index's mark.
    OutOfBounds {
        index: u64,
        count: u64,
        bound: Bound,
        wrapped: Taint,
    },
    /// This byte of the allocation lies between the elements of a view.
    InAGap {
        byte: usize,
    },
    /// `byte` counts from an aligned address.
    Misaligned {
        index: u64,
        byte: u64,
        needed: u64,
    },
    /// A slice that starts at scalar `start` was read as vectors of `width`.
    Regrouped {
        start: u64,
        width: u32,
    },
    /// A pointer lies in none of the launch's memories.
    WildPointer {
        address: u64,
    },
    /// A matrix starts `past` bytes after an aligned address.
    MatrixStart {
        past: u64,
        needed: u64,
    },
    /// A matrix's rows lie `bytes` apart.
    MatrixStride {
        bytes: u64,
        needed: u64,
    },
    Marked {
        taint: Taint,
        sink: Sink,
    },
    /// A value with a mark of [`Cause::Stray`] was used. Its list has `len` elements.
    StrayLoad {
        taint: Taint,
        sink: Sink,
        len: u64,
    },
    BarrierNotInitialized,
    /// `byte` counts from the start of the allocation.
    Race {
        earlier: Witness,
        byte: usize,
        same_value: bool,
    },
    /// An atomic store writes back what a `load` gave, over another unit's `earlier` write.
    LostUpdate {
        earlier: Witness,
        load: SiteId,
        byte: usize,
    },
    /// A weak compare-exchange failed by chance, and its unit ended without another try.
    NotRetried {
        byte: usize,
    },
    /// The buffer that is declared here overlaps the `other`.
    BoundTwice {
        other: SiteId,
    },
    /// `arrived` units wait at a cube barrier. `absent` waits at another, or has ended.
    Diverged {
        arrived: usize,
        absent: usize,
        elsewhere: Option<SiteId>,
    },
    /// `absent` goes on without a plane barrier that the rest of its plane has passed.
    PlaneDiverged {
        absent: usize,
    },
    PartialPlane {
        active: usize,
    },
    /// `absent` is among the lanes of this `mask`, and neither comes to the operation nor ends.
    AbsentMember {
        absent: usize,
        mask: u64,
    },
    /// The unit's own lane is not in the `mask` that it gives.
    NotAMember {
        mask: u64,
    },
    /// The units of a plane gave a matrix operation different addresses or strides.
    UnevenPlane,
    /// No unit can go on, and this one waits on a barrier object.
    Deadlock,
    StepLimit,
    /// A loop waits for an atomic that only a cube which has not started could change.
    WaitsForCube,
    /// A loop waits for an atomic that nothing is left to change.
    WaitsForEver,
    /// A product of 32 bits grows with the sizes, and is then widened into an address.
    NarrowOffset {
        factors: [i64; 2],
    },
}

impl Fault {
    #[inline]
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::OutOfBounds { .. }
            | Self::InAGap { .. }
            | Self::StrayLoad { .. }
            | Self::WildPointer { .. } => FindingKind::OutOfBounds,
            Self::Misaligned { .. }
            | Self::Regrouped { .. }
            | Self::MatrixStride { .. }
            | Self::MatrixStart { .. } => FindingKind::Misaligned,
            Self::Marked { taint, .. } => match taint.cause() {
                Some(Cause::Wrapped) => FindingKind::IndexOverflow,
                Some(Cause::DividedByZero) => FindingKind::DivideByZero,
                Some(Cause::Undefined) => FindingKind::Undefined,
                _ => FindingKind::Uninitialized,
            },
            Self::BarrierNotInitialized => FindingKind::Uninitialized,
            Self::Race { .. } | Self::LostUpdate { .. } => FindingKind::Race,
            Self::NotRetried { .. } | Self::BoundTwice { .. } => FindingKind::Undefined,
            Self::Diverged { .. }
            | Self::PlaneDiverged { .. }
            | Self::PartialPlane { .. }
            | Self::UnevenPlane
            | Self::AbsentMember { .. }
            | Self::NotAMember { .. }
            | Self::Deadlock => FindingKind::BarrierDivergence,
            Self::StepLimit | Self::WaitsForEver => FindingKind::StepLimit,
            Self::WaitsForCube => FindingKind::OrderDependence,
            Self::NarrowOffset { .. } => FindingKind::IndexOverflow,
        }
    }
}

/// The first of several like faults, and how many there were.
#[derive(Debug, Clone, Copy)]
pub struct Found {
    pub at: Witness,
    pub fault: Fault,
    pub count: u64,
}

impl Found {
    /// Whether it is a race between two cubes.
    #[inline]
    fn spans_cubes(&self) -> bool {
        matches!(self.fault, Fault::Race { earlier, .. } | Fault::LostUpdate { earlier, .. } if earlier.cube != self.at.cube)
    }

    /// Whether the launch's other faults are likely to follow from it.
    #[inline]
    fn is_a_root(&self) -> bool {
        matches!(
            self.fault,
            Fault::AbsentMember { .. }
                | Fault::Diverged { .. }
                | Fault::NotRetried { .. }
                | Fault::BoundTwice { .. }
        )
    }
}

/// Faults that fold into one finding. Unrolling makes many sites of one line of source, so the key
/// is what was done to which memory, not the site.
type Key = (FindingKind, Option<Place>, Action);

/// The faults of a launch so far.
#[derive(Debug)]
pub struct Faults<'a> {
    program: &'a Program,
    allowed: &'a [FindingKind],
    found: Vec<(Key, Found)>,
    /// The length of each list that a load has left, by the load's site. A mark has no room for it.
    pub(crate) lengths: HashMap<SiteId, u64>,
    /// The racy loads that earlier runs of the launch have found, and those of this one.
    pub(crate) doubts: Doubts<(Witness, Fault)>,
    /// The position of the cube that is running.
    pub(crate) cube: u64,
    /// How many there have been in all.
    pub(crate) total: u64,
}

impl<'a> Faults<'a> {
    pub(crate) fn new(program: &'a Program, allowed: &'a [FindingKind]) -> Self {
        let (found, lengths, doubts) = (Vec::new(), HashMap::new(), Doubts::new());
        Self { program, allowed, found, lengths, doubts, cube: 0, total: 0 }
    }

    #[inline(always)]
    pub(crate) fn program(&self) -> &'a Program {
        self.program
    }

    /// Whether there is neither a fault nor a doubt.
    #[inline(always)]
    pub(crate) fn is_clear(&self) -> bool {
        self.total == 0 && self.doubts.len() == 0
    }

    /// The faults that are worth reporting, with those that cause others first. An unwritten value is left out where a
    /// race or a misaligned access on its memory explains it, and so is an alias where there is a race.
    pub(crate) fn causes(&self) -> Vec<Found> {
        let is_effect = |key: &Key| {
            let explains = |(other, _): &(Key, Found)| {
                matches!(other.0, FindingKind::Race | FindingKind::Misaligned) && other.1 == key.1
            };
            match key.0 {
                FindingKind::Uninitialized => self.found.iter().any(explains),
                FindingKind::Undefined if key.1.is_some() => {
                    self.found.iter().any(|(other, _)| other.0 == FindingKind::Race)
                }
                _ => false,
            }
        };
        let causes = self.found.iter().filter(|(key, found)| found.is_a_root() || !is_effect(key));
        let mut causes: Vec<Found> = causes.map(|&(_, found)| found).collect();
        causes.sort_by_key(|found| !found.is_a_root());
        causes
    }

    /// Records a fault by an agent of the running cube.
    #[cold]
    #[inline]
    pub fn record(&mut self, site: SiteId, agent: Agent, fault: Fault) {
        let at = Witness { site, cube: self.cube, agent };
        let (at, fault) = match fault {
            Fault::Marked { taint, sink } if taint.cause() == Some(Cause::Stray) => {
                (at, Fault::StrayLoad { taint, sink, len: self.lengths[&taint.site()] })
            }
            Fault::Marked { taint, .. } if taint.cause() == Some(Cause::Raced) => {
                if self.program.sites[site.0].flavor == Flavor::Inner {
                    return;
                }
                self.doubts.race(taint.detail() as usize)
            }
            _ => (at, fault),
        };
        let kind = fault.kind();
        // A kernel that can never finish has no results to allow.
        if self.allowed.contains(&kind)
            && !matches!(fault, Fault::Deadlock | Fault::WaitsForCube | Fault::WaitsForEver)
        {
            return;
        }
        self.total += 1;
        let origin = &self.program.sites[match fault {
            Fault::Marked { taint, .. } | Fault::StrayLoad { taint, .. } => taint.site().0,
            _ => at.site.0,
        }];
        let action = if kind == FindingKind::Race { Action::Other } else { origin.action };
        let key = (kind, origin.place.map(|(place, _)| place), action);
        let new = Found { at, fault, count: 1 };
        match self.found.iter_mut().find(|(known, _)| *known == key) {
            // A barrier would mend only the race within a cube, so one between cubes is the one to show.
            Some((_, found)) if new.spans_cubes() && !found.spans_cubes() => {
                *found = Found { count: found.count + 1, ..new }
            }
            Some((_, found)) => found.count += 1,
            None => self.found.push((key, new)),
        }
    }
}
