//! The account and the records of a run that crashes, is interrupted, runs nothing, or meets another.

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use insta::assert_snapshot;

use super::tiny::Tiny;
use super::{account, write};

/// `b` does what `HOW` says. To wait, it makes the file `waiting`, and goes on once that is deleted.
const LIBRARY: &str = r#"
#[test] fn a() {}
#[test] fn b() {
    match &*std::env::var("HOW").unwrap_or_default() {
        "abort" => std::process::abort(),
        "exit" => std::process::exit(0),
        "wait" => {
            std::fs::write("waiting", "").unwrap();
            while std::fs::exists("waiting").unwrap() {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
        _ => {}
    }
}
#[test] fn c() {}
#[test] #[ignore] fn slow() {}
"#;
const ONE_AT_A_TIME: &str = "--lib -- --test-threads=1";
const REPORT: &str = "report --require-pass target/ruda-test/records";
/// Far longer than the package takes to build.
const PATIENCE: Duration = Duration::from_secs(120);

/// A run, in a process group of its own, whose test `b` is waiting.
struct Waiting<'a>(&'a Tiny, Child);

impl<'a> Waiting<'a> {
    fn start(tiny: &'a Tiny, arguments: &str) -> Self {
        let (mut command, output) =
            (tiny.command(arguments), File::create(tiny.0.path("output")).unwrap());
        command
            .env("HOW", "wait")
            .process_group(0)
            .stdout(output.try_clone().unwrap())
            .stderr(output);
        let _ = fs::remove_file(tiny.0.path("waiting"));
        let (mut child, start) = (command.spawn().unwrap(), Instant::now());
        while !tiny.0.path("waiting").exists() {
            assert!(child.try_wait().unwrap().is_none() && start.elapsed() < PATIENCE);
            std::thread::sleep(Duration::from_millis(10));
        }
        Self(tiny, child)
    }

    /// Signals the whole group, as a terminal does, or the command alone.
    fn signal(self, signal: i32, is_for_group: bool) -> (ExitStatus, String) {
        let process = self.1.id() as i32;
        // SAFETY: `kill` touches no memory, and the process is a child that has not been waited for.
        assert_eq!(unsafe { libc::kill(if is_for_group { -process } else { process }, signal) }, 0);
        self.finish()
    }

    fn finish(mut self) -> (ExitStatus, String) {
        let (status, text) = (self.1.wait().unwrap(), fs::read_to_string(self.0.0.path("output")));
        (status, text.unwrap().replace(self.0.0.0.path().to_str().unwrap(), "."))
    }
}

/// Whether a crash leaves a core file depends on the machine.
pub fn without_cores(text: &str) -> String {
    text.replace(" (core dumped)", "")
}

#[test]
fn a_crash_counts_against_its_test_and_replaces_the_earlier_records() {
    let tiny = Tiny::new(LIBRARY);
    assert!(!tiny.run(1, ONE_AT_A_TIME).contains("crashed"));
    tiny.0.ruda(0, REPORT);
    let text = tiny.finish(101, tiny.command(ONE_AT_A_TIME).env("HOW", "abort"));
    assert_snapshot!(without_cores(account(&text)), @"
    ruda-test: checked 0 launches of 0 kernels in 0 tests
    crashed: tiny::b: its process ended with signal: 6 (SIGABRT)
    1 test not seen to finish: tiny::c
    1 test launched nothing: tiny::a
    FAILED: 1 test crashed or killed
    for a page: ruda-test report ./target/ruda-test/records
    ");
    assert_snapshot!(without_cores(&tiny.0.ruda(1, REPORT)), @"
    device  passed  failed  never run  cases passed  cases refused
    host    0       1       2          0             0
    failed: tiny::b on host: its process ended with signal: 6 (SIGABRT)
    ran on no device: tiny::a (host: it opened the device, and checked nothing there)
    ran on no device: tiny::c (host: 1 proved nothing: its process ended before it was seen to finish)
    3 tests: 0 passed, 1 failed, 2 ran on no device
    page: ruda-test-report.html
    ");

    let text = tiny.finish(1, tiny.command(ONE_AT_A_TIME).env("HOW", "exit"));
    assert!(
        text.contains("2 tests not seen to finish: tiny::b, tiny::c") && !text.contains("crashed")
    );

    write(&tiny.0, &[("src/lib.rs", "does not build")]);
    assert!(!tiny.run(101, "--lib").contains("ruda-test: checked"));
    tiny.0.ruda(2, REPORT);
}

/// Each test writes a record as one of `ruda-test`'s checks does. `exits` then ends the process, and with it `waits`.
const OWN_CHECKS: &str = r##"
static BOTH_RUN: std::sync::Barrier = std::sync::Barrier::new(2);
fn record(name: &str, events: &[&str]) {
    let directory = std::env::var("RUDA_TEST_SAVE_RECORDS").unwrap();
    let line = |event| format!(r#"{{"version":1,"process":{{"started":1,"id":1,"shard":"1/1"}},"test":{{"package":"tiny","binary":"tiny","name":"{name}"}},"device":"sim:amd","event":{event}}}"#) + "\n";
    std::fs::create_dir_all(&directory).unwrap();
    std::fs::write(format!("{directory}/{name}.records.jsonl"), String::from_iter(events.iter().map(line))).unwrap();
    BOTH_RUN.wait();
}
const PASSED: &str = r#"{"kind":"outcome","passed":1}"#;
#[test] fn exits() { record("exits", &[PASSED, r#"{"kind":"ended"}"#]); std::process::exit(3) }
#[test] fn waits() { record("waits", &[PASSED]); loop { std::thread::park() } }
"##;

#[test]
fn a_crash_that_no_test_can_be_tied_to_blames_none_and_passes_none() {
    let tiny = Tiny::new(OWN_CHECKS);
    // The empty CubeCL brings no stand-in, so nothing in the process notes the thread that exits.
    assert_snapshot!(account(&tiny.run(3, "--lib -- --test-threads=2")), @"
    ruda-test: checked 0 launches of 0 kernels in 0 tests
    crashed: tiny::(an unknown test): its process ended with exit status: 3
    2 tests ran checks of ruda-test's, which judge their own launches: tiny::exits, tiny::waits
    2 tests not seen to finish: tiny::exits, tiny::waits
    FAILED: 1 test crashed or killed
    for a page: ruda-test report ./target/ruda-test/records
    ");
    assert!(tiny.0.ruda(1, REPORT).contains("3 tests: 0 passed, 1 failed, 2 ran on no device"));

    write(&tiny.0, &[("src/lib.rs", &OWN_CHECKS.replace("new(2)", "new(1)"))]);
    assert!(tiny.run(3, ONE_AT_A_TIME).contains("crashed: tiny::exits"));
    assert!(tiny.0.ruda(1, REPORT).contains("failed: tiny::exits on host"));
}

#[test]
#[ignore = "needs cargo-nextest; `.ci/suites` runs it"]
fn under_nextest_a_crash_or_a_timeout_counts_against_its_test() {
    let tiny = Tiny::new(LIBRARY);
    assert!(!tiny.run(1, "nextest").contains("crashed"));
    tiny.0.ruda(0, REPORT);
    let text = tiny.finish(100, tiny.command("nextest --no-fail-fast").env("HOW", "abort"));
    assert!(text.contains("SIGABRT ["), "{text}");
    assert_snapshot!(without_cores(account(&text)), @"
    ruda-test: checked 0 launches of 0 kernels in 0 tests
    crashed: tiny::b: its process ended with signal: 6 (SIGABRT)
    2 tests launched nothing: tiny::a, tiny::c
    FAILED: 1 test crashed or killed
    for a page: ruda-test report ./target/ruda-test/records
    ");
    assert!(
        tiny.0
            .ruda(1, REPORT)
            .contains("failed: tiny::b on host: its process ended with signal: 6")
    );

    for (grace, how) in [("10s", "signal: 15 (SIGTERM)"), ("0s", "a kill")] {
        let timeout = format!(
            "[[profile.default.overrides]]\nfilter = 'test(=b)'\n\
             slow-timeout = {{ period = '3s', terminate-after = 1, grace-period = '{grace}' }}"
        );
        write(&tiny.0, &[(".config/nextest.toml", &timeout)]);
        let text = tiny.finish(100, tiny.command("nextest").env("HOW", "wait"));
        assert!(text.contains(&format!("killed: tiny::b: its process ended with {how}")), "{text}");
        assert!(tiny.0.ruda(1, REPORT).contains("1 failed"));
    }
}

#[test]
fn an_interrupt_gives_the_account_so_far() {
    let tiny = Tiny::new(LIBRARY);
    for (signal, is_for_group) in
        [(libc::SIGINT, true), (libc::SIGINT, false), (libc::SIGTERM, false)]
    {
        let (status, text) = Waiting::start(&tiny, ONE_AT_A_TIME).signal(signal, is_for_group);
        assert_eq!(status.signal(), Some(signal), "{text}");
        insta::allow_duplicates!(assert_snapshot!(account(&text), @"
        ruda-test: checked 0 launches of 0 kernels in 0 tests
        2 tests not seen to finish: tiny::b, tiny::c
        1 test launched nothing: tiny::a
        INTERRUPTED: this is the account so far
        for a page: ruda-test report ./target/ruda-test/records
        "));
        let report = tiny.0.ruda(0, REPORT);
        for test in ["b", "(the rest of the run)"] {
            let line = format!("tiny::{test} (host: 1 proved nothing: the run was interrupted)");
            assert!(report.contains(&line), "{report}");
        }
    }
    // A run that is killed outright gives no account, and leaves none of the records above.
    Waiting::start(&tiny, ONE_AT_A_TIME).signal(libc::SIGKILL, true);
    tiny.0.ruda(2, REPORT);
}

#[test]
#[ignore = "needs cargo-nextest; `.ci/suites` runs it"]
fn under_nextest_an_interrupt_gives_the_account_so_far() {
    let tiny = Tiny::new(LIBRARY);
    for is_for_group in [true, false] {
        let (status, text) =
            Waiting::start(&tiny, "nextest -j1").signal(libc::SIGINT, is_for_group);
        assert!(!status.success());
        insta::allow_duplicates!(assert_snapshot!(account(&text), @"
        ruda-test: checked 0 launches of 0 kernels in 0 tests
        1 test not seen to finish: tiny::b
        1 test launched nothing: tiny::a
        INTERRUPTED: this is the account so far
        for a page: ruda-test report ./target/ruda-test/records
        "));
    }
}

#[test]
fn two_runs_at_once_keep_their_own_records() {
    let tiny = Tiny::new(LIBRARY);
    let first = Waiting::start(&tiny, "--lib -- --exact b");
    assert!(tiny.run(1, "--lib -- --exact c").ends_with("report ./target/ruda-test/records-2\n"));
    fs::remove_file(tiny.0.path("waiting")).unwrap();
    assert!(first.finish().1.ends_with("report ./target/ruda-test/records\n"));
    for (directory, test) in [("records", "tiny::b"), ("records-2", "tiny::c")] {
        let report = tiny.0.ruda(0, &format!("report target/ruda-test/{directory}"));
        assert!(report.contains(test) && report.contains("\n1 test:"), "{report}");
    }
}

fn verdict(text: &str) -> &str {
    text.lines().find(|line| line.starts_with("FAILED: ")).expect(text)
}

#[test]
fn a_filter_that_matches_no_test_says_so() {
    let tiny = Tiny::new(LIBRARY);
    let verdicts =
        ["missing", "slow", "--doc", "c"].map(|filter| verdict(&tiny.run(1, filter)).to_owned());
    assert_snapshot!(verdicts.join("\n"), @"
    FAILED: no test ran, as the filter matches none
    FAILED: no test ran, as each one chosen is ignored; add `-- --ignored`
    FAILED: no test ran, as these targets, features and filters leave none
    FAILED: nothing reached the simulator. It stands in for wgpu and for CubeCL's runtimes; turn one on, as with `--features cubecl/cuda`
    ");
}

#[test]
#[ignore = "needs cargo-nextest; `.ci/suites` runs it"]
fn under_nextest_a_filter_that_matches_no_test_says_so() {
    let tiny = Tiny::new(LIBRARY);
    assert_snapshot!(verdict(&tiny.run(4, "nextest missing")), @"FAILED: no test ran, as the filter matches none");
    assert!(verdict(&tiny.run(1, "nextest c")).contains("nothing reached the simulator"));
}
