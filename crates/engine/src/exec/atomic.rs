//! Atomics. They are where a schedule seed lets other planes and cubes cut in.

use super::machine::{Machine, emit};
use super::stale::Access;
use crate::alu::{combine, single};
use crate::cube::AgentKind;
use crate::event::{Change, Event, Observer};
use crate::memory::{pack, sized, unpack};
use crate::program::{Atomic, AtomicOp, Op, Scalar, Val};

/// After each of a cube's first atomics, another plane or cube goes on half of the time. Later ones
/// do so seldom, which bounds the cost.
const EAGER_ATOMICS: u64 = 64;
const SELDOM: u64 = 16;
const WORD: usize = size_of::<u32>();

/// What an update leaves in its place.
#[inline(always)]
fn updated(atomic: &Atomic, op: Op, old: u64, given: u64) -> u64 {
    let flush =
        |bits| if atomic.flushes { single(Op::Flush, Scalar::F32, [bits; 3]) } else { bits };
    flush(combine(op, atomic.ty, flush(old), flush(given)))
}

impl<O: Observer> Machine<'_, O> {
    #[inline(never)]
    pub(super) fn atomic(&mut self, atomic: &Atomic) {
        let (address, element) = (&atomic.address, atomic.address.element);
        self.resolve(address);
        let is_one_word = element == WORD && atomic.ty.size() == WORD && atomic.compare.is_empty();
        match is_one_word && self.job.options.seed == 0 && self.observer.allows_shortcuts() {
            true => self.in_order(atomic),
            false => self.in_turns(atomic),
        }
        let (accesses, region) =
            (self.replaced.len() / element, self.targets.windows[address.memory.0].region);
        let is_shared = region >= self.job.allocations.len();
        let batch = self.targets.batch(&self.active, address, AgentKind::Unit, element);
        emit!(self, Event::Atomic(&batch, Change { old: &self.replaced, new: &self.staging }));
        if self.replaced != self.staging {
            self.changes += 1;
            self.groups.wake();
        }
        // With fences, each access may pass on what its cube knows.
        self.charge(if self.program.fences { accesses } else { accesses / 2 } + 2);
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

    /// The common case of [`Self::in_turns`], with no seed: each unit changes one word, in the order of their numbers.
    #[inline(always)]
    fn in_order(&mut self, atomic: &Atomic) {
        let Atomic { op, ref address, ref operands, ref dst, .. } = *atomic;
        operands.iter().for_each(|operand| self.registers.spell(operand.low, &self.active.span));
        let given = operands.first().map_or(&[][..], |operand| self.registers.row(operand.low));
        let batch = self.targets.batch(&self.active, address, AgentKind::Unit, WORD);
        self.staging.resize(WORD * batch.agents.len(), 0);
        self.replaced.resize(WORD * batch.agents.len(), 0);
        let (old, new) =
            (self.replaced.as_chunks_mut::<WORD>().0, self.staging.as_chunks_mut::<WORD>().0);
        let store = &mut self.stores[batch.window.region];
        batch.each(
            #[inline(always)]
            |at, offset| {
                store.read_at(offset, &mut old[at]);
                if op == AtomicOp::Load {
                    return new[at] = old[at];
                }
                let word = given[usize::from(batch.agents[at])];
                new[at] = match op {
                    AtomicOp::Update(op) => {
                        updated(atomic, op, u32::from_le_bytes(old[at]).into(), word.into()) as u32
                    }
                    _ => word,
                }
                .to_le_bytes();
                store.write_at(offset, &new[at], &mut old[at]);
            },
        );
        for dst in dst {
            self.registers.write(dst.low, &self.active, |_, out| {
                out.fill(0);
                for (&unit, &old) in batch.agents.iter().zip(&*old) {
                    out[usize::from(unit) - self.active.span.start] = u32::from_le_bytes(old);
                }
            });
        }
    }

    /// The units take turns, in an order that the schedule seed decides.
    #[inline(always)]
    fn in_turns(&mut self, atomic: &Atomic) {
        let Atomic { op, ty, ref address, .. } = *atomic;
        let (size, element, mut turns) = (ty.size(), address.element, Vec::new());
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
                        AtomicOp::Update(op) => Access::Update(updated(atomic, op, old, given(&atomic.operands))),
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
    }
}
