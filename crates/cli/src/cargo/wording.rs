//! An account, as the text that ends a run.

use std::collections::BTreeSet;

use ruda_test_records::Test;

use crate::account::{Account, Kind, Occurrences, Tested};
use crate::text::{counted, inert};

/// The tests that a list names, and the refusals that are shown. The report's page has all.
const NAMED: usize = 5;
const SHOWN_REFUSALS: usize = 10;

/// Someone else's lines, each but the first after `indent`.
pub fn block(text: &str, indent: &str) -> String {
    Vec::from_iter(text.lines().map(inert)).join(&format!("\n{indent}"))
}

fn launches(count: u64) -> String {
    format!("{count} launch{}", if count == 1 { "" } else { "es" })
}

fn names<'a>(tests: impl IntoIterator<Item = &'a Test>) -> String {
    let tests = BTreeSet::from_iter(tests);
    let named =
        Vec::from_iter(tests.iter().take(NAMED).map(|test| inert(&test.to_string()))).join(", ");
    match tests.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

fn whose(Occurrences { launches: count, messages }: &Occurrences) -> String {
    format!("in {} of {}", launches(*count), names(messages.keys().map(|(test, _)| test)))
}

/// `feature` is one that would turn a runtime on.
pub fn account(account: &Account, feature: &str) -> String {
    let devices = BTreeSet::from_iter(
        account.tests.values().flat_map(|tested| tested.devices.keys().cloned()),
    );
    let on = if devices.is_empty() {
        String::new()
    } else {
        format!(" on {}", Vec::from_iter(devices).join(", "))
    };
    let tests = |is_wanted: fn(&Tested) -> bool| {
        Vec::from_iter(
            account.tests.iter().filter(|(_, each)| is_wanted(each)).map(|(test, _)| test),
        )
    };
    let mut lines = vec![format!(
        "ruda-test: checked {} of {} in {}{on}",
        launches(account.checked()),
        counted(account.kernels.len(), "kernel"),
        counted(tests(|tested| tested.checked() > 0).len(), "test"),
    )];
    let (faults, others): (Vec<_>, Vec<_>) =
        account.problems.iter().partition(|(problem, _)| problem.is_fault());
    for (_, occurrences) in &faults {
        let message = occurrences.messages.values().next().map_or("", String::as_str);
        lines.push(format!("{}\n  {}", block(message, ""), whose(occurrences)));
    }
    for (problem, occurrences) in others.iter().take(SHOWN_REFUSALS) {
        let message = occurrences.messages.values().next().map_or("", String::as_str);
        let (word, kernel) = (
            if problem.kind == Kind::Refusal { "refused" } else { "not simulated" },
            inert(&problem.kernel),
        );
        let why = Vec::from_iter(message.split_whitespace().take(60)).join(" ");
        let why = why.strip_prefix(&format!("`{kernel}`: ")).unwrap_or(&why);
        lines.push(format!("{word}: `{kernel}`: {}\n  {}", inert(why), whose(occurrences)));
    }
    lines.extend(
        (others.len() > SHOWN_REFUSALS)
            .then(|| format!("refused or not simulated: {} more", others.len() - SHOWN_REFUSALS)),
    );
    lines.extend((account.skipped > 0).then(|| {
        format!(
            "skipped: {} whose input a failed one should have written",
            launches(account.skipped)
        )
    }));
    lines.extend(account.allow.iter().map(|code| format!("allowed: [{code}] in every kernel")));
    for ((code, kernel), (reason, count)) in &account.allowances {
        let needed = if *count == 0 {
            "which no launch had".into()
        } else {
            format!("in {}", launches(*count))
        };
        lines.push(inert(&format!("allowed: [{code}] in `{kernel}`, {needed}: {reason}")));
    }
    let groups = [
        (
            "ran checks of ruda-test's, which judge their own launches",
            tests(|tested| tested.has_own_checks),
        ),
        (
            "had no launch that ran",
            tests(|tested| tested.checked() == 0 && !tested.devices.is_empty()),
        ),
        ("launched nothing", tests(|tested| tested.devices.is_empty() && !tested.has_own_checks)),
    ];
    for (what, tests) in groups.into_iter().filter(|(_, tests)| !tests.is_empty()) {
        lines.push(format!("{} {what}: {}", counted(tests.len(), "test"), names(tests)));
    }
    lines.push(match faults.len() {
        0 if !account.has_checked_nothing() => "no findings".into(),
        0 if !account.problems.is_empty() => "FAILED: no launch ran, so nothing was checked".into(),
        0 => format!(
            "FAILED: nothing reached the simulator. It stands in for CubeCL's cuda, hip and cpu runtimes, and not for wgpu; turn one on, as with `--features {feature}`"
        ),
        count => format!("FAILED: {}; to put up with one, give it an [[allow]] in ruda-test.toml", counted(count, "finding")),
    });
    format!("\n{}\n", lines.join("\n"))
}
