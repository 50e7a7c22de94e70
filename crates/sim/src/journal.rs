//! What the simulator has done for one test, and what the test has yet to be told.
//!
//! A fault stays on the buffers that its launch writes, where nobody may ever look. So the journal keeps it too, until a
//! read, a wait or a watch has reported it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use ruda_test_engine::fault::FindingKind;

use crate::buffer::{BufferId, ReadFlag};
use crate::failure::Failure;
use crate::target::Compilation;

/// A loop of faulty launches keeps only its first few faults.
pub(crate) const KEPT_FAULTS: usize = 4;

/// What the simulator has run for one thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// The launches that ran, with or without findings.
    pub launches: u64,
    /// The launches that the profile refused.
    pub refusals: u64,
    /// The `cmma` products, counted once a plane.
    pub matrix_products: u64,
}

/// A parameter that a kernel writes. It displays as a clause.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Write {
    pub(crate) kernel: String,
    pub(crate) position: usize,
    /// The name of the tensor, or else of the parameter.
    pub(crate) name: String,
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` writes `{}`", self.kernel, self.name)
    }
}

/// What a test launched and never asked about.
#[derive(Debug, Default)]
pub struct Unseen {
    /// The faults that nothing has reported.
    pub faults: Vec<Failure>,
    /// Whether it launched a kernel, even one that was refused.
    pub has_launched: bool,
    /// Whether it asked a device how any launch went.
    pub has_looked: bool,
}

#[derive(Default)]
pub(crate) struct Entries {
    pub activity: Activity,
    has_looked: bool,
    /// The finding of the error that the test was given last.
    reported_finding: Option<FindingKind>,
    /// The faults that may not have been reported yet, each with the name of its device.
    faults: Vec<(String, Failure)>,
    compilations: Vec<Arc<Compilation>>,
}

/// The journal of one test. Its clones are the same journal.
#[derive(Clone, Default)]
pub struct Journal {
    pub(crate) entries: Arc<Mutex<Entries>>,
    /// Each parameter that a kernel has written, with whether it was read and the buffer that holds its latest result.
    writes: Arc<Mutex<BTreeMap<Write, (ReadFlag, BufferId)>>>,
}

impl Journal {
    /// The same journal, except that it lists only the writes from now on.
    pub fn with_new_writes(&self) -> Self {
        Self { entries: self.entries.clone(), writes: Arc::default() }
    }

    /// What has run so far.
    pub fn activity(&self) -> Activity {
        self.entries.lock().activity
    }

    /// The writes whose results nothing has read, each with a buffer that holds one.
    pub fn unread(&self) -> Vec<(Write, BufferId)> {
        let writes = self.writes.lock();
        let unread = writes.iter().filter(|(_, (flag, _))| !flag.is_set());
        unread.map(|(write, &(_, buffer))| (write.clone(), buffer)).collect()
    }

    /// Gives the faults that the test has not been told of, and counts them as told.
    pub fn unseen(&self) -> Unseen {
        let (faults, entries) = (self.unreported(None), self.entries.lock());
        faults.iter().for_each(Failure::set_reported);
        let has_launched = entries.activity.launches + entries.activity.refusals > 0;
        Unseen { faults, has_launched, has_looked: entries.has_looked }
    }

    /// The finding of the latest error that the test was given, unless that has been taken already.
    pub fn take_reported_finding(&self) -> Option<FindingKind> {
        self.entries.lock().reported_finding.take()
    }

    /// Notes what a real compiler made of a kernel that the test has launched.
    pub fn compiled(&self, compilation: &Arc<Compilation>) {
        let all = &mut self.entries.lock().compilations;
        if !all.iter().any(|known| Arc::ptr_eq(known, compilation)) {
            all.push(compilation.clone());
        }
    }

    /// The compilations since the last call, by target.
    pub fn take_compilations(&self) -> Vec<Compilation> {
        let taken = std::mem::take(&mut self.entries.lock().compilations);
        let mut all = Vec::from_iter(taken.into_iter().map(Arc::unwrap_or_clone));
        all.sort_by_cached_key(|compilation| (compilation.target, compilation.to_string()));
        all
    }

    /// Notes that the test has asked how its launches went, and is given these failures.
    pub fn tell(&self, failures: Vec<Failure>) -> Result<(), Vec<Failure>> {
        let mut entries = self.entries.lock();
        entries.has_looked = true;
        entries.reported_finding =
            failures.iter().find_map(Failure::finding).or(entries.reported_finding);
        failures.iter().for_each(Failure::set_reported);
        if failures.is_empty() { Ok(()) } else { Err(failures) }
    }

    /// Notes a write to a buffer, and gives the flag that a read of it must set.
    pub(crate) fn wrote(&self, write: Write, buffer: BufferId) -> ReadFlag {
        let mut writes = self.writes.lock();
        let (flag, latest) = writes.entry(write).or_insert((ReadFlag::default(), buffer));
        *latest = buffer;
        flag.clone()
    }

    /// Notes a launch that failed, other than by being refused.
    pub(crate) fn failed(&self, device: &str, failure: &Failure) {
        let faults = &mut self.entries.lock().faults;
        faults.retain(|(_, kept)| !kept.is_reported() && !kept.is_same(failure));
        if faults.len() < KEPT_FAULTS {
            faults.push((device.into(), failure.clone()));
        }
    }

    /// The faults that nothing has reported yet, on one device or on all.
    pub(crate) fn unreported(&self, device: Option<&str>) -> Vec<Failure> {
        let entries = self.entries.lock();
        let faults = entries.faults.iter().filter(|(on, _)| device.is_none_or(|name| name == on));
        faults.map(|(_, fault)| fault).filter(|fault| !fault.is_reported()).cloned().collect()
    }
}
