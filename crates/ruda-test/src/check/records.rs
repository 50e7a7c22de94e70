//! A check's account, as records for each of its devices.

use std::collections::BTreeMap;

use cubecl::client::Client;
use ruda_test_records::{self as records, Event, Failure, Tally};

use super::account::Account;
use super::cases::{Device, Sweep, line};
use super::declaration::Space;
use super::text::{CheckFailure, Found, add_writers};
use super::trial::Trial;
use crate::running::{self, Diff};
use crate::terminal::one_line;
use crate::{device_names, seed};

/// A failure with its report.
pub(super) fn failure(trial: &Trial, found: &Found, report: &CheckFailure) -> Failure {
    let (_, smallest) = found.smallest();
    // The smallest case may be a single element, so the picture is of the first.
    let first = found.first.1.diff.as_deref().filter(|_| found.shrunk.is_some());
    let first =
        first.map(|diff| Diff { name: format!("{}, before shrinking", diff.name), ..diff.clone() });
    let diff = first.as_ref().or(smallest.diff.as_deref());
    let mut failure = running::failure(&report.to_string(), smallest.finding(), diff);
    if let Some(picture) = &mut failure.picture {
        let (case, defect) = if first.is_some() { &found.first } else { found.smallest() };
        add_writers(trial, (case, defect), picture);
    }
    Failure { chain: report.chain.clone(), ..failure }
}

/// Records each device's cases, and the `failure` that one of them had. A single case has no `sweep`.
pub(super) fn record(
    name: &str,
    (space, sweep): (&Space, Option<&Sweep>),
    devices: &[Device],
    account: &Account,
    failure: Option<(&Client, Failure)>,
) {
    // Two cards of one model have one label.
    let mut tallies: BTreeMap<String, Tally> = BTreeMap::new();
    for device in devices {
        let tally = tallies.entry(device_names::label(&device.client)).or_default();
        let Some(own) = account.devices.get(&device.name) else { continue };
        tally.passed += own.passed;
        for (total, reasons) in
            [(&mut tally.vacuous, &own.vacuous), (&mut tally.refused, &own.refused)]
        {
            reasons
                .iter()
                .for_each(|(why, count)| *total.entry(one_line(why)).or_default() += count);
        }
    }
    let stopped = failure.is_some();
    let failed = failure.map(|(client, failure)| {
        running::uses(client);
        let label = device_names::label(client);
        let tally = Tally { failure: Some(failure), ..tallies.remove(&label).unwrap_or_default() };
        (label, tally)
    });
    let sweep = sweep.map(|Sweep { cases, .. }| {
        format!("{:016x}", cases.iter().fold(0, |hash, case| seed::named(hash, &line(case, space))))
    });
    // The failure comes last, since the panic that follows is about the latest record.
    for (device, cases) in tallies.into_iter().chain(failed) {
        running::record(Some(&device), || match sweep.clone() {
            Some(sweep) => Event::Check(records::Check {
                name: name.into(),
                sweep,
                cases,
                stopped,
                ..Default::default()
            }),
            None => Event::Outcome(cases),
        });
    }
}
