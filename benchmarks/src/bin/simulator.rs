//! The simulator with every check on, beside Oclgrind with its checks; and how it scales.

use std::process::{Command, ExitCode};

use ruda_test::DeviceName;
use ruda_test::sim::{self, Profile};
use ruda_test_benchmarks::launches::{CMMA, MATMUL, ROW_SUM, SCALE_ADD, prepared};
use ruda_test_benchmarks::{Targets, median, median_seconds, peak_bytes, seconds};

/// The worked matmul, reduction and elementwise kernels, in OpenCL C.
const OPENCL: &str = "
kernel void matmul(global const float *a, global const float *b, global float *c, uint n) {
    local float a_tile[256], b_tile[256];
    uint across = get_local_id(0), down = get_local_id(1);
    uint row = get_global_id(1), column = get_global_id(0);
    float sum = 0;
    for (uint start = 0; start < n; start += 16) {
        a_tile[down * 16 + across] = row < n && start + across < n ? a[row * n + start + across] : 0;
        b_tile[down * 16 + across] = start + down < n && column < n ? b[(start + down) * n + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint step = 0; step < 16; step++) sum += a_tile[down * 16 + step] * b_tile[step * 16 + across];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && column < n) c[row * n + column] = sum;
}
kernel void row_sum(global const float *x, global const float *unused, global float *sums, uint n) {
    local float shares[64];
    uint unit = get_local_id(0), row = get_global_id(1);
    float share = 0;
    for (uint column = unit; column < n; column += 64) share += x[row * n + column];
    shares[unit] = share;
    for (uint step = 32; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (unit < step) shares[unit] += shares[unit + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (unit == 0) sums[row] = shares[0];
}
kernel void scale_add(global const float *a, global const float *b, global float *out, uint n) {
    uint at = get_global_id(0);
    if (at < n * n) out[at] = 2 * a[at] + b[at];
}";

/// Oclgrind's seconds on `side` × `side` buffers, less those of one cube, which are its start-up.
fn oclgrind(kernel: &str, side: usize, grid: [usize; 2], cube: [usize; 2]) -> f64 {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("kernels.cl"), OPENCL).unwrap();
    let seconds_on = |[x, y]: [usize; 2], runs| {
        let buffers = format!("<size={} fill=1>\n", 4 * side * side).repeat(3);
        let launch = format!(
            "kernels.cl\n{kernel}\n{x} {y} 1\n{} {} 1\n{buffers}<size=4> {side}\n",
            cube[0], cube[1]
        );
        std::fs::write(directory.path().join("launch.sim"), launch).unwrap();
        median_seconds(runs, || {
            let mut command = Command::new("oclgrind-kernel");
            command.current_dir(&directory).args(["--data-races", "--uninitialized", "launch.sim"]);
            let output = command.output().expect("Debian's `oclgrind` must be installed");
            assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        })
    };
    seconds_on(grid, 1) - seconds_on(cube, 1)
}

fn main() -> ExitCode {
    let simulator = sim::client(&Profile::nvidia());
    let mut targets = Targets::default();
    let ours = |launcher, shape: &[usize], runs| {
        median_seconds(runs, prepared(&simulator, launcher, shape))
    };
    if std::env::args().any(|argument| argument == "--profile") {
        ours(MATMUL, &[256, 256], 30);
        return ExitCode::SUCCESS;
    }
    let wgpu = ruda_test::client_for(&DeviceName::Wgpu(None)).unwrap();

    let kernels = [
        ("matmul 128³", MATMUL, &[128, 128][..], oclgrind("matmul", 128, [128, 128], [16, 16])),
        (
            "row sums of 1024×1024",
            ROW_SUM,
            &[1024, 1024],
            oclgrind("row_sum", 1024, [64, 1024], [64, 1]),
        ),
        (
            "elementwise on 2¹⁸",
            SCALE_ADD,
            &[1 << 18],
            oclgrind("scale_add", 512, [1 << 18, 1], [256, 1]),
        ),
    ];
    for (number, (name, launcher, shape, theirs)) in kernels.into_iter().enumerate() {
        let time = ours(launcher, shape, 21);
        let figure = format!(
            "{name}: {:.1} ms; Oclgrind {theirs:.2} s, so {:.0}× its speed",
            time * 1e3,
            theirs / time
        );
        match number {
            0 => targets.report(figure, "at least 150× Oclgrind", theirs / time >= 150.0),
            _ => println!("{figure}"),
        }
    }
    let small = ours(MATMUL, &[128, 128], 21);
    let cmma = ours(CMMA, &[128, 128], 21);
    println!(
        "cmma matmul 128³: {:.1} ms, {:.2}× the tiled matmul's time",
        cmma * 1e3,
        cmma / small
    );
    // The machine's speed drifts, so a large product takes turns with the same work in small ones.
    for (side, work) in [(256, 8), (512, 64)] {
        let [small, large] = [128, side].map(|side| prepared(&simulator, MATMUL, &[side, side]));
        small();
        large();
        let turn = || seconds(&large) / seconds(|| (0..work).for_each(|_| small()));
        let ratio = median((0..11).map(|_| turn()));
        targets.report(
            format!("matmul {side}³: {ratio:.2}× the time a product of 128³"),
            "linear: at most 1.25×",
            ratio <= 1.25,
        );
    }

    let figure =
        format!("matmul 1024³: {:.1} s", seconds(prepared(&simulator, MATMUL, &[1024, 1024])));
    println!("{figure}, with the default settings");

    let (elements, buffers) = (1 << 24, 3 << 26);
    let peak = peak_bytes(|| prepared(&simulator, SCALE_ADD, &[elements])());
    let figure = format!(
        "elementwise on 2²⁴: {} MiB at the peak, {:.1}× the buffers",
        peak >> 20,
        peak as f64 / buffers as f64
    );
    targets.report(figure, "at most 8× and 64 MiB", peak <= 8 * buffers + (64 << 20));

    let tiny = ours(SCALE_ADD, &[16], 1001);
    let unchecked = median_seconds(1001, prepared(&wgpu, SCALE_ADD, &[16]));
    let figure =
        format!("a tiny launch and its read: {:.0} µs; wgpu {:.0} µs", tiny * 1e6, unchecked * 1e6);
    targets.report(figure, "under 1 ms", tiny < 1e-3);
    targets.exit_code()
}
