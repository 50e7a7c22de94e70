//! Loads and stores. A load outside its memory gives zeros.

use super::machine::{Machine, emit};
use crate::cube::AgentKind;
use crate::event::{Change, Event, Lattice, Observer};
use crate::memory::{pack, sized, unpack};
use crate::program::{Address, ArrayId, Index, Instr, Scalar, SiteId, Val};

/// The bytes that a load or store moves for each extra step.
const BYTES_A_STEP: usize = 256;

impl<O: Observer> Machine<'_, O> {
    /// Whether the access is one plain word for each unit of the active span.
    #[inline(always)]
    fn is_row(&self, values: &[Val], ty: Scalar) -> bool {
        let is_words = values.len() == 1 && ty.size() == 4 && cfg!(target_endian = "little");
        is_words && self.targets.complete && self.active.dense
    }

    #[inline(always)]
    pub(super) fn load(&mut self, ty: Scalar, dst: &[Val], address: &Address) {
        self.resolve(address);
        let batch = self.targets.batch(&self.active, address, AgentKind::Unit, address.element);
        let store = &self.stores[batch.window.region];
        if let Some(Lattice { start, across: 0, down: 0, .. }) = self.targets.lattice {
            for (lane, &value) in dst.iter().enumerate() {
                let mut bytes = [0; 8];
                store.read_at(start + lane * ty.size(), &mut bytes[..ty.size()]);
                self.registers.fill(value, loaded(ty, u64::from_le_bytes(bytes)), &self.active);
            }
        } else if self.is_row(dst, ty) {
            self.registers.write(
                dst[0].low,
                &self.active,
                #[inline(always)]
                |_, out| store.read(&batch, bytemuck::cast_slice_mut(out)),
            );
        } else {
            return self.load_lanes(ty, dst, address);
        }
        emit!(self, Event::Read(&batch));
    }

    #[inline(never)]
    fn load_lanes(&mut self, ty: Scalar, dst: &[Val], address: &Address) {
        let batch = self.targets.batch(&self.active, address, AgentKind::Unit, address.element);
        self.staging.resize(batch.size * batch.agents.len(), 0);
        self.stores[batch.window.region].read(&batch, &mut self.staging);
        let (first, size) = (self.active.span.start, ty.size().min(4));
        for (lane, value) in dst.iter().enumerate() {
            for (half, register) in [value.low].into_iter().chain(value.high).enumerate() {
                let at = lane * ty.size() + 4 * half;
                self.registers.write(register, &self.active, |_, out| {
                    if !self.targets.complete {
                        out.fill(0);
                    }
                    sized!(size => for (&unit, bytes) in batch.agents.iter().zip(self.staging.chunks_exact(batch.size)) {
                        out[usize::from(unit) - first] = loaded(ty, unpack(&bytes[at..], size)) as u32;
                    }; 1 2 4);
                });
            }
        }
        emit!(self, Event::Read(&batch));
        self.charge(self.staging.len() / BYTES_A_STEP);
    }

    #[inline(always)]
    pub(super) fn store(&mut self, ty: Scalar, src: &[Val], address: &Address) {
        self.resolve(address);
        let is_row = self.is_row(src, ty);
        match is_row {
            true => self.registers.spell(src[0].low, &self.active.span),
            false => self.stage(ty, src),
        }
        let batch = self.targets.batch(&self.active, address, AgentKind::Unit, address.element);
        let new: &[u8] = match is_row {
            true => bytemuck::cast_slice(&self.registers.row(src[0].low)[self.active.span.clone()]),
            false => &self.staging,
        };
        if self.replaced.len() < new.len() {
            self.replaced.resize(new.len(), 0);
        }
        let old = &mut self.replaced[..new.len()];
        self.stores[batch.window.region].write(&batch, new, old);
        emit!(self, Event::Write(&batch, Change { old, new }));
        if !self.job.executable.polls.is_empty() {
            self.changes += u64::from(old != new);
        }
        self.charge(self.active.span.len() / 8);
    }

    /// Lays out the values that each agent stores.
    #[inline(never)]
    fn stage(&mut self, ty: Scalar, src: &[Val]) {
        let agents = if self.targets.complete { self.active.units() } else { &self.targets.agents };
        let (element, size) = (ty.size() * src.len(), ty.size().min(4));
        self.staging.resize(element * agents.len(), 0);
        for (lane, value) in src.iter().enumerate() {
            for (half, register) in [value.low].into_iter().chain(value.high).enumerate() {
                self.registers.spell(register, &self.active.span);
                let (row, at) = (self.registers.row(register), lane * ty.size() + 4 * half);
                sized!(size => for (&unit, bytes) in agents.iter().zip(self.staging.chunks_exact_mut(element)) {
                    pack(&mut bytes[at..], size, row[usize::from(unit)].into());
                }; 1 2 4);
            }
        }
        self.charge(self.staging.len() / BYTES_A_STEP);
    }

    /// Reads the listed accesses of `size` bytes into `staging`, which must be as long as they are.
    pub(super) fn read_staged(&mut self, address: &Address, kind: AgentKind, size: usize) {
        let batch = self.targets.batch(&self.active, address, kind, size);
        self.stores[batch.window.region].read(&batch, &mut self.staging);
        emit!(self, Event::Read(&batch));
    }

    /// Writes the listed accesses of `size` bytes from `staging`.
    pub(super) fn write_staged(&mut self, address: &Address, kind: AgentKind, size: usize) {
        self.replaced.resize(self.staging.len(), 0);
        let batch = self.targets.batch(&self.active, address, kind, size);
        self.stores[batch.window.region].write(&batch, &self.staging, &mut self.replaced);
        emit!(self, Event::Write(&batch, Change { old: &self.replaced, new: &self.staging }));
    }

    /// Loads `values` from a local array, or stores them to it.
    #[inline(never)]
    pub(super) fn local(&mut self, values: &[Val], array: ArrayId, at: (&Index, SiteId)) {
        let stores = matches!(self.instr, Instr::StoreLocal { .. });
        let (places, width, index) = (&self.program.arrays[array.0].values, values.len(), at.0.at);
        let moves = |at: usize| {
            let pairs = values.iter().zip(&places[at * width..]);
            pairs.map(move |(&value, &place)| if stores { (place, value) } else { (value, place) })
        };
        let len = places.len() / width;
        if let Some((at, _)) =
            self.index(at, len, None).filter(|(least, greatest)| least == greatest)
        {
            return moves(at as usize)
                .for_each(|(to, from)| self.registers.copy(to, from, &self.active));
        }
        if !stores {
            values.iter().for_each(|&value| self.registers.fill(value, 0, &self.active));
        }
        for unit in self.active.iter() {
            let at = self.registers.get(index, unit);
            if at < len as u64 {
                for (to, from) in moves(at as usize) {
                    self.registers.set(to, unit, self.registers.get(from, unit));
                }
            }
        }
        self.charge(self.active.span.len() * width / 16);
    }
}

/// Any byte but 0 is a true bool.
#[inline(always)]
fn loaded(ty: Scalar, bits: u64) -> u64 {
    if ty == Scalar::Bool { u64::from(bits != 0) } else { bits }
}
