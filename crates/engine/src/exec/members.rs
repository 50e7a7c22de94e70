//! Plane operations that name their members, as PTX's do.
//!
//! A *party* is the lanes of one plane that give one mask. It waits until each lane of that mask has come or has ended. The
//! operation then runs with one party of each plane active, so observers see an ordinary plane operation.

use super::groups::{Group, Status};
use super::machine::{Machine, emit};
use crate::cube::Mask;
use crate::event::{Event, Observer};
use crate::program::{Instr, Val};

/// Whether lanes at these two instructions can be one party. Two operations on values must have the same registers for that.
#[inline]
fn can_meet(first: &Instr, second: &Instr) -> bool {
    let parts = |instr: &Instr| match *instr {
        Instr::Plane { op, dst, value, lane, .. } => Some((op, [dst, value, lane])),
        _ => None,
    };
    second.members().is_some() && parts(first) == parts(second)
}

impl<O: Observer> Machine<'_, O> {
    /// Runs the instruction at `at` for each party that is complete, and says whether any unit is still active. A group that is
    /// `forced` has waited in vain.
    #[inline(never)]
    pub(super) fn meet(&mut self, at: usize, members: Val, forced: bool) -> bool {
        let (size, span) = (self.job.hardware.plane_size, &self.active.span);
        let is_whole = self.active.dense && (span.start | span.end).is_multiple_of(size);
        if (is_whole || self.active.alone)
            && self.registers.uniform(members) == Some(u64::MAX >> (64 - size.min(64)))
        {
            self.run_party();
            return true;
        }
        let (own, instr, code) = (self.active.mask, self.instr, &self.program.code);
        let alive = self.groups.parked.iter().fold(own, |all, group| all | group.mask);
        let waits = |it: &Group| it.status == Status::Converging && can_meet(instr, &code[it.at]);
        let guests = self.groups.part(self.planes_of(own), waits);
        let mut masks = vec![None; self.program.units()];
        for (at, units) in guests.iter().map(|group| (group.at, group.mask)).chain([(at, own)]) {
            let members = code[at].members().expect("only such instructions meet");
            units.iter().for_each(|unit| masks[unit] = Some(self.registers.get(members, unit)));
        }
        // Each round has one party of each plane.
        let mut rounds: Vec<Mask> = Vec::new();
        for (first, lanes) in (0..).step_by(size).zip(masks.chunks_mut(size)) {
            let mut round = 0;
            while let Some(mask) = lanes.iter().find_map(|&mask| mask) {
                let (mut party, mut absent) = (Mask::default(), None);
                for (lane, given) in lanes.iter_mut().enumerate() {
                    if given.take_if(|given| *given == mask).is_some() {
                        party.insert(first + lane);
                    } else if lane < 64 && mask >> lane & 1 == 1 && alive.contains(first + lane) {
                        absent = absent.or(Some(first + lane));
                    }
                }
                match (absent, (party & own).iter().next()) {
                    (None, _) => {}
                    (Some(absent), Some(unit)) if forced => {
                        emit!(self, Event::Absent { unit, absent, mask })
                    }
                    _ => continue,
                }
                rounds.resize(rounds.len().max(round + 1), Mask::default());
                (rounds[round], round) = (rounds[round] | party, round + 1);
            }
        }
        self.active.alone = false;
        for &round in &rounds {
            self.active.set(round);
            self.run_party();
        }
        let done = rounds.into_iter().fold(Mask::default(), |all, round| all | round);
        for Group { at, mask, .. } in guests {
            let parts =
                [(at + 1, mask & done, Status::Ready), (at, mask - done, Status::Converging)];
            for (at, mask, status) in parts.into_iter().filter(|part| !part.1.is_empty()) {
                self.groups.park(at, mask, status);
            }
        }
        self.active.set(own);
        self.active.alone = self.groups.parked.is_empty();
        self.split(at, own - done, Status::Converging)
    }

    #[inline(always)]
    fn run_party(&mut self) {
        emit!(self, Event::Step);
        match *self.instr {
            Instr::Plane { op, ty, dst, value, lane, .. } => self.plane(op, ty, dst, value, lane),
            _ => self.charge(self.active.span.len()),
        }
    }
}
