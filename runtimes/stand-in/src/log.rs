//! Writes down each launch as it begins and as it ends, so that neither a test nor a crash can hide it.
//!
//! Each process has a file of its own. A line that a kill cut short is then the last of its file.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use parking_lot::{Condvar, Mutex};
use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_sim::{Allowance, Cause, Ending, Failure, Hook, Ran, fault_place};
use serde::{Deserialize, Serialize};

use crate::detail::Detail;

/// Stands for the test of a launch whose thread has no name.
const UNNAMED: &str = "(a thread with no name)";

/// The extension of a log's file.
pub const LOG_EXTENSION: &str = "launches";
/// Rustdoc gives this to the process of a doctest that it has merged with others.
const DOCTEST_VARIABLE: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";

/// One line of a log. A device runs one launch at a time.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Line {
    /// A launch has begun. If its device has no later line, the launch was cut off.
    Began {
        caller: Caller,
        device: String,
        kernel: String,
    },
    Judged(Entry),
    /// A call that is no launch has failed, has a finding, or was computed.
    Call(Entry),
    /// The launch had no cube to run.
    Ended {
        device: String,
    },
}

/// Who asked for a launch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Caller {
    /// A thread, by its name, which the test harness makes that of the test.
    Thread(String),
    /// A merged doctest, by its place among those of its binary in the order of their names.
    Doctest(usize),
}

/// One launch that was judged.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Who asked for it.
    pub caller: Caller,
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
    /// It was a call of a library, whose result was worked out with no kernel.
    Computed,
    /// It was checked, and had a finding that its kernel is allowed.
    Allowed(Allowance),
    /// `place` is the same for one fault in all the variants of a kernel.
    Found {
        kind: FindingKind,
        place: u64,
        message: String,
        detail: Detail,
    },
    /// It ran until it came to an assertion that failed, or to a trap.
    Aborted {
        message: String,
        detail: Detail,
    },
    /// `limit` names the limit that it passed, if that is the cause.
    Refused {
        limit: Option<String>,
        reason: String,
    },
    Unsupported(String),
    /// It did not run, and its program may have gone on as if it had.
    NotRun {
        message: String,
        detail: Detail,
    },
    /// A launch that should have written its input had failed.
    Skipped,
    Failed(String),
}

fn fates(failure: &Failure) -> Vec<Fate> {
    let refused = |limit: Option<&str>| Fate::Refused {
        limit: limit.map(String::from),
        reason: failure.reason.to_string(),
    };
    vec![match &failure.cause {
        _ if !failure.skipped.is_empty() => Fate::Skipped,
        Cause::Found(findings) => {
            let found = |it| Fate::Found {
                place: fault_place(it),
                kind: it.kind,
                message: it.to_string(),
                detail: Detail::of(it),
            };
            return findings.iter().map(found).collect();
        }
        Cause::PastLimit { limit, .. } => refused(Some(limit.into())),
        Cause::Missing | Cause::Refused => refused(None),
        Cause::Unsupported => Fate::Unsupported(failure.reason.to_string()),
        Cause::Aborted(at) => {
            Fate::Aborted { message: failure.to_string(), detail: Detail::of_failure(failure, at) }
        }
        Cause::NotRun(at) => {
            Fate::NotRun { message: failure.to_string(), detail: Detail::of_failure(failure, at) }
        }
        Cause::Failed => Fate::Failed(failure.to_string()),
    }]
}

/// The hook that logs every launch of the process.
pub(crate) struct Log {
    file: File,
    doctest: Option<usize>,
}

/// The devices whose latest launch has begun in the log and not ended there.
struct UnderWay {
    devices: Vec<String>,
    is_exiting: bool,
}

// These are statics because a handler of `exit` takes no argument.
static UNDER_WAY: Mutex<UnderWay> = Mutex::new(UnderWay { devices: Vec::new(), is_exiting: false });
static LAUNCH_ENDED: Condvar = Condvar::new();

impl Log {
    /// Starts a new file in `directory`.
    pub fn new(directory: &Path) -> std::io::Result<Self> {
        // The number of a process is used again in a long run, so the name has the time too.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let path = directory.join(format!("{now}-{}.{LOG_EXTENSION}", std::process::id()));
        let file = File::options().create_new(true).append(true).open(path)?;
        let doctest = std::env::var(DOCTEST_VARIABLE).ok().and_then(|number| number.parse().ok());
        // SAFETY: the handler takes no argument and does not unwind. parking_lot works on a thread that has lost its
        // thread-locals, as the exiting one has.
        unsafe { libc::atexit(finish_launches) };
        Ok(Self { file, doctest })
    }

    fn caller(&self, thread: Option<&str>) -> Caller {
        self.doctest
            .map_or_else(|| Caller::Thread(thread.unwrap_or(UNNAMED).into()), Caller::Doctest)
    }

    fn entry(&self, Ending { caller, device, kernel, result }: Ending) -> Entry {
        let fates = match result {
            Ok(Ran::Checked(allowed)) if !allowed.is_empty() => {
                allowed.iter().cloned().map(Fate::Allowed).collect()
            }
            Ok(Ran::Computed) => vec![Fate::Computed],
            Ok(_) => vec![Fate::Checked],
            Err(failure) => fates(failure),
        };
        Entry { caller: self.caller(caller), device: device.into(), kernel: kernel.into(), fates }
    }

    fn write(&self, line: &Line) {
        let line = serde_json::to_string(line).expect("a line is only text") + "\n";
        if let Err(error) = (&self.file).write_all(line.as_bytes()) {
            // CubeCL would swallow a panic, and the finding with it.
            eprintln!("ruda-test: a launch cannot be logged: {error}");
            std::process::abort();
        }
    }
}

impl Hook for Log {
    fn begins(&mut self, caller: Option<&str>, device: &str, kernel: &str) {
        let mut under_way = UNDER_WAY.lock();
        // A thread that nothing joins may go on launching. An exit has to end that somewhere, and it is no fault.
        if !under_way.is_exiting {
            under_way.devices.push(device.into());
            let caller = self.caller(caller);
            self.write(&Line::Began { caller, device: device.into(), kernel: kernel.into() });
        }
    }

    fn call_ended(&mut self, ending: Ending) {
        self.write(&Line::Call(self.entry(ending)));
    }

    fn ended(&mut self, ending @ Ending { device, .. }: Ending) {
        self.write(&match ending.result {
            Ok(Ran::NoCube) => Line::Ended { device: device.into() },
            _ => Line::Judged(self.entry(ending)),
        });
        UNDER_WAY.lock().devices.retain(|each| each != device);
        LAUNCH_ENDED.notify_all();
    }
}

/// Another thread may be in the middle of a launch as the process exits.
extern "C" fn finish_launches() {
    let mut under_way = UNDER_WAY.lock();
    under_way.is_exiting = true;
    LAUNCH_ENDED.wait_while(&mut under_way, |under_way| !under_way.devices.is_empty());
}
