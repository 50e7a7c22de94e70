//! Tests by devices, merged from every process and shard.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ruda_test_config::NoticeCode;
use ruda_test_records::{
    Compilation, CompileResult, HOST, Mutants, Notice, Process, SHARD_VARIABLE, Shard, Test,
};

use super::gather::{Counts, Found, Run, Runs, Weakened};
use super::shards::Shards;
use crate::text::counted;

/// How a test ended on a device, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Failed,
    /// A failure was returned to the test, which did not panic.
    Caught,
    /// Its sweep ended early, at a failure on another device.
    Stopped,
    Passed,
    /// It timed something, and checked nothing.
    Timed,
    /// A kernel was compiled for this architecture, and nothing ran on it.
    Compiled,
    /// Its checks need something that the device lacks, and say so. That is no gap.
    RuledOut,
    NeverRun,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Caught => "caught",
            Self::Stopped => "stopped",
            Self::Passed => "passed",
            Self::Timed => "timed",
            Self::Compiled => "compiled",
            Self::RuledOut => "ruled out",
            Self::NeverRun => "never run",
        }
    }
}

#[derive(Debug, Default)]
pub struct Cell {
    pub counts: Counts,
    pub failures: Vec<Found>,
    pub compilations: BTreeSet<Compilation>,
    pub mutants: BTreeMap<String, Mutants>,
    pub notices: BTreeSet<Notice>,
}

/// How many of these fail a test: the failures that it panicked with, and the kernels that a compiler rejected.
fn fatal_count(failures: &[Found], compilations: &BTreeSet<Compilation>) -> usize {
    let rejected = compilations.iter().filter(|it| matches!(it.result, CompileResult::Rejected(_)));
    failures.iter().filter(|found| found.is_fatal).count() + rejected.count()
}

impl Cell {
    fn merge(shards: BTreeMap<Shard, Run>) -> Self {
        let (mut cell, mut repeated, mut seen) =
            (Self::default(), Counts::default(), HashSet::new());
        for run in shards.into_values() {
            repeated = std::cmp::max_by_key(run.outcomes, repeated, |counts| {
                (counts.passed, counts.timed, counts.refused.len() + counts.vacuous.len())
            });
            cell.failures.extend(
                run.failures
                    .into_iter()
                    .filter(|found| seen.insert((found.failure.message.clone(), found.is_fatal))),
            );
            cell.compilations.extend(run.compilations);
            cell.mutants.extend(run.mutants);
            cell.notices.extend(run.notices);
            run.checks.into_values().for_each(|counts| cell.counts.add(counts));
        }
        cell.counts.add(repeated);
        cell
    }

    pub fn status(&self) -> Status {
        let is_compiled = |each: &Compilation| each.result == CompileResult::Compiled;
        match () {
            () if fatal_count(&self.failures, &self.compilations) > 0 => Status::Failed,
            () if !self.failures.is_empty() => Status::Caught,
            () if self.counts.stopped => Status::Stopped,
            () if self.counts.passed > 0 => Status::Passed,
            () if self.counts.timed > 0 => Status::Timed,
            () if self.compilations.iter().any(is_compiled) => Status::Compiled,
            () if !self.counts.ruled_out.is_empty() && !self.counts.has_gaps() => Status::RuledOut,
            () => Status::NeverRun,
        }
    }

    /// The needs of its checks that the device does not meet, if there are any.
    pub fn needs(&self) -> Option<String> {
        let needs = Vec::from_iter(self.counts.ruled_out.iter().cloned());
        (!needs.is_empty()).then(|| format!("it needs {}", needs.join(", and ")))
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
    pub missing_shards: Vec<String>,
    /// Each check that ran on no device, in a test that checked something else.
    pub unrun_checks: Vec<String>,
    /// Each variable that made tests check less.
    pub weakenings: Vec<String>,
    pub warnings: Vec<String>,
    has_many_packages: bool,
}

/// Each device's latest run of each shard. A later run with another count of shards replaces all the earlier ones.
fn latest(
    processes: BTreeMap<Process, BTreeMap<String, Run>>,
    replaced: &mut usize,
) -> BTreeMap<String, BTreeMap<Shard, Run>> {
    let mut devices: BTreeMap<String, BTreeMap<Shard, Run>> = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for (process, runs) in processes.into_iter().rev() {
        for (device, run) in runs {
            let is_host = device == HOST;
            let shards = devices.entry(device).or_default();
            let is_split_otherwise =
                shards.keys().next().is_some_and(|shard| shard.count() != process.shard.count());
            // A test that failed before it reached a device has been run again since.
            let is_past = is_host && seen.contains(&process.shard);
            if is_split_otherwise || is_past || shards.contains_key(&process.shard) {
                *replaced += fatal_count(&run.failures, &run.compilations);
            } else {
                shards.insert(process.shard, run);
            }
        }
        seen.insert(process.shard);
    }
    devices.retain(|_, shards| !shards.is_empty());
    devices
}

/// The names of the checks of one test that have no passing case in any of its runs.
fn unrun_checks<'a>(runs: impl Iterator<Item = &'a Run>) -> Vec<String> {
    let mut has_run: BTreeMap<&String, bool> = BTreeMap::new();
    for ((name, _), counts) in runs.flat_map(|run| &run.checks) {
        *has_run.entry(name).or_default() |= counts.passed > 0;
    }
    has_run.into_iter().filter(|(_, has_run)| !has_run).map(|(name, _)| name.clone()).collect()
}

impl Grid {
    pub fn merge(runs: Runs, warnings: Vec<String>, weakened: &Weakened) -> Self {
        let has_many_packages = runs.keys().next().map(|test| &test.package)
            != runs.keys().next_back().map(|test| &test.package);
        let (mut grid, mut replaced) = (Self { warnings, has_many_packages, ..Self::default() }, 0);
        let mut shards = Shards::default();
        for (test, processes) in runs {
            let devices = latest(processes, &mut replaced);
            grid.devices.extend(devices.keys().cloned());
            for (&shard, run) in devices.values().flatten() {
                shards.add(grid.name(&test), shard, run);
            }
            let unrun = unrun_checks(devices.values().flat_map(BTreeMap::values));
            let cells =
                devices.into_iter().map(|(device, shards)| (device, Cell::merge(shards))).collect();
            grid.tests.insert(test.clone(), cells);
            if [Status::Passed, Status::Timed].contains(&grid.overall(&test)) {
                let name = grid.name(&test);
                grid.unrun_checks
                    .extend(unrun.iter().map(|check| format!("check `{check}` of {name}")));
            }
        }
        grid.missing_shards = shards.missing();
        for ((variable, value), tests) in weakened {
            // All the shards together are a whole run.
            if variable != SHARD_VARIABLE || !grid.missing_shards.is_empty() {
                grid.weakenings
                    .push(format!("{} ran with {variable}={value}", counted(tests.len(), "test")));
            }
        }
        if replaced > 0 {
            grid.warnings
                .push(format!("later runs replace {}", counted(replaced, "earlier failure")));
        }
        grid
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

    /// The mutants of each check that tried any, the lowest score first.
    pub fn mutants(&self) -> Vec<(&Test, &Mutants)> {
        let all = self
            .cells()
            .flat_map(|(test, _, cell)| cell.mutants.values().map(move |each| (test, each)));
        let mut all = Vec::from_iter(all);
        all.sort_by(|a, b| a.1.score.total_cmp(&b.1.score));
        all.dedup();
        all
    }

    /// The notices of each test, once each. Each shard counts its own refused cases, so those are summed here.
    pub fn notices(&self) -> BTreeSet<(&Test, Notice)> {
        let summed = |test: &Test, notice: &Notice| {
            let mut all = Counts::default();
            self.tests[test].values().for_each(|cell| all.add(cell.counts.clone()));
            let reasons =
                all.refused.iter().map(|(why, count)| format!("{count} refused because {why}"));
            Notice {
                subject: String::new(),
                evidence: Vec::from_iter(reasons).join("; "),
                ..notice.clone()
            }
        };
        let all =
            self.cells().flat_map(|(test, _, cell)| cell.notices.iter().map(move |it| (test, it)));
        let refused = NoticeCode::CasesRefused.to_string();
        all.map(|(test, it)| (test, if it.code == refused { summed(test, it) } else { it.clone() }))
            .collect()
    }

    /// A test's worst status.
    pub fn overall(&self, test: &Test) -> Status {
        let statuses = self.tests[test].values().map(Cell::status);
        statuses
            .filter(|status| {
                ![Status::Stopped, Status::Compiled, Status::RuledOut].contains(status)
            })
            .min()
            .unwrap_or(Status::NeverRun)
    }

    /// The tests that ran on no device.
    pub fn never_run(&self) -> impl Iterator<Item = &Test> {
        self.tests.keys().filter(|test| self.overall(test) == Status::NeverRun)
    }

    /// What makes the run less than it looks, a line each.
    pub fn caveats(&self) -> impl Iterator<Item = String> {
        let kinds = [
            ("never ran", &self.unrun_checks),
            ("missing", &self.missing_shards),
            ("weakened", &self.weakenings),
            ("note", &self.warnings),
        ];
        kinds
            .into_iter()
            .flat_map(|(kind, lines)| lines.iter().map(move |line| format!("{kind}: {line}")))
    }

    /// The whole run, in one line.
    pub fn headline(&self) -> String {
        let with = |status| self.tests.keys().filter(|test| self.overall(test) == status).count();
        let others = [(Status::Caught, "caught a failure"), (Status::Timed, "only timed")]
            .into_iter()
            .filter(|&(status, _)| with(status) > 0);
        let others: String =
            others.map(|(status, words)| format!(", {} {words}", with(status))).collect();
        let (passed, never) = (with(Status::Passed), with(Status::NeverRun));
        let failed = with(Status::Failed);
        format!(
            "{}: {passed} passed, {failed} failed, {never} ran on no device{others}",
            counted(self.tests.len(), "test")
        )
    }
}
