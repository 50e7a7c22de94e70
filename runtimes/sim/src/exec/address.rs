//! From indices to bytes: the checks on bounds, alignment and the index itself.
//!
//! An access that fails its bounds is left out, so no memory is ever corrupted.

use multiversion::multiversion;

use super::machine::Machine;
use crate::checks::{Agent, Bound, Fault, Sink};
use crate::program::{Address, Index, SiteId};

/// Whether each index is under `limit`, and inside its slice.
#[multiversion(targets("x86_64+avx2+fma"))]
fn all_inside(indices: &[u32], limit: u32, slice: Option<(&[u32], &[u32])>) -> bool {
    let mut outside = 0;
    for &index in indices {
        outside |= u32::from(index >= limit);
    }
    if let Some((starts, lens)) = slice {
        for ((&index, &start), &len) in indices.iter().zip(starts).zip(lens) {
            outside |= u32::from(index.wrapping_sub(start) >= len);
        }
    }
    outside == 0
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn scale(indices: &[u32], size: u32, start: usize, offsets: &mut [usize]) {
    for (offset, &index) in offsets.iter_mut().zip(indices) {
        *offset = start.wrapping_add((u64::from(index) * u64::from(size)) as usize);
    }
}

impl Machine<'_> {
    /// Whether every active unit's index is sound and inside both its slice and `len` elements.
    /// It may say no although they are.
    pub(super) fn surely_inside(&self, index: &Index, len: usize) -> bool {
        let (registers, active) = (&self.registers, &self.active);
        if index.at.high.is_some()
            || index.regrouped.is_some()
            || registers.is_marked(index.at, active)
        {
            return false;
        }
        let limit = len.try_into().unwrap_or(u32::MAX);
        let rows = |start: usize, end: usize| {
            let row = |value: crate::program::Val| &registers.row(value.low)[start..end];
            all_inside(row(index.at), limit, index.slice.map(|(start, len)| (row(start), row(len))))
        };
        // Inactive units often hold indices that are fine too.
        rows(active.span.start, active.span.end)
            || (!active.dense && active.iter().all(|unit| rows(unit, unit + 1)))
    }

    /// The index of an access by `agent` to `count` elements among `len`, unless it is at fault.
    pub(super) fn checked_index(
        &mut self,
        index: &Index,
        agent: Agent,
        count: u64,
        len: u64,
        site: SiteId,
    ) -> Option<u64> {
        let unit = self.order.unit_of(agent);
        let (at, taint) =
            (self.registers.get(index.at, unit), self.registers.taint(index.at, unit));
        let slice = index
            .slice
            .map(|(start, len)| [start, len].map(|value| self.registers.get(value, unit)));
        let fits = |first: u64, len: u64| first.checked_add(count).is_some_and(|end| end <= len);
        let bound = match slice {
            _ if !fits(at, len) => Some(Bound::Memory { len }),
            Some([start, len]) if at < start || !fits(at - start, len) => {
                Some(Bound::Slice { start, len })
            }
            _ => None,
        };
        if taint.undefined().is_some() || (taint.is_some() && bound.is_none()) {
            self.fault(site, agent, Fault::Marked { taint, sink: Sink::Address { index: at } });
        } else if let Some(bound) = bound {
            self.fault(site, agent, Fault::OutOfBounds { index: at, count, bound, wrapped: taint });
        }
        if let Some((start, width)) =
            index.regrouped.map(|(start, width)| (self.registers.get(start, unit), width))
            && !start.is_multiple_of(width.into())
        {
            self.fault(site, agent, Fault::Regrouped { start, width });
        }
        fits(at, len).then_some(at)
    }

    /// The first byte of an access of `bytes` by `agent`, unless it is out of bounds.
    pub(super) fn locate(
        &mut self,
        address: &Address,
        agent: Agent,
        bytes: u64,
        alignment: usize,
    ) -> Option<usize> {
        let (window, size) = (self.windows[address.memory.0], address.element as u64);
        // An access that ends inside an element needs only that much of the last one.
        let slack = bytes.next_multiple_of(size) - bytes;
        let len = (window.len as u64 + slack) / size;
        let index =
            self.checked_index(&address.index, agent, bytes.div_ceil(size), len, address.site)?;
        let byte = window.start + index as usize * address.element;
        if !byte.is_multiple_of(alignment) {
            self.fault(
                address.site,
                agent,
                Fault::Misaligned { index, byte: byte as u64, needed: alignment as u64 },
            );
        }
        Some(byte)
    }

    /// The alignment that the profile needs for an element of `bytes`, made of scalars of `scalar`.
    pub(super) fn alignment(&self, bytes: usize, scalar: usize) -> usize {
        (1 << bytes.trailing_zeros()).min(self.job.profile.vector_alignment as usize).max(scalar)
    }

    /// Starts a batch of accesses of `size` bytes by agents of the kind of `first`.
    pub(super) fn begin_batch(&mut self, first: Agent, site: SiteId, size: usize) {
        (self.batch.stamp, self.batch.size) = (self.order.stamp(first, site), size);
        self.batch.agents.clear();
        self.batch.offsets.clear();
    }

    /// Makes the batch of the active units' accesses to one element each.
    pub(super) fn resolve(&mut self, address: &Address, scalar: usize) {
        let (window, size) = (self.windows[address.memory.0], address.element);
        let alignment = self.alignment(size, scalar);
        if window.start.is_multiple_of(alignment)
            && self.surely_inside(&address.index, window.len / size)
        {
            (self.batch.stamp, self.batch.size) =
                (self.order.stamp(Agent::Unit(0), address.site), size);
            self.batch.agents.clone_from(&self.active.units);
            let (offsets, indices) =
                (&mut self.batch.offsets, self.registers.row(address.index.at.low));
            offsets.resize(self.active.units.len(), 0);
            match self.active.dense {
                true => {
                    scale(&indices[self.active.span.clone()], size as u32, window.start, offsets)
                }
                false => offsets.iter_mut().zip(self.active.iter()).for_each(|(offset, unit)| {
                    *offset = window.start + indices[unit] as usize * size
                }),
            }
            return;
        }
        self.begin_batch(Agent::Unit(0), address.site, size);
        for at in 0..self.active.units.len() {
            let unit = self.active.units[at];
            if let Some(offset) =
                self.locate(address, Agent::Unit(unit.into()), size as u64, alignment)
            {
                self.batch.agents.push(unit);
                self.batch.offsets.push(offset);
            }
        }
    }
}
