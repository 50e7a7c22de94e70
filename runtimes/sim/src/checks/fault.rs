//! Faults as the checks record them, before they are put into words.

use super::{Agent, Cause, FindingKind, Taint};
use crate::program::{Action, Place, Program, SiteId};

/// Who did what, where.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Witness {
    pub site: SiteId,
    /// The cube's linear position.
    pub cube: u64,
    pub agent: Agent,
}

/// What an access had to stay inside, in elements.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Bound {
    Memory { len: u64 },
    Slice { start: u64, len: u64 },
}

/// What a marked value was used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sink {
    Branch,
    Address { index: u64 },
    Store { index: u64 },
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Fault {
    /// `count` elements from `index` on. `wrapped` is the index's mark.
    OutOfBounds {
        index: u64,
        count: u64,
        bound: Bound,
        wrapped: Taint,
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
    /// A matrix's rows lie `bytes` apart.
    MatrixStride {
        bytes: u64,
        needed: u64,
    },
    Marked {
        taint: Taint,
        sink: Sink,
    },
    BarrierNotInitialized,
    /// `byte` counts from the start of the allocation.
    Race {
        earlier: Witness,
        byte: usize,
        same_value: bool,
    },
    /// `arrived` units wait at a cube barrier. `absent` waits at another, or has ended.
    Diverged {
        arrived: usize,
        absent: usize,
        elsewhere: Option<SiteId>,
    },
    PartialPlane {
        active: usize,
    },
    /// The units of a plane gave a matrix operation different addresses or strides.
    UnevenPlane,
    /// No unit can go on, and this one waits on a `Barrier`.
    Deadlock,
    StepLimit,
}

impl Fault {
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::OutOfBounds { .. } => FindingKind::OutOfBounds,
            Self::Misaligned { .. } | Self::Regrouped { .. } | Self::MatrixStride { .. } => {
                FindingKind::Misaligned
            }
            Self::Marked { taint, .. } => match taint.cause() {
                Some(Cause::Wrapped) => FindingKind::IndexOverflow,
                Some(Cause::DividedByZero) => FindingKind::DivideByZero,
                _ => FindingKind::Uninitialized,
            },
            Self::BarrierNotInitialized => FindingKind::Uninitialized,
            Self::Race { .. } => FindingKind::Race,
            Self::Diverged { .. }
            | Self::PartialPlane { .. }
            | Self::UnevenPlane
            | Self::Deadlock => FindingKind::BarrierDivergence,
            Self::StepLimit => FindingKind::StepLimit,
        }
    }
}

/// Faults that fold into one finding. Unrolling makes many sites of one line of source, so the key
/// is what was done to which memory, not the site.
type Key = (FindingKind, Option<Place>, Action);

/// The faults of a launch: the first of each kind, and how often it happened.
#[derive(Debug)]
pub(crate) struct Faults {
    allowed: Vec<FindingKind>,
    keys: Vec<Key>,
    pub found: Vec<(Witness, Fault, u64)>,
}

impl Faults {
    pub fn new(allowed: Vec<FindingKind>) -> Self {
        Self { allowed, keys: Vec::new(), found: Vec::new() }
    }

    /// The faults that are worth reporting. An unwritten value is left out where a race or a
    /// misaligned access on its memory explains it. A barrier that units miss comes first, since
    /// races follow from it.
    pub fn into_causes(self) -> impl Iterator<Item = (Witness, Fault, u64)> {
        let Self { keys, found, .. } = self;
        let is_effect = move |at: usize| {
            let explains = |key: &Key| {
                matches!(key.0, FindingKind::Race | FindingKind::Misaligned) && key.1 == keys[at].1
            };
            keys[at].0 == FindingKind::Uninitialized && keys.iter().any(explains)
        };
        let mut causes: Vec<_> = found.into_iter().enumerate().collect();
        causes.sort_by_key(|(_, (_, fault, _))| !matches!(fault, Fault::Diverged { .. }));
        causes.into_iter().filter(move |(at, _)| !is_effect(*at)).map(|(_, fault)| fault)
    }

    #[cold]
    pub fn record(&mut self, program: &Program, at: Witness, fault: Fault) {
        // A kernel that can never finish has no results to allow.
        if self.allowed.contains(&fault.kind()) && !matches!(fault, Fault::Deadlock) {
            return;
        }
        let site = &program.sites[match fault {
            Fault::Marked { taint, .. } => taint.site().0,
            _ => at.site.0,
        }];
        let action = if fault.kind() == FindingKind::Race { Action::Other } else { site.action };
        let key = (fault.kind(), site.place.map(|(place, _)| place), action);
        match self.keys.iter().position(|known| *known == key) {
            Some(known) => self.found[known].2 += 1,
            None => {
                self.keys.push(key);
                self.found.push((at, fault, 1));
            }
        }
    }
}
