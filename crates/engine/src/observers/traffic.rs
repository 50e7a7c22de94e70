//! Counts loads and stores. It is the smallest observer, and the pattern for a new one.

use crate::event::{Event, Now, Observer};
use crate::fault::Faults;

/// The accesses to global and shared memory, one for each agent. Atomics are not counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traffic {
    pub loads: usize,
    pub stores: usize,
}

impl Observer for Traffic {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, _: Now<'_>, _: &mut Faults<'_>) {
        match event {
            Event::Read(batch) => self.loads += batch.agents.len(),
            Event::Write(batch, _) => self.stores += batch.agents.len(),
            _ => {}
        }
    }
}
