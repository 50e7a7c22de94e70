//! What the runners of one run leave for its account.
//!
//! Each run of a binary has a directory. It holds a [`Binary`], the logs of the launches of that process and
//! its children, and the records of `ruda-test`'s own checks.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ruda_test_sim::Rules;
use serde::{Deserialize, Serialize};

use super::ending::Endings;
use crate::Trouble;

const BINARY_FILE: &str = "binary.json";
/// A runner holds a lock on this file for as long as it lives.
const RUNNING_FILE: &str = "running.lock";
pub const RECORDS_DIRECTORY: &str = "records";
/// The file to which a binary's simulators add their remarks, each as a line of JSON.
pub const REMARKS_FILE: &str = "remarks";

/// How long an interrupted run waits for its runners. A test may ignore the interrupt, and never end.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

/// One run of a binary.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Binary {
    pub package: String,
    pub name: String,
    /// Which try of its test this is, where nextest retries.
    pub attempt: u32,
    pub endings: Endings,
    /// It is a command that ran no tests of pytest's.
    pub lists_programs: bool,
    /// The tests that pytest has skipped, as it does those that ask for a card.
    pub skipped: BTreeSet<String>,
    /// Its settings, for what they allow.
    pub rules: Rules,
}

impl Binary {
    pub fn save(&self, directory: &Path) -> Result<(), Trouble> {
        Ok(crate::files::write(&directory.join(BINARY_FILE), &serde_json::to_vec(self)?)?)
    }

    /// `None` if the runner was killed at once, and so has started nothing.
    pub fn load(directory: &Path) -> Result<Option<Self>, Trouble> {
        let text = fs::read(directory.join(BINARY_FILE)).ok();
        Ok(text.map(|text| serde_json::from_slice(&text)).transpose()?)
    }
}

/// Makes this runner's directory, and gives it with the lock that shows the runner to be alive.
pub fn enter(notes: &Path) -> io::Result<(PathBuf, File)> {
    let prefix = format!("{}-", std::process::id());
    let directory = tempfile::Builder::new().prefix(&prefix).tempdir_in(notes)?.keep();
    let lock = File::create(directory.join(RUNNING_FILE))?;
    lock.lock()?;
    Ok((directory, lock))
}

/// Waits until the runner of this directory has ended.
pub fn outlive(directory: &Path) -> io::Result<()> {
    File::open(directory.join(RUNNING_FILE))?.lock_shared()
}

/// The processes of the runners that are alive.
pub fn runners(notes: &Path) -> Vec<u32> {
    let alive = |entry: fs::DirEntry| {
        let lock = File::open(entry.path().join(RUNNING_FILE)).ok()?;
        let process = entry.file_name().to_str()?.split_once('-')?.0.parse().ok()?;
        matches!(lock.try_lock(), Err(TryLockError::WouldBlock)).then_some(process)
    };
    fs::read_dir(notes).into_iter().flatten().flatten().filter_map(alive).collect()
}

/// An interrupt ends Cargo at once, while a runner has yet to note how far its binary came.
pub fn wait_for_runners(notes: &Path) {
    let start = Instant::now();
    while !runners(notes).is_empty() && start.elapsed() < PATIENCE {
        std::thread::sleep(POLL);
    }
}
