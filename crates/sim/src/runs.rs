//! The one place that runs the engine, so that its interpreter is compiled once.

use std::cell::Cell;
use std::num::NonZeroUsize;

use ruda_test_engine::event::{Event, Now, Observer};
use ruda_test_engine::fault::{Faults, FindingKind};
use ruda_test_engine::trace::{Focus, Graph, Tracer};
use ruda_test_engine::{Executable, Job, Limits, Outcome, run_with};

/// A changed program may take `GROWTH` times the original's steps, plus `SPARE_STEPS`. The spare steps keep a program that
/// enters a loop which the original skipped from being taken for endless.
const GROWTH: u64 = 8;
const SPARE_STEPS: u64 = 200_000;

/// An observer that watches a run in addition to the checkers.
enum Extra<'a> {
    Tracer(Box<Tracer<'a>>),
    Other(&'a mut (dyn Observer + Send)),
}

impl Observer for Extra<'_> {
    #[cold]
    #[inline(never)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        match self {
            Self::Tracer(tracer) => tracer.observe(event, now, faults),
            Self::Other(observer) => observer.observe(event, now, faults),
        }
    }
}

fn run_with_extra<'a>(
    job: &Job,
    extra: &dyn Fn() -> Option<Extra<'a>>,
) -> (Outcome, Option<Extra<'a>>) {
    let (outcome, extras) = run_with(job, extra);
    (outcome, extras.into_iter().flatten().next())
}

pub(crate) fn run(job: &Job) -> Outcome {
    run_with_extra(job, &|| None).0
}

/// Runs a job on one thread, with an observer that sees each cube once. If the engine then runs the job again in the
/// contrary order, the observer does not see that run.
pub(crate) fn observed(job: &Job, observer: &mut (dyn Observer + Send)) -> Outcome {
    let mut job = job.clone();
    job.options.threads = NonZeroUsize::MIN;
    let extra = Cell::new(Some(Extra::Other(observer)));
    run_with_extra(&job, &|| extra.take()).0
}

/// The steps after which a changed program counts as endless, given the `steps` that the original took.
pub(crate) fn patience(steps: u64) -> u64 {
    steps.saturating_mul(GROWTH).saturating_add(SPARE_STEPS)
}

/// A copy of a job with another program. The copy prints nothing, and allows each cube this many `steps`.
pub(crate) fn changed<'a>(job: &Job<'a>, executable: &'a Executable, steps: u64) -> Job<'a> {
    let mut job = Job { executable, ..job.clone() };
    job.options.allow.retain(|&kind| kind != FindingKind::StepLimit);
    job.options.limits = Limits { steps, printed: 0, ..job.options.limits };
    job
}

/// Traces a job, whose executable must be [`literal`](Executable::literal). Only checkers that can change the schedule run.
pub(crate) fn trace(job: &Job, focus: &Focus, watched: Option<usize>) -> Graph {
    use FindingKind::*;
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
    // A weak compare-exchange fails by chance only while `Undefined` is checked, so keep that check to repeat the same run.
    job.options.allow.extend((!job.executable.has_weak_exchanges()).then_some(Undefined));
    let tracer = || Some(Extra::Tracer(Box::new(Tracer::new(&job, focus, watched))));
    let Some(Extra::Tracer(tracer)) = run_with_extra(&job, &tracer).1 else {
        unreachable!("one thread has one tracer")
    };
    tracer.finish()
}
