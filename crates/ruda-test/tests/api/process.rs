//! What a whole test run prints and how it exits. Each test here runs this binary again, on one of
//! the tests in `child`.

use std::path::Path;
use std::process::Command;

use ruda_test::{Config, DeviceName};

mod child {
    use ruda_test::stepping::{Network, Script};
    use ruda_test::timing::{TimeExperiment, Workload};
    use ruda_test::{Check, Config, HostData, TestOutcome, assert_equals_approx, print_tensors};

    fn compare(got: f32, epsilon: f64) {
        let [got, expected] = [got, 0.5].map(|value| HostData::from_vec([2], vec![0.25, value]));
        assert_equals_approx(&got, &expected, epsilon).as_test_outcome().enforce();
    }

    fn drop_unrun() {
        let _check = Check::new("first").name("second");
        let network = || Network::new(&ruda_test::client());
        let _lockstep = Script::new(1).lockstep(network, network);
        assert!(Check::new("empty").try_run().is_err());
    }

    fn time_against(expected: f32) {
        let [got, expected] = [1.0, expected].map(|value| HostData::from_vec([1], vec![value]));
        let validate = || Ok(assert_equals_approx(&got, &expected, 1e-3));
        let mut workload =
            Workload::new("idle", &ruda_test::client(), || (), validate).wall_clock().cold_cache();
        println!("{}", TimeExperiment::default().max_samples(4).measure(&mut workload));
    }

    macro_rules! children {
        ($($name:ident => $body:expr;)*) => {$(
            #[test]
            #[ignore = "run in a child process by the tests of `process`"]
            fn $name() {
                $body
            }
        )*};
    }

    children! {
        right => compare(0.5, 1e-3);
        wrong => compare(0.75, 1e-3);
        loose => compare(0.5, 1.0);
        unrun => drop_unrun();
        times_a_right_kernel => time_against(1.0);
        times_a_wrong_kernel => time_against(2.0);
        refused => TestOutcome::CompileError("needs\n  bf16".into()).enforce();
        draws => print_tensors("x", &[&HostData::from_vec([1], vec![7])], None);
        config => eprintln!("{:?}", Config::current());
        device => [ruda_test::client(), ruda_test::client()].into_iter().for_each(drop);
        bad_argument => drop(super::super::tensor([2]).bernoulli(0, 2).generate_with_f32_host_data());
    }
}

struct Run {
    passed: bool,
    stdout: String,
    stderr: String,
}

fn run_in(directory: &Path, child: &str, variables: &[(&str, &str)], flags: &[&str]) -> Run {
    let mut command = Command::new(std::env::current_exe().unwrap());
    for (name, _) in std::env::vars() {
        if (name.starts_with("RUDA_TEST_") && name != "RUDA_TEST_DEVICE")
            || name.contains("COLOR")
            || name.starts_with("RUST_")
        {
            command.env_remove(name);
        }
    }
    let (_, module) = module_path!().split_once("::").unwrap();
    command.args(["--ignored", "--exact", &format!("{module}::child::{child}")]).args(flags);
    let output = command.current_dir(directory).envs(variables.iter().copied()).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(stdout.contains("running 1 test"), "{stdout}");
    Run { passed: output.status.success(), stdout, stderr }
}

fn run(child: &str, variables: &[(&str, &str)]) -> Run {
    run_in(tempfile::tempdir().unwrap().path(), child, variables, &[])
}

#[test]
fn what_is_dropped_or_has_no_time_says_so_past_the_capture() {
    let notices = |child| {
        let run = run(child, &[("RUDA_TEST_DEVICE", "sim")]);
        assert!(run.passed, "{}", run.stdout);
        let prefix = format!("::{child}: ");
        run.stderr
            .lines()
            .filter_map(|line| Some(line.split_once(&prefix)?.1.to_owned()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        notices("unrun"),
        [
            "a lockstep run: [not-run] it was dropped without `.run()`",
            "check `second`: [not-run] it was dropped without `.run()`",
            "[failure-ignored] check `empty` is invalid, and that was not enforced",
        ]
    );
    let wrong = &notices("times_a_wrong_kernel")[0];
    assert!(
        wrong.starts_with("`idle`: [not-run] it was not timed: Got incorrect results: 1/1"),
        "{wrong}"
    );
    assert!(notices("times_a_right_kernel").is_empty());
}

#[test]
fn a_green_run_that_checked_nothing_says_so_past_the_capture() {
    let refused = run("refused", &[]);
    assert!(refused.passed);
    assert_eq!(
        refused.stderr,
        format!(
            "ruda-test: {}::child::refused: [not-run] the device refused the kernel: needs bf16\n",
            module_path!().split_once("::").unwrap().1
        )
    );
    assert!(!run("refused", &[("RUDA_TEST_POLICY", "STRICT")]).passed);

    let loose = run("loose", &[]);
    assert!(loose.passed && loose.stderr.lines().count() == 1);
    assert!(
        loose.stderr.contains("[zeros-pass] ε=1 is too loose: an all-zero output")
            && loose.stderr.contains(file!())
    );

    let right = run("right", &[]);
    assert!(right.passed && right.stderr.is_empty());
}

#[test]
fn nothing_is_drawn_unless_printing_is_enabled() {
    assert!(!run("wrong", &[]).stdout.contains("==="));
    let shown = |variables| run_in(Path::new("/"), "draws", variables, &["--show-output"]).stdout;
    assert!(!shown(&[]).contains("==="));
    assert!(shown(&[("RUDA_TEST_PRINT", "1")]).contains("=== x shape=[1] ==="));
    assert!(
        !run("draws", &[("RUDA_TEST_PRINT", "1")]).stdout.contains("==="),
        "a drawing goes through the capture"
    );
}

#[test]
fn with_printing_on_the_elements_go_to_stdout_and_the_panic_keeps_the_header() {
    let wrong = run_in(Path::new("/"), "wrong", &[("RUDA_TEST_PRINT", "true")], &["--nocapture"]);
    assert!(
        wrong.stdout.contains("0.250000  0.750000*")
            && wrong.stdout.contains("[1]: got 0.750, expected 0.500"),
        "{}",
        wrong.stdout
    );
    assert!(
        wrong.stderr.contains("1/2 elements mismatched") && !wrong.stderr.contains("got 0.750")
    );
    assert!(wrong.stderr.contains(file!()), "the panic is at the caller's line");
}

#[test]
fn force_fail_shows_the_drawing_of_a_pass() {
    let forced = run("right", &[("RUDA_TEST_PRINT", "1")]);
    assert!(
        !forced.passed
            && forced.stdout.contains("=== diff shape=[2] ===")
            && forced.stdout.contains("failing on purpose")
    );
    assert!(!run("right", &[("RUDA_TEST_PRINT", "1"), ("RUDA_TEST_PRINT_FILTER", ".,.,.")]).passed);
    assert!(run("right", &[("RUDA_TEST_PRINT", "1"), ("RUDA_TEST_PRINT_FORCE_FAIL", "0")]).passed);
}

#[test]
fn cells_are_green_and_red_where_colour_is_on() {
    let colored = run("wrong", &[("RUDA_TEST_PRINT", "1"), ("CLICOLOR_FORCE", "1")]).stdout;
    assert!(
        colored.contains("\x1b[32m0.250000\x1b[0m") && colored.contains("\x1b[31m0.750000*\x1b[0m"),
        "{colored}"
    );
    assert!(
        !run("wrong", &[("RUDA_TEST_PRINT", "1"), ("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")])
            .stdout
            .contains("\x1b[3")
    );
}

#[test]
fn the_nearest_file_above_is_read_and_each_variable_overrides_it() {
    let root = tempfile::tempdir().unwrap();
    let inner = root.path().join("a/b");
    std::fs::create_dir_all(&inner).unwrap();
    std::fs::write(root.path().join("ruda-test.toml"), "not read").unwrap();
    std::fs::write(
        root.path().join("a/ruda-test.toml"),
        "[test]\npolicy = 'strict'\n[print]\nfilter = '3'",
    )
    .unwrap();
    let config = |variables| run_in(&inner, "config", variables, &["--nocapture"]).stderr;

    let from_file = config(&[("RUDA_TEST_POLICY", "")]);
    assert!(from_file.contains("policy: Strict") && from_file.contains("Exact(3)"), "{from_file}");
    let overridden = config(&[
        ("RUDA_TEST_POLICY", "fail_if_run"),
        ("RUDA_TEST_DEVICE", "HIP:2"),
        ("RUDA_TEST_PRINT", "1"),
        ("RUDA_TEST_PRINT_VIEW", "Lines"),
        ("RUDA_TEST_PRINT_FORCE_FAIL", "false"),
        ("RUDA_TEST_PRINT_FAIL_ONLY", "true"),
        ("RUDA_TEST_PRINT_SHOW_EXPECTED", "TRUE"),
        ("RUDA_TEST_PRINT_HEX", "1"),
        ("RUDA_TEST_PRINT_CHAIN", "1"),
        ("RUDA_TEST_PRINT_FILTER", ""),
    ]);
    let expected = "policy: FailIfRun, device: Hip(2), print: PrintConfig { enabled: true, view: Lines, force_fail: false, \
        fail_only: true, show_expected: true, hex: true, chain: true, filter: TensorFilter([]) }";
    assert!(overridden.contains(expected), "{overridden}");
    assert!(
        config(&[("RUDA_TEST_PRINT_VIEW", "grid")])
            .contains("RUDA_TEST_PRINT_VIEW: `grid` is not valid; choose table or lines")
    );
}

#[test]
fn the_device_is_named_once() {
    let stderr = run("device", &[]).stderr;
    assert_eq!(
        stderr.matches(&format!("ruda-test: device {} (", Config::current().device)).count(),
        1,
        "{stderr}"
    );
}

#[test]
fn a_missing_device_fails_in_two_lines_and_no_other_is_used() {
    for name in ["cuda:99", "hip:99", "wgpu:99"] {
        let device: DeviceName = name.parse().unwrap();
        let message = ruda_test::client_for(&device).err().unwrap().to_string();
        assert!(message.lines().count() <= 2 && message.contains(name), "{message}");
        assert_eq!(message.contains("--features runtime/"), !device.is_enabled());

        let run = run("device", &[("RUDA_TEST_DEVICE", name)]);
        assert!(
            !run.passed
                && run.stdout.contains(&message)
                && !run.stderr.contains("ruda-test: device"),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_bad_argument_panics_at_the_callers_line() {
    let stdout = run("bad_argument", &[]).stdout;
    assert!(stdout.contains(&format!("panicked at {}:", file!())), "{stdout}");
}
