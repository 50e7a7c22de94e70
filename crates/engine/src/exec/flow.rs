//! Runs one cube to its end: control flow, cube barriers, and what to do when no unit can go on.

use multiversion::multiversion;

use super::groups::{Group, Status};
use super::machine::{Machine, emit};
use super::stall::{Progress, Wait};
use crate::cube::{Agent, Form, Mask};
use crate::event::{Event, Now, Observer, Ways};
use crate::fault::{Fault, Witness};
use crate::program::{Flavor, Instr, Scope, SiteId, Val};

/// One step is one instruction on up to this many units, whatever the plane's size.
pub(crate) const UNITS_A_STEP: usize = 32;
/// The turns of a loop that reads an atomic, after which it lets other units run. A loop that is
/// not waiting for them loses nothing by it but time.
const POLLS: u32 = 256;

/// Why a cube has not run to its end.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Stop {
    /// A cube cannot end. The fault has been recorded.
    Stuck,
    /// The launch has failed already, and has used up the steps that it gets for finding more faults.
    Enough,
    Unreachable(Witness),
    /// It lets other cubes run, and can go on.
    Paused,
    /// It can go on only once something else changes an atomic.
    Blocked(Wait),
}

/// Goes on with the running cube, or `begins` the one of this turn and position.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn resume<O: Observer>(
    machine: &mut Machine<'_, O>,
    begins: Option<(u64, u64)>,
) -> Result<(), Stop> {
    if let Some((turn, cube)) = begins {
        machine.enter(turn, cube);
        machine.release(0, machine.everyone);
    }
    loop {
        if std::mem::take(&mut machine.pauses) {
            return Err(Stop::Paused);
        }
        let Some(group) = machine.groups.next() else {
            if machine.groups.parked.is_empty() {
                machine.most_steps = machine.most_steps.max(machine.steps);
                return Ok(());
            }
            machine.pass_barrier();
            continue;
        };
        if group.status == Status::Waiting {
            let unit = Agent::Unit(group.mask.span().start);
            machine.faults.record(machine.site_at(group.at), unit, Fault::Deadlock);
            return Err(Stop::Stuck);
        }
        if group.status == Status::Polling {
            machine.groups.change(machine.planes_of(group.mask), Status::Held, Status::Ready);
        }
        machine.run_group(group)?;
    }
}

#[inline]
fn is_plane_barrier(instr: &Instr) -> bool {
    matches!(instr, Instr::Sync { scope: Scope::Plane, .. })
}

impl<O: Observer> Machine<'_, O> {
    /// Makes units ready at an instruction: together, or plane by plane in a random order.
    #[inline(always)]
    fn release(&mut self, at: usize, mask: Mask) {
        self.groups.are_apart = self.job.reorders_planes();
        if !self.groups.are_apart {
            return self.groups.parked.push(Group { at, mask, rank: 0, status: Status::Ready });
        }
        let size = self.job.hardware.plane_size;
        for first in (0..self.program.units()).step_by(size) {
            let (mask, rank) =
                (mask & Mask::range(first..first + size), self.schedule.draw().unwrap_or(0));
            if !mask.is_empty() {
                self.groups.parked.push(Group { at, mask, rank, status: Status::Ready });
            }
        }
    }

    fn site_at(&self, at: usize) -> SiteId {
        match self.program.code[at] {
            Instr::Sync { site, .. } | Instr::Barrier { site, .. } => site,
            _ => unreachable!("units wait only at barriers"),
        }
    }

    /// Every unit that has not ended is at a cube barrier. Those at the earliest go on, as if all
    /// were there, so that one divergence is not also reported as races.
    #[inline(never)]
    fn pass_barrier(&mut self) {
        let is_unaligned = |at| self.program.sites[self.site_at(at).0].flavor == Flavor::Unaligned;
        let at = self.groups.parked.iter().map(|group| group.at).min().expect("units are waiting");
        let goes_on = |group: &Group| group.at == at || is_unaligned(at) && is_unaligned(group.at);
        let (passing, staying): (Vec<Group>, _) =
            self.groups.parked.iter().partition(|group| goes_on(group));
        let elsewhere =
            staying.iter().map(|group: &Group| (group.mask.span().start, self.site_at(group.at)));
        let elsewhere = elsewhere.min_by_key(|&(unit, _)| unit);
        self.groups.parked = staying;
        let at_each = |at| {
            passing
                .iter()
                .filter(move |group| group.at == at)
                .fold(Mask::default(), |mask, group| mask | group.mask)
        };
        let arrived = &passing.iter().fold(Mask::default(), |mask, group| mask | group.mask);
        self.instr = &self.program.code[at];
        if let Instr::Sync { scope, site, .. } = *self.instr {
            self.synchronize(scope);
            emit!(self, Event::CubeBarrier { scope, site, arrived, elsewhere });
        }
        for at in std::collections::BTreeSet::from_iter(passing.iter().map(|group| group.at)) {
            self.release(at + 1, at_each(at));
        }
    }

    /// What a cube barrier means for the values that atomic loads may see.
    #[inline(always)]
    fn synchronize(&mut self, scope: Scope) {
        if self.job.executable.loads_atomics {
            self.view.barrier();
            if (scope == Scope::Storage || self.job.executable.has_unit_fences)
                && self.job.hardware.orders_cubes
            {
                self.view.fence(&mut self.histories);
            }
        }
    }

    /// Sets `mask` aside, and says whether any unit is still active.
    #[inline(always)]
    pub(super) fn split(&mut self, at: usize, mask: Mask, status: Status) -> bool {
        if !mask.is_empty() {
            self.groups.park(at, mask, status);
            let rest = self.active.mask - mask;
            if rest.is_empty() {
                return false;
            }
            self.active.set(rest);
            self.active.alone = false;
        }
        true
    }

    /// Every unit of each plane that has one of these.
    #[inline(never)]
    pub(super) fn planes_of(&self, units: Mask) -> Mask {
        let size = self.job.hardware.plane_size;
        let firsts = (units.span().start / size * size..units.span().end).step_by(size);
        let planes = firsts.map(|first| Mask::range(first..first + size));
        planes
            .filter(|&plane| !(plane & units).is_empty())
            .fold(Mask::default(), |all, plane| all | plane)
    }

    /// The units that are about to run another arm of a branch, which has a plane barrier of its own.
    #[inline(never)]
    fn on_their_way_to_a_barrier(&self, at: usize) -> Mask {
        let code = &self.program.code;
        let has_barrier = |group: &&Group| match code[group.at.saturating_sub(1)] {
            Instr::Jump { target } if group.at > at => {
                code[group.at..target].iter().any(is_plane_barrier)
            }
            _ => false,
        };
        let ready = self.groups.parked.iter().filter(|group| group.status == Status::Ready);
        ready.filter(has_barrier).fold(Mask::default(), |all, group| all | group.mask)
    }

    /// Gathers the units that run a plane's instruction together, and says whether any runs it now.
    /// Those that have waited at another plane barrier come with the place that they go on from.
    #[inline(never)]
    fn gather(&mut self, at: usize) -> Option<Vec<Group>> {
        self.active.set(self.active.mask | self.groups.extract(at, Status::Converging));
        let (code, mut met, mut awaited) = (&self.program.code, Vec::new(), Mask::default());
        if self.job.hardware.whole_plane_barriers && is_plane_barrier(self.instr) {
            awaited = self.on_their_way_to_a_barrier(at);
            let complete = self.planes_of(self.active.mask) - self.planes_of(awaited);
            let waits = |group: &Group| {
                group.status == Status::Converging && is_plane_barrier(&code[group.at])
            };
            met = self.groups.part(complete, waits);
        }
        let incomplete = self.planes_of(awaited | self.groups.blocked(at)) & self.active.mask;
        if self.split(at, incomplete, Status::Converging) {
            return Some(met);
        }
        self.groups.parked.append(&mut met);
        None
    }

    /// Sets aside the units whose condition is false, unless that is all. Says whether any holds.
    #[inline(always)]
    fn branch(&mut self, condition: Val, otherwise: usize) -> bool {
        let span = self.active.span.clone();
        let holding = match self.registers.form(condition.low) {
            Form::Ramp(ramp) if ramp.is_uniform() => return ramp.first != 0,
            Form::Below(count) if count as usize >= span.end => return true,
            Form::Below(count) if count as usize <= span.start => return false,
            Form::Below(count) if self.active.dense => {
                self.groups.park(otherwise, Mask::range(count as usize..span.end), Status::Ready);
                self.active.set_range(span.start..count as usize);
                self.active.alone = false;
                return true;
            }
            _ => {
                self.registers.spell(condition.low, &span);
                let (row, mut all, mut any) = (self.registers.row(condition.low), 1, 0);
                for word in &row[span.clone()] {
                    (all, any) = (all & word, any | word);
                }
                if all != 0 || any == 0 {
                    return all != 0;
                }
                Mask::nonzero(row, span)
            }
        };
        !(self.active.mask & holding).is_empty()
            && self.split(otherwise, self.active.mask - holding, Status::Ready)
    }

    /// Ends a loop that has gone on for too long.
    #[cold]
    fn give_up(&mut self, site: SiteId) -> Stop {
        if self.steps <= self.job.limits().steps {
            return Stop::Enough;
        }
        // This loop ended in the first run, so in the contrary order it must be waiting for a cube that has not started.
        let is_waiting = self.job.options.contrary.is_some() && self.job.may_wait_for_cubes();
        let fault = if is_waiting { Fault::WaitsForCube } else { Fault::StepLimit };
        self.faults.record(site, Agent::Unit(self.active.span.start), fault);
        Stop::Stuck
    }

    /// Sets aside the active units, which seem to be waiting for an atomic.
    #[inline(never)]
    fn poll(&mut self, start: usize) {
        if self.job.hardware.planes_in_lockstep {
            self.groups.change(self.planes_of(self.active.mask), Status::Ready, Status::Held);
        }
        self.groups.park(start, self.active.mask, Status::Polling);
    }

    #[inline(never)]
    fn progress(&mut self, at: usize, site: SiteId) -> Progress {
        let (polls, others) = (&self.job.executable.polls, self.groups.parked.len());
        self.stall.turn((at, site, polls), &self.active, &self.registers, self.changes, others)
    }

    /// Runs a group until it ends, waits or must give way.
    #[inline(always)]
    fn run_group(&mut self, group: Group) -> Result<(), Stop> {
        let (code, step_limit, patience) =
            (&self.program.code[..], self.job.limits().steps, self.job.patience());
        // A group that has waited in vain for the rest of its planes goes on without them.
        let (mut at, mut polls, mut forced) = (group.at, 0, group.status == Status::Converging);
        self.active.set(group.mask);
        self.active.alone = self.groups.parked.is_empty();
        loop {
            let (instr, mut next) = (&code[at], at + 1);
            self.instr = instr;
            let shortcuts = self.observer.allows_shortcuts();
            if !shortcuts {
                self.registers.open_all();
            }
            self.steps += self.active.span.len().div_ceil(UNITS_A_STEP) as u64;
            // Each arm tells of its own step, so that observers need not match the instruction again.
            macro_rules! step {
                ($run:expr) => {{
                    let (active, registers) = (&self.active, &self.registers);
                    let now = Now { instr, active, registers, shortcuts };
                    self.observer.observe(Event::Step, now, &mut self.faults);
                    $run
                }};
            }
            match *instr {
                Instr::Alu { op, ty, dst, ref args, .. } => step!(self.alu(op, ty, dst, args)),
                Instr::Move { dst, src } | Instr::UndefineIf { dst, src, .. } => {
                    step!(self.registers.copy(dst, src, &self.active))
                }
                Instr::Load { ty, ref dst, ref address } => step!(self.load(ty, dst, address)),
                Instr::Store { ty, ref src, ref address } => step!(self.store(ty, src, address)),
                Instr::Element { dst, start, ref index, len, stride, site } => {
                    step!(self.element(dst, [start, len], (index, site), stride))
                }
                Instr::Cast { from, to, dst, src, .. } => step!(self.cast(from, to, dst, src)),
                Instr::Select { dst, condition, yes, no } => {
                    step!(self.select(dst, condition, yes, no))
                }
                Instr::Branch { condition, otherwise, .. } => {
                    let before = self.active.units().len();
                    let held = step!(self.branch(condition, otherwise));
                    let failed = !held || self.active.units().len() < before;
                    emit!(self, Event::Branched { at, ways: Ways { held, failed } });
                    if !held {
                        next = otherwise;
                    }
                }
                Instr::Jump { target } => step!(next = target),
                Instr::Repeat { start, polls: reads_atomics, site } => {
                    step!(next = start);
                    if self.steps > step_limit || self.faults.total > patience {
                        return Err(self.give_up(site));
                    }
                    if reads_atomics {
                        polls += u32::from(!self.active.alone);
                        let progress = self.progress(at, site);
                        if polls > POLLS || !matches!(progress, Progress::Possible) {
                            self.poll(start);
                            let Progress::None(wait) = progress else { return Ok(()) };
                            return Err(Stop::Blocked(wait));
                        }
                    }
                }
                Instr::Exit => {
                    // A party that waits for these units need wait no longer.
                    if !self.active.alone && self.job.executable.has_members {
                        self.groups.wake();
                    }
                    return step!(Ok(()));
                }
                Instr::Sync {
                    scope: scope @ (Scope::Cube | Scope::Storage | Scope::Global | Scope::Texture),
                    site,
                    ..
                } => {
                    if step!(!(self.everyone - self.active.mask).is_empty()) {
                        self.groups.park(at, self.active.mask, Status::Synchronizing);
                        return Ok(());
                    }
                    self.synchronize(scope);
                    let arrived = &self.everyone;
                    emit!(self, Event::CubeBarrier { scope, site, arrived, elsewhere: None });
                }
                _ => {
                    if !self.run_rare(at, forced)? {
                        return Ok(());
                    }
                }
            }
            (at, forced) = (next, false);
            if at >= self.groups.limit {
                let Some(others) = self.groups.rejoin(at) else {
                    self.groups.park(at, self.active.mask, Status::Ready);
                    return Ok(());
                };
                self.active.set(self.active.mask | others);
                (self.active.alone, polls) = (true, 0);
            }
        }
    }

    /// Runs an instruction of any other kind, and says whether any unit is still active.
    #[inline(never)]
    fn run_rare(&mut self, at: usize, forced: bool) -> Result<bool, Stop> {
        let instr = self.instr;
        if matches!(instr, Instr::Atomic(atomic) if atomic.habit.sees_lockstep)
            && !self.groups.are_apart
        {
            self.groups.park(at, self.active.mask, Status::Ready);
            self.groups.part_planes(self.job.hardware.plane_size);
            return Ok(false);
        }
        if let Some(members) = instr.members() {
            return Ok(self.meet(at, members, forced));
        }
        let is_collective = matches!(
            instr,
            Instr::Plane { .. } | Instr::Matrix { .. } | Instr::Product(_) | Instr::Sync { .. }
        );
        let gathered = if is_collective && !(forced || self.active.alone) {
            self.gather(at)
        } else {
            Some(Vec::new())
        };
        let Some(met) = gathered else { return Ok(false) };
        if met.is_empty() {
            emit!(self, Event::Step);
        } else {
            let own = self.active.mask;
            self.active.set(met.iter().fold(own, |all, group| all | group.mask));
            emit!(self, Event::Step);
            self.active.set(own);
            met.iter().for_each(|group| self.groups.park(group.at + 1, group.mask, Status::Ready));
        }
        self.changes += u64::from(matches!(
            instr,
            Instr::Copy(_) | Instr::Matrix { .. } | Instr::Barrier { .. }
        ));
        match *instr {
            // The register is zeroed, since its old value would depend on which cubes this thread ran before.
            Instr::Undefine { dst, .. } => self.registers.fill(dst, 0, &self.active),
            Instr::Metadata { dst, tensor, list, axis, .. } => {
                self.metadata(dst, tensor, list, axis)
            }
            Instr::LoadLocal { dst: ref values, array, ref index, site }
            | Instr::StoreLocal { src: ref values, array, ref index, site } => {
                self.local(values, array, (index, site))
            }
            Instr::Atomic(ref atomic) => self.atomic(atomic),
            Instr::Copy(ref copy) => self.copy(copy),
            Instr::Plane { op, ty, dst, value, lane, .. } => self.plane(op, ty, dst, value, lane),
            Instr::Matrix { ref op, .. } => self.matrix(op),
            Instr::Product(ref product) => self.product(product),
            Instr::Print { ref format, ref args, ref texts } => self.print(format, args, texts),
            Instr::Fence(_) => {
                if self.job.executable.loads_atomics {
                    self.view.barrier();
                    self.view.fence(&mut self.histories);
                }
                self.charge(self.active.span.len() / 4)
            }
            Instr::Barrier { op, barrier, site } => {
                self.view.barrier();
                let waiting = self.barrier(op, barrier, site);
                return Ok(self.split(at, waiting, Status::Waiting));
            }
            Instr::Unreachable { site } => {
                let (cube, agent) = (self.faults.cube, Agent::Unit(self.active.span.start));
                return Err(Stop::Unreachable(Witness { site, cube, agent }));
            }
            // The units of a plane already run together, so its barrier matters only to observers.
            Instr::Sync { .. } => self.charge(self.active.span.len()),
            Instr::Redeclare { .. }
            | Instr::Require { .. }
            | Instr::CommitCopies
            | Instr::AwaitCopies { .. } => {}
            _ => unreachable!("the common instructions are run by the loop"),
        }
        Ok(true)
    }
}
