//! Sizes that constraints hide, sizes that are asked for by name, and limits.

use std::cell::RefCell;
use std::collections::BTreeSet;

use insta::assert_snapshot;
use ruda_test::check::{CheckError, Params};
use ruda_test::sim::{self, Profile};
use ruda_test::{Check, DataKind, Layouts, Operand, Refused, Sizes, reference};
use ruda_test_kernels::checks;

use crate::{NEVER, error, failure, launch_negate, negation, outcome};

#[test]
fn a_range_is_searched_for_sizes_that_fit_a_constraint() {
    let check = |wrong_from| {
        negation(wrong_from).dim("n", 24..=500).constraint(|case| case.dim("n") % 24 == 0)
    };
    assert_eq!(failure(check(24)).dims[0].1, 48);
    assert_eq!(failure(check(300)).dims[0].1, 312);
    assert!(!outcome(check(NEVER)).unwrap().to_string().contains("every case has"));
}

#[test]
fn dims_that_constrain_each_other_are_searched_too() {
    let constraints: [fn(&Params) -> bool; 4] = [
        |case| case.dim("n") % 24 == 0 && case.dim("m") % 20 == 0,
        |case| case.dim("n") == 7 * case.dim("m") + 40,
        |case| case.dim("n") + case.dim("m") == 333,
        |case| case.dim("n") % 35 == 0,
    ];
    for (number, constraint) in constraints.into_iter().enumerate() {
        let sizes = RefCell::new(BTreeSet::new());
        let check = negation(NEVER).dim("n", 1..=500).dim("m", 1..=300).constraint(constraint);
        let summary = outcome(check.kernel(|client, t| {
            sizes.borrow_mut().insert(t.dim("n"));
            launch_negate(client, t, NEVER)
        }));
        assert!(summary.unwrap().ran == 60 && sizes.borrow().len() >= 10, "{number}: {sizes:?}");
    }
}

/// The `[n, m, k]` of each case of a check with two more dims.
fn launched(n: Sizes, constraint: fn(&Params) -> bool) -> BTreeSet<[usize; 3]> {
    let sizes = RefCell::new(BTreeSet::new());
    let check = negation(NEVER).dim("n", n).dim("m", 1..=200).dim("k", 1..=200).cases(4);
    outcome(check.constraint(constraint).kernel(|client, t| {
        sizes.borrow_mut().insert(["n", "m", "k"].map(|name| t.dim(name)));
        launch_negate(client, t, NEVER)
    }))
    .unwrap();
    sizes.into_inner()
}

#[test]
fn a_large_size_is_paired_with_the_smallest_that_fit() {
    let large = |constraint| {
        let all = launched(Sizes::up_to(9).large_sizes([5000]), constraint);
        Vec::from_iter(all.into_iter().filter(|sizes| sizes[0] == 5000))
    };
    assert_eq!(large(|case| case.dim("m") % 16 == 0 && case.dim("k") % 16 == 0), [[5000, 16, 16]]);
    assert_eq!(
        large(|case| case.dim("m") % 24 == 0 && case.dim("k") == case.dim("m")),
        [[5000, 24, 24]]
    );
}

#[test]
fn each_dense_size_runs_where_the_dims_must_be_equal() {
    let all = launched(Sizes::up_to(90).dense(), |case| {
        case.dim("n") == case.dim("m") && case.dim("m") == case.dim("k")
    });
    assert_eq!(all, (1..=90).map(|size| [size; 3]).collect());
}

#[test]
fn a_range_whose_upper_half_has_no_case_says_why() {
    let missed = |check: Check| outcome(check.dim("n", 1..=100)).unwrap().missed.join("; ");
    let wide = |elements: &str| {
        negation(NEVER)
            .derived_dim("w", |case| if case.dim("n") > 40 { 1 << 20 } else { 1 })
            .input("wide", ["n", elements])
    };
    assert_snapshot!(missed(wide("w")), @r"n=53, 63, 64, 65, 73, 83, 100 (it is past the limit of 33554432 elements an operand)");
    assert_snapshot!(missed(negation(NEVER).constraint(|case| case.dim("n") < 40)), @r"n=53, 63, 64, 65, 73, 83, 100 (a constraint rules it out)");
    assert_eq!(missed(wide("2")), "");
    assert_eq!(missed(negation(NEVER).constraint(|case| case.dim("n") < 70)), "");
}

#[test]
fn a_range_that_is_left_with_one_size_says_so() {
    let summary = outcome(negation(NEVER).constraint(|case| case.dim("n") == 41)).unwrap();
    assert!(crate::told(&summary).contains("[choice-unchecked] every case has n=41"), "{summary}");
}

#[test]
fn a_size_that_is_asked_for_by_name_runs_or_is_named_with_the_reason() {
    let sized = |sizes: Sizes| negation(NEVER).dim("n", sizes);
    let refusing = |check: Check<'static>, most| {
        check.kernel(move |client, t| {
            (t.dim("n") <= most)
                .then(|| launch_negate(client, t, NEVER))
                .ok_or(Refused::new("too long"))
        })
    };
    let checks = [
        sized([0, 8, 100].into()),
        sized(Vec::from_iter(1..=60).into())
            .dim("m", Vec::from_iter(1..=60))
            .constraint(|case| case.dim("n") == case.dim("m")),
        sized([8, 100].into()).constraint(|case| case.dim("n") < 50),
        refusing(sized([8, 100].into()), 50),
        refusing(sized((1..=100).into()), 20),
        sized(Sizes::up_to(9).large()).constraint(|case| case.dim("n") < 100),
        sized(Sizes::up_to(9).large_sizes([5000])).input("wide", ["n", "10000"]).cases(3),
        sized([8, 100].into()).reference(|t| {
            reference::map(&t["x"], |x| {
                (-x).allowing(if t.dim("n") > 50 { f64::INFINITY } else { 0.0 })
            })
        }),
    ];
    let missed = checks.map(|check| format!("{:?}", outcome(check).unwrap().missed));
    assert_snapshot!(missed.join("\n"), @r#"
    []
    []
    ["n=100 (a constraint rules it out)"]
    ["n=100 (too long)"]
    ["n=23, 31, 32, 33, 37, 53, 63, 64 and 4 more (too long)"]
    ["n=65537, 262147 (a constraint rules it out)"]
    ["n=5000 (it is past the limit of 33554432 elements an operand)"]
    ["n=100 (no bound can be derived)"]
    "#);
}

#[test]
fn a_repeated_case_is_counted_once() {
    let fixed = negation(NEVER)
        .dim("n", [2, 3])
        .input("x", Operand::new(["n"]).data(|_, _| DataKind::Arange { scale: None }));
    assert_snapshot!(outcome(fixed).unwrap(), @"
    check `negate`: 6 cases passed on sim:nvidia, sim:amd, sim:webgpu
      `y`: checked in 6 cases; 0.0% of its elements had no bound
      launched: `negate` (cube = 2)
      also in f64: 5
      repeats: 54
      not tried: `Layouts::Any` for x, y; padding after x, y, as on CUDA, which `Layouts::Pitched` asks for; infinities and NaN; empty axes; very large sizes
    ");
    assert_eq!(outcome(negation(NEVER).dim("n", 2)).unwrap().repeats, 0);
}

#[test]
fn a_layout_that_is_past_the_buffer_limit_is_left_out() {
    // `sim:webgpu` is to a 4096 by 4096 tensor as this is to one of 64 by 64.
    let mut small = Profile::webgpu();
    (small.name, small.properties.memory.max_page_size) = ("small-buffers".into(), 2 * 4 * 64 * 64);
    let transpose = |rows| {
        checks::transpose()
            .dim("rows", rows)
            .dim("cols", 64)
            .dtypes([ruda_test::dtype::F32])
            .layouts(Layouts::Any)
            .devices([sim::client(&small)])
            .cases(20)
    };
    assert_eq!(outcome(transpose(vec![64])).unwrap().ran, 20);
    assert_snapshot!(outcome(transpose(vec![64, 128])).unwrap().missed.join("\n"), @r"rows=128 (an operand with its guards is past sim:small-buffers's limit of 32768 bytes a buffer)");
}

#[test]
fn a_long_list_is_sampled_and_too_many_cases_are_refused() {
    let listed =
        |wrong_from| negation(wrong_from).dim("n", 4).dim("m", Vec::from_iter(1..=100_000));
    let summary = outcome(listed(NEVER)).unwrap();
    assert!(summary.missed[0].ends_with(" and 99932 more (the budget is 60 cases)"), "{summary}");
    assert_eq!(failure(listed(0)).dims[1].1, 1);

    for check in
        [negation(NEVER).dim("n", Sizes::up_to(1 << 24).dense()), negation(NEVER).cases(usize::MAX)]
    {
        assert!(matches!(outcome(check), Err(CheckError::Invalid(_))));
    }
    assert_snapshot!(error(negation(NEVER).cases(1_000_000_000)), @r"check `negate`: it is past the limit of 1000000 cases, with a budget of 1000000000 and any `.dense()` sizes; for more, run it under several RUDA_TEST_CHECK_SEED");
}
