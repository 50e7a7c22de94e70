//! The simulator, as kernels and launchers see it.

mod compilers;
mod determinism;
mod execution;
mod limits;
mod offsets;
mod profiles;
mod race_model;
mod reach;
mod schedules;
mod unread;

use cubecl::prelude::*;
use ruda_test::check::{CheckError, Summary};
use ruda_test::sim::{self, FindingKind, Profile, Settings};
use ruda_test::{Check, Config, Element, TestInput, TestTensor};

fn nvidia() -> Client {
    sim::client(&Profile::nvidia())
}

fn input<T: Element>(client: &Client, values: &[T]) -> TestTensor {
    let tensor = TestInput::builder(client.clone(), [values.len()]).dtype(T::ELEM_TYPE);
    tensor.in_place().custom(values.to_vec()).generate_test_tensor()
}

fn output<T: Element>(client: &Client, len: usize) -> TestTensor {
    TestInput::builder(client.clone(), [len]).dtype(T::ELEM_TYPE).output().generate_test_tensor()
}

fn values<T: Element>(tensor: &TestTensor) -> Vec<T> {
    tensor.read().unwrap().to_vec()
}

fn kinds(client: &Client, tensor: &TestTensor) -> Vec<FindingKind> {
    sim::findings(client, &tensor.handle.handle).iter().map(|finding| finding.kind).collect()
}

fn with<T>(change: impl FnOnce(&mut Settings), launches: impl FnOnce() -> T) -> T {
    let mut config = Config::default();
    change(&mut config.sim);
    config.scope(launches)
}

fn one() -> CubeCount {
    CubeCount::new_single()
}

fn units(count: u32) -> CubeDim {
    CubeDim::new_1d(count)
}

fn webgpu() -> Client {
    sim::client(&Profile::webgpu())
}

/// Runs a check on the profiles that `change` leaves, and saves no case.
fn sweep(check: Check, change: impl FnOnce(&mut Config)) -> Result<Summary, CheckError> {
    let mut config = Config::default();
    (config.check.save, config.device) = (false, "sim".parse().unwrap());
    change(&mut config);
    config.scope(|| check.try_run())
}
