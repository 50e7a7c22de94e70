//! A program, and what it declares.

use std::collections::HashMap;
use std::sync::Arc;

use strum::{Display, EnumString};

use super::hazard::Hazard;
use super::ids::{Place, SiteId, Val};
use super::instr::{Atomic, Instr, Tile, Use};
use super::layout::Layout;
use super::liberty::{Flavor, Liberties, Liberty};
use super::operations::{AxisList, Scope};
use super::scalar::Scalar;
use super::source::{BlockId, ExprId, Source};

/// The bits that name a site in a race stamp or a taint.
pub(crate) const SITE_BITS: u32 = 20;

/// Each unit's part of a private array starts at a multiple of the widest access.
const PRIVATE_ALIGNMENT: usize = 32;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Program {
    pub cube_dim: [u32; 3],
    pub code: Vec<Instr>,
    /// Registers that are set before the code runs, and never by it.
    pub inputs: Vec<(Val, Input)>,
    pub registers: usize,
    /// The buffer arguments by position, then the shared memories.
    pub memories: Vec<Memory>,
    pub arrays: Vec<Array>,
    pub fragments: Vec<Fragment>,
    pub sites: Vec<Site>,
    pub source: Arc<Source>,
    /// The text of each argument that the front end has named.
    pub names: Vec<(Input, ExprId)>,
    /// It has a fence, through which cubes may pass each other data.
    pub fences: bool,
    pub prints: bool,
    pub liberties: Liberties,
    /// The bits of each f32 constant that was written in a narrower type, with that type.
    pub narrow_constants: Vec<(u64, Scalar)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    Constant(u64),
    /// Bytes of the launch's scalars and buffer lengths.
    Argument {
        offset: usize,
        size: usize,
    },
    /// An entry of a tensor's shape or strides, or 0 if it has no such axis. Only preparing a
    /// program makes these.
    Metadata {
        tensor: usize,
        list: AxisList,
        axis: usize,
        site: SiteId,
    },
    /// A position on one axis, or the linear one.
    Position(Position, Option<usize>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Position {
    Unit,
    Cube,
    Absolute,
    CubeCount,
    Plane,
    Lane,
    /// The units of a whole plane, and the planes of a cube.
    PlaneSize,
    PlaneCount,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Space {
    #[default]
    Global,
    /// Global memory that holds a texture. It has a barrier of its own.
    Texture,
    Shared,
}

/// A buffer argument or a shared array, and how the kernel uses it.
#[derive(Debug, Clone, Default)]
pub struct Memory {
    pub space: Space,
    /// The name in the kernel's source, where the IR has it.
    pub name: Option<String>,
    /// The bytes of a shared array.
    pub bytes: usize,
    /// Where a shared array starts, from an address that is aligned for everything.
    pub address: usize,
    /// A shared array that is private: each unit has this many bytes of it to itself, and indexes only those.
    pub private: Option<usize>,
    /// Which tensor's shape and strides describe a buffer.
    pub tensor: Option<usize>,
    pub scalar_size: usize,
    /// Its type, where the front end has more than lists of vectors.
    pub layout: Option<Arc<Layout>>,
    /// A shared array holds zeros when its cube begins.
    pub starts_zeroed: bool,
    /// The declaration of a buffer that no other buffer may overlap.
    pub exclusive: Option<SiteId>,
    // The builder works out the rest from the code.
    /// A power of two that divides the size and place of every access. 0 if there is none.
    pub granule: usize,
    pub read: bool,
    pub written: bool,
    pub atomic: bool,
    /// It has an access that is not atomic.
    pub plain: bool,
    pub redeclared: bool,
}

impl Memory {
    /// The bytes from one unit's part of it to the next, which is 0 unless it is private.
    #[inline(always)]
    pub fn unit_stride(&self) -> usize {
        self.private.map_or(0, |bytes| bytes.next_multiple_of(PRIVATE_ALIGNMENT))
    }

    /// The byte that its units would name for this one of a shared array.
    pub fn own_byte(&self, byte: usize) -> usize {
        byte.checked_rem(self.unit_stride()).unwrap_or(byte)
    }
}

/// A local array or variable: one value for each of its scalars.
#[derive(Debug, Clone)]
pub struct Array {
    pub name: String,
    pub values: Vec<Val>,
}

/// A matrix that the units of a plane hold together.
#[derive(Debug, Clone, Copy)]
pub struct Fragment {
    pub ty: Scalar,
    pub rows: usize,
    pub columns: usize,
}

impl Fragment {
    #[inline(always)]
    pub(crate) fn elements(self) -> usize {
        self.rows * self.columns
    }

    /// The element that lies at this place along the lines of a tile.
    #[inline(always)]
    pub fn element(self, tile: &Tile, place: usize) -> usize {
        if tile.transposed { place % self.rows * self.columns + place / self.rows } else { place }
    }
}

/// An operation that a finding can point to.
#[derive(Debug, Clone)]
pub struct Site {
    pub action: Action,
    /// What it accesses, and the bytes (for an array, the scalars) of one element there.
    pub place: Option<(Place, usize)>,
    pub statement: ExprId,
    pub block: Option<BlockId>,
    /// The file and line, where the IR has them.
    pub location: Option<String>,
    pub reach: Reach,
    pub flavor: Flavor,
    /// The author did not write this load. A store to one component of a vector may rewrite the others, and so reads them.
    pub is_implied: bool,
}

/// What the index of a site counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The elements of its place, as the author does.
    Place,
    /// The elements of this list, which lies somewhere in its place.
    List(ExprId),
    /// The bytes of its place, as a pointer does. Messages turn those into elements of the site's size.
    Bytes,
    /// The texels of its place along this axis.
    Axis(&'static str),
    /// The scalars of its place. Any index of the author's has been through an [`Instr::Element`].
    Scalars,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    Declare,
    Shuffle,
    Metadata,
    /// It gives an undefined value.
    Undefined(Hazard),
    Other,
}

impl Action {
    #[inline]
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite)
    }

    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }
}

impl Program {
    #[inline]
    pub fn units(&self) -> usize {
        self.cube_dim.iter().fold(1, |units: usize, &extent| units.saturating_mul(extent as usize))
    }

    /// The bytes of each scalar that an instruction moves to or from memory.
    #[inline]
    pub fn scalar_size(&self, instr: &Instr) -> usize {
        match instr {
            Instr::Load { ty, .. } | Instr::Store { ty, .. } => ty.size(),
            Instr::Atomic(atomic) => atomic.ty.size(),
            Instr::Copy(copy) => {
                self.memories[copy.from.memory.0].scalar_size.min(copy.from.element)
            }
            Instr::Matrix { op, .. } => {
                op.moved().map_or(1, |(id, _)| self.fragments[id.0].ty.size())
            }
            _ => 1,
        }
    }

    /// Whether what it does can depend on the size of a plane.
    pub fn depends_on_planes(&self) -> bool {
        use Position::{Lane, Plane, PlaneCount, PlaneSize};
        let reads = |(_, input): &(Val, Input)| {
            matches!(input, Input::Position(Plane | Lane | PlaneSize | PlaneCount, _))
        };
        let acts = |instr: &Instr| {
            matches!(instr, Instr::Plane { .. } | Instr::Sync { scope: Scope::Plane, .. })
        };
        self.inputs.iter().any(reads) || self.code.iter().any(acts)
    }

    /// Whether an access out of bounds at this site is a fault only once its value is used.
    #[inline(always)]
    pub fn forgives(&self, site: SiteId) -> bool {
        self.liberties.has(Liberty::Robust) && self.sites[site.0].action == Action::Read
    }

    /// Its atomic instructions.
    #[inline]
    pub fn atomics(&self) -> impl Iterator<Item = &Atomic> {
        self.code.iter().filter_map(|instr| match instr {
            Instr::Atomic(atomic) => Some(&**atomic),
            _ => None,
        })
    }

    /// The bits of each input that is a constant.
    #[inline]
    pub(crate) fn constants(&self) -> HashMap<Val, u64> {
        let constant = |&(value, input): &(Val, Input)| {
            if let Input::Constant(bits) = input { Some((value, bits)) } else { None }
        };
        self.inputs.iter().filter_map(constant).collect()
    }

    /// By the low register of a value, the instructions that write it, in order.
    #[inline]
    pub(crate) fn writers(&self) -> Vec<Vec<usize>> {
        let mut writers = vec![Vec::new(); self.registers];
        for (at, instr) in self.code.iter().enumerate() {
            instr.clone().visit(|value, role| {
                writers[value.low.0 as usize].extend((role == Use::Write).then_some(at))
            });
        }
        writers
    }

    /// The position of each branch.
    #[inline]
    pub(crate) fn branches(&self) -> Vec<usize> {
        (0..self.code.len()).filter(|&at| matches!(self.code[at], Instr::Branch { .. })).collect()
    }

    /// The buffer arguments.
    #[inline]
    pub fn buffers(&self) -> impl Iterator<Item = &Memory> {
        self.memories.iter().take_while(|memory| memory.space != Space::Shared)
    }
}
