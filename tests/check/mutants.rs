//! Mutants: which are made, what catches them, and what a survivor says.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::check::{FailureKind, Fate, Mutants};
use ruda_test::sim::FindingKind;
use ruda_test::{Check, Config, Layouts, Operand, Sizes, Tolerance, Values, reference};
use ruda_test_kernels::checks;

use crate::{NEVER, negation, unsaved};

pub(crate) fn mutants(check: Check) -> Mutants {
    unsaved().scope(|| check.mutants())
}

#[track_caller]
pub(crate) fn fate(mutants: &Mutants, name: &str) -> Fate {
    let all = || mutants.caught().iter().chain(mutants.survivors());
    let found = all().find(|mutant| mutant.name == name);
    found
        .unwrap_or_else(|| {
            panic!("no `{name}` in {:#?}", Vec::from_iter(all().map(|mutant| &mutant.name)))
        })
        .fate
        .clone()
}

#[track_caller]
pub(crate) fn catcher(mutants: &Mutants, name: &str) -> FailureKind {
    let Fate::Caught { by, .. } = fate(mutants, name) else { panic!("`{name}` was not caught") };
    by
}

fn panic_of(body: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(body)).unwrap_err().downcast().unwrap()
}

#[cube(launch, debug_symbols)]
fn row_sums(x: &Tensor<f32>, y: &mut Tensor<f32>) {
    let row = ABSOLUTE_POS;
    if row < x.shape(0) {
        let mut sum = 0.0f32;
        for column in 0..x.shape(1) {
            sum += x[row * x.stride(0) + column * x.stride(1)];
        }
        let target = row * y.stride(0);
        y[target] = sum;
    }
}

fn strong() -> Check<'static> {
    Check::new("row_sums")
        .dim("rows", 1..=70)
        .dim("cols", Sizes::up_to(300))
        .input("x", ["rows", "cols"])
        .output("y", ["rows"])
        .layouts(Layouts::Any)
        .kernel(|client, t| {
            let cubes = CubeCount::new_1d(t.dim("rows").div_ceil(32) as u32);
            row_sums::launch(client, cubes, CubeDim::new_1d(32), t.arg("x"), t.arg("y"))
        })
        .reference(|t| reference::sum(&t["x"], 1))
}

fn weak() -> Check<'static> {
    strong()
        .dim("rows", 64)
        .dim("cols", 64)
        .layouts(Layouts::Contiguous)
        .values([Values::Uniform])
        .tolerance(Tolerance::epsilon(1e-1))
        .cases(1)
}

#[test]
fn a_weak_check_has_survivors_that_say_what_would_help() {
    assert_snapshot!(mutants(weak()), @"
    check `row_sums`: it caught 14 of 22 mutants, a score of 0.63
    in `row_sums`, x.shape(0) -> x.shape(1)
      - if ABSOLUTE_POS < x.shape(0) { … }
      + if ABSOLUTE_POS < x.shape(1) { … }
      changed no output: try axes of different sizes
    in `row_sums`, ABSOLUTE_POS < x.shape(0) -> ABSOLUTE_POS <= x.shape(0)
      - if ABSOLUTE_POS < x.shape(0) { … }
      + if ABSOLUTE_POS <= x.shape(0) { … }
      changed no output: try sizes that leave a tail, and values on each side of the test
    in `row_sums`, if ABSOLUTE_POS < x.shape(0) -> if true
      - if ABSOLUTE_POS < x.shape(0) { … }
      + if true { … }
      changed no output: try sizes that leave a tail, and values on each side of the test
    in `row_sums`, x.shape(1) -> x.shape(0)
        if ABSOLUTE_POS < x.shape(0) {
      -   for i in 0..x.shape(1) { … }
      +   for i in 0..x.shape(0) { … }
      changed no output: try axes of different sizes
    in `row_sums`, x.stride(0) -> x.packed_stride(0)
        if ABSOLUTE_POS < x.shape(0) {
          for i in 0..x.shape(1) {
      -     sum = sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)]
      +     sum = sum + x[ABSOLUTE_POS * x.packed_stride(0) + i * x.stride(1)]
      changed no output: try other strides, with `.layouts(Layouts::Any)`
    in `row_sums`, x.stride(1) -> x.packed_stride(1)
        if ABSOLUTE_POS < x.shape(0) {
          for i in 0..x.shape(1) {
      -     sum = sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)]
      +     sum = sum + x[ABSOLUTE_POS * x.stride(0) + i * x.packed_stride(1)]
      changed no output: try other strides, with `.layouts(Layouts::Any)`
    in `row_sums`, sum = sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)] -> sum = f16(sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)])
        if ABSOLUTE_POS < x.shape(0) {
          for i in 0..x.shape(1) {
      -     sum = sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)]
      +     sum = f16(sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)])
      changed an output within the bound: hold it tighter, as a reference with no `.tolerance(..)` does, or try more kinds of values
    in `row_sums`, y.stride(0) -> y.packed_stride(0)
        if ABSOLUTE_POS < x.shape(0) {
      -   y[ABSOLUTE_POS * y.stride(0)] = sum
      +   y[ABSOLUTE_POS * y.packed_stride(0)] = sum
      changed no output: try other strides, with `.layouts(Layouts::Any)`
    ");
}

#[test]
fn a_strong_check_catches_each_and_says_how() {
    let all = mutants(strong());
    all.assert_score(1.0);
    assert_snapshot!(all, @"check `row_sums`: it caught 22 of 22 mutants, a score of 1.00");
    assert_snapshot!(Vec::from_iter(all.caught().iter().map(|mutant| &*mutant.name)).join("\n"), @"
    x.shape(0) -> x.shape(1)
    ABSOLUTE_POS < x.shape(0) -> ABSOLUTE_POS <= x.shape(0)
    if ABSOLUTE_POS < x.shape(0) -> if true
    if ABSOLUTE_POS < x.shape(0) -> if false
    sum = 0.0 -> sum = 1.0
    x.shape(1) -> x.shape(0)
    0..x.shape(1) -> 0..x.shape(1) - 1
    0..x.shape(1) -> 0..=x.shape(1)
    x.stride(0) -> x.packed_stride(0)
    x.stride(0) -> x.stride(1)
    ABSOLUTE_POS * x.stride(0) -> ABSOLUTE_POS + x.stride(0)
    x.stride(1) -> x.packed_stride(1)
    x.stride(1) -> x.stride(0)
    i * x.stride(1) -> i + x.stride(1)
    ABSOLUTE_POS * x.stride(0) + i * x.stride(1) -> ABSOLUTE_POS * x.stride(0) - i * x.stride(1)
    sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)] -> sum - x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)]
    drop sum = sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)]
    sum = sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)] -> sum = f16(sum + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)])
    y.stride(0) -> y.packed_stride(0)
    y.stride(0) -> y.stride(1)
    ABSOLUTE_POS * y.stride(0) -> ABSOLUTE_POS + y.stride(0)
    drop y[ABSOLUTE_POS * y.stride(0)] = sum
    ");
    let guard = "if ABSOLUTE_POS < x.shape(0) -> if";
    assert_eq!(
        catcher(&all, &format!("{guard} true")),
        FailureKind::Finding(FindingKind::OutOfBounds)
    );
    assert_eq!(catcher(&all, &format!("{guard} false")), FailureKind::NeverWritten);

    // The case that caught it is one of the check's, and passes without it.
    let Fate::Caught { case, .. } = fate(&all, &format!("{guard} false")) else { unreachable!() };
    let mut config = unsaved();
    config.check.replay = Some(format!("row_sums {case}"));
    assert_eq!(config.scope(|| strong().try_run()).unwrap().ran, 1);
}

#[test]
fn barriers_and_loops_are_changed() {
    let all = mutants(checks::row_sum().cases(48));
    assert_eq!(catcher(&all, "drop sync_cube()"), FailureKind::Finding(FindingKind::Race));
    let endless = Vec::from_iter(
        all.caught().iter().filter(|mutant| matches!(mutant.fate, Fate::OutOfSteps { .. })),
    );
    assert!(endless.iter().any(|mutant| mutant.name.ends_with(">= 0")), "{endless:#?}");
    assert!(all.to_string().contains("only ran out of steps"));
}

#[test]
fn each_half_of_a_guard_is_dropped() {
    let all = mutants(checks::transpose().cases(48));
    let halves = Vec::from_iter(
        all.caught()
            .iter()
            .map(|mutant| &*mutant.name)
            .filter(|name| name.contains("&&") && !name.starts_with("if ")),
    );
    assert_snapshot!(halves.join("\n"), @"
    … + UNIT_POS_Y < x.shape(0) && … + UNIT_POS_X < x.shape(1) -> CUBE_POS_X * 16 + UNIT_POS_X < x.shape(1)
    … + UNIT_POS_Y < x.shape(0) && … + UNIT_POS_X < x.shape(1) -> CUBE_POS_Y * 16 + UNIT_POS_Y < x.shape(0)
    … + UNIT_POS_Y < y.shape(0) && … + UNIT_POS_X < y.shape(1) -> CUBE_POS_Y * 16 + UNIT_POS_X < y.shape(1)
    … + UNIT_POS_Y < y.shape(0) && … + UNIT_POS_X < y.shape(1) -> CUBE_POS_X * 16 + UNIT_POS_Y < y.shape(0)
    ");
}

#[cube(launch)]
fn count_positive(x: &[f32], count: &mut [Atomic<u32>]) {
    if ABSOLUTE_POS < x.len() {
        if x[ABSOLUTE_POS] > 0.0 {
            count[0].fetch_add(1);
        }
        if x[ABSOLUTE_POS] > 5.0 {
            count[0].fetch_add(1000);
        }
    }
}

#[test]
fn an_atomic_is_made_plain_and_a_change_that_no_case_reaches_says_so() {
    let check = Check::new("count")
        .dim("n", 1..=100)
        .input("x", Operand::new(["n"]).uniform(-1, 1))
        .output("count", Operand::new(["1"]).dtype(ruda_test::dtype::U32).zeroed())
        .kernel(|client, t| {
            count_positive::launch(
                client,
                CubeCount::new_1d(4),
                CubeDim::new_1d(32),
                t.buffer_arg("x"),
                t.buffer_arg("count"),
            )
        })
        .reference(|t| {
            reference::sum(&reference::map(&t["x"], |x| f64::from(x.value() > 0.0).into()), 0)
        })
        .cases(32);
    let all = mutants(check);
    let plain = |by| format!("atomic_add(count[0], {by}) -> not_atomic_add(count[0], {by})");
    assert!(matches!(fate(&all, &plain(1)), Fate::Caught { .. }));
    assert_eq!(fate(&all, &plain(1000)), Fate::NeverReached);
    assert!(all.to_string().contains("never reached: add a case that gets there"));
}

#[cube(launch)]
fn idle_work(x: &[f32], y: &mut [f32]) {
    let _unused = (UNIT_POS + 3) * CUBE_POS_X;
    sync_cube();
    if UNIT_POS == 0 {
        y[CUBE_POS + UNIT_POS as usize] = -x[CUBE_POS];
    }
}

#[test]
fn a_change_that_gives_the_same_program_is_not_made() {
    let all = mutants(negation(NEVER).kernel(|client, t| {
        idle_work::launch(
            client,
            CubeCount::new_1d(t.dim("n") as u32),
            CubeDim::new_single(),
            t.buffer_arg("x"),
            t.buffer_arg("y"),
        )
    }));
    all.assert_score(1.0);
}

#[test]
fn a_survivor_can_be_dismissed_by_its_whole_name() {
    let before = mutants(weak());
    let name = &before.survivors()[0].name;
    let after = mutants(weak().dismiss(name, "rows come in whole cubes"));
    assert_eq!(after.survivors(), &before.survivors()[1..]);
    assert!(after.score() > before.score());
    assert!(
        after
            .to_string()
            .ends_with(&format!("dismissed: {name}, because rows come in whole cubes"))
    );
    for part in ["", "->", &name[1..]] {
        assert_eq!(mutants(weak().dismiss(part, "it is tiresome")).score(), before.score());
    }
}

#[test]
fn no_score_passes_on_nothing() {
    assert!(
        panic_of(|| mutants(weak()).assert_score(0.95))
            .starts_with("Test failed: the score is under 0.95\ncheck `row_sums`: it caught")
    );
    for least in [95.0, -1.0, f64::NAN] {
        assert!(
            panic_of(|| mutants(weak()).assert_score(least)).starts_with("a score is from 0 to 1")
        );
    }
    assert!(panic_of(|| drop(mutants(negation(3)))).contains("check `negate` fails"));

    let mut config = unsaved();
    config.check.mutant_limit = 0;
    let none = config.scope(|| weak().mutants());
    assert!(
        none.score() == 0.0 && panic_of(|| none.assert_score(0.0)).contains("no mutant was tried")
    );
}

#[test]
fn a_limit_samples_by_seed_and_says_so() {
    let sample = |seed| {
        let mut config = unsaved();
        (config.check.mutant_limit, config.check.seed) = (6, seed);
        let all = config.scope(|| weak().mutants());
        assert!(all.to_string().contains(&format!(
            "they are a sample by seed {seed}, and RUDA_TEST_CHECK_MUTANT_LIMIT leaves out"
        )));
        Vec::from_iter(all.caught().iter().chain(all.survivors()).map(|mutant| mutant.name.clone()))
    };
    assert!(sample(1).len() == 6 && sample(1) == sample(1) && sample(1) != sample(2));
}

#[test]
fn a_shard_or_a_real_device_gives_the_score_of_the_whole_sweep() {
    let check = || strong().cases(40);
    let mut config = Config::current();
    (config.check.shard, config.check.save) = ("2/8".parse().unwrap(), false);
    assert_eq!(config.scope(|| check().mutants()), mutants(check()));
}

#[test]
fn a_setting_tries_the_mutants_of_every_check() {
    let mut config = unsaved();
    assert_eq!(config.scope(|| weak().run()).mutants, None);
    config.check.mutants = true;
    assert_eq!(config.scope(|| weak().run()).mutants, Some(mutants(weak())));
}

#[test]
fn a_score_that_no_value_earned_is_not_accepted() {
    let all = mutants(
        Check::new("anything")
            .dim("n", 1..=40)
            .input("x", ["n"])
            .output("y", ["n"])
            .layouts(Layouts::Contiguous)
            .kernel(|client, t| crate::launch_negate(client, t, NEVER))
            .property("anything", |t| !t["y"].elements().is_empty()),
    );
    let message = panic_of(|| all.assert_score(0.1));
    assert!(message.contains("none was caught by its values, and `y` is judged only"), "{message}");
}
