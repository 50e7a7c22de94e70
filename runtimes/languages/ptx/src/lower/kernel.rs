//! What lowering starts from.

use std::collections::HashSet;

use crate::flat::{Flat, Opcode};
use crate::flow::{Graph, Order, Pointers, Usage};
use crate::plan::Plan;
use crate::signature::Signature;

/// A kernel, and all that has been worked out about it.
pub(super) struct Kernel<'a> {
    pub flat: Flat<'a>,
    pub graph: Graph,
    pub order: Order,
    pub usage: Usage,
    pub pointers: Pointers,
    /// Where each load stands that only gives a compare-and-swap its first guess.
    pub guesses: HashSet<usize>,
    pub plan: &'a Plan,
    pub signature: Signature,
    /// It is one of Thrust's or CUB's own. Those compute on padding that they never set, and then drop the result. So their own
    /// variables and shared memory start as zeros, while the user's memory and functors are checked as ever.
    pub is_nvidias: bool,
    /// Triton has compiled it.
    pub is_tritons: bool,
    /// Nothing can learn of its atomics' order, so they are taken to be relaxed. Triton's acquire and release unless told otherwise.
    pub is_relaxed: bool,
}

/// Whether a kernel uses any value that an atomic access gives.
pub(super) fn reads_atomics(flat: &Flat, usage: &Usage) -> bool {
    flat.code.iter().any(|instruction| {
        let is_ordered =
            ["acquire", "relaxed", "volatile"].iter().any(|word| instruction.has(word));
        let mut is_used = false;
        instruction.each_result(|register| is_used |= !usage.reads[register.0].is_empty());
        is_used && (instruction.opcode == Opcode::Atom || is_ordered)
    })
}
