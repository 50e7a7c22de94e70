//! What lowering starts from.

use std::collections::HashSet;

use crate::flat::Flat;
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
}
