//! Tests by devices, merged from every process and shard.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ruda_test_records::{Compilation, CompileResult, Process, Shard, Test};

use super::gather::{Counts, Found, Run, Runs};
use crate::text::counted;

/// The missing shards that a line lists.
const LISTED_SHARDS: usize = 10;

/// How a test ended on a device, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Failed,
    /// A failure was returned to the test, which did not panic.
    Caught,
    /// Its sweep ended early, at a failure on another device.
    Stopped,
    Passed,
    /// A kernel was compiled for this architecture, and nothing ran on it.
    Compiled,
    NeverRun,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Caught => "caught",
            Self::Stopped => "stopped",
            Self::Passed => "passed",
            Self::Compiled => "compiled",
            Self::NeverRun => "never run",
        }
    }
}

#[derive(Debug, Default)]
pub struct Cell {
    pub counts: Counts,
    pub failures: Vec<Found>,
    pub compilations: BTreeSet<Compilation>,
}

impl Cell {
    pub fn status(&self) -> Status {
        let any = |is: fn(&CompileResult) -> bool| {
            self.compilations.iter().any(|compilation| is(&compilation.result))
        };
        match () {
            () if self.failures.iter().any(|found| found.is_fatal)
                || any(|result| matches!(result, CompileResult::Rejected(_))) =>
            {
                Status::Failed
            }
            () if !self.failures.is_empty() => Status::Caught,
            () if self.counts.stopped => Status::Stopped,
            () if self.counts.passed > 0 => Status::Passed,
            () if any(|result| *result == CompileResult::Compiled) => Status::Compiled,
            () => Status::NeverRun,
        }
    }

    /// Why cases did not run, or proved nothing.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for (reasons, how) in
            [(&self.counts.refused, "refused"), (&self.counts.vacuous, "proved nothing")]
        {
            gaps.extend(reasons.iter().map(|(reason, count)| format!("{count} {how}: {reason}")));
        }
        for Compilation { kernel, result } in &self.compilations {
            match result {
                CompileResult::Compiled => {}
                CompileResult::Rejected(why) => gaps.push(why.clone()),
                CompileResult::NotCompiled(why) => {
                    gaps.push(format!("`{kernel}` was not compiled: {why}"))
                }
            }
        }
        if gaps.is_empty() && self.status() == Status::NeverRun {
            gaps.push("it opened the device, and checked nothing there".into());
        }
        gaps
    }
}

#[derive(Default)]
pub struct Grid {
    pub devices: BTreeSet<String>,
    pub tests: BTreeMap<Test, BTreeMap<String, Cell>>,
    pub missing_shards: BTreeSet<String>,
    pub warnings: Vec<String>,
    has_many_packages: bool,
}

/// Each device's latest run of each shard. One that split the work otherwise replaces them all.
fn latest(
    processes: BTreeMap<Process, BTreeMap<String, Run>>,
    replaced: &mut usize,
) -> BTreeMap<String, BTreeMap<Shard, Run>> {
    let mut devices: BTreeMap<String, BTreeMap<Shard, Run>> = BTreeMap::new();
    for (process, runs) in processes.into_iter().rev() {
        for (device, run) in runs {
            let shards = devices.entry(device).or_default();
            let is_split_otherwise =
                shards.keys().next().is_some_and(|shard| shard.count() != process.shard.count());
            if is_split_otherwise || shards.contains_key(&process.shard) {
                *replaced += run.failures.iter().filter(|found| found.is_fatal).count();
            } else {
                shards.insert(process.shard, run);
            }
        }
    }
    devices
}

impl Grid {
    pub fn merge(runs: Runs, warnings: Vec<String>) -> Self {
        let has_many_packages = runs.keys().next().map(|test| &test.package)
            != runs.keys().next_back().map(|test| &test.package);
        let (mut grid, mut replaced) = (Self { warnings, has_many_packages, ..Self::default() }, 0);
        for (test, processes) in runs {
            let devices = latest(processes, &mut replaced);
            grid.devices.extend(devices.keys().cloned());
            let cells = devices
                .into_iter()
                .map(|(device, shards)| (device, grid.cell(&test, shards)))
                .collect();
            grid.tests.insert(test, cells);
        }
        if replaced > 0 {
            grid.warnings
                .push(format!("later runs replace {}", counted(replaced, "earlier failure")));
        }
        grid
    }

    fn cell(&mut self, test: &Test, shards: BTreeMap<Shard, Run>) -> Cell {
        let count = shards.keys().next().map_or(1, |shard| shard.count());
        let (mut cell, mut repeated, mut seen) =
            (Cell::default(), Counts::default(), HashSet::new());
        let mut sweeps: BTreeMap<(String, String), BTreeSet<usize>> = BTreeMap::new();
        let has_failed = shards.values().any(|run| run.failures.iter().any(|found| found.is_fatal));
        for (shard, run) in shards {
            repeated = std::cmp::max_by_key(run.outcomes, repeated, |counts| {
                (counts.passed, counts.refused.len() + counts.vacuous.len())
            });
            cell.failures.extend(
                run.failures
                    .into_iter()
                    .filter(|found| seen.insert((found.failure.message.clone(), found.is_fatal))),
            );
            cell.compilations.extend(run.compilations);
            for (sweep, counts) in run.checks {
                cell.counts.add(counts);
                sweeps.entry(sweep).or_default().insert(shard.index());
            }
        }
        cell.counts.add(repeated);

        for ((name, _), present) in sweeps.iter().filter(|(_, present)| present.len() < count) {
            let mut missing: Vec<String> = (1..=count)
                .filter(|index| !present.contains(index))
                .take(LISTED_SHARDS)
                .map(|index| format!("{index}/{count}"))
                .collect();
            missing.extend((count - present.len() > LISTED_SHARDS).then(|| "more".into()));
            let cause = match sweeps.keys().filter(|(other, _)| other == name).nth(1) {
                Some(_) => {
                    "; the shards swept different cases, so give them one commit, seed and budget"
                }
                None if has_failed => "; the test may have failed there first",
                None => "",
            };
            self.missing_shards.insert(format!(
                "check `{name}` of {} lacks shard {}{cause}",
                self.name(test),
                missing.join(", ")
            ));
        }
        cell
    }

    pub fn name(&self, test: &Test) -> String {
        if self.has_many_packages { format!("{} {test}", test.package) } else { test.to_string() }
    }

    /// A test that left no record on a device never ran there.
    pub fn status(&self, test: &Test, device: &str) -> Status {
        self.tests[test].get(device).map_or(Status::NeverRun, Cell::status)
    }

    pub fn cells(&self) -> impl Iterator<Item = (&Test, &str, &Cell)> {
        self.tests.iter().flat_map(|(test, cells)| {
            cells.iter().map(move |(device, cell)| (test, &**device, cell))
        })
    }

    /// A test's worst status.
    pub fn overall(&self, test: &Test) -> Status {
        let worst = self.tests[test].values().map(Cell::status).min();
        worst.filter(|&status| status != Status::Compiled).unwrap_or(Status::NeverRun)
    }

    /// The tests that ran on no device.
    pub fn never_run(&self) -> impl Iterator<Item = &Test> {
        self.tests.keys().filter(|test| self.overall(test) == Status::NeverRun)
    }

    /// The whole run, in one line.
    pub fn headline(&self) -> String {
        let with = |status| self.tests.keys().filter(|test| self.overall(test) == status).count();
        let caught = Some(with(Status::Caught))
            .filter(|&count| count > 0)
            .map_or(String::new(), |count| format!(", {count} caught a failure"));
        let (passed, never) = (with(Status::Passed), with(Status::NeverRun));
        let failed = with(Status::Failed) + with(Status::Stopped);
        format!(
            "{}: {passed} passed, {failed} failed, {never} ran on no device{caught}",
            counted(self.tests.len(), "test")
        )
    }
}
