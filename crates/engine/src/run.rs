//! Runs a launch.
//!
//! The cubes are split among threads, each of which writes only to its own copies of pages. If no
//! thread finds a fault and none touches what another wrote, the order of the cubes cannot have
//! mattered, and the pages are merged. Otherwise the launch runs again on one thread. So results
//! and faults are the same for any number of threads.
//!
//! One run cannot show that a cube waits for an earlier one, or that a weak compare-exchange is never tried again. A
//! launch that may do either gets a second, *contrary* run, which counts only if it has a fault. Every wait between two
//! cubes is for one that has not started in one of the two orders.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::doubts::Doubts;
use crate::event::{Observer, Ways};
use crate::exec::{Machine, Stop, UNITS_A_STEP, resume};
use crate::fault::{Fault, FindingKind, Found, Witness};
use crate::job::Job;
use crate::memory::{Allocation, PAGE, Pages, merge, push_run};
use crate::observers::{Checks, Coverage, Footprint, Touched};

use crate::turns::run_alone;

/// The steps that make another thread worth starting.
const STEPS_A_THREAD: u64 = 40_000;
/// The shares of the cubes for each thread. One that starts late or runs slowly takes fewer.
const SHARES: u64 = 8;
/// A contrary run may take this many times the steps of the first.
const CONTRARY_GROWTH: u64 = 4;

/// The runs after which a load that races is a fault, though its value may not be used.
const MOST_DOUBTING_RUNS: usize = 8;

/// What a launch wrote to one allocation.
#[derive(Default, PartialEq)]
pub struct Changes {
    data: Pages,
    states: Pages,
}

impl Changes {
    pub fn is_any(&self) -> bool {
        !self.data.is_empty()
    }

    /// The runs of bytes whose values they change, in order.
    pub fn differences(&self, allocation: &Allocation) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for (number, page) in self.data.entries() {
            let pairs = (number * PAGE..).zip(page.iter().zip(&allocation.data[number * PAGE..]));
            for (byte, _) in pairs.filter(|(_, (new, old))| new != old) {
                push_run(&mut runs, byte..byte + 1);
            }
        }
        runs
    }

    #[inline]
    pub fn apply(self, allocation: &mut Allocation) {
        for (number, page) in self.data.into_entries() {
            allocation.data[number * PAGE..][..page.len()].copy_from_slice(&page);
        }
        for (number, page) in self.states.into_entries() {
            allocation.states.set_page(number, page);
        }
    }
}

#[derive(Default)]
pub struct Outcome {
    /// By allocation.
    pub changes: Vec<Changes>,
    pub faults: Vec<Found>,
    /// Code that is declared unreachable, and was reached.
    pub unreachable: Option<Witness>,
    /// The launch has more cubes than its limit. Only a few have run.
    pub too_many_cubes: bool,
    /// The cubes that had begun, if the launch was stopped because it had failed already.
    pub stopped_after: Option<u64>,
    /// It had more to print than its limit.
    pub printed_too_much: bool,
    pub matrix_products: u64,
    /// By branch, in the order of the code.
    pub ways: Vec<Ways>,
    /// The steps of its longest cube.
    pub most_steps: u64,
    /// If the job keeps its effects: what it touched of each allocation, and what it printed.
    pub touched: Vec<Touched>,
    pub printed: String,
}

impl Outcome {
    #[inline]
    fn has_failed(&self) -> bool {
        !self.faults.is_empty() || self.unreachable.is_some() || self.too_many_cubes
    }
}

type Worker<'a, O> = Machine<'a, ((Checks<'a>, Option<Footprint>), (Coverage, O))>;

/// Runs a launch with the checkers that its options leave on.
#[inline]
pub fn run(job: &Job) -> Outcome {
    run_with(job, || ()).0
}

/// Runs a launch with one more observer for each thread. Gives the observers whose events count:
/// between them, they have seen each cube once.
pub fn run_with<O: Observer + Send>(job: &Job, observer: impl Fn() -> O) -> (Outcome, Vec<O>) {
    let (mut outcome, observers) = run_until_sure(job, &observer);
    if outcome.has_failed() || !(job.may_wait_for_cubes() || job.needs_retries()) {
        return (outcome, observers);
    }
    let mut contrary = job.clone();
    // A cube that falls back on doing the others' work may take all of their steps, and each cube after it as many.
    let work = outcome.most_steps.saturating_mul(job.cubes());
    let budget = work.saturating_mul(CONTRARY_GROWTH).max(STEPS_A_THREAD);
    (contrary.options.seed, contrary.options.contrary) = (0, Some(budget));
    let limits = &mut contrary.options.limits;
    (limits.printed, limits.steps) = (0, limits.steps.max(budget));
    let (second, its_observers) = run_until_sure(&contrary, &observer);
    if second.has_failed() {
        let Outcome { printed_too_much, printed, .. } = outcome;
        return (Outcome { printed_too_much, printed, ..second }, its_observers);
    }
    outcome.most_steps = outcome.most_steps.max(second.most_steps);
    outcome.ways.iter_mut().zip(second.ways).for_each(|(ways, more)| *ways |= more);
    (outcome, observers)
}

/// Runs a launch again for as long as it has new [doubts](crate::doubts), and no race for certain.
fn run_until_sure<O: Observer + Send>(job: &Job, observer: &impl Fn() -> O) -> (Outcome, Vec<O>) {
    let (mut doubts, mut runs) = (Doubts::new(), 0);
    loop {
        let known = doubts.len();
        runs += 1;
        doubts.is_final = runs == MOST_DOUBTING_RUNS;
        let (outcome, observers) = run_once(job, observer, &mut doubts);
        if doubts.len() == known
            || outcome.faults.iter().any(|found| found.fault.kind() == FindingKind::Race)
        {
            return (outcome, observers);
        }
    }
}

fn run_once<O: Observer + Send>(
    job: &Job,
    observer: &impl Fn() -> O,
    doubts: &mut Doubts<(Witness, Fault)>,
) -> (Outcome, Vec<O>) {
    let (cubes, program) = (job.cubes(), job.program());
    let mut outcome = Outcome { too_many_cubes: cubes > job.limits().cubes, ..Outcome::default() };
    // Atomics and prints see the order of the cubes, and a doubted load is known by its time on one thread.
    let is_ordered =
        doubts.len() > 0 || program.prints || program.buffers().any(|memory| memory.atomic);
    let most =
        if is_ordered || outcome.too_many_cubes { 1 } else { job.options.threads.get() as u64 };
    let worker = |shares: bool| {
        let coverage = Coverage(vec![Ways::default(); program.code.len()]);
        let checks =
            (Checks::new(job), (shares || job.options.keeps_effects).then(|| Footprint::new(job)));
        Machine::new(job, (checks, (coverage, observer())))
    };

    let mut workers = vec![worker(most.min(cubes) > 1)];
    std::mem::swap(&mut workers[0].faults.doubts, doubts);
    // A second run prints nothing.
    workers[0].is_muted = workers[0].faults.doubts.len() > 0;
    // The first cube runs alone, to show how much work there is. That would idle the other threads for much of a launch of a few long
    // cubes, so there the length of the code stands for its steps.
    let guess = (program.code.len() * program.units().div_ceil(UNITS_A_STEP)) as u64;
    let is_long = cubes <= SHARES * most && guess * cubes >= 2 * STEPS_A_THREAD;
    let first = if most > 1 { u64::from(!is_long) } else { cubes };
    let mut ending = run_alone(job, &mut workers[0], 0..first);
    let steps = if first == 0 { guess } else { workers[0].steps };
    let threads = (steps.saturating_mul(cubes) / STEPS_A_THREAD).min(cubes).min(most);
    if threads > 1 && ending.is_ok() && workers[0].faults.is_clear() {
        workers.extend((1..threads).map(|_| worker(true)));
        if !run_together(job, &mut workers, first) {
            workers = vec![worker(false)];
            ending = run_alone(job, &mut workers[0], 0..cubes);
        }
    } else if ending.is_ok() {
        workers[0].observer.0.1.take_if(|_| !job.options.keeps_effects);
        ending = run_alone(job, &mut workers[0], first..cubes);
    }

    std::mem::swap(&mut workers[0].faults.doubts, doubts);
    match ending {
        Err((Stop::Unreachable(at), _)) => outcome.unreachable = Some(at),
        Err((Stop::Enough, begun)) => outcome.stopped_after = Some(begun),
        Err(_) | Ok(()) => {}
    }
    if job.options.keeps_effects {
        outcome.touched =
            workers[0].observer.0.1.take().map(Footprint::into_runs).unwrap_or_default();
        outcome.printed = std::mem::take(&mut workers[0].text);
    }
    outcome.changes.resize_with(job.allocations.len(), Changes::default);
    outcome.ways.resize(job.executable.branches.len(), Ways::default());
    for worker in &mut workers {
        for (ways, &at) in outcome.ways.iter_mut().zip(&job.executable.branches) {
            *ways |= worker.observer.1.0.0[at];
        }
        outcome.most_steps = outcome.most_steps.max(worker.most_steps);
        outcome.matrix_products += worker.matrix_products;
        outcome.printed_too_much |= worker.printed > job.options.limits.printed;
        outcome.faults.extend(worker.faults.causes());
        let states = worker.observer.0.0.take_states();
        let changes = outcome.changes.iter_mut().zip(&job.allocations);
        for ((changes, allocation), (data, states)) in changes.zip(worker.take_pages().zip(states))
        {
            let original = |number: usize| &allocation.data[number * PAGE..];
            merge(&mut changes.data, data, |number| {
                original(number).iter().take(PAGE).copied().collect()
            });
            merge(&mut changes.states, states, |number| allocation.states.page(number));
        }
    }
    (outcome, workers.into_iter().map(|worker| worker.observer.1.1).collect())
}

/// Shares out the cubes after those that are `done`, and says whether the result stands.
fn run_together<O: Observer + Send>(job: &Job, workers: &mut [Worker<O>], done: u64) -> bool {
    let (cubes, order) = (job.cubes(), job.cube_order());
    let share = cubes.div_ceil(SHARES * workers.len() as u64);
    let (next, failed) = (AtomicU64::new(0), AtomicBool::new(false));
    let work = |worker: &mut Worker<O>| {
        let firsts = std::iter::repeat_with(|| next.fetch_add(1, Relaxed).saturating_mul(share));
        let shares = firsts.take_while(|&first| first < cubes);
        for turn in shares.flat_map(|first| first.max(done)..cubes.min(first.saturating_add(share)))
        {
            if failed.load(Relaxed)
                || resume(worker, Some((turn, order.cube(turn)))).is_err()
                || !worker.faults.is_clear()
            {
                return failed.store(true, Relaxed);
            }
        }
    };
    // These threads are new, because those of a shared pool may all be blocked waiting for this device.
    std::thread::scope(|scope| {
        let (own, others) = workers.split_first_mut().expect("one worker has begun");
        others.iter_mut().for_each(|worker| drop(scope.spawn(move || work(worker))));
        work(own);
    });
    let mut footprints = workers.iter_mut().map(|worker| &mut worker.observer.0.1);
    let all = footprints
        .next()
        .and_then(Option::as_mut)
        .expect("threads that share a launch have footprints");
    !failed.into_inner() && !footprints.filter_map(Option::take).any(|other| all.meets(other))
}
