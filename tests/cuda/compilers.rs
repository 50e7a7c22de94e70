//! What nvcc, clang and Triton make. `.ci/cuda` installs them, and puts them on the path.

use std::process::Command;

use cubecl::prelude::*;
use half::f16;
use ruda_test::{Config, Element, SourceKernel, TestTensor};
use ruda_test_kernels::faulty::Twin;
use ruda_test_kernels::findings::cuda::{ALL, SOURCE};

use super::{simulator, tensor};

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Compiles a source in a folder, which must outlive the launches since findings quote it from there.
fn compiled(folder: &tempfile::TempDir, source: &str, command: &str) -> String {
    std::fs::write(folder.path().join("kernels.cu"), source).unwrap();
    // clang includes a header of cuRAND that no kernel here needs.
    std::fs::write(folder.path().join("curand_mtgp32_kernel.h"), "").unwrap();
    let line = format!("{command} \"$PWD/kernels.cu\" -o kernels.ptx && cat kernels.ptx");
    output(Command::new("sh").args(["-c", &line]).current_dir(folder))
}

/// Each faulty twin of the gallery earns its finding at its line, and each corrected one is silent.
fn judges_the_gallery(command: &str) {
    let (folder, mut config, mut wrong) =
        (tempfile::tempdir().unwrap(), Config::default(), Vec::new());
    config.sim.step_limit = 1_000_000;
    for twin in [Twin::Faulty, Twin::Corrected] {
        let text = compiled(&folder, SOURCE, &format!("{command} -DFAULTY={}", twin.pick(1, 0)));
        for pair in &ALL {
            let kernel = SourceKernel::ptx(&text, pair.name, CubeDim::new_1d(pair.threads));
            let message =
                config.scope(|| pair.launch(kernel).unwrap()).read().err().map(|it| it.to_string());
            if !message
                .as_deref()
                .map_or(twin == Twin::Corrected, |it| twin == Twin::Faulty && pair.is_shown_by(it))
            {
                wrong.push(format!("{}, {twin:?}: {}", pair.name, message.unwrap_or_default()));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const NVCC: &str = "nvcc -arch=sm_80 -ptx -lineinfo";

#[test]
#[ignore = "needs nvcc"]
fn nvcc() {
    judges_the_gallery(NVCC);
}

#[test]
#[ignore = "needs nvcc"]
fn nvcc_for_a_debugger() {
    judges_the_gallery("nvcc -arch=sm_80 -ptx -G");
}

#[test]
#[ignore = "needs clang, and a toolkit in CUDA_PATH"]
fn clang() {
    judges_the_gallery(
        "clang-22 -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-path=\"$CUDA_PATH\" -I. -I\"$CUDA_PATH/include/cccl\" -O3 -gline-tables-only -Wno-unknown-cuda-version -S",
    );
}

/// Runs a kernel of `triton_kernels.py` on these blocks, and gives its `len` results.
fn triton<T: Element>(
    arguments: [&str; 3],
    x: Vec<T>,
    (count, blocks, len): (i32, u32, usize),
) -> Result<Vec<f32>, String> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cuda/triton_kernels.py");
    let (printed, client) =
        (output(Command::new("python3").arg(script).args(arguments)), simulator());
    let (shared, text) = printed.split_once('\n').unwrap();
    let (x, y) = (tensor(&client, x), tensor(&client, vec![0f32; len]));
    let kernel = SourceKernel::ptx(text, arguments[0], CubeDim::new_1d(128))
        .dynamic_shared(shared.parse().unwrap());
    kernel
        .tensor(&x.handle)
        .tensor(&y.handle)
        .scalar(count)
        .launch(&client, CubeCount::new_1d(blocks))
        .unwrap();
    y.read().map(|y| y.to_vec()).map_err(|error| error.to_string())
}

#[test]
#[ignore = "needs Triton"]
fn triton_softmax_and_its_twin_with_no_mask() {
    let x = Vec::from_iter((0..600).map(|at| (at * 7 % 23) as f32 / 4.0));
    let y = triton(["softmax", "fp32", "masked"], x.clone(), (200, 3, 600)).unwrap();
    for (x, y) in x.chunks(200).zip(y.chunks(200)) {
        let total: f32 = x.iter().map(|it| it.exp()).sum();
        assert!(x.iter().zip(y).all(|(x, y)| (y * total / x.exp() - 1.0).abs() < 1e-5), "{y:?}");
    }
    let message = triton(["softmax", "fp32", "unmasked"], x, (200, 3, 600)).unwrap_err();
    assert!(
        message.contains("[out-of-bounds]") && message.contains("│     tl.store(y + at,"),
        "{message}"
    );
}

#[test]
#[ignore = "needs Triton"]
fn triton_matmul_on_the_matrix_units() {
    let x = Vec::from_iter((0..32 * 128).map(|at| (at * 7 % 11) as f32 - 5.0));
    let product =
        |at: usize| (0..128).map(|k| x[at / 32 * 128 + k] * x[k * 32 + at % 32]).sum::<f32>();
    let (expected, halves) =
        (Vec::from_iter((0..1024).map(product)), x.iter().map(|&it| f16::from_f32(it)).collect());
    assert_eq!(triton(["matmul", "fp16", "masked"], halves, (128, 1, 1024)).unwrap(), expected);
    assert_eq!(triton(["matmul", "fp32", "masked"], x, (128, 1, 1024)).unwrap(), expected);
}

/// The kernels of one of CUB's device primitives, launched as its own host code does.
struct Cub {
    text: String,
    _folder: tempfile::TempDir,
}

impl Cub {
    fn new(call: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let source = format!(
            "#include <cub/cub.cuh>\nvoid call(void* spare, size_t bytes, const int* x, int* y, int count) {{ cub::{call}(spare, bytes, x, y, count); }}"
        );
        Self { text: compiled(&folder, &source, NVCC), _folder: folder }
    }

    /// A kernel with these tensors, in blocks as large as its `__launch_bounds__`, or else of 256.
    fn kernel(&self, name: &str, tensors: &[&TestTensor]) -> SourceKernel {
        let own = self
            .text
            .split(".entry ")
            .skip(1)
            .find(|it| it.lines().next().unwrap().contains(name))
            .unwrap();
        let bound = own.split_once('{').unwrap().0.split_once(".maxntid ");
        let threads =
            bound.map_or(256, |(_, rest)| rest.split(',').next().unwrap().parse().unwrap());
        let kernel = SourceKernel::ptx(&self.text, name, CubeDim::new_1d(threads));
        tensors.iter().fold(kernel, |kernel, tensor| kernel.tensor(&tensor.handle))
    }
}

fn launch(kernel: SourceKernel, blocks: usize) {
    kernel.launch(&simulator(), CubeCount::new_1d(blocks as u32)).unwrap();
}

fn zeros(len: usize) -> TestTensor {
    tensor(&simulator(), vec![0; len])
}

/// Checks a primitive over many tiles, under several schedules. One block shows how many items a tile has.
fn over_many_tiles(
    primitive: impl Fn(&[i32], usize) -> Vec<i32>,
    expected: impl Fn(&[i32]) -> Vec<i32>,
) {
    let x = Vec::from_iter((0..70_001).map(|at| 1 + at * 37 % 251));
    let tile = primitive(&x, 1).iter().filter(|&&it| it != 0).count();
    assert!(x.len() > 5 * tile);
    for seed in 0..4 {
        let mut config = Config::default();
        config.sim.seed = seed;
        assert!(
            config.scope(|| primitive(&x, x.len().div_ceil(tile))) == expected(&x),
            "seed {seed}"
        );
    }
}

#[test]
#[ignore = "needs nvcc"]
fn cub_scans_a_device_by_looking_back() {
    let cub = Cub::new("DeviceScan::InclusiveSum");
    let scan = |x: &[i32], tiles: usize| {
        let (count, y, x, states) =
            (x.len(), zeros(x.len()), tensor(&simulator(), x.to_vec()), zeros(1024));
        launch(cub.kernel("DeviceScanInitKernel", &[&states]).scalar(0u64).scalar(tiles as u32), 1);
        let kernel = cub.kernel("DeviceScanKernel", &[&x, &y, &states]).scalar(0u64);
        launch(kernel.scalar(0u32).scalar(count as u32).scalar(1u32), tiles);
        y.read().unwrap().to_vec()
    };
    let sums = |x: &[i32]| {
        x.iter().scan(0, |sum, it| Some(std::mem::replace(sum, *sum + it) + it)).collect()
    };
    over_many_tiles(scan, sums);
}

#[test]
#[ignore = "needs nvcc"]
fn cub_sorts_a_device_in_one_sweep() {
    let cub = Cub::new("DeviceRadixSort::SortKeys");
    // The keys have 8 bits, so one pass sorts them.
    let sort = |x: &[i32], tiles: usize| {
        let (count, y, x) = (x.len() as u32, zeros(x.len()), tensor(&simulator(), x.to_vec()));
        let [looked_back, tickets, bins, next_bins, no_values] =
            [256 * tiles, 1, 256, 256, 1].map(zeros);
        let on_bits = |kernel: SourceKernel| kernel.scalar(count).scalar(0u32).scalar(8u32);
        launch(on_bits(cub.kernel("DeviceRadixSortHistogramKernel", &[&bins, &x])), 3);
        launch(cub.kernel("DeviceRadixSortExclusiveSumKernel", &[&bins]), 1);
        let tensors = [&looked_back, &tickets, &next_bins, &bins, &y, &x, &no_values, &no_values];
        launch(on_bits(cub.kernel("DeviceRadixSortOnesweepKernel", &tensors)), tiles);
        y.read().unwrap().to_vec()
    };
    over_many_tiles(sort, |x| {
        let mut sorted = x.to_vec();
        sorted.sort_unstable();
        sorted
    });
}
