//! Notes which thread ended the process.
//!
//! The test harness runs several tests in one process, each on a thread with the test's name. Only the
//! dying process can tell which of them aborted, had a fault or called `exit`.

#[cfg(unix)]
mod handlers;

use std::path::{Path, PathBuf};

#[cfg(unix)]
pub use handlers::watch_memory_faults;

/// Only Unix has signals to watch.
#[cfg(not(unix))]
pub fn watch_memory_faults() {}

fn note_path(directory: &Path, process: u32) -> PathBuf {
    directory.join(format!("{process}.crash"))
}

/// The name of the thread that ended `process`, if that process noted one in the `directory` of its logs.
pub fn crashed_thread(directory: &Path, process: u32) -> Option<String> {
    std::fs::read_to_string(note_path(directory, process)).ok()
}
