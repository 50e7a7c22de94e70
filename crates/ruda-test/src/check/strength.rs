//! Runs a check, and then its mutants if the test or the settings ask for those.

use ruda_test_cubecl_host as host;
use ruda_test_records::{self as records, Event};

use super::account::Account;
use super::declaration::Declaration;
use super::mutation::try_mutants;
use super::run::sweep;
use super::text::{CheckError, Mutants, Summary, oracle_facts};
use super::trial::Trial;
use crate::NoticeCode::{DeclarationUnused, MutantSurvived, NotRun};
use crate::{Config, DeviceName, Shard, device_names, running, terminal};

/// The survivors that a record holds.
const RECORDED: usize = 100;

pub(super) fn run(declaration: &mut Declaration, config: &Config) -> Result<Summary, CheckError> {
    let (settings, is_wanted) = (&config.check, declaration.wants_mutants);
    let (mut summary, mut account) = match sweep(declaration, config, None) {
        // The simulator may have what the device lacks.
        Err(CheckError::NotRun(why)) if is_wanted => {
            let mut summary = Summary::named(&declaration.name);
            summary.note([(NotRun, why)]);
            (summary, Account::default())
        }
        result => result?,
    };
    if !(is_wanted || settings.mutants && settings.replay.is_none() && settings.shard.index() == 1)
    {
        return Ok(summary);
    }
    let device = account.cases.first().map(|case| device_names::label(&case.device.client));
    let mutants = match running::aside(|| mutants(declaration, config, &mut account)) {
        Ok(mutants) => mutants,
        Err(error @ CheckError::Failed(_)) if is_wanted => return Err(error),
        Err(error) => Mutants::none(&declaration.name, terminal::one_line(&error.to_string())),
    };
    let has_tried = !mutants.survivors().is_empty()
        || !mutants.caught().is_empty()
        || declaration.dismissed.iter().any(|(name, _)| mutants.needs(name));
    if !has_tried || !mutants.survivors().is_empty() {
        let code = if has_tried { MutantSurvived } else { NotRun };
        summary.note([(code, mutants.score_line())]);
    }
    // Only now is the account that of a whole sweep on the simulator, which alone measures coverage.
    let unreached = account.coverage.unreached();
    let is_needed =
        |name: &str| mutants.needs(name) || unreached.iter().any(|each| each.name == name);
    let unneeded = declaration.dismissed.iter().filter(|(name, _)| has_tried && !is_needed(name));
    summary.note(unneeded.map(|(name, _)| {
        (DeclarationUnused, format!("it dismisses `{name}`, which is no survivor"))
    }));
    running::record(device.as_deref(), || {
        let survivors =
            mutants.survivors().iter().take(RECORDED).map(ToString::to_string).collect();
        let mutants =
            Some(records::Mutants { score: mutants.score(), text: mutants.headline(), survivors });
        let name = declaration.name.clone();
        Event::Check(records::Check { name, mutants, ..Default::default() })
    });
    summary.mutants = Some(mutants);
    Ok(summary)
}

/// Mutants need a whole sweep on the simulator. Unless the `account` is of one, that is run first, and its account takes the place.
fn mutants(
    declaration: &mut Declaration,
    config: &Config,
    account: &mut Account,
) -> Result<Mutants, CheckError> {
    account.cases.retain(|case| host::is_simulated(&case.device.client));
    if account.cases.is_empty() || config.check.shard.count() > 1 || config.check.replay.is_some() {
        let mut config = config.clone();
        (config.check.shard, config.check.replay, config.check.save) =
            (Shard::default(), None, false);
        declaration.devices.iter_mut().for_each(|devices| devices.retain(host::is_simulated));
        declaration.devices.take_if(|devices| devices.is_empty());
        let devices = ruda_test_config::devices(&config);
        if !devices.iter().all(|device| matches!(device, DeviceName::Sim(_))) {
            ruda_test_config::choose_every_profile(&mut config);
        }
        *account = sweep(declaration, &config, None)?.1;
    }
    let Declaration { name, dismissed, .. } = &*declaration;
    let trial = Trial::new(declaration).expect("it has run");
    let tried = try_mutants(name, &trial, (&account.cases, &account.coverage), &config.check);
    let doubts = oracle_facts(&trial, account).into_iter().map(|(_, fact)| fact).collect();
    Ok(Mutants::new(name, tried, dismissed, (config.check.seed, doubts)))
}
