//! The registers of a cube: one row of words each, with a word for each unit.
//!
//! A write changes the active units' words only.

use super::mask::Active;
use crate::checks::Taint;
use crate::program::{Reg, Val};

pub(super) struct Registers {
    units: usize,
    words: Vec<Vec<u32>>,
    /// The marks of the value whose low register this is. Empty where there are none, as is usual.
    taints: Vec<Vec<Taint>>,
    scratch: Vec<u32>,
}

impl Registers {
    pub fn new(count: usize, units: usize) -> Self {
        Self {
            units,
            words: vec![vec![0; units]; count],
            taints: vec![Vec::new(); count],
            scratch: vec![0; units],
        }
    }

    #[inline(always)]
    pub fn row(&self, register: Reg) -> &[u32] {
        &self.words[register.0 as usize]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, register: Reg) -> &mut [u32] {
        &mut self.words[register.0 as usize]
    }

    /// The words of the units in the active span.
    #[inline(always)]
    pub fn span(&self, register: Reg, active: &Active) -> &[u32] {
        &self.row(register)[active.span.clone()]
    }

    #[inline(always)]
    pub fn get(&self, value: Val, unit: usize) -> u64 {
        u64::from(self.row(value.low)[unit])
            | value.high.map_or(0, |high| u64::from(self.row(high)[unit]) << 32)
    }

    #[inline(always)]
    pub fn set(&mut self, value: Val, unit: usize, bits: u64) {
        self.row_mut(value.low)[unit] = bits as u32;
        if let Some(high) = value.high {
            self.row_mut(high)[unit] = (bits >> 32) as u32;
        }
    }

    /// Sets `target` to the words that `compute` gives for the active span. It cannot read `target`.
    #[inline(always)]
    pub fn write(&mut self, target: Reg, active: &Active, compute: impl FnOnce(&Self, &mut [u32])) {
        let home =
            if active.dense { &mut self.words[target.0 as usize] } else { &mut self.scratch };
        let mut row = std::mem::take(home);
        compute(self, &mut row[active.span.clone()]);
        if active.dense {
            self.words[target.0 as usize] = row;
        } else {
            let target = self.row_mut(target);
            active.iter().for_each(|unit| target[unit] = row[unit]);
            self.scratch = row;
        }
    }

    /// The word that every active unit has in `value`, if they agree and it is narrow.
    #[inline(always)]
    pub fn uniform(&self, value: Val, active: &Active) -> Option<u32> {
        let span = self.span(value.low, active);
        let differing = match active.dense {
            true => span.iter().fold(0, |bits, word| bits | (word ^ span[0])),
            false => {
                active.iter().fold(0, |bits, unit| bits | (self.row(value.low)[unit] ^ span[0]))
            }
        };
        (differing == 0 && value.high.is_none()).then(|| span[0])
    }

    /// Whether an active unit has a mark on `value`.
    #[inline(always)]
    pub fn is_marked(&self, value: Val, active: &Active) -> bool {
        let taints = &self.taints[value.low.0 as usize];
        !taints.is_empty() && active.iter().any(|unit| taints[unit].is_some())
    }

    #[inline(always)]
    pub fn taint(&self, value: Val, unit: usize) -> Taint {
        self.taints[value.low.0 as usize].get(unit).copied().unwrap_or_default()
    }

    #[inline(always)]
    pub fn mark(&mut self, value: Val, unit: usize, taint: Taint) {
        let taints = &mut self.taints[value.low.0 as usize];
        if taints.is_empty() && taint.is_some() {
            taints.resize(self.units, Taint::NONE);
        }
        if let Some(slot) = taints.get_mut(unit) {
            *slot = taint;
        }
    }

    /// Sets each active unit's mark on `value`.
    #[inline(always)]
    pub fn mark_each(
        &mut self,
        value: Val,
        active: &Active,
        mut taint: impl FnMut(&Self, usize) -> Taint,
    ) {
        for unit in active.iter() {
            let taint = taint(self, unit);
            self.mark(value, unit, taint);
        }
    }

    /// Takes the active units' marks off `value`.
    #[inline(always)]
    pub fn clear(&mut self, value: Val, active: &Active) {
        let taints = &mut self.taints[value.low.0 as usize];
        if taints.is_empty() {
            return;
        }
        if active.units.len() == self.units {
            return taints.clear();
        }
        active.iter().for_each(|unit| taints[unit] = Taint::NONE);
    }

    pub fn copy(&mut self, target: Val, source: Val, active: &Active) {
        if target == source {
            return;
        }
        for (target, source) in
            [(target.low, source.low)].into_iter().chain(target.high.zip(source.high))
        {
            self.write(target, active, |registers, out| {
                out.copy_from_slice(registers.span(source, active))
            });
        }
        match self.is_marked(source, active) {
            true => self.mark_each(target, active, |registers, unit| registers.taint(source, unit)),
            false => self.clear(target, active),
        }
    }
}
