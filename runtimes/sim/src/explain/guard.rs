//! The guard that kept an element from being written.
//!
//! No unit wrote it, so none is known to be its own. Each guard is therefore lifted in turn. If a unit then writes the
//! right value there, that guard turned it away.

use ruda_test_engine::event::Ways;
use ruda_test_engine::mutate::Mutation;
use ruda_test_engine::outline::reached;
use ruda_test_engine::program::{Instr, Op, Scalar};
use ruda_test_engine::trace::{Graph, Kind, NodeId};
use ruda_test_engine::{Executable, compute};

use super::recording::{Kept, Recording};
use super::slice::Step;
use super::words::number;

/// The guards that are lifted, each at the cost of a launch.
const TRIES: usize = 6;

/// The changes that let units past a guard before a store to this region, nearest first. Each comes with its statement.
fn liftings(launch: &Kept, region: usize) -> Vec<(&Mutation, usize)> {
    let program = &launch.kernel.program;
    let stores = |instr: &Instr| {
        let memory = match instr {
            Instr::Store { address, .. } => address.memory,
            Instr::Atomic(atomic) => atomic.address.memory,
            Instr::Matrix { op, .. } if let Some((_, tile)) = op.moved() => tile.address.memory,
            _ => return false,
        };
        launch.buffers.get(memory.0).is_some_and(|window| window.region == region)
    };
    let branches =
        (0..program.code.len()).filter(|&at| matches!(program.code[at], Instr::Branch { .. }));
    let branches = Vec::from_iter(branches.zip(launch.ways.iter().copied()));
    let was_reached = reached(program, launch.ways.iter().copied());
    let mut found = Vec::new();
    for mutation in launch.kernel.mutations().iter().filter(|each| was_reached[each.code[0]]) {
        let Some((statement, holds)) = mutation.admits else { continue };
        let start = program.source.statements[statement].code.start;
        let Ways { held, failed } = branches
            .iter()
            .find(|&&(at, _)| at == start)
            .map_or(Ways::default(), |&(_, ways)| ways);
        let Instr::Branch { otherwise, .. } = program.code[start] else { continue };
        let opened = if holds { start..otherwise } else { otherwise..program.code.len() };
        if let Some(distance) = program.code[opened]
            .iter()
            .position(stores)
            .filter(|_| if holds { failed } else { held })
        {
            found.push((distance, mutation, statement));
        }
    }
    found.sort_by_key(|&(distance, ..)| distance);
    found.into_iter().map(|(_, mutation, statement)| (mutation, statement)).collect()
}

/// The comparisons that a condition is made of, each with its operands and its truth.
fn comparisons(
    launch: &Kept,
    graph: &Graph,
    id: NodeId,
    found: &mut Vec<(String, bool)>,
) -> Option<()> {
    let node = graph.node(id);
    let (Kind::Computed, &Instr::Alu { op, ty, .. }) =
        (node.kind, Step { launch, node: *node }.instr())
    else {
        return None;
    };
    let symbol = match op {
        Op::Less => "<",
        Op::LessOrEqual => "<=",
        Op::Equal => "==",
        Op::NotEqual => "!=",
        Op::And | Op::Either if found.len() < 4 => {
            return Some(
                node.operands
                    .into_iter()
                    .flatten()
                    .for_each(|operand| _ = comparisons(launch, graph, operand, found)),
            );
        }
        _ => return None,
    };
    let [a, b] = [graph.node(node.operands[0]?).bits?, graph.node(node.operands[1]?).bits?];
    let [left, right] = [a, b].map(|bits| number(ty.decode(bits), ty));
    found.push((format!("{left} {symbol} {right}"), compute(op, ty, [a, b, a]) != 0));
    Some(())
}

/// Lines on the unit that would have written a value that `is_right` at this byte, and on the guard that it met.
pub(super) fn turned_away(
    recording: &Recording,
    id: usize,
    byte: usize,
    is_right: impl Fn(Scalar, u64) -> bool,
) -> Option<Vec<String>> {
    let launches =
        recording.launches.iter().rev().filter_map(|launch| Some((launch, launch.stores_to(id)?)));
    let tries = launches.flat_map(|(launch, region)| {
        liftings(launch, region).into_iter().map(move |lifting| (launch, region, lifting))
    });
    tries.take(TRIES).find_map(|(launch, region, (mutation, statement))| {
        let program = &launch.kernel.program;
        let statement = &program.source.statements[statement];
        let [operands, _] = program.code[statement.code.start].clone().values();
        let watched = program.code[..statement.code.start]
            .iter()
            .rposition(|instr| instr.clone().values()[1] == operands);
        let graph = launch.follow(
            &Executable::literal(mutation.apply(program)?),
            &[(region, byte)],
            watched,
        )?;
        let node = *graph.node(graph.writer(region, byte)?.1?);
        is_right(node.ty?, node.bits?).then_some(())?;

        let (mut found, holds) = (Vec::new(), mutation.admits?.1);
        node.operands[1].and_then(|condition| comparisons(launch, &graph, condition, &mut found));
        let reasons = Vec::from_iter(
            found
                .into_iter()
                .filter(|&(_, truth)| truth != holds)
                .map(|(text, truth)| format!("{text} is {truth}")),
        );
        let reasons = if reasons.is_empty() {
            String::new()
        } else {
            format!(", as {}", reasons.join(" and "))
        };
        let guard = program.source.line(statement.expr, &|place| launch.name(place));
        Some(vec![
            format!(
                "{} would have written it, but was turned away{reasons}:",
                Step { launch, node }.author()
            ),
            format!("    {guard}"),
        ])
    })
}
