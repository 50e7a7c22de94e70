//! Judges a kernel's formula apart from its rounding, and its precision apart from its formula.
//!
//! A derived bound allows for any order and any rounding, so a small fault of either kind can hide in it. Followed in f64,
//! a kernel has no rounding to allow for. And the follower counts how often a sum was rounded, whatever that cost.

use ruda_test_cubecl_host as host;
use ruda_test_sim::engine::fault::FindingKind::{IndexOverflow, Race, Uninitialized};
use ruda_test_sim::{Compared, Followed, MAX_FOLLOWED};
use ruda_test_tensor::oracle::{self, Target};
use ruda_test_tensor::reference::{Real, RealTensor};
use ruda_test_tensor::{Arithmetic, Format, Tolerance, brief};

use super::cases::Case;
use super::defect::{Defect, FailureKind};
use super::following::{Following, follow};
use super::inputs::Slot;
use super::judge;
use super::trial::{Prepared, Trial};
use crate::dtype::F64;
use crate::{Config, HostData};

/// A right kernel may round a sum this often beside what its reference declares, as for a bias that it adds after a store.
const SPARE_ROUNDINGS: u8 = 2;

/// What following a case that has passed has shown.
#[derive(Default)]
pub(super) struct Widened {
    /// Some element was held to the reference.
    pub has_judged: bool,
    pub compared: Vec<Compared>,
}

pub(super) fn run(trial: &Trial, case: &Case, prepared: &Prepared) -> Result<Widened, Defect> {
    let (Prepared { inputs, expectation }, client) = (prepared, &case.device.client);
    if !host::is_simulated(client) || !expectation.is_in_range || case.is_varied() {
        return Ok(Widened::default());
    }
    // The follower would give each of these outputs up, after all the work.
    if inputs.outputs().all(|slot| slot.form.shape.iter().product::<usize>() > MAX_FOLLOWED) {
        return Ok(Widened::default());
    }
    let (accumulator, mut config) = (expectation.arithmetic.accumulator, Config::current());
    // The case has passed, so the checkers would only cost time.
    config.sim.allow.extend([Race, Uninitialized, IndexOverflow]);
    let arithmetic = Arithmetic { widened: Some(accumulator), ..Arithmetic::of(Format::F64) };
    let Some(Following { outputs, follower, .. }) =
        trial.scope_in(config, case, || follow(inputs, client, trial.kernel, arithmetic))
    else {
        return Ok(Widened::default());
    };
    let (mut wide, mut has_judged) = (None, false);
    for (number, (slot, (host, followed))) in inputs.outputs().zip(&outputs).enumerate() {
        let is_derived = slot.tolerance(trial.oracles).is_none();
        let has_bounds = is_derived && expectation.bounded(number).is_some();
        // A check of integers has an accumulator of f64 only so that its reference holds them.
        let is_declared = trial.oracles.accumulator.is_some()
            || has_bounds && (accumulator != Format::F64 || case.dtype == F64);
        let declared = expectation.bounded(number).map_or(0, oracle::declared_roundings);
        if is_declared && let Some(count) = excess_roundings(followed, declared) {
            let text = format!(
                "`{}`: a sum is rounded {} times to a type that is narrower than its accumulator, {}, by {}\nkeep it in that type; if it is narrow on purpose, declare that with `.accumulator(..)`, or with `.rounded_to(..)` in the reference",
                slot.name,
                if count == u8::MAX { format!("{count} or more") } else { count.to_string() },
                accumulator,
                follower.narrowest_sum()
            );
            return Err(Defect { is_wide: true, ..Defect::new(FailureKind::NarrowSum, text) });
        }
        let is_computed = followed.iter().any(|each| matches!(each, Followed::Computed { .. }));
        let has_places = slot.keeps_places() && host.0.dtype().is_float();
        if !has_bounds || accumulator == Format::F64 || !is_computed || !has_places {
            continue;
        }
        let wide = match &mut wide {
            Some(wide) => wide,
            none => none.insert(trial.expectation(case, inputs, expectation.arithmetic.wide())?),
        };
        if let Some(reference) = wide.bounded(number) {
            has_judged |= judge_formula(slot, reference, host, followed)?;
        }
    }
    Ok(Widened { has_judged, compared: follower.compared().into() })
}

/// The most times that a sum was rounded to a narrow type on the way to one element, if that is more than is allowed.
fn excess_roundings(followed: &[Followed], declared: u8) -> Option<u8> {
    let count = |each: &Followed| match *each {
        Followed::Computed { narrow_sums, .. } => narrow_sums,
        _ => 0,
    };
    followed.iter().map(count).max().filter(|&most| most > declared.saturating_add(SPARE_ROUNDINGS))
}

/// Holds one output in f64 to the reference. Says whether any element could be.
fn judge_formula(
    slot: &Slot,
    reference: &RealTensor,
    host: &HostData,
    followed: &[Followed],
) -> Result<bool, Defect> {
    let (mut columns, mut has_judged, mut worst) = (<[Vec<f64>; 3]>::default(), false, 0f64);
    for ((expected, followed), actual) in
        reference.elements().iter().zip(followed).zip(host.0.to_f64())
    {
        let is_finite = |x: &Real| (x.value() + x.bound()).is_finite();
        let mut row = [expected.value(), expected.value(), 0.0];
        if let Followed::Computed { real, rounding, .. } = followed
            && is_finite(real)
            && is_finite(expected)
        {
            let bound =
                real.bound() + expected.bound() + f64::from(f32::EPSILON) * expected.value().abs();
            let is_near = |value: f64| (value - expected.value()).abs() <= bound;
            // A reference that rounds by hand is nearer to the kernel as it ran.
            let as_run = rounding
                .map(|(_, before)| before)
                .filter(|&it| is_near(it))
                .or(Some(actual).filter(|&it| is_near(it)));
            row = [as_run.unwrap_or(real.value()), expected.value(), bound];
            has_judged = true;
            worst = worst.max(if is_near(row[0]) { 0.0 } else { (row[0] - row[1]).abs() });
        }
        columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }
    if worst == 0.0 {
        return Ok(has_judged);
    }
    let [got, expected, bounds] = columns.map(|column| HostData::from_vec(host.shape(), column).0);
    let target = Target::plain(expected, got.dtype(), Tolerance::PerElement(bounds));
    let judged = judge::agree(FailureKind::WrongValues, &slot.name, &HostData(got), &target);
    judged.map(|()| has_judged).map_err(|defect| {
        let text = format!(
            "with the kernel's floats in f64, {}\nno rounding is left there, so its formula is not the reference's; if it approximates on purpose, declare that in the reference, as with `y.allowing({})`",
            defect.text.trim_end(),
            brief(10f64.powf(worst.log10().ceil()))
        );
        Defect { text, is_wide: true, ..defect }
    })
}
