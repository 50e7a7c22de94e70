//! Launches that would not end.

use ruda_test_engine::fault::FindingKind::{OutOfBounds, StepLimit};

use crate::{Launch, launch};

#[test]
fn an_endless_loop_passes_its_steps() {
    let mut launch = launch("cube 64 1 1\n@top\nsync storage\nrepeat @top\nexit")
        .with(|options| options.limits.steps = 1000);
    assert_eq!(launch.faults(), [StepLimit]);
}

#[test]
fn too_many_cubes_fail_and_show_their_other_faults() {
    let launch = launch("cube 1 1 1\nbuffer y 4\nstore u32 y[cube.x] 1\nexit").output(4);
    let outcome = Launch { cubes: [65_535; 3], ..launch }.run();
    assert!(outcome.too_many_cubes && outcome.stopped_after.is_some());
    assert_eq!(
        Vec::from_iter(outcome.faults.iter().map(|found| found.fault.kind())),
        [OutOfBounds]
    );
}

#[test]
fn the_limit_on_cubes_is_exact_and_can_be_lifted() {
    let too_many = |cubes, allow: &[_]| {
        let launch =
            launch("cube 1 1 1\nexit").cubes(cubes).with(|options| options.allow = allow.to_vec());
        launch.with(|options| options.limits.cubes = 10).run().too_many_cubes
    };
    assert_eq!(
        [too_many(10, &[]), too_many(11, &[]), too_many(11, &[StepLimit])],
        [false, true, false]
    );
}

#[test]
fn a_launch_that_has_failed_is_stopped() {
    let outcome =
        launch("cube 1 1 1\nbuffer y 4\nstore u32 y[4] 1\nexit").output(4).cubes(200_000_000).run();
    assert_eq!(outcome.stopped_after, Some(outcome.faults[0].count));
    assert!(!outcome.too_many_cubes && outcome.faults[0].count < 10_000_000);
}

#[test]
fn printing_stops_at_its_limit() {
    let dropped = |limit| {
        let launch = launch("cube 4 1 1\nprint \" \"\nexit");
        launch.with(|options| options.limits.printed = limit).run().printed_too_much
    };
    assert_eq!([dropped(3), dropped(4)], [true, false]);
}

#[test]
fn a_loop_that_updates_a_wide_index_is_prepared() {
    let steps =
        ["%i:64 = add u64 %i:64 1:64", "%j:64 = add u64 %i:64 1:64\n%i:64 = or u64 %j:64 0:64"];
    // The second end grows with the counter that it bounds.
    let ends = [
        "%end:64 = move 4:64",
        "%far:64 = add u64 %i:64 1:64\n%end:64 = select argument.0.4 4:64 %far:64",
    ];
    for (step, end) in steps.into_iter().flat_map(|step| ends.map(|end| (step, end))) {
        for test in ["less", "not_equal"] {
            let text = format!(
                "cube 1 1 1\nbuffer y 4\n%i:64 = move 0:64\n@again\n{end}\n%more = {test} u64 %i:64 %end:64
                unless %more @end\nstore u32 y[%i:64] 7\n{step}\nrepeat @again\n@end\nexit"
            );
            assert_eq!(launch(&text).output(4).result(), [7; 4]);
        }
    }
}
