//! The marks on a cube's registers.

use crate::event::Now;
use crate::program::{Instr, Val};
use crate::taint::Taint;

pub(crate) struct Table {
    units: usize,
    /// By the low register of a value, a mark for each unit. Empty where there are none, as is usual.
    rows: Vec<Vec<Taint>>,
    /// The rows that are not empty.
    used: usize,
    /// Marks follow single bytes.
    pub(super) packs: bool,
}

impl Table {
    pub(super) fn new(registers: usize, units: usize, packs: bool) -> Self {
        Self { units, rows: vec![Vec::new(); registers], used: 0, packs }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.used == 0
    }

    #[inline]
    pub(super) fn reset(&mut self) {
        if std::mem::take(&mut self.used) > 0 {
            self.rows.iter_mut().for_each(Vec::clear);
        }
    }

    /// Keeps the table from counting as empty until it is reset, so that no step is skipped for that.
    #[inline]
    pub(super) fn assume_marks(&mut self) {
        self.used += 1;
    }

    #[inline(always)]
    pub fn get(&self, value: Val, unit: usize) -> Taint {
        self.rows[value.low.0 as usize].get(unit).copied().unwrap_or_default()
    }

    /// Whether an active unit has a mark on `value`.
    #[inline(always)]
    pub(super) fn has(&self, value: Val, now: Now) -> bool {
        !self.is_empty() && {
            let row = &self.rows[value.low.0 as usize];
            !row.is_empty() && now.active.iter().any(|unit| row[unit].is_some())
        }
    }

    /// Whether the instruction takes the size of its access from an undefined value.
    #[inline(always)]
    pub fn sizes_access(&self, now: Now) -> bool {
        let size = match now.instr {
            _ if self.is_empty() => None,
            Instr::Copy(copy) => Some(copy.bytes),
            Instr::Matrix { op, .. } => op.moved().map(|(_, tile)| tile.stride),
            _ => None,
        };
        size.is_some_and(|size| {
            self.has(size, now)
                && now.active.iter().all(|unit| self.get(size, unit).undefined().is_some())
        })
    }

    #[inline(always)]
    pub(super) fn set(&mut self, value: Val, unit: usize, taint: Taint) {
        let row = &mut self.rows[value.low.0 as usize];
        if row.is_empty() && taint.is_some() {
            row.resize(self.units, Taint::NONE);
            self.used += 1;
        }
        if let Some(slot) = row.get_mut(unit) {
            *slot = taint;
        }
    }

    /// Sets each active unit's mark on `value`.
    #[inline(always)]
    pub(super) fn set_each(
        &mut self,
        value: Val,
        now: Now,
        mut taint: impl FnMut(&Self, usize) -> Taint,
    ) {
        for unit in now.active.iter() {
            let taint = taint(self, unit);
            self.set(value, unit, taint);
        }
    }

    /// Takes the active units' marks off `value`.
    #[inline(always)]
    pub(super) fn clear(&mut self, value: Val, now: Now) {
        if self.is_empty() || self.rows[value.low.0 as usize].is_empty() {
            return;
        }
        let row = &mut self.rows[value.low.0 as usize];
        if now.registers.is_free(value.low, now.active) {
            self.used -= 1;
            return row.clear();
        }
        now.active.iter().for_each(|unit| row[unit] = Taint::NONE);
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, target: Val, source: Val, now: Now) {
        match self.has(source, now) {
            true => self.set_each(target, now, |table, unit| table.get(source, unit)),
            false => self.clear(target, now),
        }
    }
}
