//! Barrier objects, as PTX's `mbarrier` defines them.

use super::machine::{Machine, emit};
use super::phases::Counts;
use crate::cube::Mask;
use crate::event::{Event, Observer, Phase};
use crate::program::{BarrierOp, BarrierRef, SiteId};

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
}
