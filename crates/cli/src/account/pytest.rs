//! The two files through which a run and its plugin for pytest talk. Each line of them is JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::Path;

use ruda_test_sim::{Cause, Ending as LaunchEnding, Hook, fault_place};
use serde::Deserialize;

use super::ending::Ending;

/// Simulators write here, and the plugin reads.
pub const FAULTS_FILE: &str = "faults";
/// The plugin writes here.
const TESTS_FILE: &str = "tests";

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Began,
    Passed,
    Failed,
    Skipped,
}

/// How each test ended that pytest has run, and the tests that it has skipped.
pub fn endings(directory: &Path) -> (BTreeMap<String, Ending>, BTreeSet<String>) {
    let text = std::fs::read_to_string(directory.join(TESTS_FILE)).unwrap_or_default();
    let last = BTreeMap::from_iter(
        text.lines().filter_map(|line| serde_json::from_str::<(String, Stage)>(line).ok()),
    );
    let (mut tests, mut skipped) = (BTreeMap::new(), BTreeSet::new());
    for (name, stage) in last {
        match stage {
            Stage::Began => drop(tests.insert(name, Ending::Unfinished)),
            Stage::Passed => drop(tests.insert(name, Ending::Passed)),
            Stage::Failed => drop(tests.insert(name, Ending::Failed)),
            Stage::Skipped => drop(skipped.insert(name)),
        }
    }
    (tests, skipped)
}

/// The hook that passes on each fault: its test, what tells it from the test's other faults, and its message.
pub struct Faults(pub File);

impl Hook for Faults {
    fn ended(&mut self, LaunchEnding { caller, kernel, result, .. }: LaunchEnding) {
        let Err(failure) = result else { return };
        let faults = match &failure.cause {
            Cause::Found(all) => all
                .iter()
                .map(|it| (format!("{} {kernel} {}", it.kind, fault_place(it)), it.to_string()))
                .collect(),
            Cause::Aborted(_) | Cause::NotRun(_) | Cause::Failed => {
                vec![(failure.to_string(), failure.to_string())]
            }
            _ => Vec::new(),
        };
        for (key, message) in faults {
            let line = serde_json::json!([caller, key, super::wording::block(&message, "")]);
            // The log has the fault too, so the run fails even if this is lost.
            let _ = self.0.write_all(format!("{line}\n").as_bytes());
        }
    }

    fn call_ended(&mut self, ending: LaunchEnding) {
        self.ended(ending);
    }
}
