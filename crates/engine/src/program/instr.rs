//! The instruction set. Each instruction acts on every active unit of a cube.
//!
//! Vectors are split into scalars, locals live in registers, and control flow is jumps. The code
//! keeps the order of the source, so the end of a branch or loop lies after all that is inside it.

use super::habit::Habit;
use super::ids::{ArrayId, FragmentId, MemoryId, SiteId, Val};
use super::liberty::Rule;
use super::operations::{AtomicOp, AxisList, Op, PlaneOp, Scope};
use super::product::Product;
use super::scalar::Scalar;

/// An element of a slice.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Index {
    /// In elements from the start of the memory, not of the slice.
    pub at: Val,
    /// The start and length of the slice.
    pub slice: Option<(Val, Val)>,
    /// If the slice was regrouped into wider vectors: its start in scalars, which CubeCL rounds
    /// down to a whole vector, and the scalars a vector.
    pub regrouped: Option<(Val, u32)>,
}

/// What [`Instr::Element`] gives for an index that is out of bounds. No memory or array reaches that far.
pub const OUTSIDE: u32 = u32::MAX;

/// An element of global or shared memory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Address {
    pub memory: MemoryId,
    pub index: Index,
    /// Bytes an element.
    pub element: usize,
    pub site: SiteId,
    /// The index counts bytes, and not elements. An access that is not aligned to its size is left out, as one out of bounds is.
    pub in_bytes: bool,
}

/// Orders one unit's accesses around its atomics. It waits for nobody.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fence {
    pub acquires: bool,
    pub releases: bool,
    /// If not, it gives order only within its cube.
    pub is_for_device: bool,
}

/// An operation on the matrix fragments of each plane.
#[derive(Debug, Clone, PartialEq)]
pub enum MatrixOp {
    Fill { to: FragmentId, value: Val },
    Load { to: FragmentId, tile: Tile },
    Store { from: FragmentId, tile: Tile },
    MultiplyAdd { a: FragmentId, b: FragmentId, c: FragmentId, to: FragmentId },
    Cast { from: FragmentId, to: FragmentId },
}

impl MatrixOp {
    /// The fragment that it loads or stores, and where.
    #[inline]
    pub fn moved(&self) -> Option<(FragmentId, &Tile)> {
        match self {
            Self::Load { to: fragment, tile } | Self::Store { from: fragment, tile } => {
                Some((*fragment, tile))
            }
            _ => None,
        }
    }

    /// Whether it needs every unit of a plane, and does nothing for a plane that lacks some.
    #[inline]
    pub fn is_collective(&self) -> bool {
        matches!(self, Self::Load { .. } | Self::Store { .. } | Self::MultiplyAdd { .. })
    }
}

/// A matrix in memory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tile {
    pub address: Address,
    /// In scalars, from one row to the next, or one column if `transposed`.
    pub stride: Val,
    pub transposed: bool,
}

/// One of a kernel's barrier objects, which count arrivals in phases.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BarrierRef {
    pub declaration: u32,
    pub index: Val,
    /// Each unit has its own.
    pub local: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BarrierOp {
    Init {
        arrivals: Val,
    },
    /// Sets the arrivals of a barrier that needs no `Init`, and keeps those so far.
    Open {
        arrivals: Val,
    },
    Arrive {
        count: Val,
        token: Val,
    },
    /// The phase also waits for this many bytes of counted copies.
    ExpectBytes {
        bytes: Val,
    },
    /// The unit's asynchronous copies so far complete with this phase. `counted` bytes are taken
    /// off those expected.
    Commit {
        counted: Option<Val>,
    },
    Wait {
        token: Val,
    },
    WaitParity {
        parity: Val,
    },
}

/// An asynchronous copy, which completes with a barrier's phase.
#[derive(Debug, Clone, PartialEq)]
pub struct Copy {
    pub from: Address,
    pub to: Address,
    pub bytes: Val,
    /// Zeros follow the copied bytes up to this size, to which both ends must be aligned.
    pub block: Option<usize>,
    /// The units ask for one copy together.
    pub cooperative: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Atomic {
    pub op: AtomicOp,
    pub ty: Scalar,
    pub address: Address,
    pub operands: Vec<Val>,
    pub compare: Vec<Val>,
    pub dst: Vec<Val>,
    /// A compare-exchange with this result is weak: it may fail though the values are equal. It is true if it did not.
    pub exchanged: Option<Val>,
    /// An f32 that is subnormal counts as zero, before and after.
    pub flushes: bool,
    /// Preparing a program sets this.
    pub habit: Habit,
}

impl Atomic {
    /// `values` are its operands, what it compares with, and its results.
    pub fn new(op: AtomicOp, ty: Scalar, address: Address, values: [Vec<Val>; 3]) -> Self {
        let ([operands, compare, dst], (exchanged, habit)) = (values, Default::default());
        Self { op, ty, address, operands, compare, dst, exchanged, flushes: false, habit }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Instr {
    Move {
        dst: Val,
        src: Val,
    },
    /// Marks a local as not yet written.
    Undefine {
        dst: Val,
        site: SiteId,
    },
    /// A move, whose result is undefined where the condition holds.
    UndefineIf {
        dst: Val,
        src: Val,
        condition: Val,
        site: SiteId,
    },
    /// Unused arguments repeat the first. Preparing a program sets `wraps` where the result can
    /// become an address.
    Alu {
        op: Op,
        ty: Scalar,
        dst: Val,
        args: [Val; 3],
        site: SiteId,
        wraps: Option<Wraps>,
    },
    Cast {
        from: Scalar,
        to: Scalar,
        dst: Val,
        src: Val,
        site: SiteId,
        wraps: Option<Wraps>,
    },
    Select {
        dst: Val,
        condition: Val,
        yes: Val,
        no: Val,
    },
    /// An entry of a tensor's shape or strides.
    Metadata {
        dst: Val,
        tensor: usize,
        list: AxisList,
        axis: Val,
        site: SiteId,
    },

    /// One step into nested lists: `start + index * stride`, or [`OUTSIDE`] unless the index is under `len`.
    /// All units have one `len`.
    Element {
        dst: Val,
        start: Val,
        index: Index,
        len: Val,
        stride: u32,
        site: SiteId,
    },
    Load {
        ty: Scalar,
        dst: Vec<Val>,
        address: Address,
    },
    Store {
        ty: Scalar,
        src: Vec<Val>,
        address: Address,
    },
    LoadLocal {
        dst: Vec<Val>,
        array: ArrayId,
        index: Index,
        site: SiteId,
    },
    StoreLocal {
        src: Vec<Val>,
        array: ArrayId,
        index: Index,
        site: SiteId,
    },
    /// A declaration of shared memory that a loop runs again.
    Redeclare {
        memory: MemoryId,
    },
    Atomic(Box<Atomic>),
    Copy(Box<Copy>),

    /// Makes a group of each unit's asynchronous copies since its last.
    CommitCopies,
    /// Completes each unit's groups of copies, but for the latest few that are `pending`.
    AwaitCopies {
        pending: u32,
    },
    /// `members` is a mask of the lanes that must take part unless they have ended. With none, the active lanes do.
    Plane {
        op: PlaneOp,
        ty: Scalar,
        dst: Val,
        value: Val,
        lane: Val,
        members: Option<Val>,
        site: SiteId,
    },
    Matrix {
        op: Box<MatrixOp>,
        site: SiteId,
    },
    Product(Box<Product>),
    /// Only a plane's barrier has `members`.
    Sync {
        scope: Scope,
        members: Option<Val>,
        site: SiteId,
    },
    Fence(Fence),
    /// It is a fault for a unit whose condition is false.
    Require {
        rule: Rule,
        condition: Val,
        value: Val,
        site: SiteId,
    },
    Barrier {
        op: BarrierOp,
        barrier: BarrierRef,
        site: SiteId,
    },

    /// Units whose condition is false go to `otherwise`. A marked condition is a fault at `site`.
    /// A branch that only assigns locals has none, and marks those instead.
    Branch {
        condition: Val,
        otherwise: usize,
        site: Option<SiteId>,
    },
    Jump {
        target: usize,
    },
    /// The end of a loop's body. `polls` if the loop reads an atomic, and so may be waiting.
    Repeat {
        start: usize,
        polls: bool,
        site: SiteId,
    },
    Exit,
    Unreachable {
        site: SiteId,
    },
    /// `texts` are the strings that an argument can point to, by address.
    Print {
        format: String,
        args: Vec<(Scalar, Val)>,
        texts: Vec<(u64, String)>,
    },
}

/// How an instruction tracks wrapping.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Wraps {
    /// Which arguments come straight from the launch or the source. With its top bit set, such a
    /// value may be a negative offset in an unsigned type.
    pub given: [bool; 2],
    /// It is a product that grows with the sizes, and is widened to 64 bits on its way to an address.
    pub is_widened: bool,
    /// It passes on the wrapping of its arguments, but its own is no fault.
    pub only_passes: bool,
}

/// How an instruction uses a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    /// Read as part of an address.
    Index,
    Write,
}

impl Index {
    /// An element of a whole list.
    pub fn of(at: Val) -> Self {
        Self { at, slice: None, regrouped: None }
    }

    fn visit(&mut self, visit: &mut impl FnMut(&mut Val, Use)) {
        visit(&mut self.at, Use::Index);
        if let Some((start, len)) = &mut self.slice {
            visit(start, Use::Read);
            visit(len, Use::Read);
        }
        if let Some((start, _)) = &mut self.regrouped {
            visit(start, Use::Read);
        }
    }
}

impl Instr {
    /// Visits each value that the instruction names, reads before writes.
    pub fn visit(&mut self, mut visit: impl FnMut(&mut Val, Use)) {
        let visit = &mut visit;
        macro_rules! uses {
            ($role:ident: $($values:expr),*) => {{
                $(for value in $values { visit(value, Use::$role) })*
            }};
        }
        match self {
            Self::Move { dst, src }
            | Self::Cast { dst, src, .. }
            | Self::Metadata { dst, axis: src, .. } => {
                uses!(Read: [src]);
                uses!(Write: [dst]);
            }
            Self::Undefine { dst, .. } => uses!(Write: [dst]),
            Self::UndefineIf { dst, src, condition, .. } => {
                uses!(Read: [src, condition]);
                uses!(Write: [dst]);
            }
            Self::Plane { dst, value, lane, members, .. } => {
                uses!(Read: [value, lane], members.as_mut().into_iter());
                uses!(Write: [dst]);
            }
            Self::Sync { members, .. } => uses!(Read: members.as_mut().into_iter()),
            Self::Require { condition, value, .. } => uses!(Read: [condition, value]),
            Self::Alu { dst, args, .. } => {
                uses!(Read: args);
                uses!(Write: [dst]);
            }
            Self::Select { dst, condition, yes, no } => {
                uses!(Read: [condition, yes, no]);
                uses!(Write: [dst]);
            }
            Self::Element { dst, start, index, len, .. } => {
                index.visit(visit);
                uses!(Read: [start, len]);
                uses!(Write: [dst]);
            }
            Self::Load { dst, address: Address { index, .. }, .. }
            | Self::LoadLocal { dst, index, .. } => {
                index.visit(visit);
                uses!(Write: dst);
            }
            Self::Store { src, address: Address { index, .. }, .. }
            | Self::StoreLocal { src, index, .. } => {
                index.visit(visit);
                uses!(Read: src);
            }
            Self::Atomic(atomic) => {
                atomic.address.index.visit(visit);
                uses!(Read: &mut atomic.operands, &mut atomic.compare);
                uses!(Write: &mut atomic.dst, atomic.exchanged.as_mut().into_iter());
            }
            Self::Copy(copy) => {
                copy.from.index.visit(visit);
                copy.to.index.visit(visit);
                uses!(Read: [&mut copy.bytes]);
            }
            Self::Product(product) => {
                uses!(Read: &mut product.a, &mut product.b, &mut product.sums);
                uses!(Write: &mut product.dst);
            }
            Self::Matrix { op, .. } => match &mut **op {
                MatrixOp::Fill { value, .. } => uses!(Read: [value]),
                MatrixOp::Load { tile, .. } | MatrixOp::Store { tile, .. } => {
                    tile.address.index.visit(visit);
                    uses!(Read: [&mut tile.stride]);
                }
                MatrixOp::MultiplyAdd { .. } | MatrixOp::Cast { .. } => {}
            },
            Self::Barrier { op, barrier, .. } => {
                uses!(Read: [&mut barrier.index]);
                match op {
                    BarrierOp::Arrive { count, token } => {
                        uses!(Read: [count]);
                        uses!(Write: [token]);
                    }
                    BarrierOp::Commit { counted } => uses!(Read: counted.as_mut().into_iter()),
                    BarrierOp::Init { arrivals: value }
                    | BarrierOp::Open { arrivals: value }
                    | BarrierOp::ExpectBytes { bytes: value }
                    | BarrierOp::Wait { token: value }
                    | BarrierOp::WaitParity { parity: value } => uses!(Read: [value]),
                }
            }
            Self::Branch { condition, .. } => uses!(Read: [condition]),
            Self::Print { args, .. } => uses!(Read: args.iter_mut().map(|(_, value)| value)),
            Self::Redeclare { .. }
            | Self::Fence(_)
            | Self::CommitCopies
            | Self::AwaitCopies { .. }
            | Self::Jump { .. }
            | Self::Repeat { .. }
            | Self::Exit
            | Self::Unreachable { .. } => {}
        }
    }

    /// Where the instruction can jump to.
    #[inline]
    pub fn target(&mut self) -> Option<&mut usize> {
        match self {
            Self::Branch { otherwise: target, .. }
            | Self::Jump { target }
            | Self::Repeat { start: target, .. } => Some(target),
            _ => None,
        }
    }

    /// Where units can go from it, if it stands at `at`.
    #[inline]
    pub(crate) fn successors(&self, at: usize) -> [Option<usize>; 2] {
        match *self {
            Self::Branch { otherwise, .. } => [Some(at + 1), Some(otherwise)],
            Self::Jump { target } | Self::Repeat { start: target, .. } => [Some(target), None],
            Self::Exit | Self::Unreachable { .. } => [None; 2],
            _ => [Some(at + 1), None],
        }
    }

    /// The mask of the lanes that it waits for, if it names them.
    #[inline(always)]
    pub fn members(&self) -> Option<Val> {
        match *self {
            Self::Plane { members, .. } | Self::Sync { members, .. } => members,
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn is_cube_barrier(&self) -> bool {
        matches!(self, Self::Sync { scope, .. } if *scope != Scope::Plane)
    }

    /// The site that a finding about it points to. For a copy, that is its write.
    #[inline]
    pub fn site(&self) -> Option<SiteId> {
        match *self {
            Self::Undefine { site, .. }
            | Self::UndefineIf { site, .. }
            | Self::Alu { site, .. }
            | Self::Cast { site, .. }
            | Self::Metadata { site, .. }
            | Self::Element { site, .. }
            | Self::LoadLocal { site, .. }
            | Self::StoreLocal { site, .. }
            | Self::Plane { site, .. }
            | Self::Matrix { site, .. }
            | Self::Sync { site, .. }
            | Self::Require { site, .. }
            | Self::Barrier { site, .. }
            | Self::Repeat { site, .. }
            | Self::Unreachable { site } => Some(site),
            Self::Branch { site, .. } => site,
            Self::Product(ref product) => Some(product.site),
            _ => self.addresses().last().map(|address| address.site),
        }
    }

    /// Whether it does nothing but set its result, so that no finding is lost without it.
    #[inline(always)]
    pub fn is_pure(&self) -> bool {
        matches!(
            self,
            Self::Move { .. }
                | Self::Undefine { .. }
                | Self::UndefineIf { .. }
                | Self::Alu { .. }
                | Self::Cast { .. }
                | Self::Select { .. }
                | Self::Metadata { .. }
        )
    }

    /// Its operands and its results.
    #[inline]
    pub fn values(&mut self) -> [Vec<Val>; 2] {
        let mut values = [Vec::new(), Vec::new()];
        self.visit(|value, role| values[usize::from(role == Use::Write)].push(*value));
        values
    }

    /// The elements of global or shared memory that it accesses.
    #[inline]
    pub(crate) fn addresses(&self) -> Vec<&Address> {
        match self {
            Self::Load { address, .. } | Self::Store { address, .. } => vec![address],
            Self::Atomic(atomic) => vec![&atomic.address],
            Self::Copy(copy) => vec![&copy.from, &copy.to],
            Self::Matrix { op, .. } => Vec::from_iter(op.moved().map(|(_, tile)| &tile.address)),
            _ => Vec::new(),
        }
    }

    /// The local array that it indexes at run time.
    #[inline]
    pub fn array(&self) -> Option<ArrayId> {
        match self {
            Self::LoadLocal { array, .. } | Self::StoreLocal { array, .. } => Some(*array),
            _ => None,
        }
    }
}
