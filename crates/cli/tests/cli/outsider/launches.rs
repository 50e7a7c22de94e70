//! What becomes of real launches when their process dies. These run `tests/outsider/tests/endings.rs`.

use insta::assert_snapshot;

use super::endings::without_cores;
use super::{Outsider, account, records, run, run_with, write};

/// The account of the tests that `arguments` choose, when they do as `how` says.
#[track_caller]
fn ending(outsider: &Outsider, status: i32, arguments: &str, how: &str) -> String {
    let arguments = format!("--features gpu --test endings -- --ignored {arguments}");
    without_cores(account(&run_with(&outsider.place, status, &arguments, &[("HOW", how)])))
}

fn report(outsider: &Outsider, status: i32) -> String {
    let arguments = format!("report --require-pass {}", records().display());
    without_cores(&outsider.place.ruda(status, &arguments))
}

#[test]
#[ignore = "builds CubeCL again; `.ci/suites` runs it"]
fn a_launch_is_judged_though_its_process_dies() {
    let outsider = Outsider::new();
    let killed = |status, how| ending(&outsider, status, "kills_its_child", how);
    assert!(killed(1, "racy").contains("[race] in `reverse`"));
    assert!(
        report(&outsider, 1).contains("failed: endings::kills_its_child on sim:nvidia: [race]")
    );
    assert_snapshot!(killed(0, "sound"), @"
    ruda-test: checked 2 launches of 1 kernel in 1 test on sim:nvidia
    no findings
    for a page: ruda-test report target/ruda-test/records
    ");
    assert_snapshot!(killed(1, "stuck"), @"
    ruda-test: checked 1 launch of 1 kernel in 1 test on sim:nvidia
    cut off: `endings::stuck::Stuck` had begun, and was never judged
      in 1 launch of endings::kills_its_child
    FAILED: 1 launch cut off, so what it would have found is not known
    for a page: ruda-test report target/ruda-test/records
    ");
    assert!(
        report(&outsider, 1).contains("failed: endings::kills_its_child on sim:nvidia: cut off")
    );

    let aborted = |how| ending(&outsider, 101, "aborts_after", how);
    assert!(aborted("racy").contains("[race] in `reverse`"));
    assert_snapshot!(aborted("sound"), @"
    ruda-test: checked 1 launch of 1 kernel in 1 test on sim:nvidia
    crashed: endings::aborts_after_its_launch: its process ended with signal: 6 (SIGABRT)
    FAILED: 1 test crashed or killed
    for a page: ruda-test report target/ruda-test/records
    ");

    // An exit waits for the launch that is under way, and a test's own timer still learns of a refusal.
    for test in ["leaves_a_thread"; 5].into_iter().chain(["times_its"]) {
        assert!(ending(&outsider, 0, test, "").contains("no findings"));
    }
}

#[test]
#[ignore = "builds CubeCL again; `.ci/suites` runs it"]
fn of_tests_that_run_together_only_the_one_that_crashed_is_blamed() {
    let outsider = Outsider::new();
    let four = |status, how| ending(&outsider, status, "--test-threads=2 four::", how);
    assert!(four(0, "sound").contains("no findings"));
    assert!(report(&outsider, 0).contains("4 tests: 4 passed"));
    assert_snapshot!(four(101, "abort"), @"
    ruda-test: checked 2 launches of 1 kernel in 2 tests on sim:nvidia
    crashed: endings::four::c_crashes: its process ended with signal: 6 (SIGABRT)
    2 tests not seen to finish: endings::four::b_runs_on, endings::four::d_comes_last
    FAILED: 1 test crashed or killed
    for a page: ruda-test report target/ruda-test/records
    ");
    assert_snapshot!(report(&outsider, 1), @"
    device      passed  failed  never run  cases passed  cases refused
    host        0       1       3          0             0
    sim:nvidia  1       0       3          1             0
    failed: endings::four::c_crashes on host: its process ended with signal: 6 (SIGABRT)
    ran on no device: endings::four::b_runs_on (sim:nvidia: 1 proved nothing: its process ended before it was seen to finish)
    ran on no device: endings::four::d_comes_last (sim:nvidia: 1 proved nothing: its process ended before it was seen to finish)
    4 tests: 1 passed, 1 failed, 2 ran on no device
    page: ruda-test-report.html
    ");
    let deaths = [
        (101, "abort-early", "signal: 6 (SIGABRT)"),
        (101, "overflow", "signal: 6 (SIGABRT)"),
        (101, "fault", "signal: 11 (SIGSEGV)"),
        (3, "exit", "exit status: 3"),
    ];
    for (status, how, death) in deaths {
        let (text, line) =
            (four(status, how), "crashed: endings::four::c_crashes: its process ended with");
        assert!(text.contains(&format!("{line} {death}\n")), "{text}");
        assert_eq!(text.matches("crashed: ").count(), 1);
    }
}

#[test]
#[ignore = "builds CubeCL again; `.ci/suites` runs it"]
fn a_finding_in_a_doctest_names_the_doctest() {
    let Outsider { place, _turn } = Outsider::new();
    let library = std::fs::read_to_string(place.path("src/lib.rs")).unwrap();
    let doctest = |waits| {
        format!("//! ```\n//! outsider::launch(&outsider::client(), 64, {waits});\n//! ```\n//!\n")
    };
    // By name, line 13 comes before line 5.
    let doctests = [true, false, true].map(doctest).concat();
    write(&place, &[("src/lib.rs", &(doctests + &library))]);
    let text = run(&place, 1, "--features gpu --doc");
    assert!(text.contains("checked 4 launches of 1 kernel in 4 tests"), "{text}");
    assert!(text.contains("in 1 launch of rust_out::src/lib.rs - (line 5)\n"), "{text}");
}
