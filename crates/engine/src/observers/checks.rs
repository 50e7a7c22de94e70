//! All the checkers, as one observer. One whose faults are all allowed is left out.

use super::alignment::Alignment;
use super::bounds::Bounds;
use super::divergence::Divergence;
use super::marks::Marks;
use super::races::Races;
use super::written::Written;
use crate::event::{Event, Now, Observer};
use crate::fault::{FaultKind, Faults};
use crate::job::Job;
use crate::memory::Pages;

/// Later launches need to know what this one wrote, even if it follows no marks itself.
enum Values<'a> {
    Followed(Box<Marks<'a>>),
    Unfollowed(Written<'a>),
}

pub(crate) struct Checks<'a> {
    plane_size: usize,
    divergence: Option<Divergence>,
    races: Option<Races<'a>>,
    values: Values<'a>,
    bounds: bool,
    alignment: Option<Alignment<'a>>,
}

impl<'a> Checks<'a> {
    #[inline]
    pub fn new(job: &'a Job<'a>) -> Self {
        use FaultKind::*;
        let is_on = |kinds: &[FaultKind]| kinds.iter().any(|&kind| !job.allows(kind));
        Self {
            plane_size: job.hardware.plane_size,
            divergence: is_on(&[BarrierDivergence]).then(|| Divergence::new(job)),
            races: is_on(&[Race]).then(|| Races::new(job)),
            values: match is_on(&[Uninitialized, IndexOverflow, DivideByZero]) {
                true => Values::Followed(Box::new(Marks::new(job))),
                false => Values::Unfollowed(Written::new(job)),
            },
            bounds: is_on(&[OutOfBounds]),
            alignment: is_on(&[Misaligned]).then(|| Alignment::new(job)),
        }
    }

    /// By allocation, the pages of states that have changed.
    pub fn take_states(&mut self) -> Vec<Pages> {
        match &mut self.values {
            Values::Followed(marks) => marks.written.take_pages(),
            Values::Unfollowed(written) => written.take_pages(),
        }
    }
}

impl Observer for Checks<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        self.divergence.observe(event, now, faults);
        self.races.observe(event, now, faults);
        let marks = match &mut self.values {
            Values::Followed(marks) => {
                marks.observe(event, now, faults);
                Some(&marks.table)
            }
            Values::Unfollowed(written) => {
                written.observe(event, now, faults);
                None
            }
        };
        // An access whose very size is undefined has been reported as that.
        if marks.is_some_and(|marks| marks.sizes_access(now)) {
            return;
        }
        self.bounds
            .then_some(Bounds { marks, plane_size: self.plane_size })
            .observe(event, now, faults);
        self.alignment.observe(event, now, faults);
    }
}
