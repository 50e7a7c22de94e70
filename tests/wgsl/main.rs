//! Hand-written WGSL on the simulator. What needs no checker also runs on wgpu, when that is under test.

mod atomics;
mod bindings;
mod checks;
mod evidence;
mod findings;
mod guards;
mod language;
mod limits;
mod textures;

use cubecl::prelude::*;
use ruda_test::sim::{self, Profile};
use ruda_test::{DeviceName, ReadError, SourceKernel, TestInput, TestTensor, dtype};

fn simulator() -> Client {
    sim::client(&Profile::webgpu())
}

fn devices() -> Vec<Client> {
    let under_test = ruda_test::Config::current().device;
    let is_wgpu =
        matches!(under_test, DeviceName::Wgpu(_)) || ruda_test::client().name().contains("wgsl");
    [simulator()].into_iter().chain(is_wgpu.then(ruda_test::client)).collect()
}

/// The entry point `main`. The buffers `x` and `y` are declared after the source, which so keeps its lines.
fn kernel(source: &str) -> SourceKernel {
    let buffers = "
@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;";
    SourceKernel::wgsl(&format!("{source}{buffers}"), "main")
}

fn words(client: &Client, values: impl IntoIterator<Item = u32>) -> TestTensor {
    let values = Vec::from_iter(values);
    let tensor = TestInput::builder(client.clone(), [values.len()]).dtype(dtype::U32);
    tensor.in_place().custom(values).generate_test_tensor()
}

/// `x` counts from 0 to 63, and `y` is `len` zeros.
fn launch(
    client: &Client,
    kernel: SourceKernel,
    cubes: u32,
    len: usize,
) -> Result<TestTensor, ReadError> {
    let (x, y) = (words(client, 0..64), words(client, vec![0; len]));
    kernel.bind("x", &x.handle).bind("y", &y.handle).launch(client, CubeCount::new_1d(cubes))?;
    Ok(y)
}

fn run(client: &Client, kernel: SourceKernel, cubes: u32, len: usize) -> Result<Vec<u32>, String> {
    let y = launch(client, kernel, cubes, len).and_then(|y| y.read());
    y.map(|y| y.to_vec()).map_err(|error| error.to_string())
}

/// One workgroup leaves this in `y`, on each device.
#[track_caller]
fn gives(kernel: SourceKernel, expected: &[u32]) {
    for client in devices() {
        let y = run(&client, kernel.clone(), 1, expected.len());
        assert_eq!(y.unwrap_or_else(|error| panic!("{error}")), expected, "on {}", client.name());
    }
}

/// What the simulator says against one workgroup.
#[track_caller]
fn error(kernel: SourceKernel) -> String {
    run(&simulator(), kernel, 1, 64).unwrap_err()
}
