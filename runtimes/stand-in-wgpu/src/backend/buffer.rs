//! Buffers. Their bytes are with the simulator, and here only while they are mapped.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use ruda_test_wire::{Bytes, Reply, Request, Rows, Span};

use super::link::{Link, Owned};
use super::{DeviceResult, hal, wgt};

/// A buffer's first byte is mapped at a multiple of this, as under Vulkan. Programs cast a mapping to their own types.
const MAP_ALIGNMENT: usize = 64;

#[derive(Debug)]
pub struct Buffer {
    memory: Owned,
    pub size: u64,
    is_written_by_host: bool,
    /// Whether any request has named it. Until then it holds zeros, so the new buffer that wgpu maps for each upload needs no reply.
    is_named: AtomicBool,
    mapping: Mutex<Option<Mapping>>,
}

#[derive(Debug)]
struct Mapping {
    start: u64,
    /// The mapped bytes, after `padding` others.
    bytes: Vec<u8>,
    padding: usize,
}

impl Buffer {
    pub fn new(
        link: &Arc<Link>,
        &hal::BufferDescriptor { size, usage, .. }: &hal::BufferDescriptor,
    ) -> Self {
        let (is_named, mapping) = Default::default();
        let is_written_by_host = usage.contains(wgt::BufferUses::MAP_WRITE);
        Self { memory: link.allocate(size), size, is_written_by_host, is_named, mapping }
    }

    pub fn span(&self, bytes: Range<u64>) -> Span {
        self.is_named.store(true, Relaxed);
        Span { memory: self.memory.id, bytes }
    }

    pub fn rows(&self, start: u64, pitches: [u64; 2]) -> Rows {
        Rows { memory: self.span(start..start).memory, start, pitches }
    }

    /// Fails if something that should have written these bytes has failed. wgpu's error has no room for the cause, so that is printed.
    pub fn map(&self, range: Range<u64>) -> DeviceResult<hal::BufferMapping> {
        let (start, len) = (range.start, (range.end - range.start) as usize);
        let mut bytes = vec![0; len + MAP_ALIGNMENT];
        let padding = (start as usize).wrapping_sub(bytes.as_ptr().addr()) % MAP_ALIGNMENT;
        bytes.truncate(padding + len);
        if self.is_named.load(Relaxed) {
            match self.memory.link.ask(&Request::Read { span: self.span(range) })? {
                Reply::Data { bytes: read } => bytes[padding..].copy_from_slice(&read.0),
                Reply::Failed { message } => {
                    eprintln!(
                        "ruda-test: a buffer cannot be mapped, as it holds no result:\n{message}"
                    );
                    return Err(hal::DeviceError::Unexpected);
                }
                _ => return Err(hal::DeviceError::Unexpected),
            }
        }
        let mut mapping = self.mapping.lock().unwrap_or_else(PoisonError::into_inner);
        let mapped = &mut mapping.insert(Mapping { start, bytes, padding }).bytes[padding..];
        Ok(hal::BufferMapping { ptr: NonNull::from(mapped).cast(), is_coherent: true })
    }

    pub fn unmap(&self) {
        let mapping = self.mapping.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(Mapping { start, mut bytes, padding }) =
            mapping.filter(|_| self.is_written_by_host)
        {
            bytes.drain(..padding);
            let memory = self.span(start..start).memory;
            self.memory.link.tell(&Request::Write { memory, start, bytes: Bytes(bytes) });
        }
    }
}
