//! Cuts a failing program down, since a generated one has hundreds of lines.

use std::collections::HashSet;

use ruda_test_engine::Executable;
use ruda_test_engine::fault::FindingKind;
use ruda_test_engine::program::Program;

use super::Ramps;
use super::case::Case;
use super::compare::Verdict;

/// The first lines declare the cube and its memories, which the launch relies on.
const DECLARATIONS: usize = 9;
/// Far more than any generated cube takes. A cut may leave a loop with no end.
const MOST_STEPS: u64 = 200_000;

fn variables<'a>(lines: &[&'a str]) -> HashSet<&'a str> {
    let words = lines.iter().flat_map(|line| line.split([' ', '[', ']']));
    words.filter(|word| word.starts_with('%')).collect()
}

fn ends(case: &Case) -> bool {
    case.text.parse::<Program>().is_ok_and(|program| {
        let (ending, _) = case.run(&Executable::literal(program), 1, Ramps::<true>::default);
        ending.outcome.faults.iter().all(|found| found.fault.kind() != FindingKind::StepLimit)
    })
}

/// Removes runs of lines while the check still fails. Gives what is left, and how that fails.
pub fn shrink(mut case: Case, check: impl Fn(&Case) -> Verdict) -> (Case, String) {
    case.options.limits.steps = MOST_STEPS;
    let mut difference = check(&case).err().unwrap_or("it failed only once".into());
    for len in [64, 16, 4, 1].into_iter().chain((1..=12).rev()) {
        for start in (DECLARATIONS..case.text.lines().count()).rev() {
            let lines = Vec::from_iter(case.text.lines());
            let (before, rest) = lines.split_at(start.min(lines.len()));
            let Some((cut, after)) = rest.split_at_checked(len) else { continue };
            // A variable that lost its first value could be read before any unit has set it.
            if !(&variables(cut) - &variables(before)).is_disjoint(&variables(after)) {
                continue;
            }
            let mut smaller = case.clone();
            smaller.text = [before, after].concat().join("\n");
            if ends(&smaller)
                && let Err(found) = check(&smaller)
            {
                (case, difference) = (smaller, found);
            }
        }
    }
    (case, difference)
}
