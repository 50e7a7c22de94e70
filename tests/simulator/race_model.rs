//! The race checker against a brute-force happens-before check, on random programs.

use cubecl::prelude::*;
use proptest::prelude::{Just, ProptestConfig, Strategy, any, prop_oneof};
use proptest::test_runner::{RngSeed, TestRunner};
use ruda_test::sim::{self, FindingKind, Profile};

use crate::{input, kinds, output, units, with};

const UNITS: usize = 6;
const PLANE: usize = 2;
const PLACES: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Action {
    Read,
    Write(u32),
    AtomicRead,
    AtomicAdd,
}

#[derive(Debug, Clone, Copy)]
enum Step {
    Access {
        cube: usize,
        unit: usize,
        place: usize,
        action: Action,
    },
    CubeBarrier,
    /// For the planes whose bit is set.
    PlaneBarrier(u32),
}

/// Runs a script of six words a step: operation, cube, unit, place, value and planes.
#[cube]
fn interpret(script: &[u32], memory: &mut [u32], atomics: &mut [Atomic<u32>], sink: &mut [u32]) {
    let mut sum = 0u32;
    for step in 0..script.len() / 6 {
        let words = &script[step * 6..step * 6 + 6];
        let (operation, place) = (words[0], words[3] as usize);
        if operation == 0 {
            sync_cube();
        } else if operation == 1 {
            if (words[5] >> PLANE_POS) & 1 == 1 {
                sync_plane();
            }
        } else if words[1] == CUBE_POS_X && words[2] == UNIT_POS {
            match operation {
                2 => sum += memory[place],
                3 => memory[place] = words[4],
                // A load whose value is kept would race with an update too, which the model leaves out.
                4 => {
                    atomics[place].load();
                }
                _ => sum += atomics[place].fetch_add(1000),
            }
        }
    }
    sink[ABSOLUTE_POS] = sum;
}

#[cube(launch)]
fn run_script(
    script: &[u32],
    global: &mut [u32],
    atomics: &mut [Atomic<u32>],
    sink: &mut [u32],
    #[comptime] in_shared: bool,
) {
    if in_shared {
        let mut shared = Shared::<[u32]>::new_slice(PLACES);
        if (UNIT_POS as usize) < PLACES {
            shared[UNIT_POS as usize] = 0;
        }
        sync_cube();
        interpret(script, &mut shared, atomics, sink);
    } else {
        interpret(script, global, atomics, sink);
    }
}

fn encode(step: &Step) -> [u32; 6] {
    match *step {
        Step::CubeBarrier => [0; 6],
        Step::PlaneBarrier(planes) => [1, 0, 0, 0, 0, planes],
        Step::Access { cube, unit, place, action } => {
            let (operation, value) = match action {
                Action::Read => (2, 0),
                Action::Write(value) => (3, value),
                Action::AtomicRead => (4, 0),
                Action::AtomicAdd => (5, 0),
            };
            [operation, cube as u32, unit as u32, place as u32, value, 0]
        }
    }
}

/// Tries every pair of accesses, following who has heard from whom through the steps between.
fn has_race(script: &[Step], in_shared: bool) -> bool {
    use Action::*;
    (0..script.len()).any(|first| {
        let Step::Access { cube, unit, place, action } = script[first] else { return false };
        let mut heard = [false; UNITS];
        heard[unit] = true;
        script[first + 1..].iter().any(|&step| match step {
            Step::CubeBarrier => {
                heard = [true; UNITS];
                false
            }
            Step::PlaneBarrier(planes) => {
                for (_, plane) in
                    heard.chunks_mut(PLANE).enumerate().filter(|(at, _)| planes >> at & 1 == 1)
                {
                    plane.fill(plane.contains(&true));
                }
                false
            }
            Step::Access { cube: other_cube, unit, place: other_place, action: other } => {
                let conflict = match (action, other) {
                    (Read | AtomicRead, Read | AtomicRead) => false,
                    (AtomicRead | AtomicAdd, AtomicRead | AtomicAdd) => false,
                    (Write(a), Write(b)) => a != b,
                    _ => true,
                };
                let unordered = if cube == other_cube { !heard[unit] } else { !in_shared };
                place == other_place && conflict && unordered
            }
        })
    })
}

fn scripts(in_shared: bool) -> impl Strategy<Value = Vec<Step>> {
    (1..3usize, any::<bool>(), 1..=PLACES).prop_flat_map(move |(cubes, atomics, places)| {
        let atomic = move |action| Just(if atomics && !in_shared { action } else { Action::Read });
        let action = prop_oneof![Just(Action::Read), (0..3u32).prop_map(Action::Write), atomic(Action::AtomicRead), atomic(Action::AtomicAdd)];
        let access = (0..cubes, 0..UNITS, 0..places, action).prop_map(|(cube, unit, place, action)| Step::Access { cube, unit, place, action });
        let step = prop_oneof![5 => access, 1 => Just(Step::CubeBarrier), 2 => (1..8u32).prop_map(Step::PlaneBarrier)];
        proptest::collection::vec(step, 2..12)
    })
}

fn agrees(in_shared: bool) {
    let mut profile = Profile::nvidia();
    (profile.name, profile.plane_size) = ("pairs".into(), PLANE as u32);
    profile.properties.hardware.plane_size_min = PLANE as u32;
    let client = sim::client(&profile);
    let verdicts = std::cell::RefCell::new([0; 2]);
    let config = ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    // A long sweep sets PROPTEST_CASES.
    let config = proptest::test_runner::contextualize_config(config);
    let result = TestRunner::new(config).run(&(scripts(in_shared), 0..4u64), |(script, seed)| {
        let words = input(&client, &script.iter().flat_map(encode).collect::<Vec<_>>());
        let (memory, sink) = (input(&client, &[0u32; PLACES]), output::<u32>(&client, 2 * UNITS));
        let args = [&words, &memory, &memory, &sink].map(|tensor| tensor.buffer_arg());
        let [a, b, c, d] = args;
        with(
            |settings| settings.seed = seed,
            || {
                run_script::launch(
                    &client,
                    CubeCount::new_1d(2),
                    units(UNITS as u32),
                    a,
                    b,
                    c,
                    d,
                    in_shared,
                )
            },
        );
        let (found, expected) = (kinds(&client, &sink), has_race(&script, in_shared));
        verdicts.borrow_mut()[usize::from(expected)] += 1;
        proptest::prop_assert_eq!(found.contains(&FindingKind::Race), expected);
        proptest::prop_assert!(expected || sink.read().is_ok());
        Ok(())
    });
    result.unwrap();
    assert!(verdicts.take().iter().all(|&count| count > 300), "the programs are one-sided");
}

#[test]
fn in_shared_memory() {
    agrees(true);
}

#[test]
fn in_global_memory() {
    agrees(false);
}
