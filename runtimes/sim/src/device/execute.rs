//! Runs one job for a launch, with whatever its threads have asked for beside that.

use std::io::Write as _;
use std::sync::Arc;

use cubecl_environment::stream::StreamId;
use ruda_test_engine::fault::{FaultKind, Witness};
use ruda_test_engine::{Job, Outcome};

use super::{journal, launcher_reads};
use crate::coverage::{Coverage, Launched};
use crate::explain::{Held, Kept, loaded_index};
use crate::kernel::Kernel;
use crate::label::Label;
use crate::profile::Compiler;
use crate::report::Reporter;
use crate::{Allowance, Finding, lock, runs};

/// A launch that is ready to run.
pub(super) struct Ready<'a> {
    pub kernel: &'a Arc<Kernel>,
    pub job: Job<'a>,
    pub compiler: Compiler,
    pub allowances: &'a [Allowance],
    /// By allocation, its number and its label.
    pub allocations: Vec<(usize, &'a Label)>,
    /// The threads that it concerns.
    pub streams: &'a [StreamId],
}

pub(super) struct Ran {
    pub outcome: Outcome,
    pub findings: Vec<Finding>,
    /// The source of code that is declared unreachable, and was reached.
    pub unreachable: Option<Vec<String>>,
    /// The allowances that it needed.
    pub allowed: Vec<Allowance>,
}

pub(super) fn execute(
    Ready { kernel, job, compiler, allowances, allocations, streams }: Ready,
) -> Ran {
    let (mut probe, mut is_watched, mut is_recorded) = (None, false, false);
    let mut follower = None;
    for &stream in streams {
        journal::with(stream, |journal| {
            follower = follower.take().or(journal.follower.clone());
            probe = probe.take().or(journal.probe.clone());
            is_watched |= !journal.watches.is_empty();
            is_recorded |= journal.recording.is_some();
        });
    }
    let mut probe = probe.as_deref().map(lock);
    let mutant = probe.as_ref().and_then(|probe| probe.executable(kernel));
    if probe.is_some() {
        launcher_reads::launched(streams, (kernel, &job.buffers), |at| allocations[at.region].0);
    }
    let mut job = job;
    probe.iter_mut().for_each(|probe| probe.limit(&mut job, mutant.as_deref()));
    let (outcome, allowed) = match follower {
        Some(follower) => {
            let own = allowances.iter().filter(|each| kernel.is_called(&each.kernel));
            job.options.allow.extend(own.clone().map(|each| each.finding.fault()));
            (lock(&follower).launch(kernel, &job, &allocations), own.cloned().collect())
        }
        None => run_allowing(&mut job, kernel, allowances),
    };
    probe.iter_mut().for_each(|probe| probe.screen(kernel, &job, &outcome));

    let kept = || {
        let held = |(&(id, label), memory): (&(usize, &Label), &&_)| Held {
            id,
            label: label.clone(),
            memory: Clone::clone(*memory),
        };
        Kept::new(kernel, &job, &outcome, || {
            allocations.iter().zip(&job.allocations).map(held).collect()
        })
    };
    let is_endless = outcome.faults.iter().any(|found| found.fault.kind() == FaultKind::Limit);
    let steps = if is_endless { u64::MAX } else { outcome.most_steps.saturating_mul(job.cubes()) };
    let loaded_index =
        &|at: Witness| loaded_index(&kernel.program, steps, || probe.is_none().then(kept)?, at);
    let labels = allocations.iter().map(|&(_, label)| label).collect();
    let reporter = Reporter {
        job: &job,
        kernel: &kernel.name,
        language: kernel.language,
        compiler,
        labels,
        loaded_index,
    };
    let (findings, unreachable) =
        (reporter.findings(&outcome), outcome.unreachable.map(|site| reporter.source(site)));
    if outcome.printed_too_much && probe.is_none() {
        let (name, limit) = (&kernel.name, job.options.limits.printed);
        // Past a test's capture, as the output itself is.
        let _ = writeln!(
            std::io::stderr(),
            "ruda-test: `{name}` printed more than {limit} bytes, and the rest was dropped; to see it, raise `print-limit` under [sim], or RUDA_TEST_SIM_PRINT_LIMIT"
        );
    }

    let labels =
        || job.buffers.iter().map(|window| allocations[window.region].1.name.clone()).collect();
    let coverage = Coverage(Vec::from_iter(
        is_watched.then(|| Launched::new(kernel, (&outcome, &job), labels())),
    ));
    let kept = is_recorded.then(kept).flatten().map(Arc::new);
    for &stream in streams.iter().filter(|_| is_watched || is_recorded) {
        journal::with(stream, |journal| {
            journal.watches.iter_mut().for_each(|watch| watch.coverage.add(&coverage, true));
            journal.recording.iter_mut().for_each(|recording| recording.push(kept.clone()));
        });
    }
    Ran { outcome, findings, unreachable, allowed }
}

/// Runs a job, and runs it again while it has a fault that is allowed in this kernel. Gives the
/// allowances that it needed.
fn run_allowing(
    job: &mut Job,
    kernel: &Kernel,
    allowances: &[Allowance],
) -> (Outcome, Vec<Allowance>) {
    let mut needed = Vec::new();
    loop {
        let outcome = runs::run(job);
        let is_needed = |each: &&Allowance| {
            kernel.is_called(&each.kernel)
                && !needed.contains(*each)
                && outcome.faults.iter().any(|found| found.fault.kind() == each.finding.fault())
        };
        let Some(allowance) = allowances.iter().find(is_needed) else { return (outcome, needed) };
        job.options.allow.push(allowance.finding.fault());
        needed.push(allowance.clone());
    }
}
