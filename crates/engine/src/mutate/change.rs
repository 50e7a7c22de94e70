//! One change, to the code and to its text.

use crate::outline::Key;
use crate::program::{BlockId, ExprId, Input, Op, Scalar, Val};

/// The slip that a change stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Comparison,
    Operator,
    Constant,
    Stride,
    Axis,
    Guard,
    Barrier,
    Store,
    Iteration,
    Atomic,
    Accumulator,
}

#[derive(Debug, Clone)]
pub struct Mutation {
    pub key: Key,
    pub kind: Kind,
    /// The instructions that change, in order.
    pub code: Vec<usize>,
    /// If it lets units past a branch or a loop's end that turned them away: that one's statement, and
    /// what its condition now is for them.
    pub admits: Option<(usize, bool)>,
    pub(super) patch: Patch,
    pub(super) expr: ExprId,
    pub(super) block: Option<BlockId>,
    pub(super) rewrite: Rewrite,
}

/// What becomes of each instruction. Operands are counted as [`Instr::visit`](crate::program::Instr::visit) gives them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Patch {
    Op(Op),
    /// Its first two operands change places.
    Reversed,
    /// Its result is this operand.
    Operand(usize),
    /// This operand is an input.
    Input(usize, Scalar, Input),
    /// What it assigns is an input.
    Value(Scalar, Input),
    PackedStride,
    Dropped,
    /// An atomic is a load and a store.
    Plain,
    /// A loop's test is of its counter plus this step.
    Early(Val),
    /// What it assigns is first rounded from the one type to the other.
    Narrowed(Scalar, Scalar),
}

/// What becomes of the expression. Parts are counted as [`Expr::parts`](crate::program::Expr::parts) gives them.
#[derive(Debug, Clone)]
pub(super) enum Rewrite {
    /// It has another operator, or calls another function.
    Word(&'static str),
    /// It is this part.
    Only(usize),
    /// This part is other text.
    Part(usize, String),
    /// This part, or else the whole, has text before and after it.
    Around(Option<usize>, String, String),
    Dropped,
}
