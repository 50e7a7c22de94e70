//! The file of saved cases.

use std::cell::RefCell;
use std::path::PathBuf;

use ruda_test::check::{CheckError, Summary};
use ruda_test::dtype::{F16, F32, I32};
use ruda_test::{Check, Operand, Values};

use crate::{NEVER, negation, unsaved, upload};

struct Store(tempfile::TempDir);

impl Store {
    fn holding(bytes: impl AsRef<[u8]>) -> Self {
        let store = Self(tempfile::tempdir().unwrap());
        std::fs::write(store.path(), bytes).unwrap();
        store
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("negate.txt")
    }

    fn text(&self) -> String {
        std::fs::read_to_string(self.path()).unwrap()
    }

    fn run(&self, check: Check) -> Result<Summary, CheckError> {
        let mut config = unsaved();
        (config.check.save, config.check.directory) = (true, self.0.path().into());
        config.scope(|| check.try_run())
    }

    fn error(&self, check: Check) -> String {
        self.run(check)
            .unwrap_err()
            .to_string()
            .replace(self.path().to_str().unwrap(), "negate.txt")
    }
}

const LINE: &str = "v1 device=sim:nvidia seed=0 n=41 x=contiguous,integers y=contiguous dtype=f32";

#[test]
fn spaces_around_commas_and_equals_signs_change_nothing() {
    let store = Store::holding(LINE.replace(',', " , ").replace("n=", "n = "));
    assert!(store.error(negation(40).cases(0)).contains("fails for n=41"));
}

/// Runs `body` as this test would run again, after an edit.
fn in_next_run<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    let again = std::thread::Builder::new().name(std::thread::current().name().unwrap().into());
    std::thread::scope(|scope| again.spawn_scoped(scope, body).unwrap().join().unwrap())
}

#[test]
fn a_failure_is_saved_once_and_still_runs_after_the_sweep_changes() {
    let store = Store::holding("");
    assert!(store.error(negation(40)).contains("saved in negate.txt"));
    let saved = store.text();
    assert_eq!(saved.lines().skip(1).collect::<Vec<_>>(), [LINE]);

    let changed = |wrong_from| {
        negation(wrong_from).dim("n", 1..=9).scalar("new", [1]).values([Values::Normal]).cases(7)
    };
    assert!(in_next_run(|| store.error(changed(40))).contains("the case at negate.txt:2"));
    let summary = in_next_run(|| store.run(changed(NEVER))).unwrap();
    assert_eq!((summary.ran, summary.saved), (8, 1));
    assert!(store.error(negation(40)).contains("found as the case at negate.txt:2"));
    assert_eq!(store.text().matches(LINE).count(), 1);
}

#[test]
fn a_mistake_in_the_reference_is_not_saved() {
    let store = Store::holding("");
    assert!(
        store
            .error(negation(NEVER).reference(|t| t["z"].clone()))
            .contains("the reference panicked")
    );
    assert_eq!(store.text(), "");
}

#[test]
fn a_case_from_another_device_runs_on_each_that_is_swept() {
    assert_eq!(
        Store::holding(LINE.replace("sim:nvidia", "cuda"))
            .run(negation(NEVER).cases(0))
            .unwrap()
            .ran,
        3
    );
}

#[test]
fn a_file_as_people_save_it_reads_the_same() {
    let files = [
        format!("\u{feff}{LINE}\r\n"),
        format!("\n  {}  # why\n\n", LINE.replace(' ', " \t")),
        format!("# a\r{LINE}"),
        LINE.into(),
    ];
    for file in files {
        let store = Store::holding(&file);
        assert!(
            store.error(negation(40).cases(0)).contains("found as the case at negate.txt:"),
            "{file:?}"
        );
        assert!(store.error(negation(3).cases(0)).contains("n=4 "));
        assert_eq!(store.run(negation(NEVER).cases(0)).unwrap().ran, 2, "{:?}", store.text());
    }
}

#[test]
fn a_damaged_file_names_its_line_and_is_left_alone() {
    let lines = [
        "<<<<<<< HEAD".into(),
        LINE.replace("v1", "v2"),
        LINE.replace("n=41", "n=4l"),
        LINE.replace("n=41", "m=41"),
        LINE.replace("n=41", "n=41 n=2"),
        LINE.replace("n=41", "n 41"),
        LINE.replace("seed=0 ", ""),
        LINE.replace("x=contiguous", "x=transposed"),
        LINE.replace("integers", "integer"),
        LINE[..28].into(),
    ];
    let message = |line: String| {
        let file = format!("{LINE}\n\n{line}\n");
        let store = Store::holding(&file);
        let message = store.error(negation(0));
        assert_eq!(store.text(), file);
        message
    };
    insta::assert_snapshot!(lines.map(message).join("\n"), @r"
    check `negate`: negate.txt:3: a case starts with `v1`
    check `negate`: negate.txt:3: its format is v2, but this ruda-test reads v1; upgrade it
    check `negate`: negate.txt:3: n: `4l` is not a number that fits there
    check `negate`: negate.txt:3: m: the check declares nothing of that name; rename or remove it in the line
    check `negate`: negate.txt:3: `n` is given twice
    check `negate`: negate.txt:3: `n` is not `name=value`
    check `negate`: negate.txt:3: it has no `seed=..`
    check `negate`: negate.txt:3: x: `transposed` is none of contiguous, pitched, stepped, offset, broadcast-0
    check `negate`: negate.txt:3: x: `integer` is none of integers, uniform, normal, positive, negative, small, offset, negative-offset, log-spaced, near-limits, counts, signed-counts, zeros, zero-blocks, equal-blocks, halves, sparse, subnormal, all-bits
    check `negate`: negate.txt:3: it does not end with `dtype=..`, so it may have been cut short
    ");
    for end in 1..LINE.len() {
        assert!(
            matches!(
                Store::holding(&LINE[..end]).run(negation(NEVER)),
                Err(CheckError::Invalid(_))
            ),
            "{}",
            &LINE[..end]
        );
    }
    assert!(
        Store::holding(vec![b'#'; 2 << 20]).error(negation(0)).contains("past the limit of 1 MiB")
    );
    assert!(
        Store::holding(LINE.replace("n=41", "n=99999999999"))
            .error(negation(NEVER).cases(0))
            .contains("past the limit")
    );
}

/// The strides and values that version 1 gives. They are stored in users' files, and never change.
#[test]
fn version_1_keeps_its_meaning() {
    let kinds = [
        "integers",
        "uniform",
        "normal",
        "positive",
        "negative",
        "small",
        "offset",
        "negative-offset",
        "log-spaced",
        "near-limits",
    ];
    let layouts = [
        "contiguous",
        "pitched",
        "transposed",
        "odd-pitch",
        "stepped",
        "offset",
        "broadcast-0",
        "broadcast-1",
    ];
    let line = |x: String, rest| format!("v1 device=sim:nvidia seed=5 x={x} {rest}\n");
    let mut lines: Vec<String> = kinds
        .iter()
        .zip(layouts.iter().cycle())
        .map(|(values, layout)| line(format!("{layout},{values}"), "dtype=f32"))
        .collect();
    lines.extend(
        ["-inf@row", "nan@first", "inf@last", "nan@anywhere"]
            .map(|special| line(format!("pitched,offset,{special}"), "dtype=f16")),
    );
    lines.extend(
        ["smaller=2 dtype=f32", "dtype=i32"]
            .map(|rest| line("contiguous,near-limits".into(), rest)),
    );

    let (seen, ranged) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()));
    let check = Check::new("negate")
        .input("x", ["2", "2"])
        .input("ranged", Operand::new(["3"]).uniform(-2, 6))
        .output("y", ["2", "2"])
        .dtypes([F32, F16, I32])
        .cases(0);
    let check = check.reference(|t| t["x"].clone()).kernel(|client, t| {
        seen.borrow_mut().push(format!(
            "{:?} {:?}",
            &t["x"].strides()[..],
            t.host("x").to_vec::<f32>()
        ));
        ranged.borrow_mut().push(t.host("ranged").to_vec::<f32>());
        upload(client, t.host("x").clone())
    });
    Store::holding(lines.concat()).run(check).unwrap();
    insta::assert_snapshot!(format!("{:?}", ranged.take()[0]), @r"[-0.20453927, 5.3808255, -0.61492884]");
    insta::assert_snapshot!(seen.take().join("\n"), @r"
    [2, 1] [3.0, -3.0, 7.0, 1.0]
    [4, 1] [0.33159626, -0.37773463, 0.84161943, 0.16780062]
    [1, 2] [-0.5548088, -1.946323, -1.5019532, 2.8064659]
    [3, 1] [0.33159626, 0.37773463, 0.84161943, 0.16780062]
    [4, 2] [-0.33159626, -0.37773463, -0.84161943, -0.16780062]
    [2, 1] [0.00064764894, -0.00073776295, 0.001643788, 0.0003277356]
    [0, 1] [1024.3315, 1023.62225, 1024.3315, 1023.62225]
    [1, 0] [-1023.6684, -1023.6684, -1023.1584, -1023.1584]
    [2, 1] [0.09685197, -0.18360698, 113.96039, 0.009999088]
    [4, 1] [2.2655934e38, -2.3440939e38, 3.133353e38, 1.9869097e38]
    [8, 1] [-inf, -inf, 128.875, 128.125]
    [8, 1] [NaN, 127.625, 128.875, 128.125]
    [8, 1] [128.375, inf, 128.875, 128.125]
    [8, 1] [128.375, NaN, 128.875, 128.125]
    [2, 1] [1.9190323e17, -1.9855247e17, 2.6540532e17, 1.682978e17]
    [2, 1] [1429790600.0, -1479331300.0, 1977423700.0, 1253916400.0]
    ");
}

fn as_test<T: Send>(name: &str, test: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().name(name.into());
    std::thread::scope(|scope| thread.spawn_scoped(scope, test).unwrap().join().unwrap())
}

#[test]
fn a_check_is_not_held_to_the_cases_of_another_of_its_name() {
    let store = Store::holding("");
    assert!(as_test("first", || store.error(negation(40))).contains("saved in"));
    assert!(store.text().starts_with("# test: check::first found"), "{}", store.text());

    // One takes no size past 30, and one has other operands.
    let narrow = as_test("second", || store.run(negation(30).dim("n", 1..=30)));
    let other = as_test("third", || store.run(crate::launches::aliased(false)));
    assert_eq!([narrow, other].map(|summary| summary.unwrap().saved), [0, 0]);

    assert!(as_test("third", || store.error(crate::launches::aliased(true))).contains("saved in"));
    assert_eq!(as_test("first", || store.run(negation(NEVER))).unwrap().saved, 1);
    assert_eq!(as_test("third", || store.run(crate::launches::aliased(false))).unwrap().saved, 1);
}

#[test]
fn two_checks_of_one_name_in_one_test_are_told_apart() {
    let store = Store::holding("");
    assert!(store.error(negation(40)).contains("saved in"));
    assert_eq!(store.run(crate::launches::aliased(false)).unwrap().saved, 0);
}

#[test]
fn two_checks_from_one_line_are_told_apart_by_what_they_declare() {
    let store = Store::holding("");
    assert!(store.error(negation(40)).contains("saved in"));
    assert_eq!(store.run(negation(40).dim("n", 1..=40)).unwrap().saved, 0);
    assert_eq!(store.run(negation(NEVER).variant("tile", [8]).dim("n", 1..=9)).unwrap().saved, 0);
    assert_eq!(store.run(negation(NEVER)).unwrap().saved, 1);
}

#[test]
fn a_test_that_is_renamed_keeps_its_cases() {
    let store = Store::holding(format!("# test: check::old_name\n{LINE}\n"));
    assert!(store.error(negation(40).cases(0)).contains("found as the case at negate.txt:2"));
}

#[test]
fn a_bare_in_place_still_means_the_input_that_was_declared_last() {
    let line = |y| format!("v1 device=sim:nvidia seed=0 n=2 y={y} dtype=f32");
    let check = || crate::launches::aliased(true).cases(0);
    assert_eq!(Store::holding(line("in-place")).run(check()).unwrap().ran, 1);
    assert!(Store::holding(line("in-place-of-a")).error(check()).contains("fails for n="));
}

#[test]
fn a_file_does_not_grow_past_its_own_limit() {
    let full = format!("#{}\n", " ".repeat((1 << 20) - 50));
    let store = Store::holding(&full);
    assert!(
        store
            .error(negation(40))
            .contains("not saved in negate.txt: the file would grow past the limit")
    );
    assert!(store.text() == full && store.run(negation(NEVER)).is_ok());
}
