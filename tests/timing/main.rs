//! Timing on the device under test. No test here depends on how long anything takes.

mod exclusive;
mod history;
mod windows;
mod workloads;

use std::process::Command;

use ruda_test::experiment::ExecutionOutcome::Value;
use ruda_test::timing::{MeasurementResult, TimeExperiment, timed};

/// A measurement of invented samples.
fn measured(name: &str, samples: &[f64]) -> MeasurementResult {
    let experiment =
        TimeExperiment::default().warm_ups(0).min_samples(samples.len()).max_samples(samples.len());
    let mut samples = samples.iter();
    experiment.measure(&mut timed(name, || Value(*samples.next().unwrap())))
}

/// The variable that gives a child process its file.
const FILE: &str = "TIMING_TEST_FILE";

/// This binary, on one of its ignored tests.
fn child(test: &str, file: &std::path::Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", test]).env(FILE, file).stdout(std::process::Stdio::null());
    command
}
