//! Runs a check that is known to fail on some devices: there it must fail, and on the others pass.

use cubecl::client::Client;

use super::cases::{Device, clients};
use super::declaration::Declaration;
use super::defect::FailureKind::{Panic, ReferencePanic, Shape};
use super::run::{invalid, sweep};
use super::strength;
use super::text::{CheckError, CheckFailure, Summary};
use crate::{Config, DeviceName, NoticeCode, Shard, running};

fn matches_device_name(client: &Client, pattern: &str) -> bool {
    let name = Device::from(client.clone()).name;
    name == pattern || name.split(':').next() == Some(pattern)
}

/// The failure on the declaration's devices, or `None` if none of them has what the check needs.
fn expect_failure(
    declaration: &Declaration,
    config: &Config,
    (device, reason): (&str, &str),
) -> Result<Option<CheckFailure>, CheckError> {
    // The case that fails may be anywhere in the check's own sweep, so no shard, budget or replay may cut that short.
    // The failure is known, so its case is not saved.
    let mut config = config.clone();
    (config.check.shard, config.check.cases, config.check.replay, config.check.save) =
        (Shard::default(), None, None, false);
    let name = &declaration.name;
    match running::aside(|| sweep(declaration, &config, None)) {
        Err(CheckError::Failed(failure))
            if !matches!(failure.kind, Panic | ReferencePanic | Shape) =>
        {
            Ok(Some(*failure))
        }
        Err(CheckError::NotRun(_)) => Ok(None),
        Err(other) => Err(other),
        Ok((summary, _)) => Err(CheckError::Invalid(format!(
            "check `{name}` is known to fail on {device} ({reason}), but {} cases passed there; remove its `.known_failure(..)`",
            summary.ran
        ))),
    }
}

/// Runs a check, and gives its test the notices of a pass.
#[track_caller]
pub(super) fn run_all(
    mut declaration: Declaration,
    config: &Config,
) -> Result<Summary, CheckError> {
    let (name, known) = (declaration.name.clone(), declaration.known_failures.clone());
    let (chosen, mut failures) = (declaration.devices.clone(), Vec::new());
    let all = (!known.is_empty()).then(|| clients(chosen.as_deref(), config));
    let all = all.and_then(Result::ok).unwrap_or_default();
    let (mut others, mut facts) = (all.clone(), Vec::new());
    for (device, reason) in &known {
        device.parse::<DeviceName>().map_err(|problem| invalid(&name, problem))?;
        let mut failing = Vec::new();
        for client in all.iter().filter(|client| matches_device_name(client, device)) {
            let device = Device::from(client.clone()).name;
            declaration.devices = Some(vec![client.clone()]);
            if let Some(failure) = expect_failure(&declaration, config, (&device, reason))? {
                let why = format!("it is known to fail on {device}: {reason}");
                running::check_refused(Some(client), &name, &why);
                others.retain(|other| other.service_id() != client.service_id());
                failures.push(failure);
                failing.push(device);
            }
        }
        let fact = format!("it is known to fail on {}: {reason}", failing.join(", "));
        facts.extend((!failing.is_empty()).then_some((NoticeCode::KnownFailure, fact)));
    }
    let is_all_known = !failures.is_empty() && others.is_empty();
    declaration.devices = if failures.is_empty() { chosen } else { Some(others) };
    let mut summary = match is_all_known {
        true => Summary::named(&name),
        false => match strength::run(&mut declaration, config) {
            Err(CheckError::NotRun(_)) if !failures.is_empty() => Summary::named(&name),
            result => result?,
        },
    };
    summary.known_failures = failures;
    summary.note(facts);
    running::notices(summary.notices());
    Ok(summary)
}
