//! What is known of memory from launch to launch.

use std::collections::HashMap;
use std::sync::Arc;

use ruda_test_engine::{Job, Outcome};
use ruda_test_tensor::reference::Real;
use ruda_test_tensor::{Arithmetic, Format};

use super::hook::Follow;
use super::memory::Cells;
use super::run::{Compared, Run};
use super::shadow::{Origin, Shadow};
use crate::coverage::Launched;
use crate::kernel::Kernel;
use crate::label::Label;
use crate::runs;

/// Follows the floats of some launches.
pub struct Follower {
    arithmetic: Arithmetic,
    /// By allocation. One that is not here is the host's.
    memories: HashMap<usize, (Origin, Cells)>,
    is_lost: bool,
    /// The longest run of sums that were rounded to less than the accumulator, and its last step.
    narrowest: (u8, String),
    compared: Vec<Compared>,
}

/// What a follower knows of one scalar.
pub enum Followed {
    /// No kernel has written it.
    Untouched,
    /// It is an integer or a copy, which no rounding has changed.
    Exact,
    /// It is a float that a kernel has computed.
    Computed {
        /// Its value in f64, with a bound that does not allow for its last rounding.
        real: Real,
        /// The type of that rounding if there was one, and what it was before in the run.
        rounding: Option<(Format, f64)>,
        /// The most sums on one way to it that were rounded to less than the accumulator.
        narrow_sums: u8,
    },
    /// Nothing.
    Lost,
}

impl Follower {
    /// Operations are bounded in `arithmetic`. The test's `inputs` are given by the numbers of their allocations.
    pub fn new(arithmetic: Arithmetic, inputs: impl Iterator<Item = (usize, Origin)>) -> Self {
        let memories = inputs.map(|(id, origin)| (id, (origin, Cells::default()))).collect();
        Self {
            arithmetic,
            memories,
            is_lost: false,
            narrowest: Default::default(),
            compared: Vec::new(),
        }
    }

    /// Says that the host has values which it may have computed with.
    pub fn lose_all(&mut self) {
        self.is_lost = true;
    }

    /// The scalars of `size` bytes that start at these bytes of an allocation.
    pub fn scalars(&self, allocation: usize, bytes: &[usize], size: usize) -> Vec<Followed> {
        let cells = self.memories.get(&allocation).map(|(_, cells)| cells);
        let scalar = |&byte: &usize| match cells.and_then(|cells| cells.get(byte, size)) {
            _ if self.is_lost || cells.is_none() => Followed::Lost,
            None => Followed::Untouched,
            Some(Shadow::Lost) => Followed::Lost,
            Some(Shadow::Plain | Shadow::Raw(..)) => Followed::Exact,
            Some(Shadow::Float(number)) => Followed::Computed {
                real: number.real,
                rounding: number.rounded.map(|format| (format, number.unrounded.into())),
                narrow_sums: number.narrow_sums,
            },
        };
        bytes.iter().map(scalar).collect()
    }

    /// The last step of the longest run of sums that were rounded to less than the accumulator.
    pub fn narrowest_sum(&self) -> &str {
        &self.narrowest.1
    }

    /// The constants that elements of inputs were compared with.
    pub fn compared(&self) -> &[Compared] {
        &self.compared
    }
}

impl Follow for Follower {
    fn launch(
        &mut self,
        kernel: &Arc<Kernel>,
        job: &Job,
        allocations: &[(usize, &Label)],
    ) -> Outcome {
        if self.is_lost {
            return runs::run(job);
        }
        let take = |(id, _): &(usize, _)| {
            self.memories.remove(id).unwrap_or((Origin::Host, Cells::default()))
        };
        let memories = allocations.iter().map(take).collect();
        let mut run = Run::new(job, self.arithmetic, memories, &mut self.compared);
        let outcome = runs::observed(job, &mut run);
        self.is_lost = run.is_lost;
        if let Some((count, site)) = run.narrowest.filter(|it| it.0 > self.narrowest.0) {
            let labels = job.buffers.iter().map(|window| allocations[window.region].1.name.clone());
            let launched = Launched::new(kernel, (&outcome, job), labels.collect());
            self.narrowest = (count, launched.quote(site));
        }
        self.memories.extend(allocations.iter().map(|it| it.0).zip(run.memories));
        outcome
    }

    fn host_reads(&mut self) {
        self.lose_all();
    }

    fn host_writes(&mut self, allocation: usize) {
        self.memories.remove(&allocation);
    }
}
