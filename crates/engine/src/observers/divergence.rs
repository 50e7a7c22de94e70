//! Finds units that must act together and do not.

use super::exits::Exits;
use crate::cube::{Agent, Mask};
use crate::event::{Event, Now, Observer};
use crate::fault::{Fault, Faults};
use crate::job::Job;
use crate::program::{Instr, MatrixOp, SiteId, Val};

pub(super) struct Divergence<'a> {
    everyone: Mask,
    plane_size: usize,
    exits: Option<Exits<'a>>,
}

impl Observer for Divergence<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        match (event, now.instr) {
            (Event::CubeBarrier { site, arrived, elsewhere, .. }, _) => {
                let absent = self.everyone - *arrived;
                if !absent.is_empty()
                    && let Some(absent) = self.culprit(absent, elsewhere, now)
                {
                    let elsewhere =
                        elsewhere.filter(|&(unit, _)| unit == absent).map(|(_, site)| site);
                    let fault = Fault::Diverged { arrived: arrived.count(), absent, elsewhere };
                    faults.record(site, Agent::Unit(arrived.span().start), fault);
                }
            }
            (
                Event::Absent { unit, absent, mask },
                Instr::Plane { site, .. } | Instr::Sync { site, .. },
            ) => faults.record(*site, Agent::Unit(unit), Fault::AbsentMember { absent, mask }),
            (
                Event::Step,
                &(Instr::Plane { members: Some(members), site, .. }
                | Instr::Sync { members: Some(members), site, .. }),
            ) => self.check_members(members, site, now, faults),
            (Event::Step, Instr::Matrix { op, site }) if op.is_collective() => {
                self.check_planes(op, *site, now, faults)
            }
            _ => {}
        }
        if let Some(exits) = &mut self.exits {
            exits.observe(event, now);
        }
    }
}

impl<'a> Divergence<'a> {
    pub fn new(job: &Job<'a>) -> Self {
        Self {
            everyone: Mask::range(0..job.program().units()),
            plane_size: job.hardware.plane_size,
            exits: Exits::new(job),
        }
    }

    /// The first of the units that are `absent` from a barrier, and have no excuse.
    #[inline]
    fn culprit(
        &mut self,
        absent: Mask,
        elsewhere: Option<(usize, SiteId)>,
        now: Now,
    ) -> Option<usize> {
        let Some(exits) = &mut self.exits else { return Some(absent.span().start) };
        elsewhere
            .map(|(unit, _)| unit)
            .or_else(|| absent.iter().find(|&unit| exits.has_gone_around(unit, now)))
    }

    #[inline]
    fn check_members(&self, members: Val, site: SiteId, now: Now, faults: &mut Faults) {
        if now
            .registers
            .uniform(members)
            .is_some_and(|mask| mask.trailing_ones() as usize >= self.plane_size)
        {
            return;
        }
        for unit in now.active.iter() {
            let (mask, lane) = (now.registers.get(members, unit), unit % self.plane_size);
            if mask.checked_shr(lane as u32).unwrap_or(0) & 1 == 0 {
                faults.record(site, Agent::Unit(unit), Fault::NotAMember { mask });
            }
        }
    }

    #[inline]
    fn check_planes(&self, op: &MatrixOp, site: SiteId, now: Now, faults: &mut Faults) {
        for units in now.active.planes(self.plane_size) {
            let first = usize::from(units[0]);
            let differs = |value: Val| {
                let get = |unit: usize| now.registers.get(value, unit);
                now.registers.uniform(value).is_none()
                    && units.iter().any(|&unit| get(unit.into()) != get(first))
            };
            if units.len() < self.plane_size {
                faults.record(
                    site,
                    Agent::Unit(first),
                    Fault::PartialPlane { active: units.len() },
                );
            } else if let Some((_, tile)) = op.moved()
                && (differs(tile.address.index.at) || differs(tile.stride))
            {
                faults.record(
                    tile.address.site,
                    Agent::Plane(first / self.plane_size),
                    Fault::UnevenPlane,
                );
            }
        }
    }
}
