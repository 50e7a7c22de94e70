//! Timed sections never overlap.

use std::io::Write;
use std::path::Path;

use ruda_test::experiment::ExecutionOutcome::Value;
use ruda_test::timing::{TimeExperiment, timed};

use super::{FILE, child};

const RUNS: usize = 500;

/// Two threads each make a measurement whose runs all append that thread's name to a file.
#[test]
#[ignore = "run in child processes by `measurements_take_turns`"]
fn two_threads() {
    let path = std::env::var(FILE).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..2 {
            let mut file = std::fs::File::options().append(true).create(true).open(&path).unwrap();
            let mut note = timed("note", move || {
                file.write_all(format!("{}-{thread}\n", std::process::id()).as_bytes()).unwrap();
                std::thread::yield_now();
                Value(1.0)
            });
            scope.spawn(move || {
                drop(
                    TimeExperiment::default()
                        .warm_ups(RUNS - 4)
                        .measure(&mut note)
                        .expect_valid()
                        .clone(),
                )
            });
        }
    });
}

#[test]
fn measurements_take_turns() {
    let directory = tempfile::tempdir().unwrap();
    let path: &Path = &directory.path().join("order");
    let children = [(); 4].map(|()| child("exclusive::two_threads", path).spawn().unwrap());
    assert_eq!(children.map(|mut child| child.wait().unwrap().success()), [true; 4]);
    let text = std::fs::read_to_string(path).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines.chunk_by(PartialEq::eq).map(<[_]>::len).collect::<Vec<_>>(), [RUNS; 8]);
}
