//! Everything that a launch is given.

use super::access::unpack;
use super::store::Snapshot;
use crate::program::{Input, MemoryId, Position, Program};
use crate::{Profile, Settings};

/// The bytes of a region that a memory covers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Window {
    pub region: usize,
    pub start: usize,
    pub len: usize,
}

pub(crate) struct Job<'a> {
    pub program: &'a Program,
    pub profile: &'a Profile,
    pub settings: &'a Settings,
    pub cube_count: [u32; 3],
    /// The scalars, buffer lengths, shapes and strides, as CubeCL packs them.
    pub arguments: &'a [u8],
    /// The shape and strides of each tensor.
    pub tensors: Vec<[Vec<u64>; 2]>,
    /// Each allocation once, though several buffers may lie in it.
    pub allocations: Vec<Snapshot<'a>>,
    pub buffers: Vec<Window>,
}

/// The shape and strides of each tensor among a launch's argument bytes.
pub(crate) fn read_tensors(program: &Program, arguments: &[u8]) -> Vec<[Vec<u64>; 2]> {
    let layout = program.metadata;
    let entry = |base: usize, at: usize| unpack(&arguments[base + at * layout.size..], layout.size);
    // All the shapes come first and then all the strides, so the first strides end the last shape.
    let start = |number: usize| entry(layout.starts, number) as usize;
    let tensor = |tensor: usize| {
        let rank = start(tensor + 1) - start(tensor);
        [tensor, layout.tensors + tensor]
            .map(|list| (0..rank).map(|axis| entry(layout.entries, start(list) + axis)).collect())
    };
    (0..layout.tensors).map(tensor).collect()
}

fn unravel(linear: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [linear % x, linear / x % y, linear / x / y].map(|coordinate| coordinate as u32)
}

impl Job<'_> {
    pub fn cubes(&self) -> u64 {
        self.cube_count.iter().fold(1, |cubes: u64, &count| cubes.saturating_mul(count.into()))
    }

    pub fn cube_position(&self, cube: u64) -> [u32; 3] {
        unravel(cube, self.cube_count)
    }

    /// The value of an input for one unit of one cube.
    pub(super) fn input(&self, input: Input, cube: u64, unit: usize) -> u64 {
        let (dim, plane_size, unit) =
            (self.program.cube_dim, u64::from(self.profile.plane_size), unit as u64);
        let (position, axis) = match input {
            Input::Constant(bits) => return bits,
            Input::Argument { offset, size } => return unpack(&self.arguments[offset..], size),
            Input::Position(position, axis) => (position, axis),
        };
        let on = |linear: u64, extents| {
            axis.map_or(linear, |axis| unravel(linear, extents)[axis].into())
        };
        match position {
            Position::Unit => on(unit, dim),
            Position::Cube => on(cube, self.cube_count),
            Position::Absolute => {
                let units = axis.map_or(self.program.units() as u64, |axis| dim[axis].into());
                on(cube, self.cube_count).wrapping_mul(units).wrapping_add(on(unit, dim))
            }
            Position::CubeCount => axis.map_or(self.cubes(), |axis| self.cube_count[axis].into()),
            Position::Plane => unit / plane_size,
            Position::Lane => unit % plane_size,
        }
    }

    /// Whether a tensor's strides put this byte of its buffer after the end of a contiguous row.
    pub(super) fn is_row_padding(&self, memory: MemoryId, byte: usize) -> bool {
        let memory = &self.program.memories[memory.0];
        let Some([shape, strides]) = memory.tensor.map(|tensor| &self.tensors[tensor]) else {
            return false;
        };
        let axes = || strides.iter().zip(shape);
        let Some(&row) = axes().filter(|&(&stride, _)| stride == 1).map(|(_, extent)| extent).max()
        else {
            return false;
        };
        let pitch = axes()
            .filter(|&(&stride, &extent)| stride > 1 && extent > 1)
            .map(|(&stride, _)| stride)
            .min();
        (byte / memory.scalar_size) as u64 % pitch.unwrap_or(u64::MAX) >= row
    }
}
