//! What the stand-ins of [`ruda-test`](https://docs.rs/ruda-test) keep in the process that they check. None of it is stable.
//!
//! A program may have several stand-ins, and they share this crate. Its state belongs to the process, so it is in statics.

mod caller;
mod crash;
mod lost;
mod orders;
mod parsed;

pub use caller::{caller, for_caller};
pub use crash::{crashed_thread, watch_memory_faults};
pub use lost::{lost_simulator, note_lost_simulator};
pub use orders::{ORDERS_VARIABLE, Orders};
pub use parsed::{note_parsed, parsed_texts};

/// This crate's source, which `cargo ruda-test` builds into other people's programs.
#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
