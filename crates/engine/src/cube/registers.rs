//! The registers of a cube. Each holds a word for each unit, in one of the forms of [`Form`].
//!
//! A write leaves the words of idle units as they are, unless those can never be read.

use std::ops::Range;

use super::active::Active;
use super::lifted::Lifted;
use super::ramp::{Form, Grid, Ramp};
use crate::program::{Reg, Val};

#[derive(Clone)]
struct Register {
    form: Form,
    /// In another form than a row, the units whose words are also spelled out in `row`.
    spelled: Range<u16>,
    /// Empty until it is needed.
    row: Box<[u32]>,
}

/// The column and the line of each unit.
struct Places([Vec<u32>; 2]);

impl Places {
    #[inline(always)]
    fn spell(&self, form: Form, span: Range<usize>, out: &mut [u32]) {
        let [columns, lines] = &self.0;
        match form {
            Form::Ramp(ramp) if ramp.is_uniform() => out.fill(ramp.first),
            Form::Ramp(Ramp { first, across, down, .. }) => {
                for ((out, &column), &line) in
                    out.iter_mut().zip(&columns[span.clone()]).zip(&lines[span])
                {
                    *out = first
                        .wrapping_add(column.wrapping_mul(across))
                        .wrapping_add(line.wrapping_mul(down));
                }
            }
            Form::Below(count) => {
                for (out, unit) in out.iter_mut().zip(span.start as u32..span.end as u32) {
                    *out = (unit < count).into();
                }
            }
            Form::Row => {}
        }
    }
}

pub struct Registers {
    pub(crate) grid: Grid,
    units: usize,
    temporaries: usize,
    places: Places,
    all: Vec<Register>,
    /// The row that the next result is computed in.
    scratch: Box<[u32]>,
}

impl Registers {
    #[inline]
    pub(crate) fn new(count: usize, temporaries: usize, cube_dim: [u32; 3]) -> Self {
        let grid = Grid::of(cube_dim);
        let units = 0..grid.width * grid.lines;
        let zero =
            Register { form: Form::Ramp(Ramp::uniform(0)), spelled: 0..0, row: Box::default() };
        Self {
            grid,
            units: units.len(),
            temporaries,
            places: Places([
                units.clone().map(|unit| unit % grid.width).collect(),
                units.map(|unit| unit / grid.width).collect(),
            ]),
            all: vec![zero; count],
            scratch: Box::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn form(&self, register: Reg) -> Form {
        self.all[register.0 as usize].form
    }

    /// The value as a ramp, if it is held as one. A wide value must be under 2³².
    #[inline(always)]
    pub fn ramp(&self, value: Val) -> Option<Ramp> {
        let Form::Ramp(ramp) = self.form(value.low) else { return None };
        value
            .high
            .is_none_or(|high| self.form(high) == Form::Ramp(Ramp::uniform(0)))
            .then_some(ramp)
    }

    /// The value, if its low word is a ramp and any high word is the same for all.
    #[inline(always)]
    pub(crate) fn lifted(&self, value: Val) -> Option<Lifted> {
        let Form::Ramp(low) = self.form(value.low) else { return None };
        let high = value.high.map_or(Some(0), |low| self.uniform(Val { low, high: None }))?;
        Some(Lifted { low, high: high as u32 })
    }

    /// The bits that every unit has, if they are held once.
    #[inline(always)]
    pub fn uniform(&self, value: Val) -> Option<u64> {
        let word = |register| match self.form(register) {
            Form::Ramp(ramp) if ramp.is_uniform() => Some(u64::from(ramp.first)),
            _ => None,
        };
        Some(word(value.low)? | value.high.map_or(Some(0), word)? << 32)
    }

    /// The column and the line of a unit.
    #[inline(always)]
    pub(crate) fn place(&self, unit: usize) -> (u32, u32) {
        (self.places.0[0][unit], self.places.0[1][unit])
    }

    #[inline(always)]
    pub(crate) fn at(&self, ramp: Ramp, unit: usize) -> u32 {
        let (column, line) = self.place(unit);
        ramp.first + column * ramp.across + line * ramp.down
    }

    #[inline(always)]
    pub fn get(&self, value: Val, unit: usize) -> u64 {
        let word = |register: Reg| match self.form(register) {
            Form::Row => self.row(register)[unit],
            Form::Ramp(ramp) => self.at(ramp, unit),
            Form::Below(count) => u32::from(unit < count as usize),
        };
        u64::from(word(value.low)) | value.high.map_or(0, |high| u64::from(word(high)) << 32)
    }

    /// The words of the units in `span`. `buffer` holds them if no row does.
    #[inline(always)]
    pub fn words<'a>(
        &'a self,
        register: Reg,
        span: Range<usize>,
        buffer: &'a mut Vec<u32>,
    ) -> &'a [u32] {
        if self.form(register) == Form::Row {
            return &self.row(register)[span];
        }
        buffer.resize(span.len(), 0);
        self.places.spell(self.form(register), span, buffer);
        buffer
    }

    /// The words of a register, as far as they have been spelled out.
    #[inline(always)]
    pub(crate) fn row(&self, register: Reg) -> &[u32] {
        &self.all[register.0 as usize].row
    }

    /// Makes [`row`](Self::row) hold the words of the units in `span`.
    #[inline(always)]
    pub(crate) fn spell(&mut self, register: Reg, span: &Range<usize>) {
        let Register { form, spelled, row } = &mut self.all[register.0 as usize];
        let (start, end) = (span.start as u16, span.end as u16);
        if matches!(form, Form::Row) || (spelled.start <= start && end <= spelled.end) {
            return;
        }
        if row.is_empty() {
            *row = vec![0; self.units].into();
        }
        self.places.spell(*form, span.clone(), &mut row[span.clone()]);
        *spelled = start..end;
    }

    /// A register as a row that can be changed word by word.
    #[inline(always)]
    pub(crate) fn open(&mut self, register: Reg) -> &mut [u32] {
        self.spell(register, &(0..self.units));
        let register = &mut self.all[register.0 as usize];
        register.form = Form::Row;
        &mut register.row
    }

    /// Makes every register a row, and none a temporary, so that no shortcut applies to it.
    pub(crate) fn open_all(&mut self) {
        self.temporaries = 0;
        for register in 0..self.all.len() {
            if !matches!(self.all[register].form, Form::Row) {
                self.open(Reg(register as u32));
            }
        }
    }

    #[inline]
    pub(crate) fn set(&mut self, value: Val, unit: usize, bits: u64) {
        self.open(value.low)[unit] = bits as u32;
        if let Some(high) = value.high {
            self.open(high)[unit] = (bits >> 32) as u32;
        }
    }

    /// Whether no idle unit will read what a register holds for it.
    #[inline(always)]
    pub fn is_free(&self, register: Reg, active: &Active) -> bool {
        active.alone || (register.0 as usize) < self.temporaries
    }

    /// Sets a register for every unit, idle or not.
    #[inline(always)]
    pub(crate) fn replace(&mut self, register: Reg, form: Form) {
        let register = &mut self.all[register.0 as usize];
        (register.form, register.spelled) = (form, 0..0);
    }

    /// Sets a register for the active units, to a form that is no row.
    #[inline(always)]
    pub(crate) fn assign(&mut self, register: Reg, form: Form, active: &Active) {
        if self.is_free(register, active) {
            self.replace(register, form);
        } else if self.form(register) != form {
            self.assign_some(register, form, active);
        }
    }

    #[inline]
    fn assign_some(&mut self, register: Reg, form: Form, active: &Active) {
        self.write(register, active, |this, out| this.places.spell(form, active.span.clone(), out));
    }

    /// Gives the active units the same bits.
    #[inline(always)]
    pub(crate) fn fill(&mut self, value: Val, bits: u64, active: &Active) {
        self.assign(value.low, Form::Ramp(Ramp::uniform(bits as u32)), active);
        if let Some(high) = value.high {
            self.assign(high, Form::Ramp(Ramp::uniform((bits >> 32) as u32)), active);
        }
    }

    /// Sets a register for the active units, to the words that `compute` gives for their span.
    #[inline(always)]
    pub(crate) fn write(
        &mut self,
        target: Reg,
        active: &Active,
        compute: impl FnOnce(&Self, &mut [u32]),
    ) {
        let (mut row, span) = (std::mem::take(&mut self.scratch), active.span.clone());
        if row.is_empty() {
            row = vec![0; self.units].into();
        }
        compute(self, &mut row[span.clone()]);
        if self.is_free(target, active) {
            let target = &mut self.all[target.0 as usize];
            target.form = Form::Row;
            std::mem::swap(&mut target.row, &mut row);
        } else if active.dense {
            self.open(target)[span.clone()].copy_from_slice(&row[span]);
        } else {
            let target = self.open(target);
            active.iter().for_each(|unit| target[unit] = row[unit]);
        }
        // `take` left an empty box in `scratch`. Forgetting it leaks nothing, and saves a check on this hot path.
        std::mem::forget(std::mem::replace(&mut self.scratch, row));
    }

    #[inline(always)]
    pub(crate) fn copy(&mut self, target: Val, source: Val, active: &Active) {
        self.copy_words(target.low, source.low, active);
        if let (Some(target), Some(source)) = (target.high, source.high) {
            self.copy_words(target, source, active);
        }
    }

    #[inline(always)]
    fn copy_words(&mut self, target: Reg, source: Reg, active: &Active) {
        match self.form(source) {
            _ if target == source => {}
            Form::Row => self.write(target, active, |this, out| {
                out.copy_from_slice(&this.row(source)[active.span.clone()])
            }),
            form => self.assign(target, form, active),
        }
    }
}
