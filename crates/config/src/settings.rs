//! The settings, as typed values.

use std::path::{Path, PathBuf};

use ruda_test_records::Shard;
use ruda_test_tensor::{DrawOptions, TensorFilter, View};

use crate::device::DeviceName;
use crate::notices::NoticeConfig;
use crate::simulator::Settings;

/// Which outcomes pass a test. An error fails under all three.
///
/// | Policy | Passed | Wrong values | Refused |
/// |---|---|---|---|
/// | `correct` | accept | fail | accept |
/// | `strict` | accept | fail | fail |
/// | `fail-if-run` | fail | accept | accept |
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// Whatever runs must be right.
    #[default]
    Correct,
    /// Everything must run, and be right.
    Strict,
    /// Lists the tests that really run and pass on a device, as the ones that fail.
    FailIfRun,
}

/// Every setting.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// Which outcomes pass.
    pub policy: Policy,
    /// The device that `client()` gives.
    pub device: DeviceName,
    /// What is drawn.
    pub print: PrintConfig,
    /// How the simulator runs and checks launches.
    pub sim: Settings,
    /// How a `Check` sweeps, shrinks and saves.
    pub check: CheckConfig,
    /// Which notices are allowed or denied.
    pub notices: NoticeConfig,
    /// What a run leaves behind.
    pub save: SaveConfig,
    /// The file or the environment said `sim:nvidia`, and not `sim`.
    pub(crate) names_a_profile: bool,
}

/// Whether the device is `sim`, which stands for the profiles of the settings.
pub fn is_every_profile(config: &Config) -> bool {
    !config.names_a_profile && Ok(&config.device) == "sim".parse().as_ref()
}

/// Makes the device `sim`.
pub fn choose_every_profile(config: &mut Config) {
    (config.device, config.names_a_profile) = ("sim".parse().expect("it is a device"), false);
}

/// The devices that a check sweeps, of which there is at least one. Any other test gets the first.
pub fn devices(config: &Config) -> Vec<DeviceName> {
    match is_every_profile(config) && !config.sim.profiles.is_empty() {
        true => config.sim.profiles.iter().cloned().map(DeviceName::Sim).collect(),
        false => vec![config.device.clone()],
    }
}

/// The `[save]` settings.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SaveConfig {
    /// The directory for records of every outcome, check and timing, which `ruda-test report` reads.
    pub records: Option<PathBuf>,
    /// The directory for the inputs, result and reference of each failed comparison.
    pub tensors: Option<PathBuf>,
}

impl SaveConfig {
    /// Resolves the directories against `base`. Cargo runs each package's tests in that package's root, so a relative path
    /// would scatter one run's files.
    pub(crate) fn anchor(&mut self, base: Option<&Path>) {
        for directory in [&mut self.records, &mut self.tensors].into_iter().flatten() {
            *directory = base.unwrap_or(Path::new("")).join(&directory);
        }
    }
}

/// The `[check]` settings.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckConfig {
    /// Chooses each sweep's cases.
    pub seed: u64,
    /// The budget of cases, in place of each check's own.
    pub cases: Option<usize>,
    /// The most cases that shrinking one failure tries.
    pub shrink_steps: usize,
    /// Whether a failing case is saved.
    pub save: bool,
    /// Where saved cases are. Cargo runs tests in their package's root.
    pub directory: PathBuf,
    /// A check's name and one case, which that check runs alone.
    pub replay: Option<String>,
    /// The part of each sweep to run.
    pub shard: Shard,
    /// Whether every check that passes is tried against its mutants.
    pub mutants: bool,
    /// The most mutants that one check tries. Past that, the seed chooses.
    pub mutant_limit: usize,
}

impl Default for CheckConfig {
    fn default() -> Self {
        Self {
            seed: 0,
            cases: None,
            shrink_steps: 2000,
            save: true,
            directory: "ruda-test-cases".into(),
            replay: None,
            shard: Shard::default(),
            mutants: false,
            mutant_limit: 1000,
        }
    }
}

/// The `[print]` settings.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PrintConfig {
    /// Whether anything is drawn.
    pub enabled: bool,
    /// The form of a drawing.
    pub view: View,
    /// With `enabled`, fail tests that would pass, so that the harness shows their output.
    pub force_fail: bool,
    /// Leave out what passes.
    pub fail_only: bool,
    /// In a table, draw `got/expected`.
    pub show_expected: bool,
    /// Draw integers in hexadecimal, as for packed words.
    pub hex: bool,
    /// Give every statement that a wrong element went through, back to the inputs.
    pub chain: bool,
    /// The part to draw, and to take that element from.
    pub filter: TensorFilter,
}

impl Default for PrintConfig {
    fn default() -> Self {
        Self {
            enabled: false,
            view: View::Table,
            force_fail: true,
            fail_only: false,
            show_expected: false,
            hex: false,
            chain: false,
            filter: TensorFilter::default(),
        }
    }
}

/// The settings, as the renderer takes them.
pub fn draw_options(print: &PrintConfig) -> DrawOptions {
    let PrintConfig { view, fail_only, show_expected, hex, .. } = *print;
    let filter = print.filter.clone();
    DrawOptions { view, fail_only, show_expected, hex, filter, ..DrawOptions::default() }
}

/// A setting that cannot be read. It names the file and line, or the variable.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct ConfigError {
    pub(crate) place: String,
    pub(crate) problem: String,
}
