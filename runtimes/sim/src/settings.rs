//! How the simulator runs launches.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use ruda_test_engine::vary::Variation;
use ruda_test_engine::{Limits, Options};

use crate::finding::FindingKind;
use crate::target::Target;

/// How the simulator runs and checks launches.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Reorders and interleaves cubes, planes and atomics, and lets atomic loads see older values.
    /// Under 0, cubes run in order, and so do the planes of each.
    pub seed: u64,
    /// The steps that one cube may take. A step is one instruction on up to 32 units.
    pub step_limit: u64,
    /// The cubes that one launch may have.
    pub cube_limit: u64,
    /// The bytes that one launch prints with `debug_print!`. The rest is dropped, with a notice.
    pub print_limit: u64,
    /// The kinds of finding that do not fail a launch. Allowing `step-limit` lifts the limits on
    /// steps and cubes.
    pub allow: Vec<FindingKind>,
    /// The findings that do not fail a launch of one kernel.
    pub allowances: Vec<Allowance>,
    /// Report a race also where two units only write the same value.
    pub report_same_value_writes: bool,
    /// With 64-bit addresses, report a 32-bit product that grows large and is then widened into an
    /// address. A check with a `.large()` dim sets it.
    pub report_narrow_offsets: bool,
    /// The profiles that the device `sim` stands for. A check sweeps them all, and any other test
    /// gets the first.
    pub profiles: Vec<String>,
    /// The most threads for one launch. No result depends on it.
    pub threads: NonZeroUsize,
    /// Architectures to compile each kernel for too, with CubeCL's real compilers.
    pub compile_for: Vec<Target>,
    /// The units in a plane, on a profile where that can vary. A check sets it for each case.
    pub(crate) plane_size: Option<u32>,
    /// What kernels do that a GPU may do too. A check sets it for some cases.
    pub(crate) variation: Option<Variation>,
}

/// A finding that is allowed in one kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allowance {
    /// What is allowed.
    pub finding: FindingKind,
    /// The kernel's name, as the finding gives it. For a shader it can also be its file, as in `blur.wgsl`, or both, as
    /// in `blur.wgsl:main`.
    pub kernel: String,
    /// Why that is no fault, or is put up with.
    pub reason: String,
}

impl Allowance {
    /// Allows `finding` in `kernel`.
    pub fn new(finding: FindingKind, kernel: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { finding, kernel: kernel.into(), reason: reason.into() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        static CORES: LazyLock<NonZeroUsize> =
            LazyLock::new(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));
        Self {
            seed: 0,
            step_limit: Limits::DEFAULT.steps,
            cube_limit: Limits::DEFAULT.cubes,
            print_limit: Limits::DEFAULT.printed,
            allow: Vec::new(),
            allowances: Vec::new(),
            report_same_value_writes: false,
            report_narrow_offsets: false,
            profiles: ["nvidia", "amd", "webgpu"].map(String::from).into(),
            threads: *CORES,
            compile_for: Vec::new(),
            plane_size: None,
            variation: None,
        }
    }
}

impl Settings {
    pub(crate) fn options(&self) -> Options {
        Options {
            seed: self.seed,
            contrary: None,
            limits: Limits {
                steps: self.step_limit,
                cubes: self.cube_limit,
                printed: self.print_limit,
            },
            allow: self.allow.iter().map(|kind| kind.fault()).collect(),
            report_same_value_writes: self.report_same_value_writes,
            report_narrow_offsets: self.report_narrow_offsets,
            threads: self.threads,
        }
    }
}

/// Chooses the units in a plane, or with `None` leaves that to each profile.
pub fn set_plane_size(settings: &mut Settings, size: Option<u32>) {
    settings.plane_size = size;
}

/// Chooses what kernels do that a GPU may do too.
pub fn set_variation(settings: &mut Settings, variation: Option<Variation>) {
    settings.variation = variation;
}

/// The settings of every launch outside a scope.
pub(crate) fn defaults() -> MutexGuard<'static, Arc<Settings>> {
    static DEFAULTS: LazyLock<Mutex<Arc<Settings>>> = LazyLock::new(Mutex::default);
    crate::lock(&DEFAULTS)
}
