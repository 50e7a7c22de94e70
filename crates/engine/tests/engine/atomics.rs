//! How atomics are scheduled. `tests/wgsl/atomics.rs` has the kernels whose atomics race, and those that only seem to.

use ruda_test_engine::fault::FindingKind;

use crate::launch;

#[test]
fn no_schedule_runs_more_than_a_plane_in_lockstep() {
    // Each unit counts the tickets that were taken between two of its own.
    let text = "cube 32 1 1\nbuffer x 4\nbuffer y 4
        %first = atomic add u32 x[0] 1
        %second = atomic add u32 x[0] 1
        %between = sub u32 %second %first
        store u32 y[unit] %between
        exit";
    let gaps =
        |seed| launch(text).with(|options| options.seed = seed).input([0]).output(32).result();
    assert_eq!(gaps(0), [4; 32]);
    for seed in 1..50 {
        // A plane's lanes take their turns in any order, so one that goes on at once leaves a gap of at most 7.
        assert!(gaps(seed).into_iter().any(|gap| gap < 8), "seed {seed}");
    }
}

#[test]
fn a_wait_for_another_cube_is_found_in_either_direction() {
    let faults = |waiter: u32, giver: u32| {
        let text = format!(
            "cube 1 1 1\nbuffer x 4
            %gives = equal u32 cube {giver}
            unless %gives @given
            atomic store u32 x[0] 1
            @given
            %waits = equal u32 cube {waiter}
            unless %waits @end
            @again
            %flag = atomic load u32 x[0]
            %is_clear = equal u32 %flag 0
            unless %is_clear @end
            repeat @again
            @end
            exit"
        );
        launch(&text).cubes(100).input([0]).faults()
    };
    assert_eq!(faults(1, 0), [FindingKind::OrderDependence]);
    assert_eq!(faults(70, 71), [FindingKind::OrderDependence]);
    assert_eq!(faults(50, 50), []);
}
