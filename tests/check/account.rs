//! Each output is checked, or the check says that it was not. Beside each careless check is the one
//! that it should have been.

use std::f64::consts::PI;

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::check::{CheckError, FailureKind, Params};
use ruda_test::dtype::U32;
use ruda_test::reference::{self, Real};
use ruda_test::{Check, DataKind, HostData, Operand, Tolerance, Values};

use crate::{
    NEVER, error, failure, launch_negate, negation, outcome, unjudged, unsaved, upload, webgpu,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Function {
    Sine,
    PlusHundred,
    Thousandth,
    NaN,
    Infinity,
}

/// `y = -x`, and `z` is a function of `x`.
#[cube(launch)]
fn two_outputs(x: &[f32], y: &mut [f32], z: &mut [f32], #[comptime] function: Function) {
    let value = x[CUBE_POS];
    y[CUBE_POS] = -value;
    z[CUBE_POS] = match function {
        Function::Sine => value.sin(),
        Function::PlusHundred => value + 100.0,
        Function::Thousandth => value / 1024.0,
        Function::NaN => (-1.0f32 - value.abs()).sqrt(),
        Function::Infinity => (1000.0f32 + value.abs()).exp(),
    };
}

fn pair(function: Function) -> Check<'static> {
    unjudged().output("z", ["n"]).kernel(move |client, t| {
        let (cubes, [x, y, z]) =
            (CubeCount::new_1d(t.dim("n") as u32), ["x", "y", "z"].map(|name| t.buffer_arg(name)));
        two_outputs::launch(client, cubes, CubeDim::new_single(), x, y, z, function)
    })
}

fn against(check: Check<'static>, z: fn(Real) -> Real) -> Check<'static> {
    check.reference(move |t| (reference::map(&t["x"], |x| -x), reference::map(&t["x"], z)))
}

/// A sine whose bound overflows beyond ±π. `tests/two_devices.rs` has wgpu's, which has none there.
fn sine(function: Function, lo: f64) -> Check<'static> {
    let sine = |x: Real| {
        let one = Real::from(0.0).allowing(if x.value().abs() > PI { 1e3 } else { 0.0 }).exp();
        x.sin() * one
    };
    against(pair(function), sine).input("x", Operand::new(["n"]).uniform(lo, 50))
}

#[test]
fn a_tolerance_holds_where_no_bound_can_be_derived() {
    let check = |function| sine(function, 4.0).tolerance(Tolerance::epsilon(1e-3));
    assert_eq!(failure(check(Function::PlusHundred)).kind, FailureKind::WrongValues);
    let summary = outcome(check(Function::Sine)).unwrap();
    assert_eq!((summary.outputs[1].ran, summary.outputs[1].unbounded), (60, 0.0));
}

#[test]
fn only_what_the_reference_lets_be_anything_stays_free_under_a_tolerance() {
    let check = |function, z| {
        let check = against(pair(function), z).tolerance(Tolerance::epsilon(1e-3));
        check.input("x", Operand::new(["n"]).uniform(-9, 9))
    };
    let free = |x: Real| if x.value() < 0.0 { x.allowing(f64::INFINITY) } else { x + 100.0 };
    let summary = outcome(check(Function::PlusHundred, free as fn(Real) -> Real)).unwrap();
    assert!((0.3..0.7).contains(&summary.outputs[1].unbounded), "{summary}");
    assert_eq!(failure(check(Function::Sine, free)).kind, FailureKind::WrongValues);
    // No bound can be derived for this quotient, but it has a value.
    let steep = |x: Real| if x.value() < 0.0 { 1.0 / (x + 1e-9 - x) } else { x + 100.0 };
    assert_eq!(failure(check(Function::PlusHundred, steep)).kind, FailureKind::WrongValues);
}

#[test]
fn a_value_outside_its_domain_stays_free_under_a_tolerance_and_proves_nothing() {
    let check = |z| against(pair(Function::PlusHundred), z).tolerance(Tolerance::epsilon(1e-3));
    assert!(error(check(|x| (-1.0 - x.abs()).ln())).contains("`z` was never checked"));
    let partly = outcome(check(|x| x + 100.0 + 0.0 * x.ln())).unwrap();
    assert!((0.3..0.7).contains(&partly.outputs[1].unbounded), "{partly}");
}

#[test]
fn a_first_output_does_not_carry_a_second_that_has_no_bound() {
    assert_snapshot!(error(sine(Function::PlusHundred, 4.0)), @"
    check `negate`: `z` was never checked; vacuous: 60 because no bound can be derived
      `y`: checked in 60 cases; 0.0% of its elements had no bound
      `z`: checked in 0 cases; 100.0% of its elements had no bound
      launched: `two_outputs` (cube = 1; function = PlusHundred)
      also in f64: 5
      notices: nothing-compared
      not tried: `Layouts::Any` for x, y, z; padding after x, y, z, as on CUDA, which `Layouts::Pitched` asks for; infinities and NaN; empty axes; very large sizes
    ");
    let bounded = |function| against(pair(function), Real::sin);
    assert_eq!(failure(bounded(Function::PlusHundred)).kind, FailureKind::WrongValues);
    assert!(outcome(bounded(Function::Sine)).unwrap().outputs[1].ran > 50);
}

#[test]
fn what_is_checked_only_in_part_is_counted() {
    let partly = outcome(sine(Function::Sine, -3.0)).unwrap();
    assert!((0.8..0.95).contains(&partly.outputs[1].unbounded), "{partly}");
    assert!(
        crate::told(&partly).contains("[elements-unbounded] `z` had no bound on 8"),
        "{partly}"
    );

    let in_one_variant =
        pair(Function::Sine).variant("slack", [0.0, f64::INFINITY]).reference(|t| {
            let sine = |x: Real| x.sin().allowing(t.variant("slack"));
            (reference::map(&t["x"], |x| -x), reference::map(&t["x"], sine))
        });
    let summary = outcome(in_one_variant).unwrap();
    assert!(crate::told(&summary).contains("`z` was never checked with slack=inf"), "{summary}");
}

#[test]
fn a_first_output_does_not_carry_a_second_that_is_under_the_tolerance() {
    let check = |z, epsilon: f64| {
        against(pair(Function::Thousandth), z).tolerance(Tolerance::epsilon(epsilon))
    };
    assert!(matches!(outcome(check(|x| -x / 1024.0, 0.02)), Err(CheckError::Unchecked(_))));
    assert_eq!(failure(check(|x| -x / 1024.0, 1e-6)).kind, FailureKind::WrongValues);
    assert!(outcome(check(|x| x / 1024.0, 1e-6)).is_ok());
}

#[test]
fn a_case_whose_answer_is_zero_does_not_vouch_for_a_useless_tolerance() {
    let check = |epsilon| {
        negation(NEVER)
            .dim("n", 1)
            .cases(200)
            .values([Values::Integers])
            .tolerance(Tolerance::epsilon(epsilon))
    };
    assert!(error(check(1.0)).contains("`y` was never checked"));
    assert!(outcome(check(1e-3)).is_ok());
}

#[test]
fn an_output_that_no_property_reads_is_not_checked() {
    let check = || {
        pair(Function::Sine)
            .property("y is finite", |t| t["y"].elements().iter().all(|y| y.value().is_finite()))
    };
    assert!(
        error(check()).contains("`z` was never checked; vacuous: 60 because no property reads")
    );
    let whole = check()
        .property("z is a sine", |t| t.host("z").to_vec::<f32>().iter().all(|z| z.abs() <= 1.0));
    assert!(outcome(whole).is_ok());
}

#[test]
fn nan_does_not_pass_for_meeting_a_property() {
    let check = |function| {
        pair(function).property("nothing is large", |t| {
            !["y", "z"]
                .iter()
                .flat_map(|name| t[name].elements())
                .any(|each| each.value().abs() > 10.0)
        })
    };
    assert!(
        error(check(Function::NaN))
            .contains("`z` was never checked; vacuous: 60 because the output is all NaN")
    );
    assert!(outcome(check(Function::Sine)).is_ok());
}

#[test]
fn an_output_with_no_finite_element_meets_no_property_whatever_the_inputs_hold() {
    let check = |function| {
        let holding_nan = |t: &Params, _| {
            let value = |at: &[usize]| if at[0] == 0 { f32::NAN } else { at[0] as f32 };
            DataKind::Host(HostData::from_fn([t.dim("n")], value))
        };
        let check =
            pair(function).dim("n", 2..=9).input("x", Operand::new(["n"]).data(holding_nan));
        check.property("nothing is far below zero", |t| {
            !["y", "z"].iter().flat_map(|name| t[name].elements()).any(|each| each.value() < -10.0)
        })
    };
    assert!(error(check(Function::NaN)).contains("because the output is all NaN"));
    assert!(error(check(Function::Infinity)).contains("because the output holds no finite number"));
    assert!(outcome(check(Function::Sine)).is_ok());
}

#[test]
fn a_shard_does_not_fail_for_an_output_that_other_shards_may_check() {
    let run = |check: Check, shard: &str| {
        let mut config = unsaved();
        config.check.shard = shard.parse().unwrap();
        config.scope(|| check.try_run())
    };
    let unbounded = || sine(Function::Sine, 4.0);
    assert!(matches!(run(unbounded(), "1/1"), Err(CheckError::Unchecked(_))));
    let summary = run(unbounded(), "1/2").unwrap().to_string();
    assert!(summary.contains("`z` was never checked in shard 1/2"), "{summary}");
    let summary = run(sine(Function::Sine, -3.0), "1/2").unwrap().to_string();
    assert!(!summary.contains("`z` was never checked in"), "{summary}");
}

#[test]
fn a_ranking_of_what_has_no_bound_proves_nothing() {
    let first = |key: fn(Real) -> Real| {
        let check = unjudged().dim("n", 2..=9).output("y", Operand::new(["1"]).dtype(U32));
        let check = check.kernel(|client, _| upload(client, HostData::from_vec([1], vec![0u32])));
        check.reference(move |t| reference::argmax(&reference::map(&t["x"], key), 0))
    };
    assert!(error(first(|x| x.allowing(f64::INFINITY))).contains("no bound can be derived"));
    assert_eq!(failure(first(|x| x)).kind, FailureKind::WrongValues);
}

#[test]
fn the_device_under_test_is_no_oracle_for_itself() {
    let wrong = || unjudged().kernel(|client, t| launch_negate(client, t, 0));
    let under_test = unsaved().scope(ruda_test::client);
    assert_snapshot!(error(wrong().same_on(under_test.clone())), @r"check `negate`: `.same_on(..)` is given sim:nvidia, the device under test, so nothing judges its outputs; give it another device, list the devices to compare with it in `.devices([..])`, or add `.reference(..)`");
    assert!(error(wrong().devices([webgpu()]).same_on(webgpu())).contains("the device under test"));

    let other = outcome(wrong().same_on(webgpu())).unwrap();
    assert!(other.ran > 30 && other.missed == ["sim:webgpu"], "{other}");
    let listed = wrong().devices(ruda_test::sim::clients()).same_on(under_test.clone());
    assert_eq!(outcome(listed).unwrap().missed, ["sim:nvidia"]);
    assert!(outcome(negation(NEVER).same_on(under_test)).is_ok());
}

#[test]
fn an_oracle_that_a_wrong_kernel_meets_too_gets_a_notice() {
    let kernel =
        |wrong_from| unjudged().kernel(move |client, t| launch_negate(client, t, wrong_from));
    let checks = [
        kernel(NEVER).repeatable(),
        kernel(NEVER).same_as("copy", |client, t| launch_negate(client, t, NEVER)),
        kernel(0).property("positive", |t| t["y"][[0]].value() > 0.0),
        negation(NEVER).variant("tile", [8, 16]),
        negation(NEVER).input("x", Operand::new(["n"]).data(|_, _| DataKind::Zeros)).cases(30),
        negation(NEVER),
    ];
    let doubts = checks
        .map(|check| format!("- {}", crate::told(&outcome(check).unwrap())).trim().to_owned());
    assert_snapshot!(doubts.join("\n"), @"
    - [self-compared] `y` was compared only with a second run
    - [self-compared] `copy` made the very same launches as the kernel
    - [decoy-passes] `y` is judged only by properties, which also hold of 10000 in every element
    - [declaration-unused] nothing reads `tile`, so its values change no case
    - [zeros-pass] `y` had only one right answer in every case, such as all zeros
    -
    ");
}
