//! A check of WGSL: its coverage, its mutants and its explanations, each with the author's lines.

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::check::CheckError;
use ruda_test::{Check, Config, Layouts, Need, Operand, Policy, Sizes, SourceKernel, reference};

const ROW_SUMS: &str = "struct Shape { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> shape: Shape;

fn capped(value: f32) -> f32 {
    if value > 50.0 { return 50.0; }
    return value;
}

@compute @workgroup_size(8)
fn row_sums(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= shape.rows { return; }
    var sum = 0.0;
    for (var col = 0u; col < shape.cols; col++) {
        sum += capped(x[id.x * shape.cols + col]);
    }
    y[id.x] = sum;
}";

/// It says nothing of its devices.
fn bare(source: &str) -> Check<'static> {
    let kernel = SourceKernel::wgsl(source, "row_sums").file_name("sums.wgsl");
    Check::new("row_sums")
        .dim("rows", 1..=20)
        .dim("cols", Sizes::up_to(40))
        .input("x", Operand::new(["rows", "cols"]).uniform(-100, 100))
        .output("y", ["rows"])
        .layouts(Layouts::Contiguous)
        .kernel(move |client, t| {
            let (rows, cols) = (t.dim("rows") as u32, t.dim("cols") as u32);
            let kernel = kernel.clone().tensor(&t["x"]).tensor(&t["y"]).scalar(rows).scalar(cols);
            kernel.launch(client, CubeCount::new_1d(rows.div_ceil(8)))
        })
        .reference(|t| reference::sum(&reference::map(&t["x"], |x| x.min(50.0)), 1))
}

fn check(source: &str) -> Check<'static> {
    bare(source).requires(Need::wgsl())
}

fn weak(source: &str) -> Check<'static> {
    check(source).dim("rows", 8).input("x", Operand::new(["rows", "cols"]).uniform(-1, 1))
}

fn simulated<T>(body: impl FnOnce() -> T) -> T {
    let mut config = Config::default();
    (config.device, config.policy) = ("sim".parse().unwrap(), Policy::Strict);
    config.check.save = false;
    config.scope(body)
}

fn report(source: &str) -> String {
    let Err(CheckError::Failed(failure)) = simulated(|| check(source).try_run()) else {
        panic!("no case failed")
    };
    let report = failure.to_string();
    let lines = report.lines().skip_while(|line| !line.contains(" was written by "));
    Vec::from_iter(
        lines.take_while(|line| !line.starts_with("shrunk") && !line.starts_with("found as")),
    )
    .join("\n")
}

#[test]
fn a_check_runs_on_the_profile_that_takes_wgsl() {
    let summary = simulated(|| check(ROW_SUMS).run());
    assert_eq!(summary.devices, ["sim:webgpu"]);
    assert!(summary.ran >= 100 && summary.unreached().is_empty(), "{summary}");
    assert_snapshot!(summary, @"
    check `row_sums`: 257 cases passed on sim:webgpu
      `y`: checked in 257 cases; 0.0% of its elements had no bound
      launched: `row_sums` (workgroup = 8)
      largest error: 0.21 of its bound
      also in f64: 9
      not tried: `Layouts::Any` for x, y; infinities and NaN; empty axes; very large sizes; sim:nvidia, which lacks hand-written WGSL; sim:amd, which lacks hand-written WGSL
    ");
}

#[test]
fn a_check_that_does_not_require_wgsl_is_told_to() {
    let summary = simulated(|| bare(ROW_SUMS).run());
    assert!(summary.ran > 0 && summary.refused.len() == 2);
    assert!(summary.refused.keys().all(|why| why.contains(".requires(Need::wgsl())")));
}

#[test]
fn coverage_names_the_lines_that_no_case_reached() {
    let summary = simulated(|| weak(ROW_SUMS).run());
    assert_eq!(summary.unreached().len(), 2);
    assert_snapshot!(summary, @"
    check `row_sums`: 256 cases passed on sim:webgpu
      `y`: checked in 256 cases; 0.0% of its elements had no bound
      launched: `row_sums` (workgroup = 8)
      unreached: never entered: if id.x >= shape.rows at sums.wgsl:13:5; never entered: if value > 50.0 at sums.wgsl:7:5
      largest error: 0.21 of its bound
      also in f64: 8
      notices: code-unreached
      not tried: `Layouts::Any` for x, y; infinities and NaN; empty axes; very large sizes; sim:nvidia, which lacks hand-written WGSL; sim:amd, which lacks hand-written WGSL
    ");
}

#[test]
fn a_strong_check_catches_the_mutants_and_a_weak_one_is_shown_its_gaps() {
    let strong = simulated(|| check(ROW_SUMS).mutants());
    assert!(strong.caught().len() >= 15, "{strong}");
    assert_snapshot!(strong, @"check `row_sums`: it caught 21 of 21 mutants, a score of 1.00; 1 only ran out of steps");
    let weak = simulated(|| weak(ROW_SUMS).mutants());
    assert!(weak.survivors().len() > strong.survivors().len());
    assert_snapshot!(weak, @"
    check `row_sums`: it caught 16 of 21 mutants, a score of 0.76; 1 only ran out of steps
    in `row_sums`, id.x >= shape.rows -> id.x > shape.rows
         ┌─ sums.wgsl:13:8
      13 │     if id.x >= shape.rows { return; }
         │        ^^^^^^^^^^^^^^^^^^
      - if id.x >= shape.rows { … }
      + if id.x > shape.rows { … }
      changed no output: try sizes that leave a tail, and values on each side of the test
    in `row_sums`, id.x >= shape.rows -> id.y >= shape.rows
         ┌─ sums.wgsl:13:8
      13 │     if id.x >= shape.rows { return; }
         │        ^^^^^^^^^^^^^^^^^^
      - if id.x >= shape.rows { … }
      + if id.y >= shape.rows { … }
      changed no output: try axes of different sizes
    in `row_sums`, if id.x >= shape.rows -> if false
         ┌─ sums.wgsl:13:5
      13 │     if id.x >= shape.rows { return; }
         │     ^^^^^^^^^^^^^^^^^^^^^
      - if id.x >= shape.rows { … }
      + if false { … }
      changed no output: try sizes that leave a tail, and values on each side of the test
    in `row_sums`, value > 50.0 -> value > 100.0
        ┌─ sums.wgsl:7:8
      7 │     if value > 50.0 { return 50.0; }
        │        ^^^^^^^^^^^^
      - if value > 50.0 { … }
      + if value > 100.0 { … }
      changed no output: try other sizes and values, unless it makes no difference
    in `row_sums`, if value > 50.0 -> if false
        ┌─ sums.wgsl:7:5
      7 │     if value > 50.0 { return 50.0; }
        │     ^^^^^^^^^^^^^^^
      - if value > 50.0 { … }
      + if false { … }
      changed no output: try sizes that leave a tail, and values on each side of the test
    ");
}

#[test]
fn a_wrong_value_is_explained_with_its_lines() {
    assert_snapshot!(report(&ROW_SUMS.replace("col = 0u", "col = 1u")), @"
    y[0] was written by `row_sums`, workgroup (0, 0, 0), invocation 0:
        y[id.x] = sum  // sums.wgsl:18:5
      which gave 0.0, from sum = 0.0
      after: var sum = 0.0  // sums.wgsl:14:5
    ");
    assert_snapshot!(report(&ROW_SUMS.replace("return value;", "return exp(value + 200.0);")), @"
    y[0] was written by `row_sums`, workgroup (0, 0, 0), invocation 0:
        y[id.x] = sum  // sums.wgsl:18:5
      which gave inf, from sum = inf
      after the test `value > 50.0` at sums.wgsl:7:8, where -52.988026 > 50.0 is false
      after: sum += capped(x[id.x * shape.cols + col])  // sums.wgsl:16:9
      after: var sum = 0.0  // sums.wgsl:14:5
    first infinity: `exp(value + 200.0)` made inf of 147.01198 in f32 at sums.wgsl:8:12
    ");
    assert_snapshot!(report(&ROW_SUMS.replace("return 50.0", "return 5.0")), @"
    y[0] was written by `row_sums`, workgroup (0, 0, 0), invocation 0:
        y[id.x] = sum  // sums.wgsl:18:5
      which gave 5.0, from sum = 5.0
      after the test `value > 50.0` at sums.wgsl:7:8, where 80.859955 > 50.0 is true
      after: sum += capped(x[id.x * shape.cols + col])  // sums.wgsl:16:9
      after: var sum = 0.0  // sums.wgsl:14:5
    ");
}

#[test]
fn each_case_of_a_switch_is_a_branch_of_its_own() {
    let switch =
        "switch shape.rows { case 99u { } /* case */ case 1u, 98u { } case 97u { } default { } }";
    let summary =
        simulated(|| check(&ROW_SUMS.replace("var sum", &format!("{switch}\nvar sum"))).run());
    assert_snapshot!(Vec::from_iter(summary.unreached().iter().map(ToString::to_string)).join("\n"), @"
    in `row_sums`, never entered: case 99 at sums.wgsl:14:25
           ┌─ sums.wgsl:14:25
        14 │     switch shape.rows { case 99u { } /* case */ case 1u, 98u { } case 97u { } default { } }
           │                         ^^^^
    in `row_sums`, never entered: case 97 at sums.wgsl:14:66
           ┌─ sums.wgsl:14:66
        14 │     switch shape.rows { case 99u { } /* case */ case 1u, 98u { } case 97u { } default { } }
           │                                                                  ^^^^
    ");
}

#[test]
fn a_condition_with_two_sides_keeps_its_text_and_a_last_if_has_no_else() {
    let last = "if id.x < shape.rows && (id.y == 0 || shape.cols == 0) { y[id.x] = sum; }";
    let summary = simulated(|| weak(&ROW_SUMS.replace("y[id.x] = sum;", last)).run());
    let text = summary.to_string();
    let (_, unreached) = text.lines().find_map(|line| line.split_once("unreached: ")).unwrap();
    assert_snapshot!(unreached.replace("; ", "\n"), @"
    never entered: if id.x >= shape.rows at sums.wgsl:13:5
    never entered: if value > 50.0 at sums.wgsl:7:5
    never false: if id.x < shape.rows && (id.y == 0 || shape.cols == 0) at sums.wgsl:18:5
    ");
}

#[test]
fn an_error_that_the_launcher_drops_is_shown() {
    let dropping = check(ROW_SUMS).kernel(|client, _| {
        let _ = SourceKernel::wgsl("fn", "main").launch(client, CubeCount::new_single());
    });
    let report = simulated(|| dropping.try_run()).unwrap_err().to_string();
    assert!(report.contains("the launcher dropped this error: `main`: error: "), "{report}");
}

#[test]
fn a_store_that_no_unit_made_is_shown_inside_its_loop_and_case() {
    let last = "loop { switch id.x { case 0, 99 { y[0] = sum; } default {} } break; }";
    let report = report(&ROW_SUMS.replace("y[id.x] = sum;", last));
    let lines =
        report.lines().skip_while(|line| !line.contains("by no invocation")).skip(1).take(3);
    assert_snapshot!(Vec::from_iter(lines).join("\n"), @"
    loop {
      case 0, 99 {
        y[0] = sum  // sums.wgsl:18:39
    ");
}
