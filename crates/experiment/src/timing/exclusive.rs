//! Keeps timed sections apart, across the threads and processes of one machine.

use std::cell::Cell;
use std::fs::File;

// A timed section may hold another, and a thread that locked the file twice would wait for itself.
thread_local!(static IS_HELD: Cell<bool> = const { Cell::new(false) });

/// The lock. The system releases it if the process is killed.
pub(super) struct Exclusive(Option<File>);

impl Exclusive {
    /// Waits for it, unless this thread has it.
    pub fn acquire() -> Result<Self, String> {
        if IS_HELD.get() {
            return Ok(Self(None));
        }
        let path = std::env::temp_dir().join("ruda-test-timing.lock");
        // Another user's file can be locked, though not written. Windows locks no file that is open
        // only for appending.
        let file = File::open(&path)
            .or_else(|_| File::options().read(true).append(true).create(true).open(&path));
        let file = file.and_then(|file| file.lock().map(|()| file));
        let file = file.map_err(|error| format!("cannot lock {}: {error}", path.display()))?;
        IS_HELD.set(true);
        Ok(Self(Some(file)))
    }
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        if self.0.is_some() {
            IS_HELD.set(false);
        }
    }
}
