//! Reading the settings from the file and the environment.

use std::path::{Path, PathBuf};

use ruda_test_records::Shard;
use ruda_test_words::announce;

use crate::settings::{Config, ConfigError, Policy};
use crate::shown::{Origin, Setting};
use crate::{file, keys};

const FILE_NAME: &str = "ruda-test.toml";

/// What the file and the environment say.
pub struct Loaded {
    /// The settings, as values.
    pub config: Config,
    /// The same as text, each with where it came from.
    pub settings: Vec<Setting>,
    /// The variables among them that make a run check less.
    pub weakenings: Vec<Weakening>,
}

/// A variable that makes a run check less. It is easily left behind in a shell.
pub struct Weakening {
    /// Its name.
    pub variable: &'static str,
    /// Its value.
    pub value: String,
    effect: &'static str,
}

impl Loaded {
    /// Gives each weakening a line on stderr.
    pub fn announce_weakenings(&self) {
        for Weakening { variable, value, effect } in &self.weakenings {
            announce(format_args!("{variable}={value} is set, so {effect}"));
        }
    }
}

fn weakenings(config: &Config, of_file: &Config, settings: &[Setting]) -> Vec<Weakening> {
    let weakening = |Setting { section, name, value, origin }: &Setting| {
        let &Origin::Variable(variable) = origin else { return None };
        let effect = match *name {
            keys::POLICY if config.policy == Policy::FailIfRun => "wrong values pass",
            keys::POLICY
                if (of_file.policy, config.policy) == (Policy::Strict, Policy::Correct) =>
            {
                "refused kernels pass"
            }
            keys::ALLOW if value.is_empty() => return None,
            keys::ALLOW if *section == "sim" => "those findings fail no launch",
            keys::ALLOW => "those notices get no line",
            keys::DENY
                if of_file.notices.deny.iter().any(|code| !config.notices.deny.contains(code)) =>
            {
                "notices that the file denies fail no test"
            }
            keys::SHARD if config.check.shard != Shard::default() => "each check runs only in part",
            keys::REPLAY => "that check runs one case, and no result is recorded",
            keys::PROFILES => "checks sweep only those",
            keys::CASES => "each check's own budget is replaced",
            _ => return None,
        };
        Some(Weakening { variable, value: value.clone(), effect })
    };
    settings.iter().filter_map(weakening).collect()
}

/// Reads the nearest file, and then the environment.
pub fn load() -> Result<Loaded, ConfigError> {
    let directory = std::env::current_dir().map_err(|error| ConfigError {
        place: "the current directory".into(),
        problem: error.to_string(),
    })?;
    let path = find(&directory);
    let (mut config, in_file) = path.as_deref().map(file::read).transpose()?.unwrap_or_default();
    let mut origins = Vec::new();
    let of_file = config.clone();
    for key in keys::ALL {
        let value =
            std::env::var_os(key.variable).map(|value| value.to_string_lossy().trim().to_owned());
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
            announce(format_args!("{name} is no setting, and has no effect"));
        }
    }
    // A relative path in a variable starts from the directory where the user typed it, which `PWD` still holds.
    config.save.anchor(std::env::var_os("PWD").as_deref().map(Path::new));
    let setting = |(key, origin): (&keys::Key, _)| Setting {
        section: key.section,
        name: key.name,
        value: (key.get)(&config),
        origin,
    };
    let settings: Vec<_> = keys::ALL.iter().zip(origins).map(setting).collect();
    let weakenings = weakenings(&config, &of_file, &settings);
    Ok(Loaded { config, settings, weakenings })
}

impl Config {
    /// Reads the nearest `ruda-test.toml` at or above the current directory, if there is one,
    /// then applies the `RUDA_TEST_*` environment variables.
    pub fn load() -> Result<Self, ConfigError> {
        load().map(|loaded| loaded.config)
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
