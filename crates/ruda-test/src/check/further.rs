//! Runs a case that has passed in further ways: in f64, with other sizes of plane, with varied roundings and draws, with
//! planted constants, past the limit of a short axis, and as PTX. What its kernels did decides which of these are tried.

use std::collections::HashSet;

use ruda_test_cubecl_host as host;
use ruda_test_sim::engine::language::Limit;
use ruda_test_sim::engine::vary::Variation;
use ruda_test_sim::{Compared, Coverage, has_ptx};
use ruda_test_tensor::{Planted, Values};

use super::account::{Account, Choice, choices};
use super::cases::{Case, Origin};
use super::declaration::{Generator, Sizes, Space};
use super::defect::Defect;
use super::trial::{Passed, Prepared, Trial};
use super::{forced, wide};
use crate::Config;

/// One case of every so many is followed in f64, beside the first with each choice.
const WIDE_STEP: usize = 32;
/// If a run in f64 could judge no element, its choices get another case. This happens at most so often in a sweep.
const WIDE_RETRIES: usize = 12;
/// Draws are forced in each case before this one, and then at each multiple of it.
const FORCED_STEP: usize = 8;
/// Each constant is planted in this many cases, and after that only in one of every `WIDE_STEP`.
const PLANTINGS: usize = 3;
/// A case of more work than this is followed in f64 only if it is the first with some choice.
const MAX_WIDE_WORK: usize = 1 << 17;
/// A range that ends above this stands for sizes of data, and not for a few heads or channels.
const OPEN_ENDED: usize = 32;
/// The most elements in an operand of a case past the limit of a short axis.
const MAX_PAST_ELEMENTS: usize = 1 << 22;

pub(super) type Failure = Box<(Case, Defect)>;

/// Launches a case and judges it, under whatever variation it has.
pub(super) fn run(trial: &Trial, case: &Case, prepared: &Prepared) -> Result<Passed, Defect> {
    match case.variation {
        None => trial.run(case, prepared),
        Some(variation) if variation.is_draw() => {
            forced::run(trial, case, prepared)?;
            trial.run(&Case { variation: None, ..case.clone() }, prepared)
        }
        // Peers are left out: a varied rounding need not move two kernels alike, and a real device cannot be varied.
        Some(_) => Trial { peers: &[], ..*trial }.run(case, prepared),
    }
}

/// Prepares a case and [`run`]s it, and follows it in f64 too if it `is_wide`.
pub(super) fn attempt(trial: &Trial, case: &Case, is_wide: bool) -> Result<Passed, Defect> {
    let prepared = trial.prepare(case)?;
    let passed = run(trial, case, &prepared)?;
    if is_wide && passed.shown.is_ok() {
        wide::run(trial, case, &prepared)?;
    }
    Ok(passed)
}

/// What a sweep has tried further so far.
#[derive(Default)]
pub(super) struct Further {
    cases: usize,
    /// How many of the first cases are too small for a run in f64 to settle their choices.
    tiny: usize,
    /// The choices that have been in a case that was followed in f64.
    followed: Vec<Choice>,
    retries: usize,
    planted: Vec<Compared>,
    /// The dims that have been taken past the limit of a short axis.
    stretched: HashSet<usize>,
}

impl Further {
    pub fn new(cases: usize) -> Self {
        Self { tiny: cases / 4, ..Self::default() }
    }

    /// Makes the further runs of one case. If it `is_alone`, as a replay is, it is only followed in f64.
    pub fn try_all(
        &mut self,
        trial: &Trial,
        (case, origin, is_alone): (&Case, &Origin, bool),
        (passed, prepared): (&Passed, &Prepared),
        account: &mut Account,
    ) -> Result<(), Failure> {
        let Ok(shown) = &passed.shown else { return Ok(()) };
        let coverage = &shown.reach.coverage;
        if coverage.is_empty() || *origin == Origin::Timed {
            return Ok(());
        }
        self.cases += 1;
        let (mut compared, known) = (Vec::new(), self.followed.len());
        if !shown.reach.uses_host
            && (self.wants_wide(trial.space, case) || *origin != Origin::Swept)
        {
            let widened =
                wide::run(trial, case, prepared).map_err(|it| Box::new((case.clone(), it)))?;
            account.widened += usize::from(widened.has_judged);
            compared = widened.compared;
            if !widened.has_judged && account.widened > 0 && self.retries < WIDE_RETRIES {
                self.followed.truncate(known);
                self.retries += 1;
            }
        }
        if is_alone {
            return Ok(());
        }
        try_planes(trial, case, (coverage, prepared), account)?;
        self.try_variations(trial, case, (coverage, prepared))?;
        compared.into_iter().try_for_each(|each| self.try_constant(trial, case, each, account))?;
        self.try_short_axis(trial, case, coverage)?;
        try_targets(trial, case, prepared, account)
    }

    fn wants_wide(&mut self, space: &Space, case: &Case) -> bool {
        // A kernel's formula may depend on these, and hardly on a size or a layout.
        use Choice::{Device, Dtype, Scalar, Variant};
        let mut traits = choices(space, case);
        traits.retain(|it| {
            matches!(it, Device(_) | Dtype(_) | Choice::Values(_) | Scalar { .. } | Variant { .. })
        });
        let known = self.followed.len();
        for each in traits.into_iter().filter(|_| self.cases > self.tiny) {
            if !self.followed.contains(&each) {
                self.followed.push(each);
            }
        }
        self.followed.len() > known || case.work() <= MAX_WIDE_WORK && self.cases % WIDE_STEP == 1
    }

    /// Runs a case with inexact results one step off, and with forced draws. Kernels usually cut a float to a whole number
    /// with `floor`, which only a step down can upset, so two cases of three step down.
    fn try_variations(
        &self,
        trial: &Trial,
        case: &Case,
        (coverage, prepared): (&Coverage, &Prepared),
    ) -> Result<(), Failure> {
        use Variation::*;
        let is_random =
            !trial.oracles.random.is_empty() || prepared.inputs.params.seed.is_read.get();
        let forces =
            is_random && (self.cases < FORCED_STEP || self.cases.is_multiple_of(FORCED_STEP));
        let rounding = if self.cases.is_multiple_of(3) { RoundedUp } else { RoundedDown };
        let all =
            [rounding].into_iter().chain([LeastDraw, GreatestDraw].into_iter().filter(|_| forces));
        for variation in all.filter(|&variation| coverage.varies(variation)) {
            let other = Case { variation: Some(variation), ..case.clone() };
            run(trial, &other, prepared).map_err(|defect| Box::new((other, defect)))?;
        }
        Ok(())
    }

    /// Puts a constant that the kernel compares an input with among that input's values, if it may hold it.
    fn try_constant(
        &mut self,
        trial: &Trial,
        case: &Case,
        compared: Compared,
        account: &mut Account,
    ) -> Result<(), Failure> {
        let (space, Compared { input, value, is_equality }) = (trial.space, compared);
        let declared = &space.operands[usize::from(input)].1;
        let kinds = space.values_of(declared);
        let may_hold = match declared.operand.generator {
            Some(Generator::Range(_)) => true,
            None if kinds.contains(&Values::NearLimits) || kinds.contains(&Values::AllBits) => true,
            None => {
                kinds.contains(&Values::Integers)
                    && kinds.contains(&Values::Normal)
                    && value.abs() <= 8.0
            }
            _ => false,
        };
        let times = self.planted.iter().filter(|&&it| it == compared).count();
        // Zeros are a kind of values of their own.
        if !may_hold
            || value == 0.0
            || times >= PLANTINGS && self.cases % WIDE_STEP != 1
            || declared.operand.packing.is_some()
        {
            return Ok(());
        }
        self.planted.extend((times < PLANTINGS).then_some(compared));
        // A constant such as 0.1 is another number in the reference, so either side of it is right.
        let is_as_written = format!("{value:.5e}").parse() == Ok(value);
        let mut other = Case { smaller: 0, ..case.clone() };
        other.operands[usize::from(input)].planted =
            Some(Planted { value, has_itself: is_equality || is_as_written });
        // A reference may refuse what is outside its domain.
        let Ok(prepared) = trial.prepare(&other) else { return Ok(()) };
        run_and_enter(trial, other, &prepared, account)
    }

    /// Where a launch has a cube on y or z for each element of a dim, takes that dim just past the limit of those axes.
    fn try_short_axis(
        &mut self,
        trial: &Trial,
        case: &Case,
        coverage: &Coverage,
    ) -> Result<(), Failure> {
        let (space, cubes) = (trial.space, coverage.short_axis() as usize);
        let (_, y, z) = case.device.client.properties().hardware.max_cube_count;
        for (dim, (name, sizes)) in space.dims.iter().enumerate() {
            let is_open = !sizes.is_listed() && sizes.greatest() > OPEN_ENDED;
            let has_cube_per_element = case.dims[dim] > OPEN_ENDED && cubes >= case.dims[dim];
            if !is_open || !has_cube_per_element || !self.stretched.insert(dim) {
                continue;
            }
            let mut other = Case { schedule: 0, ..case.clone() };
            other.dims[dim] = sizes.raised(y.min(z) as usize + 1);
            let least = |sizes: &Sizes| sizes.all().find(|&size| size > 0).unwrap_or(0);
            let dims = space.dims.iter().map(|(_, sizes)| least(sizes)).collect();
            let mut smallest = Case { dims, ..other.clone() };
            smallest.dims[dim] = other.dims[dim];
            let fits = |it: &Case| {
                it.exclusion(space).is_none() && it.largest_operand(space) <= MAX_PAST_ELEMENTS
            };
            let Some(other) = [smallest, other].into_iter().find(fits) else { continue };
            // The size was not declared, so nothing else is held against the kernel there.
            if let Err(defect) = attempt(trial, &other, false)
                && defect.passed_limit == Some(Limit::CubeCount)
            {
                let advice = format!(
                    "\nits {} count on y or z grows with `{name}`, so that size was tried too; put `{name}` on x, or if it never gets so large, say so with `.constraint(..)`",
                    space.nouns().cube
                );
                return Err(Box::new((other, Defect { text: defect.text + &advice, ..defect })));
            }
        }
        Ok(())
    }
}

/// Runs a changed copy of a case, and enters what it reaches in the account.
fn run_and_enter(
    trial: &Trial,
    case: Case,
    prepared: &Prepared,
    account: &mut Account,
) -> Result<(), Failure> {
    let passed = run(trial, &case, prepared).map_err(|defect| Box::new((case.clone(), defect)))?;
    account.enter_further(case, &passed);
    Ok(())
}

/// Runs the PTX that CubeCL's compiler has made, for each architecture of `compile-for`.
fn try_targets(
    trial: &Trial,
    case: &Case,
    prepared: &Prepared,
    account: &mut Account,
) -> Result<(), Failure> {
    let is_compiled = host::runs_ptx(&case.device.client) && !case.is_varied();
    for target in
        Config::current().sim.compile_for.into_iter().filter(|&it| is_compiled && has_ptx(it))
    {
        let other = Case { target: Some(target), ..case.clone() };
        run(trial, &other, prepared).map_err(|defect| Box::new((other, defect)))?;
        account.targets.insert(target);
    }
    Ok(())
}

/// Tries each other size of plane that the kernels may get.
fn try_planes(
    trial: &Trial,
    case: &Case,
    (coverage, prepared): (&Coverage, &Prepared),
    account: &mut Account,
) -> Result<(), Failure> {
    let Some(sizes) = coverage.plane_sizes() else { return Ok(()) };
    let tried = case.units_per_plane(trial.space);
    account.plane_sizes.extend(tried);
    for size in trial.space.plane_sizes_within(sizes).filter(|&size| Some(size) != tried) {
        let other = Case { plane_size: Some(size), ..case.clone() };
        run_and_enter(trial, other, prepared, account)?;
    }
    Ok(())
}
