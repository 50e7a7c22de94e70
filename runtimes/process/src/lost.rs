//! Notes that a simulator's process has died. It could log nothing more, and a test may put up with a lost device.

use std::path::Path;

use crate::caller::caller;
use crate::orders::Orders;

const NOTE_FILE: &str = "simulator.lost";

/// Leaves the note, with the name of the calling thread.
pub fn note_lost_simulator() -> std::io::Result<()> {
    std::fs::write(Orders::receive().log.join(NOTE_FILE), caller().unwrap_or_default())
}

/// The thread that left such a note in this directory of logs, if one did.
pub fn lost_simulator(directory: &Path) -> Option<String> {
    std::fs::read_to_string(directory.join(NOTE_FILE)).ok()
}
