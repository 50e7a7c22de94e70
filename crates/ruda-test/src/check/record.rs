//! A check's cases, as records for each of its devices.

use std::collections::BTreeMap;

use ruda_test_records::{self as records, Event, Tally};

use super::case::Case;
use super::judge::Reason;
use super::plan::Plan;
use crate::experiment::{Validation, ValidationStatus};
use crate::{device, running, seed};

/// Why a case that did not fail proved nothing, if it did not.
pub(super) fn excuse(validations: &[Validation<Reason>]) -> Option<&Reason> {
    validations.iter().find_map(|validation| match &validation.status {
        ValidationStatus::Unsupported(reason) => Some(reason),
        _ => None,
    })
}

/// The cases of each device, by its label.
#[derive(Default)]
pub(super) struct Tallies(BTreeMap<String, Tally>);

impl Tallies {
    pub fn on(&mut self, client: &cubecl::client::Client) -> &mut Tally {
        self.0.entry(device::label(client)).or_default()
    }

    /// Counts a case that did not fail.
    pub fn count(&mut self, case: &Case, validations: &[Validation<Reason>]) {
        let tally = self.on(&case.device.client);
        match excuse(validations) {
            Some(Reason::Refused(why)) => {
                *tally.refused.entry(crate::outcome::one_line(why)).or_default() += 1
            }
            Some(Reason::Vacuous(why)) => *tally.vacuous.entry((*why).into()).or_default() += 1,
            _ => tally.passed += 1,
        }
    }

    /// `sweep` is that of all shards. A single case has none.
    pub fn record(self, plan: &Plan, sweep: Option<&[Case]>) {
        if !running::is_recording() {
            return;
        }
        let hash =
            |cases: &[Case]| cases.iter().fold(0, |hash, case| seed::named(hash, &case.line(plan)));
        let sweep = sweep.map(|cases| format!("{:016x}", hash(cases)));
        let stopped = self.0.values().any(|tally| tally.failure.is_some());
        for (device, cases) in self.0 {
            running::record(Some(&device), || match sweep.clone() {
                Some(sweep) => {
                    Event::Check(records::Check { name: plan.name.clone(), sweep, cases, stopped })
                }
                None => Event::Outcome(cases),
            });
        }
    }
}
