//! Loads, stores and atomics.

use super::alu::combine;
use super::machine::Machine;
use super::store::sized;
use crate::checks::{Agent, Taint};
use crate::program::{Address, ArrayId, Atomic, AtomicOp, Index, Scalar, SiteId, Space, Val};

/// The little-endian scalar of `size` bytes at the start of `bytes`.
#[inline(always)]
pub(super) fn unpack(bytes: &[u8], size: usize) -> u64 {
    let mut word = [0; 8];
    word[..size].copy_from_slice(&bytes[..size]);
    u64::from_le_bytes(word)
}

#[inline(always)]
pub(super) fn pack(bytes: &mut [u8], size: usize, bits: u64) {
    bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
}

impl Machine<'_> {
    /// Whether the batch is one plain word for each unit of the active span.
    fn is_row(&self, values: &[Val], ty: Scalar) -> bool {
        values.len() == 1
            && ty.size() == 4
            && self.batch.agents.len() == self.active.span.len()
            && cfg!(target_endian = "little")
    }

    /// Sets the values of the active units to sound zeros: what a load out of bounds gives.
    fn zero(&mut self, values: &[Val]) {
        for &value in values {
            self.active.iter().for_each(|unit| self.registers.set(value, unit, 0));
            self.registers.clear(value, &self.active);
        }
    }

    pub(super) fn load(&mut self, ty: Scalar, dst: &[Val], address: &Address) {
        self.resolve(address, ty.size());
        self.read_batch(address.memory, ty.size());
        if self.batch.agents.len() < self.active.units.len() {
            self.zero(dst);
        }
        let (size, is_row) = (ty.size(), self.is_row(dst, ty));
        for (lane, &value) in dst.iter().enumerate() {
            let units = self.batch.agents.iter().map(|&unit| usize::from(unit));
            if is_row {
                bytemuck::cast_slice_mut(
                    &mut self.registers.row_mut(value.low)[self.active.span.clone()],
                )
                .copy_from_slice(&self.staging);
            } else {
                sized!(size => for (unit, bytes) in units.clone().zip(self.staging.chunks_exact(address.element)) {
                    let bits = unpack(&bytes[lane * size..], size);
                    self.registers.set(value, unit, if ty == Scalar::Bool { u64::from(bits != 0) } else { bits });
                }; 1 2 4 8);
            }
            self.registers.clear(value, &self.active);
            units
                .zip(self.marks.chunks_exact(dst.len()))
                .for_each(|(unit, marks)| self.registers.mark(value, unit, marks[lane]));
        }
    }

    pub(super) fn store(&mut self, ty: Scalar, src: &[Val], address: &Address) {
        self.resolve(address, ty.size());
        let (size, units) = (ty.size(), self.batch.agents.iter().map(|&unit| usize::from(unit)));
        self.staging.resize(address.element * units.len(), 0);
        if self.is_row(src, ty) {
            self.staging.copy_from_slice(bytemuck::cast_slice(
                self.registers.span(src[0].low, &self.active),
            ));
        } else {
            for (lane, &value) in src.iter().enumerate() {
                sized!(size => for (unit, bytes) in units.clone().zip(self.staging.chunks_exact_mut(address.element)) {
                    pack(&mut bytes[lane * size..], size, self.registers.get(value, unit));
                }; 1 2 4 8);
            }
        }
        self.marks.clear();
        if src.iter().any(|&value| self.registers.is_marked(value, &self.active)) {
            let registers = &self.registers;
            self.marks.extend(units.flat_map(|unit| {
                src.iter().map(move |&value| registers.taint(value, unit).undefined())
            }));
        }
        self.write_batch(address.memory, size);
    }

    /// Loads `values` from a local array, or stores them to it.
    pub(super) fn local(
        &mut self,
        values: &[Val],
        array: ArrayId,
        index: &Index,
        site: SiteId,
        stores: bool,
    ) {
        let (places, width) = (&self.job.program.arrays[array.0].values, values.len());
        let moves = |at: usize| {
            values
                .iter()
                .zip(&places[at * width..])
                .map(move |(&value, &place)| if stores { (place, value) } else { (value, place) })
        };
        if let Some(at) = self
            .registers
            .uniform(index.at, &self.active)
            .filter(|_| self.surely_inside(index, places.len() / width))
        {
            return moves(at as usize)
                .for_each(|(to, from)| self.registers.copy(to, from, &self.active));
        }
        if !stores {
            self.zero(values);
        }
        for unit in 0..self.active.units.len() {
            let unit = usize::from(self.active.units[unit]);
            let Some(at) = self.checked_index(
                index,
                Agent::Unit(unit),
                1,
                (places.len() / width) as u64,
                site,
            ) else {
                continue;
            };
            for (to, from) in moves(at as usize) {
                self.registers.set(to, unit, self.registers.get(from, unit));
                self.registers.mark(to, unit, self.registers.taint(from, unit));
            }
        }
    }

    /// The units take turns, in an order that the schedule seed decides.
    pub(super) fn atomic(&mut self, atomic: &Atomic) {
        let Atomic { op, ty, ref address, .. } = *atomic;
        let size = ty.size();
        self.resolve(address, size);
        self.zero(&atomic.dst);
        let mut turns: Vec<(u16, usize)> =
            self.batch.agents.iter().copied().zip(self.batch.offsets.iter().copied()).collect();
        self.schedule.shuffle(&mut turns);
        let is_global = self.job.program.memories[address.memory.0].space == Space::Global;
        for (agent, offset) in turns {
            let unit = usize::from(agent);
            self.begin_batch(Agent::Unit(0), address.site, address.element);
            self.batch.agents.push(agent);
            self.batch.offsets.push(offset);
            self.read_batch(address.memory, size);
            self.marks.resize(atomic.dst.len(), Taint::NONE);
            let mut changes = false;
            for (lane, &dst) in atomic.dst.iter().enumerate() {
                let (old, old_mark) =
                    (unpack(&self.staging[lane * size..], size), self.marks[lane]);
                let given = |values: &[Val]| {
                    values.get(lane).map(|&value| {
                        (
                            self.registers.get(value, unit),
                            self.registers.taint(value, unit).undefined(),
                        )
                    })
                };
                let ((operand, mark), (expected, expected_mark)) = (
                    given(&atomic.operands).unwrap_or_default(),
                    given(&atomic.compare).unwrap_or_default(),
                );
                let (new, new_mark) = match op {
                    AtomicOp::Load => (old, old_mark),
                    AtomicOp::Exchange => (operand, mark),
                    AtomicOp::CompareExchange => (
                        if old == expected { operand } else { old },
                        mark.max(old_mark).max(expected_mark),
                    ),
                    AtomicOp::Update(op) => (combine(op, ty, old, operand), mark.max(old_mark)),
                };
                pack(&mut self.staging[lane * size..], size, new);
                (self.marks[lane], changes) = (new_mark, changes || new != old);
                self.registers.set(dst, unit, old);
                self.registers.mark(dst, unit, old_mark);
            }
            if op != AtomicOp::Load {
                self.write_batch(address.memory, size);
            }
            if let Some(fences) = self.order.fences.as_mut().filter(|_| is_global) {
                fences
                    .atomic((self.windows[address.memory.0].region, offset), op != AtomicOp::Load);
            }
            if changes {
                self.groups.wake();
            }
        }
    }
}
