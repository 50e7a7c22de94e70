//! Finds units that must act together and do not.

use crate::cube::{Agent, Mask};
use crate::event::{Event, Now, Observer};
use crate::fault::{Fault, Faults};
use crate::job::Job;
use crate::program::{Instr, MatrixOp, SiteId, Val};

pub(super) struct Divergence {
    everyone: Mask,
    plane_size: usize,
}

impl Observer for Divergence {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        match (event, now.instr) {
            (Event::CubeBarrier { site, arrived, elsewhere, .. }, _) => {
                let absent = self.everyone - *arrived;
                if !absent.is_empty() {
                    let fault = Fault::Diverged {
                        arrived: arrived.count(),
                        absent: absent.span().start,
                        elsewhere,
                    };
                    faults.record(site, Agent::Unit(arrived.span().start), fault);
                }
            }
            (Event::Step, Instr::Matrix { op, site }) if op.is_collective() => {
                self.check_planes(op, *site, now, faults)
            }
            _ => {}
        }
    }
}

impl Divergence {
    pub fn new(job: &Job) -> Self {
        Self {
            everyone: Mask::range(0..job.program().units()),
            plane_size: job.hardware.plane_size,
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
