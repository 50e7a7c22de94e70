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
    /// By the positions of a barrier and of a later access, whether the one stands before the other.
    guards: HashMap<[usize; 2], bool>,
}

impl<'a> Exits<'a> {
    /// `None` if the program has no barrier, or each waits for all.
    pub fn new(job: &Job<'a>) -> Option<Self> {
        let program = Some(job.program()).filter(|it| it.liberties.has(Liberty::EarlyExits))?;
        let barriers = (0..program.code.len()).filter(|&at| program.code[at].is_cube_barrier());
        let (barriers, accesses) = (Vec::from_iter(barriers), vec![0; program.units()]);
        let guards = HashMap::new();
        (!barriers.is_empty()).then_some(Self {
            program,
            accesses,
            has_any: false,
            barriers,
            guards,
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
        let (pair @ [barrier, access], code) =
            ([self.position(now), self.accesses[unit]], &self.program.code);
        access > barrier && *self.guards.entry(pair).or_insert_with(|| stands_before(code, pair))
    }
}

/// Whether every way on from a barrier and every way to an access share an instruction, outside the loops that the access lies after.
/// A store just before a `return` has none, as those that stay do not come that way.
#[cold]
fn stands_before(code: &[Instr], [barrier, access]: [usize; 2]) -> bool {
    let around = |end: usize| match code[end] {
        Instr::Repeat { start, .. } if start <= barrier => Some((start, end)),
        _ => None,
    };
    let (start, end) = (barrier..access).rev().find_map(around).unwrap_or((barrier, barrier));
    let onward =
        |at: usize| code[at].successors(at).into_iter().flatten().filter(move |&next| next > at);
    let (mut leads_there, mut follows) = (vec![false; code.len() + 1], vec![false; code.len() + 1]);
    (leads_there[access], follows[start]) = (true, true);
    for at in (0..access).rev() {
        leads_there[at] = onward(at).any(|next| leads_there[next]);
    }
    // The farthest that a way of either kind has jumped so far.
    let mut farthest = 0;
    (0..=access).any(|at| {
        let is_shared = at > end && farthest <= at && follows[at];
        for next in onward(at) {
            follows[next] |= follows[at];
            farthest = farthest.max(if follows[at] || leads_there[next] { next } else { 0 });
        }
        if follows[at] && code[at] == Instr::Exit {
            farthest = usize::MAX;
        }
        is_shared
    })
}
