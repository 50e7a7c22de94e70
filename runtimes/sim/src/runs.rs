//! The one place that runs the engine, so that its interpreter is compiled once.

use std::num::NonZeroUsize;

use ruda_test_engine::fault::FaultKind;
use ruda_test_engine::trace::{Focus, Graph, Tracer};
use ruda_test_engine::{Executable, Job, Limits, Outcome, run_with};

/// A changed program may take this many times the steps of the original, and this many more. So one that goes round a
/// loop which the original skipped is not taken for endless.
const GROWTH: u64 = 8;
const SPARE_STEPS: u64 = 200_000;

fn with(job: &Job, tracer: Option<(&Focus, Option<usize>)>) -> (Outcome, Option<Graph>) {
    let (outcome, tracers) =
        run_with(job, || tracer.map(|(focus, watched)| Tracer::new(job, focus, watched)));
    (outcome, tracers.into_iter().flatten().next().map(Tracer::finish))
}

pub(crate) fn run(job: &Job) -> Outcome {
    with(job, None).0
}

/// The steps after which a changed program counts as endless, where the original took these.
pub(crate) fn patience(steps: u64) -> u64 {
    steps.saturating_mul(GROWTH).saturating_add(SPARE_STEPS)
}

/// A job with another program, which prints nothing and has these `steps` for a cube.
pub(crate) fn changed<'a>(job: &Job<'a>, executable: &'a Executable, steps: u64) -> Job<'a> {
    let mut job = Job { executable, ..job.clone() };
    job.options.allow.retain(|&kind| kind != FaultKind::Limit);
    job.options.limits = Limits { steps, printed: 0, ..job.options.limits };
    job
}

/// Runs a job whose executable is literal, with only the checkers that can change its schedule.
pub(crate) fn trace(job: &Job, focus: &Focus, watched: Option<usize>) -> Graph {
    use FaultKind::*;
    let mut job = job.clone();
    job.options.threads = NonZeroUsize::MIN;
    job.options.allow.extend([
        OutOfBounds,
        Uninitialized,
        BarrierDivergence,
        Misaligned,
        IndexOverflow,
        DivideByZero,
    ]);
    // A weak compare-exchange fails by chance only where that can be a finding.
    job.options.allow.extend((!job.executable.has_weak_exchanges()).then_some(Undefined));
    with(&job, Some((focus, watched))).1.expect("one thread has one tracer")
}
