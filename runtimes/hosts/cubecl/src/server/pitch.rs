//! How allocations are laid out: rows padded as on CUDA and HIP, or packed as on wgpu.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use cubecl_common::device::ServiceId;
use cubecl_environment::stream::StreamId;
use cubecl_runtime::memory_management::{ManagedMemoryId, optimal_align};
use cubecl_runtime::server::{
    Handle, MemoryLayout, MemoryLayoutDescriptor, MemoryLayoutPolicy, MemoryLayoutStrategy,
};
use parking_lot::Mutex;

/// The rows of one tensor in an allocation, in bytes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rows {
    start: usize,
    count: usize,
    width: usize,
    pitch: usize,
}

impl Rows {
    /// The padding after each row.
    pub fn gaps(self) -> impl Iterator<Item = Range<usize>> {
        let starts = (0..self.count).map(move |row| self.start + row * self.pitch);
        starts.map(move |start| start + self.width..start + self.pitch)
    }
}

/// A device's policy for layouts. Its clients and its server share it.
#[derive(Clone)]
pub(super) struct Pitch {
    pub alignment: usize,
    pub padded: bool,
    /// The padded tensors of allocations that the server has yet to make.
    pub padding: Arc<Mutex<HashMap<ManagedMemoryId, Vec<Rows>>>>,
}

impl MemoryLayoutPolicy for Pitch {
    fn apply(
        &self,
        service: ServiceId,
        stream: StreamId,
        descriptors: &[MemoryLayoutDescriptor],
    ) -> (Handle, Vec<MemoryLayout>) {
        // CubeCL calls this on the thread that allocates, which a server never sees.
        super::streams::lease_on(stream);
        let mut total = 0usize;
        let mut place = |descriptor: &MemoryLayoutDescriptor| {
            let (&columns, outer) = descriptor.shape.split_last().unwrap_or((&1, &[]));
            let width = columns.saturating_mul(descriptor.elem_size);
            // A row too wide to align is far past the limit on allocations.
            let pads = self.padded
                && descriptor.strategy == MemoryLayoutStrategy::Optimized
                && width < usize::MAX / 4;
            let pitch = if pads {
                width.next_multiple_of(optimal_align(columns, descriptor.elem_size, self.alignment))
            } else {
                width
            };
            let count = outer.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent));
            let start = total.checked_next_multiple_of(self.alignment).unwrap_or(total);
            let rows = Rows { start, count, width, pitch };
            total = rows.start.saturating_add(count.saturating_mul(pitch));
            (rows, total)
        };
        let placed: Vec<(Rows, usize)> = descriptors.iter().map(&mut place).collect();

        let whole = Handle::new(service, stream, total as u64);
        let padded: Vec<Rows> =
            placed.iter().map(|&(rows, _)| rows).filter(|rows| rows.pitch > rows.width).collect();
        if !padded.is_empty() {
            self.padding.lock().insert(whole.memory.descriptor().id, padded);
        }
        let layouts = placed.into_iter().zip(descriptors).map(|((rows, end), descriptor)| {
            let mut strides = vec![1; descriptor.shape.len()];
            let mut step = rows.pitch / descriptor.elem_size.max(1);
            for (stride, &extent) in strides.iter_mut().zip(descriptor.shape.iter()).rev().skip(1) {
                (*stride, step) = (step, step.saturating_mul(extent));
            }
            let handle = whole.clone().offset_start(rows.start as u64);
            MemoryLayout::new(handle.offset_end((total - end) as u64), strides)
        });
        (whole.clone(), layouts.collect())
    }
}
