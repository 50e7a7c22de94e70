//! Finds the guard that kept an element from being written.
//!
//! No unit wrote the element, so the trace cannot say which unit should have. Instead, each guard is lifted in turn and the
//! launch runs again. If a unit then writes the right value there, that guard turned the unit away. This misses an element
//! that two guards block together, and any guard past the first few.

use ruda_test_engine::Executable;
use ruda_test_engine::event::Ways;
use ruda_test_engine::language::Nouns;
use ruda_test_engine::mutate::Mutation;
use ruda_test_engine::outline::reached;
use ruda_test_engine::program::{Instr, Op, Scalar, SiteId};
use ruda_test_engine::trace::{Graph, NodeId};

use super::recording::{Kept, Recording};
use super::slice::Step;
use crate::buffer::BufferId;

/// The most guards that are lifted. Each costs a launch.
const TRIES: usize = 6;
/// The most stores that are shown when no lifted guard helps.
const STORES: usize = 3;
/// The most enclosing branches and loops that are shown around each store.
const HEADERS: usize = 2;

/// The site of an instruction that writes to this region.
fn store_to(launch: &Kept, region: usize, instr: &Instr) -> Option<SiteId> {
    let address = match instr {
        Instr::Store { address, .. } => address,
        Instr::Atomic(atomic) => &atomic.address,
        Instr::Matrix { op, .. } => &op.moved()?.1.address,
        _ => return None,
    };
    let writes = launch.kernel.program.sites[address.site.0].action.writes();
    (writes && launch.buffers.get(address.memory.0)?.region == region).then_some(address.site)
}

/// Lines that show the latest launch's stores to a buffer, for when no guard is known to be the cause.
pub(super) fn skipped_stores(recording: &Recording, id: BufferId) -> Vec<String> {
    let Some((launch, region)) = recording.storing_to(id).next() else {
        return vec!["no kernel that ran has a store to its tensor".into()];
    };
    let (job, kernel, program) =
        (launch.job(&launch.kernel.executable), &launch.kernel.name, &launch.kernel.program);
    let sites =
        program.code.iter().filter_map(|instr| store_to(launch, region, instr)).take(STORES);
    let stores = sites.flat_map(|site| {
        let site = &program.sites[site.0];
        let lines = program.source.nested(site.statement, site.block, &|place| launch.name(place));
        let outer = lines.len().saturating_sub(1 + HEADERS);
        lines.into_iter().skip(outer).map(move |line| format!("    {}", &line[2 * outer..]))
    });
    let Nouns { unit, cube, .. } = launch.kernel.dialect.nouns();
    let title = format!(
        "`{kernel}` ran {:?} {cube}s of {:?} {unit}s, and each skipped these stores or sent them elsewhere:",
        job.cube_count, program.cube_dim
    );
    [title].into_iter().chain(stores).collect()
}

/// The mutations that let units past a guard before a store to this region, each with the guard's statement. The guard
/// nearest to a store comes first.
fn liftings(launch: &Kept, region: usize) -> Vec<(&Mutation, usize)> {
    let program = &launch.kernel.program;
    let stores = |instr: &Instr| store_to(launch, region, instr).is_some();
    let branches =
        (0..program.code.len()).filter(|&at| matches!(program.code[at], Instr::Branch { .. }));
    let branches = Vec::from_iter(branches.zip(launch.ways.iter().copied()));
    let was_reached = reached(program, launch.ways.iter().copied());
    let mut found = Vec::new();
    for mutation in launch.kernel.mutations().iter().filter(|each| was_reached[each.code[0]]) {
        let Some((statement, holds)) = mutation.admits else { continue };
        let start = program.source.statements[statement].code.start;
        let ways = branches.iter().find(|&&(at, _)| at == start).map(|&(_, ways)| ways);
        let Ways { held, failed } = ways.unwrap_or_default();
        let Instr::Branch { otherwise, .. } = program.code[start] else { continue };
        let opened = if holds { start..otherwise } else { otherwise..program.code.len() };
        let turned_some_away = if holds { failed } else { held };
        if turned_some_away && let Some(distance) = program.code[opened].iter().position(stores) {
            found.push((distance, mutation, statement));
        }
    }
    found.sort_by_key(|&(distance, ..)| distance);
    found.into_iter().map(|(_, mutation, statement)| (mutation, statement)).collect()
}

/// Adds to `found` the text and the result of each comparison that a condition is made of.
fn comparisons(
    launch: &Kept,
    graph: &Graph,
    id: NodeId,
    found: &mut Vec<(String, bool)>,
) -> Option<()> {
    let step = Step { launch, node: *graph.node(id) };
    let [a, b] = [step.node.operands[0]?, step.node.operands[1]?];
    match step.instr() {
        Instr::Alu { op: Op::And | Op::Either, .. } if found.len() < 4 => {
            [a, b].into_iter().for_each(|operand| _ = comparisons(launch, graph, operand, found))
        }
        _ => found.push(step.comparison([graph.node(a).bits?, graph.node(b).bits?])?),
    }
    Some(())
}

/// Lines that name the unit which would have written a right value at this byte, and the guard that stopped it.
pub(super) fn blocking_guard(
    recording: &Recording,
    id: BufferId,
    byte: usize,
    is_right: impl Fn(Scalar, u64) -> bool,
) -> Option<Vec<String>> {
    let tries = recording.storing_to(id).flat_map(|(launch, region)| {
        liftings(launch, region).into_iter().map(move |lifting| (launch, region, lifting))
    });
    tries.take(TRIES).find_map(|(launch, region, (mutation, statement))| {
        let program = &launch.kernel.program;
        let statement = &program.source.statements[statement];
        let [operands, _] = program.code[statement.code.start].clone().values();
        let watched = program.code[..statement.code.start]
            .iter()
            .rposition(|instr| instr.clone().values()[1] == operands);
        let lifted = Executable::literal(mutation.apply(program)?);
        let graph = launch.follow(&lifted, &[(region, byte)], watched)?;
        let node = *graph.node(graph.writer(region, byte)?.1?);
        is_right(node.ty?, node.bits?).then_some(())?;

        let (mut found, holds) = (Vec::new(), mutation.admits?.1);
        node.operands[1].and_then(|condition| comparisons(launch, &graph, condition, &mut found));
        let mut line = format!(
            "{} would have written it, but was turned away",
            Step { launch, node }.author()
        );
        found.retain(|&(_, truth)| truth != holds);
        for (at, (text, truth)) in found.iter().enumerate() {
            line += &format!("{} {text} is {truth}", if at == 0 { ", as" } else { " and" });
        }
        let guard = program.source.line(statement.expr, &|place| launch.name(place));
        Some(vec![line + ":", format!("    {guard}")])
    })
}
