//! Asynchronous copies, as PTX's `cp.async` defines them.
//!
//! A copy moves its bytes at once, but counts as under way until a unit has waited for it, so touching either end sooner is a race.

use super::machine::{Machine, emit};
use crate::cube::AgentKind;
use crate::event::{Event, Indexing, Observer};
use crate::program::{Address, Copy};

/// The extra steps of one copy. The race checker remembers each, so this also bounds its memory.
const COPY_STEPS: usize = 32;

impl<O: Observer> Machine<'_, O> {
    #[inline(never)]
    pub(super) fn copy(&mut self, copy: &Copy) {
        let units =
            &self.active.units()[..if copy.cooperative { 1 } else { self.active.units().len() }];
        let [from, to] = [copy.from, copy.to].map(|it| self.targets.windows[it.memory.0].region);
        let is_of_blocks = copy.from.in_bytes
            && copy.to.in_bytes
            && from != to
            && self.observer.allows_shortcuts();
        // Those that copy a whole block, those that only fill one, and the rest.
        let mut kinds = [const { Vec::new() }; 3];
        for &unit in units {
            let kind = match self.registers.get(copy.bytes, unit.into()) {
                _ if !is_of_blocks => 2,
                bytes if bytes >= copy.to.element as u64 => 0,
                bytes => 1 + usize::from(bytes > 0),
            };
            kinds[kind].push(unit);
        }
        let [whole, empty, mut rest] = kinds;
        for (units, reads) in [(whole, true), (empty, false)] {
            if !units.is_empty() && self.copy_blocks(copy, &units, reads).is_none() {
                rest.extend(units);
            }
        }
        rest.into_iter().for_each(|unit| self.copy_one(copy, unit));
    }

    /// Each unit's offset in a memory, if all of their blocks are inside it and aligned.
    #[inline(always)]
    fn sound_offsets(&self, address: &Address, units: &[u16]) -> Option<Vec<u32>> {
        let (len, start) = self.room(address);
        let last = u32::try_from(len.checked_sub(address.element)?).ok()?;
        let (mut offsets, mut is_sound) = (Vec::with_capacity(units.len()), true);
        for &unit in units {
            let offset = self.registers.get(address.index.at, unit.into());
            is_sound &= offset <= last.into()
                && (start as u64).wrapping_add(offset) & (address.element as u64 - 1) == 0;
            offsets.push(offset as u32);
        }
        is_sound.then_some(offsets)
    }

    /// Tells of these offsets, and aims at them.
    #[inline(always)]
    fn aim_at_blocks(&mut self, address: &Address, units: &[u16], offsets: &[u32]) {
        let start = self.targets.windows[address.memory.0].start;
        self.targets.list(
            units.iter().zip(offsets).map(|(&unit, &offset)| (unit, start + offset as usize)),
            address.element,
        );
        let extent = &self.targets.extent;
        let indexing = Indexing {
            index: &address.index,
            site: address.site,
            kind: AgentKind::Copy,
            agents: units,
            count: address.element as u64,
            len: self.room(address).0 as u64,
            inside: Some((
                (extent.start - start) as u32,
                (extent.end - address.element - start) as u32,
            )),
            bytes: Some((start, 1)),
            alignment: Some(address.element),
        };
        emit!(self, Event::Index(&indexing));
    }

    /// Writes a block for each unit in one batch, of zeros unless it `reads`. It does nothing if any of them is at fault.
    #[inline(always)]
    fn copy_blocks(&mut self, copy: &Copy, units: &[u16], reads: bool) -> Option<()> {
        let (block, to) = (copy.to.element, self.sound_offsets(&copy.to, units)?);
        let from = if reads { Some(self.sound_offsets(&copy.from, units)?) } else { None };
        emit!(self, Event::CopyStarts { units });
        self.staging.clear();
        self.staging.resize(block * units.len(), 0);
        if let Some(from) = from {
            self.aim_at_blocks(&copy.from, units, &from);
            self.read_staged(&copy.from, AgentKind::Copy, block);
        }
        self.aim_at_blocks(&copy.to, units, &to);
        self.write_staged(&copy.to, AgentKind::Copy, block);
        self.charge(COPY_STEPS * units.len());
        Some(())
    }

    /// A copy with a length of its own has events of its own.
    fn copy_one(&mut self, copy: &Copy, unit: u16) {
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
        emit!(self, Event::CopyStarts { units: &[unit] });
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
