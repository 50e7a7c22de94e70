//! Ranks, broadcasts, derived dims, and what a launcher may read and return.

use std::collections::BTreeSet;
use std::error::Error;

use ruda_test::check::FailureKind;
use ruda_test::{Check, Layouts, Operand, Refused};

use crate::sweep::{cases, vector};
use crate::{NEVER, failure, launch_negate, negation, outcome};

#[test]
fn each_rank_is_swept_in_each_layout() {
    let check =
        Check::new("copy").axes("all", 0..=4, 2..=3).input("x", ["all"]).output("y", ["all"]);
    let seen = cases(0, check.layouts(Layouts::Any), |_, t| {
        assert_eq!(t["x"].shape()[..], t.axes("all"));
        (t["x"].shape().len(), t["x"].strides().iter().rev().is_sorted())
    });
    let expected = [(0, true), (1, true)]
        .into_iter()
        .chain((2..=4).flat_map(|rank| [(rank, false), (rank, true)]));
    assert_eq!(BTreeSet::from_iter(seen), expected.collect());
}

#[test]
fn inputs_broadcast_to_the_declared_shape_in_every_way() {
    let input = || Operand::new(["2", "3"]).broadcasts();
    let check = Check::new("copy")
        .input("x", ["4"])
        .input("a", input())
        .input("b", input())
        .output("y", ["4"]);
    let pairs = BTreeSet::from_iter(cases(0, check, |_, t| {
        ["a", "b"].map(|name| t[name].shape().to_vec())
    }));
    let extent =
        |shape: &[usize], from_end: usize| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
    assert!(
        pairs
            .iter()
            .all(|[a, b]| [1, 0].map(|axis| extent(a, axis).max(extent(b, axis))) == [2, 3])
    );
    let shapes: [&[usize]; 7] = [&[], &[1], &[3], &[1, 1], &[1, 3], &[2, 1], &[2, 3]];
    assert!(
        shapes.iter().all(|shape| (0..2).all(|side| pairs.iter().any(|pair| pair[side] == *shape)))
    );
    assert!(pairs.contains(&[vec![2, 1], vec![3]]) && pairs.contains(&[vec![1, 3], vec![2, 1]]));
}

#[test]
fn a_constraint_sees_a_derived_dim_and_can_guard_it() {
    let check = || vector(1..=40).derived_dim("rest", |case| case.dim("n") - 10);
    let in_two =
        check().constraint(|case| case.dim("rest") % 3 == 0).constraint(|case| case.dim("n") >= 10);
    let in_one = check().constraint(|case| case.dim("n") >= 10 && case.dim("rest") % 3 == 0);
    for check in [in_two, in_one] {
        let sizes = BTreeSet::from_iter(cases(0, check, |_, t| t.dim("n")));
        assert!(sizes.len() > 5 && sizes.iter().all(|n| *n >= 10 && n % 3 == 1), "{sizes:?}");
    }
}

#[test]
fn a_dim_and_a_derived_dim_replace_each_other() {
    let derived =
        || vector(1..=40).dim("half", [3, 5]).derived_dim("n", |case| 2 * case.dim("half"));
    let sizes =
        |check| Vec::from_iter(BTreeSet::from_iter(cases(0, check, |_, t| t["x"].shape()[0])));
    assert_eq!((sizes(derived()), sizes(derived().dim("n", 7))), (vec![6, 10], vec![7]));
}

#[test]
fn a_launcher_s_seed_makes_a_case_a_new_one() {
    let check =
        || Check::new("copy").input("x", Operand::new(["2"]).uniform(1, 1)).output("y", ["2"]);
    let seeds = cases(0, check(), |_, t| t.seed());
    assert!(BTreeSet::from_iter(&seeds).len() > 250 && seeds == cases(0, check(), |_, t| t.seed()));
    assert!(seeds.iter().any(|seed| seed >> 63 == 1));
}

#[test]
fn a_launcher_may_refuse_and_fail_through_one_type() {
    let check = |most: usize| {
        negation(NEVER).kernel(move |client, t| -> Result<(), Box<dyn Error>> {
            if t.dim("n") == 2 {
                Err(Refused::new("a pair"))?;
            }
            u8::try_from(t.dim("n") + 255 - most)?;
            launch_negate(client, t, NEVER);
            Ok(())
        })
    };
    assert!(outcome(check(100)).unwrap().refused["a pair"] > 0);
    let found = failure(check(50));
    assert_eq!((found.kind, found.dims[0].1), (FailureKind::Launch, 51));
}

#[test]
fn a_size_counts_only_on_an_axis_that_a_tensor_has() {
    let sizes = ruda_test::Sizes::from(1).large_sizes([50]);
    let check =
        Check::new("copy").axes("all", 0..=2, sizes).input("x", ["all"]).output("y", ["all"]);
    let shapes = cases(0, check.cases(3), |_, t| t["x"].shape().to_vec());
    assert!(
        (0..2).all(|axis| shapes.iter().any(|shape| shape.get(axis) == Some(&50))),
        "{shapes:?}"
    );
}
