//! Settings, from `ruda-test.toml`, the environment or code.

mod file;
mod keys;
mod shown;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ruda_test_tensor::{DrawOptions, TensorFilter, View};
use runtime::DeviceName;
use runtime::sim::Settings;

pub use self::shown::{Origin, Setting};
use crate::{Shard, or_panic};

const FILE_NAME: &str = "ruda-test.toml";

/// Which outcomes pass a test. An error fails under all three.
///
/// | Policy | Passed | Wrong values | Compile error |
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
    /// The device that [`client`](crate::client) gives.
    pub device: DeviceName,
    /// What is drawn.
    pub print: PrintConfig,
    /// How the simulator runs and checks launches.
    pub sim: Settings,
    /// How a [`Check`](crate::Check) sweeps, shrinks and saves.
    pub check: CheckConfig,
    /// What a run leaves behind.
    pub save: SaveConfig,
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
    /// Cargo runs each package's tests in its own root, but a run has one directory.
    fn anchor(&mut self, base: Option<&Path>) {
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
    /// The part to draw.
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
            filter: TensorFilter::default(),
        }
    }
}

impl PrintConfig {
    pub(crate) fn options(&self, color: bool) -> DrawOptions {
        let Self { view, fail_only, show_expected, .. } = *self;
        DrawOptions { view, fail_only, show_expected, filter: self.filter.clone(), color }
    }
}

/// A setting that cannot be read. It names the file and line, or the variable.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct ConfigError {
    place: String,
    problem: String,
}

thread_local! {
    static SCOPED: RefCell<Option<Config>> = const { RefCell::new(None) };
}

impl Config {
    /// The settings in effect on this thread: those of the innermost [`scope`](Self::scope), or
    /// else those that [`load`](Self::load) gave on first use.
    ///
    /// # Panics
    /// If they cannot be loaded.
    #[track_caller]
    pub fn current() -> Self {
        static LOADED: LazyLock<Result<Config, ConfigError>> =
            LazyLock::new(|| Config::load().inspect(|config| config.sim.clone().set_default()));
        match SCOPED.with_borrow(Clone::clone) {
            Some(config) => config,
            None => or_panic("ruda-test", LOADED.clone()),
        }
    }

    /// Runs `test` with these settings in effect on this thread alone.
    ///
    /// ```
    /// use ruda_test::{Config, Policy, TestOutcome};
    ///
    /// let mut config = Config::current();
    /// config.policy = Policy::FailIfRun;
    /// config.scope(|| TestOutcome::CompileError("needs bf16".into()).enforce());
    /// ```
    pub fn scope<T>(&self, test: impl FnOnce() -> T) -> T {
        struct Restore(Option<Config>);

        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPED.set(self.0.take());
            }
        }

        let _restore = Restore(SCOPED.replace(Some(self.clone())));
        self.sim.scope(test)
    }

    /// Reads the nearest `ruda-test.toml` at or above the current directory, if there is one,
    /// then applies the `RUDA_TEST_*` environment variables.
    pub fn load() -> Result<Self, ConfigError> {
        Self::load_with_origins().map(|(config, _)| config)
    }

    /// [`load`](Self::load), and each setting with where it came from.
    #[doc(hidden)]
    pub fn load_with_origins() -> Result<(Self, Vec<Setting>), ConfigError> {
        let directory = std::env::current_dir().map_err(|error| ConfigError {
            place: "the current directory".into(),
            problem: error.to_string(),
        })?;
        let path = find(&directory);
        let (mut config, in_file) =
            path.as_deref().map(file::read).transpose()?.unwrap_or_default();
        let mut origins = Vec::new();
        for key in keys::ALL {
            let value = std::env::var_os(key.variable)
                .map(|value| value.to_string_lossy().trim().to_owned());
            origins.push(match (value.filter(|value| key.is_set_by(value)), &path) {
                (Some(value), _) => {
                    (key.set)(&mut config, &value)
                        .map_err(|problem| ConfigError { place: key.variable.into(), problem })?;
                    Origin::Variable(key.variable)
                }
                (None, Some(path)) if in_file.contains(&key.variable) => Origin::File(path.clone()),
                (None, _) => Origin::Default,
            });
        }
        for (name, _) in std::env::vars_os() {
            let name = name.to_string_lossy();
            if name.starts_with("RUDA_TEST_") && keys::ALL.iter().all(|key| key.variable != name) {
                crate::terminal::announce(format_args!("{name} is no setting, and has no effect"));
            }
        }
        // A shell's own directory is where its user typed the variable.
        config.save.anchor(std::env::var_os("PWD").as_deref().map(Path::new));
        let setting = |(key, origin): (&keys::Key, _)| Setting {
            section: key.section,
            name: key.name,
            value: (key.get)(&config),
            origin,
        };
        let settings = keys::ALL.iter().zip(origins).map(setting).collect();
        Ok((config, settings))
    }

    /// Reads one file, and nothing from the environment.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        file::read(path.as_ref()).map(|(config, _)| config)
    }
}

fn find(directory: &Path) -> Option<PathBuf> {
    // A broken link is found too, and then reported, not passed over.
    directory
        .ancestors()
        .map(|directory| directory.join(FILE_NAME))
        .find(|path| path.symlink_metadata().is_ok())
}
