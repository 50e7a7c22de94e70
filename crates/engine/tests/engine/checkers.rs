//! Each checker finds its fault, is silent on the corrected twin, and can be turned off.

use ruda_test_engine::fault::FindingKind::{self, *};

use crate::launch;

/// The code between a shared header and `exit`, with `?` for the part that the twins differ in.
fn twins(kind: FindingKind, code: &str, [faulty, right]: [&str; 2]) {
    let launch = |part| {
        let head =
            "cube 8 1 1\nbuffer x 4 tensor 0\nbuffer y 4\nshared tile 4 256\nfragment f32 4 4";
        let text = format!("{head}\n{}\nexit", code.replace("; ", "\n").replace('?', part));
        launch(&text).input(0..64).output(64)
    };
    assert_eq!(launch(faulty).faults(), [kind], "{code}");
    assert_eq!(launch(right).faults(), [], "{code}");
    assert_eq!(launch(faulty).with(|options| options.allow = vec![kind]).faults(), [], "{code}");
}

#[test]
fn bounds() {
    twins(OutOfBounds, "%i = add u32 unit ?; store u32 y[%i] 1", ["57", "56"]);
    twins(OutOfBounds, "%v = load u32 x[unit in 0 ?]", ["7", "8"]);
    twins(OutOfBounds, "%i = add u32 unit 2; %v = load u32 x[%i in ? 9]", ["3", "2"]);
    twins(OutOfBounds, "%i = xor u32 unit ?; %v = load u32 x[%i]", ["64", "32"]);
    twins(OutOfBounds, "%a = move 0; array a %a; %v = get a[?]", ["unit", "0"]);
    twins(OutOfBounds, "matrix load 0 x[?] 4 4", ["52", "48"]);
}

#[test]
fn unwritten_values() {
    twins(Uninitialized, "%v = load u32 ?[unit]; store u32 y[unit] %v", ["y", "x"]);
    twins(
        Uninitialized,
        "%v = ?; %w = plane reduce add u32 %v; unless %w @end; @end",
        ["undefined", "move 1"],
    );
    twins(Uninitialized, "%v = shape 0 ?; store u32 y[unit] %v", ["2", "1"]);
    twins(Uninitialized, "%v = plane shuffle u32 unit ?; store u32 y[unit] %v", ["4", "3"]);
    twins(Uninitialized, "%v = atomic add u32 ?[0] 1", ["y", "x"]);
    let through_shared = "%u = undefined; %v = select ? %u 1; store u32 tile[unit] %v; %w = load u32 tile[unit]; store u32 y[unit] %w";
    twins(Uninitialized, through_shared, ["unit", "0"]);
    let product = "matrix load 0 ?[0] 4 4; matrix multiply_add 0 0 0 0; %at = mul u32 plane 16; matrix store 0 y[%at] 4 4";
    twins(Uninitialized, product, ["tile", "x"]);
}

#[test]
fn division_and_wrapping() {
    twins(DivideByZero, "%d = add u32 unit ?; %v = div u32 6 %d; store u32 y[unit] %v", ["0", "1"]);
    twins(
        IndexOverflow,
        "%a = mul u32 unit ?; %b = mul u32 %a 0; %c = mul u32 %a 2; %v = load u32 x[%c]",
        ["2147483648", "2"],
    );
}

#[test]
fn alignment() {
    twins(Misaligned, "matrix load 0 x[?] 4 4", ["1", "4"]);
    twins(Misaligned, "matrix load 0 x[0] 4 ?", ["5", "8"]);
    twins(Misaligned, "%v = load u32 x[0 regrouped ? 2]", ["1", "2"]);
}

#[test]
fn divergence() {
    twins(BarrierDivergence, "%in = less u32 unit ?; unless %in @end; sync cube; @end", ["4", "8"]);
    twins(
        BarrierDivergence,
        "%in = less u32 unit ?; unless %in @end; matrix load 0 x[0] 4 4; @end",
        ["3", "4"],
    );
}

#[test]
fn races() {
    let swap = "store u32 tile[unit] unit; sync ?; %i = xor u32 unit 4; %v = load u32 tile[%i]";
    twins(Race, swap, ["plane", "cube"]);
    let shift = "%i = add u32 unit ?; %v = load u32 x[%i]; store u32 x[unit] 99";
    twins(Race, shift, ["1", "8"]);
    let copy = "barrier local 0[0] init 1; copy tile[unit] 4 x[unit] 4 4; barrier local 0[0] commit; %t = barrier local 0[0] arrive 1; ?; %v = load u32 tile[unit]";
    twins(Race, copy, ["sync cube", "barrier local 0[0] wait %t"]);
}

#[test]
fn a_launch_that_follows_no_marks_still_notes_what_it_wrote() {
    let launch = launch("cube 4 1 1\nbuffer y 4\nstore u32 y[unit] unit\nexit").output(4);
    let allowed = vec![Uninitialized, IndexOverflow, DivideByZero];
    assert_eq!(launch.with(|options| options.allow = allowed).result(), [0, 1, 2, 3]);
}

#[test]
fn any_number_of_units_may_load_what_one_of_them_writes_if_they_drop_it() {
    let faults = |user: u32| {
        let text = format!(
            "cube 512 1 1 racy_loads\nbuffer x 4\nbuffer y 4\n%v = load u32 x[0]\n%is_first = equal u32 unit 0\nunless %is_first @a\n\
             %w = add u32 %v 1\nstore u32 x[0] %w\n@a\n%uses = equal u32 unit {user}\nunless %uses @b\nstore u32 y[0] %v\n@b\nexit"
        );
        launch(&text).input([5]).output(1).faults()
    };
    assert_eq!([0, 1, 200, 511].map(faults), [vec![], vec![Race], vec![Race], vec![Race]]);
}

#[test]
fn replicas_may_differ_only_in_one_store_to_shared_memory() {
    let faults = |liberty: &str, code: &str| {
        launch(&format!("cube 8 1 1 {liberty}\nbuffer y 4\nshared tile 4 4\n{code}\nexit"))
            .output(1)
            .faults()
    };
    assert_eq!(faults("replicas", "store u32 tile[0] unit"), []);
    assert_eq!(faults("", "store u32 tile[0] unit"), [Race]);
    assert_eq!(faults("replicas", "store u32 y[0] unit"), [Race]);
    assert_eq!(faults("replicas", "store u32 tile[0] unit\nstore u32 tile[0] 99"), [Race]);
}

#[test]
fn a_convergent_plane_orders_its_loads_and_what_a_shuffle_parts() {
    let has_a_race = |liberty: &str, code: &str, other: u32| {
        let text = format!(
            "cube 8 1 1 {liberty}\nbuffer x 4\n%other = xor u32 unit {other}\n{code}\nexit"
        );
        launch(&text).input(0..8).faults() == [Race]
    };
    let (load, store, shuffle) = (
        "%v = load u32 x[unit]",
        "store u32 x[%other] 99",
        "%w = plane among 15 shuffle u32 unit 0",
    );
    for code in [[load, store].join("\n"), [store, shuffle, load].join("\n")] {
        assert!(
            !has_a_race("convergent", &code, 1)
                && has_a_race("convergent", &code, 4)
                && has_a_race("", &code, 1)
        );
    }
    assert!(has_a_race("convergent", &[store, load].join("\n"), 1));
    assert!(has_a_race(
        "convergent",
        "%pair = div u32 unit 2\n%v = load u32 x[%pair]\n%w = add u32 %v 1\nstore u32 x[%pair] %w",
        1
    ));
}
