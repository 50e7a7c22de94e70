//! The file of past measurements.

use std::panic::catch_unwind;
use std::path::PathBuf;

use insta::assert_snapshot;
use ruda_test::timing::{Clock, History, MeasurementResult};

use super::{FILE, child, measured};

/// A record of version 1. Users have stored such lines, so it must always open.
const STORED: &str = r#"{"version":1,"name":"softmax","parameters":{"cols":"64"},"device":"cuda (H100)","device_clock":true,"cold_cache":false,"baseline":"main","commit":"0123456789abcdef","unix_time":1790000000,"samples":[0.001,0.00102,0.00098,0.00101]}"#;

fn file(text: impl AsRef<[u8]>) -> (tempfile::TempDir, PathBuf, History) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("times.jsonl");
    std::fs::write(&path, text).unwrap();
    (directory, path.clone(), History::at(path))
}

fn softmax(factor: f64) -> MeasurementResult {
    let mut result =
        measured("softmax", &[1e-3, 1.02e-3, 0.98e-3, 1.01e-3].map(|seconds| seconds * factor));
    (result.conditions.device, result.conditions.clock) = ("cuda (H100)".into(), Clock::Device);
    result.conditions.parameters.insert("cols".into(), "64".into());
    result
}

fn verdict(text: &str, result: MeasurementResult) -> String {
    let (_directory, path, history) = file(text);
    match catch_unwind(|| history.assert_no_regression(&result, "main", 0.1)) {
        Ok(()) => "passes".into(),
        Err(payload) => {
            payload.downcast::<String>().unwrap().replace(path.to_str().unwrap(), "times.jsonl")
        }
    }
}

#[test]
fn a_regression_fails_and_names_both_times() {
    assert_eq!([0.5, 1.0, 1.05].map(|factor| verdict(STORED, softmax(factor))), ["passes"; 3]);
    assert_snapshot!(verdict(STORED, softmax(1.25)), @r"Test failed: softmax cols=64 takes 1.253 ms, and took 1.002 ms in baseline `main` at 0123456789: 1.250× the time, in [1.214, 1.288]; that is past 1.1×");
    let later = STORED.replace("[0.001,0.00102,0.00098,0.00101]", "[0.002,0.00201]");
    assert_eq!(verdict(&format!("{STORED}\n{later}"), softmax(1.25)), "passes");
}

#[test]
fn what_cannot_be_compared_fails_by_name() {
    let mut simulated = softmax(1.0);
    (simulated.conditions.device, simulated.conditions.clock) =
        ("sim:nvidia".into(), Clock::Simulator);
    let verdicts = [
        verdict(&STORED.replace("H100", "A100"), softmax(1.0)),
        verdict(&STORED.replace("\"64\"", "\"65\""), softmax(1.0)),
        verdict(&STORED.replace("main", "other"), softmax(1.0)),
        verdict(STORED, simulated.clone()),
        verdict(STORED, softmax(0.0)),
        verdict(&format!("\n{}", STORED.replace("\"version\":1", "\"version\":2")), softmax(1.0)),
        verdict(&STORED.replace("\"device\"", "\"devise\""), softmax(1.0)),
        verdict(&STORED.replace("0.00098", "-1"), softmax(1.0)),
        verdict(&format!("{STORED}\n<<<<<<< HEAD"), softmax(1.0)),
        verdict(&"x".repeat(2 << 20), softmax(1.0)),
    ];
    assert_snapshot!(verdicts.join("\n"), @r"
    Test failed: times.jsonl: baseline `main` of softmax cols=64 was timed on cuda (A100) with device timestamps and a warm cache, not on cuda (H100) with device timestamps and a warm cache
    Test failed: times.jsonl: there is no baseline `main` of softmax cols=64; record one first
    Test failed: times.jsonl: there is no baseline `main` of softmax cols=64; record one first
    Test failed: softmax was timed on sim:nvidia, and simulated times never enter a history
    Test failed: softmax has no time: its clock read 0.000 ns, which is no measurement
    Test failed: times.jsonl:2: its version is 2, but this ruda-test reads 1; upgrade it
    Test failed: times.jsonl:1: missing field `device`
    Test failed: times.jsonl:1: it needs two samples or more, all above zero
    Test failed: times.jsonl:2: it is not one JSON object (column 1)
    Test failed: times.jsonl:1: the line is past the limit of 1 MiB
    ");

    let (_directory, _, history) = file("");
    assert!(
        history.record(&simulated, "main").is_err()
            && history.record(&softmax(0.0), "main").is_err()
    );
    assert_eq!(history.records().unwrap(), []);
}

#[test]
fn a_measurement_is_never_set_against_its_own_record() {
    let (_directory, path, history) = file(STORED);
    let slow = softmax(1.25);
    history.record(&slow, "branch").unwrap();
    assert_eq!(history.compare(&slow, "main").unwrap().baseline.unix_time, 1_790_000_000);

    history.record(&slow, "main").unwrap();
    let error = History::at(&path).compare(&slow, "main").unwrap_err().to_string();
    assert_snapshot!(error.replace(path.to_str().unwrap(), "times.jsonl"), @r"times.jsonl: this measurement of softmax cols=64 is itself in baseline `main`, so it can show no regression; compare before you record");
    history.assert_no_regression(&softmax(1.26), "main", 0.1);
}

#[test]
fn a_record_reads_back_whole() {
    let (_directory, _, history) = file(format!("\u{feff}{STORED}\r\n\r\n"));
    let result = softmax(1.0);
    history.record(&result, "new\n\"line\"").unwrap();
    let [stored, new] = &history.records().unwrap()[..] else { panic!("two records") };
    assert_eq!(
        (&new.samples, &*new.baseline, &new.parameters),
        (&result.samples, "new\n\"line\"", &stored.parameters)
    );
    assert!(new.commit.as_ref().is_none_or(|commit| commit.len() >= 40));
    assert!(new.unix_time > 0);
}

#[test]
fn a_record_cut_at_any_byte_loses_no_other() {
    let (result, torn) = (
        softmax(1.0),
        STORED
            .replace("softmax", "µ\\\"\\u0001")
            .replace("0.00098", "9.8e-4")
            .replace("\"0123456789abcdef\"", "null"),
    );
    for end in 0..torn.len() {
        let (_directory, _, history) =
            file([STORED.as_bytes(), b"\n", &torn.as_bytes()[..end]].concat());
        assert_eq!(history.records().unwrap().len(), 1, "cut at {end}");
        history.record(&result, "main").unwrap();
        assert_eq!(history.records().unwrap().len(), 2, "cut at {end}");
    }
}

#[test]
#[ignore = "run in child processes by the tests of `history`"]
fn writes_25_records() {
    let (history, result) =
        (History::at(std::env::var(FILE).unwrap()), measured("long", &[0.123456789; 2000]));
    (0..25).for_each(|number| {
        history.record(&result, &format!("{} {number}", std::process::id())).unwrap()
    });
}

#[test]
fn eight_writers_and_one_that_is_killed_lose_nothing() {
    let (_directory, path, history) = file(STORED);
    let spawn = || child("history::writes_25_records", &path).spawn().unwrap();
    let (mut victim, writers) = (spawn(), [(); 8].map(|()| spawn()));
    while std::fs::metadata(&path).unwrap().len() < 200_000 && victim.try_wait().unwrap().is_none()
    {
        std::thread::yield_now();
    }
    victim.kill().unwrap();
    victim.wait().unwrap();

    let ids =
        writers.map(|mut writer| writer.wait().unwrap().success().then(|| writer.id()).unwrap());
    let baselines: Vec<String> =
        history.records().unwrap().into_iter().map(|record| record.baseline).collect();
    assert_eq!(baselines[0], "main");
    assert!(
        ids.iter().all(|id| (0..25).all(|number| baselines.contains(&format!("{id} {number}"))))
    );
}
