//! Each oracle catches a faulty kernel, and passes a right one.

use cubecl::prelude::*;
use ruda_test::check::{CheckError, FailureKind};
use ruda_test::dtype::{BF16, F16, F32, U32};
use ruda_test::{Check, HostData, Need, Operand, Precision, Refused, Tolerance, Values, reference};
use ruda_test_kernels::faulty::{Twin, precision};
use ruda_test_kernels::{checks, worked};

use crate::{NEVER, failure, launch_negate, negation, outcome, unjudged, upload, webgpu};

fn smallest(check: Check) -> (FailureKind, usize) {
    let failure = failure(check);
    (failure.kind, failure.dims[0].1)
}

#[test]
fn a_plain_reference_needs_a_tolerance() {
    let plain = |wrong_from| {
        negation(wrong_from)
            .reference(|t| HostData::from_fn([t.dim("n")], |i| -t.host("x").get::<f64>(i)))
    };
    assert!(failure(plain(NEVER)).to_string().contains("add `.tolerance(..)`"));
    assert_eq!(outcome(plain(NEVER).tolerance(Tolerance::epsilon(1e-6))).unwrap().ran, 60);
    assert_eq!(
        smallest(plain(20).tolerance(Tolerance::epsilon(1e-6))),
        (FailureKind::WrongValues, 21)
    );
}

#[test]
fn a_property() {
    let check = |wrong_from| {
        let check = unjudged().kernel(move |client, t| launch_negate(client, t, wrong_from));
        check.property("sums cancel", |t| {
            (reference::sum(&t["x"], 0)[[]] + reference::sum(&t["y"], 0)[[]]).value() == 0.0
        })
    };
    assert_eq!(outcome(check(NEVER)).unwrap().ran, 60);
    assert_eq!(smallest(check(20)), (FailureKind::Property, 21));
}

#[test]
fn two_variants_of_a_kernel() {
    let sums = checks::row_sum().same_as("planes", |client, t| {
        worked::plane_reduction::plane_row_sum(client, &t["x"], &t["sums"])
    });
    assert_eq!(outcome(sums.cases(60)).unwrap().ran, 60);

    let check = |wrong_from| {
        let check = unjudged().kernel(|client, t| launch_negate(client, t, NEVER));
        check.same_as("other", move |client, t| launch_negate(client, t, wrong_from))
    };
    assert_eq!(outcome(check(NEVER)).unwrap().ran, 60);
    assert_eq!(smallest(check(20)), (FailureKind::Disagreement, 21));
    assert!(
        failure(check(20).reference(|t| reference::map(&t["x"], |x| -x)))
            .to_string()
            .contains("in `other`, `y`: 1/21")
    );
}

#[cube(launch)]
fn add_up(x: &[f32], y: &mut [Atomic<f32>]) {
    y[0].fetch_add(x[CUBE_POS]);
}

#[test]
fn two_runs() {
    assert_eq!(outcome(negation(NEVER).repeatable()).unwrap().ran, 60);
    let atomic_sum = || {
        unjudged()
            .output("y", Operand::new(["1"]).accumulates())
            .requires(Need::atomic_add(F32))
            .kernel(|client, t| {
                add_up::launch(
                    client,
                    CubeCount::new_1d(t.dim("n") as u32),
                    CubeDim::new_single(),
                    t.buffer_arg("x"),
                    t.buffer_arg("y"),
                )
            })
            .reference(|t| {
                reference::map(&t["y"], |y| y + t["x"].elements().iter().sum::<reference::Real>())
            })
    };
    assert_eq!(outcome(atomic_sum()).unwrap().ran, 60);
    assert_eq!(failure(atomic_sum().repeatable()).kind, FailureKind::Disagreement);
}

#[cube(launch)]
fn misbehave(x: &mut [f32], y: &mut [f32], #[comptime] how: FailureKind) {
    for i in comptime!(usize::from(how == FailureKind::NeverWritten))..y.len() {
        y[i] = -x[i];
    }
    if comptime!(how == FailureKind::InputChanged) {
        x[0] = 12345.0;
    }
}

#[test]
fn poison_and_unchanged_inputs_are_checked_on_the_device_under_test() {
    for how in [FailureKind::NeverWritten, FailureKind::InputChanged] {
        let check = negation(NEVER).devices([ruda_test::client()]).kernel(|client, t| {
            misbehave::launch(
                client,
                CubeCount::new_single(),
                CubeDim::new_single(),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                how,
            )
        });
        assert_eq!(smallest(check), (how, 1));
    }
}

#[allow(clippy::needless_range_loop)]
#[cube(launch)]
fn reverse(x: &[f32], y: &mut [f32]) {
    for i in 0..y.len() {
        y[i] = x[y.len() - 1 - i];
    }
}

#[test]
fn in_place_is_tried_only_where_declared() {
    let check = || {
        unjudged()
            .kernel(|client, t| {
                reverse::launch(
                    client,
                    CubeCount::new_single(),
                    CubeDim::new_single(),
                    t.buffer_arg("x"),
                    t.buffer_arg("y"),
                )
            })
            .reference(|t| {
                reference::map_lanes(&t["x"], 0, |lane| lane.iter().rev().copied().collect())
            })
    };
    assert!(outcome(check()).is_ok());
    let failure = failure(check().output("y", Operand::new(["n"]).in_place_of("x")));
    assert!(failure.case.contains("n=2 ") && failure.case.contains("y=in-place"), "{failure}");
}

#[test]
fn a_launcher_may_allocate_several_outputs() {
    let check = |lies: bool| {
        unjudged()
            .output("y", ["1"])
            .output("at", Operand::new(["1"]).dtype(U32))
            .kernel(move |client, t| {
                let x = t.host("x").to_vec::<f32>();
                let at = (0..x.len() - usize::from(lies && x.len() > 1))
                    .max_by(|&a, &b| x[a].total_cmp(&x[b]))
                    .unwrap();
                let highest = x.iter().copied().fold(f32::MIN, f32::max);
                [HostData::from_vec([1], vec![highest]), HostData::from_vec([1], vec![at as u32])]
                    .map(|host| upload(client, host))
            })
            .reference(|t| (reference::max(&t["x"], 0), reference::argmax(&t["x"], 0)))
    };
    assert_eq!(outcome(check(false)).unwrap().ran, 60);
    assert_eq!(smallest(check(true)), (FailureKind::WrongValues, 2));
    assert_eq!(
        failure(check(false).kernel(|client, t| upload(client, t.host("x").clone()))).kind,
        FailureKind::Shape
    );
}

#[test]
fn a_declared_precision_widens_the_bound() {
    let narrow = precision::mean_summed_in_f16(Twin::Faulty);
    assert!(outcome(narrow.accumulator(Precision::Dtype)).unwrap().ran > 100);
    assert_eq!(
        failure(checks::cmma_matmul().operand_precision(Precision::F32)).kind,
        FailureKind::WrongValues
    );
}

#[test]
fn a_panic_in_a_launcher_a_kernel_or_a_reference_is_a_shrunk_failure() {
    #[cube(launch)]
    #[allow(clippy::needless_range_loop)]
    fn fussy(y: &mut [f32], #[comptime] n: usize) {
        comptime!(assert!(n < 7, "too long to unroll"));
        for i in 0..n {
            y[i] = 0.0;
        }
    }
    let launcher = negation(NEVER).kernel(|client, t| {
        assert!(t.dim("n") < 19, "too long");
        launch_negate(client, t, NEVER)
    });
    assert_eq!(smallest(launcher), (FailureKind::Panic, 19));
    let kernel = unjudged().property("any", |_| true);
    let kernel = failure(kernel.kernel(|client, t| {
        fussy::launch(
            client,
            CubeCount::new_single(),
            CubeDim::new_single(),
            t.buffer_arg("y"),
            t.dim("n"),
        )
    }));
    assert!(kernel.dims[0].1 == 7 && kernel.to_string().contains("too long to unroll"), "{kernel}");
    let reference = negation(NEVER).reference(|t| {
        reference::map(&t["x"], |x| if t.dim("n") > 11 { t["x"][[100]] } else { -x })
    });
    assert_eq!(smallest(reference), (FailureKind::ReferencePanic, 12));
}

#[test]
fn shrinking_keeps_the_kind_and_crosses_sizes_that_pass() {
    let wrong_at = |sizes: &'static [usize]| {
        negation(NEVER).kernel(move |client, t| {
            launch_negate(client, t, if sizes.contains(&t.dim("n")) { 0 } else { NEVER })
        })
    };
    assert_eq!(smallest(wrong_at(&[14, 100])), (FailureKind::WrongValues, 14));
    let two_faults = negation(NEVER).kernel(|client, t| {
        assert!(t.dim("n") != 10);
        launch_negate(client, t, 60)
    });
    assert_eq!(smallest(two_faults), (FailureKind::WrongValues, 61));
}

#[test]
fn only_a_missing_feature_is_a_refusal() {
    #[cube(launch)]
    fn through_f64(x: &[f32], y: &mut [f32]) {
        y[CUBE_POS] = f32::cast_from(-f64::cast_from(x[CUBE_POS]));
    }
    let wide = |units| {
        let cubes = |n| CubeCount::new_1d(n as u32);
        negation(NEVER).kernel(move |client, t| {
            through_f64::launch(
                client,
                cubes(t.dim("n")),
                CubeDim::new_1d(units),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
            )
        })
    };
    let summary = outcome(wide(1)).unwrap();
    assert_eq!((summary.refused.len(), &summary.missed[..]), (1, &["sim:webgpu".to_owned()][..]));
    assert_eq!(failure(wide(2048)).kind, FailureKind::Launch);

    let odd_is = |refuses: bool| {
        negation(NEVER).kernel(move |client, t| match t.dim("n") % 2 {
            1 if refuses => Err(Refused::new("odd")),
            _ => {
                launch_negate(client, t, NEVER);
                Ok(())
            }
        })
    };
    let summary = outcome(odd_is(true)).unwrap();
    assert!(summary.refused["odd"] > 0 && summary.refused["odd"] + summary.ran == 60);
    assert_eq!(failure(odd_is(false).kernel(|_, _| Err::<(), _>("odd"))).kind, FailureKind::Launch);
}

#[test]
fn a_check_in_which_no_case_ran_is_no_pass() {
    let idle = [
        negation(NEVER).kernel(|_, _| Err::<(), _>(Refused::new("never"))),
        negation(NEVER).constraint(|_| false),
        negation(NEVER).cases(0),
        negation(NEVER).dim("n", 0),
        negation(NEVER).dtypes([BF16]).devices([webgpu()]),
        negation(NEVER).values([Values::Small]).tolerance(Tolerance::epsilon(1)),
        negation(NEVER).reference(|t| reference::map(&t["x"], |x| (-x).allowing(f64::INFINITY))),
        // Sums of 2048 terms in f16 may lose everything.
        precision::mean_summed_in_f16(Twin::Faulty)
            .dim("cols", 2048)
            .dtypes([F16])
            .accumulator(Precision::F16)
            .cases(5),
        negation(NEVER).reference(|t| reference::map(&t["x"], |x| (x * 0.0 + 100.0).exp())),
    ];
    for (number, check) in idle.into_iter().enumerate() {
        assert!(matches!(outcome(check), Err(CheckError::NothingRan(_))), "check {number}");
    }
}

#[cube(launch)]
fn rotate<Position: Float>(x: &[f32], y: &mut [f32]) {
    let angle = f32::cast_from(Position::cast_from(CUBE_POS + 3000))
        * (f32::cast_from(y.len() % 5) * -0.37f32).exp();
    y[CUBE_POS] = x[CUBE_POS] * angle.cos();
}

#[test]
fn numbers_that_come_from_no_input_carry_their_error() {
    let check = |launch: fn(&Client, CubeCount, CubeDim, BufferArg, BufferArg)| {
        unjudged()
            .kernel(move |client, t| {
                launch(
                    client,
                    CubeCount::new_1d(t.dim("n") as u32),
                    CubeDim::new_single(),
                    t.buffer_arg("x"),
                    t.buffer_arg("y"),
                )
            })
            .reference(|t| {
                let frequency = (reference::Real::from((t.dim("n") % 5) as f64) * -0.37).exp();
                reference::RealTensor::from_fn([t.dim("n")], |i| {
                    t["x"][i] * (frequency * (i[0] + 3000) as f64).cos()
                })
            })
    };
    assert_eq!(outcome(check(rotate::launch::<f32>)).unwrap().ran, 60);
    assert_eq!(smallest(check(rotate::launch::<half::f16>)), (FailureKind::WrongValues, 2));
}
