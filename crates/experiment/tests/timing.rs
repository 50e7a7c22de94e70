//! Stopping rules and verdicts, on invented samples. Nothing here sleeps or reads a clock.

use std::cell::RefCell;

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use insta::assert_snapshot;
use ruda_test_experiment::ExecutionOutcome::{self, Failed, Unsupported, Value};
use ruda_test_experiment::timing::*;
use ruda_test_experiment::{CrossoverResult, ScaleDomain};

const SLOW: [f64; 5] = [0.38372, 0.4197, 0.38647, 0.38489, 0.37503];
const QUICK: [f64; 4] = [0.013543, 0.012904, 0.012778, 0.01312];

fn replaying(name: &str, times: &[f64]) -> impl Timed + use<> {
    let mut times = Vec::from(times).into_iter().cycle();
    timed(name.to_owned(), move || Value(times.next().unwrap()))
}

fn cold() -> TimeExperiment {
    TimeExperiment::default().warm_ups(0)
}

#[test]
fn known_margins() {
    let margins = [&SLOW[..4], &SLOW, &QUICK[..3], &QUICK]
        .map(|samples| format!("{:.4}", relative_margin_of_error(samples, 0.95)));
    assert_eq!(margins, ["0.0519", "0.0421", "0.0529", "0.0302"]);
    assert_eq!(relative_margin_of_error(&[1.0], 0.95), f64::INFINITY);
}

#[test]
fn sampling_stops_as_soon_as_the_margin_is_met() {
    let digits = |interval: Interval| {
        format!("{:.6} {:.6} {:.6}", interval.value, interval.low, interval.high)
    };
    let result = TimeExperiment::default()
        .measure(&mut replaying("slow", &[&[9.0; 4][..], &SLOW, &[9.0]].concat()));
    let estimate = result.estimate.unwrap();
    assert_eq!(result.samples, SLOW);
    assert_eq!(
        [digits(estimate.mean), digits(estimate.deviation)],
        ["0.389962 0.368598 0.411326", "0.017206 0.010309 0.049443"]
    );
    let phases: Vec<_> = result.activity.iter().map(|run| run.phase).collect();
    assert_eq!(phases, [[Phase::WarmUp; 4].to_vec(), [Phase::Sample; 5].to_vec()].concat());
    assert!(result.valid && result.warnings.is_empty() && result.activity[0].seconds == Some(9.0));

    let result = cold().min_samples(3).measure(&mut replaying("quick", &QUICK));
    assert_eq!(
        (result.samples.len(), format!("{:.6}", result.mean().unwrap())),
        (4, "0.013086".into())
    );
    assert_eq!(
        cold().min_samples(3).margin(0.06).measure(&mut replaying("quick", &QUICK)).samples.len(),
        3
    );
    assert_eq!(
        cold()
            .min_samples(3)
            .confidence(0.9)
            .measure(&mut replaying("quick", &QUICK))
            .samples
            .len(),
        3
    );
}

#[test]
fn the_cap_gives_a_warning_and_a_valid_result() {
    let result = cold().measure(&mut replaying("noisy", &[1e-3, 3e-3]));
    assert!(result.valid);
    assert_snapshot!(result, @r"
    noisy: 2.000 ms in [1.634 ms, 2.366 ms], σ 1.016 ms
      32 samples of 1 on host; warm cache; wall clock
      warning: after 32 samples the margin of error is 0.152, not 0.05; raise `max_samples` or `margin`, or quiet the machine
    ");
    assert_eq!(
        cold().max_samples(2).measure(&mut replaying("noisy", &[1e-3, 3e-3])).samples.len(),
        2
    );
}

#[test]
fn a_run_that_fails_or_is_not_measured_leaves_no_time() {
    for bad in [Failed("wrong".into()), Unsupported("refused".into()), Value(0.0), Value(f64::NAN)]
    {
        let mut outcomes = [Value(1.0), Value(1.0), bad.clone()].into_iter();
        let result = cold().measure(&mut timed("k", || outcomes.next().unwrap()));
        assert_eq!(
            (result.valid, result.mean(), result.samples.len(), result.activity.len()),
            (false, None, 0, 3)
        );
        assert_eq!(
            matches!(result.activity[2].status, RunStatus::Failed(_)),
            matches!(bad, Failed(_))
        );

        let comparison = Comparator::default()
            .compare(&mut timed("k", || bad.clone()), &mut replaying("right", &[1.0]));
        assert!(matches!(comparison.verdict, Verdict::NoTime(_)) && comparison.ratio.is_none());
    }
    assert!(!cold().measure(&mut timed("k", || panic!())).valid);
}

#[test]
fn warm_up_can_go_on_until_times_stop_drifting() {
    let cooling = |experiment: TimeExperiment| {
        let mut extra = 4.0;
        experiment.measure(&mut timed("k", || {
            extra *= 0.85;
            Value(1.0 + extra)
        }))
    };
    assert!(cooling(TimeExperiment::default().max_samples(4)).mean().unwrap() > 2.0);
    let steady = cooling(TimeExperiment::default().warm_up_until_steady(100));
    assert!(
        steady.mean().unwrap() < 1.05 && steady.warnings.is_empty() && steady.activity.len() < 45
    );
    assert!(
        cooling(TimeExperiment::default().warm_up_until_steady(12)).warnings[0]
            .contains("still drifted after 12")
    );
}

#[test]
fn a_4_microsecond_kernel_reads_as_that_where_a_sync_costs_50() {
    let time = |launches: u64| 50e-6 + 4e-6 * launches as f64;
    let Value(batch) = batch_size(50e-6, |launches| Value(time(launches))) else {
        panic!("no batch")
    };
    assert!((4e-6..4.05e-6).contains(&(time(batch) / batch as f64)) && batch < 3000, "{batch}");
    assert_eq!(batch_size(50e-6, |_| Value(0.1)), Value(1));
    assert!(matches!(batch_size(50e-6, |_| Value(0.0)), Unsupported(_)));
}

#[test]
fn a_suite_has_totals() {
    let suite = Suite::new(cold()).with(replaying("slow", &SLOW)).with(replaying("quick", &QUICK));
    assert_snapshot!(suite.with(timed("broken", || Failed("wrong values".into()))).run(), @r"
    name         mean          ±  samples  clock
    slow     390.0 ms   21.36 ms        5  wall clock
    quick    13.09 ms   534.1 µs        4  wall clock
    broken  no time: wrong values
    2 valid, 1 invalid; 10 runs, 2.002 s timed
    ");
}

/// A machine whose noise is skewed, has spikes, drifts, and is correlated from run to run.
struct Machine {
    random: ChaCha8Rng,
    level: f64,
    drift: f64,
}

impl Machine {
    fn uniform(&mut self) -> f64 {
        (f64::from(self.random.next_u32()) + 0.5) / 2f64.powi(32)
    }

    /// The skewed part alone has a deviation of 5%.
    fn time(&mut self, seconds: f64) -> f64 {
        self.level = 0.8 * self.level + 0.06 * (self.uniform() - 0.5);
        self.drift *= 1.002;
        let spike = if self.uniform() < 0.03 { 3.0 } else { 1.0 };
        seconds * (1.0 - 0.05 * self.uniform().ln()) * self.level.exp() * self.drift * spike
    }
}

/// The share of 1000 comparisons that end in each of faster, slower, the same and inconclusive.
fn verdicts(comparator: Comparator, ratio: f64) -> [f64; 4] {
    let all: Vec<Verdict> = (0..1000)
        .map(|seed| {
            let machine = RefCell::new(Machine {
                random: ChaCha8Rng::seed_from_u64(seed),
                level: 0.0,
                drift: 1.0,
            });
            let [mut a, mut b] = [ratio * 1e-3, 1e-3].map(|seconds| {
                let machine = &machine;
                timed("k", move || Value(machine.borrow_mut().time(seconds)))
            });
            comparator.compare(&mut a, &mut b).verdict
        })
        .collect();
    let share = |verdict| all.iter().filter(|&each| *each == verdict).count() as f64 / 1000.0;
    let shares =
        [Verdict::Faster, Verdict::Slower, Verdict::Same, Verdict::Inconclusive].map(share);
    println!("ratio {ratio}: {shares:?}");
    shares
}

#[test]
fn equal_implementations_are_seldom_called_different() {
    let [faster, slower, same, _] = verdicts(Comparator::default(), 1.0);
    assert!(faster + slower <= 0.05 && same >= 0.9);
}

#[test]
fn stopping_early_adds_no_false_verdicts_even_with_no_threshold() {
    let [faster, slower, ..] = verdicts(Comparator::default().threshold(0.0), 1.0);
    assert!(faster + slower <= 0.05);
}

#[test]
fn a_tenth_is_found_under_noise() {
    assert!(verdicts(Comparator::default(), 1.1)[1] >= 0.9);
    assert!(verdicts(Comparator::default(), 1.0 / 1.1)[0] >= 0.9);
}

#[test]
fn a_budget_that_runs_out_is_inconclusive() {
    let comparison = Comparator::default()
        .max_seconds(1.0)
        .compare(&mut replaying("a", &[0.1, 0.2, 0.3]), &mut replaying("b", &[0.2]));
    assert_snapshot!(comparison, @r"a against b: inconclusive; 1.020× its time, in [0.290, 3.582] (216.7 ms against 200.0 ms; 10 pairs; wall clock)");
}

fn search(scales: &[usize], a: impl Fn(f64) -> f64) -> CrossoverSearch<usize> {
    let subjects = |&scale: &usize| {
        (replaying("by unit", &[a(scale as f64) * 1e-6]), replaying("by cube", &[100e-6]))
    };
    Comparator::default().crossover(&ScaleDomain::new(scales.to_vec()), subjects)
}

#[test]
fn a_boundary_is_narrowed() {
    let found = search(&[16, 64, 256, 1024], |scale| if scale < 100.0 { 50.0 } else { 200.0 });
    assert!(matches!(found.result, CrossoverResult::Found { below: 64, at_or_above: 256, .. }));
    assert_eq!(found.boundary, Some((99, 108)));
    assert_snapshot!(found, @r"
    A is by unit, B is by cube; wall clock
        scale          A          B     A/B  interval        A is
           16   50.00 µs   100.0 µs    0.50  [0.50, 0.50]    faster
           64   50.00 µs   100.0 µs    0.50  [0.50, 0.50]    faster
           91   50.00 µs   100.0 µs    0.50  [0.50, 0.50]    faster
           99   50.00 µs   100.0 µs    0.50  [0.50, 0.50]    faster
          108   200.0 µs   100.0 µs    2.00  [2.00, 2.00]    slower
          128   200.0 µs   100.0 µs    2.00  [2.00, 2.00]    slower
          256   200.0 µs   100.0 µs    2.00  [2.00, 2.00]    slower
         1024   200.0 µs   100.0 µs    2.00  [2.00, 2.00]    slower
    by unit wins up to 99, by cube from 108
    ");
}

#[test]
fn scales_with_no_winner_are_a_band() {
    let found =
        search(&[16, 64, 256, 1024], |scale| scale.clamp(50.0, 100.0) + (scale - 500.0).max(0.0));
    assert!(matches!(found.result, CrossoverResult::NoCrossover { .. }));
    assert_snapshot!(found.conclusion(), @r"by unit wins up to 91, by cube from 512, and neither in the band between");
}

#[test]
fn no_boundary_is_made_up() {
    let conclusions = [
        search(&[1, 2, 3], |_| 50.0),
        search(&[1, 2, 3], |_| 100.0),
        search(&[1, 2, 3], |scale| if scale == 2.0 { 200.0 } else { 50.0 }),
    ];
    assert!(conclusions.iter().all(|search| search.boundary.is_none()));
    assert_snapshot!(conclusions.map(|search| search.conclusion()).join("\n"), @r"
    no crossover: only by unit ever wins
    neither wins at any scale
    the winner changes more than once
    ");
}

#[test]
fn a_scale_with_no_time_is_not_passed_over() {
    let whole = search(&[1, 2, 3], |_| 50.0);
    assert_eq!(whole.expect_valid().points.len(), 3);

    let broken =
        [search(&[1, 2, 3], |scale| if scale == 3.0 { 0.0 } else { 50.0 }), search(&[], |_| 50.0)];
    assert!(
        broken.iter().all(|search| std::panic::catch_unwind(|| search.expect_valid()).is_err())
    );
    assert_snapshot!(broken.map(|search| search.conclusion()).join("\n"), @r"
    no crossover: only by unit ever wins; but a side has no time at 1 of 3 scales
    no scale was given
    ");
}

#[test]
fn two_clocks_are_both_named() {
    struct OnDevice;
    impl Timed for OnDevice {
        fn name(&self) -> String {
            "gpu".into()
        }

        fn run(&mut self) -> ExecutionOutcome<f64> {
            Value(0.1)
        }

        fn conditions(&self) -> Conditions {
            let mut conditions = Conditions::default();
            conditions.clock = Clock::Device;
            conditions
        }
    }
    let comparison = Comparator::default().compare(&mut OnDevice, &mut replaying("host", &[0.2]));
    assert_snapshot!(comparison, @r"gpu against host: faster; 0.500× its time, in [0.500, 0.500] (100.0 ms against 200.0 ms; 10 pairs; device timestamps against wall clock)");
}

#[test]
fn seconds_keep_four_digits_where_they_round_up() {
    let shown = [9.9994e-3, 9.9996e-3, 0.099996, 0.99994, 0.99996, 9.9996e-7, 1234.4]
        .map(|seconds| Seconds(seconds).to_string());
    assert_eq!(
        shown,
        ["9.999 ms", "10.00 ms", "100.0 ms", "999.9 ms", "1.000 s", "1.000 µs", "1234 s"]
    );
}

/// A device on which a run takes a fifth longer at first. `shape` gives the share of that which is
/// left, from the share of the first 300 ms that has passed.
fn speeding_up(seconds: f64, shape: fn(f64) -> f64, noise: f64) -> impl Timed {
    let (mut random, mut spent) = (ChaCha8Rng::seed_from_u64(0), 0.0);
    timed("k", move || {
        let wobble = 1.0 + noise * (f64::from(random.next_u32()) / 2f64.powi(32) - 0.5);
        let time = seconds * (1.0 + 0.25 * shape(spent / 0.3)) * wobble;
        spent += time;
        Value(time)
    })
}

#[test]
fn a_device_that_is_still_speeding_up_gives_its_steady_time() {
    let shapes: [fn(f64) -> f64; 3] =
        [|x| (1.0 - x).max(0.0), |x| if x < 1.0 { 1.0 } else { 0.0 }, |x| (-3.0 * x).exp()];
    for seconds in [1e-4, 1e-3, 1e-2, 5e-2] {
        for (shape, noise) in shapes.into_iter().flat_map(|shape| [(shape, 0.0), (shape, 0.04)]) {
            let result = TimeExperiment::default().measure(&mut speeding_up(seconds, shape, noise));
            assert!((0.97..1.05).contains(&(result.mean().unwrap() / seconds)), "{result}");
        }
    }
}

#[test]
fn steady_samples_stand_and_a_slow_fall_gets_a_warning() {
    let steady = TimeExperiment::default().measure(&mut speeding_up(1e-3, |_| 0.0, 0.04));
    assert!(steady.warnings.is_empty() && steady.activity.len() == 8, "{steady}");
    let slow = TimeExperiment::default().measure(&mut speeding_up(1.0, |x| 1.0 - x / 100.0, 0.0));
    assert!(slow.warnings[0].contains("still speeding up"), "{slow}");
}

#[test]
fn a_slow_first_run_does_not_count_as_warming_the_device() {
    let (mut device, mut first) = (speeding_up(1e-3, |x| (1.0 - x).max(0.0), 0.0), Some(2.0));
    let mut compiling = timed("k", || first.take().map_or_else(|| device.run(), Value));
    let result = TimeExperiment::default().measure(&mut compiling);
    assert!((0.97..1.05).contains(&(result.mean().unwrap() / 1e-3)), "{result}");
}

#[test]
fn a_count_of_warm_ups_is_not_passed_and_a_fall_still_gets_a_warning() {
    let measure = |fall: f64| {
        let mut supply = (0..6).map(|run| 1e-3 * (1.0 - fall * f64::from(run)));
        let mut subject = timed("k", || Value(supply.next().expect("the supply has run out")));
        TimeExperiment::default().warm_ups(2).max_samples(4).measure(&mut subject)
    };
    assert!(measure(0.0).expect_valid().warnings.is_empty());
    assert!(measure(0.02).expect_valid().warnings[0].contains("still speeding up"));
}
