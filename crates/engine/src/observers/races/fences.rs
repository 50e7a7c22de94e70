//! Order between cubes: one publishes with a storage fence and then an atomic write; another reads
//! that atomic, and then passes a storage fence.
//!
//! What a cube has published through an atomic is one node in a graph, however often it does so. A
//! cube searches the graph only when it touches another's data, and never visits a node twice, so a
//! counter that every cube adds to costs each of them one node, not one entry for every other cube.
//!
//! A cube is known by the time at which it began.

use std::collections::HashMap;
use std::ops::Range;

/// What an atomic access does to its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Touch {
    Load,
    /// It acquires nothing, and whoever reads it learns nothing of the writes that it replaced.
    Store,
    Update,
}

struct Node {
    /// The accesses of this cube are published up to this time, with all that it had acquired.
    cube: u32,
    until: u32,
    acquired: Range<usize>,
    /// What the atomic held before.
    earlier: Option<usize>,
    /// The last cubes that read this node, and that searched it.
    read_by: u32,
    visited_by: u32,
}

#[derive(Default)]
pub(super) struct Fences {
    nodes: Vec<Node>,
    /// The nodes that cubes have read through atomics, one cube after another.
    read: Vec<usize>,
    /// The latest node of each atomic, by region and byte.
    atomics: HashMap<(usize, usize), usize>,
    cube: CubeView,
}

#[derive(Default)]
struct CubeView {
    start: u32,
    /// Those of its reads that came before its last fence, and the time of that.
    acquired: Range<usize>,
    last_fence: Option<u32>,
    unvisited: Vec<usize>,
    seen_until: HashMap<u32, u32>,
}

impl Fences {
    #[inline]
    pub fn begin_cube(&mut self, start: u32) {
        self.read.truncate(self.cube.acquired.end);
        let acquired = self.read.len()..self.read.len();
        self.cube = CubeView { start, acquired, ..CubeView::default() };
    }

    #[inline]
    pub fn fence(&mut self, now: u32) {
        self.cube.unvisited.extend(&self.read[self.cube.acquired.end..]);
        (self.cube.acquired.end, self.cube.last_fence) = (self.read.len(), Some(now));
    }

    #[inline]
    pub fn atomic(&mut self, place: (usize, usize), touch: Touch) {
        let (cube, latest) = (self.cube.start, self.atomics.get(&place).copied());
        let own = latest.filter(|&node| self.nodes[node].cube == cube);
        let earlier =
            own.map_or(latest, |own| self.nodes[own].earlier).filter(|_| touch != Touch::Store);
        if let Some(node) = earlier.filter(|&node| self.nodes[node].read_by != cube) {
            self.nodes[node].read_by = cube;
            self.read.push(node);
        }
        match (touch, self.cube.last_fence) {
            (Touch::Load, _) | (Touch::Update, None) => {}
            (Touch::Store, None) => drop(self.atomics.remove(&place)),
            (_, Some(until)) => {
                let acquired = self.cube.acquired.clone();
                let node = Node { cube, until, acquired, earlier, read_by: 0, visited_by: 0 };
                match own {
                    Some(own) => self.nodes[own] = node,
                    None => {
                        self.atomics.insert(place, self.nodes.len());
                        self.nodes.push(node);
                    }
                }
            }
        }
    }

    /// Whether this cube has acquired an access at `time` by another.
    #[inline]
    pub fn has_seen(&mut self, cube: u32, time: u32) -> bool {
        let view = &mut self.cube;
        while view.seen_until.get(&cube).is_none_or(|&until| until <= time) {
            let Some(node) = view.unvisited.pop().map(|node| &mut self.nodes[node]) else {
                return false;
            };
            if std::mem::replace(&mut node.visited_by, view.start) != view.start {
                view.unvisited.extend(node.earlier.iter().chain(&self.read[node.acquired.clone()]));
                let seen = view.seen_until.entry(node.cube).or_default();
                *seen = node.until.max(*seen);
            }
        }
        true
    }
}
