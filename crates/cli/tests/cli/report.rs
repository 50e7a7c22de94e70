//! Records, shards and the summary of a report.

use std::fs;

use insta::assert_snapshot;
use ruda_test::HostData;

use crate::Place;

/// Records that an earlier release wrote. Users have such files, so they must always open.
const VERSION_1: &str = include_str!("stored/version-1.records.jsonl");

fn with_file(text: &str) -> Place {
    let place = Place::new();
    fs::create_dir(place.path("records")).unwrap();
    fs::write(place.path("records/1.records.jsonl"), text).unwrap();
    place
}

#[test]
fn the_summary_tells_passed_from_failed_from_never_run() {
    let place = Place::new();
    assert_eq!(place.tests(&["good", "idle", "caught"], &[]).status, 0);
    assert_ne!(place.tests(&["bad"], &[]).status, 0);
    assert_snapshot!(place.ruda(0, "report records"), @"
    device      passed  failed  never run  cases passed  cases refused
    host        0       1       10         0             1
    sim:amd     2       0       6          125           0              2 stopped, 1 ruled out
    sim:nvidia  3       2       4          126           0              1 caught, 1 ruled out
    sim:webgpu  1       0       6          105           0              2 stopped, 2 ruled out
    failed: cli::suite::bad_edge_tiles on host: 1328/4400 elements mismatched (max |Δ|=0.168341, mean |Δ|=0.024249, worst at [35, 109])
    failed: cli::suite::bad_overrun on sim:nvidia: called `Result::unwrap()` on an `Err` value: [out-of-bounds] in `double`: read of x[2], which has 2 elements
    failed: cli::suite::bad_row_sum on sim:nvidia: check `tail_dropped` fails for rows=1 cols=17 in f32 on sim:nvidia
    caught: cli::suite::caught_failure on sim:nvidia: check `tail_dropped` fails for rows=1 cols=17 in f32 on sim:nvidia
    ran on no device: cli::suite::idle_needs_clusters (sim:amd: it needs clusters)
    ran on no device: cli::suite::idle_opens_only (sim:nvidia: it opened the device, and checked nothing there)
    ran on no device: cli::suite::idle_refused (host: 1 refused: needs bf16)
    ran on no device: cli::suite::idle_too_loose (host: 1 proved nothing: ε=0.1 is too loose: an all-zero output would pass too)
    notice: cli::suite::caught_failure: [failure-ignored] check `tail_dropped` failed, and that was not enforced
    notice: cli::suite::idle_too_loose: the comparison at crates/cli/tests/cli/suite.rs:80:23: [zeros-pass] ε=0.1 is too loose: an all-zero output would pass too
    11 tests: 3 passed, 3 failed, 4 ran on no device, 1 caught a failure
    page: ruda-test-report.html
    ");
}

#[test]
fn a_test_that_ran_on_no_device_fails_the_report_on_request() {
    let good = Place::new();
    good.tests(&["good_one", "good_cmma"], &[]);
    good.ruda(0, "report records --require-run");
    for idle in ["idle_needs", "idle_refused", "idle_opens", "idle_too"] {
        let place = Place::new();
        assert_eq!(place.tests(&["good_one", idle], &[]).status, 0);
        assert!(
            place
                .ruda(1, "report records --require-run")
                .contains(&format!("ran on no device: cli::suite::{idle}"))
        );
    }
}

#[test]
fn machines_merge_and_a_copied_file_counts_once() {
    let place = Place::new();
    for (directory, device) in [("all/laptop", "sim:webgpu"), ("all/box/1", "sim:amd")] {
        place.tests(
            &["good_cmma"],
            &[("RUDA_TEST_DEVICE", device), ("RUDA_TEST_SAVE_RECORDS", directory)],
        );
    }
    place.ruda(1, "report all/laptop --require-run");
    assert_eq!(
        place.ruda(0, "report all --require-run"),
        place.ruda(0, "report all/box all/laptop all")
    );
}

#[test]
fn the_latest_run_counts_and_says_what_it_replaces() {
    let place = Place::new();
    for (factor, headline) in [
        ("3", "0 passed, 1 failed"),
        ("2", "replace 1 earlier failure\n1 test: 1 passed"),
        ("3", "0 passed, 1 failed"),
    ] {
        place.tests(&["good_one"], &[("FACTOR", factor)]);
        assert!(place.ruda(0, "report records").contains(headline));
    }
}

#[test]
fn a_test_that_dies_or_panics_before_any_device_has_failed_until_it_is_fixed() {
    let place = Place::new();
    place.tests(&["lacks_its_file"], &[]);
    place.tests(&["dies_after"], &[]);
    place.ruda(0, "report records --require-run");
    assert_snapshot!(place.ruda(1, "report records --require-pass"), @r"
    device      passed  failed  never run  cases passed  cases refused
    host        0       1       1          0             0
    sim:nvidia  0       1       1          1             0
    failed: cli::suite::dies_after_a_pass on sim:nvidia: its process ended while it ran, as on a crash or a timeout
    failed: cli::suite::lacks_its_file on host: called `Result::unwrap()` on an `Err` value: reference.npy: No such file or directory (os error 2)
    2 tests: 0 passed, 2 failed, 0 ran on no device
    page: ruda-test-report.html
    ");

    HostData::from_vec([1], vec![1]).save(place.path("reference.npy")).unwrap();
    place.tests(&["dies_after", "lacks_its_file"], &[("ALIVE", "1")]);
    assert!(place.ruda(0, "report records --require-pass").contains("2 tests: 2 passed"));
}

#[test]
fn a_replayed_case_does_not_stand_for_its_sweep() {
    let place = Place::new();
    place.tests(&["bad_row"], &[]);
    let passing = "tail_dropped v1 device=sim:nvidia seed=0 rows=1 cols=2 dtype=f32";
    assert_eq!(place.tests(&["bad_row"], &[("RUDA_TEST_REPLAY", passing)]).status, 0);
    place.ruda(1, "report records --require-pass");
}

#[test]
fn a_test_after_a_lost_device_never_ran() {
    let place = Place::new();
    place.tests(&["lost"], &[("RUST_TEST_THREADS", "1")]);
    assert_snapshot!(place.ruda(0, "report records"), @r"
    device       passed  failed  never run  cases passed  cases refused
    sim:fragile  0       1       1          0             1
    failed: cli::suite::lost_1_overruns on sim:fragile: called `Result::unwrap()` on an `Err` value: this test broke device sim:fragile, as an illegal access does (cuEventSynchronize failed with status 700). Run it with RUDA_TEST_DEVICE=sim to find the access.
    ran on no device: cli::suite::lost_2_is_sound (sim:fragile: 1 refused: the device was broken by `suite::lost_1_overruns`)
    2 tests: 0 passed, 1 failed, 1 ran on no device
    page: ruda-test-report.html
    ");
}

#[test]
fn three_shards_run_exactly_the_cases_of_the_whole_and_report_the_same() {
    let place = Place::new();
    let cases = |directory: &str, shard: &str, seed: &str| {
        let variables = [
            ("RUDA_TEST_SAVE_RECORDS", directory),
            ("RUDA_TEST_SHARD", shard),
            ("RUDA_TEST_CHECK_SEED", seed),
            ("RUST_TEST_NOCAPTURE", "1"),
        ];
        let ran = place.tests(&["sharded", "good_one", "idle_refused"], &variables);
        assert!(ran.status == 0 && !ran.text.contains("nothing was checked with"), "{}", ran.text);
        ran.text
            .lines()
            .filter_map(|line| Some(line.split_once("case HostData")?.1.to_owned()))
            .collect::<Vec<_>>()
    };
    let mut whole = cases("whole", "", "0");
    let parts = [1, 2, 3].map(|index| cases(&format!("parts/{index}"), &format!("{index}/3"), "0"));
    assert_eq!((whole.len(), parts.each_ref().map(Vec::len)), (100, [34, 33, 33]));
    let mut together = parts.concat();
    whole.sort();
    together.sort();
    assert_eq!(whole, together);

    let report = |directory| {
        (
            place.ruda(0, &format!("report {directory}")),
            fs::read_to_string(place.path("ruda-test-report.html")).unwrap(),
        )
    };
    assert_eq!(report("whole"), report("parts"));

    let missing = |text: String| {
        text.lines().filter(|line| line.starts_with("missing")).collect::<Vec<_>>().join("\n")
    };
    assert_snapshot!(missing(place.ruda(1, "report parts/1 parts/3 --require-run")), @"missing: there are no records of shard 2/3");
    place.tests(&["good_one"], &[("RUDA_TEST_SAVE_RECORDS", "partly"), ("RUDA_TEST_SHARD", "2/3")]);
    assert!(
        missing(place.ruda(1, "report parts/1 partly parts/3 --require-run"))
            .ends_with("sharded lacks shard 2/3")
    );
    cases("other", "2/3", "1");
    assert!(
        missing(place.ruda(0, "report parts/1 parts/3 other")).contains("swept different cases")
    );
}

#[test]
fn a_shard_with_no_case_says_so_and_a_wrong_one_is_refused() {
    let place = Place::new();
    let empty = place.tests(&["sharded"], &[("RUDA_TEST_SHARD", "200/200")]);
    assert!(
        empty.status == 0 && empty.text.contains("no case of shard 200/200 ran"),
        "{}",
        empty.text
    );
    for shard in ["0/3", "4/3", "3", "1/0"] {
        let wrong = place.tests(&["sharded"], &[("RUDA_TEST_SHARD", shard)]);
        assert!(wrong.status != 0 && wrong.text.contains("is no shard; give i/n, with i from 1"));
    }
}

#[test]
fn a_failure_saves_its_tensors_only_on_request() {
    let place = Place::new();
    place.tests(&["good_one", "bad_row"], &[("FACTOR", "3"), ("RUDA_TEST_SAVE_RECORDS", "")]);
    assert_eq!(fs::read_dir(place.path("")).unwrap().count(), 0);

    let ran = place
        .tests(&["good_one", "bad_row"], &[("FACTOR", "3"), ("RUDA_TEST_SAVE_TENSORS", "failed")]);
    assert!(ran.text.contains("saved in ./failed/cli.suite.bad_row_sum"), "{}", ran.text);
    let load = |test: &str, file: &str, name| {
        HostData::load_named(
            place.path(format!("failed/cli.suite.{test}/{file}.safetensors")),
            name,
        )
        .unwrap()
        .to_vec::<f64>()
    };
    let one_case = [("inputs", "x"), ("got", "result"), ("expected", "result")]
        .map(|(file, name)| load("good_one_case", file, name));
    assert_eq!(one_case, [[1.0, 2.0], [2.0, 4.0], [3.0, 6.0]]);
    let [x, got, expected] = [("inputs", "x"), ("got", "y"), ("expected", "y")]
        .map(|(file, name)| load("bad_row_sum", file, name));
    assert!(x.len() == 17 && (x.iter().sum::<f64>() - expected[0]).abs() < 1e-4 && got != expected);
    place.ruda(1, "diff failed/cli.suite.bad_row_sum/got.safetensors failed/cli.suite.bad_row_sum/expected.safetensors");
}

#[test]
fn records_that_cannot_be_written_fail_the_test() {
    let place = Place::new();
    fs::write(place.path("records"), "").unwrap();
    let ran = place.tests(&["good_one"], &[]);
    assert!(
        ran.status != 0 && ran.text.contains("cannot write records in ./records"),
        "{}",
        ran.text
    );
}

#[test]
fn version_1_still_opens_however_it_was_saved() {
    let clean = with_file(VERSION_1).ruda(0, "report records");
    assert_snapshot!(clean, @r"
    device      passed  failed  never run  cases passed  cases refused
    host        0       0       5          0             1              1 timed
    sim:amd     1       0       4          41            0              1 stopped
    sim:nvidia  2       2       2          41            0
    sim:webgpu  0       0       5          23            1              1 stopped
    sm_90       0       0       5          0             0              1 compiled
    failed: cli::suite::bad_overrun on sim:nvidia: called `Result::unwrap()` on an `Err` value: [out-of-bounds] in `double`: read of x[2], which has 2 elements
    failed: cli::suite::bad_row_sum on sim:nvidia: check `tail_dropped` fails for rows=1 cols=17 in f32 on sim:nvidia
    ran on no device: cli::suite::idle_refused (host: 1 refused: needs bf16)
    6 tests: 2 passed, 2 failed, 1 ran on no device, 1 only timed
    page: ruda-test-report.html
    ");
    for saved in
        [format!("\u{feff}{}\n\n", VERSION_1.replace('\n', "\r\n")), VERSION_1.trim_end().into()]
    {
        assert_eq!(with_file(&saved).ruda(0, "report records"), clean);
    }
}

#[test]
fn the_records_that_47b8be4_wrote_open_whole() {
    let place = with_file(include_str!("stored/47b8be4.records.jsonl"));
    assert_snapshot!(place.ruda(0, "report records"), @r"
    device      passed  failed  never run  cases passed  cases refused
    host        0       0       10         0             1              1 timed
    sim:amd     2       0       7          137           1              2 stopped
    sim:nvidia  3       2       5          140           1              1 caught
    sim:webgpu  1       0       8          136           2              2 stopped
    failed: cli::suite::bad_overrun on sim:nvidia: called `Result::unwrap()` on an `Err` value: [out-of-bounds] in `double`: read of x[2], which has 2 elements
    failed: cli::suite::bad_row_sum on sim:nvidia: check `tail_dropped` fails for rows=1 cols=17 in f32 on sim:nvidia
    caught: cli::suite::caught_failure on sim:nvidia: check `tail_dropped` fails for rows=1 cols=17 in f32 on sim:nvidia
    ran on no device: cli::suite::idle_needs_clusters (sim:amd: 1 refused: check `softmax` needs clusters)
    ran on no device: cli::suite::idle_opens_only (sim:nvidia: it opened the device, and checked nothing there)
    ran on no device: cli::suite::idle_refused (host: 1 refused: needs bf16)
    ran on no device: cli::suite::idle_too_loose (host: 1 proved nothing: ε=0.1 is too loose: an all-zero output would pass too)
    11 tests: 3 passed, 2 failed, 4 ran on no device, 1 caught a failure, 1 only timed
    page: ruda-test-report.html
    ");
    let page = fs::read_to_string(place.path("ruda-test-report.html")).unwrap();
    for part in ["out-of-bounds</strong>", "before shrinking", "unit-a-row wins up to", "Timings"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn a_killed_writer_is_noted_and_other_damage_names_its_line() {
    assert!(
        with_file(&VERSION_1[..VERSION_1.len() - 9])
            .ruda(0, "report records")
            .contains("a record that was cut short")
    );
    let first = VERSION_1.lines().next().unwrap();
    let damaged = [
        "oops".into(),
        first.replace("\"version\":1", "\"version\":2"),
        first.replace("1/1", "2/1"),
        " ".repeat(1 << 21),
    ];
    let mut errors = damaged
        .map(|line| with_file(&format!("{first}\n{line}\n")).ruda(2, "report records"))
        .concat();
    errors.extend([
        with_file("").ruda(2, "report records"),
        Place::new().ruda(2, "report ."),
        Place::new().ruda(2, "report nowhere"),
    ]);
    assert_snapshot!(errors, @r"
    ruda-test: records/1.records.jsonl:2: it is not one JSON object (column 1)
    ruda-test: records/1.records.jsonl:2: its version is 2, but this ruda-test reads 1; upgrade it
    ruda-test: records/1.records.jsonl:2: `2/1` is no shard; give i/n, with i from 1 to n and n up to 100000
    ruda-test: records/1.records.jsonl:2: the line is past the limit of 1 MiB
    ruda-test: the files hold no whole record
    ruda-test: . holds no *.records.jsonl; run the tests with RUDA_TEST_SAVE_RECORDS set to it
    ruda-test: nowhere: No such file or directory (os error 2)
    ");
}

#[test]
fn the_records_that_fad7823_wrote_open_whole() {
    let place = with_file(include_str!("stored/fad7823.records.jsonl"));
    assert_snapshot!(place.ruda(0, "report records"), @r"
    device       passed  failed  never run  cases passed  cases refused
    host         0       2       21         0             2              1 caught, 1 timed
    sim:amd      3       0       20         158           3              2 stopped
    sim:fragile  0       1       24         0             1
    sim:nvidia   6       3       14         159           3              2 caught
    sim:webgpu   2       0       21         140           3              2 stopped
    failed: cli::<script> on host: <script>document.title='ran'</script>
    failed: cli::suite::bad_overrun on sim:nvidia: called `Result::unwrap()` on an `Err` value: [out-of-bounds] in `double`: read of x[2], which has 2 elements
    failed: cli::suite::bad_row_sum on sim:nvidia: check `tail_dropped` fails for rows=1 cols=17 in f32 on sim:nvidia
    failed: cli::suite::lacks_its_file on host: called `Result::unwrap()` on an `Err` value: reference.npy: No such file or directory (os error 2)
    failed: cli::suite::lost_1_overruns on sim:fragile: called `Result::unwrap()` on an `Err` value: this test broke device sim:fragile, as an illegal access does (cuEventSynchronize failed with status 700). Run it with RUDA_TEST_DEVICE=sim to find the access.
    failed: cli::suite::twice_named on sim:nvidia: 2/2 elements mismatched (max |Δ|=2, mean |Δ|=1.5, worst at [1])
    caught: cli::suite::caught_failure on sim:nvidia: check `tail_dropped` fails for rows=1 cols=17 in f32 on sim:nvidia
    caught: cli::suite::unread_comparison on host: 1/1 elements mismatched (max |Δ|=1, mean |Δ|=1, worst at [0])
    caught: cli::suite::unread_overrun on sim:nvidia: a launch failed, and nothing read its buffers: [out-of-bounds] in `double`: read of x[2], which has 2 elements
    ran on no device: cli::suite::idle_needs_clusters (sim:amd: 1 refused: check `softmax` needs clusters)
    ran on no device: cli::suite::idle_opens_only (sim:nvidia: it opened the device, and checked nothing there)
    ran on no device: cli::suite::idle_refused (host: 1 refused: needs bf16)
    ran on no device: cli::suite::idle_too_loose (host: 1 proved nothing: ε=0.1 is too loose: an all-zero output would pass too)
    ran on no device: cli::suite::lost_2_is_sound (sim:fragile: 1 refused: the device was broken by `suite::lost_1_overruns`)
    ran on no device: cli::suite::unread_error (sim:nvidia: it opened the device, and checked nothing there)
    ran on no device: cli::suite::unread_result (sim:nvidia: it opened the device, and checked nothing there)
    ran on no device: cli::suite::unread_with_no_cubes (sim:webgpu: it opened the device, and checked nothing there)
    ran on no device: cli::suite::unread_with_no_shader (sim:webgpu: it opened the device, and checked nothing there)
    never ran: check `softmax` of cli::suite::half_dropped
    never ran: check `softmax` of cli::suite::half_needs_clusters
    25 tests: 6 passed, 6 failed, 9 ran on no device, 3 caught a failure, 1 only timed
    page: ruda-test-report.html
    ");
}
