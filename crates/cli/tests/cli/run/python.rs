//! Python under the command. `.ci/run` installs pytest, and `.ci/triton` adds PyTorch and Triton.

use std::collections::BTreeMap;
use std::fs;

use insta::assert_snapshot;

use crate::{Place, binary};

const PYTEST: &str = "python3 -m pytest -q -rA -W ignore -p no:cacheprovider";

/// The first word of pytest's last line on each test, such as `PASSED`.
fn verdicts(text: &str) -> BTreeMap<&str, &str> {
    let lines = text.lines().filter_map(|line| line.split_once(" test_"));
    let verdicts = lines
        .filter(|(word, _)| !word.is_empty() && word.bytes().all(|it| it.is_ascii_uppercase()));
    verdicts
        .filter_map(|(word, rest)| Some((rest.split(" - ").next()?.split_once("::")?.1, word)))
        .collect()
}

/// The codes of each test's findings, from `out.json`.
fn codes(place: &Place) -> BTreeMap<String, String> {
    let mut codes = BTreeMap::new();
    for finding in place.json("out.json")["findings"].as_array().unwrap() {
        for test in finding["tests"].as_array().unwrap() {
            let (name, code) = (
                test.as_str().unwrap().split_once("::").unwrap().1,
                finding["code"].as_str().unwrap(),
            );
            assert!(
                codes.insert(name.into(), code.to_owned()).is_none_or(|other| other == code),
                "{name}"
            );
        }
    }
    codes
}

#[test]
#[ignore = "needs pytest"]
fn a_fault_fails_the_test_whose_program_had_it_and_the_report_names_that() {
    let place = super::driver();
    let tests = "import pytest, subprocess\n\
        def test_right(): subprocess.run('./driver')\n\
        def test_overrun(): subprocess.run(['./driver', 'overrun'])\n\
        def test_idle(monkeypatch): monkeypatch.setattr('builtins.open', None)\n\
        def test_wrong(): assert subprocess.run('./driver').returncode == 1\n\
        def test_skipped(): pytest.skip()\n";
    fs::write(place.path("test_a.py"), tests).unwrap();
    fs::write(place.path("ruda-test.toml"), "[save]\nrecords = 'records'").unwrap();
    for options in ["", "-n 2"] {
        let text = place.run(1, "", &format!("{PYTEST} {options}"));
        let expected = [
            ("test_idle", "PASSED"),
            ("test_overrun", "FAILED"),
            ("test_right", "PASSED"),
            ("test_wrong", "FAILED"),
        ];
        assert_eq!(verdicts(&text), expected.into(), "{text}");
        let parts = [
            "in 3 tests on",
            "\n1 test skipped by pytest: test_a.py::test_skipped\n",
            "in 1 launch of test_a.py::test_overrun\n",
            "\n1 test launched nothing: test_a.py::test_idle\n",
        ];
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    }
    let report = place.ruda(0, "report records");
    assert!(
        report.contains("failed: test_a.py::test_overrun on sim:nvidia: [out-of-bounds]")
            && report.contains("failed: test_a.py::test_wrong"),
        "{report}"
    );
}

#[test]
#[ignore = "needs Python"]
fn a_triton_that_was_never_tried_is_refused_and_the_users_own_start_up_still_runs() {
    let place = Place::new();
    fs::create_dir(place.path("triton")).unwrap();
    fs::write(place.path("triton/__init__.py"), "__version__ = '3.10.1'").unwrap();
    fs::write(place.path("sitecustomize.py"), "print('own')").unwrap();
    fs::write(
        place.path("a.py"),
        "try:\n    import triton\nexcept ImportError as error:\n    print(error)",
    )
    .unwrap();
    let ran = place.finish(
        place.command(binary()).args(["run", "python3", "a.py"]).env("PYTHONPATH", place.path("")),
    );
    assert_eq!(ran.status, 1);
    assert_snapshot!(ran.text);
}

mod triton {
    use super::*;

    #[test]
    #[ignore = "needs PyTorch and Triton"]
    fn each_kernel_agrees_with_pytorch_and_its_twin_fails() {
        let place = Place::with_programs(&["kernels.py", "test_kernels.py"]);
        let text = place.run(0, "", &format!("{PYTEST} -k right"));
        assert!(text.ends_with("of 5 kernels in 4 tests on sim:nvidia\nno findings\n"), "{text}");
        let text = place.run(1, "--json out.json", &format!("{PYTEST} -k faulty"));
        assert_eq!(Vec::from_iter(verdicts(&text).into_values()), ["FAILED"; 4], "{text}");
        // A sum in the wrong type breaks no rule. It gives the values that a card would, and the test's own comparison fails.
        let found =
            [("layer_norm", "race"), ("matmul", "out-of-bounds"), ("softmax", "out-of-bounds")];
        assert_eq!(
            codes(&place),
            found.map(|(test, code)| (format!("test_{test}[faulty]"), code.into())).into()
        );
        assert!(text.contains("Greatest absolute difference: inf"), "{text}");
    }

    #[test]
    #[ignore = "needs PyTorch and Triton"]
    fn each_way_to_launch_gives_what_its_name_says() {
        let place = Place::with_programs(&["test_launches.py"]);
        let text = place.run(1, "--json out.json", &format!("TRITON_INTERPRET=1 {PYTEST}"));
        let (verdicts, codes) = (verdicts(&text), codes(&place));
        assert!(verdicts.len() > 20, "{text}");
        for (name, verdict) in verdicts {
            let code = ["out-of-bounds", "race", "uninitialized", "failed"]
                .into_iter()
                .find(|it| name.replace('_', "-").ends_with(it));
            let expected = (if code.is_some() { "FAILED" } else { "PASSED" }, code);
            assert_eq!((verdict, codes.get(name).map(String::as_str)), expected, "{name}\n{text}");
        }
    }

    #[test]
    #[ignore = "needs PyTorch and Triton"]
    fn a_load_is_shown_at_its_own_line_in_any_folder() {
        let place = Place::with_programs(&["test_launches.py"]);
        let text =
            place.run(1, "", &format!("mkdir 'é 1'; mv *.py 'é 1'; {PYTEST} -k start_of_a_view"));
        assert!(
            text.contains("┌─ é 1/test_launches.py:") && text.contains("tl.load(x + at * step"),
            "{text}"
        );
    }

    /// Triton's cache has the same kernel from the first of the two places, which is gone by then.
    #[test]
    #[ignore = "needs PyTorch and Triton"]
    fn a_script_is_shown_its_own_lines() {
        let [_, text] = [(); 2]
            .map(|()| Place::with_programs(&["fill.py"]).run(1, "", "python3 -W ignore fill.py"));
        assert_snapshot!(text);
    }
}
