//! `Barrier` objects and asynchronous copies, as PTX's `mbarrier` and `cp.async` define them.
//!
//! A copy moves its bytes at once, but counts as under way until a unit has waited on its phase,
//! so touching either end sooner is a race.

use std::collections::HashMap;

use super::machine::Machine;
use super::mask::Mask;
use crate::checks::{Agent, Clock, Fault, Sink, Taint};
use crate::program::{BarrierOp, BarrierRef, Copy, SiteId};

/// A copy: the unit that started it, and its number among that unit's.
type CopyId = (usize, usize);

#[derive(Debug, Default)]
struct State {
    /// Its entry in vector clocks. A local barrier has none.
    number: Option<usize>,
    arrivals: u64,
    arrived: u64,
    expected_bytes: i64,
    phase: u32,
    /// What the arrivals so far have released, and those of the completed phases.
    gathering: Clock,
    released: Clock,
    /// The copies of this phase, and those of completed phases that nobody has waited on.
    copies: Vec<CopyId>,
    landed: Vec<CopyId>,
}

#[derive(Debug, Default)]
pub(super) struct Barriers {
    /// By declaration, index and, for a local barrier, unit.
    states: HashMap<(u32, u64, usize), State>,
    shared: usize,
    /// By unit, the copies that no barrier has been told of.
    uncommitted: HashMap<usize, Vec<CopyId>>,
}

impl Machine<'_> {
    /// Gives the units that must wait.
    pub(super) fn barrier(&mut self, op: BarrierOp, barrier: BarrierRef, site: SiteId) -> Mask {
        let mut waiting = Mask::default();
        let key = |unit: u16| {
            (
                barrier.declaration,
                self.registers.get(barrier.index, unit.into()),
                if barrier.local { unit.into() } else { 0 },
            )
        };
        let parties: Vec<_> = self
            .active
            .units
            .chunk_by(|&a, &b| key(a) == key(b))
            .map(|units| (key(units[0]), units.to_vec()))
            .collect();
        for (key, mut units) in parties {
            let first = usize::from(units[0]);
            if let BarrierOp::Init { arrivals } = op {
                let number = (!barrier.local).then_some(self.barriers.shared);
                self.barriers.shared += usize::from(!barrier.local);
                self.barriers.states.insert(
                    key,
                    State {
                        number,
                        arrivals: self.registers.get(arrivals, first).max(1),
                        ..State::default()
                    },
                );
                continue;
            }
            let Some(state) = self.barriers.states.get_mut(&key) else {
                self.fault(site, Agent::Unit(first), Fault::BarrierNotInitialized);
                continue;
            };
            let (registers, phase) = (&mut self.registers, state.phase);
            if let BarrierOp::Wait { token: value } | BarrierOp::WaitParity { parity: value } = op {
                let bits = if matches!(op, BarrierOp::Wait { .. }) { u64::MAX } else { 1 };
                let stays = |unit: &mut u16| {
                    (registers.get(value, (*unit).into()) ^ u64::from(phase)) & bits == 0
                };
                units.extract_if(.., stays).for_each(|unit| waiting.insert(unit.into()));
                if !units.is_empty() {
                    self.order.complete_copies(
                        state.landed.drain(..),
                        state.number.map(|number| (number, &mut state.released)),
                    );
                    if !barrier.local {
                        self.order.acquire(&units, &state.released);
                    }
                }
                continue;
            }
            // The units of one instruction may finish a phase and begin the next.
            let mut unreleased = 0;
            for (at, unit) in units.iter().map(|&unit| usize::from(unit)).enumerate() {
                match op {
                    BarrierOp::Arrive { count, token } => {
                        state.arrived += registers.get(count, unit);
                        registers.set(token, unit, state.phase.into());
                        registers.mark(token, unit, Taint::NONE);
                    }
                    BarrierOp::ExpectBytes { bytes } => {
                        state.expected_bytes += registers.get(bytes, unit) as i64
                    }
                    BarrierOp::Commit { counted } => {
                        state
                            .copies
                            .extend(self.barriers.uncommitted.remove(&unit).unwrap_or_default());
                        state.expected_bytes -=
                            counted.map_or(0, |bytes| registers.get(bytes, unit) as i64);
                    }
                    _ => unreachable!("handled above"),
                }
                let completes = state.arrived >= state.arrivals && state.expected_bytes == 0;
                if matches!(op, BarrierOp::Arrive { .. })
                    && !barrier.local
                    && (completes || at + 1 == units.len())
                {
                    self.order.release(&units[unreleased..=at], &mut state.gathering);
                    unreleased = at + 1;
                }
                if completes {
                    (state.arrived, state.phase) = (0, state.phase.wrapping_add(1));
                    state.released.join(&state.gathering);
                    state.landed.append(&mut state.copies);
                    self.groups.wake();
                }
            }
        }
        waiting
    }

    pub(super) fn copy(&mut self, copy: &Copy) {
        let count = if copy.cooperative { 1 } else { self.active.units.len() };
        let scalar =
            self.job.program.memories[copy.from.memory.0].scalar_size.min(copy.from.element);
        for at in 0..count {
            let unit = usize::from(self.active.units[at]);
            let (agent, bytes) = (Agent::Copy(unit), self.registers.get(copy.bytes, unit));
            let taint = self.registers.taint(copy.bytes, unit).undefined();
            if taint.is_some() {
                self.fault(copy.from.site, agent, Fault::Marked { taint, sink: Sink::Branch });
                continue;
            }
            let written = copy.block.map_or(bytes, |block| block as u64);
            let (read, alignment) = (bytes.min(written), copy.block.unwrap_or(scalar));
            // A block is given by where it starts, so its slices say nothing of its length.
            let [from, to] = [(copy.from, read), (copy.to, written)].map(|(mut address, bytes)| {
                address.index.slice = address.index.slice.filter(|_| copy.block.is_none());
                if bytes == 0 { None } else { self.locate(&address, agent, bytes, alignment) }
            });
            let number = self.order.start_copy(unit);
            self.barriers.uncommitted.entry(unit).or_default().push((unit, number));
            self.staging.clear();
            self.marks.clear();
            if let Some(offset) = from {
                self.single_batch(copy.from.site, unit, offset, read as usize);
                self.read_batch(copy.from.memory, scalar);
            }
            if let Some(offset) = to {
                self.staging.resize(written as usize, 0);
                self.single_batch(copy.to.site, unit, offset, written as usize);
                self.write_batch(copy.to.memory, scalar);
                self.steps += written / 128;
            }
        }
    }

    fn single_batch(&mut self, site: SiteId, unit: usize, offset: usize, size: usize) {
        self.begin_batch(Agent::Copy(0), site, size);
        self.batch.agents.push(unit as u16);
        self.batch.offsets.push(offset);
    }
}
