//! Changes to kernels, and what they do to a launch.
//!
//! Most mutants leave most launches as they are. So while a case runs unchanged, each launch is tried again at once
//! under every mutant that it reaches, which takes no host. Only a mutant that makes a difference there needs the case to
//! be run with it.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ruda_test_engine::mutate::{Diff, Kind, Wording, footprint};
use ruda_test_engine::outline::{Key, reached};
use ruda_test_engine::{Executable, Job, Outcome};

use crate::coverage::{Coverage, Names};
use crate::kernel::Kernel;
use crate::readback::UsualReads;
use crate::{lock, runs};

/// A mutant may make a launcher launch this many times as often, and as many more.
const LAUNCHES_GROWTH: u64 = 8;
/// The bytes of changed programs that one list of mutants keeps. Others are made again each time. It holds all mutants of
/// a usual kernel, and leaves the rest of a check room under 400 MB.
const KEPT_BYTES: usize = 200_000_000;

/// One change to the source of a kernel, in all of its variants.
pub struct Mutant {
    /// The kernel's name.
    pub kernel: String,
    /// The slip that it stands for.
    pub kind: Kind,
    /// The change in words. No other mutant of its list has that name.
    pub diff: Diff,
    function: &'static str,
    key: Key,
    /// By the address of a kernel, which its device keeps for good. `None` where it is the same program, or none.
    built: Mutex<HashMap<usize, Option<Arc<Executable>>>>,
    /// The bytes that its list may yet keep.
    room: Arc<AtomicUsize>,
}

impl Mutant {
    /// The mutants of each kernel that was launched, in the order of its code.
    pub fn all(coverage: &Coverage) -> Vec<Arc<Self>> {
        let (mut all, mut seen, mut names) = (Vec::new(), HashSet::new(), Names::default());
        let room = Arc::new(AtomicUsize::new(KEPT_BYTES));
        for launched in &coverage.0 {
            let (kernel, mut wording) = (&launched.kernel, None);
            for mutation in
                kernel.mutations().iter().filter(|each| seen.insert((kernel.function, each.key)))
            {
                let wording = wording.get_or_insert_with(|| Wording::new(&kernel.program));
                let Diff { name, lines } = wording.diff(mutation, &|place| launched.name(place));
                all.push(Arc::new(Self {
                    kernel: kernel.name.clone(),
                    kind: mutation.kind,
                    diff: Diff { name: names.unique(name), lines },
                    function: kernel.function,
                    key: mutation.key,
                    built: Mutex::default(),
                    room: room.clone(),
                }));
            }
        }
        all
    }

    fn executable(&self, kernel: &Kernel) -> Option<Arc<Executable>> {
        let mutation = kernel.mutation(self.key).filter(|_| kernel.function == self.function)?;
        let (mut built, address) = (lock(&self.built), std::ptr::from_ref(kernel).addr());
        if let Some(known) = built.get(&address) {
            return known.clone();
        }
        let executable = mutation.executable(&kernel.program);
        let executable =
            executable.filter(|executable| !executable.is_same(&kernel.executable)).map(Arc::new);
        if self
            .room
            .fetch_update(Relaxed, Relaxed, |room| room.checked_sub(size(&executable)))
            .is_ok()
        {
            built.insert(address, executable.clone());
        }
        executable
    }

    /// Whether it gives another program of any kernel that was launched.
    pub fn differs(&self, coverage: &Coverage) -> bool {
        coverage.0.iter().any(|launched| self.executable(&launched.kernel).is_some())
    }

    /// Frees the programs that have been made of it.
    pub fn forget(&self) {
        self.room.fetch_add(
            lock(&self.built).drain().map(|(_, executable)| size(&executable)).sum(),
            Relaxed,
        );
    }
}

fn size(executable: &Option<Arc<Executable>>) -> usize {
    executable.as_deref().map_or(0, footprint)
}

/// What a mutant does to some launches, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// No unit came to a change.
    Unreached,
    /// Every launch wrote the same, and had no fault.
    Unseen,
    /// A launch wrote something else, or had a fault.
    Seen,
}

/// What launches have taken without a mutant.
#[derive(Debug, Clone, Default)]
pub struct Effort {
    /// The most steps of one cube, and the most cubes of one launch.
    steps: u64,
    cubes: u64,
    launches: u64,
    /// What their launcher read back.
    pub(crate) reads: Arc<UsualReads>,
}

/// What a thread's launches are put through.
pub(crate) enum Probe {
    /// They run as they are, and each mutant is tried beside them.
    Screen(Vec<(Arc<Mutant>, Effect)>, Effort),
    /// They run with this mutant. The count is of those so far.
    Mutate(Arc<Mutant>, Effort, u64),
}

impl Probe {
    /// What to run in place of a kernel, if anything.
    pub fn executable(&self, kernel: &Kernel) -> Option<Arc<Executable>> {
        let Self::Mutate(mutant, ..) = self else { return None };
        mutant.executable(kernel)
    }

    /// Holds a job to what the launches took without the mutant. Wrong values can make any later kernel endless.
    pub fn limit<'a>(&mut self, job: &mut Job<'a>, executable: Option<&'a Executable>) {
        let Self::Mutate(_, effort, launches) = self else { return };
        *job =
            runs::changed(job, executable.unwrap_or(job.executable), runs::patience(effort.steps));
        *launches += 1;
        let is_endless = *launches > LAUNCHES_GROWTH * (effort.launches + 1);
        job.options.limits.cubes = if is_endless { 0 } else { runs::patience(effort.cubes) };
    }

    /// Tries the mutants on a job that has just run with this outcome.
    pub fn screen(&mut self, kernel: &Kernel, job: &Job, outcome: &Outcome) {
        let Self::Screen(mutants, effort) = self else { return };
        effort.steps = effort.steps.max(outcome.most_steps);
        effort.cubes = effort.cubes.max(job.cubes());
        effort.launches += 1;
        let reached = reached(&kernel.program, outcome.ways.iter().copied());
        for (mutant, effect) in mutants
            .iter_mut()
            .filter(|(mutant, effect)| *effect < Effect::Seen && mutant.function == kernel.function)
        {
            if !kernel
                .mutation(mutant.key)
                .is_some_and(|mutation| mutation.code.iter().any(|&at| reached[at]))
            {
                continue;
            }
            let own = mutant.executable(kernel).map_or(Effect::Unreached, |executable| {
                let changed =
                    runs::run(&runs::changed(job, &executable, runs::patience(outcome.most_steps)));
                let is_same = changed.faults.is_empty()
                    && changed.unreachable.is_none()
                    && changed.changes == outcome.changes;
                if is_same { Effect::Unseen } else { Effect::Seen }
            });
            *effect = own.max(*effect);
        }
    }
}
