//! Cooperative matrices. Each plane holds each fragment whole, in row-major order.
//!
//! Float products are summed in f32 in order of `k`, then rounded to the accumulator's type.

use multiversion::multiversion;

use super::access::{pack, unpack};
use super::alu;
use super::machine::Machine;
use super::store::sized;
use crate::checks::{Agent, Fault, Sink, Taint};
use crate::program::{Fragment, FragmentId, MatrixOp, Scalar, SiteId, TF32_DROPPED, Tile};

/// One plane's fragment. `marks` is empty if every element is sound.
#[derive(Debug, Clone, Default)]
pub(super) struct Elements {
    words: Vec<u32>,
    marks: Vec<Taint>,
}

impl Elements {
    fn mark(&self, at: usize) -> Taint {
        self.marks.get(at).copied().unwrap_or_default()
    }

    fn set_marks(&mut self, mark: impl Fn(usize) -> Taint) {
        self.marks = (0..self.words.len()).map(mark).collect();
        if !self.marks.iter().any(|mark| mark.is_some()) {
            self.marks.clear();
        }
    }

    fn cast(&self, from: Scalar, to: Scalar) -> Vec<u32> {
        let mut words = self.words.clone();
        match from {
            // Matrix units ignore the low bits of an f32 that was not rounded first.
            Scalar::TF32 if to == Scalar::F32 => {
                words.iter_mut().for_each(|word| *word &= !TF32_DROPPED)
            }
            _ if from == to => {}
            _ => alu::cast(from, to, &self.words, &mut words),
        }
        words
    }
}

/// `c += a × b`, on the bits of f32 or of i32.
#[multiversion(targets("x86_64+avx2+fma"))]
fn accumulate(is_float: bool, a: &[u32], b: &[u32], c: &mut [u32], k: usize) {
    let n = b.len() / k;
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

impl Machine<'_> {
    fn slot(&self, fragment: FragmentId, plane: usize) -> usize {
        plane * self.job.program.fragments.len() + fragment.0
    }

    pub(super) fn matrix(&mut self, op: &MatrixOp, site: SiteId) {
        let (size, shapes) = (self.job.profile.plane_size as usize, &self.job.program.fragments);
        let planes: Vec<Vec<u16>> = self.active.planes(size).map(<[u16]>::to_vec).collect();
        for units in planes {
            let (first, plane) = (usize::from(units[0]), usize::from(units[0]) / size);
            let is_collective = matches!(
                op,
                MatrixOp::Load { .. } | MatrixOp::Store { .. } | MatrixOp::MultiplyAdd { .. }
            );
            if is_collective && units.len() < size {
                self.fault(site, Agent::Unit(first), Fault::PartialPlane { active: units.len() });
                continue;
            }
            let (to, elements) = match *op {
                MatrixOp::Fill { to, value } => {
                    let mut filled = Elements {
                        words: vec![
                            self.registers.get(value, first) as u32;
                            shapes[to.0].rows * shapes[to.0].columns
                        ],
                        marks: Vec::new(),
                    };
                    if self.registers.taint(value, first).undefined().is_some() {
                        filled.set_marks(|_| self.registers.taint(value, first));
                    }
                    (to, filled)
                }
                MatrixOp::Load { to, ref tile } => (to, self.load_tile(shapes[to.0], tile, plane)),
                MatrixOp::MultiplyAdd { a, b, c, to } => (to, self.multiply_add([a, b, c], plane)),
                MatrixOp::Cast { from, to } => {
                    let source = &self.fragments[self.slot(from, plane)];
                    (
                        to,
                        Elements {
                            words: source.cast(shapes[from.0].ty, shapes[to.0].ty),
                            marks: source.marks.clone(),
                        },
                    )
                }
                MatrixOp::Store { from, ref tile } => {
                    self.store_tile(from, tile, plane);
                    continue;
                }
                MatrixOp::Get { from, at, dst } => {
                    let source = &self.fragments[self.slot(from, plane)];
                    for unit in units.into_iter().map(usize::from) {
                        let at = self.registers.get(at, unit) as usize;
                        self.registers.set(dst, unit, source.words[at].into());
                        self.registers.mark(dst, unit, source.mark(at));
                    }
                    continue;
                }
                MatrixOp::Set { to, at, value } => {
                    let mut target = self.fragments[self.slot(to, plane)].clone();
                    target.marks.resize(target.words.len(), Taint::NONE);
                    for unit in units.into_iter().map(usize::from) {
                        let at = self.registers.get(at, unit) as usize;
                        (target.words[at], target.marks[at]) = (
                            self.registers.get(value, unit) as u32,
                            self.registers.taint(value, unit).undefined(),
                        );
                    }
                    (to, target)
                }
            };
            self.steps += (elements.words.len() / size) as u64;
            let slot = self.slot(to, plane);
            self.fragments[slot] = elements;
        }
    }

    fn multiply_add(&mut self, operands: [FragmentId; 3], plane: usize) -> Elements {
        self.matrix_products += 1;
        let shapes = operands.map(|fragment| self.job.program.fragments[fragment.0]);
        let [a, b, c] = operands.map(|fragment| &self.fragments[self.slot(fragment, plane)]);
        let (ty, k, n) = (shapes[2].ty, shapes[0].columns, shapes[2].columns);
        let wide = ty.widened();
        let mut sums = Elements { words: c.cast(ty, wide), marks: Vec::new() };
        accumulate(
            ty.is_float(),
            &a.cast(shapes[0].ty, wide),
            &b.cast(shapes[1].ty, wide),
            &mut sums.words,
            k,
        );
        sums.words = sums.cast(wide, ty);
        if [a, b, c].iter().any(|operand| !operand.marks.is_empty()) {
            let worst = |operand: &Elements, first: usize, step: usize| {
                (0..k).map(|at| operand.mark(first + at * step)).max().unwrap_or_default()
            };
            let rows: Vec<Taint> = (0..shapes[2].rows).map(|row| worst(a, row * k, 1)).collect();
            let columns: Vec<Taint> = (0..n).map(|column| worst(b, column, n)).collect();
            sums.set_marks(|at| c.mark(at).max(rows[at / n]).max(columns[at % n]));
        }
        sums
    }

    /// Makes the batch of a tile's lines, and gives the element at each place along them.
    fn tile_batch(
        &mut self,
        shape: Fragment,
        tile: &Tile,
        plane: usize,
    ) -> Option<impl Fn(usize) -> usize + use<>> {
        let (agent, site, size) = (Agent::Plane(plane), tile.address.site, shape.ty.size());
        let first = self.order.unit_of(agent);
        let is_uniform = |value| {
            (first..first + self.job.profile.plane_size as usize)
                .all(|unit| self.registers.get(value, unit) == self.registers.get(value, first))
        };
        if !(is_uniform(tile.address.index.at) && is_uniform(tile.stride)) {
            self.fault(site, agent, Fault::UnevenPlane);
        }
        let (stride, taint) = (
            self.registers.get(tile.stride, first) * size as u64,
            self.registers.taint(tile.stride, first).undefined(),
        );
        if taint.is_some() {
            self.fault(
                site,
                agent,
                Fault::Marked {
                    taint,
                    sink: Sink::Address { index: self.registers.get(tile.address.index.at, first) },
                },
            );
            return None;
        }
        let alignment = (self.job.profile.matrix_alignment as usize).max(size);
        if !stride.is_multiple_of(alignment as u64) {
            self.fault(
                site,
                agent,
                Fault::MatrixStride { bytes: stride, needed: alignment as u64 },
            );
        }
        let Fragment { rows, columns, .. } = shape;
        let (lines, len) = if tile.transposed { (columns, rows) } else { (rows, columns) };
        // A slice gives a matrix its first element; the rest may lie past the slice's end.
        let mut address = tile.address;
        self.locate(&address, agent, size as u64, 1)?;
        address.index.slice = None;
        let start = self.locate(
            &address,
            agent,
            (lines as u64 - 1) * stride + (len * size) as u64,
            alignment,
        )?;
        self.begin_batch(Agent::Plane(0), site, len * size);
        self.batch.agents.resize(lines, plane as u16);
        self.batch.offsets.extend((0..lines).map(|line| start + line * stride as usize));
        let transposed = tile.transposed;
        Some(
            move |place: usize| {
                if transposed { place % rows * columns + place / rows } else { place }
            },
        )
    }

    fn load_tile(&mut self, shape: Fragment, tile: &Tile, plane: usize) -> Elements {
        let mut loaded = Elements { words: vec![0; shape.rows * shape.columns], marks: Vec::new() };
        let Some(element) = self.tile_batch(shape, tile, plane) else { return loaded };
        let size = shape.ty.size();
        self.read_batch(tile.address.memory, size);
        sized!(size => for (place, bytes) in self.staging.chunks_exact(size).enumerate() {
            loaded.words[element(place)] = unpack(bytes, size) as u32;
        }; 1 2 4);
        loaded.marks.resize(self.marks.len(), Taint::NONE);
        self.marks
            .iter()
            .enumerate()
            .for_each(|(place, &mark)| loaded.marks[element(place)] = mark);
        loaded
    }

    fn store_tile(&mut self, from: FragmentId, tile: &Tile, plane: usize) {
        let shape = self.job.program.fragments[from.0];
        let Some(element) = self.tile_batch(shape, tile, plane) else { return };
        let (source, size) = (&self.fragments[self.slot(from, plane)], shape.ty.size());
        self.staging.resize(source.words.len() * size, 0);
        sized!(size => for (place, bytes) in self.staging.chunks_exact_mut(size).enumerate() {
            pack(bytes, size, source.words[element(place)].into());
        }; 1 2 4);
        self.marks.clear();
        self.marks.extend((0..source.marks.len()).map(|place| source.marks[element(place)]));
        self.write_batch(tile.address.memory, size);
    }
}
