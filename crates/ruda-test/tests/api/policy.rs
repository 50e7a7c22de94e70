//! Outcomes of launches, and every cell of the policy table.

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::{
    Config, Policy, Refused, TestDecision, TestOutcome, TestTensor, ValidationResult,
    assert_equals_approx, capture_launch,
};

use super::{panic_of, tensor};

fn config(policy: Policy, enabled: bool, force_fail: bool) -> Config {
    let mut config = Config::current();
    (config.policy, config.print.enabled, config.print.force_fail) = (policy, enabled, force_fail);
    config
}

/// Passed, wrong values, compile error, error.
fn outcomes() -> [TestOutcome; 4] {
    [
        ValidationResult::Pass.as_test_outcome(),
        ValidationResult::Fail("rows do not sum to 1".into()).as_test_outcome(),
        TestOutcome::CompileError("no bf16".into()),
        ValidationResult::Error("the device was lost".into()).as_test_outcome(),
    ]
}

#[test]
fn every_cell_of_the_table() {
    let table = [
        (Policy::Correct, [true, false, true, false], [false; 4]),
        (Policy::Strict, [true, false, false, false], [false; 4]),
        (Policy::FailIfRun, [false, true, true, false], [false, true, true, false]),
    ];
    for (policy, plain, forced) in table {
        for (enabled, force_fail, accepted) in [
            (false, true, plain),
            (false, false, plain),
            (true, false, plain),
            (true, true, forced),
        ] {
            let config = config(policy, enabled, force_fail);
            for (outcome, accepted) in outcomes().into_iter().zip(accepted) {
                match outcome.decide(&config) {
                    TestDecision::Accept => {
                        assert!(accepted, "{outcome:?} under {config:?}");
                        // An accepted compile error writes to stderr, which `process` tests.
                        if matches!(outcome, TestOutcome::Validated(_)) {
                            config.scope(|| outcome.enforce());
                        }
                    }
                    TestDecision::Reject(message) => {
                        assert!(!accepted, "{outcome:?} under {config:?}");
                        assert_eq!(
                            config.scope(|| panic_of(|| outcome.enforce())),
                            format!("Test failed: {message}")
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn each_rejection_says_why() {
    let [passed, wrong, refused, error] = outcomes();
    let (strict, forced) =
        (config(Policy::Strict, false, true), config(Policy::Correct, true, true));
    let decisions = [
        passed.decide(&config(Policy::FailIfRun, false, true)),
        passed.decide(&forced),
        wrong.decide(&strict),
        refused.decide(&strict),
        refused.decide(&forced),
        error.decide(&strict),
    ];
    assert_snapshot!(decisions.map(|decision| format!("{decision:?}")).join("\n"), @r#"
    Reject("the kernel ran and passed, which the policy `fail-if-run` rejects")
    Reject("the values are right; failing on purpose so that the output is shown, because printing is enabled with `force-fail`; set RUDA_TEST_PRINT_FORCE_FAIL=false to stop this")
    Reject("Got incorrect results: rows do not sum to 1")
    Reject("the device refused the kernel, which the policy `strict` rejects: no bf16")
    Reject("the device refused the kernel (no bf16); failing on purpose so that the output is shown, because printing is enabled with `force-fail`; set RUDA_TEST_PRINT_FORCE_FAIL=false to stop this")
    Reject("the device was lost")
    "#);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Behaviour {
    Runs,
    Skips,
    Invalid,
    Panics,
}

fn expand_or_panic(behaviour: Behaviour) -> bool {
    assert_ne!(behaviour, Behaviour::Panics, "a bug at compile time");
    behaviour == Behaviour::Invalid
}

#[cube(launch)]
fn kernel(y: &mut Tensor<f32>, #[comptime] behaviour: Behaviour) {
    if comptime!(expand_or_panic(behaviour)) {
        push_validation_error(comptime!("needs a feature".to_string()));
    }
    if comptime!(behaviour != Behaviour::Skips) {
        y[0] = 1.0;
    }
}

fn outcome_of<R: ruda_test::LaunchReturn>(launch: impl FnOnce(&TestTensor) -> R) -> TestOutcome {
    let y = tensor([1]).name("y").output().generate_test_tensor();
    capture_launch(&ruda_test::client(), &[&y.handle], || launch(&y)).validate(|| {
        Ok(assert_equals_approx(&y.read()?, &ruda_test::HostData::from_vec([1], vec![1.0]), 0))
    })
}

fn launch(y: &TestTensor, behaviour: Behaviour) {
    kernel::launch(
        &ruda_test::client(),
        CubeCount::new_single(),
        CubeDim::new_single(),
        y.arg(),
        behaviour,
    );
}

fn is_error(outcome: &TestOutcome, words: &str) -> bool {
    matches!(outcome, TestOutcome::Validated(ValidationResult::Error(error)) if error.to_string().contains(words))
}

#[test]
fn only_a_refusal_is_a_compile_error() {
    assert_eq!(outcome_of(|y| launch(y, Behaviour::Runs)), ValidationResult::Pass.into());
    assert!(matches!(
        outcome_of(|y| launch(y, Behaviour::Skips)),
        TestOutcome::Validated(ValidationResult::Fail(_))
    ));
    let invalid = outcome_of(|y| launch(y, Behaviour::Invalid));
    assert!(
        matches!(&invalid, TestOutcome::CompileError(reason) if reason.contains("needs a feature")),
        "{invalid:?}"
    );
    let panicked = outcome_of(|y| launch(y, Behaviour::Panics));
    assert!(is_error(&panicked, "a bug at compile time"), "{panicked:?}");
}

#[test]
fn a_launchers_error_fails_unless_it_is_marked_as_a_refusal() {
    assert!(is_error(&outcome_of(|_| Err::<(), _>("bad axis")), "bad axis"));
    assert_eq!(
        outcome_of(|_| Err::<(), _>(Refused::new("no planes"))),
        TestOutcome::CompileError("no planes".into())
    );
    let gave_up = outcome_of(|y| {
        launch(y, Behaviour::Panics);
        Err::<(), _>(Refused::new("no planes"))
    });
    assert!(is_error(&gave_up, "a bug at compile time"));
    assert!(
        panic_of(|| capture_launch(&ruda_test::client(), &[], || ()))
            .contains("`outputs` is empty")
    );
}

#[test]
fn one_threads_error_or_config_never_reaches_another() {
    std::thread::scope(|threads| {
        for (behaviour, policy) in
            [(Behaviour::Runs, Policy::Strict), (Behaviour::Invalid, Policy::FailIfRun)].repeat(3)
        {
            threads.spawn(move || {
                config(policy, false, true).scope(|| {
                    for _ in 0..5 {
                        assert_eq!(
                            outcome_of(|y| launch(y, behaviour)).decide(&Config::current()),
                            TestDecision::Accept
                        );
                    }
                })
            });
        }
    });
}
