//! Order between cubes: one publishes with a fence and then an atomic write; another reads that atomic, and then passes a fence.
//!
//! What a cube has published through an atomic is one node in a graph, however often it does so. A
//! cube searches the graph only when it touches another's data, and never visits a node twice, so a
//! counter that every cube adds to costs each of them one node, not one entry for every other cube.
//!
//! Only the atomic values that this run read give order. A race that needs another value shows only under another seed.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::clock::Clock;

/// What an atomic access does to its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Touch {
    Load,
    /// It acquires nothing, and whoever reads it learns nothing of the writes that it replaced.
    Store,
    Update,
}

/// The accesses of one cube that its fences have released.
#[derive(Clone)]
pub(super) struct Published {
    /// Those of all its units up to this time, and those of single units up to their times in the clock.
    until: u32,
    later: Option<Arc<Clock>>,
    /// The time of the latest of those fences. What the cube had acquired by then is released too.
    fenced: u32,
}

impl Published {
    /// Where all `units` have passed one fence, the clock says no more than one time does, and is dropped.
    #[inline]
    pub fn new(until: u32, fenced: u32, later: Clock, units: usize) -> Self {
        match (0..units).all(|unit| later.get(unit) == fenced) {
            true => Self::all_before(fenced),
            false => Self { until, later: Some(Arc::new(later)), fenced },
        }
    }

    #[inline]
    pub fn all_before(time: u32) -> Self {
        Self { until: time, later: None, fenced: time }
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        match (&mut self.later, &other.later) {
            _ if other.until >= self.fenced => self.later = other.later.clone(),
            (Some(own), Some(more)) if !Arc::ptr_eq(own, more) => Arc::make_mut(own).join(more),
            (own @ None, more) => *own = more.clone(),
            _ => {}
        }
        (self.until, self.fenced) = (self.until.max(other.until), self.fenced.max(other.fenced));
    }

    #[inline]
    fn holds(&self, (entry, time): (usize, u32)) -> bool {
        time < self.until || self.later.as_ref().is_some_and(|clock| time < clock.get(entry))
    }
}

struct Node {
    /// The cube of this turn has published these accesses.
    turn: u64,
    published: Published,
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
    /// The time of each fence that acquired something, and how many of its reads came before that.
    acquired: Vec<(u32, usize)>,
    /// The nodes that it has acquired and not searched, each with the time at which it did, earliest first.
    unvisited: VecDeque<(u32, usize)>,
    /// By turn, what it has found of that cube's, with the time at which it acquired that.
    seen: HashMap<u64, Vec<(u32, Published)>>,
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

    /// Acquires what the cube's atomics have read so far.
    #[inline]
    pub fn acquire(&mut self, now: u32) {
        let reads = self.cube.list.map_or(&[][..], |list| &self.graph.reads[list]);
        let new = &reads[self.cube.acquired.last().map_or(0, |&(_, count)| count)..];
        self.cube.unvisited.extend(new.iter().map(|&node| (now, node)));
        self.cube.acquired.extend((!new.is_empty()).then_some((now, reads.len())));
    }

    /// `published` is what the access releases, if it writes.
    #[inline]
    pub fn atomic(&mut self, place: (usize, usize), touch: Touch, published: Option<Published>) {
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
        match (touch, published) {
            (Touch::Load, _) | (Touch::Update, None) => {}
            (Touch::Store, None) => drop(atomics.remove(&place)),
            (_, Some(mut published)) => {
                if let Some(own) = own.filter(|_| touch == Touch::Update) {
                    published.join(&nodes[own].published);
                }
                let fences = view.acquired.partition_point(|&(time, _)| time <= published.fenced);
                let count = view.acquired[..fences].last().map_or(0, |&(_, count)| count);
                let (turn, acquired) = (view.turn, (view.list.unwrap_or(0), count));
                let node = Node { turn, published, acquired, earlier, read_by: 0, visited_by: 0 };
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

    /// When this cube first acquired an access by the cube of that turn, if it has. The access is given by its entry in a clock, and its time.
    #[inline]
    pub fn acquired_at(&mut self, turn: u64, access: (usize, u32)) -> Option<u32> {
        let (Graph { nodes, reads, .. }, view) = (&mut self.graph, &mut self.cube);
        let mut known = view.seen.get(&turn).into_iter().flatten();
        let mut found = known.find(|(_, it)| it.holds(access)).map(|&(time, _)| time);
        while found.is_none() {
            let (time, node) = view.unvisited.pop_front()?;
            let node = &mut nodes[node];
            if std::mem::replace(&mut node.visited_by, view.start) == view.start {
                continue;
            }
            let (list, len) = node.acquired;
            let acquired = reads.get(list).map_or(&[][..], |list| &list[..len]);
            node.earlier
                .iter()
                .chain(acquired)
                .for_each(|&it| view.unvisited.push_front((time, it)));
            let seen = view.seen.entry(node.turn).or_default();
            match seen.last_mut().filter(|(last, _)| *last == time) {
                Some((_, known)) => known.join(&node.published),
                None => seen.push((time, node.published.clone())),
            }
            found = (node.turn == turn && node.published.holds(access)).then_some(time);
        }
        found
    }
}
