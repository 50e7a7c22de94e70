//! Writes down each launch as it begins and as it ends, so that neither a test nor a crash can hide it.
//!
//! Each process has a file of its own. A line that a kill cut short is then the last of its file.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use cubecl_environment::stream::StreamId;
use ruda_test_sim::Finding;
use ruda_test_sim::harness::{self, End, Launch, Witness};
use serde::{Deserialize, Serialize};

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
    /// A launch has begun. If its device has no later `Ended`, the launch was cut off.
    Began {
        caller: Caller,
        device: String,
        kernel: String,
    },
    Judged(Entry),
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
    doctest: Option<usize>,
    threads: Mutex<HashMap<StreamId, String>>,
}

/// The devices whose latest launch has begun in the log and not ended there.
struct UnderWay {
    devices: Vec<String>,
    is_exiting: bool,
}

// These are statics because a handler of `exit` takes no argument.
static UNDER_WAY: Mutex<UnderWay> = Mutex::new(UnderWay { devices: Vec::new(), is_exiting: false });
static LAUNCH_ENDED: Condvar = Condvar::new();

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Log {
    fn caller(&self, stream: StreamId) -> Caller {
        let thread = || lock(&self.threads).get(&stream).cloned().unwrap_or(UNNAMED.into());
        self.doctest.map_or_else(|| Caller::Thread(thread()), Caller::Doctest)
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

impl Witness for Log {
    fn meets(&self, stream: StreamId) {
        let name = || std::thread::current().name().unwrap_or(UNNAMED).into();
        lock(&self.threads).entry(stream).or_insert_with(name);
    }

    fn begins(&self, stream: StreamId, device: &str, kernel_type: &str) {
        let mut under_way = lock(&UNDER_WAY);
        // A thread that nothing joins may go on launching. An exit has to end that somewhere, and it is no fault.
        if !under_way.is_exiting {
            under_way.devices.push(device.into());
            let kernel = kernel_type.split('<').next().unwrap_or_default().into();
            self.write(&Line::Began { caller: self.caller(stream), device: device.into(), kernel });
        }
    }

    fn ends(&self, device: &str) {
        self.write(&Line::Ended { device: device.into() });
        lock(&UNDER_WAY).devices.retain(|each| each != device);
        LAUNCH_ENDED.notify_all();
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
        let (caller, device, kernel) = (self.caller(stream), device.into(), kernel.into());
        self.write(&Line::Judged(Entry { caller, device, kernel, fates }));
    }
}

/// Another thread may be in the middle of a launch as the process exits.
extern "C" fn finish_launches() {
    let mut under_way = lock(&UNDER_WAY);
    under_way.is_exiting = true;
    drop(LAUNCH_ENDED.wait_while(under_way, |under_way| !under_way.devices.is_empty()));
}

/// Logs every launch from now on, in a new file in `directory`.
pub(crate) fn start(directory: &Path) -> std::io::Result<()> {
    // The number of a process is used again in a long run, so the name has the time too.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let path = directory.join(format!("{now}-{}.{LOG_EXTENSION}", std::process::id()));
    let file = File::options().create_new(true).append(true).open(path)?;
    let doctest = std::env::var(DOCTEST_VARIABLE).ok().and_then(|number| number.parse().ok());
    harness::set_witness(Box::leak(Box::new(Log { file, doctest, threads: Mutex::default() })));
    // SAFETY: the handler uses no thread-local, which the exiting thread has lost by then, and does not unwind.
    unsafe { libc::atexit(finish_launches) };
    Ok(())
}
