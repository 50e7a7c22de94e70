//! An account, as the text that ends a run.

use std::collections::BTreeSet;

use ruda_test_records::Test;
use ruda_test_words::{and_more, first_few};

use super::ending::Ending;
use super::totals::{Account, Close, Kind, Occurrences, Tested};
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

/// What the account lists.
fn noun(account: &Account) -> &'static str {
    if account.lists_programs { "program" } else { "test" }
}

fn names<'a>(tests: impl IntoIterator<Item = &'a Test>) -> String {
    let tests = BTreeSet::from_iter(tests);
    first_few(tests.iter().map(|test| inert(&test.to_string())), NAMED, ", ")
}

fn whose(Occurrences { launches: count, calls, messages, .. }: &Occurrences) -> String {
    let tests = names(messages.keys().map(|(test, _)| test));
    match count + calls {
        _ if *calls == 0 => format!("in {} of {tests}", launches(*count)),
        1 => format!("once in {tests}"),
        times => format!("{times} times in {tests}"),
    }
}

fn has_finished(tested: &Tested) -> bool {
    matches!(tested.ending, Ending::Passed | Ending::Failed)
}

/// What became of a test whose process died.
pub fn death(ending: &Ending) -> Option<String> {
    ending.death().map(|status| format!("its process ended with {status}"))
}

/// The last line. `feature` is one that would turn a runtime on, unless wgpu is on.
fn verdict(account: &Account, feature: Option<&str>) -> String {
    let faults = account.problems.iter().filter(|(problem, _)| problem.is_fault());
    let (cut_off, findings): (Vec<_>, Vec<_>) =
        faults.partition(|(each, _)| each.kind == Kind::CutOff);
    let (not_run, findings): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|(each, _)| each.kind == Kind::NotRun);
    let deaths = account.tests.values().filter(|tested| tested.ending.death().is_some()).count();
    let why = match () {
        () if account.close == Close::Interrupted => {
            let found = (!findings.is_empty()).then(|| counted(findings.len(), "finding"));
            let found = found.map_or(String::new(), |found| format!(", with {found}"));
            return format!("INTERRUPTED: this is the account so far{found}");
        }
        () if !findings.is_empty()
            && findings.iter().all(|(each, _)| each.kind == Kind::Failure) =>
        {
            counted(findings.len(), "finding")
        }
        () if !findings.is_empty() => format!(
            "{}; to put up with one, give it an [[allow]] in ruda-test.toml",
            counted(findings.len(), "finding")
        ),
        () if deaths > 0 => format!("{} crashed or killed", counted(deaths, noun(account))),
        () if !not_run.is_empty() => "not every kernel ran, so the results were not checked".into(),
        () if !cut_off.is_empty() => format!(
            "{} cut off, so what it would have found is not known",
            launches(cut_off.iter().map(|(_, each)| each.launches).sum())
        ),
        () if let Some(status) = account.command.filter(|it| !it.success()) => {
            format!("no findings, but the command ended with {status}")
        }
        () if !account.has_checked_nothing() => {
            let lacking =
                account.problems.iter().filter(|(each, _)| each.kind == Kind::Unsupported);
            return match lacking.map(|(_, each)| each.calls as usize).sum() {
                0 => "no findings".into(),
                calls => {
                    format!("no findings, but the simulator had to fail {}", counted(calls, "call"))
                }
            };
        }
        () if !account.problems.is_empty() => "no launch ran, so nothing was checked".into(),
        () if account.command.is_some() => "no kernel was launched, so nothing was checked; for a \
                                            command that only builds, add `--allow-empty`"
            .into(),
        () if account.has_run => match feature {
            Some(feature) => format!(
                "nothing reached the simulator. It stands in for wgpu and for CubeCL's runtimes; \
                 turn one on, as with `--features {feature}`"
            ),
            None => "nothing reached the simulator: wgpu or cudarc was built, but no kernel was \
                     launched"
                .into(),
        },
        () if account.ignored > 0 => {
            "no test ran, as each one chosen is ignored; add `-- --ignored`".into()
        }
        () if account.filtered_out > 0 || account.close == Close::NoMatch => {
            "no test ran, as the filter matches none".into()
        }
        () => "no test ran, as these targets, features and filters leave none".into(),
    };
    format!("FAILED: {why}")
}

/// `feature` is one that would turn a runtime on, unless wgpu is on.
pub fn account(account: &Account, feature: Option<&str>) -> String {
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
        counted(tests(|tested| tested.checked() > 0).len(), noun(account)),
    )];
    let (faults, others): (Vec<_>, Vec<_>) =
        account.problems.iter().partition(|(problem, _)| problem.is_fault());
    for (problem, occurrences) in faults.iter().chain(others.iter().take(SHOWN_REFUSALS)) {
        let message = occurrences.messages.values().next().map_or("", String::as_str);
        let text = if problem.is_fault() {
            block(message, "")
        } else {
            let word = if problem.kind == Kind::Refusal { "refused" } else { "not simulated" };
            let why = Vec::from_iter(message.split_whitespace().take(60)).join(" ");
            inert(&format!("{word}: `{}`: {why}", problem.kernel))
        };
        lines.push(format!("{text}\n  {}", whose(occurrences)));
    }
    if others.len() > SHOWN_REFUSALS {
        lines.push(format!("{} refused or not simulated", and_more(others.len() - SHOWN_REFUSALS)));
    }
    if !account.skipped.is_empty() {
        let kernels =
            first_few(account.skipped.keys().map(|name| inert(&format!("`{name}`"))), NAMED, ", ");
        let skipped = launches(account.skipped.values().sum());
        lines.push(format!("skipped: {skipped} of {kernels}, whose input holds no result"));
    }
    if !account.computed.is_empty() {
        let calls = account
            .computed
            .iter()
            .map(|(name, &count)| format!("{} of `{name}`", counted(count as usize, "call")));
        lines.push(format!(
            "computed on the host, not checked: {}",
            Vec::from_iter(calls).join(", ")
        ));
    }
    let remarks = account.remarks.iter().take(SHOWN_REFUSALS);
    lines.extend(remarks.map(|remark| inert(&format!("note: {remark}"))));
    for (test, tested) in &account.tests {
        let word = if matches!(tested.ending, Ending::Killed(_)) { "killed" } else { "crashed" };
        lines.extend(death(&tested.ending).map(|how| inert(&format!("{word}: {test}: {how}"))));
    }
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
        ("skipped by pytest", account.skipped_tests.iter().collect()),
        ("not seen to finish", tests(|tested| tested.ending == Ending::Unfinished)),
        (
            "had no launch that ran",
            tests(|tested| {
                has_finished(tested) && tested.checked() == 0 && !tested.devices.is_empty()
            }),
        ),
        (
            "launched nothing",
            tests(|tested| {
                has_finished(tested) && tested.devices.is_empty() && !tested.has_own_checks
            }),
        ),
    ];
    for (what, tests) in groups.into_iter().filter(|(_, tests)| !tests.is_empty()) {
        lines.push(format!("{} {what}: {}", counted(tests.len(), noun(account)), names(tests)));
    }
    lines.push(verdict(account, feature));
    format!("\n{}\n", lines.join("\n"))
}
