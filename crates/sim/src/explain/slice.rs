//! Finds all the values that one stored value was made from, through every launch.
//!
//! Each launch is traced, latest first. A load that the launch did not itself store becomes a *want*, which an earlier
//! launch may supply. The wants that are left at the end are reads of the test's inputs.

use std::collections::HashMap;

use ruda_test_engine::program::{Instr, Number, Program, Scalar};
use ruda_test_engine::trace::{Graph, Kind, MAX_NODES, Node, NodeId, Spot};

use super::recording::{Kept, Recording};
use crate::buffer::BufferId;
use crate::label::Label;

/// The most conditions that are searched for a comparison.
const SEARCHED: usize = 64;

/// How a value bears on the one that is explained, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bearing {
    None,
    /// The value is only used in an address or a condition.
    Decides,
    /// The value is an operand, directly or through others.
    IsPart,
}

/// The elements of one test tensor that a value depends on.
#[derive(Debug, Clone)]
pub struct Reads {
    /// The tensor's name.
    pub name: String,
    /// Each element's offset in memory, counted in elements, and whether it went into the value rather than only into an
    /// address or a condition. An element may be listed twice.
    pub places: Vec<(usize, bool)>,
    label: Label,
}

impl Reads {
    /// The tensor index of each element that went into the value.
    pub fn parts(&self) -> Vec<Vec<usize>> {
        let parts = self.places.iter().filter(|(_, is_part)| *is_part);
        parts.filter_map(|&(place, _)| self.label.index(place)).collect()
    }
}

/// One value of a slice, with the launch that made it. Its operands are earlier steps.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub launch: &'a Kept,
    pub node: Node,
}

impl<'a> Step<'a> {
    pub fn program(&self) -> &'a Program {
        &self.launch.kernel.program
    }

    pub fn instr(&self) -> &'a Instr {
        &self.program().code[self.node.at as usize]
    }

    pub fn number(&self) -> Option<Number> {
        Some(self.node.ty?.decode(self.node.bits?))
    }

    /// The positions of its operands among the steps.
    pub fn operands(&self) -> impl Iterator<Item = usize> + use<> {
        self.node.operands.into_iter().flatten().map(NodeId::position)
    }
}

#[derive(Default)]
pub(super) struct Slice<'a> {
    /// The steps that went into the value, in the order in which they ran. The last step is the store.
    pub steps: Vec<Step<'a>>,
    pub reads: Vec<Reads>,
    /// Whether `reads` lists everything in memory that the value depends on.
    pub is_whole: bool,
    /// The last comparison of loaded values before its store, with the bits of its operands.
    pub decision: Option<(Step<'a>, [u64; 2])>,
}

pub(super) enum Missing {
    NeverWritten,
    TooLarge,
    /// The traced store differs from the element that was asked about, in its bits or its size.
    Unsure,
}

/// A scalar in global memory, whose store is sought.
struct Want {
    id: BufferId,
    spot: Spot,
    bits: Option<u64>,
    bearing: Bearing,
    /// The load that read the scalar: its launch's position among those traced, and its node's position in that graph.
    reader: Option<(usize, usize)>,
}

/// Whether a node is an atomic load that saw an older value than the latest store wrote.
fn is_stale(graph: &Graph, node: &Node) -> bool {
    matches!((node.kind, node.operands[0]), (Kind::Loaded(_), Some(store)) if graph.node(store).bits != node.bits)
}

/// The last comparison of loaded values by which a store's unit chose its way, with the bits of its operands.
fn decision(program: &Program, graph: &Graph, store: &Node) -> Option<(Node, [u64; 2])> {
    let mut open = Vec::from_iter(store.deciders);
    for _ in 0..SEARCHED {
        let node = *graph.node(open.pop()?);
        match (node.kind, &program.code[node.at as usize]) {
            (Kind::Computed, Instr::Alu { op, .. })
                if op.is_test() && op.arity() == 2 && node.unit == store.unit =>
            {
                let [a, b] = [node.operands[0]?, node.operands[1]?].map(|id| graph.node(id).bits);
                return Some((node, [a?, b?]));
            }
            _ if node.kind == Kind::Both || node.ty == Some(Scalar::Bool) => open
                .extend(node.operands.into_iter().flatten().filter(|&id| graph.node(id).is_loaded)),
            _ => {}
        }
    }
    None
}

/// Gives a node at least this bearing.
fn raise(bearings: &mut [Bearing], id: NodeId, bearing: Bearing) {
    bearings[id.position()] = bearings[id.position()].max(bearing);
}

/// Spreads each bearing to the nodes that it comes from.
fn spread(graph: &Graph, bearings: &mut [Bearing]) {
    for (at, node) in graph.nodes.iter().enumerate().rev() {
        let own = bearings[at];
        let passed = if is_stale(graph, node) { own.min(Bearing::Decides) } else { own };
        node.operands.into_iter().flatten().for_each(|id| raise(bearings, id, passed));
        node.deciders.into_iter().for_each(|id| raise(bearings, id, own.min(Bearing::Decides)));
    }
}

impl<'a> Slice<'a> {
    /// The slice of the scalar at this place of an allocation, which holds these bits.
    pub fn of(
        recording: &'a Recording,
        id: BufferId,
        spot: Spot,
        bits: u64,
    ) -> Result<Self, Missing> {
        let mut wants =
            vec![Want { id, spot, bits: Some(bits), bearing: Bearing::IsPart, reader: None }];
        let (mut traced, mut links) = (Vec::<(&Kept, Graph, Vec<Bearing>)>::new(), HashMap::new());
        let (mut slice, mut nodes) = (Self { is_whole: !recording.has_gap, ..Self::default() }, 0);
        for launch in recording.launches.iter().rev() {
            let place = |want: &Want| Some((launch.stores_to(want.id)?, want.spot.byte as usize));
            let places = Vec::from_iter(wants.iter().filter_map(place));
            let Some(graph) = (!places.is_empty())
                .then(|| launch.follow(launch.kernel.literal(), &places, None))
                .flatten()
            else {
                continue;
            };
            nodes += graph.nodes.len();
            if graph.is_cut || nodes > MAX_NODES {
                return Err(Missing::TooLarge);
            }
            let mut bearings = vec![Bearing::None; graph.nodes.len()];
            for want in std::mem::take(&mut wants) {
                let Some((region, (_, store))) = place(&want)
                    .and_then(|(region, byte)| Some((region, graph.writer(region, byte)?)))
                else {
                    wants.push(want);
                    continue;
                };
                let stored = Kind::Stored(Spot { region: region as u16, ..want.spot });
                let is_wanted = |node: &Node| (node.kind, node.bits) == (stored, want.bits);
                match (store.filter(|&store| is_wanted(graph.node(store))), want.reader) {
                    (Some(store), reader) => {
                        if reader.is_none() {
                            let found = decision(&launch.kernel.program, &graph, graph.node(store));
                            slice.decision =
                                found.map(|(node, bits)| (Step { launch, node }, bits));
                        }
                        raise(&mut bearings, store, want.bearing);
                        links.extend(
                            reader.map(|reader| (reader, (traced.len(), store.position()))),
                        );
                    }
                    (None, Some((launch, node))) => {
                        (traced[launch].1.nodes[node].kind, slice.is_whole) = (Kind::Unknown, false)
                    }
                    (None, None) => return Err(Missing::Unsure),
                }
            }
            graph.deciders.into_iter().for_each(|id| raise(&mut bearings, id, Bearing::Decides));
            spread(&graph, &mut bearings);
            for (at, (node, &bearing)) in graph.nodes.iter().zip(&bearings).enumerate() {
                match (node.kind, node.operands[0]) {
                    _ if bearing == Bearing::None => {}
                    (Kind::Loaded(spot), None) => {
                        let id = launch.held[usize::from(spot.region)].id;
                        let reader = Some((traced.len(), at));
                        wants.push(Want { id, spot, bits: node.bits, bearing, reader });
                    }
                    _ if is_stale(&graph, node) => slice.is_whole = false,
                    (Kind::Unknown, _) => slice.is_whole = false,
                    _ => {}
                }
            }
            traced.push((launch, graph, bearings));
        }
        for Want { spot, bearing, reader, .. } in wants {
            let missing = if recording.has_gap { Missing::TooLarge } else { Missing::NeverWritten };
            let (launch, _) = reader.ok_or(missing)?;
            slice.add_reads(traced[launch].0, spot, bearing == Bearing::IsPart);
        }
        slice.gather(&traced, &links);
        Ok(slice)
    }

    /// Records a read of a test tensor. Any other buffer may have been computed from a tensor on the host, so reading it
    /// makes the slice incomplete.
    fn add_reads(&mut self, launch: &Kept, Spot { region, size, byte }: Spot, is_part: bool) {
        let (label, byte) = (&launch.held[usize::from(region)].label, byte as usize);
        let (Some(name), Some(first), Some(last)) =
            (&label.name, label.place(byte), label.place(byte + usize::from(size) - 1))
        else {
            return self.is_whole = false;
        };
        let at = self.reads.iter().position(|reads| reads.name == *name).unwrap_or_else(|| {
            self.reads.push(Reads { name: name.clone(), places: Vec::new(), label: label.clone() });
            self.reads.len() - 1
        });
        self.reads[at].places.extend((first..=last).map(|place| (place, is_part)));
    }

    /// Puts the nodes that are part of the value in order, earliest launch first.
    fn gather(
        &mut self,
        traced: &[(&'a Kept, Graph, Vec<Bearing>)],
        links: &HashMap<(usize, usize), (usize, usize)>,
    ) {
        let bearings = traced.iter().flat_map(|(_, _, bearings)| bearings);
        self.steps.reserve_exact(bearings.filter(|&&bearing| bearing == Bearing::IsPart).count());
        let mut moved = vec![Vec::new(); traced.len()];
        for (number, &(launch, ref graph, ref bearings)) in traced.iter().enumerate().rev() {
            moved[number] = vec![None; bearings.len()];
            for (at, &node) in
                graph.nodes.iter().enumerate().filter(|&(at, _)| bearings[at] == Bearing::IsPart)
            {
                let operands = node.operands.map(|id| moved[number][id?.position()]);
                let mut node = Node { operands, deciders: None, ..node };
                if is_stale(graph, &graph.nodes[at]) {
                    node.operands[0] = None;
                } else if let Some(&(launch, store)) = links.get(&(number, at)) {
                    node.operands[0] = moved[launch][store];
                }
                moved[number][at] = Some(NodeId::new(self.steps.len()));
                self.steps.push(Step { launch, node });
            }
        }
    }
}
