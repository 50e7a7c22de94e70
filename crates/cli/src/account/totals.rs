//! What a run has checked, and how each of its tests ended.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitStatus;

use ruda_test_records::Test;
use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_stand_in::Detail;

use super::ending::Ending;

/// How a run came to its close.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Close {
    #[default]
    Succeeded,
    Failed,
    /// Nextest's filters left no test.
    NoMatch,
    Interrupted,
}

/// What went wrong in a launch. Launches with the same kind, kernel and place count as one problem.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Finding(FindingKind),
    /// Any other fault.
    Failure,
    /// It did not run, and its program may have gone on as if it had.
    NotRun,
    /// It began, and its process or the run ended before it was judged.
    CutOff,
    Unsupported,
    Refusal,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub kind: Kind,
    pub kernel: String,
    pub place: Place,
}

/// What tells two problems of one kind and kernel apart.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Anywhere,
    /// The statements of a finding.
    Statements(u64),
    /// The file and the line of an assertion.
    Line((PathBuf, u32)),
    /// The limit that a launch passed, by whatever amount.
    Limit(String),
    Reason(String),
}

impl Problem {
    /// Whether it fails the run.
    pub fn is_fault(&self) -> bool {
        matches!(self.kind, Kind::Finding(_) | Kind::Failure | Kind::NotRun | Kind::CutOff)
    }
}

/// The launches that had one problem, and the other calls that had it.
#[derive(Debug, Default)]
pub struct Occurrences {
    pub launches: u64,
    pub calls: u64,
    /// The parts of the first of its messages, if it is a finding.
    pub detail: Option<Detail>,
    /// Its first message in each test, on each device.
    pub messages: BTreeMap<(Test, String), String>,
}

/// What one test launched on one device.
#[derive(Debug, Default)]
pub struct Launches {
    /// Those that ran to their end, and had no finding or only an allowed one.
    pub clean: u64,
    pub with_findings: u64,
    /// Those that did not run, by reason.
    pub refused: BTreeMap<String, u64>,
}

#[derive(Debug, Default)]
pub struct Tested {
    pub devices: BTreeMap<String, Launches>,
    pub ending: Ending,
    /// The try that `ending` is of. Where nextest retries a test, the last counts.
    pub attempt: u32,
    /// The devices that its own records name.
    pub own_devices: BTreeSet<String>,
    /// It used the simulator through `ruda-test`, which judges and records that itself.
    pub has_own_checks: bool,
}

impl Tested {
    pub fn checked(&self) -> u64 {
        self.devices.values().map(|each| each.clean + each.with_findings).sum()
    }
}

#[derive(Debug, Default)]
pub struct Account {
    pub close: Close,
    /// How the command of `ruda-test run` ended.
    pub command: Option<ExitStatus>,
    /// Its `tests` are whole programs.
    pub lists_programs: bool,
    /// It passes with no launch.
    pub may_be_empty: bool,
    /// Whether any test or program was started.
    pub has_run: bool,
    /// The tests that the filter chose but are `#[ignore]`d, and those that it left out.
    pub ignored: u64,
    pub filtered_out: u64,
    pub tests: BTreeMap<Test, Tested>,
    /// Those that pytest has skipped.
    pub skipped_tests: BTreeSet<Test>,
    /// The kernels that ran.
    pub kernels: BTreeSet<String>,
    pub problems: BTreeMap<Problem, Occurrences>,
    /// The calls of libraries that were answered on the host, by function.
    pub computed: BTreeMap<String, u64>,
    /// The launches that were skipped, since their input holds no result, by kernel.
    pub skipped: BTreeMap<String, u64>,
    /// What ran here and would not on a card.
    pub remarks: BTreeSet<String>,
    /// The findings that are allowed everywhere.
    pub allow: BTreeSet<FindingKind>,
    /// By code and kernel: the reason, and the launches that needed it.
    pub allowances: BTreeMap<(FindingKind, String), (String, u64)>,
    /// The files of records that the tests wrote themselves.
    pub own_records: Vec<PathBuf>,
}

impl Account {
    /// The launches that ran, with or without findings.
    pub fn checked(&self) -> u64 {
        self.tests.values().map(Tested::checked).sum()
    }

    pub fn has_faults(&self) -> bool {
        self.problems.keys().any(Problem::is_fault)
    }

    pub fn has_checked_nothing(&self) -> bool {
        !self.may_be_empty
            && self.checked() == 0
            && !self.tests.values().any(|tested| tested.has_own_checks)
    }
}
