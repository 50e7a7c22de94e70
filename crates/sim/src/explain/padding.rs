//! Notices a buffer that the host has packed with a different layout from the one that the kernel reads.

use ruda_test_engine::program::{MemoryId, Parts, Place};
use ruda_test_words::first_few;

use super::recording::Kept;

/// The most fields whose offsets the note lists.
const FIELDS: usize = 6;

/// A line on the first list of structs or vectors whose buffer ends in the middle of an element.
pub(super) fn layout_note(launch: &Kept) -> Option<String> {
    let memories = launch.kernel.program.memories.iter();
    memories.zip(&launch.buffers).enumerate().find_map(|(at, (memory, buffer))| {
        let (element, stride) = memory.layout.as_ref()?.records()?;
        if buffer.len % stride == 0 {
            return None;
        }
        let mut line = format!(
            "  note: `{}` was given {} bytes, but each of its elements takes {stride}",
            launch.name(Place::Memory(MemoryId(at))),
            buffer.len
        );
        if let Parts::Fields(fields) = &element.parts {
            let offsets = fields.iter().map(|it| format!("`{}` at {}", it.name, it.offset));
            line += &format!(", with {}", first_few(offsets, FIELDS, ", "));
        }
        Some(line)
    })
}
