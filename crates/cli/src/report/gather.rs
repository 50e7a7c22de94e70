//! Reads records, and sums what each process says of each test.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ruda_test_records::lines::{self, Line};
use ruda_test_records::{
    Check, Compilation, Event, Failure, Mutants, Notice, Process, REPLAY_VARIABLE, Record, SUFFIX,
    Tally, Test, VERSION,
};

use super::times::Times;
use crate::Trouble;

/// Cases, by how they ended.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Counts {
    pub passed: u64,
    pub vacuous: BTreeMap<String, u64>,
    pub refused: BTreeMap<String, u64>,
    /// The needs of its checks that rule the device out.
    pub ruled_out: BTreeSet<String>,
    /// A failure ended a sweep early.
    pub stopped: bool,
    /// The timings, which check nothing by themselves.
    pub timed: u64,
}

impl Counts {
    pub fn has_gaps(&self) -> bool {
        !(self.refused.is_empty() && self.vacuous.is_empty())
    }

    /// The cases that were refused, for any reason.
    pub fn refusals(&self) -> u64 {
        self.refused.values().copied().fold(0, u64::saturating_add)
    }

    pub fn add(&mut self, other: Self) {
        self.passed = self.passed.saturating_add(other.passed);
        self.stopped |= other.stopped;
        self.timed += other.timed;
        self.ruled_out.extend(other.ruled_out);
        for (reasons, others) in
            [(&mut self.vacuous, other.vacuous), (&mut self.refused, other.refused)]
        {
            for (reason, count) in others {
                let total = reasons.entry(reason).or_default();
                *total = total.saturating_add(count);
            }
        }
    }
}

/// A failure, and whether its test went on to panic with it.
#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    pub failure: Failure,
    pub is_fatal: bool,
}

/// What one test did on one device, in one process.
#[derive(Debug, Default)]
pub struct Run {
    /// The results outside any sweep. Every shard repeats them, so they are not summed over shards.
    pub outcomes: Counts,
    /// By name and sweep.
    pub checks: BTreeMap<(String, String), Counts>,
    pub failures: Vec<Found>,
    pub compilations: BTreeSet<Compilation>,
    /// By the name of their check.
    pub mutants: BTreeMap<String, Mutants>,
    pub notices: BTreeSet<Notice>,
}

/// By test, then process, then device.
pub type Runs = BTreeMap<Test, BTreeMap<Process, BTreeMap<String, Run>>>;

/// The tests that ran with a variable that weakens a run, by that variable and its value.
pub type Weakened = BTreeMap<(String, String), BTreeSet<Test>>;

#[derive(Default)]
pub struct Gathered {
    pub runs: Runs,
    /// The tests whose end is not recorded yet, and the device that each used last.
    unended: BTreeMap<(Test, Process), String>,
    /// The device of each test's latest result, if that is a failure.
    latest_failures: BTreeMap<(Test, Process), String>,
    /// The records of runs that replayed a case.
    replays: Vec<Record>,
    /// The records of notices. They wait for the results that they stand beside.
    notices: Vec<Record>,
    pub weakened: Weakened,
    pub times: Times,
    pub warnings: Vec<String>,
}

/// Each file by its name, which is unique. Of two copies, the longer is kept.
fn find(path: &Path, files: &mut BTreeMap<OsString, (u64, PathBuf)>) -> Result<usize, Trouble> {
    let at_path = |error| format!("{}: {error}", path.display());
    let mut found = 0;
    for entry in fs::read_dir(path).map_err(at_path)? {
        let entry = entry.map_err(at_path)?;
        let name = entry.file_name();
        // A link to a directory is not followed, since it may lead in a circle.
        if entry.file_type().map_err(at_path)?.is_dir() {
            found += find(&entry.path(), files)?;
        } else if name.to_string_lossy().ends_with(SUFFIX)
            && !name.to_string_lossy().starts_with('.')
        {
            let file = (entry.path().metadata().map_err(at_path)?.len(), entry.path());
            let kept = files.entry(name).or_insert(file.clone());
            *kept = file.max(kept.clone());
            found += 1;
        }
    }
    Ok(found)
}

/// The runs of one test in one process, by device.
fn devices(runs: &mut Runs, test: Test, process: Process) -> &mut BTreeMap<String, Run> {
    runs.entry(test).or_default().entry(process).or_default()
}

impl Gathered {
    pub fn read(directories: &[PathBuf]) -> Result<Self, Trouble> {
        let (mut files, mut gathered) = (BTreeMap::new(), Self::default());
        for directory in directories {
            if find(directory, &mut files)? == 0 {
                return Err(format!(
                    "{} holds no *{SUFFIX}; run the tests with RUDA_TEST_SAVE_RECORDS set to it",
                    directory.display()
                )
                .into());
            }
        }
        for (_, path) in files.values() {
            let file = File::open(path).map_err(|error| format!("{}: {error}", path.display()))?;
            lines::read((path, file), VERSION, |line| {
                match line {
                    Line::Whole(record) => gathered.add(record),
                    Line::CutShort => gathered.warnings.push(format!(
                        "{} has a record that was cut short, as when its process is killed",
                        path.display()
                    )),
                }
                Ok(())
            })?;
        }
        // A run that replayed one case replaces no result, and counts only for a test that has no other run.
        let mut replays = std::mem::take(&mut gathered.replays);
        replays.retain(|record| !gathered.runs.contains_key(&record.test));
        replays.into_iter().for_each(|record| gathered.add_result(record));
        for ((test, process), device) in std::mem::take(&mut gathered.unended) {
            let failure = Failure {
                message: "its process ended while it ran, as on a crash or a timeout".into(),
                ..Failure::default()
            };
            let run = devices(&mut gathered.runs, test, process).entry(device).or_default();
            run.failures.push(Found { failure, is_fatal: true });
        }
        for Record { test, process, device, notice, .. } in std::mem::take(&mut gathered.notices) {
            let devices = devices(&mut gathered.runs, test, process);
            // A notice does not show that its test used a device.
            let other = devices.keys().next().filter(|_| !devices.contains_key(&device)).cloned();
            devices.entry(other.unwrap_or(device)).or_default().notices.extend(notice);
        }
        match gathered.runs.is_empty() {
            true => Err("the files hold no whole record".into()),
            false => Ok(gathered),
        }
    }

    fn add(&mut self, record: Record) {
        for (variable, value) in &record.weakened_by {
            let tests = self.weakened.entry((variable.clone(), value.clone())).or_default();
            tests.insert(record.test.clone());
        }
        match record.weakened_by.contains_key(REPLAY_VARIABLE) {
            true if record.notice.is_some() => {}
            true => self.replays.push(record),
            false if record.notice.is_some() => self.notices.push(record),
            false => self.add_result(record),
        }
    }

    fn add_result(&mut self, Record { process, test, mut device, event, .. }: Record) {
        let key = (test.clone(), process);
        match &event {
            Event::Ended => return drop(self.unended.remove(&key)),
            Event::Compilation(_) => {}
            _ if test.is_harnessed() => drop(self.unended.insert(key.clone(), device.clone())),
            _ => {}
        }
        let devices = devices(&mut self.runs, test.clone(), process);
        match &event {
            Event::Outcome(cases) | Event::Check(Check { cases, .. })
                if cases.failure.is_some() =>
            {
                self.latest_failures.insert(key, device.clone());
            }
            Event::Outcome(_) => drop(self.latest_failures.remove(&key)),
            Event::Panic(panic) if panic.repeats != Some(false) => {
                if let Some(failed_on) = self.latest_failures.remove(&key) {
                    let failures =
                        devices.entry(failed_on.clone()).or_default().failures.last_mut();
                    failures.into_iter().for_each(|found| found.is_fatal = true);
                    if panic.repeats == Some(true) {
                        return;
                    }
                    device = failed_on;
                }
            }
            _ => {}
        }
        let run = devices.entry(device.clone()).or_default();
        let mut count =
            |counts: &mut Counts, Tally { passed, vacuous, refused, failure }, stopped| {
                counts.add(Counts { passed, vacuous, refused, stopped, ..Counts::default() });
                run.failures.extend(failure.map(|failure| Found { failure, is_fatal: false }));
            };
        match event {
            Event::Opened | Event::Ended => {}
            Event::Outcome(tally) => count(&mut run.outcomes, tally, false),
            Event::Check(Check { name, mutants: Some(mutants), .. }) => {
                drop(run.mutants.insert(name, mutants))
            }
            Event::Check(Check { name, sweep, ruled_out: Some(need), .. }) => {
                run.checks.entry((name, sweep)).or_default().ruled_out.insert(need);
            }
            Event::Check(Check { name, sweep, cases, stopped, .. }) => {
                count(run.checks.entry((name, sweep)).or_default(), cases, stopped)
            }
            Event::Panic(failure) => run.failures.push(Found { failure, is_fatal: true }),
            Event::Compilation(compilation) => drop(run.compilations.insert(compilation)),
            Event::Timing(_) | Event::Comparison(_) | Event::Crossover(_) => {
                run.outcomes.timed += 1;
                self.times.add(test, device, process, event);
            }
        }
    }
}
