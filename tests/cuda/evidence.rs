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
    assert_snapshot!(summary, @"");
}

#[test]
#[ignore = "needs NVRTC"]
fn coverage_names_the_lines_that_no_case_reached() {
    assert_snapshot!(simulated(|| weak(ROW_SUMS).run()), @"");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_strong_check_catches_the_mutants_and_a_weak_one_is_shown_its_gaps() {
    let (strong, weak) =
        (simulated(|| check(ROW_SUMS).mutants()), simulated(|| weak(ROW_SUMS).mutants()));
    assert!(weak.survivors().len() > strong.survivors().len());
    assert_snapshot!(strong, @"");
    assert_snapshot!(weak, @"");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_wrong_value_is_explained_with_its_lines() {
    assert_snapshot!(report(&ROW_SUMS.replace("col = 0", "col = 1")), @"");
    assert_snapshot!(report(&ROW_SUMS.replace("return value;", "return expf(value + 200.0f);")), @"");
    assert_snapshot!(report(&ROW_SUMS.replace("sqrtf(value)", "value / 7.0f")), @"");
}
