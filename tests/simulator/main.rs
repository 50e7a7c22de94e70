//! The simulator, as kernels and launchers see it.

mod determinism;
mod execution;
mod limits;
mod race_model;
mod reach;
mod unread;

use cubecl::prelude::*;
use ruda_test::sim::{self, FindingKind, Profile, Settings};
use ruda_test::{Config, Element, TestInput, TestTensor};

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
