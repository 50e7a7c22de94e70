//! Changes to kernels, and what they do to a launch.
//!
//! Most mutants leave most launches as they are. So while a case runs unchanged, each launch is tried again at once
//! under every mutant that it reaches, which takes no host. Only a mutant that makes a difference there needs the case to
//! be run with it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use ruda_test_engine::language::Family;
use ruda_test_engine::mutate::{Diff, Kind, Mutation, Wording, footprint};
use ruda_test_engine::outline::{Key, reached};
use ruda_test_engine::{Executable, Limits, Outcome};

use crate::coverage::{Coverage, Names};
use crate::hook::{Hook, Read, Ready, Substitute};
use crate::kernel::Kernel;
use crate::readback::{Mode, Readback, UsualReads};
use crate::runs;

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
    family: Family,
    key: Key,
    /// The changed programs, by the address of their kernel, which its host keeps for good. One is `None` if the change
    /// leaves that variant as it was.
    built: Mutex<HashMap<usize, Option<Arc<Executable>>>>,
    /// The bytes of changed programs that may still be kept. All mutants of one list share it.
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
                kernel.mutations().iter().filter(|each| seen.insert((kernel.family, each.key)))
            {
                let wording = wording.get_or_insert_with(|| Wording::new(&kernel.program));
                let Diff { name, lines } = wording.diff(mutation, &|place| launched.name(place));
                all.push(Arc::new(Self {
                    kernel: kernel.name.clone(),
                    kind: mutation.kind,
                    diff: Diff { name: names.unique(name), lines },
                    family: kernel.family,
                    key: mutation.key,
                    built: Mutex::default(),
                    room: room.clone(),
                }));
            }
        }
        all
    }

    /// The change to this variant, if it is a variant of the mutant's kernel and has the changed code.
    fn mutation<'a>(&self, kernel: &'a Kernel) -> Option<&'a Mutation> {
        (kernel.family == self.family).then(|| kernel.mutation(self.key))?
    }

    fn executable(&self, kernel: &Kernel) -> Option<Arc<Executable>> {
        let mutation = self.mutation(kernel)?;
        let (mut built, address) = (self.built.lock(), std::ptr::from_ref(kernel).addr());
        if let Some(known) = built.get(&address) {
            return known.clone();
        }
        let executable = mutation.executable(&kernel.program);
        let executable =
            executable.filter(|executable| !executable.is_same(&kernel.executable)).map(Arc::new);
        let take_room = |room: usize| room.checked_sub(size(&executable));
        if self.room.fetch_update(Relaxed, Relaxed, take_room).is_ok() {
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
        let freed = self.built.lock().drain().map(|(_, executable)| size(&executable)).sum();
        self.room.fetch_add(freed, Relaxed);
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

/// What the launches of a case took without a mutant. A mutant is held to a multiple of that.
#[derive(Debug, Clone, Default)]
pub struct Effort {
    /// The most steps of one cube, and the most cubes of one launch.
    steps: u64,
    cubes: u64,
    launches: u64,
    reads: Arc<UsualReads>,
}

/// The hook that tries each mutant beside the launches of a case, which themselves run as they are.
pub struct Screening {
    mutants: Vec<(Arc<Mutant>, Effect)>,
    effort: Effort,
    readback: Readback,
}

impl Screening {
    /// None of the mutants has been reached yet.
    pub fn new(mutants: Vec<Arc<Mutant>>) -> Self {
        let mutants = mutants.into_iter().map(|mutant| (mutant, Effect::Unreached)).collect();
        let readback = Readback::new(Mode::Learn(UsualReads::default()));
        Self { mutants, effort: Effort::default(), readback }
    }

    /// What each mutant would do to the launches, and what those took.
    pub fn finish(self) -> (Vec<Effect>, Effort) {
        let effects = self.mutants.iter().map(|&(_, effect)| effect).collect();
        (effects, Effort { reads: self.readback.into_usual(), ..self.effort })
    }
}

impl Hook for Screening {
    fn ran(&mut self, launch: &Ready, outcome: &Outcome) {
        let (Ready { kernel, job, .. }, effort) = (launch, &mut self.effort);
        self.readback.launched(launch);
        effort.steps = effort.steps.max(outcome.most_steps);
        effort.cubes = effort.cubes.max(job.cubes());
        effort.launches += 1;
        let reached = reached(&kernel.program, outcome.ways.iter().copied());
        let is_reached = |mutation: &Mutation| mutation.code.iter().any(|&at| reached[at]);
        for (mutant, effect) in &mut self.mutants {
            if *effect < Effect::Seen
                && mutant.mutation(kernel).is_some_and(is_reached)
                && let Some(executable) = mutant.executable(kernel)
            {
                let changed =
                    runs::run(&runs::changed(job, &executable, runs::patience(outcome.most_steps)));
                let is_same = changed.faults.is_empty()
                    && changed.unreachable.is_none()
                    && changed.changes == outcome.changes;
                *effect = if is_same { Effect::Unseen } else { Effect::Seen };
            }
        }
    }

    fn host_reads(&mut self, read: &mut Read) -> Result<(), String> {
        self.readback.read(read)
    }
}

/// The hook that runs the launches of a case with a mutant. One that takes far more than their usual effort has a finding
/// of `step-limit`, and their launcher reads back no number far past the usual ones.
pub struct Mutating {
    mutant: Arc<Mutant>,
    effort: Effort,
    launches: u64,
    readback: Readback,
}

impl Mutating {
    /// `effort` is what [`Screening`] gave for the same case.
    pub fn new(mutant: Arc<Mutant>, effort: Effort) -> Self {
        let readback = Readback::new(Mode::Bound(effort.reads.clone()));
        Self { mutant, effort, launches: 0, readback }
    }
}

impl Hook for Mutating {
    /// Every launch gets limits, since a mutant's wrong values can make any later kernel endless.
    fn substitute(&mut self, launch: &Ready) -> Option<Substitute> {
        self.readback.launched(launch);
        self.launches += 1;
        let Effort { steps, cubes, launches, .. } = self.effort;
        let is_endless = self.launches > LAUNCHES_GROWTH * (launches + 1);
        let cubes = if is_endless { 0 } else { runs::patience(cubes) };
        let limits = Limits { steps: runs::patience(steps), cubes, printed: 0 };
        Some(Substitute { executable: self.mutant.executable(launch.kernel), limits })
    }

    fn host_reads(&mut self, read: &mut Read) -> Result<(), String> {
        self.readback.read(read)
    }
}
