//! How the simulator runs launches.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use crate::checks::FindingKind;
use crate::target::Target;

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

/// The settings of every launch outside a scope.
pub(crate) fn defaults() -> MutexGuard<'static, Arc<Settings>> {
    static DEFAULTS: LazyLock<Mutex<Arc<Settings>>> = LazyLock::new(Mutex::default);
    crate::lock(&DEFAULTS)
}
