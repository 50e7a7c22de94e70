//! Shapes whose rank varies, and shapes that broadcast.
//!
//! Both are made of what a sweep has already. A group of axes is a dim for its rank and a dim for each axis
//! that it may have. An input that broadcasts has a variant that says how.

use std::any::Any;
use std::rc::Rc;

use super::{Params, Space, declare, position};

/// An input that broadcasts has about 2 to the power of its rank shapes.
pub(super) const MAX_BROADCAST_RANK: usize = 6;

/// What becomes of an axis of an input that broadcasts, most first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Extent {
    Whole,
    One,
    Missing,
}

pub(in crate::check) fn rank_name(group: &str) -> String {
    format!("{group}_rank")
}

pub(in crate::check) fn axis_name(group: &str, axis: usize) -> String {
    format!("{group}_{axis}")
}

fn variant_name(input: &str) -> String {
    format!("{input}_shape")
}

/// Each way to broadcast, with the text of a saved case: `n` for an axis that is whole, and `1`.
fn ways(rank: usize) -> Vec<(String, Rc<dyn Any>)> {
    let way = |missing: usize, ones: usize| {
        let extent = |axis: usize| match () {
            () if axis < missing => Extent::Missing,
            () if ones >> (axis - missing) & 1 == 1 => Extent::One,
            () => Extent::Whole,
        };
        let extents = Vec::from_iter((0..rank).map(extent));
        let text = String::from_iter(
            extents[missing..].iter().map(|&extent| if extent == Extent::One { '1' } else { 'n' }),
        );
        (if text.is_empty() { "scalar".into() } else { text }, Rc::new(extents) as Rc<dyn Any>)
    };
    (0..=rank)
        .flat_map(|missing| (0..1 << (rank - missing)).map(move |ones| way(missing, ones)))
        .collect()
}

pub(super) fn settle(space: &mut Space) {
    for (name, declared) in &mut space.operands {
        declared.operand.has_group =
            declared.operand.shape.iter().any(|name| position(&space.groups, name).is_some());
        let shape = &mut declared.operand.shape;
        let axes = |name: &String| match position(&space.groups, name) {
            Some(at) => (0..space.groups[at].1).map(|axis| axis_name(name, axis)).collect(),
            None => vec![name.clone()],
        };
        *shape = shape.iter().flat_map(axes).collect();
        if declared.operand.broadcasts && shape.len() <= MAX_BROADCAST_RANK {
            declare(&mut space.variants, &variant_name(name), ways(shape.len()));
        }
    }
}

impl Space<'_> {
    /// For a dim that is an axis of a group: the dim of its rank, and the least rank that has it.
    pub fn rank_of(&self, dim: usize) -> Option<(usize, usize)> {
        self.groups.iter().find_map(|(group, most)| {
            let axis = (0..*most).find(|&axis| axis_name(group, axis) == self.dims[dim].0)?;
            Some((position(&self.dims, &rank_name(group))?, axis + 1))
        })
    }

    /// Each dim with its size, but for the axes that no tensor has at these `sizes`.
    pub fn present(&self, sizes: &[usize]) -> Vec<(usize, usize)> {
        let is_present = |&(dim, _): &(usize, usize)| {
            self.rank_of(dim).is_none_or(|(rank, least)| sizes[rank] >= least)
        };
        sizes.iter().copied().enumerate().filter(is_present).collect()
    }

    /// The extent of each axis that each operand may have, or `None` where it lacks it in this case.
    pub fn extents(&self, params: &Params) -> Vec<Vec<Option<usize>>> {
        let absent = self.groups.iter().flat_map(|(group, most)| {
            (params.dim(&rank_name(group))..*most).map(|axis| axis_name(group, axis))
        });
        let (absent, shape) =
            (Vec::from_iter(absent), |at: usize| &self.operands[at].1.operand.shape);
        let ways = self.operands.iter().map(|(name, each)| match each.operand.broadcasts {
            true => params.variant::<Vec<Extent>>(&variant_name(name)),
            false => vec![Extent::Whole; each.operand.shape.len()],
        });
        let mut ways = Vec::from_iter(ways);
        // The inputs broadcast to the declared shape, so the last one with an axis keeps it if no other does.
        let inputs = (0..ways.len()).filter(|&at| !self.operands[at].1.is_output);
        let axes =
            Vec::from_iter(inputs.flat_map(|at| (0..shape(at).len()).map(move |axis| (at, axis))));
        for &(at, axis) in axes.iter().rev() {
            let sharing = axes
                .iter()
                .filter(|&&(other, its)| other != at && shape(other)[its] == shape(at)[axis]);
            if ways[at][axis] != Extent::Whole
                && sharing.map(|&(other, its)| ways[other][its] != Extent::Whole).min()
                    == Some(true)
            {
                ways[at][axis..]
                    .iter_mut()
                    .filter(|extent| **extent == Extent::Missing)
                    .for_each(|extent| *extent = Extent::One);
                ways[at][axis] = Extent::Whole;
            }
        }
        let extent = |(name, way): (&String, &Extent)| match way {
            _ if absent.contains(name) => None,
            Extent::Missing => None,
            Extent::One => Some(1),
            Extent::Whole => Some(name.parse().unwrap_or_else(|_| params.dim(name))),
        };
        ways.iter()
            .enumerate()
            .map(|(at, ways)| shape(at).iter().zip(ways).map(extent).collect())
            .collect()
    }
}

impl Params {
    /// The sizes of a group of [`axes`](crate::Check::axes).
    #[track_caller]
    pub fn axes(&self, name: &str) -> Vec<usize> {
        (0..self.dim(&rank_name(name))).map(|axis| self.dim(&axis_name(name, axis))).collect()
    }
}
