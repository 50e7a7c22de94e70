//! The buffers of one device, by the numbers that its stand-in has given them.

use std::collections::HashMap;

use ruda_test_sim::{Binding, Buffer, BufferId, Context, Device, Failure, Rows, View};
use ruda_test_wire::{self as wire, Id, Span};

#[derive(Default)]
pub(crate) struct Memory {
    buffers: HashMap<Id, Buffer>,
    /// The bytes whose read has failed, by buffer.
    failed_reads: HashMap<Id, Binding>,
}

/// Calls `body` with a binding as packed bytes.
fn as_bytes<T>(binding: Binding, body: impl FnOnce(&View) -> T) -> T {
    body(&View { shape: &[binding.window.len()], strides: &[1], element_size: 1, binding })
}

impl Memory {
    pub fn allocate(&mut self, device: &Device, id: Id, bytes: u64) {
        let number = BufferId(id.0 as usize);
        let buffer = device.allocate_recycled(number, bytes);
        self.buffers.insert(id, buffer.unwrap_or_else(|failure| Buffer::missing(number, failure)));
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
        (device, context): (&Device, &Context),
        (memory, start): (Id, u64),
        bytes: &[u8],
    ) {
        let span = Span { memory, bytes: start..start + bytes.len() as u64 };
        as_bytes(self.binding(&span), |view| device.write(context, view, bytes));
    }

    pub fn read(
        &mut self,
        (device, context): (&Device, &Context),
        span: &Span,
    ) -> Result<Vec<u8>, Vec<Failure>> {
        let binding = self.binding(span);
        let bytes =
            as_bytes(binding.clone(), |view| device.read(context, view, |runs| runs.concat()));
        self.failed_reads.extend(bytes.is_err().then_some((span.memory, binding)));
        bytes
    }

    pub fn copy(&mut self, device: &Device, [from, to]: [&wire::Rows; 2], size: [u64; 3]) {
        // A program may map all of a staging buffer for a short result. What an earlier result left there has had its failure.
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
