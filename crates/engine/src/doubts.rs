//! Loads that race, in a program where that is a fault only once the value is used.
//!
//! A race is often seen only when the write comes, long after the load's value has gone its way. So a run collects such loads, and the
//! launch runs again with their values marked. A mark that is used gives its race. Those loads are left out of the race checker then,
//! and it remembers every other load of their places. So all that they hid come to light at once, and are marked in a further run.

use std::collections::{HashMap, HashSet};

/// The most groups of loads that are doubted, and the most other loads that a memory keeps. Each takes tens of bytes. Any further race counts at once.
pub(crate) const MAX_DOUBTS: usize = 1 << 21;

/// One load: the race checker's stamp of it, and the first byte of the granule that raced.
pub(crate) type Load = (u64, usize);

/// Many units often load one place. Loads whose stamps differ only in their lowest bits are one group, in which each has a bit.
#[inline(always)]
fn group((stamp, byte): Load) -> (Load, u64) {
    ((stamp / u64::from(u64::BITS), byte), 1 << (stamp % u64::from(u64::BITS)))
}

/// The part of the running load that is doubted for one unit.
pub(crate) struct Doubted {
    pub unit: usize,
    /// They count from the start of the unit's access.
    pub bytes: std::ops::Range<usize>,
    pub race: u32,
}

/// `Race` is how a race is recorded.
#[derive(Debug, Clone)]
pub(crate) struct Doubts<Race> {
    /// Each group, with its loads and its first race's place among `races`.
    groups: HashMap<Load, (u64, u32)>,
    loads: usize,
    /// The first byte of each granule that has a doubted load, in whichever memory.
    bytes: HashSet<usize>,
    /// The first race of each pair of sites, within a cube and between two.
    races: Vec<Race>,
    numbers: HashMap<(usize, usize, bool), u32>,
    /// No run follows, so a race that is not known yet counts at once.
    pub is_final: bool,
}

impl<Race: Copy> Doubts<Race> {
    pub fn new() -> Self {
        let (groups, bytes, races, numbers) = Default::default();
        Self { groups, loads: 0, bytes, races, numbers, is_final: false }
    }

    /// Whether any load of the granule at this byte may be doubted.
    #[inline]
    pub fn has_byte(&self, byte: usize) -> bool {
        self.bytes.contains(&byte)
    }
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.loads
    }

    /// The number of a load's race, if it is doubted.
    #[inline]
    pub fn of(&self, load: Load) -> Option<u32> {
        let (group, bit) = group(load);
        self.groups.get(&group).filter(|(loads, _)| loads & bit != 0).map(|&(_, race)| race)
    }

    pub fn race(&self, number: usize) -> Race {
        self.races[number]
    }

    /// Doubts a load, and says whether there was room. The `key` has the sites of its race, and whether that lies in one cube.
    #[inline]
    pub fn add(&mut self, load: Load, key: (usize, usize, bool), race: Race) -> bool {
        if self.is_final || self.groups.len() >= MAX_DOUBTS {
            return self.of(load).is_some();
        }
        let (group, bit) = group(load);
        let (loads, _) = self.groups.entry(group).or_insert_with(|| {
            self.bytes.insert(load.1);
            let number = self.numbers.entry(key).or_insert_with(|| {
                self.races.push(race);
                self.races.len() as u32 - 1
            });
            (0, *number)
        });
        self.loads += usize::from(*loads & bit == 0);
        *loads |= bit;
        true
    }
}
