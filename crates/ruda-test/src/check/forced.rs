//! Judges a case in which a draw inside the kernel is forced to one of its ends.
//!
//! No reference knows of the forced word. So the launch must only have no fault, give no new infinity or NaN, and keep
//! its properties.

use ruda_test_sim::engine::vary::Variation;

use super::cases::Case;
use super::defect::{Defect, FailureKind};
use super::judge;
use super::launch::{Stop, launch};
use super::trial::{Prepared, Trial};
use crate::HostData;

pub(super) fn run(trial: &Trial, case: &Case, prepared: &Prepared) -> Result<(), Defect> {
    let Prepared { inputs, expectation } = prepared;
    let under = |variation| {
        let case = Case { variation, ..case.clone() };
        let run = || launch((inputs, &expectation.duties), &case.device.client, trial.kernel);
        match trial.scope(&case, run) {
            Ok(launched) => launched.violation.map_or(Ok(launched.whole), Err),
            Err(Stop::Failed(defect)) => Err(defect),
            Err(Stop::Refused(_)) => Ok(Vec::new()),
        }
    };
    let usual = under(None)?;
    let judged = |variation| {
        let outputs = under(variation)?;
        for ((slot, got), usual) in inputs.outputs().zip(&outputs).zip(&usual) {
            if let Some(value) = newly_not_finite(got, usual) {
                let text =
                    format!("`{}` holds {value}, where it is finite under other draws", slot.name);
                return Err(Defect { outputs, ..Defect::new(FailureKind::WrongValues, text) });
            }
        }
        match outputs.is_empty() || !expectation.is_in_range {
            true => Ok(()),
            false => judge::properties(trial.oracles, inputs, expectation, &outputs).map(drop),
        }
    };
    // If an ordinary other draw fails as well, the end of the range is not the cause, so the failure does not count.
    judged(case.variation).or_else(|defect| match judged(Some(Variation::OtherDraw)) {
        Ok(()) => Err(defect),
        Err(_) => Ok(()),
    })
}

fn newly_not_finite(got: &HostData, usual: &HostData) -> Option<f64> {
    let mut pairs = got.0.to_f64().into_iter().zip(usual.0.to_f64());
    pairs.find(|(got, usual)| !got.is_finite() && usual.is_finite()).map(|(got, _)| got)
}
