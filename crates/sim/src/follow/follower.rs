//! Keeps the shadows of buffers from one launch to the next.

use std::collections::HashMap;

use ruda_test_engine::Outcome;
use ruda_test_engine::event::Observer;
use ruda_test_tensor::reference::Real;
use ruda_test_tensor::{Arithmetic, Format};

use super::memory::Cells;
use super::run::{Compared, Run};
use super::shadow::{Origin, Shadow};
use crate::buffer::BufferId;
use crate::coverage::Launched;
use crate::hook::{Hook, Read, Ready};

/// The hook that follows the floats of some launches.
pub struct Follower {
    arithmetic: Arithmetic,
    /// The shadows in each buffer. A buffer that is not here holds the host's values.
    memories: HashMap<BufferId, (Origin, Cells)>,
    is_lost: bool,
    /// The longest chain of sums that were rounded to a type narrower than the accumulator, and the text of its last sum.
    narrowest: (u8, String),
    compared: Vec<Compared>,
}

/// What a follower knows of one scalar.
pub enum Followed {
    /// No kernel has written the scalar.
    Untouched,
    /// The scalar is an integer or a copy, which no rounding has changed.
    Exact,
    /// The scalar is a float that a kernel has computed.
    Computed {
        /// The value in f64, with an error bound that leaves out the last rounding.
        real: Real,
        /// The type of the last rounding, if there was one, and the value that the run had just before it.
        rounding: Option<(Format, f64)>,
        /// The length of the longest chain of sums behind the value that were rounded narrower than the accumulator.
        narrow_sums: u8,
    },
    /// The scalar's exact value is not known.
    Lost,
}

impl Follower {
    /// A follower that bounds errors by `arithmetic`. `inputs` says which buffers hold the test's inputs.
    pub fn new(arithmetic: Arithmetic, inputs: impl Iterator<Item = (BufferId, Origin)>) -> Self {
        let memories = inputs.map(|(id, origin)| (id, (origin, Cells::default()))).collect();
        Self {
            arithmetic,
            memories,
            is_lost: false,
            narrowest: Default::default(),
            compared: Vec::new(),
        }
    }

    /// Discards every shadow, because the host has values that it may have computed with, out of the follower's sight.
    pub fn lose_all(&mut self) {
        self.is_lost = true;
    }

    /// What is known of the scalars of `size` bytes that start at these bytes of a buffer.
    pub fn scalars(&self, buffer: BufferId, bytes: &[usize], size: usize) -> Vec<Followed> {
        let cells = self.memories.get(&buffer).map(|(_, cells)| cells);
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

    /// The text of the last sum in the longest chain of sums that were rounded narrower than the accumulator.
    pub fn narrowest_sum(&self) -> &str {
        &self.narrowest.1
    }

    /// The constants that elements of inputs were compared with.
    pub fn compared(&self) -> &[Compared] {
        &self.compared
    }
}

impl Hook for Follower {
    fn observe(&mut self, launch: &Ready, run: &mut dyn FnMut(&mut (dyn Observer + Send))) {
        if self.is_lost {
            return;
        }
        let ids = launch.buffers.iter().map(|&(id, _)| id);
        let take = |id| self.memories.remove(&id).unwrap_or((Origin::Host, Cells::default()));
        let memories = ids.clone().map(take).collect();
        let mut shadows = Run::new(&launch.job, self.arithmetic, memories, &mut self.compared);
        run(&mut shadows);
        self.is_lost = shadows.is_lost;
        if let Some((count, site)) = shadows.narrowest.filter(|it| it.0 > self.narrowest.0) {
            self.narrowest = (count, Launched::new(launch, &Outcome::default()).quote(site));
        }
        self.memories.extend(ids.zip(shadows.memories));
    }

    fn host_reads(&mut self, _: &mut Read) -> Result<(), String> {
        self.lose_all();
        Ok(())
    }

    fn host_writes(&mut self, buffer: BufferId) {
        self.memories.remove(&buffer);
    }
}
