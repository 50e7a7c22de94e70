//! Draws cases that cover choices, and pairs of choices.
//!
//! Each case is the best of a few random ones: that with the most choices, and then pairs of
//! choices, that no earlier case had. So every choice is tried before any pair is repeated on
//! purpose, as far as the budget goes.

use std::ops::Range;

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use ruda_test_cubecl_host as host;
use ruda_test_tensor::{Placement, Special, Values};

use super::fitting::{self, Fitting};
use super::line::PLACEMENTS;
use super::widths::{Aim, Width};
use super::{Case, Device, Exclusion};
use crate::check::declaration::{LayoutChoice, Space};

/// The random cases that each chosen one is the best of.
const RIVALS: usize = 8;
/// The draws in a row that constraints may reject before the sweep gives up.
const REJECTIONS: usize = 5000;
/// A product of dims past this is cut down, where the sizes allow: about an 80³ matmul.
const MAX_WORK: usize = 1 << 19;
/// The draws in which a case of given sizes is sought, and the first few of them in which the other
/// dims are searched for sizes that fit.
const PINNED_DRAWS: usize = 64;
const SEARCHED_DRAWS: usize = 2;
/// The choices of one axis whose pairs are told apart. Those of a longer axis share these places,
/// so that memory does not grow with the square of its length.
const PAIRED_CHOICES: usize = 256;

/// One choice on one axis.
#[derive(Clone, Copy)]
enum Pick {
    Device(usize),
    Dtype(usize),
    Dim(usize, usize),
    Layout(usize, LayoutChoice),
    /// For every operand that has no kinds of its own.
    Values(Values),
    /// Only this operand keeps those values; the others are uniform.
    Only(Option<usize>),
    OwnValues(usize, Values),
    Special(usize, Option<(Special, Placement)>),
    Scalar(usize, f64),
    Variant(usize, usize),
}

pub(super) struct Drawer<'a> {
    space: &'a Space<'a>,
    simplest: Case,
    devices: &'a [Device],
    picks: Vec<Pick>,
    /// Each axis as a range of `picks`. The dims come first.
    axes: Vec<Range<usize>>,
    fitting: Fitting,
    /// The picks that have been in no case, in order.
    untried: Vec<usize>,
    /// Each pick's row and column in `paired`.
    places: Vec<usize>,
    /// Whether each pair of picks has been in a case.
    paired: Vec<Vec<bool>>,
    random: ChaCha8Rng,
    /// The cases that have been drawn freely. Every second one has a single odd layout.
    drawn: usize,
}

fn axes(space: &Space, sizes: &[Vec<usize>], devices: usize) -> Vec<Vec<Pick>> {
    let dim = |(at, sizes): (usize, &Vec<usize>)| {
        // Launchers often have a path of their own for an axis of 1, so it comes up more often.
        let weighted =
            |size| std::iter::repeat_n(Pick::Dim(at, size), if size == 1 { 3 } else { 1 });
        sizes.iter().copied().flat_map(weighted).collect()
    };
    let mut axes: Vec<Vec<Pick>> = sizes.iter().enumerate().map(dim).collect();
    axes.push((0..devices).map(Pick::Device).collect());
    axes.push((0..space.dtypes.len()).map(Pick::Dtype).collect());
    axes.push(space.values.iter().copied().map(Pick::Values).collect());
    let swept: Vec<usize> =
        (0..space.operands.len()).filter(|&at| space.operands[at].1.is_swept()).collect();
    if swept.len() > 1 && space.values.contains(&Values::Uniform) {
        axes.push(
            swept.into_iter().flat_map(|at| [Pick::Only(None), Pick::Only(Some(at))]).collect(),
        );
    }
    for (at, (_, declared)) in space.operands.iter().enumerate() {
        let layouts = space.layouts_of(declared).into_iter();
        axes.push(layouts.map(|layout| Pick::Layout(at, layout)).collect());
        let own = declared.operand.values.iter().flatten();
        axes.push(own.map(|&values| Pick::OwnValues(at, values)).collect());
        let placed = |&special: &Special| PLACEMENTS.map(|(_, placement)| (special, placement));
        let specials = space.specials_of(declared).iter().flat_map(placed);
        // Half the cases stay finite.
        let specials = specials.flat_map(|special| [None, Some(special)]);
        axes.push(specials.map(|special| Pick::Special(at, special)).collect());
    }
    for (at, (_, values)) in space.scalars.iter().enumerate() {
        axes.push(values.iter().map(|&value| Pick::Scalar(at, value)).collect());
    }
    for (at, (_, values)) in space.variants.iter().enumerate() {
        axes.push((0..values.len()).map(|value| Pick::Variant(at, value)).collect());
    }
    axes.retain(|axis| !axis.is_empty());
    axes
}

impl<'a> Drawer<'a> {
    pub fn new(space: &'a Space<'a>, devices: &'a [Device], seed: u64) -> Self {
        let simplest = Case::simplest(space, devices[0].clone());
        let fitting = fitting::search(space, &simplest, seed);
        let (mut picks, mut ranges, mut places, mut side) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for axis in axes(space, &fitting.sizes, devices.len()) {
            ranges.push(picks.len()..picks.len() + axis.len());
            places.extend((0..axis.len()).map(|at| side + at % PAIRED_CHOICES));
            side += axis.len().min(PAIRED_CHOICES);
            picks.extend(axis);
        }
        Self {
            space,
            simplest,
            devices,
            untried: (0..picks.len()).collect(),
            picks,
            axes: ranges,
            fitting,
            places,
            paired: vec![vec![false; side]; side],
            random: ChaCha8Rng::seed_from_u64(seed),
            drawn: 0,
        }
    }

    /// The share of random draws that the constraints reject.
    pub fn rejected(&self) -> f64 {
        self.fitting.rejected
    }

    pub fn longest_axis(&self) -> usize {
        self.axes.iter().map(Range::len).max().unwrap_or(0)
    }

    fn within(&mut self, range: Range<usize>) -> usize {
        range.start + (self.random.next_u64() % range.len() as u64) as usize
    }

    fn case(&mut self, picks: &[usize]) -> Case {
        let mut case =
            Case { seed: u64::from(self.random.next_u32() >> 12), ..self.simplest.clone() };
        for &pick in picks {
            match self.picks[pick] {
                Pick::Device(at) => case.device = self.devices[at].clone(),
                Pick::Dtype(at) => case.dtype = self.space.dtypes[at],
                Pick::Dim(at, size) => case.dims[at] = size,
                Pick::Layout(at, layout) => case.operands[at].layout = layout,
                Pick::Values(values) => {
                    case.operands.iter_mut().for_each(|choice| choice.values = values)
                }
                Pick::Only(None) => {}
                Pick::Only(Some(only)) => {
                    let values = case.operands[only].values;
                    case.operands.iter_mut().for_each(|choice| choice.values = Values::Uniform);
                    case.operands[only].values = values;
                }
                Pick::OwnValues(at, values) => case.operands[at].values = values,
                Pick::Special(at, special) => case.operands[at].special = special,
                Pick::Scalar(at, value) => case.scalars[at] = value,
                Pick::Variant(at, value) => case.variants[at] = value,
            }
        }
        // Half of the simulator's cases have a schedule of their own.
        if case.seed % 2 == 1 && host::is_simulated(&case.device.client) {
            case.schedule = case.seed;
        }
        case
    }

    /// The dims of a random case that the search found to fit, if there was a search.
    fn known_fit(&mut self) -> Option<Vec<usize>> {
        let count = Some(self.fitting.points.len()).filter(|&count| count > 0)?;
        let at = self.within(0..count);
        Some(self.fitting.points[at].clone())
    }

    /// The dims of one of the `count` fitting cases whose `free` dims are smallest. Those with a 0 come last.
    fn small_fit(&mut self, free: &[usize], count: usize) -> Option<Vec<usize>> {
        let count = Some(count.min(self.fitting.points.len())).filter(|&count| count > 0)?;
        let rank = self.within(0..count);
        let mut points: Vec<&Vec<usize>> = self.fitting.points.iter().collect();
        points.sort_by_cached_key(|point| {
            let work = free.iter().map(|&at| point[at]).fold(1, usize::saturating_mul);
            (work == 0, work)
        });
        Some(points[rank].clone())
    }

    /// A random case with the pick `pinned` or with these `dims`, cut down until it is cheap.
    fn draw(&mut self, pinned: Option<usize>, dims: Option<Vec<usize>>) -> (Vec<usize>, Case) {
        let axes = self.axes.clone();
        let pick = |axis: Range<usize>| {
            pinned.filter(|pin| axis.contains(pin)).unwrap_or_else(|| self.within(axis))
        };
        let mut picks: Vec<usize> = axes.into_iter().map(pick).collect();
        for (at, size) in dims.into_iter().flatten().enumerate() {
            let is_below = |pick: &Pick| matches!(*pick, Pick::Dim(_, other) if other < size);
            picks[at] =
                self.axes[at].start + self.picks[self.axes[at].clone()].partition_point(is_below);
        }
        if self.drawn % 2 == 1 {
            self.keep_one_layout(&mut picks);
        }
        let dims = self.space.dims.len();
        loop {
            let size = |&pick: &usize| {
                if let Pick::Dim(_, size) = self.picks[pick] { size.max(1) } else { 1 }
            };
            let work = picks[..dims].iter().map(size).fold(1, usize::saturating_mul);
            let free: Vec<usize> = (0..dims)
                .filter(|&at| picks[at] > self.axes[at].start && Some(picks[at]) != pinned)
                .collect();
            if work <= MAX_WORK || free.is_empty() {
                let case = self.case(&picks);
                return (picks, case);
            }
            let at = free[self.within(0..free.len())];
            picks[at] = self.within(self.axes[at].start..picks[at]);
        }
    }

    /// Makes every layout but one contiguous or pitched, and takes each odd one in turn. A launcher's
    /// fast path is often taken only then, and pairs of choices seldom get there.
    fn keep_one_layout(&self, picks: &mut [usize]) {
        let is_odd = |pick: usize| matches!(self.picks[pick], Pick::Layout(_, layout) if !matches!(layout, LayoutChoice::Contiguous | LayoutChoice::Pitched));
        let mut odd = Vec::new();
        for (at, (axis, pick)) in self.axes.iter().zip(&mut *picks).enumerate() {
            odd.extend(axis.clone().skip(1).filter(|&pick| is_odd(pick)).map(|pick| (at, pick)));
            if is_odd(*pick) {
                *pick = axis.start;
            }
        }
        if !odd.is_empty() {
            let (axis, pick) = odd[self.drawn / 2 % odd.len()];
            picks[axis] = pick;
        }
    }

    /// How many choices, and how many pairs of them, have been in no case.
    fn count_untried(&self, picks: &[usize]) -> (usize, usize) {
        let singles = picks.iter().filter(|pick| self.untried.binary_search(pick).is_ok()).count();
        let pairs = |&a: &usize| {
            let row = &self.paired[self.places[a]];
            picks.iter().filter(|&&b| !row[self.places[b]]).count()
        };
        (singles, picks.iter().map(pairs).sum())
    }

    /// The next case, unless the constraints leave none to be found.
    pub fn next(&mut self) -> Option<Case> {
        self.drawn += 1;
        let mut rivals = Vec::new();
        for attempt in 0..REJECTIONS {
            // Constraints may rule an untried pick out, so not every draw insists on one.
            let pinned = (attempt % 2 == 0 && !self.untried.is_empty())
                .then(|| self.within(0..self.untried.len()))
                .map(|at| self.untried[at]);
            let dims = (attempt % 4 == 3).then(|| self.known_fit()).flatten();
            let (picks, case) = self.draw(pinned, dims);
            rivals.extend(case.exclusion(self.space).is_none().then_some((picks, case)));
            if rivals.len() == RIVALS {
                break;
            }
            // The odd layout whose turn it is may be what is ruled out.
            if rivals.is_empty() && attempt % RIVALS == RIVALS - 1 {
                self.drawn += 2;
            }
        }
        let (picks, case) =
            rivals.into_iter().max_by_key(|(picks, _)| self.count_untried(picks))?;
        for &a in &picks {
            if let Ok(at) = self.untried.binary_search(&a) {
                self.untried.remove(at);
            }
            picks.iter().for_each(|&b| self.paired[self.places[a]][self.places[b]] = true);
        }
        Some(case)
    }

    pub fn width(&self, aim: Aim) -> Option<Width> {
        Width::new(self.space, &self.fitting.sizes, aim)
    }

    /// The next case of a vector width, if the constraints let one be found.
    pub fn next_of(&mut self, width: &mut Width) -> Option<Case> {
        // The devices take turns, unless one cannot run the case.
        let device = self.axes[self.space.dims.len()].start + width.turn() % self.devices.len();
        let found = (0..PINNED_DRAWS).find_map(|attempt| {
            let ((_, mut case), space) =
                (self.draw((attempt < RIVALS).then_some(device), None), self.space);
            width.shape(space, &mut case, MAX_WORK, |count| self.within(0..count));
            case.exclusion(space).is_none().then_some(case)
        });
        width.advance();
        found
    }

    /// A case with these sizes, and its other dims as small as constraints let them be but not 0.
    pub fn around(
        &mut self,
        pins: &[(usize, usize)],
        device: Option<&Device>,
    ) -> Result<Case, Exclusion> {
        let mut cause = Exclusion::Overlap;
        let is_free = |at: &usize| pins.iter().all(|pin| pin.0 != *at);
        let free: Vec<usize> = (0..self.space.dims.len()).filter(is_free).collect();
        for attempt in 0..PINNED_DRAWS {
            let (_, mut case) = self.draw(None, None);
            for at in 0..case.dims.len() {
                let (zeros, count) =
                    (usize::from(self.fitting.sizes[at][0] == 0), self.fitting.sizes[at].len());
                if zeros < count {
                    let chosen = self.within(zeros..count.min(zeros + (2 << (attempt / 4))));
                    case.dims[at] = self.fitting.sizes[at][chosen];
                }
            }
            let known = (attempt % 4 == 1).then(|| self.small_fit(&free, 1 << (attempt / 4)));
            let mut is_moved = false;
            if let Some(dims) = known.flatten() {
                (case.dims, is_moved) = (dims, true);
            }
            pins.iter().for_each(|&(at, size)| case.dims[at] = size);
            for (rank, least) in pins.iter().filter_map(|pin| self.space.rank_of(pin.0)) {
                case.dims[rank] = case.dims[rank].max(least);
            }
            case.device = device.unwrap_or(&case.device).clone();
            if attempt < SEARCHED_DRAWS && !case.meets_constraints(self.space) {
                let near = free.iter().flat_map(|&at| fitting::nearest(self.space, &case, at));
                let level =
                    pins.iter().filter_map(|pin| fitting::level(self.space, &case, &free, pin.1));
                let fit = near.chain(level).next();
                if let Some(fit) = fit {
                    (case, is_moved) = (fit, true);
                }
            }
            if is_moved {
                self.fitting.lower(self.space, &mut case, &free);
            }
            match case.exclusion(self.space) {
                None => return Ok(case),
                // A later test of `exclusion` means that the draw came nearer to a case, so that cause says most.
                Some(found @ (Exclusion::TooLarge | Exclusion::Refused(_))) => cause = found,
                Some(found) if cause == Exclusion::Overlap => cause = found,
                Some(_) => {}
            }
        }
        Err(cause)
    }
}
