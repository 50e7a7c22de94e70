//! Finds sizes that meet a check's constraints, where few of the usual ones do.
//!
//! `n % 24 == 0` rejects every power of two, its neighbours and every prime. So from a case that
//! fits, each dim is moved to each usual size, and from there to the nearest size that fits on either
//! side. For a constraint that ties two dims together, the other dim is moved instead. A constraint
//! that very few cases meet can escape the search, and the summary then names the sizes that ran.

use std::collections::BTreeSet;

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};

use super::Case;
use crate::check::declaration::Space;

/// The cases of usual sizes that show which of those sizes fit.
const USUAL_DRAWS: usize = 2000;
/// The cases of any sizes in which a first fit is sought.
const BLIND_DRAWS: usize = 200_000;
/// How many sizes are tried on each side of one that does not fit.
const REACH: usize = 4096;
/// The smallest sizes that fit are all taken, as the first few of a range are.
const FIRST_FEW: usize = 9;

#[derive(Default)]
pub(super) struct Fitting {
    /// The sizes that a sweep chooses from, by dim and smallest first.
    pub sizes: Vec<Vec<usize>>,
    /// The dims of cases that the search found to fit. Empty if there was no need to search.
    pub points: Vec<Vec<usize>>,
    /// The share of random cases of the usual sizes that the constraints reject.
    pub rejected: f64,
}

/// The cases that fit as one dim of `case` takes each of `sizes`.
fn along<'s>(
    space: &'s Space,
    case: &'s Case,
    dim: usize,
    sizes: impl Iterator<Item = usize> + 's,
) -> impl Iterator<Item = Case> + 's {
    let mut params = case.declared_params(space);
    let fitting = sizes.take(REACH).filter(move |&size| {
        params.dims[dim].1 = size;
        space.allows(&params)
    });
    fitting.map(move |size| {
        let mut case = case.clone();
        case.dims[dim] = size;
        case
    })
}

/// The nearest cases that fit, on each side of `case` along one dim that is a range.
pub(super) fn nearest(space: &Space, case: &Case, dim: usize) -> Vec<Case> {
    let sizes = &space.dims[dim].1;
    let sides = sizes.outward(case.dims[dim]).into_iter().filter(|_| !sizes.is_listed());
    sides.filter_map(|side| along(space, case, dim, side).next()).collect()
}

/// `case` with each of its `free` dims at `size` where it can be, if that fits, as for `m == n && n == k`.
pub(super) fn level(space: &Space, case: &Case, free: &[usize], size: usize) -> Option<Case> {
    let mut case = case.clone();
    for &dim in free.iter().filter(|&&dim| space.dims[dim].1.holds(size)) {
        case.dims[dim] = size;
    }
    case.meets_constraints(space).then_some(case)
}

impl Fitting {
    /// Moves each of the `free` dims of a case that fits to the least size but 0 that fits too.
    pub fn lower(&self, space: &Space, case: &mut Case, free: &[usize]) {
        if !case.meets_constraints(space) {
            return;
        }
        for &dim in free {
            let less =
                self.sizes[dim].iter().copied().filter(|size| (1..case.dims[dim]).contains(size));
            let lowered = along(space, case, dim, less).next();
            if let Some(lowered) = lowered {
                *case = lowered;
            }
        }
    }
}

struct Search<'a> {
    space: &'a Space<'a>,
    usual: &'a [Vec<usize>],
    simplest: &'a Case,
    random: ChaCha8Rng,
}

impl Search<'_> {
    fn below(&mut self, count: usize) -> usize {
        (self.random.next_u64() % count as u64) as usize
    }

    /// A random case, if it fits. A `blind` one takes any size of a range.
    fn draw(&mut self, is_blind: bool) -> Option<Case> {
        let (space, usual, mut case) = (self.space, self.usual, self.simplest.clone());
        for (at, (_, sizes)) in space.dims.iter().enumerate() {
            case.dims[at] = usual[at][self.below(usual[at].len())];
            if is_blind && !sizes.is_listed() {
                let chosen = self.below(sizes.all().size_hint().0);
                case.dims[at] = sizes.all().nth(chosen).unwrap_or(case.dims[at]);
            }
        }
        for (at, (_, values)) in space.scalars.iter().enumerate() {
            case.scalars[at] = values[self.below(values.len())];
        }
        for (at, (_, values)) in space.variants.iter().enumerate() {
            case.variants[at] = self.below(values.len());
        }
        case.dtype = space.dtypes[self.below(space.dtypes.len())];
        case.meets_constraints(space).then_some(case)
    }

    /// Whether one dim is a range of whose usual sizes fewer than half are in `found`.
    fn is_narrow(&self, dim: usize, found: &[Case]) -> bool {
        let seen = BTreeSet::from_iter(found.iter().map(|case| case.dims[dim]));
        let fitting = self.usual[dim].iter().filter(|size| seen.contains(size)).count();
        !self.space.dims[dim].1.is_listed() && 2 * fitting < self.usual[dim].len()
    }

    /// Adds cases in which one dim is at or near each of its usual sizes.
    fn widen(&mut self, dim: usize, found: &mut Vec<Case>) {
        let space = self.space;
        let start = found[self.below(found.len())].clone();
        found.extend(along(space, &start, dim, space.dims[dim].1.all()).take(FIRST_FEW));
        for &size in &self.usual[dim] {
            let mut case = found[self.below(found.len())].clone();
            case.dims[dim] = size;
            found.extend((0..space.dims.len()).flat_map(|moved| nearest(space, &case, moved)));
        }
    }
}

pub(super) fn search(space: &Space, simplest: &Case, seed: u64) -> Fitting {
    let usual: Vec<Vec<usize>> = space.dims.iter().map(|(_, sizes)| sizes.swept()).collect();
    if space.constraints.is_empty() {
        return Fitting { sizes: usual, ..Fitting::default() };
    }
    let mut search =
        Search { space, usual: &usual, simplest, random: ChaCha8Rng::seed_from_u64(!seed) };
    let mut found: Vec<Case> = (0..USUAL_DRAWS).filter_map(|_| search.draw(false)).collect();
    let rejected = 1.0 - found.len() as f64 / USUAL_DRAWS as f64;
    let narrow: Vec<usize> =
        (0..usual.len()).filter(|&dim| search.is_narrow(dim, &found)).collect();
    if found.is_empty() && !narrow.is_empty() {
        found.extend((0..BLIND_DRAWS).find_map(|_| search.draw(true)));
    }
    if found.is_empty() || narrow.is_empty() {
        return Fitting { sizes: usual, points: Vec::new(), rejected };
    }
    narrow.into_iter().for_each(|dim| search.widen(dim, &mut found));
    let points = BTreeSet::from_iter(found.into_iter().map(|case| case.dims));
    let with_found = |(dim, usual): (usize, &Vec<usize>)| {
        let sizes = usual.iter().copied().chain(points.iter().map(|point| point[dim]));
        Vec::from_iter(BTreeSet::from_iter(sizes))
    };
    Fitting {
        sizes: usual.iter().enumerate().map(with_found).collect(),
        points: Vec::from_iter(points),
        // Some cases fit, even if none of the usual sizes did.
        rejected: rejected.min(1.0 - 1.0 / USUAL_DRAWS as f64),
    }
}
