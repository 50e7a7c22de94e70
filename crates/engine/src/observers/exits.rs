//! Tells a unit that has left early from one that has gone around a barrier, where barriers do not wait for units that have ended.
//!
//! Both end while the others wait. But one that has gone around makes accesses that the barrier stands before, and so was meant to
//! guard. It misses a unit whose only such accesses are [`Flavor::Merged`].

use std::collections::HashMap;

use crate::event::{Event, Now};
use crate::job::Job;
use crate::program::{Flavor, Instr, Liberty, Program};

pub(super) struct Exits<'a> {
    program: &'a Program,
    /// By unit, the position of its latest access since the last barrier, made while it was apart from the others. 0 for none.
    accesses: Vec<usize>,
    has_any: bool,
    /// The position of each cube barrier.
    barriers: Vec<usize>,
    /// By the position of a barrier, the instructions that can follow it.
    followers: HashMap<usize, Vec<bool>>,
}

impl<'a> Exits<'a> {
    /// `None` if the program has no barrier, or each waits for all.
    pub fn new(job: &Job<'a>) -> Option<Self> {
        let program = Some(job.program()).filter(|it| it.liberties.has(Liberty::EarlyExits))?;
        let barriers = (0..program.code.len()).filter(|&at| program.code[at].is_cube_barrier());
        let (barriers, accesses) = (Vec::from_iter(barriers), vec![0; program.units()]);
        let followers = HashMap::new();
        (!barriers.is_empty()).then_some(Self {
            program,
            accesses,
            has_any: false,
            barriers,
            followers,
        })
    }

    #[inline(always)]
    fn position(&self, now: Now) -> usize {
        self.program.code.element_offset(now.instr).expect("it is one of the program's")
    }

    #[inline(always)]
    pub fn observe(&mut self, event: Event, now: Now) {
        match (event, now.instr) {
            (Event::Cube { .. } | Event::CubeBarrier { .. }, _) if self.has_any => {
                self.accesses.fill(0);
                self.has_any = false;
            }
            (Event::Index(indexing), _) if !now.active.alone => {
                let at = self.position(now);
                if at > self.barriers[0]
                    && self.program.sites[indexing.site.0].flavor != Flavor::Merged
                {
                    self.set(now, at);
                }
            }
            // The next turn of a loop lies before its barriers again.
            (Event::Step, &Instr::Repeat { start, .. }) if self.has_any => {
                let next = self.barriers.get(self.barriers.partition_point(|&at| at < start));
                if next.is_some_and(|&at| at < self.position(now)) {
                    self.set(now, 0);
                }
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn set(&mut self, now: Now, at: usize) {
        self.has_any = true;
        match now.active.dense {
            true => self.accesses[now.active.span.clone()].fill(at),
            false => now.active.iter().for_each(|unit| self.accesses[unit] = at),
        }
    }

    /// Whether a unit that has ended went around the barrier that the others now pass.
    #[inline]
    pub fn has_gone_around(&mut self, unit: usize, now: Now) -> bool {
        let (barrier, code) = (self.position(now), &self.program.code);
        let followers = || {
            let (mut found, mut open) = (vec![false; code.len()], vec![barrier]);
            while let Some(at) = open.pop() {
                let next = code[at].successors(at).into_iter().flatten();
                open.extend(next.filter(|&next| !std::mem::replace(&mut found[next], true)));
            }
            found
        };
        let access = self.accesses[unit];
        access > barrier && self.followers.entry(barrier).or_insert_with(followers)[access]
    }
}
