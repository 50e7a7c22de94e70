//! The page of a report.

use std::fs;

use ruda_test::experiment::ExecutionOutcome;
use ruda_test::timing::{History, TimeExperiment, timed};

use crate::Place;

/// The page of a run with a little of everything.
fn whole() -> (Place, String) {
    let place = Place::new();
    place.tests(&["good", "bad", "idle", "timed", "hostile"], &[]);
    place.tests(&["timed"], &[]);
    for seconds in [0.5, 0.6] {
        let result = TimeExperiment::default()
            .measure(&mut timed("nightly", || ExecutionOutcome::Value(seconds)));
        History::at(place.path("history.jsonl")).record(&result, "main").unwrap();
    }
    let summary = place.ruda(0, "report records --history history.jsonl --output page.html");
    assert!(
        summary.contains("failed: cli::<script> on host") && !summary.contains('\x1b'),
        "{summary}"
    );
    let page = fs::read_to_string(place.path("page.html")).unwrap();
    (place, page)
}

#[test]
fn it_holds_every_part_and_refers_to_nothing_outside() {
    let (_, page) = whole();
    let parts = [
        "<h2>Failures",
        "<h2>Findings",
        ">out-of-bounds</strong>",
        "<h2>Timings",
        "<h2>History",
        "nightly, baseline `main`",
        "unit-a-row wins up to",
        r#"<td class="ruled-out" title="it needs clusters">"#,
        "<h2>What was not checked",
        "<td>unreached</td><td>not-run</td>",
        "result: [40, 110], 1×2 a cell",
        "<td>[0, 96]</td>",
        "the chain of y[0], latest first:",
        "aria-label=\"which cube wrote it\"",
        "<title>cube 0</title>",
        // The first 96 columns of the first row pass.
        r#"<rect class="level0" x="0" y="0" width="48""#,
    ];
    assert_eq!(parts.iter().find(|part| !page.contains(**part)), None);
    let page = page.replace(r#"xmlns="http://www.w3.org/2000/svg""#, "").replace("href=\"#", "");
    assert_eq!(
        ["<script", "<img", "<link", "href=", "url(", "://"]
            .into_iter()
            .find(|mark| page.contains(mark)),
        None
    );
}

#[test]
fn a_setting_shows_the_mutants_of_every_check_and_the_writers_of_a_plain_test() {
    let place = Place::new();
    let ran = place.tests(&["good_cmma"], &[("RUDA_TEST_CHECK_MUTANTS", "1")]);
    let line = "check `cmma_matmul`: [mutant-survived] it caught ";
    assert!(ran.status == 0 && ran.text.contains(line), "{}", ran.text);
    let summary = place.ruda(0, "report records --require-checked --output page.html");
    assert!(
        summary.contains("mutants: cli::suite::good_cmma_matmul: check `cmma_matmul`: it caught "),
        "{summary}"
    );

    place.tests(&["good_one"], &[("FACTOR", "3"), ("RUDA_TEST_PRINT_CHAIN", "1")]);
    place.ruda(0, "report records --output page.html");
    let page = fs::read_to_string(place.path("page.html")).unwrap();
    let parts =
        ["<h2>Mutants", "changed no output", "the chain of result[0]", "<title>cube 0</title>"];
    assert_eq!(parts.iter().find(|part| !page.contains(**part)), None);
}

#[test]
#[ignore = "needs Chromium; .ci/run runs it"]
fn chromium_shows_a_hostile_name_as_text_and_asks_for_nothing() {
    let (place, page) = whole();
    // Without its content policy, only the escaping keeps a script from running.
    let probe = "<script>document.title += ` | ${document.scripts.length} ${document.images.length} \
        ${performance.getEntriesByType('resource').length} ${document.querySelector('.map').getBoundingClientRect().width > 99} \
        ${[...document.querySelectorAll('th')].some(cell => cell.innerText == 'cli::<' + 'script>')}`</script></body>";
    fs::write(
        place.path("probed.html"),
        page.replace("Content-Security-Policy", "x").replace("</body>", probe),
    )
    .unwrap();

    let mut chromium = place.command("chromium");
    chromium.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync".split(' '));
    // It starts as root only without its sandbox.
    chromium.args(
        (place.finish(place.command("id").arg("-u")).text.trim() == "0").then_some("--no-sandbox"),
    );
    chromium.args([
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--user-data-dir=profile",
        "--dump-dom",
    ]);
    let dom =
        place.finish(chromium.arg(format!("file://{}", place.path("probed.html").display()))).text;
    let title = dom
        .split_once("<title>")
        .and_then(|(_, rest)| rest.split_once("</title>"))
        .unwrap_or_else(|| panic!("{dom}"))
        .0;
    assert!(
        title.starts_with("ruda-test: 12 tests") && title.ends_with(" | 1 0 0 true true"),
        "{title}"
    );
}
