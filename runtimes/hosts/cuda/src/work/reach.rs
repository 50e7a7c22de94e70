//! The memory that a launch can reach, and how that of it which lies in the program's pages gets to the kernel and back.

use std::collections::BTreeSet;
use std::ops::Range;

use ruda_test_sim::engine::memory::push_run;
use ruda_test_sim::engine::observers::{Touch, Touched};

use crate::host::Host;

/// The allocations that one launch can reach through pointers in memory. Each access through such a pointer tries them in turn.
pub(super) const MOST_REACHED: usize = 1024;
/// In a larger allocation, one word alone may look unwritten by chance.
const SMALL_BYTES: usize = 64 << 10;

/// The parts of a run that still hold `blank` in each word, so that the program's own code has not written them either.
fn still_unwritten(bytes: &[u8], run: Range<usize>, blank: [u8; 4]) -> Vec<Range<usize>> {
    let (size, mut runs) = (blank.len(), Vec::<Range<usize>>::new());
    let (first, last) = (run.start.next_multiple_of(size).min(run.end), run.end / size * size);
    let (head, tail) = (run.start..first, last.max(first)..run.end);
    let is_blank = |part: &Range<usize>| {
        !part.is_empty() && blank[part.start % size..].starts_with(&bytes[part.clone()])
    };
    runs.extend(Some(head).filter(is_blank));
    for (start, word) in (first..).step_by(size).zip(bytes[first..tail.start].as_chunks().0) {
        if *word == blank {
            push_run(&mut runs, start..start + size);
        }
    }
    // Less than a word would match too often by chance, so it counts only where it carries a run on.
    if is_blank(&tail) && runs.last().is_some_and(|run| run.end == tail.start) {
        push_run(&mut runs, tail);
    }
    runs.retain(|run| run.len() > size || bytes.len() <= SMALL_BYTES);
    runs
}

impl Host {
    /// Brings an allocation's buffer up to date with the program's pages, if it lies in those.
    pub(crate) fn refresh(&mut self, start: u64) {
        let allocation = self.memory.at(start);
        if !allocation.kind.is_shared() || allocation.is_cached || allocation.freed.is_some() {
            return;
        }
        let whole = allocation.whole();
        let before = allocation.kind.blank().map(|blank| (whole.unwritten_runs(), blank));
        // The read fails only for registered memory that the program has unmapped, which then keeps its old values.
        let _ = whole.overwrite(|bytes| self.program.read_into(start, bytes));
        let unwritten = whole.inspect(|bytes| {
            let (runs, blank) = before.unwrap_or_default();
            Vec::from_iter(runs.into_iter().flat_map(|run| still_unwritten(bytes, run, blank)))
        });
        unwritten.into_iter().for_each(|run| allocation.part(run).unwrite());
        (allocation.is_cached, allocation.pointees) = (true, None);
    }

    /// Passes on to the program's pages what a kernel has written to the buffer. The rest of them may have changed meanwhile.
    pub(super) fn write_back(&mut self, start: u64, touched: &Touched) {
        let allocation = self.memory.at(start);
        for run in
            Touch::ALL.into_iter().filter(|it| it.writes()).flat_map(|it| &touched[it as usize])
        {
            allocation.pointees = None;
            if !allocation.kind.is_shared() {
                return;
            }
            // As for the read in `refresh`.
            let _ = allocation
                .part(run.clone())
                .inspect(|bytes| self.program.write(start + run.start as u64, bytes));
        }
    }

    /// The allocations that these lead to, through any number of pointers in memory, unless they are too many.
    pub(super) fn reached_from(&mut self, roots: &[u64]) -> Option<BTreeSet<u64>> {
        let (mut open, mut reached) = (roots.to_vec(), BTreeSet::new());
        while let Some(start) = open.pop() {
            self.refresh(start);
            let pointees = self
                .memory
                .pointees(start)
                .into_iter()
                .filter(|it| self.memory.all.contains_key(it));
            open.extend(pointees.filter(|&it| reached.insert(it)));
            (reached.len() <= MOST_REACHED).then_some(())?;
        }
        Some(reached)
    }
}
