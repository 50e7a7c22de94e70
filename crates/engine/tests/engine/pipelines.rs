//! What a tiled matmul is made of: stages that asynchronous copies fill, and products of tiles in registers.

use proptest::prelude::*;
use ruda_test_engine::fault::FindingKind;

use crate::launch;

const STAGES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Copy,
    Write,
    Read,
}

#[derive(Debug, Clone, Copy)]
enum Step {
    /// Each unit takes the word of this stage whose number differs from its own by these bits.
    Access(Way, usize, u32),
    Commit,
    Await(usize),
    Barrier,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let access =
        (prop_oneof![Just(Way::Copy), Just(Way::Write), Just(Way::Read)], 0..STAGES, 0..2u32);
    let step = prop_oneof![
        4 => access.prop_map(|(way, stage, bits)| Step::Access(way, stage, 5 * bits)),
        2 => Just(Step::Commit),
        2 => (0..2usize).prop_map(Step::Await),
        3 => Just(Step::Barrier),
    ];
    prop::collection::vec(step, 1..20)
}

/// The position of the step that completes the copy at `start`.
fn completion(steps: &[Step], start: usize) -> Option<usize> {
    let mut commits = 0;
    (start..steps.len()).find(|&at| {
        commits += usize::from(matches!(steps[at], Step::Commit));
        matches!(steps[at], Step::Await(pending) if commits > pending)
    })
}

/// Whether the last step races with an earlier one.
fn ends_in_a_race(steps: &[Step]) -> bool {
    let Some(&Step::Access(way, stage, bits)) = steps.last() else { return false };
    (0..steps.len() - 1).any(|at| {
        let Step::Access(earlier, its_stage, its_bits) = steps[at] else { return false };
        let end = if earlier == Way::Copy { completion(steps, at) } else { Some(at) };
        let is_ordered = end.is_some_and(|end| {
            bits == its_bits || steps[end..].iter().any(|it| matches!(it, Step::Barrier))
        });
        stage == its_stage && [way, earlier] != [Way::Read; 2] && !is_ordered
    })
}

fn has_a_race(steps: &[Step]) -> bool {
    let mut text =
        format!("cube 8 1 1\nbuffer x 4\nshared tile 4 {}\n%own = mul u32 unit 4\n", 32 * STAGES);
    for stage in 0..STAGES {
        text += &format!("%at = add u32 %own {}\nstore u32 tile[%at] bytes 0\n", 32 * stage);
    }
    text += "sync cube\n";
    for (number, step) in steps.iter().enumerate() {
        // No two steps write the same value, as that would be no race.
        text += &match *step {
            Step::Access(way, stage, bits) => {
                let access = match way {
                    Way::Copy => format!(
                        "%from = add u32 %own {}\ncopy tile[%at] bytes 4 x[%from] bytes 4 4 block 4",
                        32 * number
                    ),
                    Way::Write => format!("store u32 tile[%at] bytes {}", 1000 + number),
                    Way::Read => "%value = load u32 tile[%at] bytes".into(),
                };
                format!(
                    "%word = xor u32 %own {}\n%at = add u32 %word {}\n{access}\n",
                    4 * bits,
                    32 * stage
                )
            }
            Step::Commit => "commit_copies\n".into(),
            Step::Await(pending) => format!("await_copies {pending}\n"),
            Step::Barrier => "sync cube\n".into(),
        };
    }
    let faults = launch(&(text + "exit")).input(1..=160).cubes(2).faults();
    assert!(faults.iter().all(|&kind| kind == FindingKind::Race), "{faults:?}");
    !faults.is_empty()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// The steps that would race are left out, and each of those is then tried as the last.
    #[test]
    fn races_with_copies_are_those_of_a_plain_model(steps in steps()) {
        let mut sound = Vec::new();
        for step in steps {
            sound.push(step);
            if ends_in_a_race(&sound) {
                prop_assert!(has_a_race(&sound), "{sound:?}");
                sound.pop();
            }
        }
        prop_assert!(!has_a_race(&sound), "{sound:?}");
    }
}

#[test]
fn an_unwritten_word_of_a_tile_spoils_only_its_own_line_of_sums() {
    // Unit 9 has a word of line 2. Every element is 1.0, so each sum is 8.
    let faults = |tiles: &str, skipped: &str| {
        let text = format!(
            "cube 32 1 1\nbuffer x 4\nbuffer y 4\n%is_set = not_equal u32 unit 9\nunless %is_set @set\nstore u32 x[unit] 1006648320\n@set\n\
             %odd = load u32 x[unit]\n%even %other = product f16 0 0 {tiles}\n{skipped}\n%is_kept = not_equal u32 %line 2\n\
             unless %is_kept @end\nstore f32 y[unit] %even\n@end\nexit"
        );
        let mut launch = launch(&text).output(32).output(32);
        launch.hardware.plane_size = 32;
        let faults = launch.faults();
        assert!(!faults.is_empty() || launch.allocations[1].data[..4] == 8f32.to_le_bytes());
        faults
    };
    let (rows, columns) =
        ("%line = div u32 unit 4", "%pair = rem u32 unit 4\n%line = mul u32 %pair 2");
    assert_eq!(faults("%odd 1006648320", rows), []);
    assert_eq!(faults("1006648320 %odd", columns), []);
    assert_eq!(faults("%odd 1006648320", columns), [FindingKind::Uninitialized]);
    assert_eq!(faults("1006648320 %odd", rows), [FindingKind::Uninitialized]);
}
