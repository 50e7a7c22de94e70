//! Sets a cube aside, so that another can run.

use std::mem::swap;

use super::machine::{Machine, emit};
use super::store::Store;
use crate::event::{Event, Observer};

impl<O: Observer> Machine<'_, O> {
    /// Exchanges the running cube with the one in `slot`. A new slot has none.
    #[inline]
    pub fn swap(&mut self, slot: usize) {
        self.aside.resize_with(self.aside.len().max(slot + 1), || Machine::new(self.job, ()));
        let other = &mut self.aside[slot];
        macro_rules! swap {
            ($($($field:ident).+),*) => {$(swap(&mut self.$($field).+, &mut other.$($field).+);)*};
        }
        swap!(faults.cube, steps, slow_steps, atomics, schedule, groups);
        swap!(registers, fragments, barriers, view, stall, failed_by_chance);
        for (own, other) in self.stores.iter_mut().zip(&mut other.stores) {
            if matches!(own, Store::Shared(_)) {
                swap(own, other);
            }
        }
        emit!(self, Event::Swap { slot });
    }
}
