//! How each test of a binary ended, from its harness's output and from how its process ended.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitStatus;

use ruda_test_stand_in::Caller;
use serde::{Deserialize, Serialize};

use super::harness::{Seen, Verdict};
use crate::signals;

/// Stands for the test that ended a process, where nothing shows which it was.
pub const UNKNOWN_TEST: &str = "(an unknown test)";
/// The one test of a binary that has no harness.
pub const MAIN: &str = "main";

/// How a test ended, best first.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Passed,
    /// Its process ended for another cause, before the output had shown a verdict on this test.
    Unfinished,
    Failed,
    /// Its process was ended from outside, as by a timeout, with this status.
    Killed(String),
    /// It ended its process, with this status.
    Crashed(String),
}

impl Ending {
    /// The ending of a test that had a process to itself.
    pub fn of_process(status: ExitStatus) -> Self {
        match status.code() {
            Some(0) => Self::Passed,
            Some(_) if !signals::was_killed(status) => Self::Failed,
            _ => Self::of_early_end(status),
        }
    }

    /// The ending of the test that was to blame when a harness did not get to its end.
    fn of_early_end(status: ExitStatus) -> Self {
        match () {
            () if status.success() => Self::Unfinished,
            () if signals::was_killed(status) => Self::Killed(status.to_string()),
            () => Self::Crashed(status.to_string()),
        }
    }

    /// What stands until the runner has seen the end. It stays if the runner is killed too.
    pub fn unseen() -> Self {
        Self::Killed("a kill".into())
    }

    /// The status of its process, if that died.
    pub fn death(&self) -> Option<&str> {
        match self {
            Self::Killed(status) | Self::Crashed(status) => Some(status),
            _ => None,
        }
    }
}

/// The endings of one run of a binary.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Endings {
    /// The tests that the account names even if they launched nothing.
    pub tests: BTreeMap<String, Ending>,
    /// The ending of any other caller, such as a thread that a test spawned.
    pub others: Ending,
    /// The test that every launch belongs to, if the binary ran only one.
    only: Option<String>,
    /// The names of merged doctests, by their numbers. It is empty unless the output named them all.
    doctests: Vec<String>,
    /// Whether the binary ran any test, or is itself one.
    pub has_run: bool,
    /// The tests that the filter chose but are `#[ignore]`d, and those that it left out.
    pub ignored: u64,
    pub filtered_out: u64,
}

impl Endings {
    /// A process that nextest started for one test.
    pub fn of_one_test(name: &str, ending: Ending) -> Self {
        let (tests, only) = ([(name.into(), ending)].into(), Some(name.into()));
        Self { tests, only, has_run: true, ..Self::default() }
    }

    /// A binary that showed no harness. It stands as the test `name` if it did not pass.
    pub fn without_harness(name: &str, ending: Ending) -> Self {
        let others = if ending.death().is_some() { Ending::Unfinished } else { ending.clone() };
        let tests = BTreeMap::from_iter((ending != Ending::Passed).then(|| (name.into(), ending)));
        Self { tests, others, has_run: true, ..Self::default() }
    }

    /// The command of `ruda-test run`, with the `tests` that pytest has run under it. Its programs have no endings of their own. If it
    /// died, the test that it was in is to blame, or else it stands as one of them.
    pub fn of_command(name: &str, ending: Ending, mut tests: BTreeMap<String, Ending>) -> Self {
        if ending.death().is_some() {
            let unfinished =
                Vec::from_iter(tests.iter().filter(|(_, it)| **it == Ending::Unfinished));
            let culprit = if let [(only, _)] = unfinished[..] { only.clone() } else { name.into() };
            tests.insert(culprit, ending.clone());
        }
        let others = if ending == Ending::Failed { ending } else { Ending::Passed };
        Self { tests, others, has_run: true, ..Self::default() }
    }

    /// A harness that was to run the `chosen` tests. `crashed_thread` is the one that ended its process, if known.
    pub fn of_harness(
        seen: &Seen,
        chosen: BTreeSet<String>,
        status: ExitStatus,
        crashed_thread: Option<String>,
    ) -> Self {
        let ending = |name: &String| match seen.verdicts.get(name) {
            Some(Verdict::Failed) if !(seen.has_ended && status.success()) => Ending::Failed,
            None if !seen.has_ended => Ending::Unfinished,
            _ => Ending::Passed,
        };
        let mut tests = BTreeMap::from_iter(chosen.iter().map(|name| (name.clone(), ending(name))));
        let with = |wanted| tests.iter().filter(move |(_, each)| **each == wanted);
        let whole = Ending::of_process(status);
        if !seen.has_ended || whole.death().is_some() {
            let unfinished = Vec::from_iter(with(Ending::Unfinished).map(|(name, _)| name.clone()));
            let last = unfinished.first().filter(|_| unfinished.len() == 1).cloned();
            let suspects = [crashed_thread, seen.running.clone(), last];
            let culprit = suspects.into_iter().flatten().find(|name| chosen.contains(name));
            if culprit.is_some() || !status.success() {
                tests.insert(culprit.unwrap_or(UNKNOWN_TEST.into()), Ending::of_early_end(status));
            }
        } else if whole == Ending::Failed && with(Ending::Failed).next().is_none() {
            tests.insert(UNKNOWN_TEST.into(), whole);
        }
        Self {
            tests,
            others: if seen.has_ended { Ending::Passed } else { Ending::Unfinished },
            only: chosen.first().filter(|_| chosen.len() == 1).cloned(),
            doctests: Vec::new(),
            has_run: seen.announced.unwrap_or_default() > seen.ignored,
            ignored: seen.ignored,
            filtered_out: seen.filtered_out,
        }
    }

    /// Rustdoc's harness of merged doctests. It cannot be asked for a list, so the names come from its output.
    pub fn of_doctests(seen: &Seen, status: ExitStatus) -> Self {
        let ran = seen.verdicts.iter().filter(|(_, verdict)| **verdict != Verdict::Ignored);
        let ran = ran.map(|(name, _)| name.clone()).chain(seen.running.clone()).collect();
        let mut endings = Self::of_harness(seen, ran, status, None);
        // Most doctests are not meant to launch, or even to run.
        endings.tests.retain(|_, ending| *ending != Ending::Passed);
        if seen.announced != Some(seen.verdicts.len() as u64) {
            endings.only = None;
        } else if seen.has_ended && seen.filtered_out == 0 {
            endings.doctests = seen.verdicts.keys().cloned().collect();
        }
        endings
    }

    /// The name of the test that a launch of `caller` belongs to, and how that test ended.
    pub fn test_of(&self, caller: Caller) -> (String, &Ending) {
        let name = self.only.clone().unwrap_or_else(|| match caller {
            Caller::Thread(name) => name,
            Caller::Doctest(number) => {
                self.doctests.get(number).cloned().unwrap_or(format!("(doctest {})", number + 1))
            }
        });
        let ending = self.tests.get(&name).unwrap_or(&self.others);
        (name, ending)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::Ending::{Crashed, Failed, Killed, Passed, Unfinished};
    use super::*;

    fn exit(code: i32) -> ExitStatus {
        ExitStatus::from_raw(code << 8)
    }

    /// The endings of the tests `a`, `b` and `c`, after that of an unknown test if there is one.
    fn endings(output: &str, status: ExitStatus, thread: Option<&str>) -> Vec<Ending> {
        let (seen, chosen) = (Seen::of(output), ["a", "b", "c"].map(String::from).into());
        let endings = Endings::of_harness(&seen, chosen, status, thread.map(String::from));
        endings.tests.into_values().collect()
    }

    #[test]
    fn a_crash_counts_against_one_test() {
        let abort = ExitStatus::from_raw(libc::SIGABRT);
        let crashed = || Crashed(abort.to_string());
        let after_a = "running 3 tests\ntest a ... ok\n";
        assert_eq!(endings(after_a, abort, Some("c")), [Passed, Unfinished, crashed()]);
        let one_at_a_time = format!("{after_a}test b ... ");
        assert_eq!(endings(&one_at_a_time, abort, None), [Passed, crashed(), Unfinished]);
        let only_b_is_left = format!("{after_a}test c ... FAILED\n");
        assert_eq!(endings(&only_b_is_left, abort, None), [Passed, crashed(), Failed]);
        // Nothing tells `b` from `c`, so neither is blamed.
        assert_eq!(
            endings(after_a, abort, Some("worker")),
            [crashed(), Passed, Unfinished, Unfinished]
        );
    }

    #[test]
    fn an_exit_or_a_kill_leaves_the_other_tests_unfinished() {
        let (output, kill) = ("running 3 tests\ntest a ... ", ExitStatus::from_raw(libc::SIGKILL));
        assert_eq!(endings(output, exit(0), None), [Unfinished, Unfinished, Unfinished]);
        assert_eq!(endings(output, exit(3), None)[0], Crashed("exit status: 3".into()));
        assert_eq!(endings(output, kill, None)[0], Killed(kill.to_string()));
    }

    #[test]
    fn a_harness_that_got_to_its_end_has_its_verdicts() {
        let passed = "running 3 tests\n...\ntest result: ok. 3 passed; 0 failed\n";
        let failed =
            "running 3 tests\nfailures:\n    b\n\ntest result: FAILED. 2 passed; 1 failed\n";
        assert_eq!(endings(passed, exit(0), None), [Passed, Passed, Passed]);
        assert_eq!(endings(failed, exit(101), None), [Passed, Failed, Passed]);
        let abort = ExitStatus::from_raw(libc::SIGABRT);
        assert_eq!(
            endings(passed, abort, None),
            [Crashed(abort.to_string()), Passed, Passed, Passed]
        );
    }

    #[test]
    fn a_doctest_is_named_only_if_its_number_can_be_trusted() {
        let second = |filtered_out: u32| {
            let seen = Seen::of(&format!(
                "running 2 tests\ntest b - (line 1) ... ok\ntest a - (line 1) - compile ... ok\n\
                 test result: ok. 2 passed; {filtered_out} filtered out\n"
            ));
            Endings::of_doctests(&seen, exit(0)).test_of(Caller::Doctest(1)).0
        };
        assert_eq!([second(0), second(1)], ["b - (line 1)", "(doctest 2)"]);
    }
}
