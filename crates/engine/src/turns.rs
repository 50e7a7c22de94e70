//! Which cube runs next, on one thread.
//!
//! A GPU holds some cubes at once, and starts the rest in no promised order. Cubes can tell only
//! through global atomics, so under a schedule seed a launch with those holds up to four, and switches
//! between them there. If all that it holds wait on an atomic, the kernel depends on the order.
//!
//! A seed tries one interleaving, so a fault that needs another one, or more cubes at once, can be missed.

use std::ops::Range;

use crate::cube::Agent;
use crate::event::Observer;
use crate::exec::{Machine, Stop, Wait, resume};
use crate::fault::{Fault, FindingKind};
use crate::job::Job;
use crate::schedule::Schedule;

/// How many cubes are held at once; the seed picks one entry. Holding just one exposes any wait for a later cube.
const HELD: [usize; 6] = [1, 1, 2, 2, 3, 4];
/// The most that are held where a dependence on order is allowed.
const MOST_HELD: usize = 256;
/// The steps that are charged for starting a cube, beside those for clearing its shared memory.
const STEPS_A_CUBE: u64 = 32;
/// A launch of too many cubes fails anyway, and runs this many steps to show its other faults.
const TRIAL_STEPS: u64 = 1_000_000;

#[derive(Debug, Clone, Copy, Default)]
enum Seat {
    #[default]
    Empty,
    Paused,
    /// The cube waits in a loop. It can run again once the count of changes to memory differs from this one.
    Blocked(Wait, u64),
}

/// Runs the cubes of these turns. If it stops, it says why, and how many have begun.
pub(crate) fn run_alone<O: Observer>(
    job: &Job,
    machine: &mut Machine<O>,
    mut turns: Range<u64>,
) -> Result<(), (Stop, u64)> {
    let (order, is_trial) = (job.cube_order(), job.cubes() > job.limits().cubes);
    let patience = if is_trial { TRIAL_STEPS } else { job.patience() };
    let shared: usize = job.program().memories.iter().map(|memory| memory.bytes).sum();
    let mut schedule = Schedule::new(job.options.seed, u64::MAX - 1);
    let has_atomics = job.program().buffers().any(|memory| memory.atomic);
    let held = schedule
        .draw()
        .filter(|_| has_atomics)
        .map_or(1, |random| HELD[random as usize % HELD.len()]);
    // The running cube's seat comes first, and then one for each slot.
    let mut seats = vec![Seat::Empty; held];
    machine.interleaves = held > 1;
    // The steps since the launch was known to fail.
    let mut spent = 0;
    let mut budget = job.options.contrary;
    loop {
        if spent + machine.faults.total > patience && !turns.is_empty() {
            return Err((Stop::Enough, turns.start));
        }
        if budget == Some(0) {
            return Ok(());
        }
        let can_run = |&at: &usize| match seats[at] {
            Seat::Empty => !turns.is_empty(),
            Seat::Paused => true,
            Seat::Blocked(_, changes) => changes != machine.changes,
        };
        let first =
            if seats.len() > 1 { schedule.draw().unwrap_or(0) as usize % seats.len() } else { 0 };
        let Some(at) = (first..seats.len()).chain(0..first).find(can_run) else {
            let waits = seats.iter().enumerate().filter_map(|(at, seat)| match *seat {
                Seat::Blocked(wait, _) => Some((at, wait)),
                _ => None,
            });
            let Some((at, wait)) = waits.min_by_key(|(_, wait)| wait.is_global) else {
                return Ok(());
            };
            let needs_more = wait.is_global && !turns.is_empty();
            if needs_more && job.allows(FindingKind::OrderDependence) && seats.len() < MOST_HELD {
                seats.push(Seat::Empty);
                continue;
            }
            if at > 0 {
                machine.swap(at - 1);
            }
            let fault = if needs_more { Fault::WaitsForCube } else { Fault::WaitsForEver };
            machine.faults.record(wait.site, Agent::Unit(wait.unit), fault);
            return Err((Stop::Stuck, turns.start));
        };
        if at > 0 {
            machine.swap(at - 1);
            seats.swap(0, at);
        }
        let turn = matches!(seats[0], Seat::Empty).then(|| turns.next()).flatten();
        seats[0] = match resume(machine, turn.map(|turn| (turn, order.cube(turn)))) {
            Ok(()) => {
                budget = budget.map(|left| left.saturating_sub(machine.steps));
                if is_trial || machine.faults.total > 0 {
                    spent += machine.steps + STEPS_A_CUBE + shared as u64 / 256;
                }
                Seat::Empty
            }
            Err(Stop::Paused) => Seat::Paused,
            Err(Stop::Blocked(wait)) => Seat::Blocked(wait, machine.changes),
            Err(stop) => return Err((stop, turns.start)),
        };
    }
}
