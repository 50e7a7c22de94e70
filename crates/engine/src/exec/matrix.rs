//! Cooperative matrices. Each plane holds each fragment whole, in row-major order.
//!
//! Float products are summed in f32 in order of `k`, then rounded to the accumulator's type.

use multiversion::multiversion;

use super::machine::Machine;
use crate::alu;
use crate::cube::AgentKind;
use crate::event::Observer;
use crate::memory::{pack, sized, unpack};
use crate::program::{Fragment, FragmentId, MatrixOp, Scalar, TF32_DROPPED, Tile};

#[inline]
fn cast(words: &[u32], from: Scalar, to: Scalar) -> Vec<u32> {
    let mut cast = words.to_vec();
    match from {
        // Matrix units ignore the low bits of an f32 that was not rounded first.
        Scalar::TF32 if to == Scalar::F32 => {
            cast.iter_mut().for_each(|word| *word &= !TF32_DROPPED)
        }
        _ if from == to => {}
        _ => alu::cast(from, to, words, &mut cast),
    }
    cast
}

/// `c += a × b`, on the bits of f32 or of i32.
#[inline]
#[multiversion(targets("x86_64+avx2+fma"))]
fn accumulate(is_float: bool, a: &[u32], b: &[u32], mut c: impl AsMut<[u32]>, k: usize) {
    let (c, n) = (c.as_mut(), b.len() / k);
    for (a_row, c_row) in a.chunks_exact(k).zip(c.chunks_exact_mut(n)) {
        for (&a, b_row) in a_row.iter().zip(b.chunks_exact(n)) {
            let pairs = c_row.iter_mut().zip(b_row);
            match is_float {
                true => pairs.for_each(|(c, &b)| {
                    *c = (f32::from_bits(*c) + f32::from_bits(a) * f32::from_bits(b)).to_bits()
                }),
                false => pairs.for_each(|(c, &b)| *c = c.wrapping_add(a.wrapping_mul(b))),
            }
        }
    }
}

impl<O: Observer> Machine<'_, O> {
    pub(super) fn matrix(&mut self, op: &MatrixOp) {
        let (size, shapes) = (self.job.hardware.plane_size, &self.program.fragments);
        let planes =
            self.active.planes(size).filter(|units| units.len() == size || !op.is_collective());
        for first in planes.map(|units| usize::from(units[0])).collect::<Vec<_>>() {
            let plane = first / size;
            let (to, words) = match *op {
                MatrixOp::Fill { to, value } => {
                    (to, vec![self.registers.get(value, first) as u32; shapes[to.0].elements()])
                }
                MatrixOp::Load { to, ref tile } => (to, self.load_tile(shapes[to.0], tile, plane)),
                MatrixOp::MultiplyAdd { a, b, c, to } => (to, self.multiply_add([a, b, c], plane)),
                MatrixOp::Cast { from, to } => {
                    (to, self.cast_fragment(from, plane, shapes[to.0].ty))
                }
                MatrixOp::Store { from, ref tile } => {
                    self.store_tile(from, tile, plane);
                    continue;
                }
            };
            self.steps += (words.len() / size) as u64;
            let slot = self.job.slot(to, plane);
            self.fragments[slot] = words;
        }
    }

    /// The elements of a plane's fragment, in another type.
    fn cast_fragment(&self, from: FragmentId, plane: usize, to: Scalar) -> Vec<u32> {
        cast(&self.fragments[self.job.slot(from, plane)], self.program.fragments[from.0].ty, to)
    }

    fn multiply_add(&mut self, operands: [FragmentId; 3], plane: usize) -> Vec<u32> {
        self.matrix_products += 1;
        let shapes = operands.map(|fragment| self.program.fragments[fragment.0]);
        let (ty, wide) = (shapes[2].ty, shapes[2].ty.widened());
        let [a, b, mut sums] = operands.map(|fragment| self.cast_fragment(fragment, plane, wide));
        accumulate(ty.is_float(), &a, &b, &mut sums, shapes[0].columns);
        cast(&sums, wide, ty)
    }

    /// Aims at a tile's lines, and gives the bytes of one.
    fn aim_at_tile(&mut self, shape: Fragment, tile: &Tile, plane: usize) -> Option<usize> {
        let (agent, size) = ((AgentKind::Plane, plane as u16), shape.ty.size());
        let stride =
            self.registers.get(tile.stride, plane * self.job.hardware.plane_size) * size as u64;
        let Fragment { rows, columns, .. } = shape;
        let (lines, len) =
            if tile.transposed { (columns, rows * size) } else { (rows, columns * size) };
        // A slice gives a matrix its first element; the rest may lie past the slice's end.
        let mut address = tile.address;
        self.locate(&address, agent, size as u64, false)?;
        address.index.slice = None;
        let start = self.locate(&address, agent, (lines as u64 - 1) * stride + len as u64, true)?;
        self.targets
            .list((0..lines).map(|line| (plane as u16, start + line * stride as usize)), len);
        self.staging.resize(lines * len, 0);
        self.charge(lines * len / 64);
        Some(len)
    }

    fn load_tile(&mut self, shape: Fragment, tile: &Tile, plane: usize) -> Vec<u32> {
        let (mut words, size) = (vec![0; shape.elements()], shape.ty.size());
        let Some(len) = self.aim_at_tile(shape, tile, plane) else { return words };
        self.read_staged(&tile.address, AgentKind::Plane, len);
        sized!(size => for (place, bytes) in self.staging.chunks_exact(size).enumerate() {
            words[shape.element(tile, place)] = unpack(bytes, size) as u32;
        }; 1 2 4);
        words
    }

    fn store_tile(&mut self, from: FragmentId, tile: &Tile, plane: usize) {
        let shape = self.program.fragments[from.0];
        let Some(len) = self.aim_at_tile(shape, tile, plane) else { return };
        let (words, size) = (&self.fragments[self.job.slot(from, plane)], shape.ty.size());
        sized!(size => for (place, bytes) in self.staging.chunks_exact_mut(size).enumerate() {
            pack(bytes, size, words[shape.element(tile, place)].into());
        }; 1 2 4);
        self.write_staged(&tile.address, AgentKind::Plane, len);
    }
}
