//! The race checker against a brute-force happens-before check, on random programs.
//!
//! Ranges of units access evenly spaced places, so batches that are held whole are tested too.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner, contextualize_config};
use ruda_test_engine::fault::FindingKind;
use ruda_test_engine::program::Site;

use crate::launch;

const UNITS: u32 = 8;
const PLANE: u32 = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Action {
    Read,
    /// Of a value that no other write has.
    Write,
    AtomicLoad,
    AtomicStore,
    AtomicAdd,
}

#[derive(Debug, Clone, Copy)]
enum Step {
    /// By the units from `first` to before `end`, each at `start + unit * stride`.
    Access {
        action: Action,
        first: u32,
        end: u32,
        start: u32,
        stride: u32,
    },
    PlaneBarrier,
    CubeBarrier,
    Fence,
}

/// Where a script's accesses go.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Memory {
    Shared,
    Global,
    /// Atomics go to a buffer of their own, and only races on the other one count.
    GlobalWithFlags,
}

/// Each cube has a script of its own.
fn text(cubes: &[Vec<Step>], memory: Memory) -> String {
    let mut text =
        format!("cube {UNITS} 1 1\nbuffer global 4\nbuffer flags 4\nshared shared 4 256\n");
    for (cube, script) in cubes.iter().enumerate() {
        writeln!(text, "%mine = equal u32 cube {cube}\nunless %mine @{cube}").unwrap();
        for (at, step) in script.iter().enumerate() {
            let id = 100 * (cube + 1) + at;
            text += &match *step {
                Step::PlaneBarrier => "sync plane\n".into(),
                Step::CubeBarrier => "sync cube\n".into(),
                Step::Fence => "sync storage\n".into(),
                Step::Access { action, first, end, start, stride } => {
                    let access = match action {
                        Action::Read => "%v = load u32 ?",
                        Action::Write => "store u32 ? %new#",
                        Action::AtomicLoad => "%v = atomic load u32 ?",
                        Action::AtomicStore => "atomic store u32 ? %new#",
                        Action::AtomicAdd => "%v = atomic add u32 ? 1000000",
                    };
                    let name = match memory {
                        Memory::Shared => "shared",
                        Memory::GlobalWithFlags if access.contains("atomic") => "flags",
                        _ => "global",
                    };
                    let access = access.replace('?', &format!("{name}[%at#]"));
                    let code = format!(
                        "%a# = less u32 unit {end}\nunless %a# @#\n%b# = less_or_equal u32 {first} unit\nunless %b# @#\n\
                         %step# = mul u32 unit {stride}\n%at# = add u32 %step# {start}\n%new# = add u32 unit #00\n{access}\n@#\n"
                    );
                    code.replace('#', &id.to_string())
                }
            };
        }
        writeln!(text, "@{cube}").unwrap();
    }
    text + "exit"
}

/// Runs the cubes in order, as seed 0 does, and keeps for each unit all the accesses that it knows of.
fn has_race(cubes: &[Vec<Step>], memory: Memory) -> bool {
    use Action::*;
    let is_shared = memory == Memory::Shared;
    let (mut accesses, mut released) = (Vec::new(), vec![BTreeSet::new(); 64]);
    for script in cubes {
        if is_shared {
            accesses.clear();
        }
        let mut known = vec![BTreeSet::<usize>::new(); UNITS as usize];
        // What the cube has read of others' releases, and what it knew at its last fence.
        let (mut pending, mut fenced) = (BTreeSet::new(), BTreeSet::new());
        for &step in script {
            let Step::Access { action, first, end, start, stride } = step else {
                let size = if let Step::PlaneBarrier = step { PLANE } else { UNITS };
                if let Step::Fence = step {
                    known[0].append(&mut pending);
                    fenced = known.iter().flatten().copied().collect();
                }
                for group in known.chunks_mut(size as usize) {
                    group.fill(group.iter().flatten().copied().collect());
                }
                continue;
            };
            for unit in first..end {
                let (place, known) = ((start + unit * stride) as usize, &mut known[unit as usize]);
                let conflicts = |other| match (action, other) {
                    (Read | AtomicLoad, Read | AtomicLoad) => false,
                    (AtomicStore, AtomicAdd) | (AtomicAdd, AtomicStore) => {
                        memory != Memory::GlobalWithFlags
                    }
                    _ => [action, other].iter().any(|it| matches!(it, Read | Write)),
                };
                let races =
                    |(id, &(at, other))| at == place && conflicts(other) && !known.contains(&id);
                if accesses.iter().enumerate().any(races) {
                    return true;
                }
                known.insert(accesses.len());
                accesses.push((place, action));
                if matches!(action, AtomicLoad | AtomicAdd) && !is_shared {
                    pending.extend(&released[place]);
                }
                match action {
                    AtomicStore => released[place] = fenced.clone(),
                    AtomicAdd => released[place].extend(&fenced),
                    _ => {}
                }
            }
        }
    }
    false
}

fn finds_race(cubes: &[Vec<Step>], memory: Memory) -> bool {
    let launch = launch(&text(cubes, memory)).cubes(cubes.len() as u32);
    let mut launch = launch.input([0; 64]).input([0; 64]);
    let (faults, sites) = (launch.run().faults, &launch.executable.program().sites);
    let counts = |site: &Site| memory != Memory::GlobalWithFlags || !site.action.is_atomic();
    faults.iter().any(|it| it.fault.kind() == FindingKind::Race && counts(&sites[it.at.site.0]))
}

/// Gives how many programs had no race, and how many had one.
fn agrees(cubes: impl Strategy<Value = Vec<Vec<Step>>>, memory: Memory) -> [u32; 2] {
    let config = ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let verdicts = [Cell::new(0), Cell::new(0)];
    // A long sweep sets PROPTEST_CASES.
    let result = TestRunner::new(contextualize_config(config)).run(&cubes, |cubes| {
        let expected = has_race(&cubes, memory);
        verdicts[usize::from(expected)].update(|count| count + 1);
        prop_assert_eq!(finds_race(&cubes, memory), expected);
        Ok(())
    });
    result.unwrap();
    verdicts.map(Cell::into_inner)
}

#[test]
fn batches() {
    use Action::*;
    of_batches(prop_oneof![4 => Just(Read), 4 => Just(Write), 1 => Just(AtomicAdd)]);
}

#[test]
fn atomic_stores_and_updates() {
    use Action::*;
    of_batches(prop_oneof![Just(AtomicStore), Just(AtomicAdd)]);
}

fn of_batches(action: impl Strategy<Value = Action> + 'static) {
    let units = prop_oneof![4 => Just((0, UNITS)), 1 => Just((0, 4)), 1 => Just((4, UNITS)), 1 => Just((3, 4))];
    let start = prop_oneof![4 => Just(0), 2 => Just(8), 1 => 0..20u32];
    let stride = prop_oneof![8 => Just(1), 1 => Just(0), 1 => Just(2)];
    let access =
        (action, units, start, stride).prop_map(|(action, (first, end), start, stride)| {
            Step::Access { action, first, end, start, stride }
        });
    let step =
        prop_oneof![6 => access, 2 => Just(Step::CubeBarrier), 1 => Just(Step::PlaneBarrier)];
    let cubes = prop::collection::vec(prop::collection::vec(step, 1..8), 1..3);
    for memory in [Memory::Shared, Memory::Global] {
        assert!(agrees(&cubes, memory).iter().all(|&count| count > 200), "one-sided in {memory:?}");
    }
}

fn single(action: Action, unit: u32, start: u32) -> Step {
    Step::Access { action, first: unit, end: unit + 1, start, stride: 0 }
}

/// Each cube tries to take over place 0 through a flag, and to hand it on.
#[test]
fn fences_and_atomics() {
    use Action::*;
    let flag = |actions: [Action; 5]| {
        let place = prop_oneof![9 => Just(1), 1 => Just(2)];
        (prop::sample::select(actions.to_vec()), 0..UNITS, place)
            .prop_map(|(action, unit, place)| single(action, unit, place))
    };
    let fence = || prop_oneof![8 => Just(Step::Fence), 1 => Just(Step::CubeBarrier)];
    let data = (prop_oneof![Just(Read), Just(Write)], 0..UNITS)
        .prop_map(|(action, unit)| single(action, unit, 0));
    let takes = flag([AtomicLoad, AtomicLoad, AtomicAdd, AtomicAdd, AtomicStore]);
    let gives = flag([AtomicStore, AtomicStore, AtomicAdd, AtomicAdd, AtomicLoad]);
    let script =
        (takes, fence(), data, fence(), gives, 0..16usize).prop_map(|(a, b, c, d, e, left_out)| {
            let steps = [a, b, c, d, e].into_iter().enumerate();
            Vec::from_iter(steps.filter(|&(at, _)| at != left_out).map(|(_, step)| step))
        });
    assert!(
        agrees(prop::collection::vec(script, 2..4), Memory::GlobalWithFlags)
            .iter()
            .all(|&count| count > 200)
    );
}

#[test]
fn only_an_atomic_that_reads_acquires() {
    use Action::*;
    let races = |middle: &[Step], takes| {
        let giver = vec![single(Write, 0, 0), Step::Fence, single(AtomicStore, 0, 1)];
        let taker = vec![single(takes, 0, 1), Step::Fence, single(Read, 0, 0)];
        finds_race(&[giver, middle.to_vec(), taker], Memory::GlobalWithFlags)
    };
    assert!(!races(&[], AtomicLoad));
    assert!(!races(&[], AtomicAdd));
    assert!(races(&[], AtomicStore));
    // An update carries on what the flag was told, and a store replaces it.
    assert!(!races(&[single(AtomicAdd, 0, 1)], AtomicLoad));
    assert!(races(&[single(AtomicStore, 0, 1)], AtomicLoad));
}

#[test]
fn a_cube_that_has_paused_remembers_the_read_of_another_plane() {
    // Only the last cube races, so that no other can make up for a miss.
    let text = "cube 8 1 1
        buffer count 4
        buffer y 4
        %before = load u32 y[cube]
        %old = atomic add u32 count[0] 1
        %is_last_plane = less u32 11 absolute
        unless %is_last_plane @end
        %after = load u32 y[cube]
        sync plane
        %is_last = equal u32 absolute 15
        unless %is_last @end
        store u32 y[cube] 1
        @end
        exit";
    for seed in 0..64 {
        let mut launch =
            launch(text).cubes(2).input([0]).input([0, 0]).with(|options| options.seed = seed);
        assert_eq!(launch.faults(), [FindingKind::Race], "seed {seed}");
    }
}
