//! Finds the shards that are missing, from a whole run or from one check.

use std::collections::{BTreeMap, BTreeSet};

use ruda_test_records::Shard;

use super::gather::Run;

/// The missing shards that a line lists.
const LISTED_SHARDS: usize = 10;

/// The indices that were seen, by the count of shards.
type Seen = BTreeMap<usize, BTreeSet<usize>>;

#[derive(Default)]
pub struct Shards {
    all: Seen,
    /// By test and check, then by sweep. Its shards may have run on cards of different models.
    checks: BTreeMap<(String, String), BTreeMap<String, Seen>>,
}

fn listed(count: usize, missing: impl Iterator<Item = usize>) -> Option<String> {
    let name =
        |(at, index)| if at < LISTED_SHARDS { format!("{index}/{count}") } else { "more".into() };
    let names: Vec<String> = missing.take(LISTED_SHARDS + 1).enumerate().map(name).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

impl Shards {
    pub fn add(&mut self, test: String, shard: Shard, run: &Run) {
        self.all.entry(shard.count()).or_default().insert(shard.index());
        for (check, sweep) in run.checks.keys().cloned() {
            let seen =
                self.checks.entry((test.clone(), check)).or_default().entry(sweep).or_default();
            seen.entry(shard.count()).or_default().insert(shard.index());
        }
    }

    pub fn missing(&self) -> Vec<String> {
        let absent = self.all.iter().filter_map(|(&count, seen)| {
            listed(count, (1..=count).filter(|index| !seen.contains(index)))
        });
        let mut lines: Vec<String> =
            absent.map(|shards| format!("there are no records of shard {shards}")).collect();
        for ((test, check), sweeps) in &self.checks {
            let gaps = sweeps.values().flatten().filter_map(|(&count, seen)| {
                listed(count, self.all[&count].difference(seen).copied())
            });
            lines.extend(match &gaps.collect::<Vec<_>>()[..] {
                [] => None,
                [shards] => Some(format!("check `{check}` of {test} lacks shard {shards}")),
                _ => Some(format!("the shards of check `{check}` of {test} swept different cases; give them one commit, seed and budget")),
            });
        }
        lines
    }
}
