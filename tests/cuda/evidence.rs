//! A check of CUDA C++: its coverage, its mutants and its explanations, each with the author's lines.

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::check::CheckError;
use ruda_test::{Check, Config, Need, Operand, Policy, Sizes, SourceKernel, reference};

const ROW_SUMS: &str = "__device__ float capped(float value) {
    if (value > 50.0f) return sqrtf(value);
    return value;
}

__global__ void row_sums(const float* x, float* y, int rows, int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0.0f;
    for (int col = 0; col < cols; col++) {
        sum += capped(x[row * cols + col]);
    }
    y[row] = sum;
}";

fn check(source: &str) -> Check<'static> {
    let kernel = SourceKernel::cuda(source, "row_sums", CubeDim::new_1d(8)).file_name("sums.cu");
    Check::new("row_sums")
        .requires(Need::cuda_cpp())
        .dim("rows", 1..=20)
        .dim("cols", Sizes::up_to(40))
        .input("x", Operand::new(["rows", "cols"]).uniform(-100, 100))
        .output("y", ["rows"])
        .kernel(move |client, t| {
            let (rows, cols) = (t.dim("rows") as u32, t.dim("cols") as u32);
            let kernel = kernel.clone().tensor(&t["x"]).tensor(&t["y"]).scalar(rows).scalar(cols);
            kernel.launch(client, CubeCount::new_1d(rows.div_ceil(8)))
        })
        .reference(|t| {
            reference::sum(
                &reference::map(&t["x"], |x| if x.value() > 50.0 { x.sqrt() } else { x }),
                1,
            )
        })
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
#[ignore = "needs NVRTC"]
fn a_right_kernel_passes_quietly() {
    let summary = simulated(|| check(ROW_SUMS).run());
    assert!(summary.ran >= 100 && summary.unreached().is_empty(), "{summary}");
    assert_snapshot!(summary, @r"
    check `row_sums`: 257 cases passed on sim:nvidia
      `y`: checked in 257 cases; 0.0% of its elements had no bound
      launched: `row_sums` (block = 8)
      largest error: 0.23 of its bound
      also in f64: 9
      not tried: `Layouts::Any` for x, y; infinities and NaN; empty axes; very large sizes; sim:amd, which lacks hand-written CUDA C++; sim:webgpu, which lacks hand-written CUDA C++
    ");
}

#[test]
#[ignore = "needs NVRTC"]
fn coverage_names_the_lines_that_no_case_reached() {
    assert_snapshot!(simulated(|| weak(ROW_SUMS).run()), @r"
    check `row_sums`: 256 cases passed on sim:nvidia
      `y`: checked in 256 cases; 0.0% of its elements had no bound
      launched: `row_sums` (block = 8)
      unreached: never false: if row < rows at sums.cu:8:5; never entered: if x[…] > 50.0 at sums.cu:2:5
      largest error: 0.21 of its bound
      also in f64: 8
      notices: code-unreached
      not tried: `Layouts::Any` for x, y; infinities and NaN; empty axes; very large sizes; sim:amd, which lacks hand-written CUDA C++; sim:webgpu, which lacks hand-written CUDA C++
    ");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_word_in_a_comment_does_not_make_a_guard_a_loop() {
    let commented = ROW_SUMS.replace("rows) return;", "rows) return; // for the tail");
    let [plain, commented] =
        [ROW_SUMS, &commented].map(|it| simulated(|| weak(it).run()).to_string());
    assert_eq!(commented, plain);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_strong_check_catches_the_mutants_and_a_weak_one_is_shown_its_gaps() {
    let (strong, weak) =
        (simulated(|| check(ROW_SUMS).mutants()), simulated(|| weak(ROW_SUMS).mutants()));
    assert!(weak.survivors().len() > strong.survivors().len());
    assert_snapshot!(strong, @"check `row_sums`: it caught 19 of 19 mutants, a score of 1.00");
    assert_snapshot!(weak, @r"
    check `row_sums`: it caught 13 of 19 mutants, a score of 0.68
    in `row_sums`, blockIdx.x * 8 -> blockIdx.y * 8
        ┌─ sums.cu:7:5
      7 │     int row = blockIdx.x * blockDim.x + threadIdx.x;
        │     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      - row = blockIdx.x * 8 + threadIdx.x
      + row = blockIdx.y * 8 + threadIdx.x
      changed no output: try axes of different sizes
    in `row_sums`, row < rows -> row <= rows
        ┌─ sums.cu:8:5
      8 │     if (row >= rows) return;
        │     ^^^^^^^^^^^^^^^^^^^^^^^^
      - if row < rows { … }
      + if row <= rows { … }
      changed no output: try sizes that leave a tail, and values on each side of the test
    in `row_sums`, if row < rows -> if true
        ┌─ sums.cu:8:5
      8 │     if (row >= rows) return;
        │     ^^^^^^^^^^^^^^^^^^^^^^^^
      - if row < rows { … }
      + if true { … }
      changed no output: try sizes that leave a tail, and values on each side of the test
    in `row_sums`, x[…] > 50.0 -> x[…] > 100.0
        ┌─ sums.cu:2:5
      2 │     if (value > 50.0f) return sqrtf(value);
        │     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      - if x[…] > 50.0 { … }
      + if x[…] > 100.0 { … }
      changed no output: try other sizes and values, unless it makes no difference
    in `row_sums`, if x[…] > 50.0 -> if false
        ┌─ sums.cu:2:5
      2 │     if (value > 50.0f) return sqrtf(value);
        │     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      - if x[…] > 50.0 { … }
      + if false { … }
      changed no output: try sizes that leave a tail, and values on each side of the test
    in `row_sums`, sqrt(x[…]) -> x[…]
        ┌─ sums.cu:2:5
      2 │     if (value > 50.0f) return sqrtf(value);
        │     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      - sqrt(x[…])
      + x[…]
      never reached: add a case that gets there
    ");
}

#[test]
#[ignore = "needs NVRTC"]
fn the_branches_and_counters_of_an_unrolled_loop_are_not_the_author_s() {
    let plain = ROW_SUMS.replace("capped(x[row * cols + col])", "x[row * cols + col]");
    let check = || {
        check(&plain)
            .input("x", Operand::new(["rows", "cols"]).uniform(1, 2))
            .dim("cols", [1, 2, 3])
    };
    let (summary, mutants) = simulated(|| (check().run(), check().mutants()));
    assert!(summary.unreached().iter().all(|it| !it.skips_code), "{summary}");
    assert_snapshot!(Vec::from_iter(mutants.to_string().lines().filter(|it| !it.starts_with(' '))).join("\n"), @"check `row_sums`: it caught 13 of 13 mutants, a score of 1.00");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_wrong_value_is_explained_with_its_lines() {
    assert_snapshot!(report(&ROW_SUMS.replace("col = 0", "col = 1")), @r"
    y[0] was written by `row_sums`, block (0, 0, 0), thread 0:
        y[row] = sum;  // sums.cu:13:5
      which gave 0.0
    never read: x[0, 0], which the reference uses for it
    ");
    assert_snapshot!(report(&ROW_SUMS.replace("return value;", "return expf(value + 200.0f);")), @r"
    y[0] was written by `row_sums`, block (0, 0, 0), thread 0:
        y[row] = sum;  // sums.cu:13:5
      which gave inf, from sum = inf
      after the test `x[…] > 50.0` at sums.cu:2:5, where 35.108707 > 50.0 is false
      after: sum += capped(x[row * cols + col]);  // sums.cu:11:9
    first infinity: `return expf(value + 200.0f)` made inf of 213.19016 in f32 at sums.cu:3:5
    ");
    assert_snapshot!(report(&ROW_SUMS.replace("sqrtf(value)", "value / 7.0f")), @r"
    y[0] was written by `row_sums`, block (0, 0, 0), thread 0:
        y[row] = sum;  // sums.cu:13:5
      which gave 11.551422, from sum = 11.551422
      after the test `x[…] > 50.0` at sums.cu:2:5, where 80.859955 > 50.0 is true
      after: sum += capped(x[row * cols + col]);  // sums.cu:11:9
    ");
}
