//! Values are judged by what a kernel really did: its formula in f64, and its sums by their types.

use cubecl::prelude::*;
use half::{bf16, f16};
use ruda_test::check::{CheckError, CheckFailure, FailureKind, Precision, Summary};
use ruda_test::reference::{self, Real, RealTensor};
use ruda_test::{Check, Layouts, Operand, Sizes, dtype};

/// Runs a check on the simulator, whatever the device under test.
pub fn tried(check: Check) -> Result<Summary, CheckError> {
    super::unsaved().scope(|| check.layouts(Layouts::Contiguous).try_run())
}

#[track_caller]
pub fn fails(check: Check) -> CheckFailure {
    match tried(check) {
        Err(CheckError::Failed(failure)) => *failure,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub fn passes(check: Check) -> Summary {
    tried(check).unwrap_or_else(|error| panic!("{error}"))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Spread {
    Right,
    /// By Welford's running mean.
    Running,
    OverN,
    DropsATerm,
    EpsilonOutside,
    /// Its root is by a bit trick and three of Newton's steps.
    ByBits,
}

#[cube(launch)]
fn deviation(x: &[bf16], y: &mut [bf16], #[comptime] how: Spread) {
    let mut mean = 0f32;
    let mut squares = 0f32;
    if how == Spread::Running {
        for i in 0..x.len() {
            let step = f32::cast_from(x[i]) - mean;
            mean += step / f32::cast_from(i + 1);
            squares += step * (f32::cast_from(x[i]) - mean);
        }
    } else {
        for i in 0..x.len() {
            mean += f32::cast_from(x[i]);
        }
        mean /= f32::cast_from(x.len());
        for i in comptime![usize::from(how == Spread::DropsATerm)]..x.len() {
            squares += (f32::cast_from(x[i]) - mean) * (f32::cast_from(x[i]) - mean);
        }
    }
    let variance = squares / f32::cast_from(x.len() - comptime![usize::from(how != Spread::OverN)]);
    let mut root = (variance + 1e-5).sqrt();
    if how == Spread::EpsilonOutside {
        root = variance.sqrt() + 1e-5;
    } else if how == Spread::ByBits {
        root = f32::reinterpret((u32::reinterpret(variance + 1e-5) >> 1) + 0x1fbd_1df5);
        root = (root + (variance + 1e-5) / root) * 0.5;
    }
    y[0] = bf16::cast_from(root);
}

fn spread(how: Spread, x: Operand) -> Check<'static> {
    Check::new("deviation")
        .dim("n", 4096)
        .dtypes([dtype::BF16])
        .cases(24)
        .input("x", x)
        .output("y", ["1"])
        .kernel(move |client, t| {
            let (cubes, units) = (CubeCount::new_1d(1), CubeDim::new_1d(1));
            deviation::launch(client, cubes, units, t.buffer_arg("x"), t.buffer_arg("y"), how)
        })
        .reference(|t| {
            let mean = reference::mean(&t["x"], 0).elements()[0];
            let squares: Real = t["x"].elements().iter().map(|&x| (x - mean) * (x - mean)).sum();
            RealTensor::from_vec([1], vec![(squares / 4095.0 + 1e-5).sqrt()])
        })
}

#[test]
fn a_narrow_store_hides_no_fault_of_the_formula() {
    let x = || Operand::new(["n"]).uniform(-1, 1);
    for how in [Spread::OverN, Spread::DropsATerm] {
        let report = fails(spread(how, x())).to_string();
        assert!(report.contains("with the kernel's floats in f64"), "{report}");
        assert!(report.contains("y[0] was written by `deviation`"), "{report}");
    }
    let report = fails(spread(Spread::EpsilonOutside, Operand::new(["n"]).uniform(-0.3, 0.3)));
    assert!(report.to_string().contains("`y.allowing(0.0001)`"), "{report}");
    for how in [Spread::Right, Spread::Running] {
        assert!(passes(spread(how, x())).in_f64 > 0);
        passes(spread(how, Operand::new(["n"])));
    }
}

#[test]
fn nothing_is_claimed_of_a_bit_trick() {
    assert_eq!(passes(spread(Spread::ByBits, Operand::new(["n"]).uniform(-1, 1))).in_f64, 0);
}

#[cube(launch)]
fn sine_of_small(x: &[bf16], y: &mut [bf16]) {
    let angle = f32::cast_from(x[ABSOLUTE_POS]);
    y[ABSOLUTE_POS] = bf16::cast_from(angle - angle * angle * angle / 6.0);
}

#[test]
fn an_approximation_passes_once_it_is_declared() {
    let check = |allowed: f64| {
        Check::new("sine")
            .dim("n", Sizes::up_to(20))
            .dtypes([dtype::BF16])
            .input("x", Operand::new(["n"]).uniform(-0.3, 0.3))
            .output("y", ["n"])
            .kernel(|client, t| {
                let (cubes, units) = (CubeCount::new_1d(t.dim("n") as u32), CubeDim::new_1d(1));
                sine_of_small::launch(client, cubes, units, t.buffer_arg("x"), t.buffer_arg("y"))
            })
            .reference(move |t| reference::map(&t["x"], |x| x.sin().allowing(allowed)))
    };
    assert!(fails(check(0.0)).to_string().contains("if it approximates on purpose"));
    assert!(passes(check(1e-4)).in_f64 > 0);
}

#[cube(launch)]
fn dot<A: Float>(
    a: &[f16],
    b: &[f16],
    y: &mut [f16],
    #[comptime] skips: usize,
    #[comptime] backwards: bool,
) {
    let mut sum = A::new(0.0f32);
    for step in skips..a.len() {
        let i = if backwards { a.len() - 1 - step } else { step };
        sum += A::cast_from(a[i]) * A::cast_from(b[i]);
    }
    y[0] = f16::cast_from(sum);
}

type Tensors = ruda_test::check::Tensors<cubecl::std::tensor::TensorHandle>;

fn launch_dot<A: Float>(
    skips: usize,
    backwards: bool,
) -> impl Fn(&cubecl::client::Client, &Tensors) {
    move |client, t| {
        let [a, b, y] = ["a", "b", "y"].map(|name| t.buffer_arg(name));
        dot::launch::<A>(
            client,
            CubeCount::new_1d(1),
            CubeDim::new_1d(1),
            a,
            b,
            y,
            skips,
            backwards,
        )
    }
}

fn products(n: impl Into<Sizes>) -> Check<'static> {
    let operand = || Operand::new(["n"]).uniform(-1, 1);
    let check = Check::new("dot").dim("n", n).dtypes([dtype::F16]).cases(24);
    check
        .input("a", operand())
        .input("b", operand())
        .output("y", ["1"])
        .reference(|t| reference::sum(&reference::zip(&t["a"], &t["b"], |a, b| a * b), 0))
}

#[test]
fn a_sum_is_held_to_its_declared_accumulator() {
    let failure = fails(products(14_336).kernel(launch_dot::<f16>(0, false)));
    assert_eq!(failure.kind, FailureKind::NarrowSum, "{failure}");
    assert!(failure.to_string().contains("by `v0 + a[i] * b[i]` in `dot`"), "{failure}");
    passes(products(14_336).kernel(launch_dot::<f32>(0, false)));
    passes(products(16).accumulator(Precision::Dtype).kernel(launch_dot::<f16>(0, false)));
}

#[test]
fn an_older_kernel_is_a_reference_with_its_own_bounds() {
    let check = |n: Sizes| products(n).reference_kernel(launch_dot::<f32>(0, false));
    let summary = passes(check(Sizes::up_to(3000)).kernel(launch_dot::<f32>(0, true)));
    assert!(summary.ran >= 20 && summary.outputs[0].unbounded == 0.0, "{summary}");
    for n in [Sizes::up_to(3000), 14_336.into()] {
        assert_eq!(
            fails(check(n).kernel(launch_dot::<f32>(1, true))).kind,
            FailureKind::WrongValues
        );
    }
    let faulty =
        products(4).reference_kernel(launch_dot::<f32>(0, false)).dim("m", 2).input("b", ["m"]);
    let report = fails(faulty.kernel(|_, _| ())).to_string();
    assert!(report.contains("the reference kernel fails: [out-of-bounds]"), "{report}");
}

/// `y` is `x + residual`, as it is stored, less the mean of those.
#[cube(launch)]
fn add_and_center(x: &[f16], residual: &[f16], y: &mut [f16]) {
    let mut total = 0f32;
    for i in 0..x.len() {
        total += f32::cast_from(x[i] + residual[i]);
    }
    for i in 0..x.len() {
        y[i] = f16::cast_from(f32::cast_from(x[i] + residual[i]) - total / f32::cast_from(x.len()));
    }
}

#[test]
fn a_rounding_inside_a_fused_kernel_is_declared() {
    let check = |is_declared: bool| {
        Check::new("fused")
            .dim("n", Sizes::up_to(70))
            .dtypes([dtype::F16])
            .input("x", ["n"])
            .input("residual", ["n"])
            .output("y", ["n"])
            .kernel(|client, t| {
                let [x, residual, y] = ["x", "residual", "y"].map(|name| t.buffer_arg(name));
                add_and_center::launch(
                    client,
                    CubeCount::new_1d(1),
                    CubeDim::new_1d(1),
                    x,
                    residual,
                    y,
                )
            })
            .reference(move |t| {
                let sum = |a, b: Real| {
                    if is_declared { Real::rounded_to(a + b, t.dtype()) } else { a + b }
                };
                let sums = reference::zip(&t["x"], &t["residual"], sum);
                let mean = reference::mean(&sums, 0).elements()[0];
                reference::map(&sums, |sum| sum - mean)
            })
    };
    assert_eq!(fails(check(false)).kind, FailureKind::WrongValues);
    assert!(passes(check(true)).in_f64 > 0);
}

#[cube(launch)]
fn through_f16(x: &[f32], y: &mut [f32]) {
    y[ABSOLUTE_POS] = f32::cast_from(f16::cast_from(x[ABSOLUTE_POS] * 0.3));
}

#[test]
fn a_reference_kernel_s_inner_rounding_is_part_of_its_bound() {
    let launch = |client: &cubecl::client::Client, t: &Tensors| {
        let (cubes, units) = (CubeCount::new_1d(t.dim("n") as u32), CubeDim::new_1d(1));
        through_f16::launch(client, cubes, units, t.buffer_arg("x"), t.buffer_arg("y"))
    };
    let check = Check::new("rounds").dim("n", 1..=9).input("x", ["n"]).output("y", ["n"]);
    assert!(passes(check.kernel(launch).reference_kernel(launch)).ran > 100);
}

#[cube(launch)]
fn pick_third(x: &[f16], y: &mut [f16]) {
    let mut sum = f16::new(0f32);
    for i in 0..x.len() {
        sum += select(i == 2, x[i], f16::new(0f32));
    }
    y[0] = sum;
}

#[test]
fn a_sum_of_one_term_and_zeros_is_not_narrow() {
    let check =
        Check::new("pick").dim("n", 9).dtypes([dtype::F16]).input("x", ["n"]).output("y", ["1"]);
    passes(check.reference(|t| RealTensor::from_vec([1], vec![t["x"][[2]]])).kernel(
        |client, t| {
            let (cubes, units) = (CubeCount::new_1d(1), CubeDim::new_1d(1));
            pick_third::launch(client, cubes, units, t.buffer_arg("x"), t.buffer_arg("y"))
        },
    ));
}

#[cube(launch)]
fn exp_backward(saved: &[f16], dy: &[f16], dx: &mut [f16]) {
    dx[ABSOLUTE_POS] = saved[ABSOLUTE_POS] * dy[ABSOLUTE_POS];
}

#[test]
fn a_saved_result_may_have_underflowed() {
    let exp = |x: &RealTensor| reference::map(x, Real::exp);
    let check = Check::new("backward")
        .dim("n", 1..=9)
        .dtypes([dtype::F16])
        .accumulator(Precision::Dtype)
        .input("x", Operand::new(["n"]).uniform(-25, 0))
        .derived_input("saved", ["n"], move |t| exp(&t["x"]))
        .input("dy", Operand::new(["n"]).uniform(-1, 1))
        .output("dx", ["n"])
        .reference(move |t| reference::vjp(exp, &t["x"], &t["dy"]))
        .kernel(|client, t| {
            let [saved, dy, dx] = ["saved", "dy", "dx"].map(|name| t.buffer_arg(name));
            exp_backward::launch(
                client,
                CubeCount::new_1d(t.dim("n") as u32),
                CubeDim::new_1d(1),
                saved,
                dy,
                dx,
            )
        });
    assert!(passes(check).in_f64 > 0);
}
