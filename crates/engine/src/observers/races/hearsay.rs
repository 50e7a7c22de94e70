//! The order that atomics give each other, beside that of barriers.
//!
//! A unit that acts on an atomic's value, as one does that takes a lock, is taken to know of every atomic access that
//! came before that value was written. That is more order than there is, so it can hide a race but never makes one.

use crate::cube::Active;

/// The atomic accesses of a launch are numbered as they run. These are the numbers up to which all are known.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Known {
    /// Through an update or a wait.
    pub firmly: u64,
    /// Through those, or through one load. That says nothing of whether the loaded value is still there.
    pub loosely: u64,
}

impl Known {
    #[inline]
    fn join(&mut self, other: Self) {
        (self.firmly, self.loosely) =
            (self.firmly.max(other.firmly), self.loosely.max(other.loosely));
    }
}

/// What the units of one cube have learned from atomics.
#[derive(Debug, Default)]
pub(super) struct Hearsay {
    /// Of the cube's own accesses: what each unit has learned since the last barrier, and what all know.
    by_unit: Vec<Known>,
    by_all: Known,
    /// Of other cubes' accesses. One unit's knowledge counts for its whole cube.
    pub of_others: Known,
}

impl Hearsay {
    /// What a unit knows of its own cube's accesses.
    #[inline]
    pub fn of_own(&self, unit: usize) -> Known {
        let mut known = self.by_all;
        known.join(self.by_unit.get(unit).copied().unwrap_or_default());
        known
    }

    #[inline]
    pub fn learn(&mut self, unit: usize, of_own: Known, of_others: Known) {
        self.by_unit.resize(self.by_unit.len().max(unit + 1), Known::default());
        self.by_unit[unit].join(of_own);
        self.of_others.join(of_others);
    }

    /// The units meet at a barrier, and can tell each other what they know.
    #[inline]
    pub fn share_in_cube(&mut self) {
        self.by_unit.drain(..).for_each(|known| self.by_all.join(known));
    }

    /// The same for the active units of each plane, as when one broadcasts the ticket that it took.
    #[inline]
    pub fn share_in_planes(&mut self, active: &Active, plane_size: usize) {
        if self.by_unit.is_empty() {
            return;
        }
        for units in active.planes(plane_size) {
            let mut all = Known::default();
            units.iter().for_each(|&unit| all.join(self.of_own(unit.into())));
            units.iter().for_each(|&unit| self.learn(unit.into(), all, Known::default()));
        }
    }
}
