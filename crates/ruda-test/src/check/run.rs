//! Puts a check's parts together on the experiment core.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;

use ruda_test_records::Event;

use super::case::{Case, Device};
use super::failure::{Scene, failure};
use super::judge::{Judge, Reason};
use super::launch::{Launched, launch};
use super::plan::{Peer, Plan};
use super::record::{self, Tallies};
use super::report::Defect;
use super::{CheckError, FailureKind, Summary, clues, saved, shrink, sweep};
use crate::experiment::{
    self, ExecutionOutcome, Implementation, OracleSpec, ReferenceOracle, RelationalOracle, Runner,
    Shrinker, Validation, ValidationStatus,
};
use crate::progress::Progress;
use crate::running::{self, Diff};
use crate::{Config, DeviceError, DeviceName, Shard, client_for, device, lost, sim, terminal};

const DEFAULT_CASES: usize = 256;
/// Enough redraws to bring f64's greatest values under 1.
const MAX_REDRAWS: u8 = 18;
/// A shard this small may hold only cases that prove nothing, though its sweep is sound.
const SMALL_SHARD: usize = 16;
pub(super) const KERNEL: &str = "the kernel";

/// A device, and the feature that it lacks.
type Unable = (Device, String);

/// The devices that have what the check requires, and what each of the others lacks.
fn devices(plan: &Plan, config: &Config) -> Result<(Vec<Device>, Vec<Unable>), DeviceError> {
    let clients = match &plan.devices {
        Some(clients) => clients.clone(),
        None if config.device == DeviceName::Sim(sim::Profile::nvidia().name) => sim::clients(),
        None => vec![client_for(&config.device)?],
    };
    let (mut able, mut lacks) = (Vec::new(), Vec::new());
    for device in clients.into_iter().map(Device::from) {
        match plan.needs.iter().find(|need| !(need.is_met)(&device.client)) {
            Some(need) => lacks.push((device, need.name.clone())),
            None => able.push(device),
        }
    }
    Ok((able, lacks))
}

/// The one case that the settings ask for, on the very device that it names.
fn replayed(plan: &Plan, config: &Config, devices: &[Device]) -> Result<Option<Case>, String> {
    let replay =
        config.check.replay.as_deref().map(|text| text.split_once(' ').unwrap_or((text, "")));
    let Some((name, line)) = replay else { return Ok(None) };
    if name != plan.name {
        terminal::notice(format_args!(
            "RUDA_TEST_REPLAY is for `{name}`, so check `{}` sweeps as usual",
            plan.name
        ));
        return Ok(None);
    }
    let (mut case, name) = Case::parse(line, plan, devices[0].clone())?;
    case.device = match devices.iter().find(|device| device.name == name) {
        Some(device) => device.clone(),
        None => name
            .parse()
            .and_then(|name| client_for(&name))
            .map_err(|error| error.to_string())?
            .into(),
    };
    Ok(Some(case))
}

/// Each saved case with its place: on its own device if that is swept, and else on all that are.
fn saved_cases(
    plan: &Plan,
    path: &Path,
    devices: &[Device],
) -> Result<Vec<(Case, String)>, String> {
    let mut cases = Vec::new();
    for (number, line) in
        saved::read(path).map_err(|error| format!("{}: {error}", path.display()))?
    {
        let place = format!("{}:{number}", path.display());
        let (case, name) = Case::parse(&line, plan, devices[0].clone())
            .map_err(|problem| format!("{place}: {problem}"))?;
        if !case.meets_constraints(plan) {
            terminal::notice(format_args!("{place}: not run, since a constraint rules it out"));
            continue;
        }
        let is_swept = devices.iter().any(|device| device.name == name);
        let chosen = devices.iter().filter(|device| !is_swept || device.name == name);
        cases.extend(chosen.map(|device| {
            (Case { device: device.clone(), ..case.clone() }, format!("the case at {place}"))
        }));
    }
    Ok(cases)
}

fn implementations<'a>(
    plan: &'a Plan<'a>,
    config: &'a Config,
) -> Vec<Implementation<'a, Case, Launched>> {
    let kernel = plan.kernel.as_ref().expect("the plan was validated");
    let mut all = vec![Implementation::new(KERNEL, move |case: &Case| {
        launch(plan, case, &case.device.client, kernel, false)
    })];
    all.extend(plan.peers.iter().map(|peer| match peer {
        Peer::Kernel(name, other) => {
            Implementation::new(format!("`{name}`"), move |case: &Case| {
                launch(plan, case, &case.device.client, other, false)
            })
        }
        Peer::Device(client) => Implementation::new(
            format!("the run on {}", crate::device::name_of(client)),
            move |case: &Case| launch(plan, case, client, kernel, false),
        ),
        Peer::Rerun => Implementation::new("a second run", move |case: &Case| {
            let mut reordered = config.sim.clone();
            reordered.seed = reordered.seed.wrapping_add(case.seed).wrapping_add(1);
            reordered.scope(|| launch(plan, case, &case.device.client, kernel, true))
        }),
    }));
    all
}

pub(super) fn defect(validation: &Validation<Reason>) -> Option<&Defect> {
    match &validation.status {
        ValidationStatus::Invalid(Reason::Defect(defect)) => Some(defect),
        _ => None,
    }
}

/// The items of a shard, and those of the others.
fn split<T>(items: Vec<T>, shard: Shard) -> (Vec<T>, Vec<T>) {
    let mut positions = 0..;
    items.into_iter().partition(|_| positions.next().is_some_and(|at| shard.holds(at)))
}

/// Runs the sweep, or `only` one case, which is neither shrunk nor saved.
pub(super) fn run<'a>(
    plan: &'a Plan<'a>,
    config: &'a Config,
    only: Option<Case>,
) -> Result<Summary, CheckError> {
    let invalid = |problem| CheckError::Invalid(format!("check `{}`: {problem}", plan.name));
    let is_recording = running::is_recording();
    plan.validate().map_err(invalid)?;
    let (devices, unable) = devices(plan, config).map_err(|error| match error {
        DeviceError::Lost(text) => CheckError::DeviceLost(text),
        error => invalid(error.to_string()),
    })?;
    let mut lacks = Vec::new();
    for (device, need) in &unable {
        let event =
            || Event::Outcome(running::refused(format!("check `{}` needs {need}", plan.name)));
        running::record(Some(&device::label(&device.client)), event);
        lacks.push(format!("{}, which lacks {need}", device.name));
    }
    if devices.is_empty() {
        return Err(CheckError::NotRun(format!(
            "check `{}` cannot run on {}",
            plan.name,
            lacks.join(", or on ")
        )));
    }
    let path = config.check.directory.join(format!("{}.txt", plan.name));
    let replayed = replayed(plan, config, &devices)
        .map_err(|problem| invalid(format!("RUDA_TEST_REPLAY: {problem}")))?;
    let replayed = only
        .map(|case| (case, "the case to time".into()))
        .or(replayed.map(|case| (case, "the case to replay".into())));
    let is_replay = replayed.is_some();
    let (given, sweep) = match replayed {
        Some(given) => (vec![given], Vec::new()),
        None => {
            let budget = config.check.cases.or(plan.cases).unwrap_or(DEFAULT_CASES);
            (
                saved_cases(plan, &path, &devices).map_err(invalid)?,
                sweep::cases(plan, &devices, config.check.seed, budget),
            )
        }
    };

    let shard = if is_replay { Shard::default() } else { config.check.shard };
    // Saved cases are dealt out apart, so that one more of them moves no other case.
    let (given, (swept, others)) = (split(given, shard).0, split(sweep.clone(), shard));
    let mut tallies = Tallies::default();
    devices
        .iter()
        .filter(|_| !is_replay)
        .for_each(|device| *tallies.on(&device.client) = Default::default());
    let record = |tallies: Tallies| {
        tallies.record(plan, Some(&sweep[..]).filter(|_| !is_replay));
        running::compilations()
    };

    let (judge, progress) =
        (Judge::new(plan), Progress::new(&plan.name, given.len() + swept.len()));
    let tried = RefCell::new(HashSet::new());
    let expect = |case: &Case, _, ()| {
        tried.borrow_mut().insert(case.line(plan));
        progress.step();
        (judge.prepare(case), None)
    };
    let reference = ReferenceOracle::new("reference", (), expect, |case, expected, actual| {
        judge.against_reference(case, expected, actual)
    });
    let relation = RelationalOracle::new("agreement", |_: &Case, left, right| {
        judge.against_kernel(left, right)
    });
    let oracles = if plan.peers.is_empty() {
        OracleSpec::Reference(reference)
    } else {
        OracleSpec::ReferenceAndRelational(reference, relation)
    };
    let candidates = |case: &Case| {
        progress.shrinking();
        let is_lost = lost::enter(&case.device.client).is_err();
        let mut all = if is_replay || is_lost {
            Vec::new()
        } else {
            shrink::candidates(case, plan, &devices)
        };
        let mut listed = HashSet::new();
        all.retain(|other| {
            !tried.borrow().contains(&other.line(plan)) && listed.insert(other.line(plan))
        });
        all
    };
    let runner = Runner::new(oracles)
        .shrinker(
            Shrinker::new(candidates, |case| case.line(plan)).max_steps(config.check.shrink_steps),
        )
        .same_failure(
            |a, b| matches!((a, b), (Reason::Defect(a), Reason::Defect(b)) if a.kind == b.kind),
        )
        .stop_at_first_failure();
    let runner = implementations(plan, config).into_iter().fold(runner, Runner::implementation);

    let redrawn = swept.into_iter().map(|mut case| {
        while case.smaller < MAX_REDRAWS
            && matches!(judge.prepare(&case), ExecutionOutcome::Unsupported(_))
        {
            case.smaller += 1;
        }
        case
    });
    let mut cases = Vec::new();
    let all = given
        .iter()
        .map(|(case, _)| case.clone())
        .chain(redrawn)
        .inspect(|case| cases.push(case.clone()));
    let is_simulated = |device: &Device| sim::Profile::of(&device.client).is_some();
    let launches = || devices.iter().all(is_simulated).then(|| sim::activity().launches);
    let launches_before = launches();
    let mut result = runner.run(all.map(experiment::Case::new));

    let judged = cases.iter().zip(&result.cases).take(cases.len() - result.failures.len().min(1));
    judged.for_each(|(case, validations)| tallies.count(case, validations));

    if let Some(smallest) = result.failures.pop() {
        let (wrong, client) = (
            defect(&smallest.validation).expect("a failure has a defect"),
            &smallest.input.device.client,
        );
        if wrong.kind == FailureKind::DeviceLost
            && lost::enter(client).is_err()
            && !lost::is_culprit(client)
        {
            record(tallies);
            return Err(CheckError::DeviceLost(wrong.text.clone()));
        }
        if wrong.kind == FailureKind::WrongValues
            && let Some(problem) = clues::misshapen_reference(plan, &judge, &sweep)
        {
            record(tallies);
            return Err(invalid(problem));
        }
        let first = result.cases.last().and_then(|validations| validations.iter().find_map(defect));
        let origin = given
            .get(cases.len() - 1)
            .map_or_else(|| format!("case {}", cases.len()), |(_, place)| place.clone());
        // A mistake in the test itself is no case to keep.
        let is_the_kernel_s = first.is_some_and(|defect| {
            !matches!(defect.kind, FailureKind::ReferencePanic | FailureKind::Shape)
        });
        let is_saved = given.iter().any(|(case, _)| case.line(plan) == smallest.input.line(plan));
        let save_in = (config.check.save && is_the_kernel_s && !is_saved).then_some(path);
        let is_idle = !is_replay && launches_before.is_some() && launches() == launches_before;
        let scene = Scene { judge: &judge, sweep: &sweep, first, origin, is_idle };
        let failure = failure(plan, config, &smallest, scene, save_in);
        if is_recording {
            // The smallest case may be a single element, so the picture is of the first.
            let diff = first.and_then(|first| first.diff.as_ref());
            let diff = diff.map(|diff| Diff {
                name: format!("{}, before shrinking", diff.name),
                ..diff.clone()
            });
            let diff = diff.filter(|_| !smallest.trail.is_empty()).or(wrong.diff.clone());
            tallies.on(client).failure = Some(running::failure(&failure.report, diff.as_ref()));
            running::uses(client);
        }
        record(tallies);
        return Err(CheckError::Failed(Box::new(failure)));
    }
    let mut summary = Summary {
        worst_error: judge.worst.get(),
        shard,
        compilations: record(tallies),
        ..Summary::new(&plan.name)
    };
    let mut ran = Vec::new();
    for (case, validations) in cases.iter().zip(&result.cases) {
        match record::excuse(validations) {
            Some(Reason::Refused(reason)) => {
                *summary.refused.entry(reason.clone()).or_default() += 1
            }
            Some(Reason::Vacuous(reason)) => {
                *summary.vacuous.entry((*reason).into()).or_default() += 1
            }
            _ => ran.push(case),
        }
        summary.redrawn += usize::from(case.smaller > 0);
    }
    summary.ran = ran.len();
    if is_replay {
        summary.devices.push(cases[0].device.name.clone());
    } else {
        summary.cover(plan, &devices, &[ran, others.iter().collect()].concat());
        let clients: Vec<_> = devices.iter().map(|device| &device.client).collect();
        device::unreached_targets(config, &clients).for_each(terminal::notice);
        if !devices.iter().any(is_simulated) {
            summary.not_tried.push("the simulator, which alone finds races".into());
        }
        summary.not_tried.extend(lacks);
        summary.saved = given.len();
    }
    if cases.is_empty() && others.is_empty() {
        summary.missed = vec![
            "every case; the constraints, the devices' dtypes or the budget leave none".into(),
        ];
    }
    let is_excused = !others.is_empty() && cases.len() < SMALL_SHARD;
    if summary.ran == 0 && !is_excused {
        Err(CheckError::NothingRan(Box::new(summary)))
    } else {
        Ok(summary)
    }
}
