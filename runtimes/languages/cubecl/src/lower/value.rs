//! What a value of the IR becomes.

use ruda_test_engine::program::{ArrayId, ExprId, FragmentId, Index, MemoryId, Scalar, Val};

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
    /// The lane at position `at`. A scalar is repeated for every lane.
    pub fn lane(&self, at: usize) -> Val {
        self.lanes[at % self.lanes.len()]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Memory(MemoryId),
    Array(ArrayId),
    Fragment(FragmentId),
    Barrier { declaration: u32, local: bool },
}

/// A pointer to a list, or to one of its elements.
#[derive(Debug, Clone)]
pub(super) struct Pointer {
    pub target: Target,
    /// Until the pointer is indexed, `index.at` is 0, and the other fields describe the slice that the list was taken from.
    pub index: Index,
    /// The scalars that one step of `index.at` covers, once the pointer has been indexed.
    pub step: Option<usize>,
}

#[derive(Debug, Clone)]
pub(super) struct Slice {
    pub list: Pointer,
    pub start: Val,
    pub len: Val,
    /// The source text of the list, the start and the length.
    pub texts: [ExprId; 3],
}
