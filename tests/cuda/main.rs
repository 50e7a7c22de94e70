//! CUDA C++ and PTX on the simulator. What needs no checker also runs on a card, when that is under test.
//!
//! Tests of PTX need nothing. Those of CUDA C++ need NVRTC, and run with `--ignored`.

mod arguments;
mod compilers;
mod evidence;
mod instructions;
mod language;
mod libdevice;
mod libraries;
mod matrices;
mod modules;
mod permitted;

use cubecl::prelude::*;
use ruda_test::sim::{self, Profile};
use ruda_test::{Config, Element, SourceKernel, TestInput, TestTensor};

const HEADER: &str = ".version 8.1\n.target sm_80\n.address_size 64\n";

/// What the thread of each index should give.
type ByThread = fn(i32) -> i32;

fn simulator() -> Client {
    sim::client(&Profile::nvidia())
}

fn devices() -> Vec<Client> {
    let under_test = ruda_test::client();
    let is_a_card =
        under_test.name().starts_with("cuda") && !ruda_test_cubecl_host::is_simulated(&under_test);
    [simulator()].into_iter().chain(is_a_card.then_some(under_test)).collect()
}

fn tensor<T: Element>(client: &Client, values: impl IntoIterator<Item = T>) -> TestTensor {
    let values = Vec::from_iter(values);
    let tensor = TestInput::builder(client.clone(), [values.len()]).dtype(T::ELEM_TYPE);
    tensor.in_place().custom(values).generate_test_tensor()
}

/// The kernel of a source in which `KERNEL` stands for its head.
fn cuda(source: &str, threads: u32) -> SourceKernel {
    SourceKernel::cuda(source, "k", CubeDim::new_1d(threads))
        .define("KERNEL", "__global__ void k(const int* x, int* y)")
}

/// A kernel with this body. `x` and `y` point to the two buffers, `own` to the thread's word of `y`, and `i` is its index.
fn ptx(body: &str, threads: u32) -> SourceKernel {
    let text = format!(
        "{HEADER}.visible .entry k(.param .u64 input, .param .u64 output) {{
        .reg .b64 x, y, own, %rd<8>; .reg .b32 i, %r<8>; .reg .pred %p<4>;
        ld.param.u64 x, [input]; ld.param.u64 y, [output]; mov.u32 i, %tid.x; mad.wide.u32 own, i, 4, y;\n{body}\nret; }}"
    );
    SourceKernel::ptx(&text, "k", CubeDim::new_1d(threads))
}

/// `x` counts from 0 to 255, and `y` is `len` zeros.
fn run(client: &Client, kernel: SourceKernel, blocks: u32, len: usize) -> Result<Vec<i32>, String> {
    let (x, y) = (tensor(client, 0..256), tensor(client, vec![0; len]));
    let launched =
        kernel.tensor(&x.handle).tensor(&y.handle).launch(client, CubeCount::new_1d(blocks));
    launched.and_then(|()| y.read()).map(|y| y.to_vec()).map_err(|error| error.to_string())
}

/// These blocks leave this in `y` on each device, and on the simulator under several schedules.
#[track_caller]
fn blocks_give(kernel: SourceKernel, blocks: u32, expected: impl IntoIterator<Item = i32>) {
    let expected = Vec::from_iter(expected);
    for (client, seed) in devices().iter().flat_map(|client| (0..4).map(move |seed| (client, seed)))
    {
        let mut config = Config::current();
        config.sim.seed = seed;
        match config.scope(|| run(client, kernel.clone(), blocks, expected.len())) {
            Ok(y) => assert_eq!(y, expected, "on {}, seed {seed}", client.name()),
            Err(error) => panic!("seed {seed}: {error}"),
        }
    }
}

#[track_caller]
fn gives(kernel: SourceKernel, expected: impl IntoIterator<Item = i32>) {
    blocks_give(kernel, 1, expected)
}

/// What the simulator says against one block.
#[track_caller]
fn error(kernel: SourceKernel) -> String {
    run(&simulator(), kernel, 1, 64).unwrap_err()
}
