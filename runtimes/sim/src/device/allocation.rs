//! One allocation: its bytes, which of them were written, and the failures that claim them.

use std::ops::Range;

use cubecl_core::bytes::Bytes;
use cubecl_core::server::CopyDescriptor;

use super::failure::Failure;
use super::leftovers::Leftovers;
use super::lineage::Lineage;
use crate::Finding;
use crate::label::Label;
use ruda_test_engine::memory::{self, state};

#[derive(Debug, Default)]
pub struct Allocation {
    pub(super) memory: memory::Allocation,
    pub(super) label: Label,
    pub(super) leftovers: Leftovers,
    /// `None` until a kernel writes it.
    pub(super) lineage: Option<Lineage>,
    failures: Vec<(Range<usize>, Failure)>,
    /// The findings of a launch that filled it from unwritten memory, until its bytes are read.
    deferred: Vec<Finding>,
    /// Why there is no memory, if there is none. Nothing clears it.
    missing: Option<Failure>,
}

/// Whether two ranges share a byte. An empty buffer still has a place.
fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end.max(b.start + 1) && b.start < a.end.max(a.start + 1)
}

impl Allocation {
    /// Unwritten memory, if the host has that much.
    pub(super) fn new(size: usize) -> Option<Self> {
        Some(Self { memory: memory::Allocation::new(size)?, ..Self::default() })
    }

    pub(super) fn holding(bytes: &[u8]) -> Self {
        Self { memory: memory::Allocation::holding(bytes), ..Self::default() }
    }

    pub(super) fn missing(failure: Failure) -> Self {
        Self { missing: Some(failure), ..Self::default() }
    }

    pub(super) fn is_missing(&self) -> bool {
        self.missing.is_some()
    }

    pub(super) fn failures(&self, window: &Range<usize>) -> impl Iterator<Item = &Failure> {
        let claims = self.failures.iter().filter(move |(claimed, _)| meet(claimed, window));
        self.missing.iter().chain(claims.map(|(_, failure)| failure))
    }

    pub(super) fn is_unwritten(&self, mut window: Range<usize>) -> bool {
        !self.is_missing()
            && window.all(|byte| self.memory.states.get(byte) & state::UNWRITTEN != 0)
    }

    /// Makes a window count as unwritten, with the findings that a read of it then has.
    pub(super) fn defer(&mut self, window: Range<usize>, findings: &[Finding]) {
        self.memory.states.change(window, |flags| flags | state::UNWRITTEN);
        self.deferred = findings.into();
    }

    /// Those findings, if a read takes bytes that are still unwritten.
    pub(super) fn take_deferred(&mut self, descriptor: &CopyDescriptor) -> Vec<Finding> {
        let mut is_sound = true;
        if !self.deferred.is_empty() {
            // A descriptor that does not fit is named by the read itself.
            let _ =
                self.for_each_run(descriptor, |run| is_sound &= self.memory.states.is_sound(run));
        }
        if is_sound { Vec::new() } else { std::mem::take(&mut self.deferred) }
    }

    /// A window keeps its first fault, so a loop of faulty launches holds one error, not all.
    pub(super) fn fail(&mut self, window: Range<usize>, failure: &Failure) {
        self.clear_refusals(&window);
        if !self.failures.iter().any(|(claimed, _)| *claimed == window) {
            self.failures.push((window, failure.clone()));
        }
    }

    /// A launch that runs replaces one that was refused. A fault stays, or a later launch could hide it.
    pub(super) fn clear_refusals(&mut self, window: &Range<usize>) {
        self.failures.retain(|(claimed, failure)| {
            !(failure.is_refusal() && window.start <= claimed.start && claimed.end <= window.end)
        });
    }

    /// Callers cast what they read to slices of any element type.
    pub(super) fn read(&self, descriptor: &CopyDescriptor) -> Result<Bytes, String> {
        let mut len = 0;
        self.for_each_run(descriptor, |run| len += run.len())?;
        let mut bytes =
            Bytes::from_elems(Vec::<u128>::with_capacity(len.div_ceil(size_of::<u128>())));
        self.for_each_run(descriptor, |run| {
            bytes.extend_from_byte_slice_aligned(&self.memory.data[run], align_of::<u128>())
        })?;
        Ok(bytes)
    }

    pub(super) fn write(
        &mut self,
        descriptor: &CopyDescriptor,
        mut bytes: &[u8],
    ) -> Result<(), String> {
        let mut runs = Vec::new();
        self.for_each_run(descriptor, |run| runs.push(run))?;
        let (start, end) =
            (runs.first().map_or(0, |run| run.start), runs.last().map_or(0, |run| run.end));
        self.leftovers = Leftovers::NotFollowed;
        self.failures.retain(|(claimed, _)| !(start <= claimed.start && claimed.end <= end));
        for run in runs {
            let Some((head, rest)) = bytes.split_at_checked(run.len()) else {
                return Err(format!("the data is too short for shape {:?}", &descriptor.shape[..]));
            };
            self.memory.data[run.clone()].copy_from_slice(head);
            self.memory.states.change(run, |state| state & state::PADDING);
            bytes = rest;
        }
        Ok(())
    }

    /// Calls `visit` with each contiguous run of a tensor's bytes, in logical order.
    pub(super) fn for_each_run(
        &self,
        descriptor: &CopyDescriptor,
        mut visit: impl FnMut(Range<usize>),
    ) -> Result<(), String> {
        let (window, size) = (window(&descriptor.handle), descriptor.elem_size);
        let mut axes: Vec<(usize, usize)> =
            descriptor.shape.iter().copied().zip(descriptor.strides.iter().copied()).collect();
        if axes.iter().any(|&(extent, _)| extent == 0) {
            return Ok(());
        }
        let last = axes.iter().fold(0, |last: usize, &(extent, stride)| {
            last.saturating_add((extent - 1).saturating_mul(stride))
        });
        if last.saturating_add(1).saturating_mul(size) > window.len()
            || window.end > self.memory.data.len()
        {
            let (shape, strides) = (&descriptor.shape[..], &descriptor.strides[..]);
            return Err(format!(
                "shape {shape:?} with strides {strides:?} does not fit a buffer of {} bytes",
                window.len()
            ));
        }
        let mut run = 1;
        while let Some((extent, _)) = axes.pop_if(|(extent, stride)| *stride == run || *extent == 1)
        {
            run *= extent;
        }
        for number in 0..axes.iter().map(|&(extent, _)| extent).product() {
            let place = |(rest, offset): (usize, usize), &(extent, stride): &(usize, usize)| {
                (rest / extent, offset + rest % extent * stride)
            };
            let start = window.start + axes.iter().rev().fold((number, 0), place).1 * size;
            visit(start..start + run * size);
        }
        Ok(())
    }
}

/// The bytes of its allocation that a binding covers. Offsets that cross give none.
pub(super) fn window(binding: &cubecl_core::server::BufferBinding) -> Range<usize> {
    let end = binding.size.saturating_sub(binding.offset_end.unwrap_or(0));
    binding.offset_start.unwrap_or(0).min(end) as usize..end as usize
}
