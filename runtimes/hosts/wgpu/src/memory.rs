//! The buffers of one device, by the numbers that its stand-in has given them.

use std::collections::HashMap;

use ruda_test_sim::{Binding, Buffer, BufferId, Cause, Context, Device, Failure, Rows, View};
use ruda_test_wire::{self as wire, Id, Span};

#[derive(Default)]
pub(crate) struct Memory {
    buffers: HashMap<Id, Buffer>,
    /// The bytes whose read has failed for findings alone, by buffer.
    failed_reads: HashMap<Id, Binding>,
}

/// Calls `body` with a binding as packed bytes.
fn as_bytes<T>(binding: Binding, body: impl FnOnce(&View) -> T) -> T {
    body(&View { shape: &[binding.window.len()], strides: &[1], element_size: 1, binding })
}

impl Memory {
    /// If that fails, so does each use of this memory.
    pub fn allocate(&mut self, device: &Device, id: Id, bytes: u64) -> Result<(), Failure> {
        let number = BufferId(id.0 as usize);
        // A card may well have the memory, so it is no fault of the program.
        let buffer = device
            .allocate_recycled(number, bytes)
            .map_err(|it| Failure::new(Cause::Unsupported, it.reason));
        self.buffers
            .insert(id, buffer.clone().unwrap_or_else(|failure| Buffer::missing(number, failure)));
        buffer.map(drop)
    }

    pub fn free(&mut self, id: Id) {
        self.buffers.remove(&id);
        self.failed_reads.remove(&id);
    }

    fn buffer(&self, id: Id) -> Buffer {
        self.buffers.get(&id).expect("wgpu frees nothing that a submission uses").clone()
    }

    pub fn binding(&self, Span { memory, bytes }: &Span) -> Binding {
        Binding { buffer: self.buffer(*memory), window: bytes.start as usize..bytes.end as usize }
    }

    pub fn write(
        &self,
        device: &Device,
        context: &Context,
        (memory, start): (Id, u64),
        bytes: &[u8],
    ) {
        let span = Span { memory, bytes: start..start + bytes.len() as u64 };
        as_bytes(self.binding(&span), |view| device.write(context, view, bytes));
    }

    pub fn read(
        &mut self,
        device: &Device,
        context: &Context,
        span: &Span,
    ) -> Result<Vec<u8>, Vec<Failure>> {
        let binding = self.binding(span);
        let bytes =
            as_bytes(binding.clone(), |view| device.read(context, view, |runs| runs.concat()));
        let has_findings =
            bytes.as_ref().is_err_and(|all| all.iter().all(|it| it.finding().is_some()));
        self.failed_reads.extend(has_findings.then_some((span.memory, binding)));
        bytes
    }

    pub fn copy(&mut self, device: &Device, [from, to]: [&wire::Rows; 2], size: [u64; 3]) {
        // A pool may give this staging buffer to another test, which maps all of it for a short result. The findings that an earlier
        // result left there have been reported, and fail the run, so they need not fail that test too.
        if let Some(stale) = self.failed_reads.remove(&to.memory) {
            stale.forgive();
        }
        let [from, to] = [from, to].map(|rows| Rows {
            buffer: self.buffer(rows.memory),
            start: rows.start as usize,
            pitches: rows.pitches.map(|pitch| pitch as usize),
        });
        device.copy(&from, &to, size.map(|extent| extent as usize));
    }
}
