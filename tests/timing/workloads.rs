//! Kernels as things to time.

use std::cell::Cell;

use cubecl::prelude::*;
use ruda_test::timing::{
    Clock, Comparator, RunStatus, TimeExperiment, Verdict, Workload, plot_crossover,
};
use ruda_test::{Config, DeviceName, HostData, Need, TestInput, assert_equals_approx, sim};
use ruda_test_kernels::checks;
use ruda_test_kernels::faulty::{Twin, shapes};

fn quick() -> TimeExperiment {
    TimeExperiment::default().warm_ups(1).max_samples(4)
}

fn softmax() -> Workload<'static> {
    checks::softmax().workload(&[("rows", 4), ("cols", 100)])
}

#[test]
fn a_result_names_its_clock_its_parameters_and_its_rates() {
    let client = ruda_test::client();
    let own = match client.properties().timing_method {
        _ if sim::Profile::of(&client).is_some() => Clock::Simulator,
        cubecl::profile::TimingMethod::Device => Clock::Device,
        _ => Clock::Wall,
    };
    let result = quick().measure(&mut softmax().bytes(3200).operations(1600));
    let (conditions, mean) = (&result.expect_valid().conditions, result.mean().unwrap());
    assert_eq!(
        (conditions.clock, &conditions.parameters["cols"], &conditions.parameters["dtype"]),
        (own, &"100".into(), &"f32".into())
    );
    assert_eq!(
        (result.bytes_per_second(), result.operations_per_second()),
        (Some(3200.0 / mean), Some(1600.0 / mean))
    );
    assert!(
        result.to_string().contains(" GB/s, ") && result.to_string().contains(&own.to_string())
    );

    let wall = quick().measure(&mut softmax().wall_clock());
    assert_eq!(
        wall.expect_valid().conditions.clock,
        if own == Clock::Simulator { own } else { Clock::Wall }
    );
    let cold = quick().measure(&mut softmax().cold_cache());
    assert!(cold.expect_valid().conditions.cold_cache && cold.conditions.batch == 1);
}

#[cube(launch)]
fn set(y: &mut [f32], value: f32) {
    y[0] = value;
}

#[test]
fn a_kernel_that_is_wrong_refused_or_never_launched_has_no_time() {
    let client = ruda_test::client();
    let status = |units: Option<u32>, value| {
        let (y, launches) =
            (TestInput::builder(client.clone(), [1]).output().generate_test_tensor(), Cell::new(0));
        let launch = || {
            launches.set(launches.get() + 1);
            units.into_iter().for_each(|units| {
                set::launch(
                    &client,
                    CubeCount::new_single(),
                    CubeDim::new_1d(units),
                    y.buffer_arg(),
                    value,
                )
            });
        };
        let validate =
            || Ok(assert_equals_approx(&y.read()?, &HostData::from_vec([1], vec![1.0]), 1e-6));
        let mut result = quick().measure(&mut Workload::new("set", &client, launch, validate));
        assert_eq!(
            (result.valid, result.mean().is_some()),
            (launches.get() > 1, launches.get() > 1)
        );
        result.activity.pop().unwrap().status
    };
    assert_eq!(status(Some(1), 1.0), RunStatus::Passed);
    assert!(
        matches!(status(Some(1), 2.0), RunStatus::Failed(why) if why.contains("got 2.000, expected 1.000"))
    );
    assert!(matches!(status(None, 1.0), RunStatus::Failed(why) if why.contains("never written")));
    // CubeCL's cpu runtime holds a launch to no limit on units.
    if Config::current().device != DeviceName::Cpu {
        assert!(
            matches!(status(Some(1 << 20), 1.0), RunStatus::Incomplete(why) if why.contains("refused"))
        );
    }
}

#[test]
fn a_check_validates_the_very_case_that_is_timed_and_a_wrong_kernel_never_wins() {
    let at = |twin, cols| shapes::tail_dropped(twin).workload(&[("rows", 2), ("cols", cols)]);
    assert!(quick().measure(&mut at(Twin::Faulty, 32)).valid);
    let comparison =
        Comparator::default().compare(&mut at(Twin::Faulty, 47), &mut at(Twin::Corrected, 47));
    assert!(
        matches!(&comparison.verdict, Verdict::NoTime(why) if why.contains("fails for rows=2 cols=47")),
        "{comparison}"
    );
    assert!(!Config::current().check.directory.join("tail_dropped.txt").exists());

    let lacking = checks::softmax().requires(Need::new("magic", |_| false));
    assert!(matches!(
        quick().measure(&mut lacking.workload(&[("rows", 1), ("cols", 1)])).activity[0].status,
        RunStatus::Incomplete(_)
    ));
}

#[test]
fn a_long_sum_is_validated_on_values_of_one_sign() {
    assert!(
        quick().measure(&mut checks::row_sum().workload(&[("rows", 1), ("cols", 400_000)])).valid
    );
}

#[test]
#[should_panic(expected = "check `softmax`: give the dim `cols` a size")]
fn a_dim_left_out_is_named() {
    drop(checks::softmax().workload(&[("rows", 4)]));
}

#[test]
fn a_plot_has_a_mark_for_each_scale_and_keeps_names_as_text() {
    use ruda_test::experiment::{ExecutionOutcome::Value, ScaleDomain};
    use ruda_test::timing::timed;

    let subjects = |&scale: &usize| {
        (timed("<script>", move || Value(scale as f64)), timed("b", || Value(50.0)))
    };
    for scales in [&[][..], &[8], &[8, 32, 128]] {
        let search = Comparator::default().crossover(&ScaleDomain::new(scales.to_vec()), subjects);
        let svg = plot_crossover(&search);
        assert!(!svg.contains("<script>") && svg.contains("&lt;script&gt;") != scales.is_empty());
        assert_eq!(svg.matches("<circle").count(), search.points.len());
    }
}

#[test]
fn a_long_conclusion_is_set_smaller_to_fit_the_plot() {
    use ruda_test::experiment::{ExecutionOutcome::Value, ScaleDomain};
    use ruda_test::timing::timed;

    let title_size = |letters: usize| -> f64 {
        let subjects =
            |_: &usize| (timed("a".repeat(letters), || Value(1.0)), timed("b", || Value(2.0)));
        let svg =
            plot_crossover(&Comparator::default().crossover(&ScaleDomain::new([8]), subjects));
        let (before, _) = svg.split_once("no crossover: only").unwrap();
        before.rsplit("font-size=\"").next().unwrap().split('"').next().unwrap().parse().unwrap()
    };
    assert_eq!(title_size(1), title_size(60));
    assert!(title_size(120) < 0.7 * title_size(1));
}

#[test]
fn two_versions_of_one_check_are_told_apart() {
    let version = |twin| shapes::tail_dropped(twin).workload(&[("rows", 1), ("cols", 17)]);
    let compare =
        |a, b| Comparator::default().max_seconds(0.0).compare(&mut version(a), &mut version(b));
    let right = compare(Twin::Corrected, Twin::Corrected);
    assert_eq!(right.expect_valid().names, ["tail_dropped (A)", "tail_dropped (B)"]);
    let wrong = compare(Twin::Corrected, Twin::Faulty);
    assert!(wrong.to_string().contains("no time for tail_dropped (B): "), "{wrong}");
    assert!(std::panic::catch_unwind(|| wrong.expect_valid()).is_err());
}
