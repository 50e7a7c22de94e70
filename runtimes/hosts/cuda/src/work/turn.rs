//! One piece of work's place in the order, and its uses of memory.

use std::ops::Range;

use ruda_test_sim::engine::observers::{Touch, Touched};

use crate::host::Host;
use crate::memory::Kind;
use crate::order::{Clock, Handle, Stamp};
use crate::uses::{Actor, Use};

pub(super) struct Turn<'a> {
    pub context: Handle,
    pub stamp: Stamp,
    /// What it is certain to follow.
    pub clock: &'a Clock,
    pub actor: Actor,
}

impl Host {
    /// The first earlier use of an allocation that races with what a turn has touched, with both of their ways and their first byte.
    /// The work that has `signalled` to it is taken to be ordered by that.
    pub(super) fn first_conflict(
        &self,
        start: u64,
        turn: &Turn,
        (touched, changed): (&Touched, Option<&[Range<usize>]>),
        signalled: &[Stamp],
    ) -> Option<(Use, [Touch; 2], usize)> {
        let mut beside = self.memory.all[&start]
            .uses
            .beside(&self.order, turn.clock)
            .filter(|it| !signalled.contains(&it.stamp));
        beside
            .find_map(|it| it.conflict(touched, changed))
            .map(|it| (it.earlier.clone(), it.touches, it.byte))
    }

    pub(super) fn add_use(&mut self, start: u64, new: Use) {
        // A launch on lent memory ends before the program goes on.
        if matches!(self.memory.all[&start].kind, Kind::Managed | Kind::Pinned | Kind::Registered) {
            self.guard(start, &new);
        }
        self.memory.at(start).uses.add(&self.order, new);
    }
}
