//! Runs a check: each case goes through its trial and into the account, up to the first that fails.

use std::cell::RefCell;
use std::collections::HashSet;

use cubecl::client::Client;
use ruda_test_cubecl_host as host;
use ruda_test_records::{Event, Failure};

use super::account::{Account, Verdict};
use super::cases::{Case, Device, Devices, Origin, SavedFile, Schedule, Sweep, candidates, line};
use super::declaration::Declaration;
use super::defect::{Defect, FailureKind};
use super::further::{self, Further};
use super::narrowing::narrow_down;
use super::records;
use super::text::{self, CheckError, Found, Gaps, Summary};
use super::trial::{Passed, Prepared, Trial};
use crate::NoticeCode::{NotCompiled, SavedCaseSkipped};
use crate::experiment::{Shrinker, shrink};
use crate::progress::Progress;
use crate::{Config, DeviceError, device, lost, running, terminal};

const DEFAULT_CASES: usize = 256;
/// Decoys are tried in each case before this one, and then at each multiple of it.
const DECOY_STEP: usize = 8;
/// The most other seeds that are tried for a case that repeats an earlier one, if the product of its dims is at most `TINY`.
const RESEEDS: usize = 8;
const TINY: usize = 512;

/// A valid check, with its devices and its cases.
struct Run<'d, 'a> {
    name: &'d str,
    config: &'d Config,
    trial: Trial<'d, 'a>,
    devices: Devices,
    file: SavedFile,
    schedule: Schedule,
    progress: Progress,
}

/// Runs the sweep, or `only` one case, which is not shrunk.
pub(super) fn sweep(
    declaration: &Declaration,
    config: &Config,
    only: Option<Case>,
) -> Result<(Summary, Account), CheckError> {
    // This opens the records, so that a panic during the sweep is recorded too.
    running::is_recording();
    let result = Run::new(declaration, config, only).and_then(|mut run| {
        let mut account = Account::new(run.trial.space);
        let (found, unread) = host::unread_of(|| {
            run.try_cases(&mut account).map_err(|found| {
                let (trial, sweep) = (&run.trial, run.schedule.sweep.as_ref());
                Box::new(narrow_down(trial, &run.devices, sweep, run.shrink(*found)))
            })
        });
        account.unread = unread.iter().map(ToString::to_string).collect();
        match found {
            Ok(()) => Ok((run.conclude(declaration, &mut account)?, account)),
            Err(found) => Err(run.fail(&account, *found)),
        }
    });
    if let Err(error @ CheckError::Invalid(_)) = &result {
        running::record(None, || Event::Outcome(running::failed(&error.to_string(), None)));
    }
    result
}

pub(super) fn invalid(name: &str, problem: impl std::fmt::Display) -> CheckError {
    CheckError::Invalid(format!("check `{name}`: {problem}"))
}

/// The devices of a check, of which at least one has what it requires.
fn devices(declaration: &Declaration, config: &Config) -> Result<Devices, CheckError> {
    let Declaration { name, devices: chosen, needs, space, .. } = declaration;
    let mut devices =
        Devices::open(chosen.as_deref(), needs, config).map_err(|error| match error {
            DeviceError::Lost(text) => CheckError::DeviceLost(text),
            error => invalid(name, error),
        })?;
    devices.keep_to_advertised_planes(space);
    for (device, need) in &devices.unable {
        running::ruled_out(&device.client, name, need);
    }
    if devices.able.is_empty() {
        let lacks = devices.lacks().join(", or on ");
        return Err(CheckError::NotRun(format!("check `{name}` cannot run on {lacks}")));
    }
    Ok(devices)
}

/// Whether all that judges a check is the kernel itself, on the device under test.
fn is_its_own_oracle(declaration: &Declaration, under_test: &Device) -> bool {
    let Declaration { devices, peers, oracles, .. } = declaration;
    devices.as_ref().is_none_or(|chosen| chosen.len() == 1)
        && oracles.is_empty()
        && peers.iter().all(|peer| peer.is_device(&under_test.client))
}

/// The line that the settings ask this check to replay.
fn line_to_replay<'c>(name: &str, config: &'c Config) -> Option<&'c str> {
    let text = config.check.replay.as_deref()?;
    let (wanted, line) = text.split_once(' ').unwrap_or((text, ""));
    if wanted != name {
        terminal::tell(format_args!(
            "RUDA_TEST_REPLAY is for `{wanted}`, so check `{name}` sweeps as usual"
        ));
    }
    (wanted == name).then_some(line)
}

impl<'d, 'a> Run<'d, 'a> {
    fn new(
        declaration: &'d Declaration<'a>,
        config: &'d Config,
        only: Option<Case>,
    ) -> Result<Self, CheckError> {
        let Declaration { name, site, space, .. } = declaration;
        let trial = Trial::new(declaration).map_err(|problem| invalid(name, problem))?;
        let devices = devices(declaration, config)?;
        let (able, settings) = (&devices.able, &config.check);
        if is_its_own_oracle(declaration, &able[0]) {
            let problem = format!(
                "`.same_on(..)` is given {}, the device under test, so nothing judges its outputs; give it another device, list the devices to compare with it in `.devices([..])`, or add `.reference(..)`",
                able[0].name
            );
            return Err(invalid(name, problem));
        }
        let path = settings.directory.join(format!("{name}.txt"));
        let file =
            SavedFile { path, owner: running::check_owner(name, (site, space.fingerprint())) };
        let schedule = match (only, line_to_replay(name, config)) {
            (Some(case), _) => Ok(Schedule::single(case, Origin::Timed)),
            (None, Some(line)) => Schedule::replay(line, space, able)
                .map_err(|problem| format!("RUDA_TEST_REPLAY: {problem}")),
            (None, None) => {
                let budget = settings.cases.or(declaration.cases).unwrap_or(DEFAULT_CASES);
                Sweep::new(space, able, settings.seed, budget)
                    .and_then(|sweep| Schedule::sweep(space, able, &file, sweep, settings.shard))
            }
        };
        let schedule = schedule.map_err(|problem| invalid(name, problem))?;
        if let Some(problem) = schedule.cases.iter().find_map(|(case, _)| case.wrong_strides(space))
        {
            return Err(invalid(name, problem));
        }
        let progress = Progress::new(name, schedule.cases.len());
        Ok(Self { name, config, trial, devices, file, schedule, progress })
    }

    /// Tiny tensors of zeros or whole numbers often repeat an earlier case, and then get other seeds.
    fn prepare_unrepeated(&self, case: &mut Case, account: &Account) -> Result<Prepared, Defect> {
        let mut prepared = self.trial.prepare_in_range(case)?;
        for _ in 0..RESEEDS {
            if case.work() > TINY || !account.has_seen(case, prepared.inputs.identity) {
                break;
            }
            (case.seed, case.smaller) = (case.seed + 1, 0);
            prepared = self.trial.prepare_in_range(case)?;
        }
        Ok(prepared)
    }

    /// Takes the case at this place in the schedule through its trial. A shader is given no strides, so once a case has
    /// launched one, the sweep stops padding rows. If that case had padded rows itself, it is tried again without.
    fn try_case(
        &mut self,
        at: usize,
        account: &Account,
    ) -> (Case, Result<(Passed, Prepared), Defect>) {
        let (space, (before, _)) = (self.trial.space, running::hand_written_launches());
        let (mut case, origin) = self.schedule.cases[at].clone();
        let prepared = match origin {
            Origin::Swept => self.prepare_unrepeated(&mut case, account),
            _ => self.trial.prepare(&case),
        };
        let tried = prepared
            .and_then(|prepared| Ok((further::run(&self.trial, &case, &prepared)?, prepared)));
        let (launches, language) = running::hand_written_launches();
        if launches > before && space.hand_written.replace(language).is_none() {
            self.schedule.pack_rows(space);
            if origin == Origin::Swept && case.pack_rows(space) {
                host::journal().take_reported_finding();
                return self.try_case(at, account);
            }
        }
        (case, tried)
    }

    /// Enters each case in the account, up to the first that fails.
    fn try_cases(&mut self, account: &mut Account) -> Result<(), Box<Found>> {
        let mut further = Further::new(self.schedule.cases.len());
        // A failure that needs a variation says less than one that does not, so it waits for the end.
        let mut varied = None;
        for number in 1..=self.schedule.cases.len() {
            self.progress.step();
            let (case, tried) = self.try_case(number - 1, account);
            let origin = &self.schedule.cases[number - 1].1;
            let found = |failure| Box::new(Found::new(failure, origin.clone(), number));
            let (passed, prepared) = tried.map_err(|defect| found((case.clone(), defect)))?;
            let given = (&case, origin, self.schedule.sweep.is_none());
            match further.try_all(&self.trial, given, (&passed, &prepared), account) {
                Err(other) if other.0.is_varied() => _ = varied.get_or_insert(found(*other)),
                result => result.map_err(|other| found(*other))?,
            }
            account.enter(self.trial.space, (&case, origin), &passed);
            if let Ok(shown) = &passed.shown
                && (number < DECOY_STEP || number % DECOY_STEP == 0)
            {
                let tried =
                    self.trial.decoys(&prepared, shown, |at, decoy| account.wants(at, decoy));
                tried.into_iter().for_each(|each| account.enter_decoy(each));
            }
        }
        varied.map_or(Ok(()), Err)
    }

    /// Looks for a simpler case that fails in the same way. A single case stays as it is.
    fn shrink(&self, found: Found) -> Found {
        let ((first, original), space) = (&found.first, self.trial.space);
        let is_lost = |case: &Case| lost::enter(&case.device.client).is_err();
        let tried = RefCell::new(HashSet::from([line(first, space)]));
        let simpler = |case: &Case| {
            self.progress.shrinking();
            // A case that was stretched past a limit of the device already has the least size that passes that limit.
            let is_past = original.passed_limit.is_some()
                && found.origin == Origin::Swept
                && !case.is_declared(space);
            if self.schedule.sweep.is_none() || is_lost(case) || is_past {
                return Vec::new();
            }
            let (mut all, mut listed) =
                (candidates(case, space, &self.devices.able), tried.borrow().clone());
            all.retain(|other| listed.insert(line(other, space)));
            all
        };
        let (limit, mut tries, mut latest) = (self.config.check.shrink_steps, 0, None);
        let still_fails = |case: &Case| {
            self.progress.step();
            tried.borrow_mut().insert(line(case, space));
            tries += 1;
            let result = further::attempt(&self.trial, case, original.is_wide);
            let is_same =
                |other: &Defect| (other.kind, other.peer) == (original.kind, original.peer);
            result.err().filter(is_same).map(|defect| latest = Some(defect)).is_some()
        };
        let shrinker = Shrinker::new(simpler, |_| String::new()).max_steps(limit);
        let (case, _) = shrink(first.clone(), &shrinker, still_fails);
        drop(shrinker);
        Found {
            is_capped: tries == limit,
            is_lost: is_lost(&case),
            shrunk: latest.map(|defect| (case, defect)),
            ..found
        }
    }

    fn record(&self, account: &Account, failure: Option<(&Client, Failure)>) {
        let cases = (self.trial.space, self.schedule.sweep.as_ref());
        if running::is_recording() {
            records::record(self.name, cases, &self.devices.able, account, failure);
        }
    }

    /// Saves, reports and records a failure, unless the kernel is not to blame for it.
    fn fail(&self, account: &Account, found: Found) -> CheckError {
        let (case, defect) = found.smallest();
        let client = &case.device.client;
        let sweep = self.schedule.sweep.as_ref().map_or(&[][..], |sweep| &sweep.cases);
        let other_cause = match defect.kind {
            FailureKind::DeviceLost if found.is_lost && !lost::is_culprit(client) => {
                Some(CheckError::DeviceLost(defect.text.clone()))
            }
            FailureKind::WrongValues => text::misshapen_reference(&self.trial, sweep)
                .map(|problem| invalid(self.name, problem)),
            _ => None,
        };
        if let Some(error) = other_cause {
            self.record(account, None);
            running::compilations();
            return error;
        }
        // A case is not saved if the mistake is in the test itself.
        let blames_the_kernel =
            !matches!(defect.kind, FailureKind::ReferencePanic | FailureKind::Shape);
        let is_new =
            found.shrunk.is_some() || matches!(found.origin, Origin::Swept | Origin::Borrowed(_));
        let saved = (self.config.check.save && blames_the_kernel && is_new)
            .then(|| self.file.append(&line(case, self.trial.space)))
            .filter(|appended| !matches!(appended, Ok(false)))
            .map(|appended| (self.file.path.clone(), appended.map(drop)));
        let failure = text::report(self.name, (&self.trial, sweep), &found, saved, self.config);
        let recorded =
            running::is_recording().then(|| records::failure(&self.trial, &found, &failure));
        self.record(account, recorded.map(|failure| (client, failure)));
        running::compilations();
        CheckError::Failed(Box::new(failure))
    }

    /// The verdict on a run in which no case failed.
    fn conclude(
        &self,
        declaration: &Declaration,
        account: &mut Account,
    ) -> Result<Summary, CheckError> {
        let Self { trial, devices, schedule, config, .. } = self;
        schedule.elsewhere().for_each(|case| account.enter_elsewhere(trial.space, case));
        let account = &*account;
        let (sweep, allowed) = (schedule.sweep.as_ref(), &config.sim.allow);
        let gaps = sweep.map(|sweep| Gaps { trial, devices, sweep, account, allowed });
        let mut summary = Summary::new(self.name, trial, account, (gaps, schedule.shard));
        let is_timed = schedule.cases.first().is_some_and(|(_, origin)| *origin == Origin::Timed);
        if is_timed {
            summary.note(text::oracle_facts(trial, account));
        }
        summary.note(schedule.skipped.iter().map(|why| (SavedCaseSkipped, why.clone())));
        if sweep.is_some() {
            let clients = Vec::from_iter(devices.able.iter().map(|device| &device.client));
            let targets = device::unreached_targets(config, &clients);
            summary.note(targets.into_iter().map(|it| (NotCompiled, it)));
        }
        // One case or one shard need not reach everything.
        let is_whole = sweep.is_some() && schedule.shard.count() == 1;
        summary.hold_to_coverage(declaration, account, is_whole);
        let verdict = match account.verdict() {
            Verdict::Pass if summary.falls_short() => Verdict::Unchecked,
            // The case was chosen for the output that was wrong, and need not check the others.
            Verdict::Unchecked if schedule.cases[0].1 == Origin::Replayed => Verdict::Pass,
            verdict => verdict,
        };
        // A timed case need not check every output, so no failure is recorded. `timed` tries it again with other values.
        let failure = (verdict == Verdict::Unchecked && !is_timed)
            .then(|| running::failure(&summary.to_string(), None, None));
        self.record(account, failure.map(|failure| (&devices.able[0].client, failure)));
        summary.compilations = running::compilations();
        summary.note(running::not_compiled(&summary.compilations));
        match verdict {
            Verdict::Pass => Ok(summary),
            Verdict::NothingRan => Err(CheckError::NothingRan(Box::new(summary))),
            Verdict::Unchecked => Err(CheckError::Unchecked(Box::new(summary))),
        }
    }
}
