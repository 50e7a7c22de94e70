//! Barrier objects and asynchronous copies, as PTX's `mbarrier` and `cp.async` define them.
//!
//! A copy moves its bytes at once, but counts as under way until a unit has waited on its phase,
//! so touching either end sooner is a race.

use super::machine::{Machine, emit};
use super::phases::Counts;
use crate::cube::{AgentKind, Mask};
use crate::event::{Event, Observer, Phase};
use crate::program::{BarrierOp, BarrierRef, Copy, SiteId};

/// The extra steps of one copy. The race checker remembers each, so this also bounds its memory.
const COPY_STEPS: usize = 32;

impl<O: Observer> Machine<'_, O> {
    /// Gives the units that must wait.
    #[inline(never)]
    pub(super) fn barrier(&mut self, op: BarrierOp, barrier: BarrierRef, site: SiteId) -> Mask {
        let (mut waiting, local) = (Mask::default(), barrier.local);
        let key = |unit: u16| {
            let index = self.registers.get(barrier.index, unit.into());
            (barrier.declaration, index, if local { unit.into() } else { 0 })
        };
        let parties = self.active.units().chunk_by(|&a, &b| key(a) == key(b));
        let parties: Vec<_> = parties.map(|units| (key(units[0]), units.to_vec())).collect();
        self.charge(self.active.span.len() / 2 + 4 * parties.len());
        for (key, mut units) in parties {
            let first = usize::from(units[0]);
            let is_new = !self.barriers.contains_key(&key);
            if let BarrierOp::Init { .. } | BarrierOp::Open { .. } = op {
                let number = self.barriers.len();
                self.barriers.entry(key).or_insert((number, Counts::default()));
            }
            let Some(&mut (number, ref mut counts)) = self.barriers.get_mut(&key) else {
                emit!(self, Event::NoBarrier { unit: first, site });
                continue;
            };
            macro_rules! tell {
                ($phase:expr) => {
                    emit!(self, Event::Barrier { number, local, phase: $phase })
                };
            }
            if let BarrierOp::Init { arrivals } | BarrierOp::Open { arrivals } = op {
                if is_new || matches!(op, BarrierOp::Init { .. }) {
                    *counts = Counts::default();
                    tell!(Phase::Initialized);
                }
                counts.arrivals = self.registers.get(arrivals, first).max(1);
                continue;
            }
            if let BarrierOp::Wait { token: value } | BarrierOp::WaitParity { parity: value } = op {
                let bits = if matches!(op, BarrierOp::Wait { .. }) { u64::MAX } else { 1 };
                let stays = |unit: &mut u16| {
                    (self.registers.get(value, (*unit).into()) ^ u64::from(counts.phase)) & bits
                        == 0
                };
                units.extract_if(.., stays).for_each(|unit| waiting.insert(unit.into()));
                if !units.is_empty() {
                    tell!(Phase::Passed(&units));
                }
                continue;
            }
            // The units of one instruction may finish a phase and begin the next.
            let mut untold = 0;
            for (at, unit) in units.iter().map(|&unit| usize::from(unit)).enumerate() {
                match op {
                    BarrierOp::Arrive { count, token } => {
                        counts.arrived += self.registers.get(count, unit);
                        self.registers.set(token, unit, counts.phase.into());
                    }
                    BarrierOp::ExpectBytes { bytes } => {
                        counts.expected_bytes += self.registers.get(bytes, unit) as i64
                    }
                    BarrierOp::Commit { counted } => {
                        counts.expected_bytes -=
                            counted.map_or(0, |bytes| self.registers.get(bytes, unit) as i64);
                        tell!(Phase::Committed(unit));
                    }
                    _ => unreachable!("handled above"),
                }
                let completes = counts.arrived >= counts.arrivals && counts.expected_bytes == 0;
                if matches!(op, BarrierOp::Arrive { .. }) && (completes || at + 1 == units.len()) {
                    tell!(Phase::Arrived(&units[untold..=at]));
                    untold = at + 1;
                }
                if completes {
                    (counts.arrived, counts.phase) = (0, counts.phase.wrapping_add(1));
                    tell!(Phase::Completed);
                    self.groups.wake();
                }
            }
        }
        waiting
    }

    /// Each unit's copy has a length of its own, and so events of its own.
    #[inline(never)]
    pub(super) fn copy(&mut self, copy: &Copy) {
        for at in 0..if copy.cooperative { 1 } else { self.active.units().len() } {
            let unit = self.active.units()[at];
            let bytes = self.registers.get(copy.bytes, unit.into());
            let written = copy.block.map_or(bytes, |block| block as u64);
            let read = bytes.min(written);
            // A block is given by where it starts, so its slices say nothing of its length.
            let [from, to] = [(copy.from, read), (copy.to, written)].map(|(mut address, bytes)| {
                address.index.slice = address.index.slice.filter(|_| copy.block.is_none());
                if bytes == 0 {
                    None
                } else {
                    self.locate(&address, (AgentKind::Copy, unit), bytes, true)
                }
            });
            emit!(self, Event::CopyStarts { unit: unit.into() });
            self.staging.clear();
            if let Some(offset) = from {
                self.staging.resize(read as usize, 0);
                self.targets.list([(unit, offset)], read as usize);
                self.read_staged(&copy.from, AgentKind::Copy, read as usize);
            }
            if let Some(offset) = to {
                self.staging.resize(written as usize, 0);
                self.targets.list([(unit, offset)], written as usize);
                self.write_staged(&copy.to, AgentKind::Copy, written as usize);
                self.steps += written / 128;
            }
            self.charge(COPY_STEPS + self.staging.len() / 32);
        }
    }
}
