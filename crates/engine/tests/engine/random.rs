//! Seeded draws. A seed gives the same case on every machine, and with any version of any library.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The SplitMix64 generator.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }

    /// One of the words of a text.
    pub fn word<'a>(&mut self, words: &'a str) -> &'a str {
        self.pick(&Vec::from_iter(words.split_whitespace()))
    }
}

/// The seeds to try: the one in `SEED`, or as many as `PROPTEST_CASES` says, and no fewer than `quick`.
pub fn seeds(quick: u64) -> Range<u64> {
    let number = |name| Some(std::env::var(name).ok()?.parse::<u64>().expect(name));
    match number("SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..number("PROPTEST_CASES").unwrap_or(0).max(quick),
    }
}

/// Runs the check of one case. If that panics, the failure shows the case and its seed.
pub fn showing<T>(seed: u64, case: &dyn std::fmt::Display, check: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(check))
        .unwrap_or_else(|_| panic!("this case failed; run it alone with SEED={seed}\n{case}"))
}
