//! Explains a failure, by running its case again on the simulator.

use ruda_test_cubecl_host as host;
use ruda_test_records::Picture;

use crate::check::cases::Case;
use crate::check::declaration::Peer;
use crate::check::defect::{Defect, FailureKind, index_at};
use crate::check::judge::dependence;
use crate::check::launch::relaunch;
use crate::check::trial::{Prepared, Trial};
use crate::explain::{Provenance, Subject, chain, listed};
use crate::terminal::one_line;
use crate::{HostData, PrintConfig, running};

#[derive(Default)]
pub(in crate::check) struct Explained {
    pub lines: Vec<String>,
    /// Every statement, back to the inputs.
    pub chain: Option<String>,
}

/// The output of a defect, as the launcher that had it gives it again.
fn relaunch_output(
    trial: &Trial,
    (case, defect): (&Case, &Defect),
    prepared: &Prepared,
    name: &str,
) -> Option<(usize, HostData, Provenance)> {
    let (output, slot) =
        prepared.inputs.outputs().enumerate().find(|(_, slot)| slot.name == name)?;
    let peer = defect.peer.filter(|_| defect.kind != FailureKind::Disagreement);
    let (client, launcher) = match peer.map(|at| &trial.peers[at]) {
        None => (&case.device.client, trial.kernel),
        Some(Peer::Kernel(_, launcher)) => (&case.device.client, launcher),
        Some(Peer::Device(client)) => (client, trial.kernel),
        Some(Peer::Rerun) => return None,
    };
    (host::is_simulated(client) && slot.keeps_places()).then_some(())?;
    let launch = || trial.scope(case, || relaunch(&prepared.inputs, client, launcher, output));
    let (read, provenance) = running::aside(launch)?;
    (read.shape() == slot.form.shape).then_some((output, read, provenance))
}

/// The element to explain, by the name of its output, and what was found there.
fn subject(
    defect: &Defect,
    prepared: &Prepared,
    print: &PrintConfig,
) -> Option<(String, Subject, Option<HostData>)> {
    if let Some(diff) = &defect.diff {
        let subject = Subject::of(&diff.got, &diff.expected, &diff.tolerance, &print.filter)?;
        // Of two that disagree, the kernel under test gave what was expected, and neither is known to be right.
        if defect.kind == FailureKind::Disagreement {
            let subject = Subject { expected: None, ..subject };
            return Some((diff.name.clone(), subject, Some(HostData(diff.expected.clone()))));
        }
        let found =
            (defect.element.is_none() && !defect.is_wide).then(|| HostData(diff.got.clone()));
        return Some((diff.name.clone(), subject, found));
    }
    let mut outputs = prepared.inputs.outputs().zip(&defect.outputs);
    let not_finite = |host: &HostData| {
        let position = host.0.to_f64().iter().position(|value| !value.is_finite())?;
        Some(index_at(host.shape(), position))
    };
    let (name, index) = defect.element.as_deref().cloned().or_else(|| {
        outputs.find_map(|(slot, host)| Some((slot.name.clone(), not_finite(host)?)))
    })?;
    Some((name, Subject { index, expected: None }, None))
}

/// The explanation of a defect on the simulator.
fn explain_on_simulator(
    trial: &Trial,
    (case, defect): (&Case, &Defect),
    prepared: &Prepared,
    print: &PrintConfig,
) -> Option<Explained> {
    let (name, subject, found) = subject(defect, prepared, print)?;
    let (output, read, provenance) = relaunch_output(trial, (case, defect), prepared, &name)?;
    // A launcher may give another result each time. Then the second run does not explain the first.
    let bits = |host: &HostData| host.0.get_as(read.0.dtype(), &subject.index);
    found.is_none_or(|found| bits(&found) == bits(&read)).then_some(())?;
    let mut explanation = provenance.explain(&name, &read.0, &subject)?;
    explanation.has_all_reads &= !(explanation.has_scalars && provenance.had_host);

    // What is wrong in f64 has no rounding or overflow for its cause.
    let causes = if defect.is_wide { &[][..] } else { &explanation.causes };
    let mut lines = [&explanation.origin[..], causes].concat();
    if subject.expected.is_some() && !explanation.chain.is_empty() && defect.peer.is_none() {
        let axes = subject.index.iter().zip(read.shape());
        let position = axes.fold(0, |position, (at, extent)| position * extent + at);
        let (given, kernel) =
            ((&prepared.inputs, &prepared.expectation), (&case.device.client, &explanation));
        let found = running::muted(|| dependence(trial.oracles, given, (output, position), kernel));
        lines
            .extend(listed(found.missing).map(|elements| {
                format!("never read: {elements}, which the reference uses for it")
            }));
        lines.extend(listed(found.extra).map(|elements| {
            format!("read but not needed: {elements}, which the reference does not use for it")
        }));
    }
    let is_wanted = print.chain || running::is_recording();
    let chain = is_wanted.then(|| chain(&name, &subject, &explanation)).flatten();
    Some(Explained { lines, chain })
}

pub(in crate::check) fn explain(
    trial: &Trial,
    (case, defect): (&Case, &Defect),
    prepared: Option<&Prepared>,
    print: &PrintConfig,
) -> Explained {
    // An explanation is of the kernel as it runs with nothing varied.
    let prepared = prepared.filter(|_| !case.is_varied());
    let Some(prepared) = prepared else { return Explained::default() };
    if let Some(Peer::Device(client)) = defect.peer.map(|at| &trial.peers[at])
        && defect.kind != FailureKind::Disagreement
        && !host::is_simulated(client)
    {
        let case = Case { device: client.clone().into(), ..case.clone() };
        let defect = Defect { peer: None, ..defect.clone() };
        return explain(trial, (&case, &defect), Some(prepared), print);
    }
    if host::is_simulated(&case.device.client)
        || matches!(defect.kind, FailureKind::ReferencePanic | FailureKind::Shape)
    {
        return explain_on_simulator(trial, (case, defect), prepared, print).unwrap_or_default();
    }
    let (device, case) =
        (&case.device.name, &Case { device: case.device.simulated(), ..case.clone() });
    let profile = &case.device.name;
    let trial = &Trial { peers: if defect.peer.is_some() { trial.peers } else { &[] }, ..*trial };
    let only = |line: String| Explained { lines: vec![line], chain: None };
    let cannot = |why: &str| only(format!("it could not be tried on {profile}: {}", one_line(why)));
    let Ok(prepared) = trial.prepare(case) else { return Explained::default() };
    let result = running::aside(|| trial.run(case, &prepared));
    match result.map(|passed| passed.shown) {
        Ok(Err(refused)) => cannot(&refused.to_string()),
        Ok(Ok(shown)) if shown.outputs.iter().all(|each| each.worth.vacuity().is_some()) => {
            cannot("it proves nothing there")
        }
        Ok(Ok(_)) => only(format!(
            "it passes on {profile}, and fails only on the device; that points at the compiler or the driver of {device}"
        )),
        Err(other)
            if matches!(other.kind, FailureKind::Launch | FailureKind::Panic)
                && other.kind != defect.kind =>
        {
            cannot(&other.text)
        }
        Err(other) => {
            let mut explained =
                explain_on_simulator(trial, (case, &other), &prepared, print).unwrap_or_default();
            let how =
                if other.kind == defect.kind { String::new() } else { format!(": {}", other.text) };
            explained.lines.insert(0, format!("it fails on {profile} as well{how}"));
            explained
        }
    }
}

/// Adds to the picture of a defect which cube wrote each part.
pub(in crate::check) fn add_writers(
    trial: &Trial,
    (case, defect): (&Case, &Defect),
    picture: &mut Picture,
) -> Option<()> {
    let (_, read, provenance) = relaunch_output(
        trial,
        (case, defect),
        &trial.prepare(case).ok()?,
        &defect.diff.as_ref()?.name,
    )?;
    provenance.add_writers(&read.0, picture);
    Some(())
}
