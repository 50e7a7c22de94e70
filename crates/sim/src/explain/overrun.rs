//! Where an index that was out of bounds came from.

use std::collections::HashSet;

use ruda_test_engine::fault::Witness;
use ruda_test_engine::program::{Instr, Program};
use ruda_test_engine::trace::{Focus, Kind};

use super::recording::Kept;
use super::slice::Step;
use crate::runs;

/// A launch of more steps than this is too slow to run again only to explain an index.
const MOST_STEPS: u64 = 2_000_000;

/// Whether a kernel loads any integer, of which an index could be made.
fn loads_integers(program: &Program) -> bool {
    program.code.iter().any(|instr| matches!(instr, Instr::Load { ty, .. } if ty.is_integer()))
}

/// The loads from buffers that the index of an access was computed from, with their values, such as `ids[3] = -100`.
pub(crate) fn loaded_index(
    program: &Program,
    steps: u64,
    launch: impl FnOnce() -> Option<Kept>,
    at: Witness,
) -> Option<String> {
    let launch = &(loads_integers(program) && steps <= MOST_STEPS).then(launch)??;
    let focus = Focus::Only([at.cube as u32].into());
    let graph = runs::trace(&launch.job(launch.kernel.literal()), &focus, None);
    let index = graph.overruns.iter().find(|overrun| overrun.site == at.site)?.index;
    let (mut open, mut seen, mut loads) = (vec![index], HashSet::new(), Vec::new());
    while let Some(id) = open.pop().filter(|_| loads.len() < 3) {
        let step = Step { launch, node: *graph.node(id) };
        match (step.node.kind, step.node.operands) {
            (Kind::Loaded(_), [None, ..]) => {
                loads.push(format!("{} = {}", step.name()?, step.value()?))
            }
            (_, operands) => {
                open.extend(operands.into_iter().flatten().filter(|&operand| seen.insert(operand)))
            }
        }
    }
    (!loads.is_empty()).then(|| loads.join(" and "))
}
