//! What a run has checked, gathered from what each of its binaries left behind.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use ruda_test_records::lines::{self, Line};
use ruda_test_records::{Check, Event, Record, Test, VERSION};
use ruda_test_stand_in::{Entry, Fate};

use crate::Trouble;
use crate::runner::{BINARY_FILE, Binary, LOG_FILE, RECORDS_DIRECTORY};

/// What went wrong in a launch. Those of one kind, kernel and place are one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// With its code.
    Finding(String),
    /// Any other fault.
    Failure,
    Unsupported,
    Refusal,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub kind: Kind,
    pub kernel: String,
    place: Vec<String>,
}

impl Problem {
    /// Whether it fails the run.
    pub fn is_fault(&self) -> bool {
        matches!(self.kind, Kind::Finding(_) | Kind::Failure)
    }
}

/// The launches that had one problem.
#[derive(Debug, Default)]
pub struct Occurrences {
    pub launches: u64,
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
    pub has_failed: bool,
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
    pub tests: BTreeMap<Test, Tested>,
    /// The kernels that ran.
    pub kernels: BTreeSet<String>,
    pub problems: BTreeMap<Problem, Occurrences>,
    /// The launches that were skipped, since one that should have written their input failed.
    pub skipped: u64,
    /// The findings that are allowed everywhere.
    pub allow: BTreeSet<String>,
    /// By code and kernel: the reason, and the launches that needed it.
    pub allowances: BTreeMap<(String, String), (String, u64)>,
    /// The files of records that the tests wrote themselves.
    pub own_records: Vec<PathBuf>,
}

impl Account {
    pub fn read(notes: &Path) -> Result<Self, Trouble> {
        let mut account = Self::default();
        for directory in fs::read_dir(notes)? {
            let directory = directory?.path();
            // A runner that was killed at once has started nothing.
            let Ok(text) = fs::read(directory.join(BINARY_FILE)) else { continue };
            let binary: Binary = serde_json::from_slice(&text)?;
            account.add_binary(&binary);
            for line in File::open(directory.join(LOG_FILE))
                .into_iter()
                .flat_map(|file| BufReader::new(file).split(b'\n'))
            {
                match serde_json::from_slice(&line?) {
                    Err(error) if error.is_eof() => {}
                    entry => account.add_launch(&binary, entry?),
                }
            }
            for file in fs::read_dir(directory.join(RECORDS_DIRECTORY)).into_iter().flatten() {
                account.add_own_records(file?.path())?;
            }
        }
        Ok(account)
    }

    fn add_binary(&mut self, binary: &Binary) {
        for name in &binary.tests {
            self.tests.entry(test(binary, name)).or_default().has_failed |=
                binary.failed.contains(name);
        }
        self.allow.extend(binary.allow.iter().cloned());
        for [code, kernel, reason] in binary.allowances.iter().cloned() {
            self.allowances.entry((code, kernel)).or_insert((reason, 0));
        }
    }

    fn add_launch(&mut self, binary: &Binary, Entry { test: name, device, kernel, fates }: Entry) {
        // A binary that runs one test, as under nextest, has no other that a thread could belong to.
        let only = binary.tests.first().filter(|_| binary.tests.len() == 1);
        let test = test(binary, only.unwrap_or(&name));
        let tested = self.tests.entry(test.clone()).or_default();
        tested.has_failed |= binary.is_broken;
        let launches = tested.devices.entry(device.clone()).or_default();
        match fates.first() {
            Some(Fate::Checked | Fate::Allowed { .. }) => launches.clean += 1,
            Some(Fate::Found { .. }) => launches.with_findings += 1,
            Some(Fate::Refused(why) | Fate::Unsupported(why)) => {
                *launches.refused.entry(why.clone()).or_default() += 1
            }
            _ => {}
        }
        if matches!(fates.first(), Some(Fate::Checked | Fate::Allowed { .. } | Fate::Found { .. }))
        {
            self.kernels.insert(kernel.clone());
        }
        let mut counted = BTreeSet::new();
        for fate in fates {
            let without_numbers = |why: &str| vec![why.replace(char::is_numeric, "")];
            let (kind, place, message) = match fate {
                Fate::Checked => continue,
                Fate::Allowed { code } => {
                    self.allowances.entry((code, kernel.clone())).or_default().1 += 1;
                    continue;
                }
                Fate::Skipped => {
                    self.skipped += 1;
                    continue;
                }
                Fate::Found { code, place, message } => (Kind::Finding(code), place, message),
                Fate::Failed(why) => (Kind::Failure, without_numbers(&why), why),
                Fate::Unsupported(why) => (Kind::Unsupported, without_numbers(&why), why),
                Fate::Refused(why) => (Kind::Refusal, without_numbers(&why), why),
            };
            let problem = Problem { kind, kernel: kernel.clone(), place };
            let occurrences = self.problems.entry(problem.clone()).or_default();
            occurrences.launches += u64::from(counted.insert(problem));
            occurrences.messages.entry((test.clone(), device.clone())).or_insert(message);
        }
    }

    fn add_own_records(&mut self, path: PathBuf) -> Result<(), Trouble> {
        lines::read((&path, File::open(&path)?), VERSION, |line| {
            if let Line::Whole(Record { test, device, event, .. }) = line {
                let is_result = matches!(event, Event::Outcome(cases) | Event::Check(Check { cases, .. }) if cases.passed > 0 || cases.failure.is_some());
                self.tests.entry(test).or_default().has_own_checks |=
                    is_result && device.starts_with("sim:");
            }
            Ok(())
        })?;
        self.own_records.push(path);
        Ok(())
    }

    /// The launches that ran, with or without findings.
    pub fn checked(&self) -> u64 {
        self.tests.values().map(Tested::checked).sum()
    }

    pub fn has_faults(&self) -> bool {
        self.problems.keys().any(Problem::is_fault)
    }

    pub fn has_checked_nothing(&self) -> bool {
        self.checked() == 0 && !self.tests.values().any(|tested| tested.has_own_checks)
    }
}

fn test(binary: &Binary, name: &str) -> Test {
    Test { package: binary.package.clone(), binary: binary.name.clone(), name: name.into() }
}
