//! The state of one thread's interpreter.

use std::collections::HashSet;
use std::ops::Range;

use super::groups::Groups;
use super::phases::Barriers;
use super::stale::{Histories, View};
use super::stall::Stall;
use super::store::Store;
use crate::cube::{Active, AgentKind, Form, Mask, Ramp, Registers};
use crate::event::{Batch, Event, Lattice, Observer, Places};
use crate::fault::Faults;
use crate::job::{Job, Window};
use crate::memory::{Overlay, POISON, Pages};
use crate::program::{Address, Input, Instr, Position, Program, SiteId, Val};
use crate::schedule::Schedule;

/// The extra steps for slow instructions that a cube is not charged. So a small limit counts
/// instructions alone, and a large one bounds the time.
const FREE_STEPS: u64 = 10_000_000;

/// Tells the observer of an event. As a macro, it lets the event borrow from the machine.
macro_rules! emit {
    ($machine:ident, $event:expr) => {{
        let (active, registers) = (&$machine.active, &$machine.registers);
        let shortcuts = $machine.observer.allows_shortcuts();
        let now = crate::event::Now { instr: $machine.instr, active, registers, shortcuts };
        $machine.observer.observe($event, now, &mut $machine.faults)
    }};
}
pub(super) use emit;

/// Where the accesses of the running instruction go.
#[derive(Default)]
pub(super) struct Targets {
    /// By memory, where it lies among the regions.
    pub windows: Vec<Window>,
    /// Each active unit makes one access, so `agents` is not needed.
    pub complete: bool,
    pub agents: Vec<u16>,
    /// If they lie evenly, `offsets` is not needed.
    pub lattice: Option<Lattice>,
    pub offsets: Vec<usize>,
    pub extent: Range<usize>,
}

impl Targets {
    #[inline(always)]
    pub fn batch<'a>(
        &'a self,
        active: &'a Active,
        address: &Address,
        kind: AgentKind,
        size: usize,
    ) -> Batch<'a> {
        Batch {
            memory: address.memory,
            window: self.windows[address.memory.0],
            site: address.site,
            kind,
            agents: if self.complete { active.units() } else { &self.agents },
            places: self.lattice.map_or(Places::Listed(&self.offsets), Places::Even),
            size,
            extent: self.extent.clone(),
        }
    }

    /// Lists accesses of `size` bytes, by agent and first byte.
    #[inline]
    pub fn list(&mut self, accesses: impl IntoIterator<Item = (u16, usize)>, size: usize) {
        (self.complete, self.lattice) = (false, None);
        self.agents.clear();
        self.offsets.clear();
        let (mut least, mut end) = (usize::MAX, 0);
        for (agent, offset) in accesses {
            self.agents.push(agent);
            self.offsets.push(offset);
            (least, end) = (least.min(offset), end.max(offset + size));
        }
        self.extent = least.min(end)..end;
    }
}

pub(crate) struct Machine<'a, O> {
    pub observer: O,
    pub faults: Faults<'a>,
    pub matrix_products: u64,
    /// The bytes that the kernel has printed, or tried to.
    pub printed: u64,
    /// It only counts what the kernel prints, since an earlier run has printed that.
    pub is_muted: bool,
    /// What it has printed, if the job keeps that.
    pub text: String,
    /// The steps of the cube that is running, or that ran last.
    pub steps: u64,
    /// Those of the longest cube that has ended.
    pub most_steps: u64,
    /// How often memory has changed, as far as a loop that polls could tell.
    pub changes: u64,
    /// Whether a cube may pause after a global atomic.
    pub interleaves: bool,
    pub(super) job: &'a Job<'a>,
    pub(super) program: &'a Program,
    pub(super) stores: Vec<Store<'a>>,
    /// The inputs that differ from cube to cube, and the ramp of each in the first.
    moving: Vec<(Val, Input, Option<Ramp>)>,
    /// By region, whether an atomic load there may see an older value.
    pub(super) may_be_stale: Vec<bool>,
    pub(super) histories: Histories,
    /// Each holds the state of one cube that is set aside, and runs nothing itself.
    pub(super) aside: Vec<Machine<'a, ()>>,

    // The cube that is running.
    pub(super) instr: &'a Instr,
    pub(super) slow_steps: u64,
    pub(super) atomics: u64,
    /// The cube lets other cubes run once its running group has given way.
    pub(super) pauses: bool,
    /// In a contrary run, each weak compare-exchange that has failed by chance, with its unit.
    pub(super) failed_by_chance: HashSet<(SiteId, u16)>,
    pub(super) view: View,
    pub(super) stall: Stall,
    pub(super) schedule: Schedule,
    pub(super) groups: Groups,
    pub(super) everyone: Mask,
    pub(super) active: Active,
    pub(super) registers: Registers,
    /// By plane and then fragment, its elements in row-major order.
    pub(super) fragments: Vec<Vec<u32>>,
    pub(super) barriers: Barriers,

    // Buffers for the instruction that is running.
    pub(super) targets: Targets,
    pub(super) staging: Vec<u8>,
    pub(super) replaced: Vec<u8>,
    pub(super) wide: [Vec<u64>; 4],
    /// A product's elements of A and then of B, and its sums. Each has one row after another, of the planes that take part.
    pub(super) factors: [Vec<f32>; 2],
}

impl<'a, O: Observer> Machine<'a, O> {
    pub fn new(job: &'a Job<'a>, observer: O) -> Self {
        let (program, units) = (job.program(), job.program().units());
        let regions = job.regions();
        let is_weak = job.options.seed != 0 && job.executable.loads_atomics;
        let stores =
            regions.iter().enumerate().map(|(number, region)| match job.allocations.get(number) {
                Some(allocation) if region.written => {
                    Store::Written(Overlay::new(&allocation.data))
                }
                Some(allocation) => Store::ReadOnly(&allocation.data),
                None => Store::Shared(vec![POISON; region.bytes]),
            });
        let mut machine = Self {
            observer,
            faults: Faults::new(program, &job.options.allow),
            matrix_products: 0,
            printed: 0,
            is_muted: false,
            text: String::new(),
            steps: 0,
            most_steps: 0,
            changes: 0,
            interleaves: false,
            // Histories record only atomic writes, so a region with plain accesses always gives its latest value.
            may_be_stale: regions.iter().map(|region| is_weak && !region.plain).collect(),
            histories: Histories::default(),
            aside: Vec::new(),
            atomics: 0,
            pauses: false,
            failed_by_chance: HashSet::new(),
            view: View::default(),
            stall: Stall::default(),
            job,
            program,
            stores: stores.collect(),
            moving: Vec::new(),
            instr: &program.code[0],
            slow_steps: 0,
            schedule: Schedule::default(),
            groups: Groups::default(),
            everyone: Mask::range(0..units),
            active: Active::default(),
            registers: Registers::new(
                program.registers,
                job.executable.temporaries,
                program.cube_dim,
            ),
            fragments: job.fragments().map(|shape| vec![0; shape.elements()]).collect(),
            barriers: Barriers::default(),
            targets: Targets { windows: job.windows(), ..Targets::default() },
            staging: Vec::new(),
            replaced: Vec::new(),
            wide: Default::default(),
            factors: Default::default(),
        };
        machine.active.alone = true;
        for &(value, input) in &program.inputs {
            use Position::*;
            let ramp = match input {
                Input::Position(Unit | Absolute | Plane | Lane, _) => {
                    let words =
                        Vec::from_iter((0..units).map(|unit| job.input(input, 0, unit) as u32));
                    let ramp = Ramp::fit(machine.registers.grid, &words);
                    machine.set_input(value, input, ramp, 0);
                    ramp
                }
                _ => {
                    machine.registers.fill(value, job.input(input, 0, 0), &machine.active);
                    Some(Ramp::uniform(0))
                }
            };
            if let Input::Position(Cube | Absolute, _) = input {
                machine.moving.push((value, input, ramp));
            }
        }
        machine
    }

    /// Sets a position for a cube. Each unit's has moved from `ramp` by as much as unit 0's.
    #[inline(always)]
    fn set_input(&mut self, value: Val, input: Input, ramp: Option<Ramp>, cube: u64) {
        let shift = u32::try_from(self.job.input(input, cube, 0)).ok();
        let ramp = ramp.filter(|_| self.observer.allows_shortcuts());
        if let Some(ramp) = ramp.zip(shift).and_then(|(ramp, by)| ramp.plus(Ramp::uniform(by))) {
            self.registers.replace(value.low, Form::Ramp(ramp));
            if let Some(high) = value.high {
                self.registers.replace(high, Form::Ramp(Ramp::uniform(0)));
            }
            return;
        }
        for unit in 0..self.program.units() {
            self.registers.set(value, unit, self.job.input(input, cube, unit));
        }
    }

    /// Makes everything new for the cube at this position.
    #[inline(always)]
    pub(super) fn enter(&mut self, turn: u64, cube: u64) {
        for at in 0..self.moving.len() {
            let (value, input, ramp) = self.moving[at];
            self.set_input(value, input, ramp, cube);
        }
        (self.faults.cube, self.steps, self.slow_steps) = (cube, 0, 0);
        self.schedule = Schedule::new(self.job.options.seed, cube);
        let shared = &self.program.memories[self.job.buffers.len()..];
        for (store, memory) in self.stores[self.job.allocations.len()..].iter_mut().zip(shared) {
            if let Store::Shared(data) = store {
                data.fill(if memory.starts_zeroed { 0 } else { POISON });
            }
        }
        self.barriers.clear();
        if self.job.executable.sees_order {
            (self.atomics, self.pauses, self.view, self.stall) = Default::default();
            self.failed_by_chance.clear();
        }
        emit!(self, Event::Cube { turn });
    }

    /// Counts the extra steps that a slow instruction is worth.
    #[inline(always)]
    pub(super) fn charge(&mut self, steps: usize) {
        self.slow_steps += steps as u64;
        if self.slow_steps > FREE_STEPS {
            self.steps += steps as u64;
        }
    }

    /// The pages that it has written, by allocation.
    pub fn take_pages(&mut self) -> impl Iterator<Item = Pages> {
        self.stores[..self.job.allocations.len()].iter_mut().map(|store| match store {
            Store::Written(overlay) => std::mem::take(&mut overlay.pages),
            _ => Pages::default(),
        })
    }
}
