//! A failure says who wrote the wrong value, from what, and where it went bad.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use insta::assert_snapshot;
use ruda_test::check::Tensors;
use ruda_test::reference::{self, RealTensor};
use ruda_test::{
    Check, Config, HostData, Layouts, Operand, TestInput, ValidationResult, Values,
    assert_equals_approx, dtype, sim,
};
use ruda_test_kernels::checks;
use ruda_test_kernels::faulty::{self, Twin::Faulty};

use crate::{NEVER, failure, negation, report, unsaved};

/// The lines of a report from the one on who wrote the element, up to those on the case.
fn explained(report: &str) -> String {
    let lines = report
        .lines()
        .skip_while(|line| !line.contains(" was written by ") && !line.contains("is left out"));
    let is_ours = |line: &&str| {
        !["shrunk from", "found as", "if the kernel", "but the error", "replay"]
            .iter()
            .any(|word| line.starts_with(word))
    };
    Vec::from_iter(lines.take_while(is_ours)).join("\n")
}

fn explanation(check: Check) -> String {
    explained(&report(check))
}

#[test]
fn an_overflow_is_named_with_its_operand() {
    assert_snapshot!(explanation(faulty::precision::unshifted_softmax(Faulty)), @"");
}

#[test]
fn a_nan_from_finite_values_is_named() {
    assert_snapshot!(explanation(faulty::special_values::masked_row(Faulty)), @"");
}

#[test]
fn an_element_that_was_left_out_is_named() {
    assert_snapshot!(explanation(faulty::shapes::tail_dropped(Faulty)), @"");
}

#[test]
fn a_wrong_stride_names_both_elements() {
    assert_snapshot!(explanation(faulty::views::heads_and_tokens_swapped(Faulty)), @"");
}

#[test]
fn rounding_is_told_from_a_slip() {
    assert_snapshot!(explanation(faulty::precision::narrow_accumulator(Faulty)), @"");
    for slip in [faulty::precision::wrong_epsilon, faulty::precision::dropped_term] {
        assert!(!explanation(slip(Faulty)).contains("rounding:"));
    }
}

#[cube(launch)]
fn short_guard(x: &[f32], y: &mut [f32], n: usize, #[comptime] exits: bool) {
    if exits {
        if ABSOLUTE_POS + 1 >= n {
            terminate!();
        }
        y[ABSOLUTE_POS] = -x[ABSOLUTE_POS];
    } else if ABSOLUTE_POS < n - 1 {
        y[ABSOLUTE_POS] = -x[ABSOLUTE_POS];
    }
}

#[test]
fn an_unwritten_element_gets_the_guard_that_turned_its_unit_away() {
    let guarded = |exits| {
        explanation(negation(NEVER).dim("n", [7]).kernel(move |client, t| {
            short_guard::launch(
                client,
                CubeCount::new_1d(2),
                CubeDim::new_1d(4),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                t.dim("n"),
                exits,
            )
        }))
    };
    assert_snapshot!([false, true].map(guarded).join("\n"), @"");
    // No guard is to blame for these.
    let others = [faulty::coverage::launch_sized_from_input, faulty::coverage::empty_product];
    assert_snapshot!(others.map(|check| explanation(check(Faulty))).join("\n"), @"");
}

#[cube(launch)]
fn logarithm(x: &[f32], y: &mut [f32]) {
    y[CUBE_POS] = (x[CUBE_POS] - 2.0).ln();
}

#[cube(launch)]
fn total(x: &[f32], y: &mut [f32]) {
    let mut of_planes = Shared::<[f32]>::new_slice(2usize);
    let sum = plane_sum(x[UNIT_POS as usize]);
    if UNIT_POS_PLANE == 0 {
        of_planes[PLANE_POS as usize] = sum;
    }
    sync_cube();
    if UNIT_POS == 0 {
        y[0] = of_planes[0] + of_planes[1];
    }
}

fn two_launches(client: &Client, x: &TensorHandle, y: &TensorHandle) {
    let between = TensorHandle::empty(client, vec![64], dtype::F32);
    let buffer = |tensor: &TensorHandle| tensor.clone().binding().into_buffer_arg();
    logarithm::launch(
        client,
        CubeCount::new_1d(64),
        CubeDim::new_single(),
        buffer(x),
        buffer(&between),
    );
    total::launch(
        client,
        CubeCount::new_single(),
        CubeDim::new_1d(64),
        buffer(&between),
        buffer(y),
    );
}

fn nvidia() -> Client {
    sim::client(&sim::Profile::nvidia())
}

fn chained() -> Config {
    let mut config = unsaved();
    config.print.chain = true;
    config
}

#[test]
fn a_chain_goes_back_through_shared_memory_planes_and_launches() {
    let check = Check::new("log_sum")
        .devices([nvidia()])
        .input("x", Operand::new(["64"]).uniform(1, 20))
        .output("y", ["1"])
        .kernel(|client, t| two_launches(client, &t["x"], &t["y"]))
        .reference(|t| reference::sum(&reference::map(&t["x"], |x| x.ln()), 0));
    assert_snapshot!(explained(&chained().scope(|| check.try_run()).unwrap_err().to_string()), @"");
}

fn plain_test() -> String {
    let client = nvidia();
    let x =
        TestInput::builder(client.clone(), [64]).name("x").uniform(0, 3, 20).generate_test_tensor();
    let y = TestInput::builder(client.clone(), [1]).name("y").output().generate_test_tensor();
    two_launches(&client, &x.handle, &y.handle);
    let expected =
        HostData::from_vec([1], vec![x.host.to_vec::<f32>().iter().map(|x| x.ln()).sum::<f32>()]);
    let ValidationResult::Fail(failure) = assert_equals_approx(&y.read().unwrap(), &expected, 1e-4)
    else {
        panic!("it passed")
    };
    failure.to_string()
}

#[test]
fn a_plain_test_is_explained_under_the_setting() {
    assert!(!unsaved().scope(plain_test).contains("written by"));
    assert_snapshot!(chained().scope(plain_test), @"");
}

#[test]
fn a_product_on_matrix_units_is_followed() {
    let check = checks::cmma_matmul()
        .dim("m", 3)
        .dim("k", 20)
        .dim("n", 2)
        .layouts(Layouts::Contiguous)
        .values([Values::Positive]);
    let lines = explanation(check.operand_precision(ruda_test::Precision::F32).devices([nvidia()]));
    assert!(
        lines.contains("cmma::execute")
            && lines.contains("rounding: ")
            && lines.contains(" in f16 lost"),
        "{lines}"
    );
    assert!(!lines.contains("never read") && !lines.contains("not needed"), "{lines}");
}

#[cube(launch)]
fn halved_maximum(x: &[f32], y: &mut [f32]) {
    let mut best = 0usize;
    for at in 1..x.len() {
        if x[at] > x[best] {
            best = at;
        }
    }
    y[0] = x[best] / 2.0;
}

/// The element that loses a maximum is read by the kernel and is in no sum, and the winner is only compared.
#[test]
fn an_element_that_only_decides_is_neither_missing_nor_extra() {
    let single =
        || Check::new("maximum").input("x", Operand::new(["9"]).uniform(1, 2)).output("y", ["1"]);
    let launch = |client: &Client, t: &Tensors<TensorHandle>| {
        halved_maximum::launch(
            client,
            CubeCount::new_single(),
            CubeDim::new_single(),
            t.buffer_arg("x"),
            t.buffer_arg("y"),
        )
    };
    let references: [fn(&RealTensor) -> RealTensor; 3] = [
        |x| reference::max(x, 0),
        |x| reference::sum(x, 0),
        |x| {
            RealTensor::from_vec(
                [1],
                vec![x.elements().iter().map(|x| x.value()).fold(0.0, f64::max).into()],
            )
        },
    ];
    for reference in references {
        let lines = explanation(single().kernel(launch).reference(move |t| reference(&t["x"])));
        assert!(
            lines.contains("written by")
                && !lines.contains("never read")
                && !lines.contains("not needed"),
            "{lines}"
        );
    }
}

#[test]
fn an_input_that_went_through_the_host_is_not_called_unread() {
    let check =
        negation(NEVER).kernel(|client, t| vec![crate::upload(client, t.host("x").clone())]);
    let lines = explanation(check);
    assert!(lines.contains("written by `copy`") && !lines.contains("never read"), "{lines}");
}

#[cube(launch)]
fn long_count(y: &mut [f32], turns: usize) {
    let mut sum = 0.0f32;
    for _ in 0..turns {
        sum += 1.0;
    }
    y[0] = sum;
}

#[test]
fn past_its_limit_an_explanation_says_that_it_is_left_out() {
    let check = Check::new("count")
        .output("y", ["1"])
        .kernel(|client, t| {
            long_count::launch(
                client,
                CubeCount::new_single(),
                CubeDim::new_single(),
                t.buffer_arg("y"),
                400_000,
            )
        })
        .reference(|_| HostData::from_vec([1], vec![1f32]))
        .devices([nvidia()]);
    assert_snapshot!(explanation(check), @"");
}

#[test]
fn a_failed_property_draws_the_outputs_and_can_name_an_element() {
    let check = crate::unjudged()
        .kernel(|client, t| crate::launch_negate(client, t, 2))
        .property("it is small", |t| {
            (0..t.dim("n")).find(|&at| t["y"][[at]].value() > 50.0).map(|at| ("y", [at]))
        });
    assert_snapshot!(report(check), @"");
}

#[cube(launch)]
fn pick(x: &[f32], ids: &[i32], y: &mut [f32], first: usize) {
    y[0] = x[first + ids[0] as usize];
}

#[test]
fn an_overrun_says_where_its_index_was_loaded_and_a_scalar_has_its_name() {
    let check = Check::new("pick")
        .input("x", ["5"])
        .input("ids", Operand::new(["1"]).dtype(dtype::I32).uniform(-100, -100))
        .output("y", ["1"])
        .kernel(|client, t| {
            pick::launch(
                client,
                CubeCount::new_single(),
                CubeDim::new_single(),
                t.buffer_arg("x"),
                t.buffer_arg("ids"),
                t.buffer_arg("y"),
                0,
            )
        })
        .reference(|t| RealTensor::from_vec([1], vec![t["x"][[0]]]));
    assert_snapshot!(report(check), @"");
}

#[test]
fn a_table_shows_small_errors_and_fits_a_line() {
    let check = negation(NEVER)
        .dim("n", [16])
        .input("x", Operand::new(["n"]).uniform(0, 0))
        .reference(|t| reference::map(&t["x"], |x| x + 7e-7));
    let report = report(check);
    let table = Vec::from_iter(report.lines().filter(|line| line.starts_with("0 |")));
    let width = std::env::var("COLUMNS").map_or(200, |text| text.parse().unwrap());
    assert!(
        table.concat().matches("0/7.000000e-7*").count() == 16
            && table.iter().all(|line| line.len() <= width),
        "{report}"
    );
}

#[test]
fn a_wrong_matrix_is_named_by_its_index() {
    let shape = ["1", "2", "3", "3"];
    let check = Check::new("heads")
        .input("x", Operand::new(shape).uniform(1, 2))
        .output("y", shape)
        .layouts(Layouts::Contiguous)
        .kernel(|client, t| {
            crate::negate::launch(
                client,
                CubeCount::new_1d(9),
                CubeDim::new_1d(2),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                9,
            )
        })
        .reference(|t| reference::map(&t["x"], |x| -x));
    assert!(failure(check).to_string().contains("pattern: only [0, 1, :, :] is wrong"));
}

#[test]
fn a_failure_on_a_real_device_is_tried_on_the_simulator() {
    let mut config = Config::current();
    config.check.save = false;
    let is_real = |client: &Client| sim::Profile::of(client).is_none();
    let report = |check: Check| config.scope(|| check.try_run()).unwrap_err().to_string();
    let everywhere = report(negation(3));
    assert!(everywhere.contains("y[3] was written by `negate`"), "{everywhere}");
    assert_eq!(everywhere.contains(" as well\n"), is_real(&ruda_test::client()));

    let check = negation(NEVER).kernel(|client, t| {
        crate::launch_negate(client, t, if is_real(client) { 3 } else { NEVER })
    });
    match config.scope(|| check.try_run()) {
        Ok(_) => assert!(!is_real(&ruda_test::client())),
        Err(error) => assert!(error.to_string().contains("fails only on the device"), "{error}"),
    }
}
