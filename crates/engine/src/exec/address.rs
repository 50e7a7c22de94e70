//! From indices to bytes. An access outside its memory is left out, so none is ever corrupted.

use super::machine::{Machine, emit};
use crate::cube::{AgentKind, Form, Ramp};
use crate::event::{Event, Indexing, Lattice, Observer};
use crate::program::{Address, Index, OUTSIDE, SiteId, Val};

/// Lines narrower than this are quicker to take as a list.
const MIN_WIDTH: usize = 4;

impl<O: Observer> Machine<'_, O> {
    /// Bounds on the active units' values, unless those may pass 32 bits.
    #[inline(always)]
    fn range_of(&mut self, value: Val) -> Option<(u32, u32)> {
        let (registers, span) = (&mut self.registers, &self.active.span);
        if let Some(ramp) = registers.ramp(value) {
            let [(_, top), (_, bottom)] =
                [registers.place(span.start), registers.place(span.end - 1)];
            return Some(match top == bottom || ramp.is_straight(registers.grid) {
                true => (registers.at(ramp, span.start), registers.at(ramp, span.end - 1)),
                false => {
                    let lines_after = registers.grid.lines - 1 - bottom;
                    (ramp.first + top * ramp.down, ramp.last - lines_after * ramp.down)
                }
            });
        }
        if value.high.is_some_and(|high| registers.form(high) != Form::Ramp(Ramp::uniform(0))) {
            return None;
        }
        registers.spell(value.low, span);
        let (row, mut least, mut greatest) = (registers.row(value.low), u32::MAX, 0);
        if self.active.dense {
            for &word in &row[span.clone()] {
                (least, greatest) = (least.min(word), greatest.max(word));
            }
        } else {
            for unit in self.active.iter() {
                (least, greatest) = (least.min(row[unit]), greatest.max(row[unit]));
            }
        }
        Some((least, greatest))
    }

    /// Tells of the active units' indices into `len` elements. Gives their bounds if all are inside.
    #[inline(always)]
    pub(super) fn index(
        &mut self,
        (index, site): (&Index, SiteId),
        len: usize,
        bytes: Option<(usize, usize)>,
    ) -> Option<(u32, u32)> {
        let range = if self.observer.allows_shortcuts() { self.range_of(index.at) } else { None };
        let inside = range.filter(|&(_, greatest)| (greatest as usize) < len);
        let (kind, agents, len) = (AgentKind::Unit, self.active.units(), len as u64);
        let indexing =
            Indexing { index, site, kind, agents, count: 1, len, inside, bytes, alignment: None };
        emit!(self, Event::Index(&indexing));
        inside
    }

    /// Runs an [`Instr::Element`](crate::program::Instr::Element).
    #[inline(always)]
    pub(super) fn element(
        &mut self,
        dst: Val,
        [start, len]: [Val; 2],
        (index, site): (&Index, SiteId),
        stride: u32,
    ) {
        let len = self.registers.get(len, self.active.span.start);
        let is_inside = self.index((index, site), len as usize, None).is_some();
        let (registers, active) = (&mut self.registers, &self.active);
        let ramps = registers.ramp(start).zip(registers.ramp(index.at)).filter(|_| is_inside);
        if let Some(ramp) = ramps.and_then(|(start, at)| start.plus(at.times(stride)?)) {
            return registers.assign(dst.low, Form::Ramp(ramp), active);
        }
        [start, index.at].iter().for_each(|value| registers.spell(value.low, &active.span));
        registers.write(dst.low, active, |registers, out| {
            let [starts, indices] =
                [start, index.at].map(|value| &registers.row(value.low)[active.span.clone()]);
            for ((out, start), &at) in out.iter_mut().zip(starts).zip(indices) {
                let offset = if u64::from(at) < len { at.wrapping_mul(stride) } else { OUTSIDE };
                *out = start.saturating_add(offset);
            }
        });
    }

    /// The active units' places, if they lie evenly.
    #[inline(always)]
    fn lattice(&self, at: Val, base: usize, size: usize) -> Option<Lattice> {
        let (ramp, grid) =
            (self.registers.ramp(at).filter(|_| self.active.dense)?, self.registers.grid);
        let span = &self.active.span;
        let [(left, top), (right, bottom)] =
            [self.registers.place(span.start), self.registers.place(span.end - 1)];
        let (width, lines, down) = if top == bottom || ramp.is_straight(grid) {
            (span.len(), 1, 0)
        } else if left == 0 && right + 1 == grid.width && grid.width as usize >= MIN_WIDTH {
            (grid.width as usize, (bottom - top + 1) as usize, ramp.down as usize * size)
        } else {
            return None;
        };
        let start = base + self.registers.at(ramp, span.start) as usize * size;
        Some(Lattice { start, across: ramp.across as usize * size, down, width, lines })
    }

    /// Aims at one element for each active unit.
    #[inline(always)]
    pub(super) fn resolve(&mut self, address: &Address) {
        if address.in_bytes {
            return self.resolve_pointer(address);
        }
        let (window, size, at) =
            (self.targets.windows[address.memory.0], address.element, address.index.at);
        let len = if size == 4 { window.len / 4 } else { window.len / size };
        let place = |index: u32| window.start + index as usize * size;
        let Some((least, greatest)) =
            self.index((&address.index, address.site), len, Some((window.start, size)))
        else {
            let inside = self.active.units().iter().filter_map(|&unit| {
                let index = self.registers.get(at, unit.into());
                (index < len as u64).then(|| (unit, window.start + index as usize * size))
            });
            return self.targets.list(inside, size);
        };
        self.targets.lattice = self.lattice(at, window.start, size);
        (self.targets.complete, self.targets.extent) = (true, place(least)..place(greatest) + size);
        if self.targets.lattice.is_none() {
            self.registers.spell(at.low, &self.active.span);
            let (row, offsets) = (self.registers.row(at.low), &mut self.targets.offsets);
            offsets.resize(self.active.units().len(), 0);
            if self.active.dense {
                for (offset, &index) in offsets.iter_mut().zip(&row[self.active.span.clone()]) {
                    *offset = place(index);
                }
            } else {
                for (offset, unit) in offsets.iter_mut().zip(self.active.iter()) {
                    *offset = place(row[unit]);
                }
            }
        }
    }

    /// The bytes that a pointer into a memory can reach, and how far the memory's start lies from an aligned address.
    #[inline(always)]
    pub(super) fn room(&self, address: &Address) -> (usize, usize) {
        let (window, memory) =
            (self.targets.windows[address.memory.0], &self.program.memories[address.memory.0]);
        (memory.private.unwrap_or(window.len), window.start + memory.address)
    }

    /// Whether each active unit's byte `offset` gives a multiple of `size` when it is added to `start`. It may say no although each does.
    #[inline(always)]
    fn is_aligned(&self, offset: Val, start: usize, size: usize) -> bool {
        let mut bits = 0;
        match self.registers.ramp(offset) {
            Some(ramp) => bits = ramp.first.wrapping_add(start as u32) | ramp.across | ramp.down,
            None => {
                for word in &self.registers.row(offset.low)[self.active.span.clone()] {
                    bits |= word.wrapping_add(start as u32);
                }
            }
        }
        bits as usize & (size - 1) == 0
    }

    /// [`Self::resolve`], for an index that counts bytes.
    #[inline(always)]
    fn resolve_pointer(&mut self, address: &Address) {
        let (window, size, at) =
            (self.targets.windows[address.memory.0], address.element, address.index.at);
        let ((len, start), stride) =
            (self.room(address), self.program.memories[address.memory.0].unit_stride());
        let range = if self.observer.allows_shortcuts() { self.range_of(at) } else { None };
        let inside = range.filter(|&(_, greatest)| {
            greatest as usize + size <= len && self.is_aligned(at, start, size)
        });
        let indexing = Indexing {
            index: &address.index,
            site: address.site,
            kind: AgentKind::Unit,
            agents: self.active.units(),
            count: size as u64,
            len: len as u64,
            inside,
            bytes: Some((window.start, 1)),
            alignment: Some(size),
        };
        emit!(self, Event::Index(&indexing));
        let place = |unit: usize, offset: usize| window.start + unit * stride + offset;
        let Some((least, greatest)) = inside else {
            let inside = self.active.units().iter().filter_map(|&unit| {
                let offset = self.registers.get(at, unit.into());
                let is_sound =
                    indexing.fits(offset) && (start + offset as usize).is_multiple_of(size);
                is_sound.then(|| (unit, place(unit.into(), offset as usize)))
            });
            return self.targets.list(inside, size);
        };
        let span = &self.active.span;
        self.targets.lattice = self.lattice(at, place(span.start, 0), 1).map(|even| Lattice {
            across: even.across + stride,
            down: if even.lines > 1 { even.down + stride * even.width } else { 0 },
            ..even
        });
        self.targets.complete = true;
        self.targets.extent =
            place(span.start, least as usize)..place(span.end - 1, greatest as usize) + size;
        if self.targets.lattice.is_none() {
            self.registers.spell(at.low, span);
            let (row, offsets) = (self.registers.row(at.low), &mut self.targets.offsets);
            offsets.resize(self.active.units().len(), 0);
            if self.active.dense && stride == 0 {
                for (offset, &word) in offsets.iter_mut().zip(&row[span.clone()]) {
                    *offset = window.start + word as usize;
                }
            } else {
                for (offset, unit) in offsets.iter_mut().zip(self.active.iter()) {
                    *offset = place(unit, row[unit] as usize);
                }
            }
        }
    }

    /// The first byte of one agent's access of `bytes`, unless it is out of bounds. If it is not
    /// `whole`, it only names where an access starts.
    pub(super) fn locate(
        &mut self,
        address: &Address,
        (kind, number): (AgentKind, u16),
        bytes: u64,
        whole: bool,
    ) -> Option<usize> {
        let (window, (len, start)) = (self.targets.windows[address.memory.0], self.room(address));
        let alignment = address.in_bytes.then_some(address.element);
        let size = if address.in_bytes { 1 } else { address.element as u64 };
        // An access that ends inside an element needs only that much of the last one.
        let slack = bytes.next_multiple_of(size) - bytes;
        let indexing = Indexing {
            index: &address.index,
            site: address.site,
            kind,
            agents: &[number],
            count: bytes.div_ceil(size),
            len: (len as u64 + slack) / size,
            inside: None,
            bytes: whole.then_some((window.start, size as usize)),
            alignment,
        };
        emit!(self, Event::Index(&indexing));
        let unit = kind.numbered(number).unit(self.job.hardware.plane_size);
        let at = self.registers.get(address.index.at, unit);
        let is_aligned =
            || alignment.is_none_or(|needed| (start + at as usize).is_multiple_of(needed));
        (indexing.fits(at) && is_aligned()).then(|| window.start + (at * size) as usize)
    }
}
