//! What a default sweep reaches that no usual value or size does, and the cases that it must not redraw.

use cubecl::e4m3;
use cubecl::prelude::*;
use ruda_test::check::{FailureKind, Values};
use ruda_test::reference::{self, Real, RealTensor};
use ruda_test::{Check, Operand, Sizes, Tolerance, dtype, sim};

use super::formulas::{fails, passes};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Formula {
    Softplus,
    StableSoftplus,
    Doubles,
    SkipsAMask,
    CapsTooLate,
    Resamples,
    ResamplesInIntegers,
}

#[cube(launch)]
fn map(x: &[f32], y: &mut [f32], #[comptime] how: Formula) {
    let i = ABSOLUTE_POS;
    if how == Formula::Softplus {
        y[i] = (1f32 + x[i].exp()).ln();
    } else if how == Formula::StableSoftplus {
        y[i] = max(x[i], 0f32) + (1f32 + (-x[i].abs()).exp()).ln();
    } else if how == Formula::SkipsAMask {
        y[i] = select(x[i] == -1e4f32, 0f32, x[i] * 2f32);
    } else if how == Formula::CapsTooLate {
        y[i] = select(x[i] > 37.5f32, 0f32, x[i]);
    } else if how == Formula::Resamples {
        y[i] = x[usize::cast_from((f32::cast_from(i * x.len()) / f32::cast_from(y.len())).floor())];
    } else if how == Formula::ResamplesInIntegers {
        y[i] = x[i * x.len() / y.len()];
    } else {
        y[i] = x[i] * 2f32;
    }
}

fn mapped(how: Formula, element: fn(Real) -> Real) -> Check<'static> {
    let check = Check::new("map").dim("n", Sizes::up_to(40)).input("x", ["n"]).output("y", ["n"]);
    check.reference(move |t| reference::map(&t["x"], element)).kernel(move |client, t| {
        let (cubes, units) = (CubeCount::new_1d(t["y"].shape()[0] as u32), CubeDim::new_1d(1));
        map::launch(client, cubes, units, t.buffer_arg("x"), t.buffer_arg("y"), how)
    })
}

/// The line of a failure gives that failure again.
#[track_caller]
fn replays(check: Check, name: &str, line: &str) {
    let mut config = super::unsaved();
    config.check.replay = Some(format!("{name} {line}"));
    let error = config.scope(|| check.try_run()).unwrap_err();
    assert!(error.to_string().contains(line), "{error}");
}

#[test]
fn an_answer_that_fits_must_be_given() {
    let softplus = |x: Real| (1.0 + x.exp()).ln();
    assert_eq!(fails(mapped(Formula::Softplus, softplus)).kind, FailureKind::WrongValues);
    passes(mapped(Formula::StableSoftplus, softplus));
}

#[cube(launch)]
fn quantize(x: &[f32], y: &mut [e4m3], #[comptime] takes_magnitudes: bool) {
    let mut greatest = 1e-4f32;
    for i in 0..x.len() {
        greatest = max(greatest, if takes_magnitudes { x[i].abs() } else { x[i] });
    }
    for i in 0..x.len() {
        y[i] = e4m3::cast_from(x[i] / (greatest / 448.0));
    }
}

#[test]
fn a_quantiser_s_greatest_code_is_in_range() {
    let check = |x: &Operand, is_right: bool| {
        Check::new("quantize")
            .dim("n", Sizes::up_to(40))
            .devices([sim::client(&sim::Profile::nvidia())])
            .input("x", x.clone())
            .output("y", Operand::new(["n"]).dtype(dtype::E4M3))
            .kernel(move |client, t| {
                let (cubes, units) = (CubeCount::new_1d(1), CubeDim::new_1d(1));
                quantize::launch(
                    client,
                    cubes,
                    units,
                    t.buffer_arg("x"),
                    t.buffer_arg("y"),
                    is_right,
                )
            })
            .reference(|t| {
                let greatest =
                    t["x"].elements().iter().fold(Real::from(1e-4), |most, x| most.max(x.abs()));
                reference::map(&t["x"], |x| x / (greatest / 448.0))
            })
    };
    for x in [Operand::new(["n"]), Operand::new(["n"]).uniform(-4, 4)] {
        assert_eq!(fails(check(&x, false)).kind, FailureKind::WrongValues);
        let summary = passes(check(&x, true));
        assert!(summary.redrawn < 20 && summary.ran > 200, "{summary}");
    }
}

#[test]
fn a_check_that_is_mostly_redrawn_says_so() {
    let summary = passes(mapped(Formula::Doubles, |x| x * 2.0).values([Values::NearLimits]));
    assert!(crate::told(&summary).contains("were redrawn smaller, to stay in range"), "{summary}");
    assert!(passes(mapped(Formula::Doubles, |x| x * 2.0)).notices().is_empty());
}

#[test]
fn a_tolerance_holds_wherever_the_reference_has_a_value() {
    let check = |element| {
        let flat = Operand::new(["n"]).uniform(-1e7, -1e7);
        mapped(Formula::Doubles, element).input("x", flat).tolerance(Tolerance::epsilon(1e-3))
    };
    // The bound of the difference is so wide that the logarithm has none.
    assert!(
        passes(check(|x| x * 2.0 + (x - x).exp().ln() + ((x - x).exp() + 1.0 - 1.0).ln())).ran > 0
    );
    fails(check(|x| x + ((x - x).exp() + 1.0 - 1.0).ln()));
}

#[test]
fn a_constant_that_data_is_compared_with_is_tried() {
    let masked = || mapped(Formula::SkipsAMask, |x| x * 2.0);
    let failure = fails(masked());
    assert!(failure.case.contains(",at@-10000.0"), "{failure}");
    replays(masked(), "map", &failure.case);
    // It is no value of this input.
    passes(masked().input("x", Operand::new(["n"]).uniform(-4, 4)));

    assert!(
        fails(mapped(Formula::CapsTooLate, |x| x.if_less(37.5, x, 0.0))).case.contains("at@37.5")
    );
    passes(mapped(Formula::CapsTooLate, |x| Real::from(37.5).if_less(x, 0.0, x)));
}

#[test]
fn a_quotient_that_decides_an_index_is_rounded_either_way() {
    let check = |how| {
        mapped(how, |x| x).dim("m", Sizes::up_to(40)).output("y", ["m"]).reference(|t| {
            RealTensor::from_fn([t.dim("m")], |at| t["x"][[at[0] * t.dim("n") / t.dim("m")]])
        })
    };
    let failure = fails(check(Formula::Resamples));
    assert!(failure.case.contains("device=sim:webgpu/rounded-down"), "{failure}");
    assert!(failure.to_string().contains("is one step too small"), "{failure}");
    replays(check(Formula::Resamples), "map", &failure.case);
    passes(check(Formula::ResamplesInIntegers));
    // A fault that shows with nothing varied is the one to report, even in a later case.
    let also_wrong =
        check(Formula::Resamples).property("is short", |t| t.dim("n") * t.dim("m") < 1000);
    assert_eq!(fails(also_wrong).kind, FailureKind::Property);
    // CUDA and HIP round a quotient to nearest.
    passes(check(Formula::Resamples).devices([sim::client(&sim::Profile::nvidia())]));
}

#[cube(launch)]
fn exponential(y: &mut [f32], seed: u32, #[comptime] drops_bits: bool) {
    let mut word = (ABSOLUTE_POS as u32 + seed) * 0x9e37_79b9;
    word = (word ^ (word >> 16)) * 0x7feb_352d;
    word ^= word >> 15;
    let share = if drops_bits {
        f32::cast_from(word >> 8) / 16_777_216.0
    } else {
        f32::cast_from(word) / 4_294_967_296.0
    };
    // The second logarithm is of a draw that is kept above zero as an integer.
    y[ABSOLUTE_POS] = -(1.0 - share).ln() - (f32::cast_from((word >> 8) + 1) / 16_777_216.0).ln();
}

#[test]
fn a_draw_is_forced_to_its_ends() {
    let check = |drops_bits| {
        Check::new("exponential")
            .dim("n", Sizes::up_to(40))
            .output("y", ["n"])
            .kernel(move |client, t| {
                let (cubes, units) = (CubeCount::new_1d(t.dim("n") as u32), CubeDim::new_1d(1));
                exponential::launch(
                    client,
                    cubes,
                    units,
                    t.buffer_arg("y"),
                    t.seed() as u32,
                    drops_bits,
                )
            })
            .property("not negative", |t| t["y"].elements().iter().all(|y| y.value() >= 0.0))
    };
    let failure = fails(check(false));
    assert!(failure.to_string().contains("has every bit set"), "{failure}");
    replays(check(false), "exponential", &failure.case);
    passes(check(true));
}

/// Each element gets its position, of which only `bits` are kept.
#[cube(launch)]
fn number(y: &mut [u32], #[comptime] bits: u32) {
    let at = CUBE_POS * CUBE_DIM as usize + UNIT_POS as usize;
    if at < y.len() {
        y[at] = at as u32 & comptime![(1u32 << bits) - 1];
    }
}

fn numbered(bits: u32, most: usize, rows_on_y: bool) -> Check<'static> {
    Check::new("number")
        .dim("rows", Sizes::up_to(most))
        .dim("cols", Sizes::up_to(most))
        .dtypes([dtype::U32])
        .output("y", ["rows", "cols"])
        .kernel(move |client, t| {
            let [rows, across] = [t.dim("rows"), t.dim("cols").div_ceil(64)].map(|it| it as u32);
            let cubes = if rows_on_y {
                CubeCount::new_2d(across, rows)
            } else {
                CubeCount::new_2d(rows, across)
            };
            number::launch(client, cubes, CubeDim::new_1d(64), t.buffer_arg("y"), bits)
        })
        .reference(|t| {
            let shape = [t.dim("rows"), t.dim("cols")];
            RealTensor::from_fn(shape, |at| ((at[0] * shape[1] + at[1]) as f64).into())
        })
}

#[test]
fn the_corner_of_the_sizes_is_tried_or_named() {
    let failure = fails(numbered(20, 1100, false));
    assert!(failure.dims.iter().map(|dim| dim.1).product::<usize>() > 1 << 20, "{failure}");
    let too_large = crate::told(&passes(numbered(31, 3000, false).cases(200)));
    assert!(too_large.contains("no case has every dim at its greatest"), "{too_large}");
}

#[test]
fn a_cube_for_each_row_on_y_passes_the_limit() {
    let failure = fails(numbered(31, 100, true));
    assert!(
        failure.to_string().contains("its cube count on y or z grows with `rows`"),
        "{failure}"
    );
    passes(numbered(31, 100, true).constraint(|case| case.dim("rows") < 65_536));
    assert!(passes(numbered(31, 100, false)).notices().is_empty());
}

#[test]
fn declarations_mean_what_they_say() {
    let doubles = || mapped(Formula::Doubles, |x| x * 2.0).cases(8);
    let indices = doubles().input("ids", Operand::new(["n"]).indices("n"));
    passes(indices.property("whole", |t| t.host("ids").dtype() == dtype::U32));

    let signs = doubles()
        .variant("op", ["<", ">", "<="])
        .property("no >", |t| t.variant::<&str>("op") != ">");
    let failure = fails(signs);
    assert!(failure.case.contains("op=gt"), "{failure}");

    let report = fails(doubles().dtypes([dtype::F16])).to_string();
    assert!(
        report.contains("`x` is not of the kernel's dtype")
            && report.contains("`x` is f16, but `map` takes it as f32"),
        "{report}"
    );
    assert!(fails(doubles().dtypes([dtype::I32])).to_string().contains("`x` is i32, but"));
}

#[cube(launch)]
fn enlist(count: &mut [Atomic<u32>], y: &mut [u32]) {
    y[count[0].fetch_add(1) as usize] = CUBE_POS as u32;
}

#[test]
fn a_failure_that_needs_a_schedule_names_the_accesses() {
    let check = Check::new("enlist")
        .dim("n", Sizes::up_to(9))
        .dtypes([dtype::U32])
        .output("count", Operand::new(["1"]).zeroed())
        .output("y", ["n"])
        .kernel(|client, t| {
            let (cubes, units) = (CubeCount::new_1d(t.dim("n") as u32), CubeDim::new_1d(1));
            enlist::launch(client, cubes, units, t.buffer_arg("count"), t.buffer_arg("y"))
        })
        .reference(|t| {
            let count = RealTensor::from_vec([1], vec![(t.dim("n") as f64).into()]);
            (count, RealTensor::from_fn([t.dim("n")], |at| (at[0] as f64).into()))
        });
    let report = fails(check).to_string();
    let line = report.lines().find(|line| line.contains("depends on the schedule")).unwrap();
    assert!(line.contains("their order shows at `") && line.contains("count[0]"), "{report}");
}

#[test]
fn a_profile_is_blamed_only_if_the_others_pass_the_whole_sweep() {
    let report = |others_fail_from: usize| {
        let check = mapped(Formula::Doubles, |x| x * 2.0).kernel(move |client, t| {
            let is_amd = sim::Profile::of(client).is_some_and(|profile| profile.name == "amd");
            let is_wrong = is_amd || t.dim("n") >= others_fail_from;
            let how = if is_wrong { Formula::ResamplesInIntegers } else { Formula::Doubles };
            let (cubes, units) = (CubeCount::new_1d(t.dim("n") as u32), CubeDim::new_1d(1));
            map::launch(client, cubes, units, t.buffer_arg("x"), t.buffer_arg("y"), how)
        });
        fails(check).to_string()
    };
    assert!(report(usize::MAX).contains("it fails only on sim:amd"));
    assert!(!report(30).contains("it fails only on"));
}

#[test]
fn a_gross_error_is_not_put_down_to_a_narrow_type() {
    let report = |element| fails(mapped(Formula::Doubles, element)).to_string();
    let slight = report(|x| x * 2.000_01);
    assert!(slight.contains("narrower type on purpose"), "{slight}");
    // On whole numbers it is as slight, but not on any others.
    let gross = report(|x| x * 2.000_01 + (x - x.round()));
    assert!(!gross.contains("narrower type on purpose"), "{gross}");
}
