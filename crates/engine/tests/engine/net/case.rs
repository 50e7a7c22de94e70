//! A generated program with its buffers and options, and what one run of it leaves.

use std::fmt;
use std::num::NonZeroUsize;

use ruda_test_engine::event::Observer;
use ruda_test_engine::fault::FindingKind::*;
use ruda_test_engine::memory::{Allocation, state};
use ruda_test_engine::program::Program;
use ruda_test_engine::{Executable, Job, Limits, Options, Outcome, Window, run_with};

use super::plan::{COUNTERS, INPUT_BYTES, KINDS, Plan};
use super::writer::write;
use crate::random::Random;

#[derive(Clone)]
pub struct Case {
    pub plan: Plan,
    pub text: String,
    pub options: Options,
    allocations: Vec<Allocation>,
    buffers: Vec<Window>,
}

/// The outcome of a launch, and the allocations with its changes.
pub struct Ending {
    pub outcome: Outcome,
    pub allocations: Vec<Allocation>,
}

/// Words that are small integers, ordinary floats or any bits.
fn written(bytes: usize, random: &mut Random) -> Allocation {
    let words = std::iter::repeat_with(|| match random.bits() {
        bits if bits % 4 == 0 => (bits >> 32) as u32,
        bits if bits % 4 == 1 => (f32::from((bits >> 32) as i16) / 64.0).to_bits(),
        bits => (bits >> 58) as u32,
    });
    Allocation::holding(&Vec::from_iter(words.flat_map(u32::to_le_bytes).take(bytes)))
}

impl Case {
    pub fn draw(seed: u64, is_for_threads: bool) -> Self {
        let random = &mut Random(seed);
        let plan = Plan::draw(is_for_threads, random);
        let text = write(&plan, random);
        let options = Options {
            seed: if random.one_in(3) { random.bits() } else { 0 },
            contrary: None,
            is_hasty: false,
            keeps_effects: false,
            limits: Limits::DEFAULT,
            // Allowing the four faults of marks leaves only the states of bytes to be followed.
            allow: match random.below(12) {
                0 => vec![Uninitialized, IndexOverflow, DivideByZero, Undefined],
                1 => vec![random.pick(&KINDS)],
                _ => Vec::new(),
            },
            report_same_value_writes: random.one_in(4),
            report_narrow_offsets: random.one_in(4),
            threads: NonZeroUsize::MIN,
        };
        let mut case = Self { plan, text, options, allocations: Vec::new(), buffers: Vec::new() };
        let outputs = case.plan.outputs.map(|list| (list.bytes(), list.starts_written));
        for (len, starts_written) in
            [(INPUT_BYTES, true), (4 * COUNTERS, true)].into_iter().chain(outputs)
        {
            case.bind(len, starts_written, random);
        }
        // The last output sometimes lies over the one before it.
        if case.plan.slips.contains(&Undefined) && random.one_in(3) {
            let [.., other, last] = &mut case.buffers[..] else { unreachable!() };
            *last = Window { len: last.len.min(other.len), ..*other };
            case.allocations.pop();
        }
        case
    }

    /// Adds a buffer. It may start inside its allocation, so that its accesses cross pages.
    fn bind(&mut self, len: usize, starts_written: bool, random: &mut Random) {
        let mut slips = |kind| self.plan.slips.contains(&kind) && random.one_in(2);
        let (skew, has_hole) = (if slips(Misaligned) { 4 } else { 0 }, slips(Uninitialized));
        let start = random.pick(&[0, 0, 16, 4048]) + skew;
        let mut allocation = match starts_written {
            true => written(start + len, random),
            false => Allocation::new(start + len).unwrap(),
        };
        if has_hole {
            let first = random.below(len);
            let end = len.min(first + random.pick(&[1, 8, 200, 5000]));
            let flags = state::UNWRITTEN | random.pick(&[0, state::PADDING]);
            allocation.states.change(start + first..start + end, |_| flags);
        }
        self.buffers.push(Window { region: self.allocations.len(), start, len });
        self.allocations.push(allocation);
    }

    pub fn program(&self) -> Program {
        self.text.parse().unwrap_or_else(|error| panic!("{error}"))
    }

    /// The cube that runs first under the schedule seed. A launch whose every cube is at fault names it.
    fn first_cube(&self) -> u32 {
        let launch = crate::launch("cube 1 1 1\nbuffer y 4\nstore u32 y[1] 0\nexit").output(1);
        let mut launch =
            launch.cubes(self.plan.cubes() as u32).with(|it| it.seed = self.options.seed);
        launch.run().faults[0].at.cube as u32
    }

    pub fn run<O: Observer + Send>(
        &self,
        executable: &Executable,
        threads: usize,
        observer: impl Fn() -> O,
    ) -> (Ending, Vec<O>) {
        let first = if self.plan.is_for_threads { self.first_cube() } else { 0 };
        let job = Job {
            executable,
            hardware: self.plan.hardware,
            options: Options { threads: threads.try_into().unwrap(), ..self.options.clone() },
            cube_count: self.plan.cube_count,
            arguments: &[7, first].map(u32::to_le_bytes).concat(),
            tensors: vec![[vec![40, 60], vec![60, 1]]],
            views: Vec::new(),
            allocations: self.allocations.iter().collect(),
            buffers: self.buffers.clone(),
        };
        let (mut outcome, observers) = run_with(&job, observer);
        let mut allocations = self.allocations.clone();
        for (changes, allocation) in outcome.changes.drain(..).zip(&mut allocations) {
            changes.apply(allocation);
        }
        (Ending { outcome, allocations }, observers)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}\n{:?}\n{:?}", self.plan, self.options, self.buffers)?;
        (1..).zip(self.text.lines()).try_for_each(|(line, text)| writeln!(f, "{text:60} # {line}"))
    }
}
