//! What a check does in a process of its own.

use std::process::Command;

use ruda_test::Refused;

use crate::{NEVER, launch_negate, negation};

#[test]
#[ignore = "run in a child process by the tests of `replay`"]
fn fails_on_few_cases() {
    let check = negation(NEVER).variant("mode", ["it's plain", "$(odd)"]);
    check
        .kernel(|client, t| {
            println!("launched");
            let is_rare = t.variant::<&str>("mode") == "$(odd)"
                && t.host("x").to_vec::<f32>().iter().any(|x| (0.3..0.31).contains(x));
            launch_negate(client, t, if is_rare { 0 } else { NEVER })
        })
        .cases(256)
        .run();
}

#[test]
#[ignore = "run in a child process by the tests of `replay`"]
fn is_slow_and_proves_little() {
    let loose = |t: &ruda_test::check::Tensors<_>| if t.dim("n") > 3 { f64::INFINITY } else { 0.0 };
    negation(NEVER)
        .reference(|t| ruda_test::reference::map(&t["x"], |x| (-x).allowing(loose(t))))
        .kernel(|client, t| {
            std::thread::sleep(std::time::Duration::from_millis(30));
            (t.dim("n") < 100)
                .then(|| launch_negate(client, t, NEVER))
                .ok_or(Refused::new("too long"))
        })
        .run();
}

/// Runs a shell command in which `cargo test` is this binary. It gives stdout, then stderr.
fn shell(command: &str) -> (bool, String) {
    let directory = tempfile::tempdir().unwrap();
    let cargo = r#"cargo() { while [ "$1" != -- ]; do shift; done; shift; "$TESTS" "$@"; }"#;
    let mut shell = Command::new("bash");
    shell
        .args(["-c", &format!("{cargo}; {command}")])
        .current_dir(&directory)
        .env("TESTS", std::env::current_exe().unwrap());
    let output = shell
        .env("RUST_BACKTRACE", "0")
        .env("TERM", "xterm")
        .env("RUDA_TEST_POLICY", "correct")
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_printed_command_reproduces_a_failure_and_runs_nothing_else() {
    let (passed, first) =
        shell("RUDA_TEST_CHECK_SEED=3 cargo test -- --ignored fails_on_few_cases");
    let line = |output: &str, start: &str| {
        output
            .lines()
            .find(|line| line.starts_with(start))
            .unwrap_or_else(|| panic!("{output}"))
            .to_owned()
    };
    let command = line(&first, "replay: ");
    assert!(!passed && command.contains(" cargo test -p ruda-test-workspace "), "{first}");

    let (passed, second) = shell(&command["replay: ".len()..]);
    // Once to fail, and once to be explained. A real device's failure runs on the simulator in between.
    let launches = 2 + usize::from(second.contains(" as well"));
    assert!(!passed && second.matches("launched").count() == launches, "{second}");
    assert_eq!(
        [line(&first, "Test failed"), line(&first, "`y`: "), command],
        [line(&second, "Test failed"), line(&second, "`y`: "), line(&second, "replay: ")]
    );
}

#[test]
fn a_green_run_shows_what_proved_nothing_and_no_bar_in_a_log() {
    let (passed, output) = shell("cargo test -- --ignored is_slow_and_proves_little");
    assert!(
        passed
            && output.contains("most cases proved nothing")
            && output.contains("refused because too long"),
        "{output}"
    );
    assert!(!output.contains("/60 cases"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_sweep_shows_progress_on_a_terminal() {
    let (passed, output) =
        shell(r#"script -qec '"$TESTS" --ignored is_slow_and_proves_little' /dev/null"#);
    assert!(passed && output.contains("/60 cases"), "{output}");
}
