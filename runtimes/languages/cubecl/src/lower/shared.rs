//! Lays out a kernel's shared arrays, and counts the bytes that they need.
//!
//! CubeCL's compilers count every array that is declared, used or not, and `free` gives nothing back.

use ruda_test_engine::program::{Builder, MemoryId};

use super::Compiler;

/// Gives each of the `arrays` an address with its alignment, and returns their total bytes. For WGSL, it only adds the
/// sizes.
pub(super) fn place(
    program: &mut Builder,
    arrays: &[(MemoryId, usize)],
    compiler: Compiler,
) -> usize {
    let sizes =
        Vec::from_iter(arrays.iter().map(|(memory, _)| program.so_far().memories[memory.0].bytes));
    if compiler == Compiler::Wgsl {
        return sizes.into_iter().fold(0, usize::saturating_add);
    }
    // Each array goes into the first gap of padding that is large enough, or else at the end.
    let (mut gaps, mut end) = (Vec::<std::ops::Range<usize>>::new(), 0usize);
    for (&(memory, alignment), size) in arrays.iter().zip(sizes) {
        let aligned = |start: usize| start.checked_next_multiple_of(alignment).unwrap_or(start);
        let fit = gaps.iter().position(|gap| gap.end.saturating_sub(aligned(gap.start)) >= size);
        let free = fit.map_or(end, |at| gaps[at].start);
        let start = aligned(free);
        let (before, after) = (free..start, start.saturating_add(size));
        let (at, rest) = match fit {
            Some(at) => (at, after..gaps.remove(at).end),
            None => (gaps.len(), 0..0),
        };
        gaps.splice(at..at, [before, rest].into_iter().filter(|gap| !gap.is_empty()));
        end = end.max(after);
        program.place(memory, start);
    }
    end
}
