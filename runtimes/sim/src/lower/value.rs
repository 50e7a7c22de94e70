//! What a value of the IR becomes.

use crate::program::{ArrayId, ExprId, FragmentId, Index, MemoryId, Scalar, Val};

#[derive(Debug, Clone)]
pub(super) enum Lowered {
    Numbers(Numbers),
    Pointer(Pointer),
    Slice(Slice),
}

/// A scalar, a vector or a whole array.
#[derive(Debug, Clone)]
pub(super) struct Numbers {
    pub ty: Scalar,
    pub lanes: Vec<Val>,
}

impl Numbers {
    /// Lane `at`, where a scalar stands for every lane.
    pub fn lane(&self, at: usize) -> Val {
        self.lanes[at % self.lanes.len()]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Memory(MemoryId),
    Array(ArrayId),
    Fragment(FragmentId),
    Barrier {
        declaration: u32,
        local: bool,
    },
    /// A variable that holds a slice.
    Cell(usize),
}

/// A pointer to a list, or to one of its elements.
#[derive(Debug, Clone)]
pub(super) struct Pointer {
    pub target: Target,
    /// For a list, `at` is unused, and the rest describes the slice that it was taken from.
    pub index: Index,
    /// The scalars that one step of `index.at` covers, once the pointer has been indexed.
    pub step: Option<usize>,
    /// Where the target is one of several, known only at run time: the number of the one in use,
    /// and the choices.
    pub choice: Option<(Val, Vec<Target>)>,
}

#[derive(Debug, Clone)]
pub(super) struct Slice {
    pub list: Pointer,
    pub start: Val,
    pub len: Val,
    /// The source text of the list, the start and the length.
    pub texts: [ExprId; 3],
}

/// The registers of a variable that holds a slice.
#[derive(Debug, Clone)]
pub(super) struct Cell {
    pub target: Val,
    pub start: Val,
    pub len: Val,
}

impl Target {
    /// A number that tells targets apart at run time.
    pub fn number(self) -> Option<u64> {
        match self {
            Self::Memory(memory) => Some(2 * memory.0 as u64),
            Self::Array(array) => Some(2 * array.0 as u64 + 1),
            _ => None,
        }
    }
}
