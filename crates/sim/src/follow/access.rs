//! Carries shadows through loads, stores, copies and atomics.

use ruda_test_engine::event::{Batch, Change, Now};
use ruda_test_engine::memory::unpack;
use ruda_test_engine::program::{Atomic, AtomicOp, Instr};

use super::run::{Run, plain_if, shadow};
use super::shadow::{Origin, Shadow};

impl Run<'_> {
    /// Calls `visit` for each scalar of a batch, with its unit, its lane, its position in the batch and its first byte.
    #[inline(always)]
    fn each_scalar(
        &mut self,
        batch: &Batch,
        size: usize,
        mut visit: impl FnMut(&mut Self, [usize; 4]),
    ) {
        let lanes = batch.size / size;
        batch.each(|access, byte| {
            let unit = batch.agent(access).unit(self.job.hardware.plane_size);
            (0..lanes).for_each(|lane| {
                visit(self, [unit, lane, access * lanes + lane, byte + lane * size])
            });
        });
    }

    #[inline]
    fn load(&self, region: usize, byte: usize, size: usize) -> Shadow {
        match self.memories.get(region) {
            Some((origin, cells)) => cells.get(byte, size).unwrap_or_else(|| {
                Shadow::Raw(*origin, unpack(&self.job.allocations[region].data[byte..], size))
            }),
            // Unwritten shared memory either starts as zeros, or else using it is already a finding.
            None => self.cube.shared[region - self.memories.len()]
                .get(byte, size)
                .unwrap_or(Shadow::Raw(Origin::Host, 0)),
        }
    }

    #[inline]
    fn store(&mut self, (region, byte): (usize, usize), bytes: &[u8], shadow: Shadow) {
        let cells = match region.checked_sub(self.memories.len()) {
            Some(shared) => &mut self.cube.shared[shared],
            None => &mut self.memories[region].1,
        };
        cells.set(byte, bytes.len(), shadow.with_bits(unpack(bytes, bytes.len())));
    }

    pub fn read(&mut self, batch: &Batch, now: Now) {
        let (region, size) = (batch.window.region, self.job.program().scalar_size(now.instr));
        // An input that no kernel has written needs no shadow for each unit.
        if let (Instr::Load { dst, .. }, Some((origin, cells))) =
            (now.instr, self.memories.get(region))
            && cells.is_untouched()
        {
            let shadow = Shadow::Raw(*origin, 0);
            return dst.iter().for_each(|&dst| self.fill(dst, shadow, now));
        }
        self.each_scalar(batch, size, |this, [unit, lane, number, byte]| {
            let shadow = this.load(region, byte, size);
            match now.instr {
                Instr::Load { dst, .. } => this.set(dst[lane], unit, shadow),
                Instr::Matrix { op, .. } if let Some((fragment, tile)) = op.moved() => {
                    let at = this.job.program().fragments[fragment.0].element(tile, number);
                    this.fragment(fragment, unit)[at] = shadow;
                }
                _ => this.copied.push(shadow),
            }
        });
    }

    pub fn write(&mut self, batch: &Batch, bytes: &[u8], now: Now) {
        let size = self.job.program().scalar_size(now.instr);
        self.each_scalar(batch, size, |this, [unit, lane, number, byte]| {
            let shadow = match now.instr {
                Instr::Store { src, .. } => this.get(src[lane], unit),
                Instr::Matrix { op, .. } if let Some((fragment, tile)) = op.moved() => {
                    let at = this.job.program().fragments[fragment.0].element(tile, number);
                    this.fragment(fragment, unit)[at]
                }
                // An asynchronous copy fills the bytes past the end of its source with zeros.
                _ => this.copied.get(number).copied().unwrap_or(Shadow::Raw(Origin::Constant, 0)),
            };
            this.store((batch.window.region, byte), &bytes[number * size..][..size], shadow);
        });
    }

    pub fn atomic(
        &mut self,
        atomic: &Atomic,
        batch: &Batch,
        Change { old, new }: Change,
        now: Now,
    ) {
        let (Atomic { op, ty, .. }, region, size) = (atomic, batch.window.region, atomic.ty.size());
        self.each_scalar(batch, size, |this, [unit, lane, number, byte]| {
            let (read, bytes) = (this.load(region, byte, size), number * size..(number + 1) * size);
            let given = atomic.operands.get(lane).map_or(read, |&value| this.get(value, unit));
            let written = match *op {
                AtomicOp::Load => None,
                AtomicOp::CompareExchange => {
                    this.is_lost |=
                        !read.is_sound() || !this.get(atomic.compare[lane], unit).is_sound();
                    (old[bytes.clone()] != new[bytes.clone()]).then_some(given)
                }
                AtomicOp::Update(op) if ty.is_float() => {
                    let given = this.float(atomic.operands[lane], *ty, unit, now);
                    Some(shadow(this.combine(op, *ty, [this.stored_float(read, *ty), given])))
                }
                AtomicOp::Update(_) => Some(plain_if(read.is_sound() && given.is_sound())),
                AtomicOp::Store | AtomicOp::Exchange => Some(given),
            };
            atomic.dst.get(lane).into_iter().for_each(|&dst| this.set(dst, unit, read));
            atomic.exchanged.into_iter().for_each(|dst| this.set(dst, unit, Shadow::Plain));
            if let Some(written) = written {
                this.note_narrow_sums(written, batch.site);
                this.store((region, byte), &new[bytes], written);
            }
        });
    }
}
