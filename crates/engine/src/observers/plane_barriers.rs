//! Finds units that skip a plane barrier, on a target where it waits for the whole plane.
//!
//! The barriers of a plane pair up by their count, wherever they are in the code, so two branches may
//! each have their own. A unit that ends is not waited for. One that goes on together with those that
//! have passed the barrier would wait for them, as they do for it.

use crate::cube::Agent;
use crate::event::{Event, Now, Observer};
use crate::fault::{Fault, Faults};
use crate::job::Job;
use crate::program::{Instr, Scope, SiteId};

#[derive(Debug, Clone, Copy, Default)]
struct Unit {
    passed: u32,
    /// The unit skipped a barrier, and then wrote together with units that would still be waiting for it there.
    has_gone_on: bool,
}

pub(super) struct PlaneBarriers {
    plane_size: usize,
    units: Vec<Unit>,
    /// For each plane: the most barriers that a unit has passed, and the last of them with that unit.
    leaders: Vec<(u32, Option<(SiteId, usize)>)>,
}

impl Observer for PlaneBarriers {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        if matches!(event, Event::Cube { .. })
            || matches!(event, Event::Step) && !now.instr.is_pure()
        {
            self.follow(event, now, faults);
        }
    }
}

impl PlaneBarriers {
    #[inline]
    fn follow(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        match (event, now.instr) {
            (Event::Cube { .. }, _) => {
                self.units.fill(Unit::default());
                self.leaders.fill((0, None));
            }
            (Event::Step, Instr::Sync { scope: Scope::Plane, site, .. }) => {
                for units in now.active.planes(self.plane_size) {
                    let most = units.iter().map(|&unit| self.units[usize::from(unit)].passed).max();
                    let most = most.unwrap_or_default();
                    for unit in units.iter().map(|&unit| usize::from(unit)) {
                        if self.units[unit].passed < most {
                            self.report(unit, faults);
                        }
                        self.units[unit] = Unit { passed: most + 1, has_gone_on: false };
                    }
                    let (first, leader) =
                        (usize::from(units[0]), usize::from(units[0]) / self.plane_size);
                    if self.leaders[leader].0 <= most {
                        self.leaders[leader] = (most + 1, Some((*site, first)));
                    }
                }
            }
            (Event::Step, Instr::Store { .. } | Instr::Atomic(_)) => {
                for units in now.active.planes(self.plane_size) {
                    let units = units.iter().map(|&unit| usize::from(unit));
                    if !units.clone().all(|unit| self.is_behind(unit)) {
                        for unit in units {
                            self.units[unit].has_gone_on |= self.is_behind(unit);
                        }
                    }
                }
            }
            (Event::Step, Instr::Exit | Instr::Sync { .. }) => {
                let waits = matches!(now.instr, Instr::Sync { .. });
                for unit in now.active.iter() {
                    if self.is_behind(unit) && (waits || self.units[unit].has_gone_on) {
                        self.report(unit, faults);
                        self.units[unit].passed = self.leaders[unit / self.plane_size].0;
                    }
                }
            }
            _ => {}
        }
    }

    /// `None` if the launch has no such barrier.
    #[inline]
    pub fn new(job: &Job) -> Option<Self> {
        let (plane_size, units) = (job.hardware.plane_size, job.program().units());
        (job.hardware.whole_plane_barriers && job.executable.has_plane_barriers).then(|| Self {
            plane_size,
            units: vec![Unit::default(); units],
            leaders: vec![(0, None); units.div_ceil(plane_size)],
        })
    }

    #[inline]
    fn is_behind(&self, unit: usize) -> bool {
        self.units[unit].passed < self.leaders[unit / self.plane_size].0
    }

    #[inline]
    fn report(&self, absent: usize, faults: &mut Faults) {
        if let Some((site, unit)) = self.leaders[absent / self.plane_size].1 {
            faults.record(site, Agent::Unit(unit), Fault::PlaneDiverged { absent });
        }
    }
}
