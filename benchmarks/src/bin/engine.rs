//! The simulator with every check on, beside wgpu with none; and what it costs around a launch.

use std::process::ExitCode;

use cubecl::prelude::*;
use ruda_test::check::{Layouts, Operand};
use ruda_test::sim::{self, Profile};
use ruda_test::{Check, DeviceName, TestInput, reference};
use ruda_test_benchmarks::launches::{MATMUL, ROW_SUM, SCALE_ADD, WGSL, prepared};
use ruda_test_benchmarks::{Targets, in_turns, peak_bytes};

#[cube(launch)]
fn fill(y: &mut [f32]) {
    y[ABSOLUTE_POS] = 1.0;
}

/// Gives a function that launches on one element of a buffer, whose first half is written.
fn one_element(client: &Client, bytes: usize) -> impl Fn() + use<> {
    let (client, len) = (client.clone(), bytes / 4);
    let buffer = client.empty(bytes);
    let launch = move |client: &Client, cubes: usize, units: u32| {
        // SAFETY: the buffer holds this many f32.
        let y = unsafe { BufferArg::from_raw_parts(buffer.clone(), len) };
        fill::launch(client, CubeCount::new_1d(cubes as u32), CubeDim::new_1d(units), y);
        cubecl::future::block_on(client.sync()).unwrap();
    };
    launch(&client, len / 2 / 100, 100);
    move || (0..100).for_each(|_| launch(&client, 1, 1))
}

const SIDE: usize = 4096;

fn one_case(client: &Client) {
    let operand = || Operand::new(["n", "n"]).layouts(Layouts::Contiguous);
    let summary = Check::new("scale_add")
        .devices([client.clone()])
        .dim("n", [SIDE])
        .input("a", operand().uniform(-1, 1))
        .input("b", operand().uniform(-1, 1))
        .output("y", operand())
        .kernel(|client, t| SCALE_ADD(client, &t["a"], &t["b"], &t["y"]))
        .reference(|t| reference::zip(&t["a"], &t["b"], |a, b| a * 2.0 + b))
        .cases(1)
        .run();
    assert_eq!(summary.ran, 1);
}

/// What a test with no reference does: it makes the tensors, launches, and reads the output.
fn launch_alone(client: &Client) {
    let tensor = || TestInput::builder(client.clone(), [SIDE, SIDE]);
    let [a, b] = [0, 1].map(|seed| tensor().uniform(seed, -1, 1).generate());
    let y = tensor().output().generate_test_tensor();
    SCALE_ADD(client, &a, &b, &y.handle);
    y.read().unwrap();
}

fn main() -> ExitCode {
    let (simulator, mut targets) = (sim::client(&Profile::nvidia()), Targets::default());
    let wgpu = ruda_test::client_for(&DeviceName::Wgpu(None)).unwrap();
    let kernels = [
        ("matmul 128³", MATMUL, &[128, 128][..]),
        ("row sums of 1024×1024", ROW_SUM, &[1024, 1024]),
        ("elementwise on 2¹⁸", SCALE_ADD, &[1 << 18]),
    ];
    for (name, launcher, shape) in kernels {
        let [theirs, ours] = [&wgpu, &simulator].map(|client| prepared(client, launcher, shape));
        let (ratio, ours) = in_turns(51, theirs, ours);
        let figure = format!("{name}: {:.2} ms, {ratio:.2}× wgpu's speed", ours * 1e3);
        targets.report(figure, "at least 2×", ratio >= 2.0);
    }

    let webgpu = sim::client(&Profile::webgpu());
    let [wgsl, cube] = [WGSL, MATMUL].map(|launcher| prepared(&webgpu, launcher, &[128, 128]));
    let (ratio, _) = in_turns(51, wgsl, cube);
    let figure = format!("matmul 128³ in WGSL: {ratio:.2}× the time in CubeCL");
    targets.report(figure, "at most 1.25×", ratio <= 1.25);

    let (ratio, _) =
        in_turns(21, one_element(&simulator, 40_000_000), one_element(&simulator, 40_000));
    let figure = format!("one element of a half-written 40 MB: {ratio:.2}× the time in 40 kB");
    targets.report(figure, "flat: at most 1.25×", ratio <= 1.25);

    let peak = peak_bytes(|| one_case(&simulator)) as f64 / (3 * 4 * SIDE * SIDE) as f64;
    let figure =
        format!("a case on 4096²: {peak:.1} bytes at the peak for each byte of its buffers");
    targets.report(figure, "at most 8", peak <= 8.0);
    let (ratio, alone) = in_turns(3, || one_case(&simulator), || launch_alone(&simulator));
    println!("a case on 4096²: {ratio:.1}× the {alone:.2} s of its launch alone; the goal is 2×");
    targets.exit_code()
}
