//! One thread's interpreter: it runs cubes one after another, each instruction across all units.

use std::collections::HashMap;
use std::io::Write;

use super::barrier::Barriers;
use super::groups::Groups;
use super::job::{Job, Window};
use super::mask::{Active, Mask};
use super::matrix::Elements;
use super::print::printf;
use super::registers::Registers;
use super::schedule::Schedule;
use super::store::{Pages, Store};
use super::transfer::Generations;
use crate::checks::{Agent, Batch, Cause, Fault, Faults, Order, Shadow, Taint, Witness};
use crate::program::{Input, Instr, MemoryId, Position, SiteId, Space};

pub(super) struct Machine<'a> {
    pub job: &'a Job<'a>,
    /// By memory, where it lies among the regions: the allocations, then the shared arrays.
    pub windows: Vec<Window>,
    pub stores: Vec<Store<'a>>,
    /// By region. Where every access reads, or every access is atomic, there can be no race.
    pub shadows: Vec<Option<Shadow>>,
    pub order: Order,
    pub faults: Faults,
    pub matrix_products: u64,

    // The cube that is running.
    pub cube: u64,
    pub steps: u64,
    pub schedule: Schedule,
    pub groups: Groups,
    pub everyone: Mask,
    pub active: Active,
    pub registers: Registers,
    pub fragments: Vec<Elements>,
    pub barriers: Barriers,
    pub generations: HashMap<MemoryId, Generations>,
    /// The marks of values in shared memory, by region and byte.
    pub stored_marks: HashMap<(usize, usize), Taint>,

    // Buffers for the instruction that is running.
    pub batch: Batch,
    pub staging: Vec<u8>,
    pub states: Vec<u8>,
    pub marks: Vec<Taint>,
    pub changed: Vec<bool>,
    pub wide: [Vec<u64>; 4],
}

impl<'a> Machine<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let (program, units, plane_size) =
            (job.program, job.program.units(), job.profile.plane_size as usize);
        let (mut windows, mut stores, mut shadows) = (job.buffers.clone(), Vec::new(), Vec::new());
        for (region, &snapshot) in job.allocations.iter().enumerate() {
            let users = || {
                job.buffers
                    .iter()
                    .zip(program.buffers())
                    .filter(|(window, _)| window.region == region)
            };
            let (written, plain) = (
                users().any(|(_, memory)| memory.written),
                users().any(|(_, memory)| memory.plain),
            );
            let granule = users().fold(Pages::MAX_GRANULE, |bits, (window, memory)| {
                bits | window.start | memory.granule
            });
            stores.push(if written { Store::written(snapshot) } else { Store::ReadOnly(snapshot) });
            shadows.push((written && plain).then(|| {
                Shadow::new(Space::Global, snapshot.data.len(), 1 << granule.trailing_zeros())
            }));
        }
        let mut generations = HashMap::new();
        for memory in &program.memories[job.buffers.len()..] {
            let bytes = if memory.granule == 0 { 0 } else { memory.bytes };
            if memory.redeclared {
                generations.insert(
                    MemoryId(windows.len()),
                    Generations { declared: vec![0; units], written: vec![0; bytes] },
                );
            }
            windows.push(Window { region: stores.len(), start: 0, len: bytes });
            stores.push(Store::shared(bytes));
            shadows.push(
                (memory.written && memory.plain)
                    .then(|| Shadow::new(Space::Shared, bytes, memory.granule)),
            );
        }
        let mut machine = Self {
            job,
            windows,
            stores,
            shadows,
            generations,
            order: Order::new(
                units,
                plane_size,
                program.fences && job.profile.properties.features.device_memory_scope,
            ),
            faults: Faults::new(job.settings.allow.clone()),
            matrix_products: 0,
            cube: 0,
            steps: 0,
            schedule: Schedule::default(),
            groups: Groups::default(),
            everyone: Mask::range(0..units),
            active: Active::default(),
            registers: Registers::new(program.registers, units),
            fragments: vec![
                Elements::default();
                program.fragments.len() * units.div_ceil(plane_size)
            ],
            barriers: Barriers::default(),
            stored_marks: HashMap::new(),
            batch: Batch::default(),
            staging: Vec::new(),
            states: Vec::new(),
            marks: Vec::new(),
            changed: Vec::new(),
            wide: Default::default(),
        };
        for &(value, input) in &program.inputs {
            match input {
                Input::Constant(_)
                | Input::Argument { .. }
                | Input::Position(Position::CubeCount, _) => {
                    machine.fill(value, job.input(input, 0, 0))
                }
                _ => (0..units)
                    .for_each(|unit| machine.registers.set(value, unit, job.input(input, 0, unit))),
            }
        }
        machine
    }

    fn fill(&mut self, value: crate::program::Val, bits: u64) {
        self.registers.row_mut(value.low).fill(bits as u32);
        value
            .high
            .into_iter()
            .for_each(|high| self.registers.row_mut(high).fill((bits >> 32) as u32));
    }

    /// Makes everything new for the cube at this position.
    pub fn enter(&mut self, cube: u64) {
        for &(value, input) in &self.job.program.inputs {
            match input {
                Input::Position(Position::Cube, _) => {
                    self.fill(value, self.job.input(input, cube, 0))
                }
                Input::Position(Position::Absolute, _) => {
                    // Every unit moves by as much as unit 0.
                    let shift = self
                        .job
                        .input(input, cube, 0)
                        .wrapping_sub(self.job.input(input, self.cube, 0));
                    match value.high {
                        None => self
                            .registers
                            .row_mut(value.low)
                            .iter_mut()
                            .for_each(|word| *word = word.wrapping_add(shift as u32)),
                        Some(_) => (0..self.job.program.units()).for_each(|unit| {
                            self.registers.set(
                                value,
                                unit,
                                self.registers.get(value, unit).wrapping_add(shift),
                            )
                        }),
                    }
                }
                _ => {}
            }
        }
        (self.cube, self.steps, self.schedule) =
            (cube, 0, Schedule::new(self.job.settings.seed, cube));
        self.order.begin_cube(cube);
        self.stores.iter_mut().for_each(Store::reset);
        self.barriers = Barriers::default();
        self.stored_marks.clear();
        for known in self.generations.values_mut() {
            known.declared.fill(0);
            known.written.fill(0);
        }
    }

    #[cold]
    pub fn fault(&mut self, site: SiteId, agent: Agent, fault: Fault) {
        self.faults.record(self.job.program, Witness { site, cube: self.cube, agent }, fault);
    }

    /// Runs an instruction that neither jumps nor waits.
    #[inline(always)]
    pub fn execute(&mut self, instr: &Instr) {
        match *instr {
            Instr::Move { dst, src } => self.registers.copy(dst, src, &self.active),
            Instr::Undefine { dst, site } => {
                // Whatever the register held would depend on which cubes this thread ran before.
                self.active.iter().for_each(|unit| self.registers.set(dst, unit, 0));
                self.registers
                    .mark_each(dst, &self.active, |_, _| Taint::new(Cause::Unwritten, site, 0));
            }
            Instr::Alu { op, ty, dst, args, site, wraps } => {
                self.alu(op, ty, dst, args, site, wraps)
            }
            Instr::Cast { from, to, dst, src, site, wraps } => {
                self.cast((from, to), dst, src, site, wraps.is_some())
            }
            Instr::Select { dst, condition, yes, no } => self.select(dst, condition, yes, no),
            Instr::Metadata { dst, tensor, strides, axis, site } => {
                self.metadata(dst, tensor, strides, axis, site)
            }
            Instr::Load { ty, ref dst, ref address } => self.load(ty, dst, address),
            Instr::Store { ty, ref src, ref address } => self.store(ty, src, address),
            Instr::LoadLocal { ref dst, array, ref index, site } => {
                self.local(dst, array, index, site, false)
            }
            Instr::StoreLocal { ref src, array, ref index, site } => {
                self.local(src, array, index, site, true)
            }
            Instr::Redeclare { memory } => {
                let known = self.generations.get_mut(&memory).expect("a loop declares it");
                self.active.iter().for_each(|unit| known.declared[unit] += 1);
            }
            Instr::Atomic(ref atomic) => self.atomic(atomic),
            Instr::Copy(ref copy) => self.copy(copy),
            Instr::Plane { op, ty, dst, value, lane, site } => {
                self.plane(op, ty, dst, value, lane, site)
            }
            Instr::Matrix { ref op, site } => self.matrix(op, site),
            // The barriers of a whole cube wait, so only those of planes come here.
            Instr::Sync { .. } => self
                .active
                .planes(self.job.profile.plane_size as usize)
                .for_each(|units| self.order.plane_barrier(units)),
            Instr::Print { ref format, ref args } => {
                let line = |unit| {
                    printf(
                        format,
                        args.iter().map(|&(ty, value)| ty.decode(self.registers.get(value, unit))),
                    )
                };
                // Straight to stdout, as a GPU's driver writes it. A closed stdout fails no launch.
                let _ = std::io::stdout()
                    .write_all(self.active.iter().map(line).collect::<String>().as_bytes());
            }
            Instr::Barrier { .. }
            | Instr::Branch { .. }
            | Instr::Jump { .. }
            | Instr::Repeat { .. }
            | Instr::Exit
            | Instr::Unreachable { .. } => {
                unreachable!("control flow is run by the cube")
            }
        }
    }
}
