//! The report of a case that fails.

use std::io;
use std::mem::discriminant;
use std::path::PathBuf;

use ruda_test_cubecl_host as host;
use ruda_test_tensor::{DrawOptions, Pattern, Tensor, TensorFilter, draw, draw_diff, pattern_text};

use super::explanation::{Explained, explain};
use super::{CheckFailure, clues, replay, wording};
use crate::check::cases::{Case, Origin, line};
use crate::check::defect::{Defect, FailureKind, catch_panic};
use crate::check::inputs::{Inputs, Slot};
use crate::check::trial::{Prepared, Trial};
use crate::running::Diff;
use crate::{Config, PrintConfig, terminal};

/// An input of at most this many elements is drawn.
const DRAWN_INPUT: usize = 32;
/// The values that fit a line.
const DRAWN_COLUMNS: usize = 8;

/// A failure, as it was found and as small as it got.
pub(in crate::check) struct Found {
    pub first: (Case, Defect),
    pub origin: Origin,
    /// The first case's number in its run, from 1.
    pub number: usize,
    /// `None` if no simpler case fails.
    pub shrunk: Option<(Case, Defect)>,
    /// Shrinking used up its tries.
    pub is_capped: bool,
    /// The device was lost, by this case or while it was shrunk.
    pub is_lost: bool,
    /// It fails again, and both it and the whole sweep pass on each of the other profiles that the settings have chosen.
    pub is_on_one_profile: bool,
    /// What it turns out to depend on, such as its schedule, each in a line.
    pub causes: Vec<String>,
}

impl Found {
    pub fn new(first: (Case, Defect), origin: Origin, number: usize) -> Self {
        Self {
            first,
            origin,
            number,
            shrunk: None,
            is_capped: false,
            is_lost: false,
            is_on_one_profile: false,
            causes: Vec::new(),
        }
    }

    pub fn smallest(&self) -> &(Case, Defect) {
        self.shrunk.as_ref().unwrap_or(&self.first)
    }
}

/// `saved` is the file that the smallest case was to be added to, and how that went.
pub(in crate::check) fn report(
    name: &str,
    (trial, sweep): (&Trial, &[Case]),
    found: &Found,
    saved: Option<(PathBuf, io::Result<()>)>,
    config: &Config,
) -> CheckFailure {
    let ((case, defect), space) = (found.smallest(), trial.space);
    let word = if wording::settings_of(case, space).is_empty() { "" } else { "for " };
    let mut lines = vec![format!("check `{name}` fails {word}{}", wording::brief(case, space))];
    lines.extend(wording::operands(case, space));
    lines.push(match defect.peer.map(|at| trial.peers[at].title()) {
        Some(peer) if defect.kind == FailureKind::Disagreement => {
            format!("{peer} differs from the kernel in {}", defect.text)
        }
        Some(peer) => format!("in {peer}, {}", defect.text),
        None => defect.text.clone(),
    });
    let prepared = trial.prepare(case).ok();
    let inputs = prepared.as_ref().map(|prepared| &prepared.inputs);
    lines.extend(drawings(inputs, defect, &config.print).lines().map(str::to_owned));
    let patterns = patterns(found, &mut lines);
    let Explained { lines: explanation, mut chain } =
        explain(trial, (case, defect), prepared.as_ref(), &config.print);
    lines.extend(explanation.into_iter().chain(chain.take_if(|_| config.print.chain)));
    if found.causes.is_empty() && !defect.is_wide {
        lines.extend(advice((trial, sweep), (case, prepared.as_ref()), defect, &patterns));
    }
    lines.extend(found.causes.iter().cloned());
    if found.is_on_one_profile {
        lines.push(format!(
            "it fails only on {}; if you do not ship there, leave it out of `profiles` under [sim], or RUDA_TEST_SIM_PROFILES",
            case.device.name
        ));
    }
    lines.extend(history(trial, found, config.check.shrink_steps));

    let saved_in = saved.and_then(|(path, result)| {
        lines.push(match &result {
            Ok(()) => format!("saved in {}, to run first from now on", path.display()),
            Err(error) => format!("not saved in {}: {error}", path.display()),
        });
        result.ok().map(|()| path)
    });
    let data = inputs.iter().flat_map(|inputs| inputs.data());
    let data = data.map(|(name, host)| (name.to_owned(), host.0.clone())).collect();
    lines.extend(defect.diff.as_ref().and_then(|diff| diff.save(data)));
    let line = line(case, space);
    let replay = replay::command(name, &line, config);
    lines.push(format!("replay: {replay}"));
    if !host::is_simulated(&case.device.client) {
        lines.push("add CUBECL_DEBUG_LOG=stdout to that, to see the generated code".into());
    }
    let dims = case.declared_params(space).dims;
    CheckFailure {
        kind: defect.kind,
        case: line,
        dims,
        patterns,
        replay,
        saved_in,
        report: lines.join("\n"),
        chain,
    }
}

/// The patterns of the smallest case, and those that only the first has. Each gets a line.
fn patterns(found: &Found, lines: &mut Vec<String>) -> Vec<Pattern> {
    let mut patterns = found.smallest().1.patterns();
    let text = |pattern: Pattern, defect: &Defect| {
        pattern_text(pattern, defect.diff.as_ref().map_or(&[], |diff| diff.got.shape()))
    };
    lines.extend(
        patterns.iter().map(|&pattern| format!("pattern: {}", text(pattern, &found.smallest().1))),
    );
    for pattern in found.first.1.patterns() {
        let is_known = patterns.iter().any(|known| discriminant(known) == discriminant(&pattern));
        // Among large values any fault looks small, so only the smallest case can show drift.
        if !is_known && pattern != Pattern::RoundingDrift {
            lines.push(format!("pattern before shrinking: {}", text(pattern, &found.first.1)));
            patterns.push(pattern);
        }
    }
    patterns
}

/// What to change, where the test may be at fault and not the kernel.
fn advice(
    (trial, sweep): (&Trial, &[Case]),
    (case, prepared): (&Case, Option<&Prepared>),
    defect: &Defect,
    patterns: &[Pattern],
) -> Vec<String> {
    let oracles = trial.oracles;
    let drops_bounds = |Prepared { inputs, expectation }: &Prepared| {
        catch_panic(|| expectation.drops_bounds(oracles, inputs)) == Ok(true)
    };
    let is_its_output =
        |slot: &&Slot| defect.diff.as_ref().is_some_and(|diff| diff.name == slot.name);
    let has_own_tolerance = prepared.is_some_and(|each| {
        each.inputs.outputs().filter(is_its_output).any(|slot| slot.tolerance.is_some())
    });
    let is_float = defect.diff.as_ref().is_some_and(|diff| diff.got.dtype().is_float());
    match defect.kind {
        _ if oracles.tolerance.is_some() || has_own_tolerance => Vec::new(),
        FailureKind::WrongValues if is_float && prepared.is_some_and(drops_bounds) => vec![
            "the reference's bounds do not follow from its inputs; if it computes in f64 through `.value()`, compute in `Real`, or add `.tolerance(..)`".into(),
        ],
        FailureKind::WrongValues => {
            let mut lines = Vec::new();
            let is_noise = prepared.is_some_and(|prepared| clues::is_noise_of_the_inputs(&prepared.inputs, defect));
            let mut is_gross = false;
            if is_noise || patterns.contains(&Pattern::RoundingDrift) {
                let worse = clues::worse_case(trial, sweep, defect);
                is_gross = worse.as_ref().is_some_and(|worse| !clues::is_narrow_rounding(trial, worse.case, worse.times));
                lines = worse.map(|worse| worse.lines).unwrap_or_default();
                if !is_gross && clues::is_narrow_rounding(trial, case, clues::times_its_bound(defect)) {
                    lines.push("if the kernel computes in a narrower type on purpose, declare it with `.accumulator(..)` or `.operand_precision(..)`".into());
                }
            }
            lines.extend((is_noise && !is_gross).then(|| "the error is within a rounding of the largest input; if the kernel gets a weight by another formula, declare that with `weight.allowing(..)`, and take a sine as `Real::from(angle).sin()`, not in f64".into()));
            lines
        }
        FailureKind::Disagreement if !oracles.has_reference() => {
            vec!["with no `.reference(..)` and no `.tolerance(..)`, results must be equal; to allow for another order of operations, give the other launcher as `.reference_kernel(..)`".into()]
        }
        _ => Vec::new(),
    }
}

/// Where the case came from, and how shrinking ended.
fn history(trial: &Trial, found: &Found, shrink_steps: usize) -> Vec<String> {
    let origin = match &found.origin {
        Origin::Saved(place) | Origin::Borrowed(place) => format!("the case at {place}"),
        Origin::Swept => format!("case {}", found.number),
        Origin::Replayed => "the case to replay".into(),
        Origin::Timed => "the case to time".into(),
    };
    let [first, smallest] =
        [&found.first, found.smallest()].map(|(case, _)| wording::brief(case, trial.space));
    let is_cause = found.smallest().1.kind == FailureKind::DeviceLost;
    let mut lines = vec![match found.shrunk {
        None if is_cause => format!("found as {origin}, and not shrunk, since the device is lost"),
        None => format!("found as {origin}"),
        Some(_) if first == smallest => format!("shrunk from {origin}"),
        Some(_) => format!("shrunk from {origin}: {first}"),
    }];
    if found.is_lost && !is_cause {
        lines.push("shrinking stopped early, since the device is lost".into());
    }
    if found.is_capped {
        lines.push(format!(
            "shrinking stopped after {shrink_steps} tries; raise RUDA_TEST_CHECK_SHRINK_STEPS to go on"
        ));
    }
    lines
}

/// The small inputs of a case, and its diff or the outputs that a property failed on.
fn drawings(inputs: Option<&Inputs>, defect: &Defect, print: &PrintConfig) -> String {
    let columns = |tensor: &Tensor| tensor.shape().last().copied().unwrap_or(1);
    let (mut options, diff) = (terminal::fitted(print), defect.diff.as_deref());
    options.show_expected |= diff.is_some_and(|diff| columns(&diff.got) <= DRAWN_COLUMNS / 2);
    let plain = DrawOptions { filter: TensorFilter::default(), ..options.clone() };
    let shows_values = diff.is_some() || defect.kind == FailureKind::Property;
    let outputs = inputs.into_iter().flat_map(|inputs| inputs.outputs()).zip(&defect.outputs);
    let outputs = outputs.filter_map(|(slot, host)| {
        let element = defect.element.as_deref().filter(|_| options.filter == plain.filter);
        let named =
            element.filter(|(name, index)| *name == slot.name && host.0.get(index).is_some());
        let around = named.map(|(_, index)| around(index, host.shape()));
        let own = DrawOptions { filter: around.unwrap_or(options.filter.clone()), ..plain.clone() };
        let label = format!("output {}", slot.name);
        draw(&label, &host.0, &own).or_else(|| draw(&label, &host.0, &plain))
    });
    let inputs = inputs
        .into_iter()
        .flat_map(|inputs| &inputs.slots)
        .filter_map(|slot| Some((input_label(slot, defect), slot.shown()?)))
        .filter(|(_, host)| {
            shows_values && host.len() <= DRAWN_INPUT && columns(&host.0) <= DRAWN_COLUMNS
        });
    let diff = diff.and_then(|Diff { name, got, expected, tolerance, .. }| {
        let label = format!("{name}{}", if options.show_expected { ", got/expected" } else { "" });
        let draw = |options| {
            draw_diff(&label, got, expected, tolerance, &TensorFilter::default(), options)
        };
        draw(&options).or_else(|| draw(&plain))
    });
    inputs
        .filter_map(|(name, host)| draw(&name, &host.0, &plain))
        .chain(outputs)
        .chain(diff)
        .collect()
}

/// The title of an input's table. It says `input` only if outputs are drawn too, since a diff is not mistaken for one.
fn input_label(slot: &Slot, defect: &Defect) -> String {
    match (slot.is_output, defect.outputs.is_empty()) {
        (true, _) => format!("{}, before the kernel ran", slot.name),
        (false, true) => slot.name.clone(),
        (false, false) => format!("input {}", slot.name),
    }
}

/// The block of a tensor that holds an index.
fn around(index: &[usize], shape: &[usize]) -> TensorFilter {
    let range = |(axis, &at): (usize, &usize)| {
        let side = if axis + 2 >= shape.len() { 2 * DRAWN_COLUMNS } else { 1 };
        at / side * side..shape[axis].min((at / side + 1) * side)
    };
    Vec::from_iter(index.iter().enumerate().map(range)).into()
}
