//! One row sum in WGSL and one in CUDA C++. Each faulty twin takes rows to be packed, so it sums
//! their padding. Neither leaves its buffers, so both are safe on a real device.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::check::Tensors;
use ruda_test::{Check, Layouts, Need, Operand, ReadError, Sizes, SourceKernel, reference};

use super::Twin;

pub fn wgsl_source(twin: Twin) -> String {
    "
struct Shape { cols: u32, pitch: u32 }

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
@group(0) @binding(2) var<uniform> shape: Shape;

var<workgroup> partial: array<f32, 64>;

@compute @workgroup_size(64)
fn row_sum(@builtin(workgroup_id) cube: vec3<u32>, @builtin(local_invocation_index) unit: u32) {
    var sum = 0.0;
    for (var col = unit; col < shape.cols; col += 64u) {
        sum += x[cube.x * shape.STEP + col];
    }
    partial[unit] = sum;
    for (var reach = 32u; reach > 0u; reach /= 2u) {
        workgroupBarrier();
        if unit < reach { partial[unit] += partial[unit + reach]; }
    }
    if unit == 0u { sums[cube.x] = partial[0]; }
}"
    .replace("STEP", twin.pick("cols", "pitch"))
}

pub fn cuda_source(twin: Twin) -> String {
    r#"
struct Shape { unsigned cols, pitch; };

extern "C" __global__ void row_sum(const float* x, float* sums, Shape shape) {
    __shared__ float partial[64];
    const unsigned unit = threadIdx.x;
    float sum = 0.0f;
    for (unsigned col = unit; col < shape.cols; col += 64) {
        sum += x[blockIdx.x * shape.STEP + col];
    }
    partial[unit] = sum;
    for (unsigned reach = 32; reach > 0; reach /= 2) {
        __syncthreads();
        if (unit < reach) partial[unit] += partial[unit + reach];
    }
    if (unit == 0) sums[blockIdx.x] = partial[0];
}"#
    .replace("STEP", twin.pick("cols", "pitch"))
}

fn launch(
    kernel: SourceKernel,
    client: &Client,
    t: &Tensors<TensorHandle>,
) -> Result<(), ReadError> {
    let (cols, pitch) = (t.dim("cols") as u32, t["x"].strides()[0] as u32);
    kernel
        .tensor(&t["x"])
        .tensor(&t["sums"])
        .scalar(cols)
        .scalar(pitch)
        .launch(client, super::a_cube_a_row(t))
}

fn check(name: &str) -> Check<'static> {
    Check::new(name)
        .dim("rows", 1..=8)
        .dim("cols", Sizes::up_to(300).tile(64))
        .input("x", Operand::new(["rows", "cols"]).layouts(Layouts::Pitched))
        .output("sums", ["rows"])
        .reference(|t| reference::sum(&t["x"], 1))
}

pub fn wgsl_packed_rows(twin: Twin) -> Check<'static> {
    let kernel = SourceKernel::wgsl(&wgsl_source(twin), "row_sum");
    check("wgsl_packed_rows")
        .requires(Need::wgsl())
        .kernel(move |client, t| launch(kernel.clone(), client, t))
}

pub fn cuda_packed_rows(twin: Twin) -> Check<'static> {
    let kernel = SourceKernel::cuda(&cuda_source(twin), "row_sum", super::CUBE);
    check("cuda_packed_rows")
        .requires(Need::cuda_cpp())
        .kernel(move |client, t| launch(kernel.clone(), client, t))
}
