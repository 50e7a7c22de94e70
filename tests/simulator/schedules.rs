//! Cubes in other orders, cubes that interleave, and loads that are stale.

use std::collections::BTreeSet;

use cubecl::prelude::*;
use ruda_test::check::{CheckError, FailureKind};
use ruda_test::reference::RealTensor;
use ruda_test::sim::FindingKind;
use ruda_test::{Check, Operand, dtype};

use crate::{input, kinds, nvidia, one, output, sweep, units, values, webgpu, with};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Litmus {
    /// One side writes data and then a flag. The other reads the flag and then the data.
    MessagePassing,
    /// Each side writes its own place, and then reads the other's.
    StoreBuffering,
    /// One side writes 1 and then 2. The other reads twice.
    Coherence,
}

#[allow(clippy::manual_is_multiple_of)]
#[cube(launch)]
fn two_sides(
    x: &mut [Atomic<u32>],
    y: &mut [u32],
    #[comptime] test: Litmus,
    #[comptime] fenced: [bool; 2],
) {
    let side = CUBE_POS + UNIT_POS as usize / 32;
    let is_reader = comptime!(test == Litmus::StoreBuffering) || side == 1;
    if UNIT_POS % 32 == 0 {
        if comptime!(test == Litmus::StoreBuffering) || side == 0 {
            x[side].store(1);
        } else {
            y[0] = x[comptime!(usize::from(test == Litmus::MessagePassing))].load();
        }
    }
    if (side == 0 && comptime!(fenced[0])) || (side == 1 && comptime!(fenced[1])) {
        sync_storage();
    }
    if UNIT_POS % 32 == 0 {
        if comptime!(test == Litmus::StoreBuffering) {
            y[side] = x[1 - side].load();
        } else if is_reader {
            y[1] = x[0].load();
        } else if comptime!(test == Litmus::MessagePassing) {
            x[1].store(1);
        } else {
            x[0].store(2);
        }
    }
}

/// The pairs that are read under any seed, by two cubes or by two planes of one.
fn outcomes(client: &Client, test: Litmus, fenced: [bool; 2], cubes: u32) -> String {
    let outcome = |seed| {
        let (x, y) = (input(client, &[0u32; 2]), output::<u32>(client, 2));
        let (count, dim) = (CubeCount::new_1d(cubes), units(64 / cubes));
        with(
            |sim| sim.seed = seed,
            || two_sides::launch(client, count, dim, x.buffer_arg(), y.buffer_arg(), test, fenced),
        );
        assert_ne!(values::<u32>(&x)[0], 0);
        values::<u32>(&y).iter().map(u32::to_string).collect::<String>()
    };
    Vec::from_iter(BTreeSet::from_iter((0..300).map(outcome))).join(" ")
}

#[test]
fn litmus_tests_give_what_the_memory_models_allow() {
    use Litmus::*;
    const ANY: &str = "00 01 10 11";
    let (none, both) = ([false; 2], [true; 2]);
    for fenced in [none, [true, false], [false, true]] {
        assert_eq!(outcomes(&nvidia(), MessagePassing, fenced, 2), ANY, "{fenced:?}");
    }
    assert_eq!(outcomes(&nvidia(), MessagePassing, both, 2), "00 01 11");
    // WGSL's fence reaches no other cube.
    assert_eq!(outcomes(&webgpu(), MessagePassing, both, 2), ANY);
    // CubeCL's fence acquires and releases. Only a sequentially consistent one would rule out 00.
    for fenced in [none, both] {
        assert_eq!(outcomes(&nvidia(), StoreBuffering, fenced, 2), ANY);
    }
    assert_eq!(outcomes(&nvidia(), Coherence, none, 2), "00 01 02 11 12 22");
    for client in [nvidia(), webgpu()] {
        assert_eq!(outcomes(&client, MessagePassing, none, 1), ANY);
        assert_eq!(outcomes(&client, MessagePassing, both, 1), "01");
        assert_eq!(outcomes(&client, StoreBuffering, none, 1), ANY);
        assert_eq!(outcomes(&client, StoreBuffering, both, 1), "11");
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Count {
    LoadThenStore,
    CompareAndSwap,
    /// Each tile waits for the one before, and takes its number from `CUBE_POS`.
    ChainByPosition,
    ChainByTicket,
    /// It waits a while for the tile before, and then goes on without it.
    GivesUp,
}

#[cube(launch)]
fn count_cubes(state: &mut [Atomic<u32>], y: &mut [Atomic<u32>], #[comptime] how: Count) {
    if comptime!(how == Count::LoadThenStore) {
        y[0].store(y[0].load() + 1);
    } else if comptime!(how == Count::CompareAndSwap) {
        let mut expected = y[0].load();
        loop {
            let found = y[0].compare_exchange_weak(expected, expected + 1);
            if found == expected {
                break;
            }
            expected = found;
        }
    } else {
        let tile =
            if comptime!(how == Count::ChainByTicket) { state[0].fetch_add(1) } else { CUBE_POS_X };
        let mut tries = 0u32;
        while y[0].load() != tile && (comptime!(how != Count::GivesUp) || tries < 2000) {
            tries += 1;
        }
        state[1].fetch_max(tries);
        y[0].fetch_add(1);
    }
}

fn counting(how: Count) -> Check<'static> {
    Check::new("count_cubes")
        .dim("n", 1..=40)
        .dtypes([dtype::U32])
        .output("y", Operand::new(["1"]).zeroed())
        .kernel(move |client, t| {
            let state = cubecl::std::tensor::TensorHandle::zeros(client, [2], dtype::U32);
            let (cubes, state) =
                (CubeCount::new_1d(t.dim("n") as u32), state.binding().into_buffer_arg());
            count_cubes::launch(client, cubes, units(1), state, t.buffer_arg("y"), how)
        })
        .reference(|t| RealTensor::from_vec([1], vec![(t.dim("n") as f64).into()]))
}

#[test]
fn a_default_sweep_finds_what_depends_on_the_schedule_and_its_line_replays_it() {
    let [race, order] = [FindingKind::Race, FindingKind::OrderDependence].map(FailureKind::Finding);
    for (how, allowed, kind) in [
        (Count::LoadThenStore, vec![], race),
        (Count::ChainByPosition, vec![], order),
        // With no finding, only another schedule's values can show it.
        (Count::LoadThenStore, vec![FindingKind::Race], FailureKind::WrongValues),
    ] {
        let failure = |line: Option<String>| match sweep(counting(how), |config| {
            (config.check.replay, config.sim.allow) = (line, allowed.clone())
        }) {
            Err(CheckError::Failed(failure)) => failure,
            other => panic!("{how:?}: {other:?}"),
        };
        let (first, text) = (failure(None), failure(None).to_string());
        assert_eq!((first.kind, first.dims[0].1), (kind, 2), "{text}");
        assert_eq!(text.contains("depends on the schedule"), !allowed.is_empty(), "{text}");
        assert!(!text.contains("step-limit"), "{text}");
        assert_eq!(failure(Some(format!("count_cubes {}", first.case))).kind, kind);
    }
}

#[test]
fn kernels_that_need_no_order_pass() {
    for how in [Count::CompareAndSwap, Count::ChainByTicket] {
        sweep(counting(how), |_| {}).unwrap();
    }
    sweep(counting(Count::GivesUp).dim("n", 1..=4).cases(30), |_| {}).unwrap();
    let allowed =
        |config: &mut ruda_test::Config| config.sim.allow = vec![FindingKind::OrderDependence];
    sweep(counting(Count::ChainByPosition), allowed).unwrap();
}

/// One unit of each cube takes a lock, and adds to plain memory between two fences.
#[cube(launch)]
fn locked_count(lock: &mut [Atomic<u32>], y: &mut [u32], #[comptime] is_atomic: bool) {
    let mut seen = Shared::<u32>::new();
    loop {
        if UNIT_POS == 0 {
            if is_atomic {
                *seen = lock[0].compare_exchange_weak(0, 1);
            } else {
                *seen = lock[0].load();
                if *seen == 0 {
                    lock[0].store(1);
                }
            }
        }
        sync_storage();
        let was_free = *seen == 0;
        sync_cube();
        if was_free {
            break;
        }
    }
    y[UNIT_POS as usize] += 1;
    sync_storage();
    if UNIT_POS == 0 {
        lock[0].store(0);
    }
}

#[test]
fn cubes_that_interleave_race_only_where_a_lock_lets_two_in() {
    let results = |is_atomic| {
        BTreeSet::from_iter((0..60).map(|seed| {
            let (lock, y) = (input(&nvidia(), &[0u32]), input(&nvidia(), &[0u32; 64]));
            let launch = || {
                locked_count::launch(
                    &nvidia(),
                    CubeCount::new_1d(9),
                    units(64),
                    lock.buffer_arg(),
                    y.buffer_arg(),
                    is_atomic,
                )
            };
            with(|sim| sim.seed = seed, launch);
            let found = kinds(&nvidia(), &y);
            assert!(
                !found.is_empty()
                    || (values::<u32>(&y), values::<u32>(&lock)) == (vec![9; 64], vec![0])
            );
            found
        }))
    };
    assert_eq!(results(true), [vec![]].into());
    assert_eq!(results(false), [vec![], vec![FindingKind::Race]].into());
}

/// Three planes wait, each in a loop of its own, for the one after them.
#[cube(launch)]
fn relay(y: &mut [Atomic<u32>]) {
    #[unroll]
    for plane in 0..4u32 {
        if UNIT_POS == plane * 32 {
            while y[0].load() != 3 - plane {}
            y[0].fetch_add(1);
        }
    }
}

#[test]
fn planes_that_wait_starve_none() {
    for seed in 0..20 {
        let y = input(&nvidia(), &[0u32]);
        with(|sim| sim.seed = seed, || relay::launch(&nvidia(), one(), units(128), y.buffer_arg()));
        assert_eq!(values::<u32>(&y), [4]);
    }
}

#[cube(launch)]
fn sum_after_a_wait(flag: &mut [Atomic<u32>], y: &mut [u32]) {
    if ABSOLUTE_POS == 0 {
        while flag[0].load() == 0 {}
    }
    if ABSOLUTE_POS == 32 {
        flag[0].store(1);
    }
    y[ABSOLUTE_POS] = plane_sum(1u32);
}

#[test]
fn a_lane_that_has_waited_rejoins_its_plane() {
    for seed in 0..20 {
        let (flag, y) = (input(&nvidia(), &[0u32]), output::<u32>(&nvidia(), 64));
        let launch = || {
            sum_after_a_wait::launch(&nvidia(), one(), units(64), flag.buffer_arg(), y.buffer_arg())
        };
        with(|sim| sim.seed = seed, launch);
        assert_eq!((values::<u32>(&flag), values::<u32>(&y)), (vec![1], vec![32; 64]));
    }
}
