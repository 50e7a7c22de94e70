//! Settings, from `ruda-test.toml`, the environment or code.

mod current;
mod file;
mod keys;
mod load;
mod settings;
mod shown;

pub(crate) use self::current::weakenings;
pub use self::settings::{CheckConfig, Config, ConfigError, Policy, PrintConfig, SaveConfig};
pub use self::shown::{Origin, Setting};
