//! Runs the suites on each profile, and accounts for every test. Many would pass on a
//! runtime that executes nothing, so a pass alone says little.

use std::collections::{BTreeMap, HashSet};
use std::process::Command;

use crate::known::{EXPECTED_FAILURES, FAULTS, Known, NO_LAUNCH, NO_LAUNCH_ON, Remedy};
use crate::runtime::{ACTIVITY, ALLOW, PLANE_SIZE, PROFILE};

struct Run {
    passed: Vec<String>,
    failed: Vec<String>,
    ignored: usize,
    launched: HashSet<String>,
    output: String,
}

/// Runs this binary again, one test at a time so that each launch has one owner.
fn run(
    profile: &str,
    arguments: &[impl AsRef<std::ffi::OsStr>],
    setting: Option<(&str, String)>,
) -> Run {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args(arguments)
        .args(["--test-threads=1", "--color=never", "--format=pretty"])
        .env(PROFILE, profile)
        .env_remove("RUST_TEST_NOCAPTURE");
    let result = child.env("RUST_BACKTRACE", "0").envs(setting).output().unwrap();
    let output = String::from_utf8(result.stdout).unwrap();
    assert!(output.contains("\ntest result: "), "the suite ended early:\n{output}");

    // A kernel's own output can stand between a test's name and its result.
    let results = output.split("\ntest ").filter_map(|entry| entry.split_once(" ... "));
    let with = |ending: &str| -> Vec<String> {
        let ends = |rest: &str| rest.lines().any(|line| line.starts_with(ending));
        let name = |name: &str| name.trim_end_matches(" - should panic").to_owned();
        results
            .clone()
            .filter(|(_, rest)| ends(rest.split("\n\n").next().unwrap()))
            .map(|(test, _)| name(test))
            .collect()
    };
    let (passed, failed, ignored) = (with("ok"), with("FAILED"), with("ignored").len());

    let (mut launched, mut so_far) = (HashSet::new(), 0);
    for line in String::from_utf8(result.stderr).unwrap().lines() {
        if let [ACTIVITY, test, launches] = line.split(' ').collect::<Vec<_>>()[..] {
            let before = std::mem::replace(&mut so_far, launches.parse::<u64>().unwrap());
            launched.extend((so_far > before).then(|| test.to_owned()));
        }
    }
    Run { passed, failed, ignored, launched, output }
}

/// A part that ends in a space must end the name.
fn holds_any(test: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| format!("{test} ").contains(part))
}

/// Takes a known entry's tests out of `failed`, once they have failed for its reason alone.
fn explain(profile: &str, known: &Known, suite: &mut Run) -> usize {
    assert!(
        !suite.passed.iter().any(|test| holds_any(test, known.tests)),
        "{:?} now pass",
        known.tests
    );
    let tests: Vec<String> =
        suite.failed.extract_if(.., |test| holds_any(test, known.tests)).collect();
    assert!(!tests.is_empty(), "{:?} name no test", known.tests);
    let setting = match known.remedy {
        Remedy::Allow(kinds) => (ALLOW, kinds.iter().map(|kind| format!("{kind},")).collect()),
        Remedy::PlanesOf32 => (PLANE_SIZE, "32".into()),
        Remedy::None => {
            let output = run(profile, &tests, None).output;
            assert_eq!(
                output.matches("does not support the type").count(),
                tests.len(),
                "{output}"
            );
            return tests.len();
        }
    };
    let again = run(profile, &[&tests[..], &["--exact".into()]].concat(), Some(setting));
    assert!(
        again.passed.len() == tests.len() && again.launched.len() == tests.len(),
        "{}",
        again.output
    );
    tests.len()
}

fn report(profile: &str, arguments: &[&str]) {
    let mut suite = run(profile, &[&["suite::"], arguments].concat(), None);
    let (launched, idle): (Vec<_>, Vec<_>) =
        suite.passed.iter().cloned().partition(|test| suite.launched.contains(test));
    let mut lines = vec![
        format!("sim:{profile}"),
        format!("{:4} launched a kernel and passed", launched.len()),
    ];

    for (title, entries) in
        [("with a fault allowed", FAULTS), ("expected to fail", EXPECTED_FAILURES)]
    {
        for known in entries.iter().filter(|known| known.profiles.contains(&profile)) {
            let count = explain(profile, known, &mut suite);
            lines.push(format!("{count:4} {title}, {}: {}", known.tests[0].trim(), known.why));
        }
    }
    assert!(suite.failed.is_empty(), "{:?} failed:\n{}", suite.failed, suite.output);

    let own = NO_LAUNCH_ON
        .iter()
        .filter(|(name, ..)| *name == profile)
        .map(|&(_, feature, parts)| (feature, parts));
    let reasons: Vec<_> = NO_LAUNCH.iter().copied().chain(own).collect();
    let mut counts = BTreeMap::new();
    for test in idle {
        let reason = reasons.iter().find(|(_, parts)| holds_any(&test, parts));
        *counts
            .entry(reason.unwrap_or_else(|| panic!("{test} launched nothing")).0)
            .or_insert(0) += 1;
    }
    lines.extend(
        counts.iter().map(|(reason, count)| format!("{count:4} launched nothing: {reason}")),
    );
    lines.push(format!("{:4} ignored by the suites themselves", suite.ignored));
    println!("{}", lines.join("\n"));
    assert!(launched.len() >= 150, "the suites did not run");
}

const DEFAULT_TYPES: &[&str] = &["--skip", "8_ty::", "--skip", "16_ty::", "--skip", "64_ty::"];

#[test]
fn nvidia() {
    report("nvidia", &[]);
}

/// Each launch also runs as CubeCL's PTX. A test in which the two differ must have a known reason.
#[cfg(feature = "cuda")]
#[test]
fn ptx() {
    use crate::known::{DEPARTURES, Departure};
    use crate::runtime::PTX_ALONE;

    const TARGET: &str = "sm_80";
    // These do not pass from their IR.
    let faulty = FAULTS
        .iter()
        .chain(&EXPECTED_FAILURES)
        .filter(|it| it.profiles.contains(&"nvidia"))
        .flat_map(|it| it.tests);
    let skipped = faulty.flat_map(|test| ["--skip", test]);
    let mut suite = run(TARGET, &Vec::from_iter(["suite::"].into_iter().chain(skipped)), None);
    let same = suite.passed.iter().filter(|test| suite.launched.contains(*test)).count();
    println!("CubeCL's PTX for {TARGET}\n{same:4} left the same bytes");
    for Departure { tests: part, message, passes_alone, why } in DEPARTURES {
        let says_it = |test: &str| {
            let (_, own) = suite.output.split_once(&format!("---- {test} stdout ----")).unwrap();
            own.split("\n---- ").next().unwrap().contains(message)
        };
        let tests = Vec::from_iter(
            suite.failed.extract_if(.., |test| test.contains(part) && says_it(test)),
        );
        assert!(!tests.is_empty(), "no test with `{part}` fails with `{message}`");
        println!("{:4} {why}", tests.len());
        if passes_alone {
            let again = run(
                TARGET,
                &[&tests[..], &["--exact".into()]].concat(),
                Some((PTX_ALONE, TARGET.into())),
            );
            assert!(
                again.passed.len() == tests.len() && again.launched.len() == tests.len(),
                "{}",
                again.output
            );
        }
    }
    assert!(suite.failed.is_empty() && same >= 150, "{:?} failed:\n{}", suite.failed, suite.output);
}

#[test]
fn amd() {
    report("amd", DEFAULT_TYPES);
}

#[test]
fn webgpu() {
    report("webgpu", DEFAULT_TYPES);
}
