//! A failure says who wrote the wrong value, from what, and where it went bad.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use insta::assert_snapshot;
use ruda_test::check::{At, Tensors};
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
        !["shrunk from", "found as", "if the kernel", "but the error", "the reference's", "replay"]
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
    assert_snapshot!(explanation(faulty::precision::unshifted_softmax(Faulty)), @"
    y[0, 0] was written by `softmax_kernel`, cube (0, 0, 0), unit 0:
        y[CUBE_POS * y.stride(0) + i * y.stride(1)] = exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0) / v1
      which gave NaN, from x[0, 0] = 1024.6064, v0 = 0.0, v1 = inf
      after: v1 = v1 + exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0)
      after: v1 = 0.0
      after: v0 = 0.0
    first infinity: `exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0)` made inf of 1024.6064 in f32
    first NaN: `exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0) / v1` made NaN of inf and inf in f32
    ");
}

#[test]
fn a_nan_from_finite_values_is_named() {
    assert_snapshot!(explanation(faulty::special_values::masked_row(Faulty)), @"
    y[0, 0] was written by `masked_softmax_kernel`, cube (0, 0, 0), unit 0:
        y[CUBE_POS * y.stride(0) + i * y.stride(1)] = exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0) / v1
      which gave NaN, from x[0, 0] = -inf, v0 = -3.4028235e38, v1 = 0.0
      after: v1 = v1 + exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0)
      after: v1 = 0.0
      after: v0 = max(v0, x[CUBE_POS * x.stride(0) + i * x.stride(1)])
      after: v0 = -3.4028235e38
    first NaN: `exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0) / v1` made NaN of 0.0 and 0.0 in f32
    ");
}

#[test]
fn an_element_that_was_left_out_is_named() {
    assert_snapshot!(explanation(faulty::shapes::tail_dropped(Faulty)), @"
    y[0] was written by `tiled_sum_kernel`, cube (0, 0, 0), unit 0:
        y[ABSOLUTE_POS] = v0
      which gave 25.0, from v0 = 25.0
      after: v0 = v0 + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)]  (16 times)
      after: v0 = 0.0
    never read: x[0, 16], which the reference uses for it
    ");
}

#[test]
fn a_wrong_stride_names_both_elements() {
    assert_snapshot!(explanation(faulty::views::heads_and_tokens_swapped(Faulty)), @"
    y[0, 0, 1, 0] was written by `negate`, cube (0, 0, 0), unit 1:
        y[v1] = -x[ABSOLUTE_POS]
      which gave -7.0, from x[0, 1, 0, 0] = 7.0
    never read: x[0, 0, 1, 0], which the reference uses for it
    read but not needed: x[0, 1, 0, 0], which the reference does not use for it
    ");
}

#[test]
fn rounding_is_told_from_a_slip() {
    assert_snapshot!(explanation(faulty::precision::narrow_accumulator(Faulty)), @"
    y[0] was written by `dot_kernel`, cube (0, 0, 0), unit 0:
        y[0] = v0
      which gave 65.6875, from v0 = 65.6875
      after: v0 = v0 + a[i] * b[i]  (256 times)
      after: v0 = 0.0
    rounding: in f64 the same operations give 65.57434, which is right; `v0 + a[i] * b[i]` in f16 lost the most, and moved it by 1.1e-1
    ");
    for slip in [faulty::precision::wrong_epsilon, faulty::precision::dropped_term] {
        assert!(!explanation(slip(Faulty)).contains("rounding:"));
    }
}

#[test]
fn a_value_that_a_test_of_data_chose_gets_that_test() {
    assert_snapshot!(explanation(faulty::special_values::argmax_of_nan(Faulty)), @"
    y[0] was written by `argmax_kernel`, cube (0, 0, 0), unit 0:
        y[ABSOLUTE_POS] = v0
      which gave 0, from v0 = 0
      after the test `x[ABSOLUTE_POS * … + i * …] >= x[ABSOLUTE_POS * … + v0 * …]`, where NaN >= 7.0 is false
      after: v0 = 0
    ");
}

#[test]
fn nothing_false_is_said_of_zeros_of_bits_or_of_a_stale_load() {
    for check in [faulty::rare_values::block_of_zeros, faulty::special_values::masked_row] {
        assert!(!explanation(check(Faulty)).contains("not needed"));
    }
    assert!(
        explanation(faulty::rounding::truncating_store(Faulty))
            .contains("gave 0.421875, from v0 = 0.421875")
    );
    let lost = explanation(
        faulty::schedules::lost_update(Faulty)
            .allow(ruda_test::sim::FindingKind::Race, "to see its values"),
    );
    assert!(lost.contains("from y[0] = 0, x[") && !lost.contains("not needed"), "{lost}");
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
    assert_snapshot!([false, true].map(guarded).join("\n"), @"
    y[6] was written by no unit; `short_guard`, cube (1, 0, 0), unit 2 would have written it, but was turned away, as 6 < 6 is false:
        if ABSOLUTE_POS < n - 1 { … }
    y[6] was written by no unit; `short_guard`, cube (1, 0, 0), unit 2 would have written it, but was turned away, as 7 >= 7 is true:
        if ABSOLUTE_POS + 1 >= n { … }
    ");
    // No guard is to blame for these.
    let others = [faulty::coverage::launch_sized_from_input, faulty::coverage::empty_product];
    assert_snapshot!(others.map(|check| explanation(check(Faulty))).join("\n"), @"
    y[1, 31] was written by no unit; `repeat_kernel` ran [1, 1, 1] cubes of [64, 1, 1] units, and each skipped these stores or sent them elsewhere:
        if ABSOLUTE_POS < len {
          y[ABSOLUTE_POS / x.len() * y.stride(0) + ABSOLUTE_POS % x.len() * y.stride(1)] = x[ABSOLUTE_POS % x.len()]
    c[0, 0] was written by no launch; no kernel that ran has a store to its tensor
    ");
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
    assert_snapshot!(explained(&chained().scope(|| check.try_run()).unwrap_err().to_string()), @"
    y[0] was written by `total`, cube (0, 0, 0), unit 0:
        y[0] = shared0[0] + shared0[1]
      which gave NaN, from shared0[0] = NaN, shared0[1] = NaN
      after: shared0[PLANE_POS] = plane_sum(arg0[UNIT_POS])  (2 times, in 2 units)
      after: plane_sum(arg0[UNIT_POS])
      after, in `logarithm`: arg1[CUBE_POS] = log(x[CUBE_POS] - 2.0)  (64 times, in 64 units)
    first NaN: `log(x[CUBE_POS] - 2.0)` made NaN of -0.34687543 in f32, in `logarithm`
    the chain of y[0], latest first:
      in `total`, cube (0, 0, 0), unit 0:
        y[0] = shared0[0] + shared0[1]
          gave NaN, from shared0[0] = NaN, shared0[1] = NaN
        shared0[PLANE_POS] = plane_sum(arg0[UNIT_POS])  (2 times, in 2 units)
          the last gave NaN, from plane_sum(arg0[UNIT_POS]) = NaN
        plane_sum(arg0[UNIT_POS])
          the last gave NaN
      in `logarithm`, cube (63, 0, 0), unit 0:
        arg1[CUBE_POS] = log(x[CUBE_POS] - 2.0)  (64 times, in 64 units)
          the last gave 2.5439806, from x[63] = 14.730243
      from x[0..64]
    ");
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
    assert_snapshot!(chained().scope(plain_test), @"
    Got incorrect results: 1/1 elements mismatched (max |Δ|=17.016571, mean |Δ|=17.016571, worst at [0])
      [0]: got 131.870087, expected 148.886658, |Δ|=17.016571 > ε=0.0001 × |expected|
    result[0] was written by `total`, cube (0, 0, 0), unit 0:
        y[0] = shared0[0] + shared0[1]
      which gave 131.87009, from shared0[0] = 63.706917, shared0[1] = 68.16318
      after: shared0[PLANE_POS] = plane_sum(arg0[UNIT_POS])  (2 times, in 2 units)
      after: plane_sum(arg0[UNIT_POS])
      after, in `logarithm`: arg1[CUBE_POS] = log(x[CUBE_POS] - 2.0)  (64 times, in 64 units)
    the chain of result[0], latest first:
      in `total`, cube (0, 0, 0), unit 0:
        y[0] = shared0[0] + shared0[1]
          gave 131.87009, from shared0[0] = 63.706917, shared0[1] = 68.16318
        shared0[PLANE_POS] = plane_sum(arg0[UNIT_POS])  (2 times, in 2 units)
          the last gave 68.16318, from plane_sum(arg0[UNIT_POS]) = 68.16318
        plane_sum(arg0[UNIT_POS])
          the last gave 68.16318
      in `logarithm`, cube (63, 0, 0), unit 0:
        arg1[CUBE_POS] = log(x[CUBE_POS] - 2.0)  (64 times, in 64 units)
          the last gave 2.6130576, from x[63] = 15.640694
      from x[0..64]
    ");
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
fn divide(x: &[f32], y: &mut [f32], by: f32) {
    y[CUBE_POS] = x[CUBE_POS] / by + 1.0;
}

#[test]
fn nor_is_one_that_went_into_a_scalar() {
    let check = negation(NEVER)
        .dim("n", [5])
        .values([Values::Positive])
        .kernel(|client, t| {
            let sum = t.host("x").to_vec::<f32>().iter().sum();
            divide::launch(
                client,
                CubeCount::new_1d(5),
                CubeDim::new_single(),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                sum,
            )
        })
        .reference(|t| reference::map(&t["x"], |x| x / reference::sum(&t["x"], 0).elements()[0]));
    let lines = explanation(check);
    assert!(lines.contains("by = ") && !lines.contains("never read"), "{lines}");
}

#[cube(launch)]
fn backward_difference(x: &[f32], y: &mut [f32]) {
    y[0] = x[1] - x[0];
}

#[test]
fn elements_that_cancel_are_needed() {
    let check = Check::new("difference")
        .input("x", ["2"])
        .output("y", ["1"])
        .kernel(|client, t| {
            backward_difference::launch(
                client,
                CubeCount::new_single(),
                CubeDim::new_single(),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
            )
        })
        .reference(|t| {
            HostData::from_vec(
                [1],
                vec![t.host("x").get::<f32>(&[0]) - t.host("x").get::<f32>(&[1])],
            )
        });
    assert!(!explanation(check).contains("not needed"));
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
    assert_snapshot!(explanation(check), @"the explanation of y[0] is left out, as it would take more than 32 MiB of buffers or 1048576 operations");
}

#[test]
fn a_failed_property_draws_the_outputs_and_can_name_an_element() {
    let check = crate::unjudged().kernel(|client, t| crate::launch_negate(client, t, 2)).property(
        "it is small",
        |t| {
            (0..t.dim("n"))
                .find(|&at| t["y"][[at]].value() > 50.0)
                .map_or(Ok(()), |at| Err(At::new("y", [at])))
        },
    );
    assert_snapshot!(report(check), @"
    check `negate` fails for n=3 in f32 on sim:nvidia
      x: f32 [3], contiguous, values: integers
      y: f32 [3], contiguous
    `it is small` does not hold at y[2]
    === input x shape=[3] ===
      |        0         1         2
    --+------------------------------
    0 | 5.000000  8.000000  7.000000
    === output y shape=[3] ===
      |          0           1           2
    --+------------------------------------
    0 |  -5.000000   -8.000000  100.000000
    y[2] was written by `negate`, cube (1, 0, 0), unit 0:
        y[ABSOLUTE_POS] = select(ABSOLUTE_POS < wrong_from, -x[ABSOLUTE_POS], 100.0)
      which gave 100.0
    shrunk from case 12: n=3 in f32 on sim:webgpu
    ");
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
    assert_snapshot!(report(check), @r#"
    check `pick` fails in f32 on sim:nvidia
      x: f32 [5], contiguous, values: integers
      ids: i32 [1], contiguous
      y: f32 [1], contiguous
    [out-of-bounds] in `pick`: read of x[-100], which has 5 elements; its index comes from ids[0] = -100
      read by cube (0, 0, 0), plane 0, unit 0:
          x[first + ids[0]]
      fix: check the loaded value before it is used, as for an index that means "none", or else the arithmetic on it
    shrunk from case 1: in f32 on sim:amd
    "#);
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

#[cube(launch, debug_symbols)]
fn slipped(x: &[f32], m: &[f32], y: &mut [f32], #[comptime] slip: u32) {
    if comptime!(slip == 0) {
        y[0] = f32::cast_from(i32::cast_from(x[0]));
    } else if comptime!(slip == 1) {
        if x[0] > 2.0 {
            y[0] = x[1];
        }
    } else if comptime!(slip == 2) {
        let mut own = Array::<f32>::new(2usize);
        for i in 0..x.len() {
            own[i % 2] = x[i];
        }
        y[0] = own[0] + own[1];
    } else if comptime!(slip == 3) {
        let mut pair = Vector::<f32, Const<2>>::new(x[0]);
        pair += Vector::new(x[1]);
        y[0] = pair.extract(0usize) + pair.extract(1usize);
    } else if comptime!(slip == 4) {
        y[0] = x[0] + m[0];
    } else {
        y[0] = x[0] * f32::cast_from(m[0] == 77.0) + 1.0;
    }
}

fn slip(slip: u32) -> Check<'static> {
    Check::new("slipped")
        .input("x", Operand::new(["4"]).uniform(1.5, 1.5))
        .output("y", ["1"])
        .layouts(Layouts::Contiguous)
        .kernel(move |client, t| {
            let [x, m, y] = ["x", "m", "y"].map(|name| t.buffer_arg(name));
            slipped::launch(client, CubeCount::new_single(), CubeDim::new_single(), x, m, y, slip)
        })
}

#[test]
fn casts_guards_arrays_and_lanes_are_shown_as_they_ran() {
    let lines = |number| {
        let check = slip(number).input("m", ["1"]);
        explanation(check.reference(|t| RealTensor::from_vec([1], vec![t["x"][[0]] * 3.0])))
    };
    assert_snapshot!([0, 1, 2, 3].map(lines).join("\n"), @"
    y[0] was written by `slipped`, cube (0, 0, 0), unit 0:
        y[0] = i32::cast_from(x[0])
      which gave 1.0, from x[0] = 1.5
    y[0] was written by no unit; `slipped` ran [1, 1, 1] cubes of [1, 1, 1] units, and each skipped these stores or sent them elsewhere:
        if x[0] > 2.0 {
          y[0] = x[1]
    y[0] was written by `slipped`, cube (0, 0, 0), unit 0:
        y[0] = local0[0] + local0[1]
      which gave 3.0, from local0[…] = 1.5
      after: local0[i % 2] = x[i]  (2 times)
    never read: x[0], which the reference uses for it
    read but not needed: x[2..4], which the reference does not use for it
    y[0] was written by `slipped`, cube (0, 0, 0), unit 0:
        y[0] = pair[0] + pair[1]
      which gave 6.0, from lane 0 of pair = 3.0, lane 1 of pair = 3.0
      after: pair = pair + x[1]  (2 lanes)
      after: pair = x[0]  (2 lanes)
    read but not needed: x[1], which the reference does not use for it
    ");
}

#[test]
fn nothing_is_said_of_inputs_that_only_one_side_computes_with() {
    let derived = slip(4)
        .derived_input("m", ["1"], |t| RealTensor::from_vec([1], vec![t["x"][[1]] * 2.0]))
        .reference(|t| RealTensor::from_vec([1], vec![t["x"][[0]] - t["x"][[1]] * 2.0]));
    let masked = slip(5).input("m", ["1"]).reference(|t| {
        let kept = if t["m"][[0]].value() == 77.0 { t["x"][[0]] } else { 0.0.into() };
        RealTensor::from_vec([1], vec![kept])
    });
    for lines in [derived, masked].map(explanation) {
        assert!(lines.contains("written by") && !lines.contains("the reference"), "{lines}");
    }
}
