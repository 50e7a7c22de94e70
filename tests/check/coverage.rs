//! What a check's cases reached: in its kernels, and in its launcher.

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::check::CheckError;
use ruda_test::{Check, Operand, Refused, Values, reference};

use crate::{NEVER, error, launch_negate, negation, outcome, unsaved};

#[cube(launch)]
fn capped(x: &[f32], y: &mut [f32], #[comptime] cap: u32) {
    if ABSOLUTE_POS < y.len() {
        let mut value = x[ABSOLUTE_POS];
        if value > f32::cast_from(cap) {
            for _ in 0..y.len() {
                value = f32::cast_from(cap);
            }
        }
        y[ABSOLUTE_POS] = value;
    }
}

fn cap(sizes: Vec<usize>, most: f64) -> Check<'static> {
    Check::new("cap")
        .dim("n", sizes)
        .variant("cap", [50u32, 100])
        .input("x", Operand::new(["n"]).uniform(-1, most))
        .output("y", ["n"])
        .kernel(|client, t| {
            let cubes = CubeCount::new_1d(t.dim("n").div_ceil(4) as u32);
            capped::launch(
                client,
                cubes,
                CubeDim::new_1d(4),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                t.variant("cap"),
            )
        })
        .reference(|t| reference::map(&t["x"], |x| x.min(f64::from(t.variant::<u32>("cap")))))
        .cases(24)
}

fn unreached(check: Check) -> Vec<String> {
    outcome(check).unwrap().unreached().iter().map(|each| each.name.clone()).collect()
}

#[test]
fn a_summary_names_the_kernels_and_what_no_case_reached() {
    let summary = outcome(cap(vec![4, 8], 1.0)).unwrap();
    assert_snapshot!(summary, @"
    check `cap`: 24 cases passed on sim:nvidia, sim:amd, sim:webgpu
      `y`: checked in 24 cases; 0.0% of its elements had no bound
      launched: `capped` in 2 variants (cap = 50, 100; cube = 4)
      unreached: never false: if ABSOLUTE_POS < y.len(); never entered: if v0 > 100
      notices: code-unreached
      not tried: `Layouts::Any` for x, y; padding after x, y, as on CUDA, which `Layouts::Pitched` asks for; infinities and NaN; empty axes; very large sizes
    ");
    assert_snapshot!(Vec::from_iter(summary.unreached().iter().map(ToString::to_string)).join("\n"), @"
    in `capped`, never false: if ABSOLUTE_POS < y.len()
        if ABSOLUTE_POS < y.len() { … }
    in `capped`, never entered: if v0 > 100
        if ABSOLUTE_POS < y.len() {
          if v0 > 100 { … }
    ");
    assert_eq!(unreached(cap(vec![4, 7], 200.0)), [""; 0]);
}

#[test]
fn a_branch_counts_as_reached_if_any_variant_reaches_it() {
    assert_eq!(unreached(cap(vec![64, 7], 70.0)), [""; 0]);
}

#[test]
fn a_check_can_require_full_coverage() {
    let short = || cap(vec![4, 8], 200.0).require_full_coverage();
    assert!(matches!(outcome(short()), Err(CheckError::Unchecked(_))));
    assert!(error(short()).contains(
        "it requires full coverage, but in `capped`, never false: if ABSOLUTE_POS < y.len()"
    ));
    outcome(cap(vec![4, 7], 200.0).require_full_coverage()).unwrap();

    let dismissing = |name| outcome(short().dismiss(name, "sizes are whole vectors"));
    let summary = dismissing("never false: if ABSOLUTE_POS < y.len()").unwrap().to_string();
    assert!(summary.contains("because sizes are whole vectors"), "{summary}");
    assert!(dismissing("never false").is_err() && dismissing("").is_err());
}

#[cube(launch)]
fn shapes(x: &[f32], y: &mut [f32], turns: usize) {
    if ABSOLUTE_POS >= y.len() {
        terminate!();
    }
    let mut value = x[ABSOLUTE_POS];
    for _ in 0..turns {
        value *= 2.0;
    }
    if turns < 5 && (x.len() > 1 || x[0] > 0.0) {
        y[ABSOLUTE_POS] = value.exp_m1();
    } else {
        y[ABSOLUTE_POS] = 0.0;
    }
    let _is_marked = if turns > 7 {
        y[ABSOLUTE_POS] = 2.0;
        true
    } else {
        false
    };
    if CUBE_DIM > 512 {
        y[ABSOLUTE_POS] = 1.0;
    }
}

#[test]
fn only_what_the_author_wrote_and_a_launch_could_reach_is_listed() {
    let check = negation(NEVER)
        .dim("n", [4, 8])
        .values([Values::Uniform])
        .kernel(|client, t| {
            let cubes = CubeCount::new_1d(t.dim("n") as u32 / 4);
            shapes::launch(
                client,
                cubes,
                CubeDim::new_1d(4),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                0,
            )
        })
        .reference(|t| reference::map(&t["x"], |x| (x.exp() - 1.0).allowing(1e-5)));
    assert_snapshot!(unreached(check).join("\n"), @"
    never entered: if ABSOLUTE_POS >= y.len()
    never entered: for i in 0..turns
    never entered: the else of if turns < 5 && (x.len() > 1 || x[0] > 0.0)
    never entered: if turns > 7
    ");
}

#[test]
fn a_case_that_proves_nothing_reaches_nothing() {
    let only_unjudged = cap(vec![4, 7], 200.0).reference(|t| {
        let cap = f64::from(t.variant::<u32>("cap"));
        reference::map(&t["x"], |x| {
            x.min(cap).allowing(if t.dim("n") == 7 { f64::INFINITY } else { 0.0 })
        })
    });
    assert_eq!(unreached(only_unjudged), ["never false: if ABSOLUTE_POS < y.len()"]);
}

fn paths(is_long: fn(usize) -> bool) -> Check<'static> {
    negation(NEVER).kernel(move |client, t| {
        t.cover("short", t.dim("n") < 10);
        t.cover("long", is_long(t.dim("n")));
        if t.dim("n") == 100 {
            return Err(Refused::new("too long"));
        }
        launch_negate(client, t, NEVER);
        Ok(())
    })
}

#[test]
fn a_launcher_s_path_is_counted_and_must_be_taken() {
    let summary = outcome(paths(|n| n >= 10)).unwrap();
    assert!(
        summary.paths["long"] > 0 && summary.paths["short"] + summary.paths["long"] == summary.ran
    );
    assert!(
        summary
            .to_string()
            .contains(&format!("paths: `long` in {} cases, `short` in ", summary.paths["long"]))
    );
    for is_long in [|n| n > 100, |n| n == 100] {
        assert!(
            error(paths(is_long))
                .starts_with("check `negate`: no case that counts took the path `long`")
        );
    }
}

#[test]
fn one_shard_need_not_reach_everything() {
    let mut config = unsaved();
    config.check.shard = "1/2".parse().unwrap();
    let summary = crate::told(&config.scope(|| paths(|_| false).try_run()).unwrap());
    assert!(
        summary.contains("in this part of its sweep, no case that counts took the path `long`"),
        "{summary}"
    );
}
