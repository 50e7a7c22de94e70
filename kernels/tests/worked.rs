//! Each worked kernel passes its check.

use ruda_test::check::{CheckError, Summary};
use ruda_test::{Check, Config, sim};
use ruda_test_kernels::checks;

/// Where the device under test lacks a feature, the simulator stands in.
fn passes(check: fn() -> Check<'static>) -> Summary {
    let mut config = Config::current();
    config.check.save = false;
    let summary = config.scope(|| match check().try_run() {
        Err(CheckError::NotRun(_)) => check().devices(sim::clients()).try_run(),
        result => result,
    });
    let summary = summary.unwrap();
    println!("{summary}");
    let vacuous: usize = summary.vacuous.values().sum();
    assert!(summary.refused.is_empty() && summary.missed.is_empty() && summary.ran > 3 * vacuous);
    summary
}

macro_rules! tests {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            passes(checks::$name);
        }
    )*};
}

tests!(
    scale_add,
    transpose,
    row_sum,
    softmax,
    layer_norm,
    matmul,
    plane_row_sum,
    attention,
    wgsl_matmul
);

/// Every launch runs twice, from CubeCL's IR and from the WGSL that CubeCL generates, and must leave the same bytes.
#[test]
fn each_gives_the_same_as_wgsl() {
    let (profile, mut config) = (ruda_test_cubecl_host::compare_with_wgsl(), Config::default());
    config.check.save = false;
    config.notices.allow.push(ruda_test::NoticeCode::FailureIgnored);
    let twice = |check: Check<'static>| check.devices([sim::client(&profile)]).cases(64).try_run();
    let results = config.scope(|| checks::ALL.map(|check| twice(check())));
    // Only the matrix units are not there.
    let run = results.into_iter().filter(|result| !matches!(result, Err(CheckError::NotRun(_))));
    let ran = run.map(|result| result.unwrap_or_else(|error| panic!("{error}")).ran);
    assert_eq!(ran.filter(|&cases| cases >= 40).count(), checks::ALL.len() - 1);
}

#[test]
#[ignore = "needs NVRTC"]
fn cuda_matmul() {
    passes(checks::cuda_matmul);
}

#[test]
fn cmma_matmul() {
    let is_simulated =
        passes(checks::cmma_matmul).devices.iter().any(|device| device.starts_with("sim"));
    assert!(!is_simulated || sim::activity().matrix_products > 0);
}
