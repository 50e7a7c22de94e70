//! Finds accesses that leave their memory, their slice or their view. The marks follow a load that its language forgives.

use super::marks::Table;
use crate::event::{Batch, Event, Indexing, Now, Observer};
use crate::fault::{Fault, Faults};
use crate::job::Job;
use crate::memory::Strided;
use crate::program::{OUTSIDE, Reach};

pub(super) struct Bounds<'a> {
    /// The marks, which say whether an index wrapped around, or is undefined and so reported already.
    pub marks: Option<&'a Table>,
    pub job: &'a Job<'a>,
}

impl Observer for Bounds<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        let indexing = match event {
            Event::Index(indexing) => indexing,
            Event::Read(batch) | Event::Write(batch, _) | Event::Atomic(batch, _)
                if let Some(Some(view)) = self.job.views.get(batch.memory.0) =>
            {
                return check_gaps(batch, view, matches!(event, Event::Atomic(..)), faults);
            }
            _ => return,
        };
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

/// An atomic on a narrow element takes the whole word that holds it, so it is at fault only if no part of that is the view's.
#[inline]
fn check_gaps(batch: &Batch, view: &Strided, is_atomic: bool, faults: &mut Faults) {
    batch.each(|access, start| {
        let start = start - batch.window.start;
        let bytes = start..start + batch.size;
        if let Some(gap) = view.first_gap(bytes.clone())
            && !(is_atomic
                && bytes.into_iter().any(|byte| view.first_gap(byte..byte + 1).is_none()))
        {
            faults.record(
                batch.site,
                batch.agent(access),
                Fault::InAGap { byte: batch.window.start + gap },
            );
        }
    });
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
