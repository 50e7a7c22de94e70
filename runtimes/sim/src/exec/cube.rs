//! Runs one cube to its end: control flow, cube barriers, and what to do when no unit can go on.

use multiversion::multiversion;

use super::groups::{Group, Status};
use super::machine::Machine;
use super::mask::Mask;
use crate::FindingKind;
use crate::checks::{Agent, Fault, Sink};
use crate::program::{Instr, Scope, SiteId, Val};

/// One step is one instruction on up to this many units, whatever the plane's size.
const UNITS_A_STEP: usize = 32;
/// The turns of a loop that reads an atomic, after which it lets other units run. A loop that is
/// not waiting for them loses nothing by it but time.
const POLLS: u32 = 256;

/// Why a launch ends early.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Stop {
    /// The fault has been recorded.
    Stuck,
    Unreachable(SiteId),
}

/// Whether none of the words is zero, and whether all are.
#[multiversion(targets("x86_64+avx2+fma"))]
fn all_or_none(words: &[u32]) -> (bool, bool) {
    // A loop, since a fold is compiled apart and loses the vector instructions.
    let (mut all, mut any) = (1, 0);
    for word in words {
        all &= word;
        any |= word;
    }
    (all != 0, any == 0)
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn nonzero(words: &[u32], span: std::ops::Range<usize>) -> Mask {
    Mask::nonzero(words, span)
}

impl Machine<'_> {
    pub(super) fn run_cube(&mut self, cube: u64) -> Result<(), Stop> {
        self.enter(cube);
        self.release(0, self.everyone);
        loop {
            if let Some(group) =
                self.groups.take(Status::Ready).or_else(|| self.groups.take(Status::Polling))
            {
                self.run_group(group, false)?;
            } else if let Some(group) = self.groups.take(Status::Converging) {
                self.run_group(group, true)?;
            } else if let Some(group) = self.groups.take(Status::Waiting) {
                self.fault(
                    self.site_at(group.at),
                    Agent::Unit(group.mask.span().start),
                    Fault::Deadlock,
                );
                return Err(Stop::Stuck);
            } else if self.groups.parked.is_empty() {
                return Ok(());
            } else {
                self.pass_barrier();
            }
        }
    }

    /// Makes units ready at an instruction: together, or plane by plane in a random order.
    fn release(&mut self, at: usize, mask: Mask) {
        if self.job.settings.seed == 0 {
            return self.groups.parked.push(Group { at, mask, rank: 0, status: Status::Ready });
        }
        let size = self.job.profile.plane_size as usize;
        for first in (0..self.job.program.units()).step_by(size) {
            let (mask, rank) =
                (mask & Mask::range(first..first + size), self.schedule.draw().unwrap_or(0));
            if !mask.is_empty() {
                self.groups.parked.push(Group { at, mask, rank, status: Status::Ready });
            }
        }
    }

    fn site_at(&self, at: usize) -> SiteId {
        match self.job.program.code[at] {
            Instr::Sync { site, .. } | Instr::Barrier { site, .. } => site,
            _ => unreachable!("units wait only at barriers"),
        }
    }

    fn order_cube(&mut self, scope: Scope) {
        match scope {
            Scope::Storage => self.order.storage_barrier(),
            _ => self.order.cube_barrier(self.job.profile.cube_barrier_orders_global),
        }
    }

    /// Every unit that has not ended is at a cube barrier. Those at the earliest go on, as if all
    /// were there, so that one divergence is not also reported as races.
    fn pass_barrier(&mut self) {
        let at = self.groups.parked.iter().map(|group| group.at).min().expect("units are waiting");
        let arrived = self
            .groups
            .parked
            .extract_if(.., |group| group.at == at)
            .fold(Mask::default(), |mask, group| mask | group.mask);
        if arrived != self.everyone {
            let absent = (self.everyone - arrived).span().start;
            let elsewhere = self
                .groups
                .parked
                .iter()
                .find(|group| group.mask.contains(absent))
                .map(|group| self.site_at(group.at));
            self.fault(
                self.site_at(at),
                Agent::Unit(arrived.span().start),
                Fault::Diverged { arrived: arrived.count(), absent, elsewhere },
            );
        }
        if let Instr::Sync { scope, .. } = self.job.program.code[at] {
            self.order_cube(scope);
        }
        self.release(at + 1, arrived);
    }

    /// Sets `mask` aside, and says whether any unit is still active.
    fn split(&mut self, at: usize, mask: Mask, status: Status) -> bool {
        if !mask.is_empty() {
            self.groups.park(at, mask, status);
            if mask == self.active.mask {
                return false;
            }
            self.active.set(self.active.mask - mask);
        }
        true
    }

    /// The active units whose plane has a unit that is blocked, and may yet join them.
    fn incomplete_planes(&self) -> Mask {
        let (blocked, size) = (self.groups.blocked(), self.job.profile.plane_size as usize);
        let planes = blocked
            .span()
            .map(|unit| unit / size * size)
            .step_by(size)
            .chain(blocked.span().last().map(|unit| unit / size * size));
        let incomplete = planes
            .map(|first| Mask::range(first..first + size))
            .filter(|&plane| !(plane & blocked).is_empty());
        incomplete.fold(Mask::default(), |all, plane| all | plane) & self.active.mask
    }

    /// The active units whose condition is false.
    fn failing(&mut self, condition: Val, site: Option<SiteId>) -> Option<Mask> {
        if let Some(site) = site.filter(|_| self.registers.is_marked(condition, &self.active)) {
            for at in 0..self.active.units.len() {
                let unit = usize::from(self.active.units[at]);
                let taint = self.registers.taint(condition, unit).undefined();
                if taint.is_some() {
                    self.fault(
                        site,
                        Agent::Unit(unit),
                        Fault::Marked { taint, sink: Sink::Branch },
                    );
                }
            }
        }
        match all_or_none(self.registers.span(condition.low, &self.active)) {
            (true, _) => None,
            (_, true) => Some(self.active.mask),
            _ => Some(
                self.active.mask
                    - nonzero(self.registers.row(condition.low), self.active.span.clone()),
            ),
        }
    }

    /// Runs a group until it ends, waits or must give way. If `forced`, it does not wait for the
    /// rest of its planes at its first instruction.
    fn run_group(&mut self, group: Group, mut forced: bool) -> Result<(), Stop> {
        let (code, settings) = (&self.job.program.code, self.job.settings);
        let (mut at, mut polls) = (group.at, 0);
        self.active.set(group.mask);
        loop {
            self.steps += self.active.span.len().div_ceil(UNITS_A_STEP) as u64;
            let mut next = at + 1;
            match code[at] {
                Instr::Branch { condition, otherwise, site } => match self.failing(condition, site)
                {
                    Some(failing) if failing == self.active.mask => next = otherwise,
                    Some(failing) => drop(self.split(otherwise, failing, Status::Ready)),
                    None => {}
                },
                Instr::Jump { target } => next = target,
                Instr::Repeat { start, polls: reads_atomics, site } => {
                    if self.steps > settings.step_limit
                        && !settings.allow.contains(&FindingKind::StepLimit)
                    {
                        self.fault(site, Agent::Unit(self.active.span.start), Fault::StepLimit);
                        return Err(Stop::Stuck);
                    }
                    (next, polls) =
                        (start, polls + u32::from(reads_atomics && !self.groups.parked.is_empty()));
                    if polls > POLLS {
                        // Those that polled before go first.
                        self.groups
                            .parked
                            .iter_mut()
                            .filter(|group| group.status == Status::Polling)
                            .for_each(|group| group.status = Status::Ready);
                        self.groups.park(start, self.active.mask, Status::Polling);
                        return Ok(());
                    }
                }
                Instr::Exit => return Ok(()),
                Instr::Unreachable { site } => return Err(Stop::Unreachable(site)),
                Instr::Sync { scope: scope @ (Scope::Cube | Scope::Storage), .. } => {
                    if self.active.mask != self.everyone {
                        self.groups.park(at, self.active.mask, Status::Synchronizing);
                        return Ok(());
                    }
                    self.order_cube(scope);
                }
                Instr::Barrier { op, barrier, site } => {
                    let waiting = self.barrier(op, barrier, site);
                    if !self.split(at, waiting, Status::Waiting) {
                        return Ok(());
                    }
                }
                ref instr @ (Instr::Plane { .. } | Instr::Matrix { .. } | Instr::Sync { .. })
                    if !forced && !self.groups.parked.is_empty() =>
                {
                    if !self.split(at, self.incomplete_planes(), Status::Converging) {
                        return Ok(());
                    }
                    self.execute(instr);
                }
                ref instr => self.execute(instr),
            }
            (at, forced) = (next, false);
            if at >= self.groups.limit {
                self.groups.park(at, self.active.mask, Status::Ready);
                return Ok(());
            }
        }
    }
}
