//! `Check`, as users call it.

// Kernels index as GPU code does.
#![allow(clippy::needless_range_loop)]

mod account;
mod bounds;
mod clues;
mod coverage;
mod declarations;
mod dependent;
mod explanations;
mod formulas;
mod gradients;
mod known;
mod launches;
mod lines;
mod mutants;
mod notices;
mod oracles;
mod packed;
mod partial;
mod random;
mod rarities;
mod read_back;
mod replay;
mod reports;
mod saved;
mod shapes;
mod sizes;
mod sweep;
mod values;
mod views;

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::check::{CheckError, CheckFailure, Summary, Tensors};
use ruda_test::{Check, Config, DataKind, HostData, TestInput, reference, sim};

fn unsaved() -> Config {
    let mut config = Config::default();
    (config.check.save, config.device) = (false, "sim".parse().unwrap());
    config
}

fn outcome(check: Check) -> Result<Summary, CheckError> {
    unsaved().scope(|| check.try_run())
}

/// The notices of a check that passed.
fn told(summary: &Summary) -> String {
    Vec::from_iter(summary.notices().iter().map(ToString::to_string)).join("; ")
}

#[track_caller]
fn failure(check: Check) -> CheckFailure {
    match outcome(check) {
        Err(CheckError::Failed(failure)) => *failure,
        other => panic!("no case failed: {other:?}"),
    }
}

/// The message of a check that does not pass.
#[track_caller]
fn error(check: Check) -> String {
    outcome(check).unwrap_err().to_string()
}

/// A report without its last line, whose command depends on the build.
fn report(check: Check) -> String {
    failure(check).to_string().rsplit_once("\nreplay: ").unwrap().0.into()
}

#[cube(launch)]
fn copy<N: Numeric>(x: &[N], y: &mut [N], #[define(N)] _dtype: ElemType) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
    }
}

/// A new tensor that a kernel has filled with these values.
fn upload(client: &Client, host: HostData) -> TensorHandle {
    let builder = || TestInput::builder(client.clone(), host.shape()).dtype(host.dtype());
    let [x, y] = [builder().data(DataKind::Host(host.clone())), builder().output()]
        .map(TestInput::generate_test_tensor);
    let cubes = CubeCount::new_1d(host.len().div_ceil(64) as u32);
    copy::launch(client, cubes, CubeDim::new_1d(64), x.buffer_arg(), y.buffer_arg(), host.dtype());
    y.handle
}

#[cube(launch)]
fn negate(x: &[f32], y: &mut [f32], wrong_from: usize) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = select(ABSOLUTE_POS < wrong_from, -x[ABSOLUTE_POS], 100.0);
    }
}

fn launch_negate(client: &Client, t: &Tensors<TensorHandle>, wrong_from: usize) {
    let cubes = CubeCount::new_1d(t.dim("n").div_ceil(2) as u32);
    negate::launch(
        client,
        cubes,
        CubeDim::new_1d(2),
        t.buffer_arg("x"),
        t.buffer_arg("y"),
        wrong_from,
    );
}

fn unjudged() -> Check<'static> {
    Check::new("negate").dim("n", 1..=100).input("x", ["n"]).output("y", ["n"]).cases(60)
}

/// `y = -x`, but for the elements from `wrong_from` on.
fn negation(wrong_from: usize) -> Check<'static> {
    unjudged()
        .kernel(move |client, t| launch_negate(client, t, wrong_from))
        .reference(|t| reference::map(&t["x"], |x| -x))
}

const NEVER: usize = 1 << 30;

fn webgpu() -> Client {
    sim::client(&sim::Profile::webgpu())
}
