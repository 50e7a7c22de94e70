//! `ruda-test run`, on a program that needs no toolkit. `run/toolkit.rs` has those that do, and `run/python.rs` those in Python.

mod python;
mod toolkit;

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;

use crate::{Place, binary};

impl Place {
    /// A place with these files of `programs`.
    fn with_programs(names: &[&str]) -> Self {
        let place = Self::new();
        names.iter().for_each(|name| {
            _ = fs::copy(format!("tests/cli/programs/{name}"), place.path(name)).unwrap()
        });
        place
    }

    /// What a line of the shell prints under `ruda-test run` with these options. It must exit with `status`.
    #[track_caller]
    fn run(&self, status: i32, options: &str, line: &str) -> String {
        let mut command = self.command(binary());
        let ran = self.finish(
            command.arg("run").args(options.split_whitespace()).args(["--", "sh", "-c", line]),
        );
        assert_eq!(ran.status, status, "{line}\n{}", ran.text);
        ran.text
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }
}

fn driver() -> Place {
    let place = Place::with_programs(&["driver.c"]);
    place.run(0, "--allow-empty", "cc -g driver.c -lcuda -o driver");
    place
}

#[test]
fn a_right_program_is_quiet_and_nothing_is_left_behind() {
    let place = driver();
    fs::create_dir(place.path("scratch")).unwrap();
    let ran = place.finish(
        place
            .command(binary())
            .args(["run", "--leaks", "./driver"])
            .env("TMPDIR", place.path("scratch")),
    );
    assert_eq!(
        (ran.status, &*ran.text),
        (
            0,
            "\nruda-test: checked 2 launches of 1 kernel in 1 program on sim:nvidia\nno findings\n"
        )
    );
    assert_eq!([".", "scratch"].map(|it| fs::read_dir(place.path(it)).unwrap().count()), [3, 0]);
}

#[test]
fn a_finding_fails_the_run_whatever_a_script_does_with_it() {
    let place = driver();
    let text = place.run(
        1,
        "",
        "cp driver other; ./other & (cd /; $OLDPWD/driver overrun) >/dev/null 2>&1; wait; true",
    );
    assert!(
        text.contains("4 launches of 1 kernel in 2 programs")
            && text.contains("write of y[4], which has 4 elements"),
        "{text}"
    );
    assert!(place.run(7, "", "./driver overrun; exit 7").contains("FAILED: 1 finding"));
    assert!(
        place
            .run(7, "", "./driver; exit 7")
            .ends_with("FAILED: no findings, but the command ended with exit status: 7\n")
    );
    assert!(place.run(-1, "", "./driver overrun; kill -9 $$").contains("[out-of-bounds]"));
}

#[test]
fn a_run_that_checked_nothing_fails() {
    let place = Place::new();
    assert_snapshot!(place.run(1, "", "true"));
    assert_eq!(place.run(3, "--json out.json", "echo broken; exit 3"), "broken\n");
    assert_eq!(place.json("out.json")["passed"], false);
    assert!(place.ruda(2, "run ./absent").starts_with("ruda-test: cannot run ./absent: "));
    assert!(
        place
            .run(2, "--json no/such/folder", "echo ran")
            .starts_with("ruda-test: no/such/folder: ")
    );
}

#[test]
fn a_call_that_fails_is_listed_with_its_line() {
    assert_snapshot!(driver().run(0, "", "./driver errors"));
}

#[test]
fn a_fault_that_stops_a_card_fails_every_later_call() {
    assert!(
        driver().run(1, "", "./driver null && echo as documented").starts_with("as documented\n")
    );
}

#[test]
fn a_leak_is_found_on_request_and_can_be_allowed() {
    let place = driver();
    place.run(0, "", "./driver leak");
    assert!(
        place
            .run(1, "--leaks", "./driver leak")
            .contains("[leak] in `cuMemAlloc_v2`: 16 bytes of device memory are never freed")
    );
    fs::write(
        place.path("ruda-test.toml"),
        "[[allow]]\nfinding = 'leak'\nkernel = 'cuMemAlloc_v2'\nreason = 'it ends at once'",
    )
    .unwrap();
    assert!(
        place.run(0, "--leaks", "./driver leak").contains("allowed: [leak] in `cuMemAlloc_v2`")
    );
}

#[test]
fn records_are_written_where_the_settings_ask() {
    let place = driver();
    fs::write(place.path("ruda-test.toml"), "[save]\nrecords = 'records'").unwrap();
    place.run(1, "", "./driver overrun");
    assert!(
        place.ruda(0, "report records").contains("\nfailed: driver on sim:nvidia: [out-of-bounds]")
    );
}

#[test]
fn cublas_and_curand_are_computed_and_their_memory_is_checked() {
    let place = Place::with_programs(&["libraries.c"]);
    assert_snapshot!(place.run(
        0,
        "--allow-empty",
        "cc -g libraries.c -lcublas -lcurand -lcudart -o libraries && ./libraries"
    ));
    assert!(
        place.run(1, "", "./libraries").contains("FAILED: no launch ran, so nothing was checked")
    );
    let mistakes = [
        ("overrun", "out-of-bounds", "its matrix A is bytes 0..40 of 32 bytes"),
        ("draws", "out-of-bounds", "its output is bytes 0..160004 of 160000 bytes"),
        ("unwritten", "uninitialized", "its matrix B has bytes 20..24 of 24 bytes"),
        ("beta", "uninitialized", "its matrix C has bytes 0..16"),
        ("in_place", "undefined", "its matrix C overlaps its matrix A"),
        ("odd", "misaligned", "its matrix C does not start at a multiple of 4 bytes"),
        ("freed", "use-after-free", "its matrix B lies in 24 bytes"),
        ("host", "invalid-pointer", "its matrix A is host memory"),
        ("stream", "race", "`cublasSgemm_v2` in the default stream writes that"),
        ("lacking", "not-run", "it calls `cublasSscal_v2`"),
    ];
    for (mistake, code, words) in mistakes {
        let text = place.run(1, "--allow-empty --json out.json", &format!("./libraries {mistake}"));
        let findings = place.json("out.json")["findings"].as_array().unwrap().clone();
        assert!(
            findings.iter().all(|it| it["code"] == code) && text.contains(words),
            "{mistake}: {text}"
        );
    }
}
