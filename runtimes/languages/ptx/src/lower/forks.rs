//! Tells the branches that unrolling adds from the author's own.
//!
//! LLVM gives the tests around an unrolled loop the line of the first branch inside it. So where a line has branches in a loop, one
//! outside that loop is the author's only if it makes the same test. On a loop's own line, they count in steps that the line lacks.

use std::collections::{HashMap, HashSet};

use super::kernel::Kernel;
use super::places::Place;
use super::state::Lowerer;
use crate::flat::{Operand, Reg};
use crate::flow::{End, Stop};
use crate::syntax::Literal;

/// The tests of one line that are compared with.
const MAX_TESTS: usize = 64;

/// Whether a loop's test, or what it compares, is made with a constant that its line lacks.
fn is_counted_anew(kernel: &Kernel, predicate: Reg, place: &Place) -> bool {
    let writers = |register: Reg| {
        kernel.usage.writes[register.0].iter().take(MAX_TESTS).map(|&(at, _)| &kernel.flat.code[at])
    };
    let mut steps = Vec::from_iter(writers(predicate));
    steps.clone().iter().for_each(|test| test.each_source(|it| steps.extend(writers(it))));
    let mut operands = steps.iter().flat_map(|step| &step.operands);
    operands
        .any(|it| matches!(*it, Operand::Literal(Literal::Int(bits)) if place.lacks(bits as i64)))
}

impl Lowerer<'_> {
    /// The blocks that end in such a branch.
    pub fn unrolling_forks(&mut self) -> HashSet<usize> {
        let (kernel, mut depth, mut by_place) = (self.kernel, 0, HashMap::<_, Vec<_>>::new());
        let mut added = HashSet::new();
        for &stop in &kernel.order.stops {
            let Stop::Block(number) = stop else {
                depth -= 1;
                continue;
            };
            let block = &kernel.graph.blocks[number];
            depth += usize::from(!block.latches.is_empty());
            let End::Fork(guard, _) = block.end else { continue };
            let test = kernel.usage.definition(guard.predicate).map(|at| &kernel.flat.code[at]);
            let test = test.map(|it| {
                (it.ty(), it.operands.iter().find(|it| matches!(it, Operand::Literal(_))))
            });
            let place = self.places.of(&kernel.flat.code[block.code.end - 1], &mut self.program);
            let place = &self.places.all[place.0];
            if !place.is_a_loop() {
                by_place.entry(place.span.start).or_default().push((depth, test, number));
            } else if is_counted_anew(kernel, guard.predicate, place) {
                added.insert(number);
            }
        }
        for forks in by_place.into_values() {
            let deepest = forks.iter().map(|fork| fork.0).max().unwrap_or(0);
            let tests = Vec::from_iter(
                forks.iter().filter(|it| it.0 == deepest).map(|it| it.1).take(MAX_TESTS),
            );
            added.extend(
                forks.iter().filter(|it| it.0 < deepest && !tests.contains(&it.1)).map(|it| it.2),
            );
        }
        added
    }
}
