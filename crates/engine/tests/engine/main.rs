//! The engine, on programs in its text form.

mod atomics;
mod checkers;
mod execution;
mod fuzz;
mod limits;
mod net;
mod pipelines;
mod races;
mod random;
mod text;

use std::num::NonZeroUsize;

use ruda_test_engine::event::Observer;
use ruda_test_engine::fault::FindingKind;
use ruda_test_engine::memory::{Allocation, States};
use ruda_test_engine::program::Program;
use ruda_test_engine::{Executable, Hardware, Job, Options, Outcome, Window, run_with};

/// A launch with planes of 4 units, and an allocation for each buffer.
struct Launch {
    executable: Executable,
    cubes: [u32; 3],
    options: Options,
    hardware: Hardware,
    allocations: Vec<Allocation>,
}

fn launch(text: &str) -> Launch {
    let program: Program = text.parse().unwrap_or_else(|error| panic!("{error}"));
    // Every test also shows that the text form loses nothing that matters.
    let again: Program = program.to_string().parse().unwrap();
    assert_eq!(again.to_string(), program.to_string());
    let options = Options { threads: NonZeroUsize::MIN, ..Options::default() };
    let hardware = Hardware {
        plane_size: 4,
        cube_barrier_orders_global: true,
        plane_barrier_orders_global: true,
        orders_cubes: true,
        vector_alignment: 16,
        matrix_alignment: 16,
        matrix_start_alignment: 16,
        shuffles_planes: false,
        whole_plane_barriers: false,
        planes_in_lockstep: false,
        plane_height: 1,
    };
    Launch {
        executable: Executable::new(again),
        cubes: [1; 3],
        options,
        hardware,
        allocations: Vec::new(),
    }
}

impl Launch {
    fn cubes(self, count: u32) -> Self {
        Self { cubes: [count, 1, 1], ..self }
    }

    fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    fn input(mut self, words: impl IntoIterator<Item = u32>) -> Self {
        let data = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
        self.allocations.push(Allocation { states: States::new(data.len(), 0), data });
        self
    }

    fn output(mut self, words: usize) -> Self {
        self.allocations.push(Allocation::new(4 * words).unwrap());
        self
    }

    fn observed<O: Observer + Send>(&mut self, observer: impl Fn() -> O) -> (Outcome, Vec<O>) {
        let window = |(region, allocation): (usize, &Allocation)| Window {
            region,
            start: 0,
            len: allocation.data.len(),
        };
        let job = Job {
            executable: &self.executable,
            hardware: self.hardware,
            options: self.options.clone(),
            cube_count: self.cubes,
            arguments: &[7, 0, 0, 0],
            tensors: vec![[vec![2, 3], vec![3, 1]]],
            views: Vec::new(),
            allocations: self.allocations.iter().collect(),
            buffers: self.allocations.iter().enumerate().map(window).collect(),
        };
        let (mut outcome, observers) = run_with(&job, observer);
        for (changes, allocation) in outcome.changes.drain(..).zip(&mut self.allocations) {
            changes.apply(allocation);
        }
        (outcome, observers)
    }

    fn run(&mut self) -> Outcome {
        self.observed(ruda_test_engine::observers::Traffic::default).0
    }

    fn faults(&mut self) -> Vec<FindingKind> {
        self.run().faults.iter().map(|found| found.fault.kind()).collect()
    }

    /// Runs with no fault, and gives the last buffer, all of which must be written.
    fn result(&mut self) -> Vec<u32> {
        assert_eq!(self.faults(), []);
        let Allocation { data, states } = self.allocations.last().unwrap();
        assert!(states.is_sound(0..data.len()));
        data.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
    }
}
