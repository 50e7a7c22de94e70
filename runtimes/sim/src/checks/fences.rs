//! Order between cubes: one publishes with `sync_storage` and then an atomic write; another reads
//! that atomic, and then calls `sync_storage`.
//!
//! What each atomic has been told is a node in a graph that only grows. A cube searches it only
//! when it touches another's data, and never visits a node twice, so a counter that every cube
//! adds to costs each of them one node, not one entry for every other cube.

use std::collections::{HashMap, HashSet};

struct Node {
    /// The accesses of the cube that began at the first time are published up to the second.
    published: Option<(u32, u32)>,
    parents: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Fences {
    nodes: Vec<Node>,
    /// The latest node of each atomic, by memory and byte.
    atomics: HashMap<(usize, usize), usize>,
    cube: CubeView,
}

#[derive(Default)]
struct CubeView {
    /// Nodes read through atomics since the last fence.
    pending: Vec<usize>,
    last_fence: Option<usize>,
    unvisited: Vec<usize>,
    visited: HashSet<usize>,
    seen_until: HashMap<u32, u32>,
}

impl Fences {
    pub(super) fn begin_cube(&mut self) {
        self.cube = CubeView::default();
    }

    fn add(&mut self, published: Option<(u32, u32)>, parents: Vec<usize>) -> usize {
        self.nodes.push(Node { published, parents });
        self.nodes.len() - 1
    }

    pub(super) fn fence(&mut self, cube_start: u32, now: u32) {
        let mut parents = std::mem::take(&mut self.cube.pending);
        self.cube.unvisited.extend(&parents);
        parents.extend(self.cube.last_fence);
        self.cube.last_fence = Some(self.add(Some((cube_start, now)), parents));
    }

    /// An atomic access to `place`.
    pub fn atomic(&mut self, place: (usize, usize), writes: bool) {
        let latest = self.atomics.get(&place).copied();
        if latest != self.cube.pending.last().copied() {
            self.cube.pending.extend(latest);
        }
        let Some(fence) = self.cube.last_fence.filter(|_| writes) else { return };
        if latest.is_none_or(|latest| self.nodes[latest].parents.last() != Some(&fence)) {
            let node = self.add(None, latest.into_iter().chain([fence]).collect());
            self.atomics.insert(place, node);
        }
    }

    /// Whether this cube has acquired an access at `time` by the cube that began at `cube_start`.
    pub(super) fn has_seen(&mut self, cube_start: u32, time: u32) -> bool {
        let view = &mut self.cube;
        while view.seen_until.get(&cube_start).is_none_or(|&until| until <= time) {
            let Some(node) = view.unvisited.pop() else { return false };
            if view.visited.insert(node) {
                view.unvisited.extend(&self.nodes[node].parents);
                if let Some((cube, until)) = self.nodes[node].published {
                    view.seen_until
                        .entry(cube)
                        .and_modify(|seen| *seen = until.max(*seen))
                        .or_insert(until);
                }
            }
        }
        true
    }
}
