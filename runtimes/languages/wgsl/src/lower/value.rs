//! What an expression of the IR becomes.

use std::rc::Rc;
use std::sync::Arc;

use ruda_test_engine::program::{ArrayId, ExprId, Layout, MemoryId, Scalar, Val};

/// One scalar of a value.
#[derive(Debug, Clone, Copy)]
pub(super) struct Lane {
    pub ty: Scalar,
    pub val: Val,
}

/// A scalar, vector, matrix, array or struct: all its scalars, in the order of memory.
pub(super) type Lanes = Rc<[Lane]>;

#[derive(Debug, Clone)]
pub(super) enum Value {
    Lanes(Lanes),
    Pointer(Pointer),
    /// A texture or a sampler, by its position among the shader's.
    Texture(usize),
    Sampler(usize),
}

/// A variable, or a value that is indexed at run time.
#[derive(Debug, Clone)]
pub(super) enum Root {
    Memory(MemoryId),
    Registers(ArrayId, Lanes),
}

/// A part of a variable.
#[derive(Debug, Clone)]
pub(super) struct Pointer {
    pub root: Root,
    /// The layout of the part.
    pub layout: Arc<Layout>,
    /// Where the part would start if every step's index were 0: in bytes for memory, and in scalars for registers.
    pub offset: usize,
    pub steps: Vec<Step>,
    /// If the part is a component of a vector in memory, the rest of that vector.
    pub siblings: Vec<Pointer>,
}

/// An index that is checked at run time.
#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    pub index: Val,
    pub len: Val,
    /// The distance between elements: in bytes for memory, and in scalars for registers.
    pub stride: usize,
    /// The text of the list, and of its element.
    pub list: ExprId,
    pub text: ExprId,
}

impl Pointer {
    pub fn to(root: Root, layout: Arc<Layout>) -> Self {
        Self { root, layout, offset: 0, steps: Vec::new(), siblings: Vec::new() }
    }
}

pub(super) fn values(lanes: &[Lane]) -> Vec<Val> {
    lanes.iter().map(|lane| lane.val).collect()
}
