//! This process's file of records. No other process writes to it, so a shared disk needs no lock.

use std::collections::HashMap;
use std::collections::hash_map::{Entry, RandomState};
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use ruda_test_records::{Event, Process, Record, SUFFIX, Shard, Test, VERSION};

/// The hexadecimal digits that Cargo adds to a test binary's name.
const HASH_DIGITS: usize = 16;

pub(super) fn test() -> Test {
    static BINARY: LazyLock<String> = LazyLock::new(|| {
        let path = std::env::current_exe().unwrap_or_default();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_hash = |hash: &str| {
            hash.len() == HASH_DIGITS && hash.chars().all(|digit| digit.is_ascii_hexdigit())
        };
        stem.rsplit_once('-')
            .filter(|(_, hash)| is_hash(hash))
            .map_or(&*stem, |(name, _)| name)
            .into()
    });
    Test {
        package: std::env::var("CARGO_PKG_NAME").unwrap_or_default(),
        binary: BINARY.clone(),
        name: super::name(),
    }
}

pub(super) fn append(directory: &Path, shard: Shard, device: &str, event: Event) -> io::Result<()> {
    static STARTED: LazyLock<u64> = LazyLock::new(|| {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as u64)
    });
    static FILES: LazyLock<Mutex<HashMap<PathBuf, File>>> = LazyLock::new(Mutex::default);

    let process = Process { started: *STARTED, id: std::process::id(), shard };
    let record = Record { version: VERSION, process, test: test(), device: device.into(), event };
    let line = serde_json::to_string(&record)? + "\n";
    let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
    let file = match files.entry(directory.into()) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            std::fs::create_dir_all(directory)?;
            let name = format!(
                "{}-{:08x}{SUFFIX}",
                process.started,
                RandomState::new().hash_one(()) as u32
            );
            entry.insert(File::create_new(directory.join(name))?)
        }
    };
    file.write_all(line.as_bytes())
}
