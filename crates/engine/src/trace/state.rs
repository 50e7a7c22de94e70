//! What a tracer keeps, and how it makes nodes.

use std::collections::HashSet;

use super::graph::{Cell, Graph, Kind, MAX_NODES, Node, NodeId};
use crate::event::Now;
use crate::job::Job;
use crate::program::{Role, Scalar, Val};

/// The registers of all units of one cube that can be followed.
const MAX_REGISTERS: usize = 1 << 22;

/// The cubes to follow, by linear position.
#[derive(Debug, Clone)]
pub enum Focus {
    All,
    Only(HashSet<u32>),
}

/// What is known of one running cube. It is empty unless the cube is followed.
#[derive(Default)]
pub(super) struct Cube {
    pub position: u32,
    /// By register and then unit.
    pub registers: Vec<Option<NodeId>>,
    /// By unit, the loaded values that have decided its branches.
    pub deciders: Vec<Option<NodeId>>,
    /// By unit, the latest result of the watched instruction.
    pub watched: Vec<Option<NodeId>>,
    /// By shared array.
    pub shared: Vec<(usize, Vec<Cell>)>,
    /// By plane and then fragment.
    pub fragments: Vec<Vec<Option<NodeId>>>,
}

pub struct Tracer<'a> {
    pub(super) job: &'a Job<'a>,
    focus: &'a Focus,
    pub(super) watched: Option<usize>,
    pub(super) graph: Graph,
    pub(super) cube: Cube,
    pub(super) aside: Vec<Cube>,
    /// By instruction, the type that it assigns, if it is part of an assignment.
    pub(super) assigns: Vec<Option<Scalar>>,
    /// By register, its position among the inputs.
    inputs: Vec<Option<u32>>,
    /// The instruction that is running.
    pub(super) at: usize,
    /// What an asynchronous copy has read.
    pub(super) copied: Vec<Option<NodeId>>,
}

impl<'a> Tracer<'a> {
    /// Each store notes the latest result of the `watched` instruction for its unit.
    #[inline]
    pub fn new(job: &'a Job<'a>, focus: &'a Focus, watched: Option<usize>) -> Self {
        let program = job.program();
        let mut assigns = vec![None; program.code.len()];
        for statement in &program.source.statements {
            if let Role::Assignment(ty) = statement.role {
                assigns[statement.code.clone()].fill(Some(ty));
            }
        }
        let mut inputs = vec![None; program.registers];
        (0..)
            .zip(&program.inputs)
            .for_each(|(at, (value, _))| inputs[value.low.0 as usize] = Some(at));
        let cells = job.regions().into_iter().take(job.allocations.len()).enumerate().map(
            |(number, region)| {
                let buffers = job
                    .buffers
                    .iter()
                    .zip(program.buffers())
                    .filter(|(window, _)| window.region == number);
                let size =
                    buffers.map(|(_, memory)| memory.scalar_size).fold(region.granule, usize::min);
                (size, vec![[0; 2]; if region.written { region.bytes.div_ceil(size) } else { 0 }])
            },
        );
        let is_cut = program.registers * program.units() > MAX_REGISTERS;
        let graph = Graph { cells: cells.collect(), is_cut, ..Graph::default() };
        Self {
            job,
            focus,
            watched,
            graph,
            cube: Cube::default(),
            aside: Vec::new(),
            assigns,
            inputs,
            at: 0,
            copied: Vec::new(),
        }
    }

    #[inline]
    pub fn finish(self) -> Graph {
        self.graph
    }

    #[inline]
    pub(super) fn is_following(&self) -> bool {
        !self.cube.deciders.is_empty() && !self.graph.is_cut
    }

    #[inline]
    pub(super) fn enter(&mut self, position: u32) {
        self.cube = Cube { position, ..Cube::default() };
        if self.graph.is_cut
            || matches!(self.focus, Focus::Only(cubes) if !cubes.contains(&position))
        {
            return;
        }
        let (program, cube) = (self.job.program(), &mut self.cube);
        let units = program.units();
        (cube.registers, cube.deciders, cube.watched) =
            (vec![None; program.registers * units], vec![None; units], vec![None; units]);
        let shared = program.memories[self.job.buffers.len()..].iter();
        cube.shared = shared
            .map(|memory| {
                (memory.scalar_size, vec![[0; 2]; memory.bytes.div_ceil(memory.scalar_size)])
            })
            .collect();
        cube.fragments = self.job.fragments().map(|shape| vec![None; shape.elements()]).collect();
    }

    /// A node of the running instruction. Past the limit there is none.
    #[inline]
    pub(super) fn add(
        &mut self,
        (kind, ty): (Kind, Option<Scalar>),
        unit: usize,
        given: &[Option<NodeId>],
        deciders: Option<NodeId>,
    ) -> Option<NodeId> {
        if self.graph.nodes.len() == MAX_NODES {
            self.graph.is_cut = true;
            return None;
        }
        let operands = std::array::from_fn(|at| given.get(at).copied().flatten());
        let is_loaded = matches!(kind, Kind::Loaded(_) | Kind::Unknown)
            || deciders.is_some()
            || operands.iter().any(|&operand| self.loaded(operand).is_some());
        let (at, cube, unit) = (self.at as u32, self.cube.position, unit as u16);
        self.graph.nodes.push(Node {
            kind,
            at,
            cube,
            unit,
            bits: None,
            ty,
            operands,
            deciders,
            is_loaded,
        });
        Some(NodeId::new(self.graph.nodes.len() - 1))
    }

    /// A node for the running instruction's operation on these operands, which nothing else decided.
    #[inline]
    pub(super) fn computed(
        &mut self,
        ty: Scalar,
        unit: usize,
        of: &[Option<NodeId>],
    ) -> Option<NodeId> {
        self.add((Kind::Computed, Some(ty)), unit, of, None)
    }

    /// A node, if it depends on memory.
    #[inline]
    pub(super) fn loaded(&self, id: Option<NodeId>) -> Option<NodeId> {
        id.filter(|&id| self.graph.node(id).is_loaded)
    }

    /// What stands for those of two nodes that depend on memory.
    #[inline]
    pub(super) fn both(&mut self, a: Option<NodeId>, b: Option<NodeId>) -> Option<NodeId> {
        match (self.loaded(a), self.loaded(b)) {
            (a @ Some(_), b @ Some(_)) if a != b => self.add((Kind::Both, None), 0, &[a, b], None),
            (a, b) => a.or(b),
        }
    }

    #[inline]
    pub(super) fn held(&mut self, value: Val, unit: usize) -> &mut Option<NodeId> {
        &mut self.cube.registers[value.low.0 as usize * self.cube.deciders.len() + unit]
    }

    /// The node of an operand, which now learns its bits, and its type if it has none.
    #[inline]
    pub(super) fn used(
        &mut self,
        now: Now,
        value: Val,
        ty: Option<Scalar>,
        unit: usize,
    ) -> Option<NodeId> {
        if self.held(value, unit).is_none() {
            *self.held(value, unit) =
                self.add((Kind::Given(self.inputs[value.low.0 as usize]), None), unit, &[], None);
        }
        let id = (*self.held(value, unit))?;
        let node = &mut self.graph.nodes[id.position()];
        (node.bits, node.ty) = (Some(now.registers.get(value, unit)), node.ty.or(ty));
        Some(id)
    }

    /// The same value under another `kind`. One constant serves every type, so its type is not passed on. Nor is that of
    /// bits which are assigned as another type.
    #[inline]
    pub(super) fn passed(
        &mut self,
        kind: Kind,
        unit: usize,
        value: Option<NodeId>,
        deciders: Option<NodeId>,
    ) -> Option<NodeId> {
        let Node { ty, bits, kind: from, .. } = *self.graph.node(value?);
        let ty = self.assigns[self.at].or(ty.filter(|_| !matches!(from, Kind::Given(_))));
        let id = self.add((kind, ty), unit, &[value], deciders)?;
        self.graph.nodes[id.position()].bits = bits;
        Some(id)
    }
}
