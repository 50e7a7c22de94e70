//! One allocation: its bytes, which of them were written, and the failures that claim them.

use std::ops::Range;

use cubecl::server::CopyDescriptor;

use super::failure::Failure;
use crate::exec::{POISON, Snapshot, state};

#[derive(Debug, Default)]
pub struct Allocation {
    pub(super) data: Vec<u8>,
    /// The [`state`] of each byte. Empty if all are 0.
    pub(super) states: Vec<u8>,
    pub(super) label: Option<String>,
    pub(super) element_size: Option<usize>,
    failures: Vec<(Range<usize>, Failure)>,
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
        let filled = |byte: u8| {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(size).ok()?;
            bytes.resize(size, byte);
            Some(bytes)
        };
        Some(Self { data: filled(POISON)?, states: filled(state::UNWRITTEN)?, ..Self::default() })
    }

    pub(super) fn missing(failure: Failure) -> Self {
        Self { missing: Some(failure), ..Self::default() }
    }

    pub(super) fn snapshot(&self) -> Snapshot<'_> {
        Snapshot {
            data: &self.data,
            states: &self.states,
            label: self.label.as_deref(),
            element_size: self.element_size,
        }
    }

    pub(super) fn is_missing(&self) -> bool {
        self.missing.is_some()
    }

    pub(super) fn failures(&self, window: &Range<usize>) -> impl Iterator<Item = &Failure> {
        let claims = self.failures.iter().filter(move |(claimed, _)| meet(claimed, window));
        self.missing.iter().chain(claims.map(|(_, failure)| failure))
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

    /// Sets or clears flags on some bytes.
    pub(super) fn set_states(&mut self, bytes: Range<usize>, change: impl Fn(u8) -> u8) {
        if self.states.is_empty() && (bytes.is_empty() || change(0) == 0) {
            return;
        }
        self.states.resize(self.data.len(), 0);
        self.states[bytes].iter_mut().for_each(|state| *state = change(*state));
    }

    /// Forgets the states once every byte is written, which makes reads faster.
    pub(super) fn settle(&mut self) {
        if self.states.chunks(256).all(|run| run.iter().fold(0, |any, state| any | state) == 0) {
            self.states = Vec::new();
        }
    }

    pub(super) fn read(&self, descriptor: &CopyDescriptor) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        self.for_each_run(descriptor, |run| bytes.extend_from_slice(&self.data[run]))?;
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
        self.failures.retain(|(claimed, _)| !(start <= claimed.start && claimed.end <= end));
        for run in runs {
            let Some((head, rest)) = bytes.split_at_checked(run.len()) else {
                return Err(format!("the data is too short for shape {:?}", &descriptor.shape[..]));
            };
            self.data[run.clone()].copy_from_slice(head);
            self.set_states(run, |state| state & state::PADDING);
            bytes = rest;
        }
        self.settle();
        Ok(())
    }

    /// Calls `visit` with each contiguous run of a tensor's bytes, in logical order.
    fn for_each_run(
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
            || window.end > self.data.len()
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
pub(super) fn window(binding: &cubecl::server::BufferBinding) -> Range<usize> {
    let end = binding.size.saturating_sub(binding.offset_end.unwrap_or(0));
    binding.offset_start.unwrap_or(0).min(end) as usize..end as usize
}
