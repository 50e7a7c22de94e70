//! Inputs that have a structure, follow from others, or are partly poisoned.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use ruda_test::check::FailureKind;
use ruda_test::dtype::{F16, U8, U32};
use ruda_test::sim::FindingKind;
use ruda_test::{Layouts, Operand, Values, reference};

use crate::sweep::{cases, matrix, vector};
use crate::{NEVER, error, failure, negation, outcome};

/// The rows of an input of 3 by 6, in each case, with the size of the dim `len`.
fn rows(operand: fn(Operand) -> Operand) -> Vec<(i64, Vec<Vec<i64>>)> {
    let check = matrix()
        .dim("len", 18..=30)
        .input("ids", operand(Operand::new(["m", "n"])))
        .layouts(Layouts::Any);
    cases(0, check, |_, t| {
        (t.dim("len") as i64, t.host("ids").to_vec::<i64>().chunks(6).map(Vec::from).collect())
    })
}

#[test]
fn each_generator_keeps_its_structure_in_every_layout_and_reaches_its_edges() {
    let permutations = rows(Operand::permutation);
    assert!(
        permutations
            .iter()
            .flat_map(|case| &case.1)
            .all(|row| BTreeSet::from_iter(row).into_iter().copied().eq(0..6))
    );
    assert!(BTreeSet::from_iter(permutations.iter().flat_map(|case| &case.1)).len() > 400);

    let tables = rows(|ids| ids.page_table("len"));
    assert!(
        tables
            .iter()
            .all(|(len, rows)| BTreeSet::from_iter(rows.concat()).range(0..*len).count() == 18)
    );
    assert!(tables.iter().any(|(len, rows)| *len == 30 && rows.concat().contains(&29)));

    let lengths = rows(|ids| ids.lengths(1, "len"));
    assert!(
        lengths
            .iter()
            .all(|(len, rows)| rows.concat().iter().all(|each| (1..=*len).contains(each)))
    );
    assert!(
        lengths
            .iter()
            .filter(|(len, rows)| rows.concat().contains(&1) && rows.concat().contains(len))
            .count()
            > 200
    );

    let offsets = rows(|ids| ids.offsets("len"));
    assert!(offsets.iter().all(|(len, rows)| {
        rows.iter().all(|row| row.is_sorted() && [row[0], row[5]] == [0, *len])
    }));
    assert!(
        (0..5).all(
            |at| offsets.iter().filter(|(_, rows)| rows[0][at] == rows[0][at + 1]).count() > 15
        )
    );

    let labels = rows(|ids| ids.labels("len", -100));
    assert!(labels.iter().all(|(len, rows)| {
        rows.concat().iter().all(|each| *each == -100 || (0..*len).contains(each))
    }));
    assert!(
        labels
            .iter()
            .filter(|(len, rows)| [-100, 0, len - 1]
                .iter()
                .all(|each| rows.concat().contains(each)))
            .count()
            > 150
    );
}

#[test]
fn what_a_seed_gives_is_kept() {
    let generators: [fn(Operand) -> Operand; 5] = [
        Operand::permutation,
        |ids| ids.page_table("len"),
        |ids| ids.lengths(0, "len"),
        |ids| ids.offsets("len"),
        |ids| ids.labels("len", -1),
    ];
    let drawn = generators.map(|generator| {
        let mut config = crate::unsaved();
        config.check.replay = Some("negate v1 device=sim:nvidia seed=7 n=8 dtype=f32".into());
        let seen = std::cell::RefCell::default();
        let check = negation(NEVER).dim("len", 20).input("ids", generator(Operand::new(["n"])));
        let check = check.property("notes", |t| {
            seen.replace(format!("{:?}", t.host("ids").to_vec::<i32>())) != "never"
        });
        config.scope(|| check.try_run()).unwrap();
        seen.into_inner()
    });
    assert_snapshot!(drawn.join("\n"), @r"
    [7, 4, 2, 6, 1, 3, 5, 0]
    [18, 10, 2, 13, 7, 11, 1, 15]
    [19, 10, 0, 0, 4, 20, 0, 13]
    [0, 0, 0, 0, 4, 9, 10, 20]
    [18, 9, 0, -1, 4, 19, -1, 19]
    ");
}

#[test]
fn indices_that_cannot_be_drawn_are_named() {
    let cause = |operand: Operand| {
        let text =
            error(negation(NEVER).dim("n", 3).dim("len", 2).dim("many", 300).input("ids", operand));
        text.lines()
            .find_map(|line| line.split_once("ids: ").filter(|_| line.contains("panicked")))
            .map_or(text.clone(), |parts| parts.1.into())
    };
    let ids = || Operand::new(["n"]);
    let mistakes = [
        ids().page_table("len"),
        ids().lengths(3, "len"),
        ids().labels("len", -1).dtype(U32),
        ids().offsets("many").dtype(U8),
        ids().offsets("lens"),
    ];
    assert_snapshot!(mistakes.map(cause).join("\n"), @r#"
    3 different indices do not fit an axis of 2; make that a `.derived_dim(..)`
    no length of at least 3 fits an axis of 2
    u32 cannot hold -1
    u8 cannot hold 300
    check `negate`: `ids` indexes `lens`, but the dims are ["n", "len", "many"]
    "#);
}

#[test]
fn a_derived_input_follows_those_before_it_and_stays_in_range() {
    let check = vector(1..=9)
        .dtypes([F16])
        .layouts(Layouts::Any)
        .values([Values::Uniform, Values::NearLimits]);
    let check = check.derived_input("doubled", ["n"], |t| reference::map(&t["x"], |x| x + x));
    let holds = cases(0, check, |_, t| {
        let [x, doubled] = ["x", "doubled"].map(|name| t.host(name).to_vec::<f32>());
        x.iter().zip(doubled).all(|(x, doubled)| 2.0 * x == doubled)
    });
    assert_eq!(holds, [true; 256]);

    let early =
        negation(NEVER).derived_input("x", ["n"], |t| t["later"].clone()).input("later", ["n"]);
    assert!(error(early).contains("there is no tensor `later` here"));
    let misshapen = negation(NEVER).derived_input("sums", ["n"], |t| reference::sum(&t["x"], 0));
    assert!(error(misshapen).contains("`sums` has shape [], but it is declared as [2]"));
}

#[test]
fn a_kernel_that_uses_poison_fails_though_its_reference_does_too() {
    let check = |from: usize| {
        negation(NEVER).input("x", Operand::new(["n"]).poisoned_where(move |_, at| at[0] >= from))
    };
    let found = failure(check(4));
    assert_eq!(
        (found.kind, found.dims[0].1),
        (FailureKind::Finding(FindingKind::Uninitialized), 5)
    );
    assert_eq!(
        failure(check(4).allow(FindingKind::Uninitialized, "as on a real device")).kind,
        FailureKind::WrongValues
    );
    assert!(
        crate::told(&outcome(check(NEVER)).unwrap())
            .contains("the rule of `x` poisoned no element")
    );
}
