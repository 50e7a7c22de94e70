//! A vector clock.

/// For each unit, then each plane, then other cubes, then each barrier object: the time before which its accesses are known.
#[derive(Debug, Clone, Default)]
pub(super) struct Clock(Vec<u32>);

impl Clock {
    #[inline]
    pub fn get(&self, entry: usize) -> u32 {
        self.0.get(entry).copied().unwrap_or(0)
    }

    #[inline]
    pub fn set(&mut self, entry: usize, time: u32) {
        self.0.resize(self.0.len().max(entry + 1), 0);
        self.0[entry] = time;
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(mine, &theirs)| *mine = theirs.max(*mine));
    }
}
