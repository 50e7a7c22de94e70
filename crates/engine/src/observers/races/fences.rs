//! Order between cubes: one publishes with a storage fence and then an atomic write; another reads
//! that atomic, and then passes a storage fence.
//!
//! What a cube has published through an atomic is one node in a graph, however often it does so. A
//! cube searches the graph only when it touches another's data, and never visits a node twice, so a
//! counter that every cube adds to costs each of them one node, not one entry for every other cube.
//!
//! Only the atomic values that this run read give order. A race that needs another value shows only under another seed.

use std::collections::HashMap;

/// What an atomic access does to its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Touch {
    Load,
    /// It acquires nothing, and whoever reads it learns nothing of the writes that it replaced.
    Store,
    Update,
}

struct Node {
    /// The accesses of the cube of this turn are published up to this time.
    turn: u64,
    until: u32,
    /// So is all that it had acquired: the list of its reads, and how many of them.
    acquired: (usize, usize),
    /// What the atomic held before.
    earlier: Option<usize>,
    /// The last cubes that read this node, and that searched it, by the times at which they began.
    read_by: u32,
    visited_by: u32,
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    /// For each cube that has any, the nodes that it has read through atomics.
    reads: Vec<Vec<usize>>,
    /// The latest node of each atomic, by region and byte.
    atomics: HashMap<(usize, usize), usize>,
}

#[derive(Default)]
pub(super) struct Fences {
    graph: Graph,
    cube: CubeView,
}

#[derive(Default)]
struct CubeView {
    turn: u64,
    start: u32,
    /// The nodes from this one on are its own, and no other cube has seen them.
    first_own: usize,
    list: Option<usize>,
    /// How many of its reads came before its last fence, and the time of that.
    acquired: usize,
    last_fence: Option<u32>,
    unvisited: Vec<usize>,
    seen_until: HashMap<u64, u32>,
}

impl Fences {
    #[inline]
    pub fn begin_cube(&mut self, turn: u64, start: u32) {
        let first_own = self.graph.nodes.len();
        self.cube = CubeView { turn, start, first_own, ..CubeView::default() };
    }

    /// Goes on with this cube, after another has run.
    #[inline]
    pub fn take_over(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.graph, &mut other.graph);
        self.cube.first_own = self.graph.nodes.len();
    }

    #[inline]
    pub fn fence(&mut self, now: u32) {
        let reads = self.cube.list.map_or(&[][..], |list| &self.graph.reads[list]);
        self.cube.unvisited.extend(&reads[self.cube.acquired..]);
        (self.cube.acquired, self.cube.last_fence) = (reads.len(), Some(now));
    }

    #[inline]
    pub fn atomic(&mut self, place: (usize, usize), touch: Touch) {
        let (Graph { nodes, reads, atomics }, view) = (&mut self.graph, &mut self.cube);
        let latest = atomics.get(&place).copied();
        let own = latest.filter(|&node| node >= view.first_own);
        let earlier =
            own.map_or(latest, |own| nodes[own].earlier).filter(|_| touch != Touch::Store);
        if let Some(node) = earlier.filter(|&node| nodes[node].read_by != view.start) {
            nodes[node].read_by = view.start;
            let list = *view.list.get_or_insert(reads.len());
            reads.resize_with(reads.len().max(list + 1), Vec::new);
            reads[list].push(node);
        }
        match (touch, view.last_fence) {
            (Touch::Load, _) | (Touch::Update, None) => {}
            (Touch::Store, None) => drop(atomics.remove(&place)),
            (_, Some(until)) => {
                let (turn, acquired) = (view.turn, (view.list.unwrap_or(0), view.acquired));
                let node = Node { turn, until, acquired, earlier, read_by: 0, visited_by: 0 };
                match own {
                    Some(own) => nodes[own] = node,
                    None => {
                        atomics.insert(place, nodes.len());
                        nodes.push(node);
                    }
                }
            }
        }
    }

    /// Whether this cube has acquired an access at `time` by the cube of that turn.
    #[inline]
    pub fn has_seen(&mut self, turn: u64, time: u32) -> bool {
        let (Graph { nodes, reads, .. }, view) = (&mut self.graph, &mut self.cube);
        while view.seen_until.get(&turn).is_none_or(|&until| until <= time) {
            let Some(node) = view.unvisited.pop().map(|node| &mut nodes[node]) else {
                return false;
            };
            if std::mem::replace(&mut node.visited_by, view.start) != view.start {
                let (list, len) = node.acquired;
                let acquired = reads.get(list).map_or(&[][..], |list| &list[..len]);
                view.unvisited.extend(node.earlier.iter().chain(acquired));
                let seen = view.seen_until.entry(node.turn).or_default();
                *seen = node.until.max(*seen);
            }
        }
        true
    }
}
