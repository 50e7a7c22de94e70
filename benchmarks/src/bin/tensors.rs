//! Comparing and making tensors, beside `cubek-test-utils` and `memcmp`.

use std::hint::black_box;
use std::process::ExitCode;

use cubek_test_utils as rival;
use half::f16;
use ruda_test::{Element, HostData, TestInput, ValidationResult, assert_equals_approx};
use ruda_test_benchmarks::{Targets, median_seconds, peak_bytes};

const SIDE: usize = 4096;
const SHAPE: [usize; 2] = [SIDE, SIDE];
const EPSILON: f32 = 1e-3;

pub fn main() -> ExitCode {
    let client = ruda_test::client();
    let mut targets = Targets::default();

    let values: Vec<f32> =
        (0..SIDE * SIDE).map(|at| (at * 7919 % 10007) as f32 / 2500.0 - 2.0).collect();
    // Within the tolerance, but nowhere equal.
    let near: Vec<f32> = values.iter().map(|value| value + 1e-5).collect();

    let [theirs_got, theirs_expected] = [&near, &values].map(|values| rival::HostData {
        data: rival::HostDataVec::F32(values.clone()),
        shape: SHAPE.into(),
        strides: [SIDE, 1].into(),
    });
    let theirs = median_seconds(5, || {
        let result = rival::assert_equals_approx(&theirs_got, &theirs_expected, EPSILON);
        assert!(matches!(result, rival::ValidationResult::Pass));
    });
    // Equal bytes, so that it reads them all.
    let [left, right] =
        [(); 2].map(|()| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>());
    let memcmp = median_seconds(21, || assert!(black_box(&left) == black_box(&right)));
    println!(
        "compare {SIDE}×{SIDE} f32: cubek-test-utils {:.1} ms, memcmp {:.2} ms",
        theirs * 1e3,
        memcmp * 1e3
    );

    let (got, expected) = (HostData::from_vec(SHAPE, near), HostData::from_vec(SHAPE, values));
    let transposed = HostData::from_vec(SHAPE, got.permute([1, 0]).to_vec::<f32>()).permute([1, 0]);
    let wrong =
        HostData::from_vec(SHAPE, got.to_vec::<f32>().iter().map(|value| value + 1.0).collect());
    let cases = [
        ("within tolerance", got.clone(), expected.clone(), true, 20.0),
        ("one side transposed", transposed, expected.clone(), true, 8.0),
        ("in f16", got.cast(f16::ELEM_TYPE), expected.cast(f16::ELEM_TYPE), true, 8.0),
        ("every element wrong", wrong, expected, false, 8.0),
    ];
    for (number, (name, got, expected, passes, least)) in cases.into_iter().enumerate() {
        let run = || {
            assert_eq!(
                assert_equals_approx(&got, &expected, EPSILON) == ValidationResult::Pass,
                passes
            )
        };
        let ours = median_seconds(21, run);
        let figure =
            format!("  {name}: {:.2} ms, {:.0}× the rival's speed", ours * 1e3, theirs / ours);
        targets.report(figure, &format!("at least {least}×"), theirs / ours >= least);
        if number == 0 {
            targets.report(
                format!("    {:.2}× the time of memcmp", ours / memcmp),
                "at most 2×",
                ours <= 2.0 * memcmp,
            );
        }
        let bytes = peak_bytes(run);
        targets.report(
            format!("    {} KiB allocated", bytes >> 10),
            "no copy: under 1 MiB",
            bytes < 1 << 20,
        );
    }

    let wait = || cubecl::future::block_on(client.sync()).unwrap();
    let shape = [SIDE / 2, SIDE / 2];
    let theirs = median_seconds(9, || {
        (
            rival::TestInput::builder(client.clone(), shape)
                .uniform(0, -1.0, 1.0)
                .generate_with_f32_host_data(),
            wait(),
        )
    });
    let ours = median_seconds(9, || {
        (
            TestInput::builder(client.clone(), shape)
                .uniform(0, -1.0, 1.0)
                .generate_with_f32_host_data(),
            wait(),
        )
    });
    let figure = format!(
        "make and upload {shape:?} uniform f32: cubek-test-utils {:.1} ms, ours {:.1} ms, {:.1}× its speed",
        theirs * 1e3,
        ours * 1e3,
        theirs / ours,
    );
    targets.report(figure, "at least 3×", theirs / ours >= 3.0);
    targets.exit_code()
}
