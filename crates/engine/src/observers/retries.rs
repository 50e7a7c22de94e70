//! Finds a weak compare-exchange that is not tried again after it has failed by chance.
//!
//! A contrary run makes each one fail once. Its unit must then come back to that place before it ends: with another
//! compare-exchange, or with a read that decides whether its loop goes on. One is exempt whose result is not used, and that
//! passes on what another place held: it only takes a short cut, as a union-find does.

use std::collections::BTreeMap;

use crate::cube::Agent;
use crate::event::{Batch, Change, Event, Now, Observer};
use crate::fault::{Fault, Faults};
use crate::memory::unpack;
use crate::program::{Atomic, AtomicOp, Instr, Intent, SiteId};

#[derive(Default)]
pub(super) struct Retries {
    /// The exchanges that are yet to be tried again, by unit, region and byte.
    failed: BTreeMap<(usize, usize, usize), SiteId>,
    /// By unit and region, the byte of its latest load.
    loaded: BTreeMap<(usize, usize), usize>,
}

impl Observer for Retries {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        match (event, now.instr) {
            (Event::Atomic(batch, change), Instr::Atomic(atomic)) => {
                self.follow(atomic, batch, change, now)
            }
            (Event::Cube { .. }, _) => self.loaded.clear(),
            (Event::Step, Instr::Exit) => self.end(now, faults),
            _ => {}
        }
    }
}

impl Retries {
    #[inline]
    fn follow(&mut self, atomic: &Atomic, batch: &Batch, change: Change, now: Now) {
        let region = batch.window.region;
        if atomic.op == AtomicOp::Load {
            batch.each(|at, byte| _ = self.loaded.insert((batch.agents[at].into(), region), byte));
        }
        if atomic.op != AtomicOp::CompareExchange && !atomic.habit.waits {
            return;
        }
        batch.each(|access, byte| {
            let unit = usize::from(batch.agents[access]);
            let old = unpack(&change.old[access * batch.size..], atomic.ty.size());
            let is_by_chance = atomic.exchanged.is_some_and(|exchanged| {
                now.registers.get(exchanged, unit) == 0
                    && now.registers.get(atomic.compare[0], unit) == old
            });
            let is_short_cut = atomic.habit.intent == Intent::Reduce
                && self.loaded.get(&(unit, region)).is_some_and(|&loaded| loaded != byte);
            match is_by_chance && !is_short_cut {
                true => self.failed.insert((unit, region, byte), batch.site),
                false => self.failed.remove(&(unit, region, byte)),
            };
        });
    }

    #[inline]
    fn end(&mut self, now: Now, faults: &mut Faults) {
        let ended = self.failed.extract_if(.., |&(unit, ..), _| now.active.mask.contains(unit));
        for ((unit, _, byte), site) in ended {
            faults.record(site, Agent::Unit(unit), Fault::NotRetried { byte });
        }
    }
}
