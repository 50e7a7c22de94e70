//! Outputs that are partly left alone, come in any order, or have a tolerance of their own.

use cubecl::prelude::*;
use ruda_test::check::FailureKind::{self, NeverWritten, StrayWrite, WrongValues};
use ruda_test::dtype::U32;
use ruda_test::reference::{self, Real, RealTensor};
use ruda_test::{Check, HostData, Operand, Tolerance};

use crate::{NEVER, error, failure, negation, outcome, unjudged, upload};

#[cube(launch)]
fn negate_some(x: &[f32], y: &mut [f32], count: usize) {
    if CUBE_POS < count {
        y[CUBE_POS] = -x[CUBE_POS];
    }
}

/// The kernel writes its first `written` elements. The reference asks for `asked`, and then has `rest`.
fn prefix(written: usize, asked: usize, rest: Real) -> Check<'static> {
    let check = unjudged().kernel(move |client, t| {
        let cubes = CubeCount::new_1d(t.dim("n") as u32);
        negate_some::launch(
            client,
            cubes,
            CubeDim::new_single(),
            t.buffer_arg("x"),
            t.buffer_arg("y"),
            written,
        )
    });
    check.reference(move |t| {
        RealTensor::from_fn([t.dim("n")], |at| if at[0] < asked { -t["x"][at] } else { rest })
    })
}

fn kind(check: Check) -> Option<FailureKind> {
    match outcome(check.repeatable()) {
        Ok(summary) => {
            assert!(summary.ran > 50 && summary.notices().is_empty(), "{summary}");
            None
        }
        Err(ruda_test::check::CheckError::Failed(failure)) => Some(failure.kind),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn an_element_is_left_alone_or_may_be() {
    let kinds = |rest, output: &dyn Fn() -> Operand| {
        [19, 20, 21].map(|written| kind(prefix(written, 20, rest).output("y", output())))
    };
    let fresh = || Operand::new(["n"]);
    assert_eq!(kinds(Real::UNWRITTEN, &fresh), [Some(NeverWritten), None, Some(StrayWrite)]);
    assert_eq!(kinds(Real::ANY, &fresh), [Some(NeverWritten), None, None]);
    assert_eq!(
        kinds(Real::UNWRITTEN * 2.0 + 1.0, &|| fresh().accumulates()),
        [Some(WrongValues), None, Some(StrayWrite)]
    );
    assert_eq!(kinds(Real::UNWRITTEN, &|| fresh().in_place_of("x"))[1..], [None, Some(StrayWrite)]);
}

#[test]
fn an_output_that_the_launcher_allocates_may_be_partial() {
    let check = |written| {
        prefix(0, 20, Real::UNWRITTEN).kernel(move |client, t| {
            let y = cubecl::std::tensor::TensorHandle::new(
                client.empty(4 * t.dim("n")),
                [t.dim("n")],
                [1],
                t.dtype(),
            );
            let (cubes, to) =
                (CubeCount::new_1d(t.dim("n") as u32), y.clone().binding().into_buffer_arg());
            negate_some::launch(
                client,
                cubes,
                CubeDim::new_single(),
                t.buffer_arg("x"),
                to,
                written,
            );
            y
        })
    };
    assert_eq!(
        [19, 20, 21].map(|written| kind(check(written))),
        [Some(NeverWritten), None, Some(StrayWrite)]
    );
}

#[test]
fn a_reference_that_asks_for_nothing_is_no_pass() {
    for rest in [Real::ANY, Real::UNWRITTEN] {
        assert!(error(prefix(0, 0, rest)).contains("the reference gives no element a value"));
        assert!(
            error(prefix(0, 0, rest).tolerance(Tolerance::epsilon(1e-3))).contains("no case ran")
        );
    }
    let summary = outcome(prefix(1, 1, Real::ANY)).unwrap();
    let text = format!("{summary}{}", crate::told(&summary));
    assert!(
        text.contains("could be anything")
            && text.contains("[elements-unbounded] `y` was `Real::ANY` in 9"),
        "{text}"
    );
}

/// Its launcher gives each row of `x` after `change`, and its reference gives `x`.
fn shuffled(change: fn(&mut [f32])) -> Check<'static> {
    let check = unjudged().input("x", ["2", "n"]).output("y", Operand::new(["2", "n"]).unordered());
    check.reference(|t| t["x"].clone()).kernel(move |client, t| {
        let mut values = t.host("x").to_vec::<f32>();
        change(&mut values);
        upload(client, HostData::from_vec(t.host("x").shape(), values))
    })
}

#[test]
fn an_unordered_row_is_a_multiset() {
    let turn_a_row = |values: &mut [f32]| {
        let half = values.len() / 2;
        values[..half].reverse();
    };
    assert_eq!(kind(shuffled(turn_a_row)), None);
    assert_eq!(kind(shuffled(turn_a_row).reference(|t| t.host("x").clone())), None);
    let peer =
        shuffled(turn_a_row).same_as("in order", |client, t| upload(client, t.host("x").clone()));
    assert!(outcome(peer.tolerance(Tolerance::epsilon(0.0))).is_ok());
    assert_eq!(kind(shuffled(turn_a_row).output("y", ["2", "n"])), Some(WrongValues));
    assert_eq!(kind(shuffled(|values| values.reverse())), Some(WrongValues));
    assert_eq!(kind(shuffled(|values| values[0] = values[1]).dim("n", 2..=9)), Some(WrongValues));
}

#[test]
fn an_unordered_row_passes_if_any_order_meets_its_bounds() {
    let check = |got: [f32; 2]| {
        let check = Check::new("pair").output("y", Operand::new(["2"]).unordered());
        let check =
            check.kernel(move |client, _| upload(client, HostData::from_vec([2], got.into())));
        outcome(check.reference(|_| {
            RealTensor::from_vec([2], vec![Real::from(10.0).allowing(3.0), 11.0.into()])
        }))
    };
    assert!(check([11.0, 12.0]).is_ok() && check([8.0, 11.0]).is_ok());
    assert!(check([10.0, 12.0]).is_err() && check([11.0, 14.0]).is_err());
}

#[test]
fn a_top_k_may_be_unsorted() {
    let check = |first: usize| {
        let check =
            unjudged().dim("n", 4..=20).output("y", Operand::new(["3"]).dtype(U32).unordered());
        check.reference(|t| reference::top_k(&t["x"], 0, 3)).kernel(move |client, t| {
            let (x, mut order) =
                (t.host("x").to_vec::<f32>(), Vec::from_iter(0..t.dim("n") as u32));
            order.sort_by(|&a, &b| x[b as usize].total_cmp(&x[a as usize]));
            order[first..first + 3].sort_unstable();
            upload(client, HostData::from_vec([3], order[first..first + 3].into()))
        })
    };
    assert!(outcome(check(0)).unwrap().ran > 50);
    assert_eq!(failure(check(1)).kind, WrongValues);
}

#[test]
fn a_tolerance_of_one_output_leaves_the_other_to_its_bound() {
    let check = |errors: [f32; 2]| {
        let loose = Operand::new(["n"]).tolerance(Tolerance::epsilon(1e-3));
        unjudged().output("z", loose).reference(|t| (t["x"].clone(), t["x"].clone())).kernel(
            move |client, t| {
                errors.map(|error| {
                    upload(
                        client,
                        HostData::from_fn([t.dim("n")], |at| {
                            t.host("x").get::<f32>(at) * (1.0 + error)
                        }),
                    )
                })
            },
        )
    };
    assert!(outcome(check([0.0, 1e-4])).is_ok());
    assert!(
        error(check([1e-4, 0.0])).contains("`y`: ") && error(check([0.0, 1e-2])).contains("`z`: ")
    );
    let useless = negation(0).output("y", Operand::new(["n"]).tolerance(Tolerance::epsilon(1e9)));
    assert!(error(useless).contains("an all-zero output would pass too"));
    assert!(
        error(negation(NEVER).input("x", Operand::new(["n"]).unordered()))
            .contains("`x` is an input")
    );
}
