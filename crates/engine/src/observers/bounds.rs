//! Finds accesses that leave their memory or their slice. The marks follow a load that its language forgives.

use super::marks::Table;
use crate::event::{Event, Indexing, Now, Observer};
use crate::fault::{Fault, Faults};
use crate::job::Job;
use crate::program::{OUTSIDE, Reach};

pub(super) struct Bounds<'a> {
    /// The marks, which say whether an index wrapped around, or is undefined and so reported already.
    pub marks: Option<&'a Table>,
    pub job: &'a Job<'a>,
}

impl Observer for Bounds<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        let Event::Index(indexing) = event else { return };
        let is_inside = indexing.inside.is_some_and(|(least, greatest)| {
            let Some((start, len)) = indexing.index.slice else { return true };
            let Some((start, len)) = now.registers.ramp(start).zip(now.registers.ramp(len)) else {
                return false;
            };
            least >= start.last && greatest - start.first < len.first
        });
        if !is_inside && !self.job.program().forgives(indexing.site) {
            self.check_each(indexing, now, faults);
        }
    }
}

impl Bounds<'_> {
    #[inline]
    fn check_each(&self, indexing: &Indexing, now: Now, faults: &mut Faults) {
        for agent in indexing.agents() {
            let unit = agent.unit(self.job.hardware.plane_size);
            let Some(bound) = indexing.broken(now.registers, unit) else { continue };
            let reach = self.job.program().sites[indexing.site.0].reach;
            // An earlier `Element` instruction gave `OUTSIDE`, and was reported then.
            if reach == Reach::Scalars
                && now.registers.get(indexing.index.at, unit) == u64::from(OUTSIDE)
            {
                continue;
            }
            let wrapped =
                self.marks.map(|marks| marks.get(indexing.index.at, unit)).unwrap_or_default();
            if !wrapped.undefined().is_some() {
                let (index, count) = (now.registers.get(indexing.index.at, unit), indexing.count);
                faults.record(
                    indexing.site,
                    agent,
                    Fault::OutOfBounds { index, count, bound, wrapped },
                );
            }
        }
    }
}
