//! The views, strides and vector widths that a sweep reaches.

use std::collections::BTreeSet;

use ruda_test::dtype::{F16, F32};
use ruda_test::{Check, Layouts, Operand, Sizes};
use ruda_test_kernels::faulty::vectors::widest;

use crate::sweep::{cases, matrix, vector};
use crate::{NEVER, error, failure, negation, outcome};

fn strides(check: Check, name: &str) -> BTreeSet<Vec<usize>> {
    BTreeSet::from_iter(cases(0, check, |_, t| t[name].strides().to_vec()))
}

#[test]
fn any_has_the_views_of_a_transformer() {
    let shape = ["2", "3", "5", "8"];
    let check = || Check::new("copy").input("x", shape).output("y", shape).layouts(Layouts::Any);
    let (heads_first, q_of_qkv, q_of_each_head) =
        ([120, 8, 24, 1], [360, 120, 8, 1], [360, 120, 24, 1]);
    for tried in ["x", "y"].map(|name| strides(check(), name)) {
        assert!(
            [heads_first, q_of_qkv, q_of_each_head].iter().all(|view| tried.contains(&view[..])),
            "{tried:?}"
        );
    }
}

#[test]
fn an_operand_s_own_strides_replace_the_check_s_layouts() {
    let own = || {
        Operand::new(["m", "n"]).strides(|case| vec![5 * case.dim("n"), 1]).strides(|_| vec![0, 3])
    };
    let tried =
        |operand| Vec::from_iter(strides(matrix().layouts(Layouts::Any).input("x", operand), "x"));
    assert_eq!(tried(own()), [[0, 3], [30, 1]]);
    assert_eq!(tried(own().layouts(Layouts::Contiguous)), [[0, 3], [6, 1], [30, 1]]);
}

#[test]
fn a_failure_with_own_strides_replays() {
    let check = || negation(NEVER).input("x", Operand::new(["n"]).strides(|_| vec![3]));
    let text = failure(check()).to_string();
    assert!(text.contains("own-0 with strides [3]"), "{text}");
    let mut config = crate::unsaved();
    config.check.replay = text.split('\'').nth_back(1).map(String::from);
    let replayed = config.scope(|| check().try_run()).unwrap_err().to_string();
    assert_eq!(replayed.lines().nth(1), text.lines().nth(1));
}

#[test]
fn strides_that_describe_no_tensor_are_named() {
    let input = |strides: &'static [usize]| {
        negation(NEVER).input("x", Operand::new(["n"]).strides(|_| strides.into()))
    };
    let overlapping =
        negation(NEVER).dim("n", 2).output("y", Operand::new(["n"]).strides(|_| vec![0]));
    let errors = [input(&[1, 1]), input(&[usize::MAX]).dim("n", 3), overlapping].map(error);
    insta::assert_snapshot!(errors.join("\n"), @r"
    check `negate`: `x`: strides [1, 1] have rank 2, but shape [1] has rank 1
    check `negate`: `x`: shape [3] in this layout is past the limit of 16 GiB a tensor
    check `negate`: `y` is an output, but its strides [0] repeat elements
    ");
}

#[test]
fn a_vector_is_padded_only_where_pitched_is_asked_for_by_name() {
    let is_padded =
        |check: Check| cases(0, check, |_, t| t["x"].handle.size_in_used() > 4 * 5).contains(&true);
    assert!(is_padded(vector(5).layouts(Layouts::Pitched)) && !is_padded(vector(5)));
    // It takes `y.len()` of a slice for the number of elements.
    assert!(outcome(negation(NEVER)).unwrap().to_string().contains("padding after x, y"));
    assert!(
        failure(negation(NEVER).dim("n", 5).layouts(Layouts::Pitched))
            .to_string()
            .contains("pitched")
    );
}

#[test]
fn each_vector_width_gets_a_tenth_of_the_cases() {
    let shape = ["m", "n"];
    for (seed, layouts) in
        [Layouts::Any, Layouts::Pitched, Layouts::Contiguous].into_iter().enumerate()
    {
        let check = matrix()
            .dim("m", 1..=20)
            .dim("n", Sizes::up_to(300))
            .input("a", shape)
            .input("b", shape);
        let widths = cases(seed as u64, check.layouts(layouts).dtypes([F32, F16]), |_, t| {
            let width = widest(&["x", "a", "b", "y"].map(|name| &t[name]));
            (t.dim("m") > 1 && t.dim("n") > width).then_some(width)
        });
        let counts =
            [1, 2, 4, 8].map(|width| widths.iter().filter(|&&each| each == Some(width)).count());
        println!("{layouts:?}: {counts:?} of {}", widths.len());
        assert!(
            (256..=257).contains(&widths.len()) && counts.iter().all(|&count| count >= 26),
            "{counts:?}"
        );
    }
}
