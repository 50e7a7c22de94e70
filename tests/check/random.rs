//! Kernels that draw random numbers. Their launchers draw on the host, since only the values are judged.

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use insta::assert_snapshot;
use ruda_test::Distribution::{self, Bernoulli, Normal, Uniform};
use ruda_test::dtype::{BF16, F32, U32};
use ruda_test::{Check, HostData};

use crate::{error, outcome, unsaved, upload};

/// A number from 0 to 1, for a position in the stream of a seed.
fn share(seed: u64, position: usize) -> f64 {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_word_pos(position as u128);
    f64::from(random.next_u32()) / 2f64.powi(32)
}

fn stream(seed: u64, len: usize) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..len).map(|_| (f64::from(random.next_u32()) + 0.5) / 2f64.powi(32)).collect()
}

type Draw = fn(u64, usize) -> Vec<f64>;

fn check(distribution: Distribution, draw: Draw) -> Check<'static> {
    Check::new("draw")
        .dim("n", [301, 6000])
        .output("y", ["n"])
        .cases(12)
        .kernel(move |client, t| {
            upload(
                client,
                HostData::from_vec([t.dim("n")], draw(t.seed(), t.dim("n"))).cast(t.dtype()),
            )
        })
        .random("y", move |t| (t["y"].clone(), distribution))
}

fn mapped(seed: u64, len: usize, function: fn(f64) -> f64) -> Vec<f64> {
    stream(seed, len).into_iter().map(function).collect()
}

fn normal(seed: u64, len: usize) -> Vec<f64> {
    stream(seed, 2 * len)
        .chunks(2)
        .map(|pair| (-2.0 * pair[0].ln()).sqrt() * (std::f64::consts::TAU * pair[1]).cos())
        .collect()
}

#[test]
fn a_right_generator_passes_also_in_a_coarse_dtype() {
    let checks = [
        check(Uniform(0.0, 1.0), stream).dtypes([F32, BF16]),
        check(Uniform(100.0, 108.0), |seed, len| mapped(seed, len, |x| 100.0 + 8.0 * x))
            .dtypes([BF16]),
        check(Uniform(1.0, 6.0), |seed, len| mapped(seed, len, |x| (1.0 + 6.0 * x).floor()))
            .dtypes([U32]),
        check(Normal { mean: 0.0, std: 1.0 }, normal).dtypes([F32, BF16]),
        check(Bernoulli(0.02), |seed, len| mapped(seed, len, |x| f64::from(x < 0.02))),
    ];
    for check in checks {
        assert!(outcome(check.cases(30)).unwrap().ran >= 10);
    }
}

#[test]
fn each_fault_of_a_generator_is_named() {
    let unit = Uniform(0.0, 1.0);
    let faults: [(Distribution, Draw); 9] = [
        (unit, |seed, len| mapped(seed, len, |x| 1.001 * x)),
        (unit, |seed, len| mapped(seed, len, |x| 0.98 * x)),
        (Normal { mean: 0.0, std: 1.2 }, normal),
        (Bernoulli(0.1), |seed, len| mapped(seed, len, |x| f64::from(x < 0.14))),
        (unit, |seed, len| stream(seed, 96).into_iter().cycle().take(len).collect()),
        (unit, |seed, len| stream(seed, len).into_iter().flat_map(|x| [x; 2]).take(len).collect()),
        (unit, |_, len| stream(0, len)),
        (unit, |seed, len| (0..len).map(|at| share(0, (seed % 1000) as usize + at)).collect()),
        (unit, |seed, len| (0..len).map(|at| share(0, (seed % 1000) as usize ^ at)).collect()),
    ];
    let mut config = unsaved();
    config.check.shrink_steps = 0;
    let lines = faults.map(|(distribution, draw)| {
        let text = config.scope(|| check(distribution, draw).try_run()).unwrap_err().to_string();
        text.lines()
            .find_map(|line| line.strip_prefix("`y` is not drawn from "))
            .expect(&text)
            .to_owned()
    });
    assert_snapshot!(lines.join("\n"), @r"
    Uniform(0.0, 1.0): sample 107 is 1.0007362365722656, which it never gives
    Uniform(0.0, 1.0): 100.0% of 6000 samples are under 0.984375, where 98.4% should be
    Normal { mean: 0.0, std: 1.2 }: 11.8% of 6000 samples are under -1.2, where 15.9% should be
    Bernoulli(0.1): 85.9% of 6000 samples are under 0.5, where 90.0% should be
    Uniform(0.0, 1.0): they repeat after every 96, as when units or cubes share a stream
    Uniform(0.0, 1.0): samples that lie 1 apart go together: 100.0% of 150 pairs lie on one side of 0.5, where 50.0% should
    Uniform(0.0, 1.0): they go with those of the next seed: 100.0% of 301 pairs lie on one side of 0.5, where 50.0% should
    Uniform(0.0, 1.0): they go with those of the next seed, shifted by one: 100.0% of 300 pairs lie on one side of 0.5, where 50.0% should
    Uniform(0.0, 1.0): they go with those of the next seed, shifted by one: 75.0% of 300 pairs lie on one side of 0.5, where 50.0% should
    ");
}

#[test]
fn too_few_samples_are_no_pass() {
    let constant = check(Uniform(0.0, 1.0), |_, len| vec![0.25; len]).dim("n", 1..=20);
    assert!(error(constant).contains("too few samples"));
    let few = crate::told(&outcome(check(Uniform(0.0, 1.0), stream).dim("n", 300)).unwrap());
    assert!(few.contains("[few-samples] `y` gave at most 300 samples"), "{few}");
    let of_no_output =
        check(Uniform(0.0, 1.0), stream).name("other").output("z", ["n"]).kernel(|client, t| {
            [0, 0].map(|_| {
                upload(
                    client,
                    HostData::from_vec([t.dim("n")], stream(t.seed(), t.dim("n"))).cast(F32),
                )
            })
        });
    assert!(error(of_no_output).contains("`z` was never checked"));
}

#[test]
fn noise_may_stand_beside_an_output_with_a_reference_and_take_its_seed_from_a_tensor() {
    let check = |draw: Draw| {
        let state = ruda_test::Operand::new(["1"]).dtype(U32);
        let both = check(Uniform(0.0, 1.0), draw)
            .derived_input("state", state, |t| HostData::from_vec([1], vec![t.seed() as u32]));
        let both = both.input("x", ["n"]).output("z", ["n"]).kernel(move |client, t| {
            let noise =
                HostData::from_vec([t.dim("n")], draw(t.host("state").get(&[0]), t.dim("n")));
            [noise.cast(F32), t.host("x").clone()].map(|host| upload(client, host))
        });
        both.reference(|t| {
            (
                ruda_test::reference::map(&t["x"], |_| ruda_test::reference::Real::ANY),
                t["x"].clone(),
            )
        })
    };
    assert!(outcome(check(stream)).unwrap().notices().is_empty());
    assert!(error(check(|_, len| stream(0, len))).contains("the next seed"));
}
