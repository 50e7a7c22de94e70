//! The bytes of the regions, as one thread sees them.

use crate::event::{Batch, Lattice, Places};
use crate::memory::{Overlay, sized};

pub(crate) enum Store<'a> {
    ReadOnly(&'a [u8]),
    Written(Overlay<'a>),
    Shared(Vec<u8>),
}

#[inline(always)]
fn gather(from: &[u8], batch: &Batch, out: &mut [u8]) {
    let size = batch.size;
    match batch.places {
        Places::Even(Lattice { start, across, down, width, .. }) if across == size => {
            let len = width * size;
            sized!(len => for (line, out) in out.chunks_exact_mut(len).enumerate() {
                out.copy_from_slice(&from[start + line * down..][..len]);
            }; 32 64 128 256);
        }
        Places::Even(Lattice { start, across: 0, down, width, .. }) if size == 4 => {
            sized!(width => for (line, out) in out.as_chunks_mut::<4>().0.chunks_exact_mut(width).enumerate() {
                let word = u32::from_ne_bytes(*from[start + line * down..].first_chunk().expect("it is in bounds"));
                for out in out {
                    *out = word.to_ne_bytes();
                }
            }; 8 16 32);
        }
        _ => sized!(size => batch.each(|access, offset| {
            out[access * size..][..size].copy_from_slice(&from[offset..offset + size]);
        }); 1 2 4 8 16),
    }
}

/// Calls `visit` with the place in the batch's bytes, the offset and the size of each piece.
#[inline(always)]
fn each_piece(batch: &Batch, mut visit: impl FnMut(usize, usize, usize)) {
    let size = batch.size;
    match batch.solid() {
        Some(Lattice { start, down, width, lines, .. }) => {
            for line in 0..lines {
                visit(line * width * size, start + line * down, width * size);
            }
        }
        None => {
            sized!(size => batch.each(|access, offset| visit(access * size, offset, size)); 2 4 16)
        }
    }
}

impl Store<'_> {
    /// Reads a batch into `out`, one access after another.
    #[inline(always)]
    pub fn read(&self, batch: &Batch, out: &mut [u8]) {
        match self {
            Self::ReadOnly(from) => gather(from, batch, out),
            Self::Shared(from) => gather(from, batch, out),
            Self::Written(overlay) => each_piece(
                batch,
                #[inline(always)]
                |at, offset, size| overlay.read(offset, &mut out[at..at + size]),
            ),
        }
    }

    /// Writes a batch from `new`, and puts what each access replaced in `old`.
    #[inline(always)]
    pub fn write(&mut self, batch: &Batch, new: &[u8], old: &mut [u8]) {
        each_piece(
            batch,
            #[inline(always)]
            |at, offset, size| self.write_at(offset, &new[at..at + size], &mut old[at..at + size]),
        );
    }

    #[inline(always)]
    pub fn read_at(&self, offset: usize, out: &mut [u8]) {
        match self {
            Self::ReadOnly(from) => out.copy_from_slice(&from[offset..][..out.len()]),
            Self::Shared(from) => out.copy_from_slice(&from[offset..][..out.len()]),
            Self::Written(overlay) => overlay.read(offset, out),
        }
    }

    #[inline(always)]
    pub fn write_at(&mut self, offset: usize, new: &[u8], old: &mut [u8]) {
        match self {
            Self::ReadOnly(_) => {
                unreachable!("a memory that the kernel stores to is not read-only")
            }
            Self::Written(overlay) => overlay.write(offset, new, old),
            Self::Shared(data) => {
                let place = &mut data[offset..][..new.len()];
                old.copy_from_slice(place);
                place.copy_from_slice(new);
            }
        }
    }
}
