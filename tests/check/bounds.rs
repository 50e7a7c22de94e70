//! What derived bounds catch, and what a failure says where the reference is to blame.

use std::f64::consts::TAU;

use cubecl::prelude::*;
use half::f16;
use ruda_test::check::FailureKind::WrongValues;
use ruda_test::dtype::{F16, F32};
use ruda_test::reference::{self, Real, RealTensor};
use ruda_test::{Check, Operand, Precision, Sizes};
use ruda_test_kernels::faulty::long_sums::{TERMS, long_sum};
use ruda_test_kernels::faulty::{Twin, rounding};

use crate::{failure, outcome, report, unjudged, unsaved};

#[test]
fn a_term_that_is_dropped_from_a_long_sum_is_caught_wherever_it_lies() {
    for (seed, skipped) in (0..).zip((0..TERMS).step_by(909)) {
        let mut config = unsaved();
        (config.check.seed, config.check.shrink_steps) = (seed, 0);
        let sizes =
            if seed % 2 == 0 { Sizes::up_to(TERMS) } else { Sizes::up_to(9).large_sizes([TERMS]) };
        let check = long_sum::<f32>("sum", skipped).dim("n", sizes);
        assert!(
            config.scope(|| check.try_run()).unwrap_err().to_string().contains("mismatched"),
            "{skipped}"
        );
    }
}

#[test]
fn a_sum_that_is_declared_to_be_in_f16_passes() {
    let declared = long_sum::<f16>("sum", TERMS).dim("n", 1..=TERMS).accumulator(Precision::F16);
    assert!(outcome(declared.cases(100)).unwrap().ran > 50);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Store {
    Nearest,
    Truncated,
    /// Two roundings may err by more than half a step, but in both directions.
    RoundedTwice,
}

#[cube(launch)]
fn scale(x: &[f32], y: &mut [f16], #[comptime] store: Store) {
    let value = x[CUBE_POS] * 0.7;
    y[CUBE_POS] = f16::cast_from(match store {
        Store::Nearest => value,
        Store::Truncated => f32::reinterpret(u32::reinterpret(value) & 0xffff_e000),
        Store::RoundedTwice => f32::reinterpret((u32::reinterpret(value) + 0x800) & 0xffff_f000),
    });
}

#[test]
fn a_store_that_truncates_fails_though_its_value_has_an_error_of_its_own() {
    let check = |store| {
        unjudged()
            .output("y", Operand::new(["n"]).dtype(F16))
            .kernel(move |client, t| {
                let (cubes, dim) = (CubeCount::new_1d(t.dim("n") as u32), CubeDim::new_single());
                scale::launch(client, cubes, dim, t.buffer_arg("x"), t.buffer_arg("y"), store)
            })
            .reference(|t| reference::map(&t["x"], |x| x * 0.7))
    };
    assert_eq!(failure(check(Store::Truncated)).kind, WrongValues);
    for store in [Store::Nearest, Store::RoundedTwice] {
        assert!(outcome(check(store)).unwrap().ran > 50);
    }
}

#[test]
fn only_a_reference_that_keeps_its_brackets_holds_a_kernel_to_them() {
    let unbracketed =
        rounding::cancelling_log_softmax(Twin::Faulty).dim("cols", 1..=20).reference(|t| {
            reference::map_lanes(&t["x"], 1, |row| {
                let highest = row.iter().fold(row[0], |most, &x| most.max(x));
                let total = row.iter().map(|&x| (x - highest).exp()).sum::<Real>().ln();
                row.iter().map(|&x| x - highest - total).collect()
            })
        });
    assert!(outcome(unbracketed).unwrap().ran > 200);
    assert_eq!(failure(rounding::cancelling_log_softmax(Twin::Faulty)).kind, WrongValues);
}

/// The imaginary part of a DFT of four points, in which a kernel needs no sine.
#[cube(launch)]
fn four_points(x: &[f32], y: &mut [f32]) {
    y[0] = 0.0;
    y[1] = x[3] - x[1];
    y[2] = 0.0;
    y[3] = x[1] - x[3];
}

#[test]
fn a_textbook_dft_is_told_to_take_its_sines_in_real() {
    let check = |sine: fn(f64) -> Real| {
        Check::new("dft")
            .input("x", ["4"])
            .output("y", ["4"])
            .dtypes([F32])
            .kernel(|client, t| {
                four_points::launch(
                    client,
                    CubeCount::new_single(),
                    CubeDim::new_single(),
                    t.buffer_arg("x"),
                    t.buffer_arg("y"),
                )
            })
            .reference(move |t| {
                RealTensor::from_fn([4], |k| {
                    (0..4).map(|j| t["x"][[j]] * sine(-TAU * (j * k[0]) as f64 / 4.0)).sum()
                })
            })
    };
    insta::assert_snapshot!(advice(check(|angle| angle.sin().into())), @"the error is within a rounding of the largest input; if the kernel gets a weight by another formula, declare that with `weight.allowing(..)`, and take a sine as `Real::from(angle).sin()`, not in f64");
    assert!(outcome(check(|angle| Real::from(angle).sin())).unwrap().ran > 200);
}

/// The lines of a report that say what to declare.
fn advice(check: Check) -> String {
    Vec::from_iter(report(check).lines().filter(|line| line.contains("declare"))).join("\n")
}

#[cube(launch)]
fn interpolate(x: &[f16], at: &[f16], y: &mut [f16]) {
    let mut sum = f16::new(0.0f32);
    for tap in 0..2usize {
        sum += x[tap] * (f16::new(1.0f32) - (at[CUBE_POS] - f16::cast_from(tap)).abs());
    }
    y[CUBE_POS] = sum;
}

#[test]
fn a_weight_by_another_formula_is_told_to_be_declared() {
    let check = |allowed: f64| {
        unjudged()
            .input("x", ["2"])
            .input("at", Operand::new(["n"]).uniform(0, 1))
            .dtypes([F16])
            .accumulator(Precision::Dtype)
            .cases(256)
            .kernel(|client, t| {
                let [x, at, y] = ["x", "at", "y"].map(|name| t.buffer_arg(name));
                interpolate::launch(
                    client,
                    CubeCount::new_1d(t.dim("n") as u32),
                    CubeDim::new_single(),
                    x,
                    at,
                    y,
                )
            })
            .reference(move |t| {
                reference::map(&t["at"], |at| {
                    t["x"][[0]] * (1.0 - at) + t["x"][[1]] * at.allowing(allowed)
                })
            })
    };
    insta::assert_snapshot!(advice(check(0.0)), @r"
    if the kernel computes in a narrower type on purpose, declare it with `.accumulator(..)` or `.operand_precision(..)`
    the error is within a rounding of the largest input; if the kernel gets a weight by another formula, declare that with `weight.allowing(..)`, and take a sine as `Real::from(angle).sin()`, not in f64
    ");
    assert!(outcome(check(1e-3)).unwrap().ran > 200);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Mean {
    Plain,
    Running,
    Truncated,
}

#[cube(launch)]
fn average<F: Float>(x: &[f32], y: &mut [F], #[comptime] how: Mean) {
    let mut mean = 0.0f32;
    for i in 0..x.len() {
        mean += if comptime!(how == Mean::Running) {
            (x[i] - mean) / f32::cast_from(i + 1)
        } else {
            x[i] / f32::cast_from(x.len())
        };
    }
    if comptime!(how == Mean::Truncated) {
        mean = f32::reinterpret(u32::reinterpret(mean) & 0xffff_e000);
    }
    y[0] = F::cast_from(mean);
}

fn mean_check<F: Float + ruda_test::Element>(how: Mean) -> Check<'static> {
    let check = unjudged()
        .dim("n", 1..=300)
        .cases(256)
        .output("y", Operand::new(["1"]).dtype(F::ELEM_TYPE));
    check.reference(|t| reference::mean(&t["x"], 0)).kernel(move |client, t| {
        average::launch::<F>(
            client,
            CubeCount::new_single(),
            CubeDim::new_single(),
            t.buffer_arg("x"),
            t.buffer_arg("y"),
            how,
        )
    })
}

#[test]
fn an_output_of_one_element_shows_truncation_under_more_seeds() {
    assert!(report(mean_check::<f16>(Mean::Truncated)).contains("so the store truncates"));
    assert!(outcome(mean_check::<f16>(Mean::Plain)).unwrap().ran > 200);
}

#[test]
fn a_running_mean_may_round_at_each_zero() {
    assert!(
        outcome(mean_check::<f32>(Mean::Running).values([ruda_test::Values::Sparse])).unwrap().ran
            > 200
    );
}

#[cube(launch)]
fn triple_of_square(x: &[f16], y: &mut [f16]) {
    y[CUBE_POS] = x[CUBE_POS] * x[CUBE_POS] * f16::new(3.0f32);
}

#[test]
fn a_value_that_is_exact_in_f32_may_be_rounded_twice() {
    let check = unjudged().dtypes([F16]).input("x", Operand::new(["n"]).uniform(0.1, 9));
    let check =
        check.reference(|t| reference::map(&t["x"], |x| x * x * 3.0)).kernel(|client, t| {
            let cubes = CubeCount::new_1d(t.dim("n") as u32);
            triple_of_square::launch(
                client,
                cubes,
                CubeDim::new_single(),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
            )
        });
    assert_eq!(outcome(check).unwrap().ran, 60);
}
