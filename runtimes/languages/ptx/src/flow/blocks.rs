//! A kernel's basic blocks, and which of them dominate which.
//!
//! The dominators are found as by Cooper, Harvey and Kennedy ("A Simple, Fast Dominance Algorithm", 2001). With no irreducible flow, one pass is enough.

use std::ops::Range;

use super::Budget;
use crate::Result;
use crate::flat::{Flat, Guard, Opcode, Operand};

/// How a block ends.
#[derive(Debug, Clone, Copy)]
pub(crate) enum End {
    /// Its last instruction ends the thread or the launch.
    Stop,
    Go(usize),
    /// Its last instruction is a branch, which goes to the first block where its guard holds.
    Fork(Guard, [usize; 2]),
}

#[derive(Debug)]
pub(crate) struct Block {
    pub code: Range<usize>,
    pub end: End,
    /// The blocks that lead to it, other than by going around a loop, and those that do.
    pub earlier: Vec<usize>,
    pub latches: Vec<usize>,
    pub dominator: usize,
    /// Its number in a walk of the tree of dominators, and past those of all blocks that it dominates.
    reign: Range<usize>,
}

pub(crate) struct Graph {
    /// In the order of the code. The first is the entry.
    pub blocks: Vec<Block>,
    /// Those that a thread can reach, each before all that it leads to, loops aside.
    pub reached: Vec<usize>,
}

impl End {
    pub fn successors(&self) -> &[usize] {
        match self {
            Self::Stop => &[],
            Self::Go(next) => std::slice::from_ref(next),
            Self::Fork(_, both) => both,
        }
    }
}

fn split(flat: &Flat) -> Vec<Block> {
    let stops = |opcode| {
        matches!(
            opcode,
            Opcode::Exit | Opcode::Trap | Opcode::Brkpt | Opcode::Assert | Opcode::Recursion
        )
    };
    let target = |at: usize| match flat.code[at].operands[..] {
        [Operand::Label(label)] => Some(flat.labels[label.0]),
        _ => None,
    };
    let mut starts = vec![0];
    for (at, instruction) in flat.code.iter().enumerate() {
        starts.extend(target(at));
        starts.extend((target(at).is_some() || stops(instruction.opcode)).then_some(at + 1));
    }
    starts.sort_unstable();
    starts.dedup();
    let number_of = |at: usize| starts.partition_point(|&start| start < at);
    let block = |(number, pair): (usize, &[usize])| {
        let last = &flat.code[pair[1] - 1];
        // A compiler turns a branch around by putting a plain one after it.
        let next = || {
            target(pair[1])
                .filter(|_| flat.code[pair[1]].guard.is_none())
                .map_or(number + 1, number_of)
        };
        let end = match (target(pair[1] - 1).map(number_of), last.guard) {
            (Some(to), Some(guard)) if to != next() => End::Fork(guard, [to, next()]),
            (Some(to), _) => End::Go(to),
            (None, None) if stops(last.opcode) => End::Stop,
            (None, _) => End::Go(number + 1),
        };
        Block {
            code: pair[0]..pair[1],
            end,
            earlier: Vec::new(),
            latches: Vec::new(),
            dominator: 0,
            reign: 0..0,
        }
    };
    starts.windows(2).enumerate().map(block).collect()
}

impl Graph {
    pub fn new(flat: &Flat) -> Result<Self> {
        let mut blocks = split(flat);
        let (mut reached, mut is_seen, mut open) =
            (Vec::new(), vec![false; blocks.len()], vec![(0, 0)]);
        is_seen[0] = true;
        while let Some((block, tried)) = open.pop() {
            match blocks[block].end.successors().get(tried) {
                Some(&next) => {
                    open.push((block, tried + 1));
                    open.extend(
                        (!std::mem::replace(&mut is_seen[next], true)).then_some((next, 0)),
                    );
                }
                None => reached.push(block),
            }
        }
        reached.reverse();
        let mut rank = vec![0; blocks.len()];
        reached.iter().enumerate().for_each(|(at, &block)| rank[block] = at);
        let mut budget = Budget::new();
        for &block in &reached {
            let mut dominator = blocks[block].earlier.first().copied().unwrap_or(0);
            for mut other in blocks[block].earlier.clone().into_iter().rev() {
                while other != dominator {
                    budget.spend(1)?;
                    let later =
                        if rank[other] > rank[dominator] { &mut other } else { &mut dominator };
                    *later = blocks[*later].dominator;
                }
            }
            blocks[block].dominator = dominator;
            for &next in blocks[block].end.clone().successors() {
                let to = &mut blocks[next];
                if rank[next] > rank[block] { &mut to.earlier } else { &mut to.latches }
                    .push(block);
            }
        }
        let mut sizes = vec![1; blocks.len()];
        reached[1..].iter().rev().for_each(|&block| sizes[blocks[block].dominator] += sizes[block]);
        let mut free = vec![0; blocks.len()];
        for &block in &reached {
            let start = free[blocks[block].dominator];
            free[blocks[block].dominator] += sizes[block];
            (blocks[block].reign, free[block]) = (start..start + sizes[block], start + 1);
        }
        let graph = Self { blocks, reached };
        let is_irreducible = |&&block: &&usize| {
            graph.blocks[block].latches.iter().any(|&latch| !graph.dominates(block, latch))
        };
        match graph
            .reached
            .iter()
            .find(is_irreducible)
            .map(|&block| &flat.code[graph.blocks[block].code.start])
        {
            Some(first) => Err(flat.unsupported(
                first.span.start,
                first.frame,
                "a loop that is entered in its middle",
            )),
            None => Ok(graph),
        }
    }

    /// Whether every way to `later` leads through `block`, or they are one.
    pub fn dominates(&self, block: usize, later: usize) -> bool {
        self.blocks[block].reign.contains(&self.blocks[later].reign.start)
    }

    /// The positions of the instructions that a thread can reach, with their blocks.
    pub fn instructions(&self) -> impl Iterator<Item = (usize, usize)> {
        self.reached
            .iter()
            .flat_map(|&block| self.blocks[block].code.clone().map(move |at| (at, block)))
    }
}
