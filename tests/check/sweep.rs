//! Which cases a check tries.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use cubecl::std::tensor::TensorHandle;
use ruda_test::check::Tensors;
use ruda_test::dtype::{F16, F32, U32};
use ruda_test::{Check, Layouts, Operand, Sizes, Special, Values};

use crate::{NEVER, negation, outcome, unsaved, upload};

/// What `note` makes of each case of a check whose `y` is a copy of `x`.
pub fn cases<T>(
    seed: u64,
    check: Check,
    note: impl Fn(&str, &Tensors<TensorHandle>) -> T,
) -> Vec<T> {
    let notes = RefCell::new(Vec::new());
    let mut config = unsaved();
    config.check.seed = seed;
    let check = check.reference(|t| t["x"].clone()).kernel(|client, t| {
        notes.borrow_mut().push(note(&client.properties().identity.name, t));
        upload(client, t.host("x").clone())
    });
    config.scope(|| check.try_run()).unwrap();
    notes.into_inner()
}

pub fn vector(sizes: impl Into<Sizes>) -> Check<'static> {
    Check::new("copy").dim("n", sizes).input("x", ["n"]).output("y", ["n"])
}

pub fn matrix() -> Check<'static> {
    Check::new("copy").dim("m", 3).dim("n", 6).input("x", ["m", "n"]).output("y", ["m", "n"])
}

fn sizes(sizes: impl Into<Sizes>) -> Vec<usize> {
    cases(0, vector(sizes), |_, t| t.dim("n"))
}

#[test]
fn sizes_hit_the_edges_and_come_small_first() {
    let tried = sizes(Sizes::up_to(1030).tile(48));
    assert!(tried.is_sorted() && tried.len() == 256 && !tried.contains(&0));
    let tiles = (1..=9).flat_map(|count| [48 * count - 1, 48 * count, 48 * count + 1]);
    assert!(
        tiles
            .chain([1, 2, 3, 5, 63, 64, 65, 101, 1024, 1025, 1030])
            .all(|size| tried.contains(&size))
    );
    assert!(sizes(0..=9).contains(&0));
    assert!(
        sizes(Sizes::up_to(100).multiple_of(8))
            .iter()
            .all(|size| size % 8 == 0 && (8..=96).contains(size))
    );
    assert_eq!(BTreeSet::from_iter(sizes([7, 3])), BTreeSet::from([3, 7]));
}

#[test]
fn dense_and_large_sizes_come_only_on_request() {
    assert_eq!(BTreeSet::from_iter(sizes(Sizes::up_to(300).dense())).len(), 300);
    let large = cases(0, vector(Sizes::up_to(9).large_sizes([5000])), |device, t| {
        (t.dim("n"), device.to_owned())
    });
    assert_eq!(large.iter().filter(|(n, _)| *n == 5000).collect::<HashSet<_>>().len(), 3);
}

#[test]
fn a_seed_fixes_the_cases() {
    let run = |seed| cases(seed, vector(1..=50).cases(20), |_, t| t.host("x").to_vec::<f32>());
    assert!(run(1) == run(1) && run(1) != run(2));
}

#[test]
fn every_pair_of_choices_is_covered() {
    let check = matrix()
        .dtypes([F32, F16])
        .layouts(Layouts::Any)
        .scalar("alpha", [1, 2, 3])
        .variant("tile", [8u8, 16, 32])
        .cases(100);
    let rows = cases(0, check, |device, t| {
        let (alpha, tile) = (t.scalar("alpha").to_string(), t.variant::<u8>("tile").to_string());
        [device.into(), t.dtype().to_string(), alpha, tile, format!("{:?}", t["y"].strides())]
    });
    let distinct = |a: usize, b: usize| {
        rows.iter().map(|row| (&row[a], &row[b])).collect::<HashSet<_>>().len()
    };
    assert_eq!([0, 1, 2, 3, 4].map(|axis| distinct(axis, axis)), [3, 2, 3, 3, 6]);
    for (a, b) in (0..5).flat_map(|a| (0..a).map(move |b| (a, b))) {
        assert_eq!(distinct(a, b), distinct(a, a) * distinct(b, b), "axes {a} and {b}");
    }
}

#[test]
fn layouts_stay_within_what_is_declared_and_no_output_is_broadcast() {
    let strides = |check: Check, name| {
        BTreeSet::from_iter(cases(0, check, |_, t| t[name].strides().to_vec()))
    };
    let set =
        |strides: &[[usize; 2]]| BTreeSet::from_iter(strides.iter().map(|each| each.to_vec()));
    assert_eq!(strides(matrix(), "x"), set(&[[6, 1], [8, 1]]));
    assert_eq!(strides(matrix().layouts(Layouts::Contiguous), "x"), set(&[[6, 1]]));
    let any = [[6, 1], [8, 1], [1, 3], [7, 1], [12, 2], [18, 1], [0, 1], [1, 0]];
    assert_eq!(
        strides(matrix().input("x", Operand::new(["m", "n"]).layouts(Layouts::Any)), "x"),
        set(&any)
    );
    assert_eq!(strides(matrix().layouts(Layouts::Any), "y"), set(&any[..6]));
}

#[test]
fn special_values_come_only_on_request_in_places_and_in_rows() {
    let counts = |check| {
        BTreeSet::from_iter(cases(0, check, |_, t| {
            t.host("x").to_vec::<f32>().iter().filter(|x| !x.is_finite()).count()
        }))
    };
    assert_eq!(counts(matrix()), BTreeSet::from([0]));
    assert_eq!(
        counts(matrix().special_values([Special::NaN, Special::Infinity])),
        BTreeSet::from([0, 1, 6])
    );
}

#[test]
fn constraints_derived_dims_and_generators_apply() {
    let check = vector(1..=40)
        .dim("window", 1..=9)
        .constraint(|case| case.dim("window") <= case.dim("n"))
        .derived_dim("count", |case| case.dim("n") - case.dim("window") + 1)
        .input("ids", Operand::new(["count"]).dtype(U32).indices("window"));
    let fits = cases(0, check, |_, t| {
        let ids = t.host("ids").to_vec::<u32>();
        ids.len() + t.dim("window") == t.dim("n") + 1
            && ids.iter().all(|&id| (id as usize) < t.dim("window"))
    });
    assert_eq!(fits, [true; 256]);
}

#[test]
fn a_case_that_leaves_its_range_is_redrawn_smaller_and_counted() {
    let squares = vector(1..=9)
        .dtypes([F16])
        .values([Values::NearLimits])
        .cases(10)
        .reference(|t| ruda_test::reference::map(&t["x"], |x| x * x));
    let square = |t: &Tensors<TensorHandle>| {
        t.host("x").to_vec::<f32>().iter().map(|x| x * x).collect::<Vec<_>>()
    };
    let summary = outcome(squares.kernel(|client, t| {
        upload(client, ruda_test::HostData::from_vec([t.dim("n")], square(t)).cast(F16))
    }))
    .unwrap();
    assert_eq!((summary.ran, summary.redrawn), (10, 10));
    assert_eq!(outcome(negation(NEVER)).unwrap().redrawn, 0);
}

#[test]
fn a_declared_range_tries_its_ends_and_nothing_beyond() {
    let all = cases(0, vector(1..=9).input("x", Operand::new(["n"]).uniform(0.25, 1)), |_, t| {
        t.host("x").to_vec::<f32>()
    })
    .concat();
    assert!(
        all.contains(&0.25) && all.contains(&1.0) && all.iter().all(|x| (0.25..=1.0).contains(x))
    );
}

#[test]
fn one_odd_layout_often_stands_among_plain_ones() {
    let others = ["a", "b", "c"];
    let check = others
        .iter()
        .fold(matrix(), |check, name| check.input(name, ["m", "n"]))
        .layouts(Layouts::Any);
    let is_plain = |t: &Tensors<TensorHandle>, name| {
        [[6, 1], [8, 1]].iter().any(|plain| t[name].strides()[..] == *plain)
    };
    let hits = cases(0, check, |_, t| {
        t["y"].strides()[..] == [7, 1]
            && is_plain(t, "x")
            && others.iter().all(|name| is_plain(t, name))
    });
    assert!(hits.iter().filter(|&&hit| hit).count() >= 3);
}
