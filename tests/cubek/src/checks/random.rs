//! Random numbers.

use super::*;
use cubek_random::{random_bernoulli, random_normal, random_uniform, with_seed};
use ruda_test::Distribution;

fn samples(name: &str) -> Check<'static> {
    on_the_simulator(name)
        .dim("rows", [1, 3, 8])
        .dim("cols", [1001, 2048, 4100])
        .output("y", ["rows", "cols"])
        .cases(16)
}

#[test]
fn uniform() {
    samples("uniform")
        .kernel(|client, t| {
            with_seed(t.seed(), || random_uniform(client, -1.0, 3.0, t.binding("y"), t.dtype()))
        })
        .random("y", |t| (t["y"].clone(), Distribution::Uniform(-1.0, 3.0)))
        .run();
}

fn unit_interval(name: &str) -> Check<'static> {
    samples(name)
        .kernel(|client, t| {
            with_seed(t.seed(), || random_uniform(client, 0.0, 1.0, t.binding("y"), t.dtype()))
        })
        .property("under 1", |t| t["y"].elements().iter().all(|y| (0.0..1.0).contains(&y.value())))
}

#[test]
fn uniform_stays_under_its_upper_bound_in_f32() {
    unit_interval("uniform_f32")
        .random("y", |t| (t["y"].clone(), Distribution::Uniform(0.0, 1.0)))
        .run();
}

#[test]
fn uniform_reaches_its_upper_bound_in_f16() {
    let check = unit_interval("uniform_f16").dtypes([F16]);
    fails(check, "sim", FailureKind::Property, "a draw in f32 is rounded to nearest");
}

#[test]
fn normal() {
    samples("normal")
        .kernel(|client, t| {
            with_seed(t.seed(), || random_normal(client, 1.0, 2.0, t.binding("y"), t.dtype()))
        })
        .random("y", |t| (t["y"].clone(), Distribution::Normal { mean: 1.0, std: 2.0 }))
        .run();
}

#[test]
fn bernoulli() {
    samples("bernoulli")
        .scalar("p", [0.5, 0.125])
        .kernel(|client, t| {
            with_seed(t.seed(), || {
                random_bernoulli(client, t.scalar("p") as f32, t.binding("y"), t.dtype())
            })
        })
        .random("y", |t| (t["y"].clone(), Distribution::Bernoulli(t.scalar("p"))))
        .run();
}
