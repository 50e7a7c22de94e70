//! How much shared memory a kernel needs.

use ruda_test_engine::program::{MemoryId, Program};

/// The most shared memory in use at once. Compilers drop an array that is never accessed.
pub(super) fn peak_shared_bytes(program: &Program, events: &[(MemoryId, Option<usize>)]) -> usize {
    let (mut live, mut peak) = (Vec::new(), 0);
    for &(memory, alignment) in
        events.iter().filter(|(memory, _)| program.memories[memory.0].granule > 0)
    {
        match alignment {
            Some(alignment) => live.push((memory, alignment)),
            None => live.retain(|&(other, _)| other != memory),
        }
        let place = |end: usize, &(memory, alignment): &(MemoryId, usize)| {
            end.checked_next_multiple_of(alignment)
                .unwrap_or(end)
                .saturating_add(program.memories[memory.0].bytes)
        };
        peak = live.iter().fold(0, place).max(peak);
    }
    peak
}
