//! A check's cases: those of its budget, and those for the sizes that it asks for by name.

use std::collections::{HashMap, HashSet};

use ruda_test_tensor::Values;

use super::draw::Drawer;
use super::widths::ROUND;
use super::{Case, Device, Exclusion};
use crate::check::declaration::Space;

/// The most cases of one check. They are all held at once, and each takes a millisecond or more.
const MAX_CASES: usize = 1_000_000;
/// Several axes are large at once only if every operand stays within this many elements.
const MAX_LARGE_ELEMENTS: usize = 1 << 21;

/// The case with every dim at its greatest is run up to this many elements an operand, and this product of dims.
const MAX_CORNER_ELEMENTS: usize = 1 << 22;
const MAX_CORNER_WORK: usize = 1 << 25;

/// A budget has room if it is this many times the choices of the longest axis, or is this large.
const ROOM: usize = 3;
const ROOMY_BUDGET: usize = 192;
/// From about this many terms on, a derived bound can hide a fault in a sum.
const LONG_SUM: usize = 128;

pub(in crate::check) struct Sweep {
    /// Small ones first.
    pub cases: Vec<Case>,
    pub budget: usize,
    /// The choices of its longest axis. A smaller budget cannot try each.
    pub choices: usize,
    /// The part of the budget for which the constraints left no case to be found.
    pub unspent: usize,
    pub unreached: Vec<Unreached>,
    /// The share of random draws that the constraints reject.
    pub constrained: f64,
    /// The case with every dim at its greatest is too large to run.
    pub lacks_corner: bool,
}

/// A size that has no case, though it was asked for by name or lies in the upper half of a range.
pub(in crate::check) struct Unreached {
    pub dim: usize,
    pub size: usize,
    /// The device that it has no case on, if it has one on another.
    pub device: Option<String>,
    pub why: WhyUnreached,
}

#[derive(Debug, PartialEq)]
pub(in crate::check) enum WhyUnreached {
    /// The dim has more sizes than there are cases.
    Budget,
    Excluded(Exclusion),
}

fn has_room(drawer: &Drawer, budget: usize) -> bool {
    budget >= (ROOM * drawer.longest_axis()).min(ROOMY_BUDGET)
}

/// Draws the cases of a budget. Once it has room for every choice, it goes to those that need several
/// at once too: exact sums at the greatest sizes, and each vector width.
fn spend(space: &Space, drawer: &mut Drawer, budget: usize) -> Vec<Case> {
    if !has_room(drawer, budget) {
        return std::iter::from_fn(|| drawer.next()).take(budget).collect();
    }
    let mut cases = Vec::new();
    let exact = [Values::SignedCounts, Values::Counts]
        .into_iter()
        .filter(|kind| space.values.contains(kind));
    for values in exact {
        for (dim, (_, sizes)) in space.dims.iter().enumerate() {
            let longest = Some(sizes.greatest()).filter(|&size| size >= LONG_SUM);
            // The greatest size is often round, and the one below it then has a tail.
            let below = longest.and_then(|size| sizes.below(size).pop());
            let found = longest
                .into_iter()
                .chain(below)
                .flat_map(|size| drawer.around(&[(dim, size)], None));
            cases.extend(found.map(|case| case.with_values(space, values)));
        }
    }
    cases.truncate(budget / ROOM);
    let mut widths = HashMap::new();
    let rest = ROUND.iter().cycle().map_while(|aim| {
        let width =
            aim.and_then(|aim| widths.entry(aim).or_insert_with(|| drawer.width(aim)).as_mut());
        width.and_then(|width| drawer.next_of(width)).or_else(|| drawer.next())
    });
    let left = budget - cases.len();
    cases.extend(rest.take(left));
    cases
}

impl Sweep {
    pub fn new(
        space: &Space,
        devices: &[Device],
        seed: u64,
        budget: usize,
    ) -> Result<Self, String> {
        let dense = space.dims.iter().filter(|(_, sizes)| sizes.is_dense);
        let dense = dense.map(|(_, sizes)| sizes.all().take(MAX_CASES + 1).count());
        if dense.fold(budget, usize::saturating_add) > MAX_CASES {
            return Err(format!(
                "it is past the limit of {MAX_CASES} cases, with a budget of {budget} and any `.dense()` sizes; for more, run it under several RUDA_TEST_CHECK_SEED"
            ));
        }
        let mut drawer = Drawer::new(space, devices, seed);
        let cases = spend(space, &mut drawer, budget);
        let mut sweep = Self {
            unspent: budget - cases.len(),
            cases,
            budget,
            choices: drawer.longest_axis(),
            unreached: Vec::new(),
            constrained: drawer.rejected(),
            lacks_corner: false,
        };
        (0..space.dims.len()).for_each(|dim| sweep.add_named(space, &mut drawer, dim));
        let reached: Vec<usize> = (0..space.dims.len())
            .map(|dim| sweep.cases.iter().map(|case| case.dims[dim]).max().unwrap_or(0))
            .collect();
        sweep.add_large(space, &mut drawer, devices);
        for (dim, reached) in reached.into_iter().enumerate() {
            sweep.name_upper_half(space, &mut drawer, dim, reached);
        }
        if has_room(&drawer, budget) {
            sweep.add_corner(space, &mut drawer);
        }
        sweep.cases.sort_by_key(Case::work);
        Ok(sweep)
    }

    /// Adds a case for each size of a dense dim, and for each listed size that has none yet.
    fn add_named(&mut self, space: &Space, drawer: &mut Drawer, dim: usize) {
        let sizes = &space.dims[dim].1;
        if !sizes.is_dense && !sizes.is_listed() {
            return;
        }
        let swept: HashSet<usize> = self.cases.iter().map(|case| case.dims[dim]).collect();
        let is_affordable = sizes.is_dense || sizes.all().count() <= self.budget;
        for size in sizes.all().filter(|size| sizes.is_dense || !swept.contains(size)) {
            let why = match is_affordable.then(|| drawer.around(&[(dim, size)], None)) {
                Some(Ok(case)) => {
                    self.cases.push(case);
                    continue;
                }
                // A range is not declared size by size, so a constraint may thin it out.
                Some(Err(Exclusion::Constraint)) if !sizes.is_listed() => continue,
                Some(Err(_)) if swept.contains(&size) => continue,
                Some(Err(exclusion)) => WhyUnreached::Excluded(exclusion),
                None => WhyUnreached::Budget,
            };
            self.unreached.push(Unreached { dim, size, device: None, why });
        }
    }

    /// Adds the case with every dim at its greatest, unless there is one or the check rules it out.
    fn add_corner(&mut self, space: &Space, drawer: &mut Drawer) {
        let greatest = Vec::from_iter(space.dims.iter().map(|(_, sizes)| sizes.greatest()));
        if self.cases.iter().any(|case| case.dims == greatest) {
            return;
        }
        match drawer.around(&Vec::from_iter(greatest.into_iter().enumerate()), None) {
            Ok(case)
                if case.work() <= MAX_CORNER_WORK
                    && case.largest_operand(space) <= MAX_CORNER_ELEMENTS =>
            {
                self.cases.push(case)
            }
            Ok(_) | Err(Exclusion::TooLarge) => self.lacks_corner = true,
            Err(_) => {}
        }
    }

    /// Says why a range has no case past `reached`, if that leaves out more than half of it.
    fn name_upper_half(&mut self, space: &Space, drawer: &mut Drawer, dim: usize, reached: usize) {
        let sizes = &space.dims[dim].1;
        if self.cases.is_empty() || sizes.is_listed() || !sizes.is_under_half(reached) {
            return;
        }
        for size in sizes.swept().into_iter().filter(|&size| size > reached) {
            let why = drawer.around(&[(dim, size)], None).err();
            let why = why.map_or(WhyUnreached::Budget, WhyUnreached::Excluded);
            self.unreached.push(Unreached { dim, size, device: None, why });
        }
    }

    /// Adds each large size on each device, alone and with the other dims' large sizes.
    fn add_large(&mut self, space: &Space, drawer: &mut Drawer, devices: &[Device]) {
        let tiers = space.dims.iter().enumerate();
        let large: Vec<(usize, usize)> = tiers
            .flat_map(|(dim, (_, sizes))| sizes.large_tier().map(move |size| (dim, size)))
            .collect();
        let mut together = large.clone();
        together.dedup_by_key(|(dim, _)| *dim);
        let mut missing: Vec<Vec<(&Device, Exclusion)>> = vec![Vec::new(); large.len()];
        for device in devices {
            for (&pin, missing) in large.iter().zip(&mut missing) {
                match drawer.around(&[pin], Some(device)) {
                    // At this size a derived bound hides most faults of a sum, so the first device gets values that add up exactly.
                    Ok(case)
                        if *device == devices[0]
                            && space.values.contains(&Values::SignedCounts) =>
                    {
                        self.cases.push(case.with_values(space, Values::SignedCounts))
                    }
                    Ok(case) => self.cases.push(case),
                    Err(exclusion) => missing.push((device, exclusion)),
                }
            }
            if together.len() > 1 {
                let fits = |case: &Case| case.largest_operand(space) <= MAX_LARGE_ELEMENTS;
                self.cases.extend(drawer.around(&together, Some(device)).ok().filter(fits));
            }
        }
        for ((dim, size), mut missing) in large.into_iter().zip(missing) {
            let is_everywhere = missing.len() == devices.len();
            missing.truncate(if is_everywhere { 1 } else { usize::MAX });
            self.unreached.extend(missing.into_iter().map(|(device, exclusion)| Unreached {
                dim,
                size,
                device: (!is_everywhere).then(|| device.name.clone()),
                why: WhyUnreached::Excluded(exclusion),
            }));
        }
    }
}
