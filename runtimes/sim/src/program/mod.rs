//! A kernel in the simulator's own form. Nothing here, or downstream, knows CubeCL's IR.

mod allocate;
mod inject;
mod instr;
mod optimize;
mod scalar;
mod source;

pub(crate) use self::instr::*;
pub(crate) use self::scalar::{Number, Scalar, TF32_DROPPED};
pub(crate) use self::source::{BlockId, Expr, ExprId, Header, Source};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
        pub(crate) struct $name(pub usize);
    )*};
}

ids!(MemoryId, ArrayId, FragmentId, SiteId);

/// The bits that name a site in a race stamp or a taint.
pub(crate) const SITE_BITS: u32 = 20;

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub name: String,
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
    pub source: Source,
    pub metadata: MetadataLayout,
    pub shared_bytes: usize,
    /// It has a storage fence, through which cubes may pass each other data.
    pub fences: bool,
    pub prints: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Constant(u64),
    /// Bytes of the launch's scalars and buffer lengths.
    Argument {
        offset: usize,
        size: usize,
    },
    /// A position on one axis, or the linear one.
    Position(Position, Option<usize>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Position {
    Unit,
    Cube,
    Absolute,
    CubeCount,
    Plane,
    Lane,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Global,
    Shared,
}

/// A buffer argument or a shared array, and how the kernel uses it.
#[derive(Debug, Clone)]
pub(crate) struct Memory {
    pub space: Space,
    /// The name in the kernel's source, where the IR has it.
    pub name: Option<String>,
    /// The bytes of a shared array.
    pub bytes: usize,
    /// Which tensor's shape and strides describe a buffer.
    pub tensor: Option<usize>,
    pub scalar_size: usize,
    /// A power of two that divides the size and place of every access. 0 if there is none.
    pub granule: usize,
    pub read: bool,
    pub written: bool,
    pub atomic: bool,
    /// It has an access that is not atomic.
    pub plain: bool,
    pub redeclared: bool,
}

/// A local array or variable: one value for each of its scalars.
#[derive(Debug, Clone)]
pub(crate) struct Array {
    pub name: String,
    pub values: Vec<Val>,
}

/// A matrix that the units of a plane hold together.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fragment {
    pub ty: Scalar,
    pub rows: usize,
    pub columns: usize,
}

/// Where the shapes and strides lie among a launch's argument bytes.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct MetadataLayout {
    /// Bytes an entry.
    pub size: usize,
    pub tensors: usize,
    /// The byte of the table that says where each tensor's shape starts, then its strides.
    pub starts: usize,
    /// The byte from which those starts count.
    pub entries: usize,
}

/// Memory that a kernel can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Memory(MemoryId),
    Array(ArrayId),
}

/// An operation that a finding can point to.
#[derive(Debug, Clone)]
pub(crate) struct Site {
    pub action: Action,
    /// What it accesses, and the bytes (for an array, the scalars) of one element there.
    pub place: Option<(Place, usize)>,
    pub statement: ExprId,
    pub block: Option<BlockId>,
    /// The file and line, where the IR has them.
    pub location: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    Declare,
    Shuffle,
    Metadata,
    Other,
}

impl Action {
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite)
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }
}

impl Program {
    pub fn units(&self) -> usize {
        self.cube_dim.iter().fold(1, |units: usize, &extent| units.saturating_mul(extent as usize))
    }

    /// The buffer arguments.
    pub fn buffers(&self) -> impl Iterator<Item = &Memory> {
        self.memories.iter().take_while(|memory| memory.space == Space::Global)
    }

    /// Turns freshly lowered code, where each value has its own register, into its final form.
    pub fn finish(&mut self) {
        optimize::propagate_copies(self);
        optimize::remove_dead_code(self);
        optimize::track_wrapping(self);
        allocate::share_registers(self);
    }
}
