//! Chooses a check's cases.
//!
//! Each case is the best of a few random ones: that with the most choices, and then pairs of
//! choices, that no earlier case had. So every choice is tried before any pair is repeated on
//! purpose, as far as the budget goes.

use std::ops::Range;

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use ruda_test_tensor::Placement;

use super::case::{Case, Device};
use super::layout::LayoutChoice;
use super::line::PLACEMENTS;
use super::plan::Plan;
use super::{Special, Values};

/// The random cases that each chosen one is the best of.
const RIVALS: usize = 8;
/// The draws in a row that constraints may reject before the sweep gives up.
const REJECTIONS: usize = 5000;
/// A product of dims past this is cut down, where the sizes allow: about an 80³ matmul.
const MAX_WORK: usize = 1 << 19;
/// Several axes are large at once only if every operand stays within this many elements.
const MAX_LARGE_ELEMENTS: usize = 1 << 21;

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

struct Sweep<'a> {
    plan: &'a Plan<'a>,
    simplest: Case,
    devices: &'a [Device],
    picks: Vec<Pick>,
    /// Each axis as a range of `picks`. The dims come first.
    axes: Vec<Range<usize>>,
    /// Whether each pair of picks has been in a case. A pick is paired with itself too.
    covered: Vec<bool>,
    random: ChaCha8Rng,
    /// True for every second case.
    has_one_odd_layout: bool,
}

fn axes(plan: &Plan, devices: usize) -> Vec<Vec<Pick>> {
    let dim = |(at, (_, sizes)): (usize, &(_, super::Sizes))| {
        // Launchers often have a path of their own for an axis of 1, so it comes up more often.
        let weighted =
            |size| std::iter::repeat_n(Pick::Dim(at, size), if size == 1 { 3 } else { 1 });
        sizes.swept().into_iter().flat_map(weighted).collect()
    };
    let mut axes: Vec<Vec<Pick>> = plan.dims.iter().enumerate().map(dim).collect();
    axes.push((0..devices).map(Pick::Device).collect());
    axes.push((0..plan.dtypes.len()).map(Pick::Dtype).collect());
    axes.push(plan.swept_values().iter().copied().map(Pick::Values).collect());
    let swept: Vec<usize> =
        (0..plan.operands.len()).filter(|&at| plan.operands[at].1.is_swept()).collect();
    if swept.len() > 1 && plan.swept_values().contains(&Values::Uniform) {
        axes.push(
            swept.into_iter().flat_map(|at| [Pick::Only(None), Pick::Only(Some(at))]).collect(),
        );
    }
    for (at, (_, declared)) in plan.operands.iter().enumerate() {
        axes.push(
            plan.layouts_of(declared).into_iter().map(|layout| Pick::Layout(at, layout)).collect(),
        );
        axes.extend(
            declared
                .operand
                .values
                .iter()
                .map(|own| own.iter().map(|&values| Pick::OwnValues(at, values)).collect()),
        );
        let specials = plan
            .specials_of(declared)
            .iter()
            .flat_map(|&special| PLACEMENTS.map(|(_, placement)| (special, placement)));
        // Half the cases stay finite.
        axes.push(
            specials
                .flat_map(|special| [None, Some(special)])
                .map(|special| Pick::Special(at, special))
                .collect(),
        );
    }
    axes.extend(
        plan.scalars
            .iter()
            .enumerate()
            .map(|(at, (_, values))| values.iter().map(|&value| Pick::Scalar(at, value)).collect()),
    );
    axes.extend(plan.variants.iter().enumerate().map(|(at, (_, values))| {
        (0..values.len()).map(|value| Pick::Variant(at, value)).collect()
    }));
    axes.retain(|axis| !axis.is_empty());
    axes
}

/// The cases of a check: `budget` of them, or fewer if constraints leave too few to find, then the
/// dense and the large ones. Small ones come first.
pub(super) fn cases(plan: &Plan, devices: &[Device], seed: u64, budget: usize) -> Vec<Case> {
    let (mut picks, mut ranges) = (Vec::new(), Vec::new());
    for axis in axes(plan, devices.len()) {
        ranges.push(picks.len()..picks.len() + axis.len());
        picks.extend(axis);
    }
    let (simplest, covered) =
        (Case::simplest(plan, devices[0].clone()), vec![false; picks.len().pow(2)]);
    let mut sweep = Sweep {
        plan,
        simplest,
        devices,
        picks,
        axes: ranges,
        covered,
        has_one_odd_layout: false,
        random: ChaCha8Rng::seed_from_u64(seed),
    };

    let mut cases: Vec<Case> = std::iter::from_fn(|| sweep.next()).take(budget).collect();
    let mut large = Vec::new();
    for (at, (_, sizes)) in plan.dims.iter().enumerate() {
        let dense = sizes.all().take_while(|_| sizes.is_dense);
        cases.extend(dense.filter_map(|size| sweep.around(&[(at, size)], None)));
        large.extend(sizes.large_tier().map(|size| (at, size)));
    }
    let mut together = large.clone();
    together.dedup_by_key(|(at, _)| *at);
    for device in devices {
        cases.extend(large.iter().filter_map(|&pin| sweep.around(&[pin], Some(device))));
        let fits = |case: &Case| case.largest_operand(plan) <= MAX_LARGE_ELEMENTS;
        if together.len() > 1 {
            cases.extend(sweep.around(&together, Some(device)).filter(fits));
        }
    }
    cases.sort_by_key(Case::work);
    cases
}

impl Sweep<'_> {
    fn within(&mut self, range: Range<usize>) -> usize {
        range.start + (self.random.next_u64() % range.len() as u64) as usize
    }

    fn case(&mut self, picks: &[usize]) -> Case {
        let mut case =
            Case { seed: u64::from(self.random.next_u32() >> 12), ..self.simplest.clone() };
        for &pick in picks {
            match self.picks[pick] {
                Pick::Device(at) => case.device = self.devices[at].clone(),
                Pick::Dtype(at) => case.dtype = self.plan.dtypes[at],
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
        case
    }

    /// A random case with the pick `pinned`, and with other dims cut down until it is cheap.
    fn draw(&mut self, pinned: Option<usize>) -> (Vec<usize>, Case) {
        let axes = self.axes.clone();
        let pick = |axis: Range<usize>| {
            pinned.filter(|pin| axis.contains(pin)).unwrap_or_else(|| self.within(axis))
        };
        let mut picks: Vec<usize> = axes.into_iter().map(pick).collect();
        if self.has_one_odd_layout {
            self.keep_one_layout(&mut picks);
        }
        let dims = self.plan.dims.len();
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

    /// Makes every layout but one contiguous or pitched. A launcher's fast path is often taken only
    /// then, and pairs of choices seldom get there.
    fn keep_one_layout(&mut self, picks: &mut [usize]) {
        let layouts: Vec<usize> = (0..picks.len())
            .filter(|&axis| matches!(self.picks[picks[axis]], Pick::Layout(..)))
            .collect();
        let kept = layouts[self.within(0..layouts.len())];
        for axis in layouts.into_iter().filter(|&axis| axis != kept) {
            if !matches!(self.picks[picks[axis]], Pick::Layout(_, LayoutChoice::Pitched)) {
                picks[axis] = self.axes[axis].start;
            }
        }
    }

    fn next(&mut self) -> Option<Case> {
        self.has_one_odd_layout = !self.has_one_odd_layout;
        let count = self.picks.len();
        let untried: Vec<usize> =
            (0..count).filter(|pick| !self.covered[pick * count + pick]).collect();
        let mut rivals = Vec::new();
        for attempt in 0..REJECTIONS {
            // Constraints may rule an untried pick out, so not every draw insists on one.
            let pinned = (attempt % 2 == 0 && !untried.is_empty())
                .then(|| untried[self.within(0..untried.len())]);
            rivals.extend(Some(self.draw(pinned)).filter(|(_, case)| case.is_allowed(self.plan)));
            if rivals.len() == RIVALS {
                break;
            }
        }
        let pairs = |picks: &[usize]| -> Vec<usize> {
            picks.iter().flat_map(|a| picks.iter().map(move |b| a * count + b)).collect()
        };
        let news = |picks: &[usize]| {
            let singles = picks.iter().filter(|&pick| !self.covered[pick * count + pick]).count();
            (singles, pairs(picks).into_iter().filter(|&pair| !self.covered[pair]).count())
        };
        let (picks, case) = rivals.into_iter().max_by_key(|(picks, _)| news(picks))?;
        pairs(&picks).into_iter().for_each(|pair| self.covered[pair] = true);
        Some(case)
    }

    /// A case with these sizes, and its other dims as small as constraints let them be but not 0.
    fn around(&mut self, sizes: &[(usize, usize)], device: Option<&Device>) -> Option<Case> {
        (0..REJECTIONS).find_map(|attempt| {
            let (_, mut case) = self.draw(None);
            for (at, size) in case.dims.iter_mut().enumerate() {
                let mut small = self.plan.dims[at].1.swept();
                small.retain(|&small| small > 0);
                if !small.is_empty() {
                    *size = small[self.within(0..small.len().min(2 + attempt / 8))];
                }
            }
            sizes.iter().for_each(|&(at, size)| case.dims[at] = size);
            case.device = device.unwrap_or(&case.device).clone();
            case.is_allowed(self.plan).then_some(case)
        })
    }
}
