//! What barrier objects carry from the units that arrive to those that wait.

use std::collections::{HashMap, VecDeque};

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
    /// By unit, the copies that no barrier has been told of.
    uncommitted: HashMap<usize, Vec<CopyId>>,
    /// By unit, its groups of copies that it has not waited for, oldest first.
    groups: HashMap<usize, VecDeque<Vec<CopyId>>>,
}

impl Barriers {
    #[inline]
    pub fn clear(&mut self) {
        self.all.clear();
        self.uncommitted.clear();
        self.groups.clear();
        self.shared = 0;
    }

    #[inline]
    pub fn start_copy(&mut self, unit: usize, order: &mut Order) {
        self.uncommitted.entry(unit).or_default().push((unit, order.start_copy(unit)));
    }

    #[inline]
    pub fn commit_copies(&mut self, units: impl Iterator<Item = usize>) {
        for unit in units {
            self.groups
                .entry(unit)
                .or_default()
                .push_back(self.uncommitted.remove(&unit).unwrap_or_default());
        }
    }

    #[inline]
    pub fn await_copies(
        &mut self,
        units: impl Iterator<Item = usize>,
        pending: usize,
        order: &mut Order,
    ) {
        let mut done = Vec::new();
        for unit in units {
            let groups = self.groups.entry(unit).or_default();
            done.extend(groups.drain(..groups.len().saturating_sub(pending)).flatten());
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
                barrier.copies.extend(self.groups.get(&unit).into_iter().flatten().flatten());
                barrier.copies.extend(self.uncommitted.remove(&unit).unwrap_or_default())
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
