//! The order in which blocks are lowered.
//!
//! The engine runs the threads at the lowest instruction first, and only the end of a loop may jump back. So each block follows all
//! that lead to it, and each loop's blocks stand together. Threads then meet again as early as they can. Otherwise the code keeps its order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Budget;
use super::blocks::Graph;
use crate::Result;

/// A place that a branch can lead to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Stop {
    Block(usize),
    /// The end of the loop that starts with this block.
    Repeat(usize),
}

pub(crate) struct Order {
    pub stops: Vec<Stop>,
    /// By block, its place among the stops.
    pub places: Vec<usize>,
}

/// By block, the first block of the innermost loop around it. A loop is not around its own first block.
fn loops(graph: &Graph) -> Result<Vec<Option<usize>>> {
    let (mut around, mut budget) = (vec![None; graph.blocks.len()], Budget::new());
    for &header in graph.reached.iter().rev() {
        let mut open = graph.blocks[header].latches.clone();
        while let Some(mut block) = open.pop() {
            while let Some(outer) = around[block] {
                budget.spend(1)?;
                block = outer;
            }
            if block != header {
                around[block] = Some(header);
                open.extend(&graph.blocks[block].earlier);
            }
        }
    }
    Ok(around)
}

impl Order {
    pub fn new(graph: &Graph) -> Result<Self> {
        let (around, count) = (loops(graph)?, graph.blocks.len());
        let mut unplaced = Vec::from_iter(graph.blocks.iter().map(|block| block.earlier.len()));
        // By loop, and last for what lies in none: the blocks that could come next.
        let mut ready = vec![BinaryHeap::new(); count + 1];
        ready[count].push(Reverse(0));
        let (mut open, mut order) =
            (Vec::new(), Self { stops: Vec::new(), places: vec![0; count] });
        loop {
            let Some(Reverse(block)) = ready[open.last().copied().unwrap_or(count)].pop() else {
                let Some(header) = open.pop() else { return Ok(order) };
                order.stops.push(Stop::Repeat(header));
                continue;
            };
            order.places[block] = order.stops.len();
            order.stops.push(Stop::Block(block));
            open.extend((!graph.blocks[block].latches.is_empty()).then_some(block));
            for &next in graph.blocks[block]
                .end
                .successors()
                .iter()
                .filter(|&&next| !graph.dominates(next, block))
            {
                unplaced[next] -= 1;
                if unplaced[next] == 0 {
                    ready[around[next].unwrap_or(count)].push(Reverse(next));
                }
            }
        }
    }

    /// Where a branch from one block to another leads.
    pub fn stop(&self, from: usize, to: usize) -> Stop {
        if self.places[to] > self.places[from] { Stop::Block(to) } else { Stop::Repeat(to) }
    }

    /// Whether a thread gets from one block to another with no jump.
    pub fn falls(&self, from: usize, to: usize) -> bool {
        self.stops.get(self.places[from] + 1) == Some(&self.stop(from, to))
    }
}
