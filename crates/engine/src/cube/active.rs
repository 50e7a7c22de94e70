//! Who runs an instruction.

use std::ops::Range;

use super::mask::{MAX_UNITS, Mask};

/// Who makes an access.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    Unit(usize),
    /// A plane as a whole, in a matrix load or store. Which unit moves which element is unspecified.
    Plane(usize),
    /// An asynchronous copy that this unit started.
    Copy(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AgentKind {
    Unit,
    Plane,
    Copy,
}

impl AgentKind {
    #[inline(always)]
    pub fn numbered(self, number: u16) -> Agent {
        match self {
            Self::Unit => Agent::Unit(number.into()),
            Self::Plane => Agent::Plane(number.into()),
            Self::Copy => Agent::Copy(number.into()),
        }
    }
}

impl Agent {
    /// The unit whose registers and knowledge it acts on.
    #[inline(always)]
    pub fn unit(self, plane_size: usize) -> usize {
        match self {
            Self::Unit(unit) | Self::Copy(unit) => unit,
            Self::Plane(plane) => plane * plane_size,
        }
    }
}

/// Every unit in order, so that a range of them needs no list of its own.
static UNITS: [u16; MAX_UNITS] = {
    let (mut units, mut unit) = ([0; MAX_UNITS], 0);
    while unit < MAX_UNITS {
        units[unit] = unit as u16;
        unit += 1;
    }
    units
};

/// The units that are running, in each of the forms that instructions need.
#[derive(Debug, Default)]
pub struct Active {
    pub mask: Mask,
    /// From the first to past the last.
    pub span: Range<usize>,
    /// Every unit in the span is active.
    pub dense: bool,
    /// Every other unit has ended.
    pub alone: bool,
    scattered: Vec<u16>,
}

impl Active {
    #[inline(always)]
    pub(crate) fn set(&mut self, mask: Mask) {
        (self.mask, self.span) = (mask, mask.span());
        self.dense = (Mask::range(self.span.clone()) - mask).is_empty();
        if !self.dense {
            self.scattered.clear();
            self.scattered.extend(mask.iter().map(|unit| unit as u16));
        }
    }

    #[inline(always)]
    pub(crate) fn set_range(&mut self, span: Range<usize>) {
        (self.mask, self.span, self.dense) = (Mask::range(span.clone()), span, true);
    }

    #[inline(always)]
    pub fn units(&self) -> &[u16] {
        if self.dense { &UNITS[self.span.clone()] } else { &self.scattered }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.units().iter().map(|&unit| usize::from(unit))
    }

    /// The unit in another lane of this one's plane, if there is one and it is active.
    #[inline]
    pub fn in_lane(&self, unit: usize, lane: i64, plane_size: usize) -> Option<usize> {
        let lane = usize::try_from(lane).ok().filter(|&lane| lane < plane_size)?;
        Some((unit & !(plane_size - 1)) + lane).filter(|&other| self.mask.contains(other))
    }

    /// The active units of each plane that has any.
    #[inline]
    pub fn planes(&self, plane_size: usize) -> impl Iterator<Item = &[u16]> {
        self.units().chunk_by(move |a, b| usize::from(a ^ b) < plane_size)
    }
}
