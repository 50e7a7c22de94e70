//! Atomics. They are where a schedule seed lets other planes and cubes cut in.

use super::machine::{Machine, emit};
use super::stale::Access;
use crate::alu::combine;
use crate::cube::AgentKind;
use crate::event::{Change, Event, Observer};
use crate::memory::{pack, sized, unpack};
use crate::program::{Atomic, AtomicOp, Val};

/// After each of a cube's first atomics, another plane or cube goes on half of the time. Later ones
/// do so seldom, which bounds the cost.
const EAGER_ATOMICS: u64 = 64;
const SELDOM: u64 = 16;

impl<O: Observer> Machine<'_, O> {
    /// The units take turns, in an order that the schedule seed decides.
    #[inline(never)]
    pub(super) fn atomic(&mut self, atomic: &Atomic) {
        let Atomic { op, ty, ref address, .. } = *atomic;
        let (size, element, mut turns) = (ty.size(), address.element, Vec::new());
        self.resolve(address);
        let batch = self.targets.batch(&self.active, address, AgentKind::Unit, element);
        batch.each(|access, offset| turns.push((batch.agents[access], offset)));
        self.schedule.shuffle(&mut turns);
        self.targets.list(turns.iter().copied(), element);

        let results = atomic.dst.iter().chain(&atomic.exchanged);
        results.for_each(|&dst| self.registers.fill(dst, 0, &self.active));
        let may_fail = atomic.exchanged.is_some()
            && self.job.options.contrary.is_some()
            && self.job.needs_retries();
        self.staging.resize(element * turns.len(), 0);
        self.replaced.resize(element * turns.len(), 0);
        let region = self.targets.windows[address.memory.0].region;
        let (store, is_shared) = (&mut self.stores[region], region >= self.job.allocations.len());
        // Half of the loads see the latest value.
        let back = self.schedule.draw().filter(|_| self.may_be_stale[region]);
        let back = back.map(|random| (random % 6).saturating_sub(2) as usize);
        let changes =
            self.replaced.chunks_exact_mut(element).zip(self.staging.chunks_exact_mut(element));
        for (&(unit, offset), (before, after)) in turns.iter().zip(changes) {
            for lane in 0..element / size {
                let (registers, unit, bytes) =
                    (&mut self.registers, usize::from(unit), lane * size);
                sized!(size => {
                    let (before, after) = (&mut before[bytes..][..size], &mut after[bytes..][..size]);
                    store.read_at(offset + bytes, before);
                    let (old, given) = (unpack(before, size), |values: &[Val]| registers.get(values[lane], unit));
                    let access = match op {
                        AtomicOp::Load => Access::Load(back.unwrap_or(0)),
                        AtomicOp::CompareExchange if old != given(&atomic.compare) => Access::Load(0),
                        _ if may_fail && self.failed_by_chance.insert((address.site, unit as u16)) => Access::Load(0),
                        AtomicOp::Update(op) => Access::Update(combine(op, ty, old, given(&atomic.operands))),
                        AtomicOp::Store => Access::Store(given(&atomic.operands)),
                        _ => Access::Update(given(&atomic.operands)),
                    };
                    if let Access::Store(new) | Access::Update(new) = access {
                        pack(after, size, new);
                        store.write_at(offset + bytes, after, before);
                    } else {
                        pack(after, size, old);
                    }
                    let mut read = old;
                    if back.is_some() {
                        let place = ((region, offset + bytes), is_shared, unit / self.job.hardware.plane_size);
                        read = self.view.access(&mut self.histories, place, old, access);
                        // A loop that has a newer value to come is not stuck.
                        self.changes += u64::from(read != old);
                    }
                    atomic.dst.get(lane).into_iter().for_each(|&dst| registers.set(dst, unit, read));
                    let has_written = matches!(access, Access::Update(_));
                    atomic.exchanged.into_iter().for_each(|dst| registers.set(dst, unit, has_written.into()));
                }; 4);
            }
        }
        let batch = self.targets.batch(&self.active, address, AgentKind::Unit, element);
        emit!(self, Event::Atomic(&batch, Change { old: &self.replaced, new: &self.staging }));
        if self.replaced != self.staging {
            self.changes += 1;
            self.groups.wake();
        }
        // With fences, each access may pass on what its cube knows.
        self.charge(if self.program.fences { turns.len() } else { turns.len() / 2 } + 2);
        self.atomics += 1;
        let one_in = if self.atomics <= EAGER_ATOMICS { 2 } else { SELDOM };
        let mut chance = || self.schedule.draw().filter(|random| random % one_in == 0);
        if let Some(rank) = chance() {
            self.groups.give_way(rank);
        }
        if self.interleaves && !is_shared && chance().is_some() {
            (self.pauses, self.groups.limit) = (true, 0);
        }
    }
}
