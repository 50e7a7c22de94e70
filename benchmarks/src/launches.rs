//! The worked kernels, ready to be timed on any device.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::TestInput;
use ruda_test_kernels::worked::{
    cmma_matmul, cuda_matmul, elementwise, matmul, reduction, wgsl_matmul,
};

pub type Launcher = fn(&Client, &TensorHandle, &TensorHandle, &TensorHandle);

pub const MATMUL: Launcher = matmul::matmul;
pub const CMMA: Launcher = |client, a, b, c| cmma_matmul::cmma_matmul(client, a, b, c).unwrap();
pub const CUDA: Launcher = |client, a, b, c| cuda_matmul::cuda_matmul(client, a, b, c).unwrap();
pub const WGSL: Launcher = |client, a, b, c| wgsl_matmul::wgsl_matmul(client, a, b, c).unwrap();
pub const ROW_SUM: Launcher = |client, x, _, sums| reduction::row_sum(client, x, sums);
pub const SCALE_ADD: Launcher = |client, a, b, out| elementwise::scale_add(client, 2.0, a, b, out);

/// Gives a function that launches on tensors of `shape`, and reads the output.
pub fn prepared(client: &Client, launcher: Launcher, shape: &[usize]) -> impl Fn() + use<> {
    let client = client.clone();
    let [a, b, out] = [0, 1, 2]
        .map(|seed| TestInput::builder(client.clone(), shape).uniform(seed, -1, 1).generate());
    move || {
        launcher(&client, &a, &b, &out);
        client.read_one(out.handle.clone()).unwrap();
    }
}
