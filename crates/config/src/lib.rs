//! The settings of [`ruda-test`](https://docs.rs/ruda-test), from `ruda-test.toml`, the environment or code. Only what that
//! crate re-exports is stable.
//!
//! The commands read them too, so only the feature `scopes` brings CubeCL.

#![forbid(unsafe_code)]

#[cfg(feature = "scopes")]
mod current;
mod device;
mod file;
mod keys;
mod load;
mod notices;
mod settings;
mod shown;
mod simulator;

#[cfg(feature = "scopes")]
pub use self::current::{scope_with, weakenings};
pub use self::device::{DeviceError, DeviceName};
pub use self::load::{Loaded, Weakening, load};
pub use self::notices::{Level, NoticeCode, NoticeConfig, NoticeKind, level};
pub use self::settings::{
    CheckConfig, Config, ConfigError, Policy, PrintConfig, SaveConfig, choose_every_profile,
    devices, draw_options, is_every_profile,
};
pub use self::shown::{Origin, Setting};
pub use self::simulator::{Settings, rules};
