//! Moves the current batch between a memory and the staging buffer, and tells the checks.
//!
//! Loads, stores, atomics, copies and matrices all come through here.

use super::machine::Machine;
use super::store::state;
use crate::checks::{Cause, Fault, Sink, Taint};
use crate::program::{MemoryId, Space};

/// Which run of its declaration each unit is in, and each byte was written in, for a shared array
/// that a loop declares. Units pass the declaration at different times.
#[derive(Debug, Default)]
pub(super) struct Generations {
    pub declared: Vec<u32>,
    pub written: Vec<u32>,
}

impl Machine<'_> {
    /// Reads the batch into `staging`. `marks` then holds the mark of each scalar of `scalar`
    /// bytes, or is empty if all are sound.
    pub(super) fn read_batch(&mut self, memory: MemoryId, scalar: usize) {
        let (batch, region) = (&self.batch, self.windows[memory.0].region);
        let len = batch.size * batch.offsets.len();
        self.staging.resize(len, 0);
        self.marks.clear();
        if let Some(shadow) = &mut self.shadows[region] {
            shadow.read(batch, &mut self.order, self.job.program, &mut self.faults);
        }
        let unsound = self.stores[region].read(batch, &mut self.staging, &mut self.states);
        let generations = self.generations.get(&memory);
        if !unsound && generations.is_none() {
            return;
        }
        for (access, (&agent, &start)) in batch.agents.iter().zip(&batch.offsets).enumerate() {
            let unit = self.order.unit_of(batch.stamp.numbered(agent).agent());
            for part in (0..batch.size).step_by(scalar) {
                let (offset, states) =
                    (start + part, &self.states[access * batch.size + part..][..scalar]);
                let flags =
                    if unsound { states.iter().fold(0, |any, state| any | state) } else { 0 };
                let is_stale =
                    generations.is_some_and(|known| known.written[offset] < known.declared[unit]);
                let unwritten = Taint::new(Cause::Unwritten, batch.stamp.site(), offset as i64);
                let stored = || {
                    (0..scalar)
                        .filter(|&at| states[at] & state::MARKED != 0)
                        .find_map(|at| self.stored_marks.get(&(region, offset + at)))
                };
                self.marks.push(match flags & state::UNSOUND {
                    _ if is_stale => unwritten,
                    0 => Taint::NONE,
                    state::MARKED => stored().copied().unwrap_or(unwritten),
                    _ => unwritten,
                });
            }
        }
    }

    /// Writes the batch from `staging`, with the `marks` of its scalars if there are any.
    pub(super) fn write_batch(&mut self, memory: MemoryId, scalar: usize) {
        let (batch, region) = (&self.batch, self.windows[memory.0].region);
        let granule = self.shadows[region].as_ref().map_or(scalar, |shadow| shadow.granule());
        self.stores[region].write(batch, &self.staging, granule, &mut self.changed);
        if let Some(shadow) = &mut self.shadows[region] {
            let strict = self.job.settings.report_same_value_writes;
            shadow.write(
                batch,
                &self.changed,
                strict,
                &mut self.order,
                self.job.program,
                &mut self.faults,
            );
        }
        if let Some(known) = self.generations.get_mut(&memory) {
            for (&agent, &offset) in batch.agents.iter().zip(&batch.offsets) {
                known.written[offset..][..batch.size]
                    .fill(known.declared[self.order.unit_of(batch.stamp.numbered(agent).agent())]);
            }
        }
        for at in 0..self.marks.len() {
            if self.marks[at].is_some() {
                let (access, part) = (at * scalar / self.batch.size, at * scalar % self.batch.size);
                self.store_mark(
                    memory,
                    access,
                    self.batch.offsets[access] + part,
                    scalar,
                    self.marks[at],
                );
            }
        }
    }

    /// A marked value is kept in shared memory, tolerated in row padding, and a fault elsewhere.
    fn store_mark(
        &mut self,
        memory: MemoryId,
        access: usize,
        offset: usize,
        scalar: usize,
        taint: Taint,
    ) {
        let window = self.windows[memory.0];
        let store = &mut self.stores[window.region];
        let flag = match self.job.program.memories[memory.0].space {
            Space::Shared => {
                self.stored_marks
                    .extend((offset..offset + scalar).map(|byte| ((window.region, byte), taint)));
                state::MARKED
            }
            Space::Global
                if *store.state(offset) & state::PADDING != 0
                    || self.job.is_row_padding(memory, offset - window.start) =>
            {
                state::UNWRITTEN
            }
            Space::Global => {
                let (site, agent) = (
                    self.batch.stamp.site(),
                    self.batch.stamp.numbered(self.batch.agents[access]).agent(),
                );
                let element = self.job.program.sites[site.0].place.map_or(1, |(_, size)| size);
                let sink = Sink::Store { index: ((offset - window.start) / element) as u64 };
                return self.fault(site, agent, Fault::Marked { taint, sink });
            }
        };
        (offset..offset + scalar).for_each(|byte| *store.state(byte) |= flag);
    }
}
