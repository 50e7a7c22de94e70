//! A report as one HTML page. It has no script and loads nothing, and the templates escape all text.

use std::collections::HashMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use ruda_test_records::{CompileResult, Test};

use super::grid::{Cell, Grid, Status};
use super::heat_map::picture;
use super::times::Times;

/// The anchor of each cell that has more to say.
type Anchors<'a> = HashMap<(&'a Test, &'a str), String>;

fn cell(cell: &Cell, anchor: Option<&String>) -> Markup {
    let status = cell.status();
    let compiled = cell
        .compilations
        .iter()
        .filter(|compilation| compilation.result == CompileResult::Compiled);
    let refused = cell.counts.refusals();
    let class = status.word().replace(' ', "-");
    let text = html! {
        (status.word())
        @if status == Status::Passed { " " small { (cell.counts.passed) @if refused > 0 { ", " (refused) " refused" } } }
        @if status == Status::Compiled { " " small { (compiled.count()) } }
    };
    html! { td class=(class) title=[cell.needs()] { @if let Some(anchor) = anchor { a href={ "#" (anchor) } { (text) } } @else { (text) } } }
}

fn table(grid: &Grid, anchors: &Anchors) -> Markup {
    let mut tests: Vec<_> = grid.tests.iter().collect();
    tests.sort_by_cached_key(|(test, _)| {
        let status = grid.overall(test);
        (status != Status::Failed, status != Status::NeverRun)
    });
    html! {
        table.grid {
            tr { th { "test" } @for device in &grid.devices { th { (device) } } }
            @for (test, cells) in tests {
                tr {
                    th scope="row" { (grid.name(test)) }
                    @for device in &grid.devices {
                        @match cells.get(device) {
                            Some(found) => (cell(found, anchors.get(&(test, &**device)))),
                            None => td.absent { "never run" },
                        }
                    }
                }
            }
        }
        p.legend {
            "A number counts the cases that passed, or the kernels that compiled."
            @if grid.cells().any(|(.., cell)| cell.status() == Status::Stopped) { " A sweep is “stopped” by its first failure, on any device." }
            @if grid.cells().any(|(.., cell)| cell.status() == Status::Caught) { " “Caught” is a failure that was returned to a test, which did not panic." }
        }
    }
}

fn details(grid: &Grid, anchors: &Anchors, title: &str, belongs: impl Fn(&Cell) -> bool) -> Markup {
    let cells: Vec<_> = grid
        .cells()
        .filter(|&(test, device, cell)| anchors.contains_key(&(test, device)) && belongs(cell))
        .collect();
    html! {
        @if !cells.is_empty() { h2 { (title) } }
        @for (test, device, cell) in cells {
            section id=(anchors[&(test, device)]) {
                h3 { (grid.name(test)) " on " (device) }
                @for found in &cell.failures {
                    @if let Some(code) = &found.failure.finding { p { "The simulator found: " strong.finding { (code) } } }
                    @if let Some(wrong) = &found.failure.picture { (picture(wrong)) }
                    pre { (found.failure.message) }
                    @if let Some(chain) = &found.failure.chain { pre { (chain) } }
                }
                @for gap in cell.gaps() { pre.gap { (gap) } }
            }
        }
    }
}

fn mutants(grid: &Grid) -> Markup {
    let all = grid.mutants();
    html! {
        @if !all.is_empty() { h2 { "Mutants" } }
        @for (test, mutants) in all {
            details {
                summary { (grid.name(test)) ": " (mutants.text) }
                @for survivor in &mutants.survivors { pre { (survivor) } }
            }
        }
    }
}

fn notices(grid: &Grid) -> Markup {
    let all = grid.notices();
    html! {
        @if !all.is_empty() {
            h2 { "What was not checked" }
            table {
                tr { th { "test" } th { "kind" } th { "code" } th { "what" } }
                @for (test, notice) in all {
                    tr.allowed[notice.is_allowed] {
                        td { (grid.name(test)) }
                        td { (notice.kind) }
                        td { (notice.code) @if notice.is_allowed { " (allowed)" } }
                        td { @if !notice.subject.is_empty() { (notice.subject) ": " } (notice.evidence) }
                    }
                }
            }
        }
    }
}

pub fn page(grid: &Grid, times: &Times) -> Markup {
    let told =
        grid.cells().filter(|(.., cell)| !cell.failures.is_empty() || !cell.gaps().is_empty());
    let anchors: Anchors = told
        .enumerate()
        .map(|(at, (test, device, _))| ((test, device), format!("cell-{at}")))
        .collect();
    let has_finding =
        |cell: &Cell| cell.failures.iter().any(|found| found.failure.finding.is_some());
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width";
                title { "ruda-test: " (grid.headline()) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (grid.headline()) }
                @for line in grid.caveats() { p.warning { (line) } }
                (table(grid, &anchors))
                (details(grid, &anchors, "Failures", |cell| cell.status() == Status::Failed && !has_finding(cell)))
                (details(grid, &anchors, "Findings", |cell| cell.status() == Status::Failed && has_finding(cell)))
                (notices(grid))
                (mutants(grid))
                (times.sections())
                (details(grid, &anchors, "Cases that did not run, or proved nothing", |cell| cell.status() > Status::Caught))
                (details(grid, &anchors, "Failures that a test caught", |cell| cell.status() == Status::Caught))
            }
        }
    }
}
