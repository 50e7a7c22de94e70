//! Everything that a launch is given.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::fault::FindingKind;
use crate::memory::{Allocation, PAGE, Strided, unpack};
use crate::prepare::Executable;
use crate::program::{
    AxisList, Fragment, FragmentId, Input, Liberty, MemoryId, Position, Program, Space,
};
use crate::schedule::CubeOrder;

/// What a launch depends on of the GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hardware {
    /// A power of two.
    pub plane_size: usize,
    /// Whether a cube barrier orders global memory as well as shared memory.
    pub cube_barrier_orders_global: bool,
    /// The same for a plane barrier.
    pub plane_barrier_orders_global: bool,
    /// Whether storage fences and atomics can order two cubes.
    pub orders_cubes: bool,
    /// The most alignment that a vector access needs, in bytes.
    pub vector_alignment: usize,
    /// The bytes to which a matrix's start and stride must be aligned.
    pub matrix_alignment: usize,
    /// The same for its start, if its lines are at least that long.
    pub matrix_start_alignment: usize,
    /// Reductions and scans are made of shuffles, so they need every lane that those read.
    pub shuffles_planes: bool,
    /// A plane barrier waits for every unit of the plane that has not ended.
    pub whole_plane_barriers: bool,
    /// The lanes of a plane cannot pass one of them that is still in a loop.
    pub planes_in_lockstep: bool,
    /// The rows of a cube over which a plane lies, where such tiles fit. It divides the plane's size.
    pub plane_height: usize,
}

/// What keeps a launch from running for ever.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The steps of one cube.
    pub steps: u64,
    pub cubes: u64,
    /// The bytes that a launch prints. The rest is dropped.
    pub printed: u64,
}

impl Limits {
    /// Enough for one cube to reduce 10⁸ elements, and ends an endless loop within seconds.
    pub const DEFAULT: Self = Self { steps: 50_000_000, cubes: 250_000_000, printed: 10_000_000 };
}

/// How to run and check a launch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// Unless it is 0, it reorders and interleaves cubes and planes, and lets atomic loads be stale.
    pub seed: u64,
    /// Cubes run last to first, each unit's first weak compare-exchange at a site fails, and no cube begins after this
    /// many steps. [`run`](crate::run) sets this for its second run of a launch.
    pub contrary: Option<u64>,
    pub limits: Limits,
    /// The faults that are not recorded. A checker whose faults are all allowed does not run.
    pub allow: Vec<FindingKind>,
    /// Two writes of one value race too.
    pub report_same_value_writes: bool,
    /// The sizes stand for far larger ones, so a 32-bit offset that grows with them is a fault.
    pub report_narrow_offsets: bool,
    pub threads: NonZeroUsize,
    /// It stops soon after its first fault, and so need not find the others.
    pub is_hasty: bool,
    /// Its outcome has the bytes that it touched, and what it printed, which then does not go to stdout.
    pub keeps_effects: bool,
}

impl Default for Options {
    /// Every check is on, everything goes in order, and all cores are used.
    fn default() -> Self {
        Self {
            seed: 0,
            contrary: None,
            limits: Limits::DEFAULT,
            allow: Vec::new(),
            report_same_value_writes: false,
            report_narrow_offsets: false,
            is_hasty: false,
            keeps_effects: false,
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
        }
    }
}

/// The bytes of a region that a memory covers.
#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub region: usize,
    pub start: usize,
    pub len: usize,
}

impl Window {
    /// Whether a byte lies in both.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        self.region == other.region
            && self.start.max(other.start) < (self.start + self.len).min(other.start + other.len)
    }
}

/// An allocation or a shared array, and how the kernel uses it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Region {
    pub space: Space,
    pub bytes: usize,
    /// A power of two that divides the size and place of every access.
    pub granule: usize,
    pub written: bool,
    /// It has an access that is not atomic.
    pub plain: bool,
    /// Each unit has bytes of its own, so nothing there can race.
    pub is_private: bool,
    pub starts_zeroed: bool,
}

/// A launch. It has at least one cube, of at most [`MAX_UNITS`](crate::cube::MAX_UNITS) units, and
/// every buffer, tensor and argument that its program names.
#[derive(Clone)]
pub struct Job<'a> {
    pub executable: &'a Executable,
    pub hardware: Hardware,
    pub options: Options,
    pub cube_count: [u32; 3],
    /// The bytes that [`Input::Argument`] reads.
    pub arguments: &'a [u8],
    /// The shape and strides of each tensor.
    pub tensors: Vec<[Vec<u64>; 2]>,
    /// Each allocation once, though several buffers may lie in it.
    pub allocations: Vec<&'a Allocation>,
    pub buffers: Vec<Window>,
    /// By buffer, the bytes of its window that it has, if it has gaps. The list may end early.
    pub views: Vec<Option<Strided>>,
}

#[inline]
fn unravel(linear: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    if linear < x.into() {
        return [linear as u32, 0, 0];
    }
    let (x, y) = (u64::from(x), u64::from(y));
    [linear % x, linear / x % y, linear / x / y].map(|coordinate| coordinate as u32)
}

impl<'a> Job<'a> {
    #[inline]
    pub fn program(&self) -> &'a Program {
        self.executable.program()
    }

    #[inline]
    pub(crate) fn allows(&self, kind: FindingKind) -> bool {
        self.options.allow.contains(&kind)
    }

    /// The limits that hold. Allowing their fault lifts those on steps and cubes.
    #[inline]
    pub(crate) fn limits(&self) -> Limits {
        match self.allows(FindingKind::StepLimit) {
            true => Limits { steps: u64::MAX, cubes: u64::MAX, ..self.options.limits },
            false => self.options.limits,
        }
    }

    /// The steps and faults after its first fault, at which a launch is stopped.
    #[inline]
    pub(crate) fn patience(&self) -> u64 {
        if self.options.is_hasty { 0 } else { self.limits().steps.max(Limits::DEFAULT.steps) }
    }

    #[inline]
    pub(crate) fn cube_order(&self) -> CubeOrder {
        if self.options.contrary.is_some() && self.may_wait_for_cubes() {
            return CubeOrder::backwards(self.cubes());
        }
        let needs_order =
            self.executable.waits_on_global && self.program().liberties.has(Liberty::OrderedCubes);
        let may_reorder = !self.allows(FindingKind::OrderDependence) && !needs_order;
        CubeOrder::new(if may_reorder { self.options.seed } else { 0 }, self.cubes())
    }

    /// Whether a cube could wait for another, and that would be a fault.
    #[inline]
    pub(crate) fn may_wait_for_cubes(&self) -> bool {
        self.executable.waits_on_global
            && self.cubes() > 1
            && !self.program().liberties.has(Liberty::OrderedCubes)
            && !self.allows(FindingKind::OrderDependence)
    }

    /// Whether a weak compare-exchange could go without a retry, and that would be a fault.
    #[inline]
    pub(crate) fn needs_retries(&self) -> bool {
        self.executable.has_weak_exchanges() && !self.allows(FindingKind::Undefined)
    }

    /// Whether planes run one by one. With no race and no atomic, their order changes nothing.
    #[inline]
    pub(crate) fn reorders_planes(&self) -> bool {
        self.options.seed != 0 && (self.executable.sees_order || self.allows(FindingKind::Race))
    }

    /// The position in its cube of the unit with this number. Numbers run plane by plane.
    #[inline]
    pub fn unit_position(&self, unit: usize) -> usize {
        let (Hardware { plane_size, plane_height: height, .. }, [x, y, _]) =
            (self.hardware, self.program().cube_dim.map(|extent| extent as usize));
        let width = plane_size / height;
        if height == 1 || !x.is_multiple_of(width) || !y.is_multiple_of(height) {
            return unit;
        }
        let (plane, lane, across) = (unit / plane_size, unit % plane_size, x / width);
        (plane / across * height + lane / width) * x + plane % across * width + lane % width
    }

    /// The fragments of a cube: those of its program, for each plane in turn.
    #[inline]
    pub(crate) fn fragments(&self) -> impl Iterator<Item = &'a Fragment> {
        let program = self.program();
        (0..program.units().div_ceil(self.hardware.plane_size)).flat_map(|_| &program.fragments)
    }

    /// Where a plane's fragment lies among [`Self::fragments`].
    #[inline]
    pub(crate) fn slot(&self, fragment: FragmentId, plane: usize) -> usize {
        plane * self.program().fragments.len() + fragment.0
    }

    /// The regions of memory: the allocations, then the shared arrays.
    #[inline]
    pub(crate) fn regions(&self) -> Vec<Region> {
        let mut regions = Vec::from_iter(self.allocations.iter().map(|allocation| Region {
            space: Space::Global,
            bytes: allocation.data.len(),
            granule: PAGE,
            ..Region::default()
        }));
        for (window, memory) in self.buffers.iter().zip(self.program().buffers()) {
            let region = &mut regions[window.region];
            region.granule = 1 << (region.granule | window.start | memory.granule).trailing_zeros();
            region.space = memory.space;
            region.written |= memory.written;
            region.plain |= memory.plain;
        }
        regions.extend(self.program().memories[self.buffers.len()..].iter().map(|memory| Region {
            space: Space::Shared,
            bytes: if memory.granule == 0 { 0 } else { memory.bytes },
            granule: memory.granule,
            written: memory.written,
            plain: memory.plain,
            is_private: memory.private.is_some(),
            starts_zeroed: memory.starts_zeroed,
        }));
        regions
    }

    /// By memory, where it lies among the regions.
    #[inline]
    pub(crate) fn windows(&self) -> Vec<Window> {
        let shared = self.regions().into_iter().enumerate().skip(self.allocations.len());
        let shared = shared.map(|(region, shared)| Window { region, start: 0, len: shared.bytes });
        self.buffers.iter().copied().chain(shared).collect()
    }

    /// An entry of a tensor's shape or strides.
    #[inline]
    pub(crate) fn metadata(&self, tensor: usize, list: AxisList, axis: usize) -> Option<u64> {
        let [shape, strides] = &self.tensors[tensor];
        match list {
            AxisList::Shape => shape.get(axis).copied(),
            AxisList::Stride => strides.get(axis).copied(),
            AxisList::PackedStride => Some(
                shape
                    .get(axis + 1..)?
                    .iter()
                    .fold(1, |stride: u64, &extent| stride.wrapping_mul(extent)),
            ),
        }
    }

    #[inline]
    pub fn cubes(&self) -> u64 {
        self.cube_count.iter().fold(1, |cubes: u64, &count| cubes.saturating_mul(count.into()))
    }

    #[inline]
    pub fn cube_position(&self, cube: u64) -> [u32; 3] {
        unravel(cube, self.cube_count)
    }

    /// The value of an input for one unit of one cube.
    #[inline]
    pub(crate) fn input(&self, input: Input, cube: u64, unit: usize) -> u64 {
        let (dim, plane_size, unit) =
            (self.program().cube_dim, self.hardware.plane_size as u64, unit as u64);
        let (position, axis) = match input {
            Input::Constant(bits) => return bits,
            Input::Argument { offset, size } => return unpack(&self.arguments[offset..], size),
            Input::Metadata { tensor, list, axis, .. } => {
                return self.metadata(tensor, list, axis).unwrap_or(0);
            }
            Input::Position(position, axis) => (position, axis),
        };
        let on = |linear: u64, extents| {
            axis.map_or(linear, |axis| unravel(linear, extents)[axis].into())
        };
        match position {
            Position::Unit => on(self.unit_position(unit as usize) as u64, dim),
            Position::Cube => on(cube, self.cube_count),
            Position::Absolute => {
                let units = axis.map_or(self.program().units() as u64, |axis| dim[axis].into());
                let within = on(self.unit_position(unit as usize) as u64, dim);
                on(cube, self.cube_count).wrapping_mul(units).wrapping_add(within)
            }
            Position::CubeCount => axis.map_or(self.cubes(), |axis| self.cube_count[axis].into()),
            Position::Plane => unit / plane_size,
            Position::Lane => unit % plane_size,
            Position::PlaneSize => plane_size,
            Position::PlaneCount => (self.program().units() as u64).div_ceil(plane_size),
        }
    }

    /// Whether a tensor's strides put this byte of its buffer after the end of a contiguous row.
    #[inline]
    pub(crate) fn is_row_padding(&self, memory: MemoryId, byte: usize) -> bool {
        let memory = &self.program().memories[memory.0];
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
