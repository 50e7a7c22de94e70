//! What is left of an output that a test has read, once later launches have written it again.
//!
//! A test that uses one output twice passes a second kernel on the first one's values. So during a launch that
//! writes such an output and does not read it, the old values count as unwritten. Those that still do afterwards
//! are left over.

use std::ops::Range;

use ruda_test_engine::memory::{Allocation, state};

#[derive(Debug, Default)]
pub(super) enum Leftovers {
    #[default]
    NotFollowed,
    /// These bytes have been read, and no launch has written the allocation since.
    Read(Range<usize>),
    Left(Vec<Range<usize>>),
}

/// The runs of `bytes` that count as written, or as unwritten.
fn runs(memory: &Allocation, bytes: Range<usize>, is_written: bool) -> Vec<Range<usize>> {
    if memory.states.is_sound(bytes.clone()) {
        return Vec::from_iter(is_written.then_some(bytes));
    }
    let mut runs: Vec<Range<usize>> = Vec::new();
    for byte in
        bytes.filter(|&byte| (memory.states.get(byte) & state::UNWRITTEN == 0) == is_written)
    {
        match runs.last_mut() {
            Some(run) if run.end == byte => run.end += 1,
            _ => runs.push(byte..byte + 1),
        }
    }
    runs
}

impl Leftovers {
    /// `is_read` if the launch may read the allocation too, and so builds on its values.
    pub fn before_writing(&mut self, memory: &mut Allocation, is_read: bool) {
        let old = match std::mem::take(self) {
            Self::Read(bytes) if !is_read => runs(memory, bytes, true),
            Self::Left(old) if !is_read => old,
            _ => return,
        };
        old.iter()
            .for_each(|run| memory.states.change(run.clone(), |flags| flags | state::UNWRITTEN));
        *self = Self::Left(old);
    }

    pub fn after_writing(&mut self, memory: &mut Allocation) {
        if let Self::Left(old) = self {
            *old = old.iter().flat_map(|run| runs(memory, run.clone(), false)).collect();
            old.iter().for_each(|run| {
                memory.states.change(run.clone(), |flags| flags & !state::UNWRITTEN)
            });
        }
    }

    /// Notes a read of `bytes`, and gives how many are left over from the one before.
    pub fn read(&mut self, bytes: Range<usize>) -> usize {
        match std::mem::replace(self, Self::Read(bytes)) {
            Self::Left(old) => old.iter().map(Range::len).sum(),
            _ => 0,
        }
    }
}
