//! Findings that a check allows, and devices on which it is known to fail.

use ruda_test::Check;
use ruda_test::check::FailureKind;
use ruda_test::sim::{Allowance, FindingKind};
use ruda_test_kernels::faulty::Twin::Faulty;
use ruda_test_kernels::faulty::memory;

use crate::{NEVER, error, failure, launch_negate, negation, outcome, unsaved};

#[test]
fn a_check_allows_one_finding_for_itself_alone() {
    let check = || memory::no_guard(Faulty).cases(20);
    let kind = FindingKind::OutOfBounds;
    let summary = outcome(check().allow(kind, "wgpu drops such writes")).unwrap();
    assert!(
        summary.to_string().contains("allowed: [out-of-bounds], because wgpu drops such writes")
    );
    assert_eq!(failure(check()).kind, FailureKind::Finding(kind));
    assert_eq!(
        failure(check().allow(FindingKind::Race, "another")).kind,
        FailureKind::Finding(kind)
    );
    assert!(error(check().allow(kind, " ")).contains("a reason"));
}

#[test]
fn the_settings_allow_one_finding_in_one_kernel() {
    let passes = |kind, kernel| {
        let mut config = unsaved();
        config.sim.allowances.push(Allowance::new(kind, kernel, "it is known"));
        config.scope(|| memory::no_guard(Faulty).cases(20).try_run()).is_ok()
    };
    let text = failure(memory::no_guard(Faulty)).to_string();
    let kernel = text.split_once("] in `").unwrap().1.split_once('`').unwrap().0;
    assert!(passes(FindingKind::OutOfBounds, kernel));
    assert!(!passes(FindingKind::Race, kernel) && !passes(FindingKind::OutOfBounds, "another"));
}

/// It is wrong from element 5 on, on the devices whose names end so.
fn wrong_on(ending: &'static str) -> Check<'static> {
    negation(NEVER).kernel(move |client, t| {
        launch_negate(
            client,
            t,
            if client.properties().identity.name.ends_with(ending) { 5 } else { NEVER },
        )
    })
}

#[test]
fn a_known_failure_must_fail_there_and_pass_elsewhere() {
    let summary = outcome(wrong_on("amd").known_failure("sim:amd", "issue 12")).unwrap();
    assert_eq!(
        (summary.ran, &summary.devices[..]),
        (60, &["sim:nvidia".into(), "sim:webgpu".into()][..])
    );
    assert_eq!(
        (summary.known_failures[0].kind, summary.known_failures[0].dims[0].1),
        (FailureKind::WrongValues, 6)
    );

    let mended = error(wrong_on("none").known_failure("sim:amd", "issue 12"));
    assert_eq!(
        mended,
        "check `negate` is known to fail on sim:amd (issue 12), but 60 cases passed there; remove its `.known_failure(..)`"
    );
    assert!(error(wrong_on("").known_failure("sim:amd", "issue 12")).contains("on sim:nvidia"));
    assert!(error(wrong_on("amd").known_failure("cuda", "elsewhere")).contains("on sim:amd"));
    assert_eq!(
        outcome(wrong_on("").known_failure("sim", "everywhere")).unwrap().known_failures.len(),
        3
    );
}

#[test]
fn a_mistake_in_the_test_is_no_known_failure() {
    let broken = negation(NEVER).reference(|t| t["z"].clone()).known_failure("sim", "it fails");
    let misspelt = negation(NEVER).kernel(|_, t| drop(t.arg("z"))).known_failure("sim", "it fails");
    assert!(error(misspelt).contains("the launcher panicked"));
    assert!(
        error(wrong_on("nvidia").known_failure("sim", "all")).contains("known to fail on sim:amd")
    );
    assert!(error(broken).contains("the reference panicked"));
    assert!(
        error(wrong_on("amd").known_failure("amd", "misnamed")).contains("`amd` is not a device")
    );
}
