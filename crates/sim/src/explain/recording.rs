//! Launches that are kept, so that they can run again.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use ruda_test_engine::memory::{Allocation, Strided};
use ruda_test_engine::program::Place;
use ruda_test_engine::trace::{Focus, Graph};
use ruda_test_engine::{Executable, Hardware, Job, Options, Outcome, Window};

use crate::buffer::BufferId;
use crate::hook::{Hook, Read, Ready};
use crate::kernel::{Kernel, name_of};
use crate::label::Label;
use crate::runs;

/// The most bytes of buffers that a recording keeps. The oldest launches are dropped to stay within it.
pub(super) const MAX_BYTES: usize = 32 << 20;
/// The bytes charged for each launch on top of its buffers, so that tiny launches cannot pile up without limit.
const LAUNCH_BYTES: usize = 1024;

/// An allocation as it was before a launch.
pub(super) struct Held {
    pub id: BufferId,
    pub label: Label,
    pub memory: Allocation,
}

/// One launch, with all that it needs to run again.
pub(crate) struct Kept {
    pub(super) kernel: Arc<Kernel>,
    pub(super) held: Vec<Held>,
    hardware: Hardware,
    options: Options,
    cube_count: [u32; 3],
    arguments: Vec<u8>,
    tensors: Vec<[Vec<u64>; 2]>,
    pub(super) buffers: Vec<Window>,
    views: Vec<Option<Strided>>,
    pub(super) most_steps: u64,
    pub(super) ways: Vec<ruda_test_engine::event::Ways>,
}

impl Kept {
    /// Copies a launch, or returns `None` if its buffers are too large to keep.
    pub fn new(Ready { kernel, job, buffers }: &Ready, outcome: &Outcome) -> Option<Self> {
        let held = |(&(id, label), &memory): (&(BufferId, &Label), &&Allocation)| Held {
            id,
            label: label.clone(),
            memory: memory.clone(),
        };
        let bytes: usize = job.allocations.iter().map(|allocation| allocation.data.len()).sum();
        (bytes + LAUNCH_BYTES <= MAX_BYTES).then(|| Self {
            kernel: Arc::clone(kernel),
            held: buffers.iter().zip(&job.allocations).map(held).collect(),
            hardware: job.hardware,
            options: job.options.clone(),
            cube_count: job.cube_count,
            arguments: job.arguments.into(),
            tensors: job.tensors.clone(),
            buffers: job.buffers.clone(),
            views: job.views.clone(),
            most_steps: outcome.most_steps,
            ways: outcome.ways.clone(),
        })
    }

    fn bytes(&self) -> usize {
        LAUNCH_BYTES + self.held.iter().map(|held| held.memory.data.len()).sum::<usize>()
    }

    /// A job that repeats the launch with this executable, which may be a mutant's.
    pub(super) fn job<'a>(&'a self, executable: &'a Executable) -> Job<'a> {
        let job = Job {
            executable,
            hardware: self.hardware,
            options: self.options.clone(),
            cube_count: self.cube_count,
            arguments: &self.arguments,
            tensors: self.tensors.clone(),
            allocations: self.held.iter().map(|held| &held.memory).collect(),
            buffers: self.buffers.clone(),
            views: self.views.clone(),
        };
        runs::changed(&job, executable, runs::patience(self.most_steps))
    }

    /// The region of an allocation, if the kernel has a store to it.
    pub(super) fn stores_to(&self, id: BufferId) -> Option<usize> {
        let buffers = self.buffers.iter().zip(self.kernel.program.buffers());
        let written = buffers.filter(|(_, memory)| memory.written);
        written.map(|(window, _)| window.region).find(|&region| self.held[region].id == id)
    }

    /// Runs the launch with no cube traced. The graph has no nodes, but records which cube wrote each place.
    pub(super) fn writers(&self, executable: &Executable) -> Graph {
        runs::trace(&self.job(executable), &Focus::Only(HashSet::new()), None)
    }

    /// Traces the cubes that last wrote these `places`, each a region and a byte. `None` if the launch writes none of them.
    pub(super) fn follow(
        &self,
        executable: &Executable,
        places: &[(usize, usize)],
        watched: Option<usize>,
    ) -> Option<Graph> {
        let job = self.job(executable);
        let cubes = |graph: &Graph| {
            HashSet::from_iter(
                places.iter().filter_map(|&(region, byte)| Some(graph.writer(region, byte)?.0)),
            )
        };
        let focus = match job.cubes() == 1 || job.program().buffers().any(|memory| memory.atomic) {
            true => Focus::All,
            false => Focus::Only(
                Some(cubes(&self.writers(executable))).filter(|cubes| !cubes.is_empty())?,
            ),
        };
        Some(runs::trace(&job, &focus, watched)).filter(|graph| !cubes(graph).is_empty())
    }

    pub(super) fn name(&self, place: Place) -> String {
        name_of(&self.kernel.program, place, |buffer| {
            self.held[self.buffers[buffer].region].label.name.as_deref()
        })
    }
}

/// The hook that keeps the latest launches.
#[derive(Clone, Default)]
pub struct Recording {
    pub(super) launches: VecDeque<Arc<Kept>>,
    /// Whether an earlier launch was dropped or was too large to keep.
    pub(super) has_gap: bool,
    /// Whether the host has read from the device, and so has values that it may pass to a later launch as scalars.
    has_read: bool,
    /// Whether a launch has run after the host read from the device.
    pub(super) has_round_trip: bool,
    bytes: usize,
}

impl Hook for Recording {
    fn ran(&mut self, launch: &Ready, outcome: &Outcome) {
        let Some(launch) = Kept::new(launch, outcome).map(Arc::new) else {
            return *self = Self { has_gap: true, ..Self::default() };
        };
        self.has_round_trip |= self.has_read;
        self.bytes += launch.bytes();
        self.launches.push_back(launch);
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.launches.pop_front()
        {
            (self.bytes, self.has_gap) = (self.bytes - oldest.bytes(), true);
        }
    }

    fn host_reads(&mut self, _: &mut Read) -> Result<(), String> {
        self.has_read = true;
        Ok(())
    }
}

impl Recording {
    /// What the language of its latest launch calls a cube.
    pub fn cube_noun(&self) -> Option<&'static str> {
        Some(self.launches.back()?.kernel.dialect.nouns().cube)
    }

    /// The launches whose kernels have a store to a buffer, latest first. Each comes with that buffer's region.
    pub(super) fn storing_to(&self, id: BufferId) -> impl Iterator<Item = (&Kept, usize)> {
        self.launches
            .iter()
            .rev()
            .filter_map(move |launch| Some((&**launch, launch.stores_to(id)?)))
    }

    /// The linear position of the cube that wrote each of these bytes of an allocation last.
    pub fn writers(&self, id: BufferId, bytes: &[usize]) -> Vec<Option<u32>> {
        let mut writers = vec![None; bytes.len()];
        for (launch, region) in self.storing_to(id) {
            if writers.contains(&None) {
                let graph = launch.writers(launch.kernel.literal());
                for (writer, &byte) in writers.iter_mut().zip(bytes) {
                    *writer = writer.or(graph.writer(region, byte).map(|(cube, _)| cube));
                }
            }
        }
        writers
    }
}
