//! All the checkers, as one observer. One whose faults are all allowed is left out.

use super::alignment::Alignment;
use super::bounds::Bounds;
use super::divergence::Divergence;
use super::marks::Marks;
use super::offsets::Offsets;
use super::overlaps::Overlaps;
use super::plane_barriers::PlaneBarriers;
use super::races::Races;
use super::retries::Retries;
use super::rules::Rules;
use super::written::Written;
use crate::event::{Event, Now, Observer};
use crate::fault::{Faults, FindingKind};
use crate::job::Job;
use crate::memory::Pages;
use crate::program::Liberty;

/// Later launches need to know what this one wrote, even if it follows no marks itself.
enum Values<'a> {
    Followed(Box<Marks<'a>>),
    Unfollowed(Written<'a>),
}

pub(crate) struct Checks<'a> {
    job: &'a Job<'a>,
    /// Those of the cubes that are set aside, by slot.
    aside: Vec<Self>,
    divergence: Option<Divergence<'a>>,
    plane_barriers: Option<PlaneBarriers>,
    offsets: Option<Offsets>,
    overlaps: Option<Overlaps>,
    retries: Option<Retries>,
    races: Option<Races<'a>>,
    values: Values<'a>,
    bounds: bool,
    alignment: Option<Alignment<'a>>,
}

impl<'a> Checks<'a> {
    #[inline]
    pub fn new(job: &'a Job<'a>) -> Self {
        use FindingKind::*;
        let liberties = job.program().liberties;
        let is_on = |kinds: &[FindingKind]| kinds.iter().any(|&kind| !job.allows(kind));
        Self {
            job,
            aside: Vec::new(),
            plane_barriers: PlaneBarriers::new(job).filter(|_| is_on(&[BarrierDivergence])),
            offsets: job.options.report_narrow_offsets.then_some(Offsets),
            divergence: is_on(&[BarrierDivergence]).then(|| Divergence::new(job)),
            races: is_on(&[Race]).then(|| Races::new(job)),
            overlaps: Overlaps::new(job),
            retries: (job.options.contrary.is_some() && job.needs_retries()).then(Retries::default),
            values: match is_on(&[Uninitialized, IndexOverflow, DivideByZero, Undefined])
                || liberties.has(Liberty::Robust) && is_on(&[OutOfBounds])
                || liberties.has(Liberty::RacyLoads) && is_on(&[Race])
            {
                true => Values::Followed(Box::new(Marks::new(job))),
                false => Values::Unfollowed(Written::new(job)),
            },
            bounds: is_on(&[OutOfBounds]),
            alignment: is_on(&[Misaligned]).then(|| Alignment::new(job)),
        }
    }

    /// Each cube has checkers of its own. They hand on what they know of global memory.
    #[inline]
    fn swap(&mut self, slot: usize) {
        let mut aside = std::mem::take(&mut self.aside);
        aside.resize_with(aside.len().max(slot + 1), || Self::new(self.job));
        let other = &mut aside[slot];
        std::mem::swap(self, other);
        if let (Some(races), Some(other)) = (&mut self.races, &mut other.races) {
            races.take_over(other);
        }
        match (&mut self.values, &mut other.values) {
            (Values::Followed(marks), Values::Followed(other)) => marks.take_over(other),
            (Values::Unfollowed(written), Values::Unfollowed(other)) => written.take_over(other),
            _ => unreachable!("one job gives one kind"),
        }
        self.aside = aside;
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
        match event {
            Event::Swap { slot } => return self.swap(slot),
            Event::Branched { .. } => return,
            _ => {}
        }
        self.divergence.observe(event, now, faults);
        self.plane_barriers.observe(event, now, faults);
        self.offsets.observe(event, now, faults);
        self.overlaps.observe(event, now, faults);
        self.retries.observe(event, now, faults);
        self.races.observe(event, now, faults);
        let marks = match &mut self.values {
            Values::Followed(marks) => {
                marks.observe(event, now, faults);
                if let (Event::Read(batch), Some(races)) = (event, &self.races)
                    && !races.doubted.is_empty()
                {
                    marks.doubt(batch, &races.doubted, now);
                }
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
        self.bounds.then_some(Bounds { marks, job: self.job }).observe(event, now, faults);
        self.alignment.observe(event, now, faults);
        Rules { marks }.observe(event, now, faults);
    }
}
