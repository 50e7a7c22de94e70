//! Kernels that carry state, as nodes. Each has a faulty twin, and a host reference in f64.

pub mod adam;
pub mod decoder;

use cubecl::prelude::Client;
use cubecl::std::tensor::TensorHandle;
use ruda_test::TestInput;

fn zeros(client: &Client, name: &str, shape: &[usize]) -> TensorHandle {
    TestInput::builder(client.clone(), shape).name(name).zeros().generate()
}
