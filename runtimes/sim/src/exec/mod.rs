//! Runs a launch.
//!
//! The cubes are split among threads, each of which writes only to its own copies of pages. If no
//! thread finds a fault and none touches what another wrote, the order of the cubes cannot have
//! mattered, and the pages are merged. Otherwise the launch runs again on one thread. So results
//! and findings are the same for any number of threads.

mod access;
mod address;
mod alu;
mod barrier;
mod compute;
mod cube;
mod groups;
mod job;
mod machine;
mod mask;
mod matrix;
mod plane;
mod print;
mod registers;
mod schedule;
mod store;
mod transfer;

use std::sync::atomic::{AtomicBool, Ordering};

use self::cube::Stop;
pub(crate) use self::job::{Job, Window, read_tensors};
use self::machine::Machine;
pub(crate) use self::mask::MAX_UNITS;
use self::schedule::CubeOrder;
use self::store::Store;
pub(crate) use self::store::{POISON, Pages, Snapshot, state};
use crate::Finding;
use crate::checks::{Reporter, Shadow};

/// The steps that make another thread worth starting: about a quarter of a millisecond.
const STEPS_A_THREAD: u64 = 20_000;

pub(crate) struct Outcome {
    /// What was written to each allocation, by region.
    pub writes: Vec<(usize, Pages)>,
    pub findings: Vec<Finding>,
    /// The pseudo-source of an `unreachable_unchecked` that was reached.
    pub unreachable: Option<Vec<String>>,
    pub matrix_products: u64,
}

pub(crate) fn run(job: &Job) -> Outcome {
    let (cubes, order) = (job.cubes(), CubeOrder::new(job.settings.seed, job.cubes()));
    let run_turns = |machine: &mut Machine, mut turns: std::ops::Range<u64>| {
        turns.try_for_each(|turn| machine.run_cube(order.cube(turn)))
    };

    // The first cube shows how much work there is.
    let mut first = Machine::new(job);
    let mut stop = run_turns(&mut first, 0..1);
    // Atomics and prints see the order of the cubes.
    let is_ordered = job.program.prints || job.program.buffers().any(|memory| memory.atomic);
    let threads = (first.steps.saturating_mul(cubes) / STEPS_A_THREAD)
        .min(cubes)
        .min(job.settings.threads.get() as u64);
    let mut machines = vec![first];
    if threads > 1 && !is_ordered && stop.is_ok() && machines[0].faults.found.is_empty() {
        machines.extend((1..threads).map(|_| Machine::new(job)));
        if !run_together(&mut machines, order) {
            machines = vec![Machine::new(job)];
            stop = run_turns(&mut machines[0], 0..cubes);
        }
    } else if stop.is_ok() {
        stop = run_turns(&mut machines[0], 1..cubes);
    }

    let reporter = Reporter(job);
    let mut outcome =
        Outcome { writes: Vec::new(), findings: Vec::new(), unreachable: None, matrix_products: 0 };
    if let Err(Stop::Unreachable(site)) = stop {
        outcome.unreachable = Some(reporter.source(site));
    }
    for machine in machines {
        outcome.matrix_products += machine.matrix_products;
        outcome.findings.extend(machine.faults.into_causes().map(|fault| reporter.finding(fault)));
        for (region, store) in machine.stores.into_iter().enumerate() {
            if let Store::Written(_, pages) = store {
                outcome.writes.push((region, pages));
            }
        }
    }
    outcome
}

/// Gives each machine a share of the cubes after the first, and says whether the result stands.
fn run_together(machines: &mut [Machine], order: CubeOrder) -> bool {
    let (job, count) = (machines[0].job, machines.len() as u128);
    let failed = AtomicBool::new(false);
    let run_share = |(number, machine): (usize, &mut Machine)| {
        let edge = |number: usize| (u128::from(job.cubes()) * number as u128 / count) as u64;
        for turn in
            (edge(number).max(1)..edge(number + 1)).take_while(|_| !failed.load(Ordering::Relaxed))
        {
            if machine.run_cube(order.cube(turn)).is_err() || !machine.faults.found.is_empty() {
                failed.store(true, Ordering::Relaxed);
            }
        }
    };
    // Threads of our own: a pool's may all be waiting on this very device.
    std::thread::scope(|scope| {
        let mut shares = machines.iter_mut().enumerate();
        let own = shares.next();
        shares.for_each(|share| drop(scope.spawn(move || run_share(share))));
        own.into_iter().for_each(run_share);
    });
    let meet = |region: usize| {
        let shadows: Option<Vec<&Shadow>> =
            machines.iter().map(|machine| machine.shadows[region].as_ref()).collect();
        shadows.is_some_and(|shadows| Shadow::any_meet(&shadows))
    };
    !failed.into_inner() && !(0..job.allocations.len()).any(meet)
}
