//! All the marks of one thread's cube.

use std::collections::HashMap;

use super::aliases::Aliases;
use super::table::Table;
use crate::job::Job;
use crate::observers::written::Written;
use crate::program::{Input, Liberty, Val};
use crate::taint::{Cause, Taint};

/// Which run of its declaration each unit is in, and each byte was written in, for a shared array
/// that a loop declares. Units pass the declaration at different times.
#[derive(Debug, Default)]
pub(super) struct Generations {
    pub declared: Vec<u32>,
    pub written: Vec<u32>,
}

pub(in crate::observers) struct Marks<'a> {
    pub table: Table,
    pub written: Written<'a>,
    pub(super) aliases: Option<Aliases<'a>>,
    pub(super) job: &'a Job<'a>,
    /// The inputs that are entries of an axis that their tensor lacks.
    missing: Vec<(Val, Taint)>,
    /// The marks of values in shared memory, by region and byte.
    pub(super) stored: HashMap<(usize, usize), Taint>,
    /// By memory.
    pub(super) generations: Vec<Option<Generations>>,
    /// By plane and then fragment. Empty if every element is sound.
    pub(super) fragments: Vec<Vec<Taint>>,
    /// The mark of each scalar that is on its way to or from memory. Empty if all are sound.
    pub(super) carried: Vec<Taint>,
    pub(super) buffers: [Vec<u32>; 2],
}

impl<'a> Marks<'a> {
    #[inline]
    pub fn new(job: &'a Job<'a>) -> Self {
        let (program, units) = (job.program(), job.program().units());
        let missing = program.inputs.iter().filter_map(|&(value, input)| {
            let Input::Metadata { tensor, list, axis, site } = input else { return None };
            let taint = Taint::new(Cause::Unwritten, site, (axis as i32).into());
            job.metadata(tensor, list, axis).is_none().then_some((value, taint))
        });
        let generations = program.memories.iter().map(|memory| {
            (memory.redeclared && memory.granule > 0)
                .then(|| Generations { declared: vec![0; units], written: vec![0; memory.bytes] })
        });
        Self {
            table: Table::new(program.registers, units, program.liberties.has(Liberty::Packing)),
            written: Written::new(job),
            aliases: Aliases::new(job),
            job,
            missing: missing.collect(),
            stored: HashMap::new(),
            generations: generations.collect(),
            fragments: job.fragments().map(|_| Vec::new()).collect(),
            carried: Vec::new(),
            buffers: Default::default(),
        }
    }

    /// Takes what holds for the whole launch from the marks of the cube that ran before.
    #[inline]
    pub fn take_over(&mut self, other: &mut Self) {
        self.written.take_over(&mut other.written);
        std::mem::swap(&mut self.aliases, &mut other.aliases);
    }

    #[inline]
    pub(super) fn begin_cube(&mut self) {
        self.table.reset();
        for &(value, taint) in &self.missing {
            (0..self.job.program().units()).for_each(|unit| self.table.set(value, unit, taint));
        }
        self.stored.clear();
        self.fragments.iter_mut().for_each(Vec::clear);
        for known in self.generations.iter_mut().flatten() {
            known.declared.fill(0);
            known.written.fill(0);
        }
    }
}
