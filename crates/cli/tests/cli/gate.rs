//! A green run that checked less than it seems to: what it prints, and what the report makes of it.

use insta::assert_snapshot;
use ruda_test::HostData;

use crate::Place;

/// The lines that ruda-test itself printed, but for those that name a device.
fn notices(text: &str) -> Vec<&str> {
    let own = text.lines().filter_map(|line| Some(line.split_once("ruda-test: ")?.1));
    own.filter(|line| !line.starts_with("device ")).collect()
}

#[test]
fn the_gate_fails_on_a_caught_failure_and_on_a_check_that_never_ran() {
    let good = Place::new();
    assert_eq!(notices(&good.tests(&["good"], &[]).text), [""; 0]);
    good.ruda(0, "report records --require-checked");
    for (test, line) in [
        ("caught", "caught: cli::suite::caught_failure on sim:nvidia"),
        ("unread_overrun", "caught: cli::suite::unread_overrun on sim:nvidia"),
        ("unread_comparison", "caught: cli::suite::unread_comparison on host"),
        ("half_needs", "never ran: check `softmax` of cli::suite::half_needs_clusters"),
        ("half_dropped", "never ran: check `softmax` of cli::suite::half_dropped"),
    ] {
        let place = Place::new();
        assert_eq!(place.tests(&[test], &[]).status, 0);
        place.ruda(0, "report records --require-run --require-pass");
        let report = place.ruda(1, "report records --require-checked");
        assert!(report.contains(line), "{report}");
    }
    for test in ["bad_row", "idle_refused"] {
        let place = Place::new();
        place.tests(&[test], &[]);
        place.ruda(1, "report records --require-checked");
    }
}

#[test]
fn a_test_that_never_looks_gets_a_line() {
    let ran = Place::new()
        .tests(&["unread"], &[("RUST_TEST_THREADS", "1"), ("RUDA_TEST_SAVE_RECORDS", "")]);
    let [comparison, rest @ ..] = &notices(&ran.text)[..] else { panic!("{}", ran.text) };
    assert!(ran.status == 0 && comparison.ends_with(" failed, and that was not enforced"));
    assert_snapshot!(rest.join("\n"), @"
    suite::unread_error: [failure-ignored] a launch had the finding `[out-of-bounds]`, and the test was only given it as an error
    suite::unread_overrun: [failure-ignored] a launch failed, and nothing read its buffers: [out-of-bounds] in `double`: read of x[2], which has 2 elements
    suite::unread_result: [output-unjudged] it launched a kernel and read nothing back
    suite::unread_with_no_cubes: [not-run] no kernel ran, and the output `y` was never read
    suite::unread_with_no_shader: [failure-ignored] it got no result after this error: `main`: error: no definition in scope for identifier: `one` ┌─ wgsl:1:110 │ 1 │ @group(0) @binding(0) var<storage, read_write> y: array<u32>; @compute @workgroup_size(1) fn main() { y[0] = one; } │ ^^...; [not-run] no kernel ran, and the output `y` was never read
    ");
}

#[test]
fn a_variable_that_weakens_a_run_is_announced_once_and_reported() {
    let replay = "softmax v1 device=sim:nvidia seed=0 rows=1 cols=2 dtype=f32";
    let variables = [
        ("RUDA_TEST_POLICY", "fail-if-run"),
        ("RUDA_TEST_SIM_ALLOW", "race"),
        ("RUDA_TEST_SHARD", "1/8"),
        ("RUDA_TEST_REPLAY", replay),
        ("RUDA_TEST_CHECK_CASES", "8"),
    ];
    let announced = variables.map(|(name, value)| {
        let place = Place::new();
        let text = place.tests(&["good_softmax", "good_one"], &[(name, value)]).text;
        let lines: Vec<_> =
            notices(&text).into_iter().filter(|line| line.starts_with(name)).collect();
        let weakened = format!("weakened: 2 tests ran with {name}={value}");
        assert!(place.ruda(0, "report records").contains(&weakened), "{name}");
        assert!(
            std::fs::read_to_string(place.path("ruda-test-report.html"))
                .unwrap()
                .contains(&weakened)
        );
        lines.join("\n")
    });
    assert_snapshot!(announced.join("\n"), @r"
    RUDA_TEST_POLICY=fail-if-run is set, so wrong values pass
    RUDA_TEST_SIM_ALLOW=race is set, so those findings fail no launch
    RUDA_TEST_SHARD=1/8 is set, so each check runs only in part
    RUDA_TEST_REPLAY=softmax v1 device=sim:nvidia seed=0 rows=1 cols=2 dtype=f32 is set, so that check runs one case, and no result is recorded
    RUDA_TEST_CHECK_CASES=8 is set, so each check's own budget is replaced
    ");

    let place = Place::new();
    let harmless =
        [("RUDA_TEST_POLICY", "correct"), ("RUDA_TEST_SIM_ALLOW", ""), ("RUDA_TEST_SHARD", "1/1")];
    assert_eq!(notices(&place.tests(&["good_one"], &harmless).text), [""; 0]);
    std::fs::write(place.path("ruda-test.toml"), "[test]\npolicy = 'strict'").unwrap();
    assert!(place.tests(&["good_one"], &harmless).text.contains("so refused kernels pass"));

    std::fs::write(place.path("ruda-test.toml"), "[notices]\ndeny = ['not-run']").unwrap();
    let denying = |codes| {
        notices(&place.tests(&["good_one"], &[("RUDA_TEST_NOTICES_DENY", codes)]).text).concat()
    };
    assert!(denying("few-samples").contains("so notices that the file denies fail no test"));
    assert_eq!(denying("unreached"), "");
}

#[test]
fn a_profile_that_is_named_is_swept_alone() {
    for (device, swept) in [("sim", "sim:nvidia, sim:amd\n"), ("sim:nvidia", "sim:nvidia\n")] {
        let ran = Place::new()
            .tests(&["good_cmma"], &[("RUDA_TEST_DEVICE", device), ("RUST_TEST_NOCAPTURE", "1")]);
        assert!(ran.text.contains(&format!("cases passed on {swept}")), "{}", ran.text);
    }
}

#[test]
fn two_inputs_of_one_name_are_both_saved() {
    let place = Place::new();
    place.tests(&["twice_named"], &[("RUDA_TEST_SAVE_TENSORS", "failed")]);
    let inputs = HostData::load_all(place.path("failed/cli.suite.twice_named/inputs.safetensors"));
    assert_eq!(Vec::from_iter(inputs.unwrap().into_keys()), ["x", "x.2"]);
}
