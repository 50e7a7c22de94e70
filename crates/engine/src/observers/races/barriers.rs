//! What barrier objects carry from the units that arrive to those that wait.

use std::collections::VecDeque;
use std::ops::Range;

use super::clock::Clock;
use super::order::Order;
use crate::event::Phase;

/// A copy: the unit that started it, and its number among that unit's.
type CopyId = (usize, usize);

#[derive(Debug, Default)]
struct Carried {
    /// Its entry in vector clocks. A local barrier has none.
    entry: Option<usize>,
    /// What the arrivals so far have released, and those of the completed phases.
    gathering: Clock,
    released: Clock,
    /// The copies of this phase, and those of completed phases that nobody has waited on.
    copies: Vec<CopyId>,
    landed: Vec<CopyId>,
}

#[derive(Debug, Default)]
pub(super) struct Barriers {
    all: Vec<Carried>,
    shared: usize,
    /// By unit. It is empty until a copy is committed.
    groups: Vec<Groups>,
}

/// One unit's copies, by their numbers.
#[derive(Debug, Default)]
struct Groups {
    /// The groups that it has not waited for, oldest first.
    open: VecDeque<Range<usize>>,
    /// The first copy that no group or barrier has been told of.
    uncommitted: usize,
}

impl Groups {
    #[inline]
    fn take_uncommitted(&mut self, end: usize) -> Range<usize> {
        std::mem::replace(&mut self.uncommitted, end)..end
    }
}

impl Barriers {
    #[inline]
    pub fn clear(&mut self) {
        self.all.clear();
        for groups in &mut self.groups {
            groups.open.clear();
            groups.uncommitted = 0;
        }
        self.shared = 0;
    }

    #[inline]
    pub fn commit_copies(&mut self, units: impl Iterator<Item = usize>, order: &Order) {
        self.groups.resize_with(order.units, Groups::default);
        for unit in units {
            let group = self.groups[unit].take_uncommitted(order.copies_of(unit));
            self.groups[unit].open.push_back(group);
        }
    }

    #[inline]
    pub fn await_copies(
        &mut self,
        units: impl Iterator<Item = usize>,
        pending: usize,
        order: &mut Order,
    ) {
        self.groups.resize_with(order.units, Groups::default);
        let mut done = Vec::new();
        for unit in units {
            let open = &mut self.groups[unit].open;
            while open.len() > pending {
                done.extend(open.pop_front().unwrap_or_default().map(|number| (unit, number)));
            }
        }
        order.complete_copies(done, None);
    }

    #[inline]
    pub fn advance(&mut self, number: usize, local: bool, phase: Phase, order: &mut Order) {
        if number == self.all.len() {
            self.all.push(Carried { entry: (!local).then_some(self.shared), ..Carried::default() });
            self.shared += usize::from(!local);
        }
        let barrier = &mut self.all[number];
        match phase {
            Phase::Initialized => *barrier = Carried { entry: barrier.entry, ..Carried::default() },
            Phase::Arrived(_) if local => {}
            Phase::Arrived(units) => order.release(units, &mut barrier.gathering),
            Phase::Committed(unit) => {
                self.groups.resize_with(order.units, Groups::default);
                let latest = self.groups[unit].take_uncommitted(order.copies_of(unit));
                let numbers = self.groups[unit].open.iter().cloned().chain([latest]).flatten();
                barrier.copies.extend(numbers.map(|number| (unit, number)));
            }
            Phase::Completed => {
                barrier.released.join(&barrier.gathering);
                barrier.landed.append(&mut barrier.copies);
            }
            Phase::Passed(units) => {
                let clock = barrier.entry.map(|entry| (entry, &mut barrier.released));
                order.complete_copies(barrier.landed.drain(..), clock);
                if !local {
                    order.acquire(units, &barrier.released);
                }
            }
        }
    }
}
