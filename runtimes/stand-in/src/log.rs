//! Writes down each launch as it ends, so that neither a test nor a crash can hide it.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use cubecl_environment::stream::StreamId;
use ruda_test_sim::Finding;
use ruda_test_sim::harness::{self, End, Launch, Witness};
use serde::{Deserialize, Serialize};

/// Stands for the test of a launch whose thread has no name.
const UNNAMED: &str = "(a thread with no name)";

/// One launch, which is one line of a log.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The name of the thread that asked for it, which the test harness makes that of the test.
    pub test: String,
    /// Such as `sim:nvidia`.
    pub device: String,
    /// The kernel's name.
    pub kernel: String,
    /// One, or one for each finding.
    pub fates: Vec<Fate>,
}

/// What became of a launch.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Fate {
    Checked,
    /// It was checked, and had a finding that its kernel is allowed.
    Allowed {
        code: String,
    },
    /// `place` is the same for one fault in all the variants of a kernel.
    Found {
        code: String,
        place: Vec<String>,
        message: String,
    },
    Refused(String),
    Unsupported(String),
    Skipped,
    Failed(String),
}

fn found(finding: &Finding) -> Fate {
    // Variants differ in their constants, and in the loops and branches around a statement.
    let statements = finding.accesses.iter().filter_map(|access| access.source.last());
    let mut place =
        Vec::from_iter(statements.map(|text| text.trim().replace(char::is_numeric, "")));
    place.sort();
    Fate::Found { code: finding.kind.to_string(), place, message: finding.to_string() }
}

struct Log {
    file: File,
    tests: Mutex<HashMap<StreamId, String>>,
}

impl Witness for Log {
    fn meets(&self, stream: StreamId) {
        let name = || std::thread::current().name().unwrap_or(UNNAMED).into();
        self.tests
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(stream)
            .or_insert_with(name);
    }

    fn sees(&self, Launch { stream, device, kernel, end }: Launch<'_>) {
        let fates = match end {
            End::Checked([]) => vec![Fate::Checked],
            End::Checked(allowed) => allowed
                .iter()
                .map(|each| Fate::Allowed { code: each.finding.to_string() })
                .collect(),
            End::Found(findings) => findings.iter().map(found).collect(),
            End::Refused(why) => vec![Fate::Refused(why)],
            End::Unsupported(why) => vec![Fate::Unsupported(why)],
            End::Skipped => vec![Fate::Skipped],
            End::Failed(why) => vec![Fate::Failed(why)],
        };
        let test = self.tests.lock().unwrap_or_else(PoisonError::into_inner).get(&stream).cloned();
        let entry = Entry {
            test: test.unwrap_or(UNNAMED.into()),
            device: device.into(),
            kernel: kernel.into(),
            fates,
        };
        let line = serde_json::to_string(&entry).expect("an entry is only text") + "\n";
        if let Err(error) = (&self.file).write_all(line.as_bytes()) {
            // CubeCL would swallow a panic, and the finding with it.
            eprintln!("ruda-test: a launch cannot be logged: {error}");
            std::process::abort();
        }
    }
}

/// A launch that nothing waits for may still be queued as the process ends.
extern "C" fn finish_launches() {
    // The thread that exits has lost its thread-locals by now.
    let _ = std::thread::spawn(harness::flush_all).join();
}

// SAFETY: this is the signature of `atexit` in every C library, and any such function may be given to it.
unsafe extern "C" {
    safe fn atexit(function: extern "C" fn()) -> std::ffi::c_int;
}

/// Logs every launch from now on.
pub(crate) fn start(path: &Path) -> std::io::Result<()> {
    let file = File::options().create(true).append(true).open(path)?;
    harness::set_witness(Box::leak(Box::new(Log { file, tests: Mutex::default() })));
    atexit(finish_launches);
    Ok(())
}
