//! Which registers are variables, and which only name one value.

use super::Budget;
use super::blocks::Graph;
use crate::Result;
use crate::flat::{Flat, Reg};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// One instruction sets it, before every use.
    Value,
    Variable,
    /// A variable that a thread may read before it has set it.
    MayBeUnset,
}

/// Where each register is written and read. Each place is an instruction's position, with its block.
pub(crate) struct Usage {
    pub writes: Vec<Vec<(usize, usize)>>,
    pub reads: Vec<Vec<(usize, usize)>>,
    pub storage: Vec<Storage>,
}

impl Usage {
    pub fn new(flat: &Flat, graph: &Graph) -> Result<Self> {
        let (mut writes, mut reads) =
            (vec![Vec::new(); flat.registers.len()], vec![Vec::new(); flat.registers.len()]);
        for place @ (at, _) in graph.instructions() {
            flat.code[at].each_result(|register| writes[register.0].push(place));
            flat.code[at].each_source(|register| reads[register.0].push(place));
        }
        // By block: the last register that it was found to set, with where it first does; and the last that it was searched for.
        let (mut sets, mut searched) =
            (vec![(usize::MAX, 0); graph.blocks.len()], vec![usize::MAX; graph.blocks.len()]);
        let (mut storage, mut budget) = (Vec::new(), Budget::new());
        for (register, (writes, reads)) in writes.iter().zip(&reads).enumerate() {
            let mut certain = writes.iter().filter(|&&(at, _)| flat.code[at].guard.is_none());
            let precedes = |&(at, block): &(usize, usize)| {
                reads.iter().all(|&(read, other)| {
                    if other == block { at < read } else { graph.dominates(block, other) }
                })
            };
            if certain.clone().next().is_some_and(precedes) {
                storage.push(if writes.len() == 1 { Storage::Value } else { Storage::Variable });
                continue;
            }
            certain.by_ref().rev().for_each(|&(at, block)| sets[block] = (register, at));
            let is_open =
                |&&(at, block): &&(usize, usize)| sets[block].0 != register || sets[block].1 >= at;
            let (mut open, mut may_be_unset) =
                (Vec::from_iter(reads.iter().filter(is_open).map(|&(_, block)| block)), false);
            while let Some(block) = open.pop().filter(|_| !may_be_unset) {
                // A way from the entry that sets nothing need not go around a loop.
                if std::mem::replace(&mut searched[block], register) != register {
                    budget.spend(graph.blocks[block].earlier.len())?;
                    open.extend(
                        graph.blocks[block].earlier.iter().filter(|&&it| sets[it].0 != register),
                    );
                    may_be_unset = block == 0;
                }
            }
            storage.push(if may_be_unset { Storage::MayBeUnset } else { Storage::Variable });
        }
        Ok(Self { writes, reads, storage })
    }

    /// The instruction that sets a register, if it is a value.
    pub fn definition(&self, register: Reg) -> Option<usize> {
        (self.storage[register.0] == Storage::Value).then(|| self.writes[register.0][0].0)
    }
}
