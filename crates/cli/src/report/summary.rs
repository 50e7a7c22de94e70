//! A report in a terminal: totals for each device, and a line for all that needs a look.

use ruda_test_config::NoticeCode;
use ruda_test_records::Notice;

use super::gather::Counts;
use super::grid::{Grid, Status};
use crate::text::{inert, table};

fn first_line(text: &str) -> &str {
    text.lines().find(|line| !line.starts_with("panicked at ")).unwrap_or(text)
}

fn totals(grid: &Grid) -> String {
    let mut rows = vec![
        ["device", "passed", "failed", "never run", "cases passed", "cases refused", ""]
            .map(String::from),
    ];
    for device in &grid.devices {
        let with =
            |status| grid.tests.keys().filter(|test| grid.status(test, device) == status).count();
        let counts =
            || grid.tests.values().filter_map(|cells| cells.get(device)).map(|cell| &cell.counts);
        let cases = counts().map(|counts| counts.passed).fold(0, u64::saturating_add);
        let refused = counts().map(Counts::refusals).fold(0, u64::saturating_add);
        let others =
            [Status::Caught, Status::Stopped, Status::Timed, Status::Compiled, Status::RuledOut]
                .into_iter()
                .filter(|&status| with(status) > 0);
        let others: Vec<String> =
            others.map(|status| format!("{} {}", with(status), status.word())).collect();
        let [passed, failed, never] = [Status::Passed, Status::Failed, Status::NeverRun]
            .map(|status| with(status).to_string());
        rows.push([
            inert(device),
            passed,
            failed,
            never,
            cases.to_string(),
            refused.to_string(),
            others.join(", "),
        ]);
    }
    table(&rows)
}

pub fn summary(grid: &Grid) -> String {
    let mut lines = Vec::new();
    for status in [Status::Failed, Status::Caught] {
        for (test, device, cell) in grid.cells().filter(|(.., cell)| cell.status() == status) {
            let found =
                cell.failures.iter().find(|found| found.is_fatal || status == Status::Caught);
            let why = found.map(|found| found.failure.message.clone()).or(cell.gaps().pop());
            let (word, name, why) = (status.word(), grid.name(test), why.unwrap_or_default());
            lines.push(format!("{word}: {name} on {device}: {}", first_line(&why)));
        }
    }
    for test in grid.never_run() {
        let why = grid.tests[test].iter().find_map(|(device, cell)| {
            let why = cell.gaps().into_iter().next().or(cell.needs())?;
            Some(format!(" ({device}: {})", first_line(&why)))
        });
        lines.push(format!("ran on no device: {}{}", grid.name(test), why.unwrap_or_default()));
    }
    lines.extend(
        grid.mutants()
            .into_iter()
            .map(|(test, mutants)| format!("mutants: {}: {}", grid.name(test), mutants.text)),
    );
    // A test that ran nowhere, and a check's mutants, have their lines already.
    let is_told = |test, notice: &Notice| {
        grid.overall(test) == Status::NeverRun && notice.code == NoticeCode::NotRun.to_string()
            || notice.code == NoticeCode::MutantSurvived.to_string()
    };
    for (test, notice) in
        grid.notices().into_iter().filter(|(test, it)| !it.is_allowed && !is_told(test, it))
    {
        let Notice { code, subject, evidence, .. } = notice;
        let subject = if subject.is_empty() { String::new() } else { format!("{subject}: ") };
        lines.push(format!(
            "notice: {}: {subject}[{code}] {}",
            grid.name(test),
            first_line(&evidence)
        ));
    }
    lines.extend(grid.caveats());
    let lines: String = lines.iter().map(|line| inert(line) + "\n").collect();
    format!("{}{lines}{}\n", totals(grid), grid.headline())
}
