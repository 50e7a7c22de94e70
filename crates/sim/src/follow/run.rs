//! The shadows of one launch.

use ruda_test_engine::Job;
use ruda_test_engine::event::Now;
use ruda_test_engine::program::{Input, Op, Scalar, SiteId, Val};
use ruda_test_tensor::Arithmetic;

use super::memory::Cells;
use super::numbers::Numbers;
use super::shadow::{Number, Origin, Shadow};

/// A constant that elements of an input were compared with.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Compared {
    /// The input's number.
    pub input: u8,
    /// The constant.
    pub value: f64,
    /// Whether the comparison was `==` or `!=`.
    pub is_equality: bool,
}

/// The shadows of a register: one that all units share, or else one for each unit.
#[derive(Clone)]
struct Row {
    all: Option<Shadow>,
    each: Vec<Shadow>,
}

#[derive(Default)]
pub(super) struct Cube {
    rows: Vec<Row>,
    pub shared: Vec<Cells>,
    /// The shadows of each matrix fragment, by plane and then by fragment.
    pub fragments: Vec<Vec<Shadow>>,
}

pub(super) struct Run<'a> {
    pub job: &'a Job<'a>,
    pub numbers: Numbers<'a>,
    /// The origin and the shadows of each allocation of the job.
    pub memories: Vec<(Origin, Cells)>,
    pub is_lost: bool,
    pub narrowest: Option<(u8, SiteId)>,
    pub compared: &'a mut Vec<Compared>,
    pub cube: Cube,
    pub aside: Vec<Cube>,
    /// What an asynchronous copy has read.
    pub copied: Vec<Shadow>,
}

pub(super) fn shadow(number: Option<Number>) -> Shadow {
    number.map_or(Shadow::Lost, Shadow::Float)
}

pub(super) fn plain_if(is_sound: bool) -> Shadow {
    if is_sound { Shadow::Plain } else { Shadow::Lost }
}

impl<'a> Run<'a> {
    pub fn new(
        job: &'a Job<'a>,
        arithmetic: Arithmetic,
        memories: Vec<(Origin, Cells)>,
        compared: &'a mut Vec<Compared>,
    ) -> Self {
        let numbers = Numbers { arithmetic, narrow_constants: &job.program().narrow_constants };
        let (cube, aside, copied) = Default::default();
        Self {
            job,
            numbers,
            memories,
            is_lost: false,
            narrowest: None,
            compared,
            cube,
            aside,
            copied,
        }
    }

    pub fn enter(&mut self) {
        let (program, cube) = (self.job.program(), &mut self.cube);
        cube.rows.resize(program.registers, Row { all: None, each: Vec::new() });
        cube.rows.iter_mut().for_each(|row| row.all = Some(Shadow::Plain));
        for (value, input) in &program.inputs {
            if let Input::Constant(_) | Input::Argument { .. } = input {
                cube.rows[value.low.0 as usize].all = Some(Shadow::Raw(Origin::Constant, 0));
            }
        }
        cube.shared.clear();
        cube.shared.resize_with(program.memories.len() - self.job.buffers.len(), Cells::default);
        let planes = program.units().div_ceil(self.job.hardware.plane_size);
        let shapes = (0..planes).flat_map(|_| &program.fragments);
        cube.fragments = shapes.map(|it| vec![Shadow::Lost; it.rows * it.columns]).collect();
    }

    #[inline(always)]
    pub fn get(&self, value: Val, unit: usize) -> Shadow {
        let row = &self.cube.rows[value.low.0 as usize];
        row.all.unwrap_or_else(|| row.each[unit])
    }

    #[inline(always)]
    pub fn all(&self, value: Val) -> Option<&Shadow> {
        self.cube.rows[value.low.0 as usize].all.as_ref()
    }

    #[inline(always)]
    pub fn set(&mut self, value: Val, unit: usize, shadow: Shadow) {
        let row = &mut self.cube.rows[value.low.0 as usize];
        if let Some(all) = row.all.take() {
            row.each.clear();
            row.each.resize(self.job.program().units(), all);
        }
        row.each[unit] = shadow;
    }

    /// Gives every active unit the same shadow.
    #[inline]
    pub fn fill(&mut self, value: Val, shadow: Shadow, now: Now) {
        match (self.all(value), shadow) {
            _ if now.registers.is_free(value.low, now.active) => {
                self.cube.rows[value.low.0 as usize].all = Some(shadow)
            }
            (Some(Shadow::Plain), Shadow::Plain) => {}
            _ => now.active.iter().for_each(|unit| self.set(value, unit, shadow)),
        }
    }

    /// Gives each active unit its own shadow. `make` may read the shadow that the unit had before.
    #[inline(always)]
    pub fn each(&mut self, value: Val, now: Now, mut make: impl FnMut(&Self, usize) -> Shadow) {
        for unit in now.active.iter() {
            let shadow = make(self, unit);
            self.set(value, unit, shadow);
        }
    }

    pub fn are_sound(&self, values: &[Val], now: Now) -> bool {
        values.iter().all(|&value| match self.all(value) {
            Some(all) => all.is_sound(),
            None => now.active.iter().all(|unit| self.get(value, unit).is_sound()),
        })
    }

    /// Notes that a value decides a branch or an address. If the value is not sound, every shadow is lost.
    pub fn note_decision(&mut self, value: Val, now: Now) {
        self.is_lost |= !self.are_sound(&[value], now);
    }

    /// Follows an operation on integers, whose result is sound only if all its operands are.
    pub fn integer(&mut self, dst: Val, args: &[Val], now: Now) {
        match self.are_sound(args, now) {
            true => self.fill(dst, Shadow::Plain, now),
            false => self.each(dst, now, |this, unit| {
                plain_if(args.iter().all(|&arg| this.get(arg, unit).is_sound()))
            }),
        }
    }

    #[inline(always)]
    pub fn float(&self, value: Val, ty: Scalar, unit: usize, now: Now) -> Option<Number> {
        self.numbers.float(self.get(value, unit), ty, || now.registers.get(value, unit))
    }

    /// A shadow from memory or from a fragment, as a float. Such a shadow carries its own bits.
    pub fn stored_float(&self, shadow: Shadow, ty: Scalar) -> Option<Number> {
        self.numbers.float(shadow, ty, || if let Shadow::Raw(_, bits) = shadow { bits } else { 0 })
    }

    pub fn note_narrow_sums(&mut self, shadow: Shadow, site: SiteId) {
        if let Shadow::Float(Number { narrow_sums, .. }) = shadow
            && narrow_sums > self.narrowest.map_or(0, |it| it.0)
        {
            self.narrowest = Some((narrow_sums, site));
        }
    }

    /// One step of a reduction or of an atomic, which rounds to its type.
    pub fn combine(&self, op: Op, ty: Scalar, args: [Option<Number>; 2]) -> Option<Number> {
        let number = self.numbers.apply(op, &[args[0]?, args[1]?])?;
        self.numbers.stored(number, ty, || f64::NAN)
    }
}
