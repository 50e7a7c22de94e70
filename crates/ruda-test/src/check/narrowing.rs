//! Learns what the smallest case that fails needs, so that the report can say so.

use ruda_test_cubecl_host as host;
use ruda_test_sim::Coverage;
use ruda_test_sim::engine::language::Nouns;
use ruda_test_sim::engine::program::Scalar;
use ruda_test_sim::engine::vary::Variation;
use ruda_test_words::first_few;

use super::cases::{Case, Devices, Sweep};
use super::further::{self, attempt};
use super::text::Found;
use super::trial::Trial;

/// The statements that one line lists.
const LISTED: usize = 3;

/// A single case has no `sweep`, and is run again only to say what its variation changes.
pub(super) fn narrow_down(
    trial: &Trial,
    devices: &Devices,
    sweep: Option<&Sweep>,
    found: Found,
) -> Found {
    let (case, defect) = found.smallest();
    let is_plain = sweep.is_none() && !case.is_varied();
    if found.is_lost || is_plain || !host::is_simulated(&case.device.client) {
        return found;
    }
    let (again, watched) =
        host::watch(&case.device.client, || attempt(trial, case, defect.is_wide));
    let coverage = watched.map(|watched| watched.coverage).unwrap_or_default();
    let passes = |case: Case| {
        sweep.is_some()
            && attempt(trial, &case, defect.is_wide).is_ok_and(|passed| passed.shown.is_ok())
    };
    let Nouns { plane, cube, .. } = trial.space.nouns();
    let mut causes = wrong_dtypes(trial, case, &coverage);
    causes.extend(case.variation.map(|variation| variation_cause(variation, &coverage)));
    if let Some(target) = case.target.filter(|_| passes(Case { target: None, ..case.clone() })) {
        causes.push(format!(
        "it passes from its IR, and fails as the PTX that CubeCL makes for {target}, which a card runs; that fuses `a * b + c`, calls NVIDIA's math library, and has any fault of the compiler"
    ));
    }
    if case.schedule != 0 && passes(Case { schedule: 0, ..case.clone() }) {
        let accesses = Some(coverage.ordered_accesses()).filter(|all| !all.is_empty());
        let accesses =
            accesses.map(|all| format!("; their order shows at {}", first_few(all, LISTED, ", ")));
        causes.push(format!(
            "it passes when {cube}s and {plane}s run in order, so it depends on the schedule{}",
            accesses.unwrap_or_default()
        ));
    }
    let passing_plane_size = other_plane_sizes(trial, case)
        .find(|&size| passes(Case { plane_size: Some(size), ..case.clone() }));
    causes.extend(passing_plane_size.map(|size| format!(
        "it passes with {plane}s of {size}, so it depends on the size of a {plane}; if it ships only to some sizes, name those with `.plane_sizes(..)`"
    )));

    let mut others = devices.able.iter().filter(|&device| *device != case.device).peekable();
    let is_on_one_profile = devices.are_configured
        && again.is_err()
        && causes.is_empty()
        && others.peek().is_some()
        && others.all(|device| passes(Case { device: device.clone(), ..case.clone() }))
        && sweep.is_some_and(|sweep| passes_elsewhere(trial, sweep, case));
    Found { is_on_one_profile, causes, ..found }
}

/// Whether each case of the sweep passes that is not on the device of this one.
fn passes_elsewhere(trial: &Trial, sweep: &Sweep, failed: &Case) -> bool {
    sweep.cases.iter().filter(|case| case.device != failed.device).cloned().all(|mut case| {
        let prepared = trial.prepare_in_range(&mut case);
        prepared.and_then(|prepared| further::run(trial, &case, &prepared)).is_ok()
    })
}

/// The check's first size comes first, and then 32, which kernels are most often written for.
fn other_plane_sizes(trial: &Trial, case: &Case) -> impl Iterator<Item = u32> {
    let first = trial.space.first_plane_size(&case.device.client);
    let mut sizes =
        Vec::from_iter(trial.space.plane_sizes_within(host::plane_sizes(&case.device.client)));
    sizes.sort_by_key(|&size| (Some(size) != first, size != 32));
    sizes.retain(|&size| Some(size) != case.plane_size.or(first));
    sizes.into_iter()
}

fn variation_cause(variation: Variation, coverage: &Coverage) -> String {
    let places = first_few(coverage.varied(variation), LISTED, ", ");
    match variation {
        Variation::RoundedDown | Variation::RoundedUp => format!(
            "it fails where {places} is one step too {}, as a GPU may make it, and is then cut to a whole number; compute that in integers, or if either is right, use `Real::floor` or `Real::round` in the reference",
            if variation == Variation::RoundedDown { "small" } else { "large" }
        ),
        Variation::GreatestDraw => format!(
            "it fails where the random word of {places} has every bit set; a word of 32 bits can round up to 2³² as an f32, and its top 24 bits cannot"
        ),
        _ => format!("it fails where the random word of {places} is the least that it can be"),
    }
}

/// A line for each operand that the kernels take only as a type of another kind. An integer wider than a float
/// operand is no mistake, since a word may pack several floats.
fn wrong_dtypes(trial: &Trial, case: &Case, coverage: &Coverage) -> Vec<String> {
    let (space, types) = (trial.space, coverage.types());
    let forms = space.operands.iter().zip(case.forms(space, &case.params(space)));
    let lines = forms.filter_map(|((name, _), form)| {
        let own = crate::element::host_dtype(form.dtype).ok()?;
        let differs = |&ty: &Scalar| match ty.is_float() {
            true => crate::element::dtype_of(ty) != Some(own),
            false => own.is_float() && ty.size() == own.size() && ty != Scalar::Bool,
        };
        let mut uses = types.iter().filter(|(label, ..)| label == name);
        let (_, kernel, ty) = uses.clone().next().filter(|_| uses.all(|(.., ty)| differs(ty)))?;
        Some(format!("`{name}` is {own}, but `{kernel}` takes it as {ty}; declare its dtype with `.dtypes(..)` or `Operand::dtype`"))
    });
    lines.collect()
}
