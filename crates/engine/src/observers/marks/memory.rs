//! How marks pass to and from memories and local arrays.

use std::ops::Range;

use super::bytes::all_of;
use super::state::Marks;
use crate::cube::Agent;
use crate::event::{Batch, Indexing, Now};
use crate::fault::{Fault, Faults, Sink};
use crate::memory::state;
use crate::program::{AtomicOp, Instr, Space, Val};
use crate::taint::{Cause, Taint};

impl Marks<'_> {
    /// A marked index is a fault, except one that has only wrapped out of bounds: that is reported
    /// as out of bounds.
    #[inline]
    pub(super) fn check_indices(&self, indexing: &Indexing, now: Now, faults: &mut Faults) {
        for agent in indexing.agents() {
            let (at, unit) = (indexing.index.at, agent.unit(self.job.hardware.plane_size));
            let taint = self.table.get(at, unit);
            if taint.cause() == Some(Cause::Stray) && self.job.program().forgives(indexing.site) {
                continue;
            }
            if taint.undefined().is_some()
                || (taint.is_some() && indexing.broken(now.registers, unit).is_none())
            {
                let sink = Sink::Address { index: now.registers.get(at, unit) };
                faults.record(indexing.site, agent, Fault::Marked { taint, sink });
            }
        }
    }

    /// Moves marks from a local array or to it, if the running instruction indexes one.
    #[inline]
    pub(super) fn local(&mut self, indexing: &Indexing, now: Now) {
        let (values, array, stores) = match now.instr {
            Instr::LoadLocal { dst, array, .. } => (dst, array, false),
            Instr::StoreLocal { src, array, .. } => (src, array, true),
            _ => return,
        };
        let places = &self.job.program().arrays[array.0].values;
        let moves = |at: usize| {
            let pairs = values.iter().zip(&places[at * values.len()..]);
            pairs.map(move |(&value, &place)| if stores { (place, value) } else { (value, place) })
        };
        if let Some((at, _)) = indexing.inside.filter(|(least, greatest)| least == greatest) {
            return moves(at as usize).for_each(|(to, from)| self.table.copy(to, from, now));
        }
        if !stores {
            values.iter().for_each(|&value| self.table.clear(value, now));
        }
        for unit in now.active.iter() {
            let at = now.registers.get(indexing.index.at, unit);
            if indexing.fits(at) {
                moves(at as usize)
                    .for_each(|(to, from)| self.table.set(to, unit, self.table.get(from, unit)));
            }
        }
    }

    /// The mark of a scalar that one access of a batch reads.
    #[inline]
    fn mark_at(&self, batch: &Batch, agent: Agent, offset: usize, size: usize) -> Taint {
        let (region, unwritten) =
            (batch.window.region, Taint::new(Cause::Unwritten, batch.site, offset as i64));
        let (bytes, unit) = (offset..offset + size, agent.unit(self.job.hardware.plane_size));
        let generations = self.generations[batch.memory.0].as_ref();
        match bytes.clone().fold(0, |any, byte| any | self.written.state(region, byte))
            & state::UNSOUND
        {
            _ if generations.is_some_and(|known| known.written[offset] < known.declared[unit]) => {
                unwritten
            }
            0 if self.aliases.as_ref().is_some_and(|all| all.hides(batch, bytes.clone())) => {
                Taint::new(Cause::Undefined, batch.site, offset as i64)
            }
            0 => Taint::NONE,
            state::MARKED => {
                let mut marked =
                    bytes.filter(|&byte| self.written.state(region, byte) & state::MARKED != 0);
                marked
                    .find_map(|byte| self.stored.get(&(region, byte)))
                    .copied()
                    .unwrap_or(unwritten)
            }
            _ => unwritten,
        }
    }

    #[inline(always)]
    fn is_sound(&mut self, batch: &Batch) -> bool {
        let mut is_hidden = false;
        if let Some(aliases) = &self.aliases {
            batch.each_run(|bytes| is_hidden |= aliases.hides(batch, bytes));
        }
        !is_hidden && self.generations[batch.memory.0].is_none() && self.written.is_sound(batch)
    }

    /// Takes up the marks of what a batch read.
    #[inline(always)]
    pub(super) fn carry_from(&mut self, batch: &Batch, now: Now) {
        self.carried.clear();
        if !(now.shortcuts && self.is_sound(batch)) {
            self.carry_each(batch, self.job.program().scalar_size(now.instr));
        }
    }

    #[inline]
    fn carry_each(&mut self, batch: &Batch, scalar: usize) {
        batch.each(|access, start| {
            for offset in (start..start + batch.size).step_by(scalar) {
                let mut taint = self.mark_at(batch, batch.agent(access), offset, scalar);
                if self.table.packs && taint.is_some() {
                    taint =
                        self.on_unsound_bytes(taint, batch.window.region, offset..offset + scalar);
                }
                self.carried.push(taint);
            }
        });
    }

    /// A mark, on only those of these bytes that are not sound. An alias's mark has none of those, and stays whole.
    #[inline]
    fn on_unsound_bytes(&self, taint: Taint, region: usize, bytes: Range<usize>) -> Taint {
        let is_unsound = |byte| self.written.state(region, byte) & state::UNSOUND != 0;
        match bytes.rev().fold(0, |all, byte| all << 1 | u8::from(is_unsound(byte))) {
            0 => taint,
            marked => taint.on_bytes(marked),
        }
    }

    /// Puts down the carried marks where a batch wrote.
    #[inline]
    pub(super) fn carry_to(&mut self, batch: &Batch, now: Now, faults: &mut Faults) {
        let scalar = self.job.program().scalar_size(now.instr);
        batch.each(|access, start| {
            let agent = batch.agent(access);
            self.renew(batch, agent, start, batch.size);
            let parts = batch.size / scalar;
            let marks = self.carried.get(access * parts..).unwrap_or_default();
            // An integer of which some bytes are sound may be a struct with padding.
            let may_pad = self.table.packs
                && !matches!(now.instr, Instr::Store { ty, .. } if ty.is_float())
                && marks
                    .iter()
                    .take(parts)
                    .any(|taint| !taint.marked_bytes() & all_of(scalar) != 0);
            for part in 0..parts {
                if let Some(&taint) = self.carried.get(access * parts + part) {
                    self.put(
                        batch,
                        agent,
                        (start + part * scalar, scalar),
                        (taint, may_pad),
                        faults,
                    );
                }
            }
        });
    }

    #[inline]
    fn renew(&mut self, batch: &Batch, agent: Agent, offset: usize, size: usize) {
        if let Some(known) = &mut self.generations[batch.memory.0] {
            known.written[offset..][..size]
                .fill(known.declared[agent.unit(self.job.hardware.plane_size)]);
        }
    }

    /// A marked value is kept in shared memory, tolerated in padding, and a fault elsewhere.
    #[inline]
    fn put(
        &mut self,
        batch: &Batch,
        agent: Agent,
        (offset, size): (usize, usize),
        (taint, may_pad): (Taint, bool),
        faults: &mut Faults,
    ) {
        let (region, byte) = (batch.window.region, offset - batch.window.start);
        let marked =
            (offset..offset + size).filter(|byte| taint.marked_bytes() >> (byte - offset) & 1 == 1);
        let flag = match self.job.program().memories[batch.memory.0].space {
            _ if !taint.is_some() => return,
            Space::Shared => {
                self.stored.extend(marked.clone().map(|byte| ((region, byte), taint.spread())));
                state::MARKED
            }
            Space::Global if may_pad && taint.cause() == Some(Cause::Unwritten) => state::UNWRITTEN,
            Space::Global
                if self.written.state(region, offset) & state::PADDING != 0
                    || self.job.is_row_padding(batch.memory, byte) =>
            {
                state::UNWRITTEN
            }
            Space::Global | Space::Texture => {
                let element =
                    self.job.program().sites[batch.site.0].place.map_or(1, |(_, size)| size);
                let sink = Sink::Store { index: (byte / element) as u64 };
                return faults.record(batch.site, agent, Fault::Marked { taint, sink });
            }
        };
        marked.for_each(|byte| self.written.flag(region, byte, flag));
    }

    #[inline]
    pub(super) fn atomic(&mut self, batch: &Batch, now: Now, faults: &mut Faults) {
        let Instr::Atomic(atomic) = now.instr else { return };
        atomic.dst.iter().chain(&atomic.exchanged).for_each(|&dst| self.table.clear(dst, now));
        let mut given = atomic.operands.iter().chain(&atomic.compare);
        if now.shortcuts && self.is_sound(batch) && !given.any(|&value| self.table.has(value, now))
        {
            return;
        }
        let size = atomic.ty.size();
        batch.each(|access, start| {
            let (agent, unit) = (batch.agent(access), usize::from(batch.agents[access]));
            for (lane, offset) in (start..start + batch.size).step_by(size).enumerate() {
                let given = |values: &[Val]| {
                    values.get(lane).map(|&value| self.table.get(value, unit).spread())
                };
                let given = given(&atomic.operands).max(given(&atomic.compare)).unwrap_or_default();
                let old = self.mark_at(batch, agent, offset, size);
                let results = atomic.dst.get(lane).into_iter().chain(&atomic.exchanged);
                results.for_each(|&dst| self.table.set(dst, unit, old));
                let new = match atomic.op {
                    AtomicOp::Load => continue,
                    AtomicOp::Store | AtomicOp::Exchange => given,
                    AtomicOp::CompareExchange | AtomicOp::Update(_) => given.max(old),
                };
                self.written.write(batch.window.region, offset..offset + size);
                self.renew(batch, agent, offset, size);
                self.put(batch, agent, (offset, size), (new, false), faults);
            }
        });
    }
}
