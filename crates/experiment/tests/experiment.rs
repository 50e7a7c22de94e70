//! Oracles, the runner, shrinking and crossovers.

use ruda_test_experiment::ExecutionOutcome::{Failed, Unsupported, Value};
use ruda_test_experiment::Label::{A, B, Unknown};
use ruda_test_experiment::ValidationStatus::{Invalid, Valid};
use ruda_test_experiment::*;

const STEP: Step = Step { implementation: "mine", number: 0, scale: "small" };

fn halving() -> Shrinker<'static, u32> {
    Shrinker::new(|&n: &u32| if n > 1 { vec![n / 2, n - 1] } else { vec![] }, u32::to_string)
}

#[test]
fn sixty_four_shrinks_to_five() {
    let mut tried = Vec::new();
    let (smallest, trail) = shrink(64, &halving(), |&n| {
        tried.push(n);
        n >= 5
    });
    assert_eq!((smallest, trail.join(" ")), (5, "32 16 8 7 6 5".into()));
    assert!(!tried.contains(&64));
}

#[test]
fn the_cap_counts_candidates_tried() {
    assert_eq!(shrink(64, &halving().max_steps(4), |&n| n >= 5).0, 8);
    assert_eq!(shrink(64, &halving().max_steps(0), |_| unreachable!()), (64, vec![]));
    let by_one = Shrinker::new(|n: &u32| vec![n - 1], u32::to_string);
    assert_eq!(shrink(1000, &by_one, |_| true).0, 872);
}

#[test]
fn an_equal_oracle_judges_values_and_nothing_else() {
    let root = |x: &f64| if *x < 0.0 { Unsupported("negative".into()) } else { Value(x.sqrt()) };
    let oracle =
        ReferenceOracle::equal("root", root, |expected, actual| (expected - actual).abs() <= 1e-12);
    let judge = |input, actual| validate_reference(&oracle, STEP, &input, (), &actual);

    #[allow(clippy::approx_constant)]
    let (validation, next) = judge(2.0, Value(1.4142135623731));
    let Validation { oracle, implementation, step, scale, status, expected, .. } = validation;
    assert_eq!((&*oracle, &*implementation, step, &*scale), ("root", "mine", 0, "small"));
    assert_eq!((status, expected.as_deref(), next), (Valid, Some("<expected>"), None));
    assert_eq!(judge(2.0, Value(1.5)).0.status, Invalid("value mismatch".into()));
    for (input, actual) in
        [(2.0, Failed("no".into())), (-1.0, Value(1.0)), (-1.0, Unsupported("negative".into()))]
    {
        assert_eq!(judge(input, actual).0.status, Invalid("outcome mismatch".into()));
    }
}

/// Expects running sums of the input, and ends once they pass 100.
fn running_sum() -> ReferenceOracle<'static, u32, u32, u32> {
    let expect = |input: &u32, _, sum: u32| {
        (Value(sum + input), (sum + input <= 100).then_some(sum + input))
    };
    let judge = |_: &u32, expected: &_, actual: &_| {
        if expected == actual { Valid } else { Invalid("differs".to_owned()) }
    };
    ReferenceOracle::new("sum", 0, expect, judge).with_sequence_length(3).with_text(u32::to_string)
}

fn summing(id: &str, cap: u32) -> Implementation<'static, u32, u32> {
    Implementation::stateful(id, 0, move |input, _, sum: &mut u32| {
        *sum = cap.min(*sum + input);
        Value(*sum)
    })
}

fn agreeing() -> RelationalOracle<'static, u32, u32> {
    RelationalOracle::new(
        "agree",
        |_, left, right| if left == right { Valid } else { Invalid("apart".into()) },
    )
}

#[test]
fn a_sequence_has_the_case_s_length_or_the_oracle_s_and_ends_with_its_context() {
    let runner =
        Runner::new(OracleSpec::Reference(running_sum())).implementation(summing("right", 1000));
    let cases = [
        Case::new(1),
        Case::new(1).with_sequence_length(5),
        Case::new(60).with_sequence_length(5).with_scale(60),
    ];
    let report = runner.run(cases);
    assert_eq!(report.cases.iter().map(Vec::len).collect::<Vec<_>>(), [3, 5, 2]);
    let last = &report.cases[2][1];
    assert_eq!((last.step, &*last.scale, last.expected.as_deref()), (1, "60", Some("120")));
    assert_eq!(report.failures, []);
}

#[test]
fn a_relation_charges_the_right_hand_side() {
    let runner = Runner::new(OracleSpec::<_, _>::Relational(agreeing()));
    let report = runner
        .implementation(summing("wrong", 1))
        .implementation(summing("right", 99))
        .run([Case::new(2)]);
    assert_eq!(report.cases[0].len(), 1);
    assert_eq!(report.failures[0].validation.implementation, "right");
}

#[test]
fn both_oracles_are_reported_and_shrunk_by_themselves() {
    let runner = Runner::new(OracleSpec::ReferenceAndRelational(running_sum(), agreeing()))
        .implementation(summing("first", 30))
        .implementation(summing("second", 12))
        .shrinker(halving());
    let failures = runner.run([Case::new(20)]).failures;
    let found: Vec<_> = failures
        .iter()
        .map(|each| {
            (
                &*each.validation.oracle,
                &*each.validation.implementation,
                each.input,
                each.validation.step,
            )
        })
        .collect();
    assert_eq!(
        found,
        [("sum", "second", 5, 2), ("agree", "second", 5, 2), ("sum", "first", 11, 2)]
    );
    assert!(failures.iter().all(|failure| failure.original == 20 && !failure.capped));

    let report = runner.stop_at_first_failure().run([1, 20, 30].map(Case::new));
    assert_eq!((report.cases.len(), report.failures.len()), (2, 1));
}

#[test]
fn a_panic_is_a_failure_and_shrinking_can_keep_its_kind() {
    let run = |&n: &u32| if n >= 9 { panic!("too large") } else { Value(0) };
    let runner = || {
        let oracle = ReferenceOracle::equal("same", |&n: &u32| Value(n), PartialEq::eq);
        Runner::new(OracleSpec::Reference(oracle))
            .implementation(Implementation::new("mine", run))
            .shrinker(halving())
    };
    assert_eq!(runner().run([Case::new(64)]).failures[0].input, 1);
    assert_eq!(runner().same_failure(PartialEq::eq).run([Case::new(64)]).failures[0].input, 9);
    assert!(runner().shrinker(halving().max_steps(2)).run([Case::new(64)]).failures[0].capped);

    let Failed(message) = ExecutionOutcome::catch(|| run(&9)) else { panic!("it did not fail") };
    assert!(message.starts_with("panicked at ") && message.ends_with(": too large"), "{message}");
}

#[test]
#[should_panic(expected = "need 2 or more implementations, but there are 1")]
fn a_relation_with_one_side_is_no_pass() {
    Runner::new(OracleSpec::<_, _>::Relational(agreeing()))
        .implementation(summing("alone", 9))
        .run([Case::new(1)]);
}

#[test]
fn labels_include_their_threshold() {
    assert_eq!(
        [-3.0, -2.9, 2.9, 3.0, f64::NAN].map(|r| comparator_label(r, 3.0)),
        [A, Unknown, Unknown, B, Unknown]
    );
}

#[test]
fn crossovers() {
    use CrossoverResult::*;
    let domain = ScaleDomain::new([16, 64, 256, 1024]);
    let labels = [-12.0, -4.0, 6.0, 15.0].map(|difference| comparator_label(difference, 3.0));
    let found = crossover_from_labels(&domain, &labels);
    assert_eq!(found, Found { below: 64, at_or_above: 256, labels: vec![A, A, B, B] });
    assert_eq!(found.reason(), "piecewise-confirmed");

    let result = |labels: &[Label]| {
        let result = crossover_from_labels(&domain, labels);
        assert_eq!(result.labels(), labels);
        (result.reason(), result)
    };
    assert!(matches!(result(&[]), ("label/domain length mismatch", Inconclusive { .. })));
    assert!(matches!(result(&[A, B]), ("label/domain length mismatch", Inconclusive { .. })));
    assert!(matches!(
        result(&[A, A, Unknown, B]),
        ("no stable label transition", NoCrossover { .. })
    ));
    assert!(matches!(result(&[A, B, A, A]), (_, NonMonotonic { .. })));
    assert!(matches!(crossover_from_labels(&ScaleDomain::new([0; 0]), &[]), Inconclusive { .. }));
}

#[test]
fn a_domain_keeps_its_order_and_knows_which_end_is_below() {
    let domain = ScaleDomain::with(
        [(8, 8), (2, 4)],
        |a, b| (a.0 * a.1).cmp(&(b.0 * b.1)),
        |(m, n)| format!("{m}×{n}"),
    );
    assert_eq!(domain.text(&domain.scales()[0]), "8×8");
    let result = crossover_from_labels(&domain, &[A, B]);
    assert!(matches!(result, CrossoverResult::Found { below: (2, 4), at_or_above: (8, 8), .. }));
}
