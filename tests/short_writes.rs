//! Each file that gets lines appended, when it has room for only part of one.

#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ruda_test::experiment::ExecutionOutcome::Value;
use ruda_test::timing::{History, TimeExperiment, timed};
use ruda_test::{Config, HostData, assert_close};
use ruda_test_kernels::faulty::{Twin, shapes};

/// The variable that gives a child process its directory.
const DIRECTORY: &str = "SHORT_WRITES_DIRECTORY";
/// The bytes of a block of `ulimit -f`.
const BLOCK: usize = 512;
const ROOMY: usize = 1 << 10;

fn directory() -> PathBuf {
    std::env::var(DIRECTORY).unwrap().into()
}

/// Runs an ignored test whose files may have this many blocks. Gives its exit code and what it printed.
fn child(test: &str, directory: &Path, blocks: usize) -> (Option<i32>, String) {
    let script = format!(r#"ulimit -f {blocks} && exec "$0" --ignored --exact --nocapture {test}"#);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).arg(std::env::current_exe().unwrap());
    shell.env_remove("RUDA_TEST_SAVE_RECORDS");
    let output = shell.env(DIRECTORY, directory).env("RUDA_TEST_DEVICE", "sim").output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
#[ignore = "run in a child process"]
fn saves_a_case() {
    let mut config = Config::default();
    (config.check.directory, config.device) = (directory(), "sim".parse().unwrap());
    println!("{}", config.scope(|| shapes::tail_dropped(Twin::Faulty).try_run()).unwrap_err());
}

#[test]
fn a_case_is_saved_whole_or_not_at_all() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("tail_dropped.txt");
    // The comment that names the test fits, and so does the start of the case.
    let before = format!("#{}\n", " ".repeat(BLOCK - 150));
    fs::write(&path, &before).unwrap();
    let (code, text) = child("saves_a_case", directory.path(), 1);
    assert_eq!(fs::read_to_string(&path).unwrap(), before);
    assert!(
        code == Some(0) && text.contains("not saved in") && text.contains("room for only"),
        "{text}"
    );

    assert!(child("saves_a_case", directory.path(), ROOMY).1.contains("\nsaved in"));
    let after = fs::read_to_string(&path).unwrap();
    assert!(after.starts_with(&before) && after.ends_with("dtype=f32\n"), "{after}");
}

#[test]
#[ignore = "run in a child process"]
fn records_ten_times() {
    let history = History::at(directory().join("times.jsonl"));
    let result =
        TimeExperiment::default().warm_ups(0).measure(&mut timed("steady", || Value(0.25)));
    (0..10).for_each(|_| history.record(&result, "main").unwrap());
}

#[test]
#[ignore = "run in a child process"]
fn compares_ten_times() {
    let mut config = Config::default();
    config.save.records = Some(directory());
    let tensor = || HostData::from_vec([2], vec![1.0f32, 2.0]);
    config.scope(|| (0..10).for_each(|_| assert_close(&tensor(), &tensor())));
}

#[test]
fn a_history_and_a_run_s_records_hold_only_whole_lines() {
    for test in ["records_ten_times", "compares_ten_times"] {
        let run = |blocks| {
            let directory = tempfile::tempdir().unwrap();
            let (code, printed) = child(test, directory.path(), blocks);
            let file = fs::read_dir(&directory).unwrap().next().unwrap().unwrap();
            let text = fs::read_to_string(file.path()).unwrap();
            let is_whole = |line: &str| line.starts_with(r#"{"version""#) && line.ends_with("}\n");
            assert!(text.split_inclusive('\n').all(is_whole), "{test}: {text}");
            (code, printed, text.lines().count())
        };
        let (code, printed, lines) = run(2);
        assert!(code == Some(101) && printed.contains("room for only"), "{test}: {printed}");
        assert!((1..10).contains(&lines), "{test}: {lines}");
        let (code, printed, lines) = run(ROOMY);
        assert!(code == Some(0) && lines >= 10, "{test}: {printed}");
    }
}
