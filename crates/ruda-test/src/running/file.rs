//! This process's file of records. No other process writes to it, so a shared disk needs no lock.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

use parking_lot::Mutex;
use ruda_test_config::weakenings;
use ruda_test_records::{
    Event, HOST, Notice, Process, Record, SUFFIX, Shard, Test, VERSION, lines,
};

/// The hexadecimal digits that Cargo adds to a test binary's name.
const HASH_DIGITS: usize = 16;

/// What a record keeps of a message. With every character escaped, it still fits a line.
const MESSAGE_CHARACTERS: usize = 30_000;

/// A message without colours, and of a bounded length.
pub(super) fn plain(message: &str) -> String {
    anstream::adapter::strip_str(message).flat_map(str::chars).take(MESSAGE_CHARACTERS).collect()
}

/// The running test's name.
pub(crate) fn name() -> String {
    std::thread::current().name().unwrap_or(Test::UNNAMED).into()
}

pub(super) fn test() -> Test {
    // The binary's name is the same for every test of the process, so it is worked out once.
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
        name: name(),
    }
}

/// Appends one test's records to the file. It is dropped as the test's thread ends, and then records that end.
pub(super) struct Writer {
    pub directory: PathBuf,
    shard: Shard,
    test: Test,
    has_written: bool,
}

impl Writer {
    pub fn new(directory: PathBuf, shard: Shard) -> Self {
        Self { directory, shard, test: test(), has_written: false }
    }

    pub fn append(&mut self, device: &str, event: Event, notice: Option<Notice>) -> io::Result<()> {
        // All tests of a process share one file in each directory, and one start time. A report finds the latest run by it.
        static STARTED: LazyLock<u64> = LazyLock::new(|| {
            SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as u64)
        });
        static FILES: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());

        self.has_written = true;
        let process = Process { started: *STARTED, id: std::process::id(), shard: self.shard };
        let (test, device) = (self.test.clone(), device.into());
        let weakened_by =
            weakenings().iter().map(|each| (each.variable.into(), each.value.clone())).collect();
        let record = Record { version: VERSION, process, test, device, event, weakened_by, notice };
        let line = serde_json::to_string(&record)? + "\n";
        let mut files = FILES.lock();
        let file = match files.entry(self.directory.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                std::fs::create_dir_all(&self.directory)?;
                let random = RandomState::new().hash_one(()) as u32;
                let name = format!("{}-{random:08x}{SUFFIX}", process.started);
                entry.insert(File::create_new(self.directory.join(name))?)
            }
        };
        lines::append(file, &line)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.has_written {
            // If this fails, a report says that the test never ended.
            let _ = self.append(HOST, Event::Ended, None);
        }
    }
}
