//! Finds a launch that binds one range to two buffers, where the language forbids that whatever the kernel does with them.

use crate::cube::Agent;
use crate::event::{Event, Now, Observer};
use crate::fault::{Fault, Faults};
use crate::job::Job;
use crate::program::SiteId;

/// The declarations of the first two buffers that overlap.
pub(super) struct Overlaps([SiteId; 2]);

impl Overlaps {
    /// `None` if the launch has no such buffers.
    #[inline]
    pub fn new(job: &Job) -> Option<Self> {
        let buffers = job.buffers.iter().zip(job.program().buffers());
        let exclusive = buffers.filter_map(|(window, memory)| Some((window, memory.exclusive?)));
        let exclusive = Vec::from_iter(exclusive);
        exclusive.iter().enumerate().find_map(|(at, &(window, site))| {
            let (_, other) = exclusive[..at].iter().find(|(other, _)| other.overlaps(window))?;
            Some(Self([*other, site]))
        })
    }
}

impl Observer for Overlaps {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, _: Now<'_>, faults: &mut Faults<'_>) {
        if let (Event::Cube { turn: 0 }, [other, site]) = (event, self.0) {
            faults.record(site, Agent::Unit(0), Fault::BoundTwice { other });
        }
    }
}
