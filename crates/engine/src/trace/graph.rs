//! The values of a launch, each with those that it was made from.

use std::num::NonZeroU32;

use crate::program::{Scalar, SiteId};

/// The nodes of one launch, which then take 56 MiB.
pub const MAX_NODES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(NonZeroU32);

impl NodeId {
    #[inline]
    pub fn new(position: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(position as u32))
    }

    #[inline]
    pub fn position(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// The bytes of one scalar in a region: an allocation, or after those a shared array.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spot {
    pub region: u16,
    pub size: u8,
    pub byte: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The input at this position among the program's, if it is one.
    Given(Option<u32>),
    /// The instruction's operation on its operands. For a plane or a matrix, one step of it.
    Computed,
    /// Its operand, as a select, a shuffle or an index chose it.
    Chosen,
    /// Its operand, as the new value of a variable.
    Assigned,
    /// Its operand is the store that it read. With none, it read what was there before the launch.
    Loaded(Spot),
    /// Its first operand is the value. The second is the latest result of the watched instruction.
    Stored(Spot),
    /// No value. It stands for its two operands.
    Both,
    /// A value whose origin was not followed.
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub struct Node {
    pub kind: Kind,
    /// Its instruction, and who ran it.
    pub at: u32,
    pub cube: u32,
    pub unit: u16,
    /// These are known once the value has been used from a register, or has been in memory.
    pub bits: Option<u64>,
    pub ty: Option<Scalar>,
    /// Each is an earlier node.
    pub operands: [Option<NodeId>; 3],
    /// The loaded values that decided it without being part of it, as an address or a condition does.
    pub deciders: Option<NodeId>,
    /// It depends on a value in memory.
    pub is_loaded: bool,
}

const _: () = assert!(size_of::<Node>() <= 56);

/// The first access of a site that lay outside its list.
#[derive(Debug, Clone, Copy)]
pub struct Overrun {
    pub site: SiteId,
    pub index: NodeId,
}

/// The last write to a place: its cube counted from 1, and its node counted from 1. Each is 0 if there is none.
pub(super) type Cell = [u32; 2];

#[derive(Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// It was cut off at its limit, so only the writers are right.
    pub is_cut: bool,
    /// Where cubes share atomics: every loaded value that decided a branch.
    pub deciders: Option<NodeId>,
    pub overruns: Vec<Overrun>,
    /// By allocation, the bytes of a cell and the cells. One that is never written has none.
    pub(super) cells: Vec<(usize, Vec<Cell>)>,
}

impl Graph {
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.position()]
    }

    /// The cube that wrote a byte of an allocation last, with its store if that cube was followed.
    #[inline]
    pub fn writer(&self, region: usize, byte: usize) -> Option<(u32, Option<NodeId>)> {
        let (size, cells) = &self.cells[region];
        let [cube, node] = *cells.get(byte / size)?;
        Some((cube.checked_sub(1)?, NonZeroU32::new(node).map(NodeId)))
    }
}
