//! Hand-written kernels, as users launch them on wgpu.

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::check::CheckError;
use ruda_test::timing::TimeExperiment;
use ruda_test::{
    Config, DeviceName, Policy, ReadError, SourceKernel, TestInput, TestTensor, client_for,
};
use ruda_test_kernels::faulty::{Twin, hand_written};

const AXPY: &str = "struct Scalars { count: u32, a: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> scalars: Scalars;
@compute @workgroup_size(8)
fn axpy(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < scalars.count { y[id.x] = scalars.a * x[id.x]; }
}";

fn wgpu() -> Client {
    client_for(&DeviceName::Wgpu(None)).unwrap()
}

fn tensors() -> [TestTensor; 2] {
    let tensor = |name| TestInput::builder(wgpu(), [5]).name(name);
    [tensor("x").arange(), tensor("y").output()].map(TestInput::generate_test_tensor)
}

fn launch(kernel: SourceKernel) -> Result<(), ReadError> {
    kernel.launch(&wgpu(), CubeCount::new_single())
}

fn axpy(source: &str, count: u32) -> Result<Vec<f32>, ReadError> {
    let [x, y] = tensors();
    launch(
        SourceKernel::wgsl(source, "axpy")
            .tensor(&x.handle)
            .tensor(&y.handle)
            .scalar(count)
            .scalar(2.0f32),
    )?;
    Ok(y.read()?.to_vec())
}

#[test]
fn a_read_only_input_and_a_uniform_work_beside_an_output() {
    assert_eq!(axpy(AXPY, 5).unwrap(), [0.0, 2.0, 4.0, 6.0, 8.0]);
    assert_eq!(axpy(&AXPY.replace("var<uniform>", "var<storage, read>"), 5).unwrap()[4], 8.0);
    // A changed source is compiled afresh.
    assert_eq!(axpy(&AXPY.replace("a * x", "a + x"), 5).unwrap()[4], 6.0);
}

#[test]
fn large_tensors_have_buffers_of_their_own_that_come_back_poisoned() {
    let copy = |count: u32| {
        let tensor = || TestInput::builder(wgpu(), [1 << 21]);
        let [x, y] = [tensor().arange(), tensor().output()].map(TestInput::generate_test_tensor);
        let kernel = SourceKernel::wgsl(AXPY, "axpy").tensor(&x.handle).tensor(&y.handle);
        launch(kernel.scalar(count).scalar(1.0f32)).unwrap();
        y.read().unwrap_err().to_string()
    };
    assert!(copy(8).contains("never written, the first at [8]"));
    assert!(copy(2).contains("never written, the first at [2]"));
}

#[test]
fn poison_shows_what_it_left_unwritten() {
    assert_snapshot!(axpy(AXPY, 4).unwrap_err(), @r"
    tensor `y`:
      1 element never written, the first at [4]
    ");
}

#[test]
fn a_compile_error_is_the_compiler_s_own_and_passes_under_no_policy() {
    let error = axpy(&AXPY.replace("scalars.a", "scalars.b"), 5).unwrap_err();
    assert!(matches!(error, ReadError::Fault(_)));
    assert_snapshot!(error, @r"
    `axpy`: error: invalid field accessor `b`
      ┌─ wgsl:7:49
      │
    7 │     if id.x < scalars.count { y[id.x] = scalars.b * x[id.x]; }
      │                                                 ^ invalid accessor
    ");
    assert!(
        axpy(&AXPY.replace("scalars.a *", "scalars.count *"), 5)
            .unwrap_err()
            .to_string()
            .contains("wgsl:7:")
    );
}

#[test]
fn arguments_that_do_not_fit_are_named_and_the_device_goes_on() {
    let [x, y] = tensors().map(|tensor| tensor.handle);
    let kernel = || SourceKernel::wgsl(AXPY, "axpy");
    let wide = AXPY.replace("x: array<f32>", "x: array<f32, 6>");
    let kernels = [
        SourceKernel::wgsl(AXPY, "main"),
        kernel().tensor(&x).tensor(&y),
        kernel().tensor(&x).tensor(&y).tensor(&x),
        kernel().tensor(&x).tensor(&y).scalar(5u32).scalar(2.0),
        kernel().tensor(&y).tensor(&y).scalar(5u32).scalar(2.0f32),
        SourceKernel::wgsl(&wide, "axpy").tensor(&x).tensor(&y).scalar(5u32).scalar(2.0f32),
        SourceKernel::wgsl(&AXPY.replace(" * x[id.x]", ""), "axpy"),
        SourceKernel::cuda("", "axpy", CubeDim::new_single()),
    ];
    assert_snapshot!(kernels.map(|kernel| launch(kernel).unwrap_err().to_string()).join("\n"), @r#"
    `main`: the source has no such compute entry point, only ["axpy"]
    `axpy`: it uses the bindings ["x", "y", "scalars"], but was given 2 tensors and no scalar
    `axpy`: `scalars` is a uniform, so give it as scalars, or by name
    `axpy`: `scalars` takes 8 bytes, but its scalars have 16; check their types, and its padding; WGSL puts `count` at 0, `a` at 4
    `axpy`: `x` shares its wgpu buffer with a tensor that is written, so it must be `read_write` too
    `axpy`: `x` takes 24 bytes or more, but was given 20
    `axpy`: it uses the bindings ["y", "scalars"], but was given 0 tensors and no scalar
    the device refused the kernel: `axpy` is hand-written CUDA C++, which wgpu does not run; sim:nvidia and cuda do, so give a check `.requires(Need::cuda_cpp())`, or set `profiles = ["nvidia"]` under [sim]
    "#);
    assert!(axpy(AXPY, 5).is_ok());
}

#[test]
fn it_can_be_timed() {
    let measure = |twin| {
        let mut workload = hand_written::wgsl_packed_rows(twin)
            .devices([wgpu()])
            .workload(&[("rows", 4), ("cols", 100)]);
        TimeExperiment::default().max_samples(4).measure(&mut workload)
    };
    assert!(measure(Twin::Corrected).expect_valid().mean().is_some());
}

#[test]
fn an_empty_tensor_can_be_bound() {
    let empty = TestInput::builder(wgpu(), [0]).zeros().generate_test_tensor();
    let [_, y] = tensors();
    let source = AXPY.replace("scalars.a * x[id.x]", "scalars.a; _ = &x");
    launch(
        SourceKernel::wgsl(&source, "axpy")
            .tensor(&empty.handle)
            .tensor(&y.handle)
            .scalar(5u32)
            .scalar(2.0f32),
    )
    .unwrap();
    assert_eq!(y.read().unwrap().to_vec::<f32>(), [2.0; 5]);
}

#[test]
fn tensors_of_cubecl_s_own_pool_work_or_say_why_not() {
    let pooled = || cubecl::std::tensor::TensorHandle::zeros(&wgpu(), [5], ruda_test::dtype::F32);
    let run = |source: &str| {
        let (x, y) = (pooled(), pooled());
        launch(
            SourceKernel::wgsl(source, "axpy").tensor(&x).tensor(&y).scalar(5u32).scalar(2.0f32),
        )?;
        ruda_test::HostData::read(&wgpu(), &y).map(|y| y.to_vec::<f32>())
    };
    let sum = AXPY.replace("a * x", "a + x");
    assert_eq!(run(&sum.replace("read>", "read_write>")).unwrap(), [2.0; 5]);
    assert_snapshot!(run(&sum).unwrap_err(), @r"`axpy`: `x` shares its wgpu buffer with a tensor that is written, so it must be `read_write` too");
}

fn on(device: DeviceName) -> Config {
    let mut config = Config::default();
    (config.device, config.policy, config.check.save) = (device, Policy::Strict, false);
    config
}

/// The faulty twin is found on every seed, and the corrected one passes.
fn judge_twins(check: fn(Twin) -> ruda_test::Check<'static>, device: DeviceName) {
    let mut config = on(device);
    for seed in 0..20 {
        config.check.seed = seed;
        let found = config.scope(|| check(Twin::Faulty).try_run()).unwrap_err();
        let CheckError::Failed(found) = found else { panic!("{found}") };
        assert!(found.case.contains("rows=2 cols=2 x=pitched"), "{found}");
    }
    assert!(config.scope(|| check(Twin::Corrected).run()).ran >= 100);
}

#[test]
fn wgsl_packed_rows() {
    judge_twins(hand_written::wgsl_packed_rows, DeviceName::Wgpu(None));
}

#[test]
#[ignore = "needs an NVIDIA card, NVRTC, and `--features runtime/cuda`"]
fn cuda_packed_rows() {
    judge_twins(hand_written::cuda_packed_rows, DeviceName::Cuda(0));
}
