//! Which values of a program can depend on which others.
//!
//! It is one graph for the whole program, made before values share registers. A variable, a local array and a shared
//! array are each one node wherever they are used, so it finds more dependences than there are. It does not follow a
//! value through global memory.

use crate::program::{Address, Instr, Program, Space, Val};

/// A register, a memory, a local array or a branch.
#[derive(Debug, Clone, Copy)]
pub(super) struct Node(usize);

/// How one node depends on another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Through {
    /// It is computed from it.
    Data,
    /// That, or it is set under a branch on it.
    Control,
}

type Edges = Vec<Vec<(Node, Through)>>;

/// Some of the nodes.
pub(super) struct Nodes(Vec<bool>);

pub(super) struct Dependence {
    /// By node, those that depend on it directly, and those that it depends on directly.
    users: Edges,
    sources: Edges,
    /// By instruction, the innermost branch that decides whether it runs. For a branch, that is itself.
    deciders: Vec<Option<Node>>,
}

impl From<&Val> for Node {
    #[inline]
    fn from(value: &Val) -> Self {
        Self(value.low.0 as usize)
    }
}

impl Nodes {
    #[inline]
    pub fn has_any(&self, nodes: impl IntoIterator<Item = impl Into<Node>>) -> bool {
        nodes.into_iter().any(|node| self.0[node.into().0])
    }
}

impl Dependence {
    #[inline]
    pub fn new(program: &mut Program) -> Self {
        let Program { code, memories, arrays, registers, .. } = program;
        let (first_array, end) = (*registers + memories.len(), code.len());
        let edges = vec![Vec::new(); first_array + arrays.len()];
        let mut graph = Self { users: edges.clone(), sources: edges, deciders: Vec::new() };
        let shared = |address: &Address| {
            let is_shared = memories[address.memory.0].space == Space::Shared;
            is_shared.then_some(Node(*registers + address.memory.0))
        };
        let mut is_indexed = vec![false; arrays.len()];
        // The branches around the current instruction, each with the place where its units meet again.
        let mut open: Vec<(Node, usize)> = Vec::new();
        for (at, instr) in code.iter_mut().enumerate() {
            while open.pop_if(|(_, meeting)| *meeting <= at).is_some() {}
            let outer = open.last().map(|&(branch, _)| branch);
            let [mut inputs, mut outputs] =
                instr.values().map(|values| Vec::from_iter(values.iter().map(Node::from)));
            let (mut through, mut leaves_for) = (Through::Data, 0);
            match &*instr {
                Instr::Branch { otherwise, .. } => {
                    let branch = Node(graph.users.len());
                    graph.users.push(Vec::new());
                    graph.sources.push(Vec::new());
                    open.push((branch, *otherwise));
                    (outputs, through) = (vec![branch], Through::Control);
                }
                Instr::Jump { target } => leaves_for = *target,
                Instr::Exit => leaves_for = end,
                // This only passes on the marks of a branch's condition.
                Instr::Select { yes, no, .. } if yes == no => through = Through::Control,
                Instr::Load { address, .. } => inputs.extend(shared(address)),
                Instr::Store { address, .. } => outputs.extend(shared(address)),
                Instr::Atomic(atomic) => {
                    let (results, memory) = (outputs.clone(), shared(&atomic.address));
                    memory.into_iter().for_each(|memory| graph.link(&[memory], &results, through));
                    outputs.extend(memory.filter(|_| !atomic.operands.is_empty()));
                }
                Instr::LoadLocal { array, .. } => inputs.push(Node(first_array + array.0)),
                Instr::StoreLocal { array, .. } => outputs.push(Node(first_array + array.0)),
                _ => {}
            }
            instr.array().into_iter().for_each(|array| is_indexed[array.0] = true);
            open.iter_mut().last().into_iter().for_each(|(_, at)| *at = leaves_for.max(*at));
            graph.link(&inputs, &outputs, through);
            graph.link(outer.as_slice(), &outputs, Through::Control);
            graph.deciders.push(open.last().map(|&(branch, _)| branch));
        }
        for (number, array) in arrays.iter().enumerate().filter(|&(number, _)| is_indexed[number]) {
            let (whole, values) =
                ([Node(first_array + number)], Vec::from_iter(array.values.iter().map(Node::from)));
            graph.link(&whole, &values, Through::Data);
            graph.link(&values, &whole, Through::Data);
        }
        graph
    }

    #[inline]
    fn link(&mut self, from: &[Node], to: &[Node], through: Through) {
        for (&from, &to) in from.iter().flat_map(|from| to.iter().map(move |to| (from, to))) {
            self.users[from.0].push((to, through));
            self.sources[to.0].push((from, through));
        }
    }

    /// The innermost branch that decides whether the instruction at `at` runs, or where it goes.
    #[inline]
    pub fn decider(&self, at: usize) -> Option<Node> {
        self.deciders[at]
    }

    /// These nodes, and all that depend on them.
    #[inline]
    pub fn users_of(&self, nodes: Vec<Node>, through: Through) -> Nodes {
        closure(&self.users, nodes, through)
    }

    /// These nodes, and all that they depend on.
    #[inline]
    pub fn sources_of(&self, nodes: Vec<Node>, through: Through) -> Nodes {
        closure(&self.sources, nodes, through)
    }
}

#[inline]
fn closure(edges: &Edges, mut open: Vec<Node>, through: Through) -> Nodes {
    let mut found = vec![false; edges.len()];
    while let Some(Node(node)) = open.pop() {
        if !std::mem::replace(&mut found[node], true) {
            open.extend(edges[node].iter().filter(|edge| edge.1 <= through).map(|edge| edge.0));
        }
    }
    Nodes(found)
}
