//! The directory that a run's records go to, unless the settings name one.
//!
//! It is `records`, or `records-2` and so on while other runs hold the earlier ones.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// No other run uses or empties the directory while this lives.
pub struct Destination {
    pub directory: PathBuf,
    _lock: File,
}

impl Destination {
    /// Takes a directory in `target`, and deletes the records of every run that has ended. A run does this
    /// first, so that those records cannot pass for its own, however it ends.
    pub fn claim(target: &Path) -> io::Result<Self> {
        fs::create_dir_all(target)?;
        // Without turns, a directory that another run is only emptying would seem to be in use.
        let turn = File::create(target.join("claiming.lock"))?;
        turn.lock()?;
        let (mut claimed, mut number) = (None, 0);
        loop {
            number += 1;
            let name = if number == 1 { "records".into() } else { format!("records-{number}") };
            let directory = target.join(name);
            let lock_path = directory.with_extension("lock");
            if let Some(claimed) = claimed.take_if(|_| !lock_path.exists()) {
                return Ok(claimed);
            }
            let lock = File::create(lock_path)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => continue,
                result => result?,
            }
            if directory.exists() {
                fs::remove_dir_all(&directory)?;
            }
            claimed.get_or_insert(Self { directory, _lock: lock });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_deletes_the_records_of_ended_runs_and_no_others() {
        let target = tempfile::tempdir().unwrap();
        let claim = |name: &str| {
            let destination = Destination::claim(target.path()).unwrap();
            assert_eq!(destination.directory, target.path().join(name));
            // This fails if the directory of an earlier run is still there.
            fs::create_dir(&destination.directory).unwrap();
            destination
        };
        let [first, second, third] = ["records", "records-2", "records-3"].map(claim);
        // A process that another test is starting may hold a copy of each file, so closing is not enough.
        [&first, &third].iter().for_each(|ended| ended._lock.unlock().unwrap());
        let fourth = claim("records");
        assert_eq!([fourth, second, third].map(|run| run.directory.exists()), [true, true, false]);
    }
}
