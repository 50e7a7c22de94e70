//! Results depend on the schedule seed, and on nothing else.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use cubecl::prelude::*;
use ruda_test::{TestInput, sim};
use ruda_test_kernels::worked::matmul::matmul;

use crate::{input, nvidia, output, units, values, with};

fn on_threads<T>(threads: usize, seed: u64, launches: impl FnOnce() -> T) -> T {
    with(
        |settings| (settings.threads, settings.seed) = (NonZeroUsize::new(threads).unwrap(), seed),
        launches,
    )
}

#[test]
fn values_are_the_same_on_any_number_of_threads() {
    let tensor = || TestInput::builder(nvidia(), [97, 97]);
    let a = tensor().normal(0, 0, 1).generate();
    let product = |threads| {
        let c = tensor().output().generate_test_tensor();
        on_threads(threads, 0, || matmul(&nvidia(), &a, &a, &c.handle));
        values::<f32>(&c)
    };
    assert!([2, 3, 7].into_iter().all(|threads| product(threads) == product(1)));
}

/// The last cube touches what the second wrote, and each works long enough to earn a thread.
#[cube(launch)]
fn far_apart(y: &mut [u32]) {
    let mut state = CUBE_POS_X;
    for _ in 0..5000 {
        state = state * 31 + 7;
    }
    y[select(CUBE_POS == 15, 1, CUBE_POS)] = state;
}

#[test]
fn findings_are_the_same_on_any_number_of_threads() {
    let findings = |threads| {
        let y = output::<u32>(&nvidia(), 15);
        on_threads(threads, 0, || {
            far_apart::launch(&nvidia(), CubeCount::new_1d(16), units(1), y.buffer_arg())
        });
        sim::findings(&nvidia(), &y.handle.handle)
    };
    assert_eq!(findings(1).len(), 1);
    assert!([2, 4, 16].into_iter().all(|threads| findings(threads) == findings(1)));
}

#[cube(launch)]
fn take_tickets(next: &mut [Atomic<u32>], tickets: &mut [u32]) {
    tickets[ABSOLUTE_POS] = next[0].fetch_add(1);
}

#[test]
fn a_seed_reorders_cubes_planes_and_atomics_and_repeats() {
    let tickets = |seed, threads| {
        let (next, tickets) = (input(&nvidia(), &[0u32]), output::<u32>(&nvidia(), 192));
        on_threads(threads, seed, || {
            take_tickets::launch(
                &nvidia(),
                CubeCount::new_1d(3),
                units(64),
                next.buffer_arg(),
                tickets.buffer_arg(),
            )
        });
        values::<u32>(&tickets)
    };
    assert_eq!(tickets(0, 1), (0..192).collect::<Vec<_>>());
    let runs: Vec<_> = (1..12).map(|seed| tickets(seed, 1)).collect();
    assert!((1..12).zip(&runs).all(|(seed, run)| tickets(seed, 4) == *run));
    // Whether unit 0 comes before its neighbour, the next plane and the next cube.
    for other in [1, 32, 64] {
        assert_eq!(runs.iter().map(|run| run[0] < run[other]).collect::<HashSet<_>>().len(), 2);
    }
}
