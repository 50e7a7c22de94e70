//! The published cubek kernels, unmodified, verified through `ruda-test`.
//!
//! A refusal never counts as a pass here, whatever the policy: each test asks only for what its
//! device supports.

#![cfg(test)]

mod attention;
mod bounds;
mod checks;
mod matmul;
mod reduce;

use cubecl::ir::ElemType;
use cubecl::prelude::Client;
use half::f16;
use ruda_test::{
    Config, Element, HostData, Policy, TestOutcome, TestTensor, Tolerance, assert_equals_within,
    capture_launch, sim,
};

const FLOATS: [ElemType; 2] = [f32::ELEM_TYPE, f16::ELEM_TYPE];

/// The device under test or, if that is the simulator, each of its profiles.
fn clients() -> Vec<Client> {
    let client = ruda_test::client();
    if sim::Profile::of(&client).is_some() { sim::clients() } else { vec![client] }
}

/// Launches, then checks the output's values and every tensor's guards under `strict`.
#[track_caller]
fn verify<E: std::fmt::Display + 'static>(
    client: &Client,
    inputs: &[&TestTensor],
    output: &TestTensor,
    expected: &HostData,
    tolerance: Tolerance,
    launch: impl FnOnce() -> Result<(), E>,
) {
    let outcome: TestOutcome = capture_launch(client, &[&output.handle], launch).validate(|| {
        inputs.iter().try_for_each(|input| input.read().map(drop))?;
        Ok(assert_equals_within(&output.read()?, expected, &tolerance))
    });
    let mut strict = Config::current();
    strict.policy = Policy::Strict;
    strict.scope(|| outcome.enforce());
}
