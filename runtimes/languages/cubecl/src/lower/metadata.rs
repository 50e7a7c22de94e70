//! Where CubeCL packs the shapes and strides among a launch's argument bytes.

use cubecl_core::prelude::KernelDefinition;
use ruda_test_engine::memory::unpack;

/// The place of the shapes and strides among the argument bytes of one kernel.
#[derive(Debug, Clone, Copy)]
pub struct MetadataLayout {
    /// The bytes of one entry.
    size: usize,
    tensors: usize,
    /// The offset of a table that says where each tensor's shape starts, and then where each tensor's strides start.
    starts: usize,
    /// The offset of the shapes and strides themselves. The table's starts count entries from here.
    pub entries: usize,
}

impl MetadataLayout {
    pub(super) fn of(definition: &KernelDefinition) -> Self {
        let (info, size) = (&definition.info, definition.settings.address_type.size());
        Self {
            size,
            tensors: info.metadata.num_extended_meta(),
            starts: info.sized_meta.map_or(0, |field| field.offset)
                + size * info.metadata.num_meta(),
            entries: info.dynamic_meta_offset,
        }
    }

    /// The shape and strides of each tensor.
    pub fn read(self, arguments: &[u8]) -> Vec<[Vec<u64>; 2]> {
        let entry = |base: usize, at: usize| unpack(&arguments[base + at * self.size..], self.size);
        // All the shapes come first and then all the strides, so the first strides end the last shape.
        let start = |number: usize| entry(self.starts, number) as usize;
        let tensor = |tensor: usize| {
            let rank = start(tensor + 1) - start(tensor);
            [tensor, self.tensors + tensor]
                .map(|list| (0..rank).map(|axis| entry(self.entries, start(list) + axis)).collect())
        };
        (0..self.tensors).map(tensor).collect()
    }
}
