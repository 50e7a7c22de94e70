//! Replaces a file in one step, and clears up after writers that were killed.
//!
//! The new file is written under a temporary name, and locked until it is renamed. The system drops
//! the lock of a process that dies, so a temporary file that can be locked has no writer.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::Path;

use tempfile::NamedTempFile;

/// How the name of a temporary file starts.
const PREFIX: &str = ".ruda-test-partial-";

/// Whatever happens, the path holds the old file or the whole new one.
pub(super) fn atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), Box<dyn Error>>,
) -> Result<(), Box<dyn Error>> {
    let whole = std::path::absolute(path)?;
    let directory = whole.parent().ok_or("it is a directory")?;
    fs::create_dir_all(directory)?;
    remove_abandoned(directory);
    let file = create_locked(directory)?;
    let mut writer = BufWriter::new(file.as_file());
    write(&mut writer)?;
    writer.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

fn create_locked(directory: &Path) -> io::Result<NamedTempFile> {
    loop {
        let file = tempfile::Builder::new()
            .prefix(PREFIX)
            .make_in(directory, |path| File::create_new(path))?;
        // Where files cannot be locked, none is removed either. Where they can, another writer may
        // have removed this one just before it was.
        if file.as_file().lock().is_err() || file.path().try_exists()? {
            return Ok(file);
        }
    }
}

/// A file that cannot be removed stops no save.
fn remove_abandoned(directory: &Path) {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let file = File::options().write(true).open(entry.path());
        if file.as_ref().is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
