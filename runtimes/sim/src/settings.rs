//! How the simulator runs a thread's launches, and what it has run for that thread.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use cubecl::prelude::KernelId;
use cubecl_environment::stream::StreamId;

use crate::{Compilation, FindingKind, Target, device};

/// How the simulator runs and checks launches.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Reorders cubes, planes and atomics, to expose a dependence on their order. Under 0, cubes
    /// run in order, with all their planes in step.
    pub seed: u64,
    /// The steps that one cube may take. A step is one instruction on up to 32 units.
    pub step_limit: u64,
    /// The kinds of finding that do not fail a launch. Allowing `step-limit` lifts the limit.
    pub allow: Vec<FindingKind>,
    /// Report a race also where two units only write the same value.
    pub report_same_value_writes: bool,
    /// The most threads for one launch. No result depends on it.
    pub threads: NonZeroUsize,
    /// Architectures to compile each kernel for too, with CubeCL's real compilers.
    pub compile_for: Vec<Target>,
}

/// Enough for one cube to reduce 10⁸ elements, and ends an endless loop within seconds.
const DEFAULT_STEP_LIMIT: u64 = 50_000_000;

impl Default for Settings {
    fn default() -> Self {
        static CORES: LazyLock<NonZeroUsize> =
            LazyLock::new(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));
        Self {
            seed: 0,
            step_limit: DEFAULT_STEP_LIMIT,
            allow: Vec::new(),
            report_same_value_writes: false,
            threads: *CORES,
            compile_for: Vec::new(),
        }
    }
}

/// What the simulator has run for one thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// The launches that ran, with or without findings.
    pub launches: u64,
    /// The launches that the profile refused.
    pub refusals: u64,
    /// The `cmma` products, counted once a plane.
    pub matrix_products: u64,
}

/// Launches run on their device's thread, which knows the launching thread by its stream.
#[derive(Default)]
struct Streams {
    defaults: Arc<Settings>,

    activity: HashMap<StreamId, Activity>,
    compilations: HashMap<StreamId, HashMap<(KernelId, Target), Compilation>>,
}

fn streams() -> MutexGuard<'static, Streams> {
    static STREAMS: LazyLock<Mutex<Streams>> = LazyLock::new(Mutex::default);
    crate::lock(&STREAMS)
}

impl Settings {
    /// Makes these the settings of every launch outside a [`scope`](Self::scope).
    #[doc(hidden)]
    pub fn set_default(self) {
        streams().defaults = Arc::new(self);
    }

    /// Runs `launches` with these settings in effect on this thread alone.
    pub fn scope<T>(&self, launches: impl FnOnce() -> T) -> T {
        struct Restore(Option<Arc<Settings>>);

        impl Drop for Restore {
            fn drop(&mut self) {
                replace(self.0.take());
            }
        }

        fn replace(settings: Option<Arc<Settings>>) -> Option<Arc<Settings>> {
            device::set_scoped(StreamId::current(), settings)
        }

        let _restore = Restore(replace(Some(Arc::new(self.clone()))));
        launches()
    }

    /// The settings of a launch outside every scope.
    pub(crate) fn unscoped() -> Arc<Self> {
        streams().defaults.clone()
    }
}

/// What the simulator has run so far for this thread, on every profile.
pub fn activity() -> Activity {
    device::flush_all();
    streams().activity.get(&StreamId::current()).copied().unwrap_or_default()
}

/// What the simulator has run for all threads. Launches that are still queued are not counted.
#[doc(hidden)]
pub fn total_activity() -> Activity {
    streams().activity.values().fold(Activity::default(), |total, each| Activity {
        launches: total.launches + each.launches,
        refusals: total.refusals + each.refusals,
        matrix_products: total.matrix_products + each.matrix_products,
    })
}

/// The compilations for this thread's launches since the last call. It waits for no launch.
#[doc(hidden)]
pub fn take_compilations() -> Vec<Compilation> {
    let taken = streams().compilations.remove(&StreamId::current());
    let mut all: Vec<_> = taken.into_iter().flat_map(HashMap::into_values).collect();
    all.sort_by_cached_key(|compilation| (compilation.target, compilation.to_string()));
    all
}

pub(crate) fn record_compilation(stream: StreamId, kernel: KernelId, compilation: &Compilation) {
    streams()
        .compilations
        .entry(stream)
        .or_default()
        .insert((kernel, compilation.target), compilation.clone());
}

pub(crate) fn record(stream: StreamId, change: impl FnOnce(&mut Activity)) {
    change(streams().activity.entry(stream).or_default());
}
