//! What the commands `ruda-test` and `cargo ruda-test` share: running a program on the simulator, and the account of that run.
//! None of it is stable.

mod account;
pub mod cargo;
mod cuda;
mod files;
mod python;
pub mod run;
mod signals;
pub mod simulator;
pub mod text;

/// Why a command has no answer.
pub type Trouble = Box<dyn std::error::Error>;
