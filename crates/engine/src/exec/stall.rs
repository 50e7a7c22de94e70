//! Tells when a cube only waits for an atomic to change.
//!
//! While memory stays as it is, units that come back to the end of a loop in the same state will do
//! so for ever. A loop that counts its tries and then gives up is never in the same state twice.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::cube::{Active, Registers};
use crate::prepare::Poll;
use crate::program::{SiteId, Val};

/// The turns of loops with no change to memory, after which their states are remembered.
const QUIET_TURNS: usize = 16;
/// The most states that are remembered. A longer cycle is left to the step limit.
const STATES: usize = 4096;
/// The most registers in a state. A loop with more, such as one that indexes a local array, is left to the step limit.
const REGISTERS: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Stall {
    /// The count of changes to memory when these states were seen. A further change makes them obsolete.
    changes: u64,
    turns: usize,
    states: HashSet<u64>,
    /// The turns in a row that ended in a known state.
    repeats: usize,
    /// A repeating loop that another cube could end, and a unit in it.
    global: Option<(SiteId, usize)>,
}

/// What a turn of a loop that reads an atomic has shown.
pub(super) enum Progress {
    Possible,
    /// These units wait, but others of the cube may yet end that.
    NoneHere,
    None(Wait),
}

/// The loop in which a cube waits.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wait {
    pub site: SiteId,
    pub unit: usize,
    /// Another cube could end it.
    pub is_global: bool,
}

impl Stall {
    /// Notes that the active units have ended a turn of the loop that closes at instruction `at`.
    #[inline]
    pub fn turn(
        &mut self,
        (at, site, polls): (usize, SiteId, &[(usize, Poll)]),
        active: &Active,
        registers: &Registers,
        changes: u64,
        other_groups: usize,
    ) -> Progress {
        if self.changes != changes || self.states.len() > STATES {
            *self = Self { changes, ..Self::default() };
        }
        self.turns += 1;
        let (_, poll) = &polls[polls.partition_point(|&(last, _)| last < at)];
        if self.turns <= QUIET_TURNS || poll.state.len() > REGISTERS {
            self.repeats = 0;
            return Progress::Possible;
        }
        let (mut hasher, unit) = (DefaultHasher::new(), active.span.start);
        (at, active.units()).hash(&mut hasher);
        for value in poll.state.iter().map(|&low| Val { low, high: None }) {
            match registers.uniform(value) {
                Some(bits) => bits.hash(&mut hasher),
                None => active.iter().for_each(|unit| registers.get(value, unit).hash(&mut hasher)),
            }
        }
        if self.states.insert(hasher.finish()) {
            (self.repeats, self.global) = (0, None);
            return Progress::Possible;
        }
        self.repeats += 1;
        self.global = self.global.or(poll.is_global.then_some((site, unit)));
        // By then every group that can run has had several turns.
        if self.repeats <= 2 * (self.states.len() + other_groups) + QUIET_TURNS {
            return Progress::NoneHere;
        }
        let (site, unit) = self.global.unwrap_or((site, unit));
        Progress::None(Wait { site, unit, is_global: self.global.is_some() })
    }
}
