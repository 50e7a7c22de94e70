//! Arguments are held to a kernel's parameters, and a launch to its limits.

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::SourceKernel;

use super::{cuda, devices, error, gives, ptx, simulator, tensor};

const AXPY: &str = "struct Shape { int count; double scale; const float* bias; };
template <typename T>
__global__ void axpy(T a, const T* x, T* y, Shape shape) {
    if (threadIdx.x < shape.count) y[threadIdx.x] += a * x[threadIdx.x] * shape.scale + *shape.bias;
}
__global__ void fill(float* y, size_t count, float value) { if (threadIdx.x < count) y[threadIdx.x] = value; }";

fn kernel(entry: &str) -> SourceKernel {
    SourceKernel::cuda(AXPY, entry, CubeDim::new_1d(8))
}

#[test]
#[ignore = "needs NVRTC"]
fn tensors_and_scalars_fill_parameters_and_structs() {
    for client in devices() {
        let (x, y) = (tensor(&client, [1.0f32, 2.0, 3.0]), tensor(&client, [10.0f32; 3]));
        let axpy = kernel("axpy<float>")
            .scalar(2.0f32)
            .tensor(&x.handle)
            .tensor(&y.handle)
            .scalar(2i32)
            .scalar(4.0f64)
            .tensor(&x.handle);
        axpy.launch(&client, CubeCount::new_single()).unwrap();
        assert_eq!(y.read().unwrap().to_vec::<f32>(), [19.0, 27.0, 10.0]);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_struct_s_padding_takes_no_argument_and_a_pointer_may_be_null() {
    let source = "struct Span { T* start; int len; };
        __global__ void k(const T* bias, Span x, Span y) { y.start[y.len - 1] = x.start[x.len - 1] + (bias ? *bias : 0); }";
    for client in devices() {
        let (x, y) = (tensor(&client, [1.0f32, 2.0]), tensor(&client, [0.0f32; 3]));
        let kernel = SourceKernel::cuda(source, "k", CubeDim::new_single()).define("T", "float");
        for (kernel, expected) in [(kernel.clone().null(), 2.0), (kernel.tensor(&x.handle), 3.0)] {
            let kernel = kernel.tensor(&x.handle).scalar(2i32).tensor(&y.handle).scalar(3i32);
            kernel.launch(&client, CubeCount::new_single()).unwrap();
            assert_eq!(y.read().unwrap().to_vec::<f32>(), [0.0, 0.0, expected]);
        }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_mistake_is_named_before_anything_runs() {
    let client = simulator();
    let (y, wide) = (tensor(&client, [0.0f32; 8]).handle, tensor(&client, [0.0f64; 8]).handle);
    let fill = || kernel("fill").tensor(&y);
    let kernels = [
        fill().scalar(8u32).scalar(1.0f32),
        fill().scalar(8u64).scalar(1i32),
        fill().scalar(8u64),
        fill().scalar(8u64).scalar(1.0f32).tensor(&y),
        kernel("fill").tensor(&wide).scalar(8u64).scalar(1.0f32),
        kernel("axpy<float>").scalar(2.0f32).tensor(&y).tensor(&y).scalar(2i32),
        kernel("axpy"),
        fill().bind("y", &y),
        SourceKernel::cuda("__global__ void k() { missing(); }", "k", CubeDim::new_single())
            .file_name("broken.cu"),
    ];
    assert_snapshot!(kernels.map(|it| it.launch(&client, CubeCount::new_single()).unwrap_err().to_string()).join("\n"), @r#"
    `fill`: parameter 2 (`size_t count`, a number of 8 bytes) was given a scalar of u32
    `fill`: parameter 3 (`float value`, a float of 4 bytes) was given a scalar of i32
    `fill`: parameter 3 (`float value`, a float of 4 bytes) was given nothing; it was given 1 tensor and 1 scalar, and takes:
      parameter 1 (`float* y`, a pointer)
      parameter 2 (`size_t count`, a number of 8 bytes)
      parameter 3 (`float value`, a float of 4 bytes)
    `fill`: no parameter is left for a tensor of f32; it was given 2 tensors and 2 scalars, and takes:
      parameter 1 (`float* y`, a pointer)
      parameter 2 (`size_t count`, a number of 8 bytes)
      parameter 3 (`float value`, a float of 4 bytes)
    `fill`: parameter 1 (`float* y`, a pointer) was given a tensor of f64
    `axpy<float>`: parameter 4 (`Shape shape`, a struct of 24 bytes) was given only 4 bytes; it was given 2 tensors and 2 scalars, and takes:
      parameter 1 (`T a`, a float of 4 bytes)
      parameter 2 (`const T* x`, a pointer)
      parameter 3 (`T* y`, a pointer)
      parameter 4 (`Shape shape`, a struct of 24 bytes)
    `axpy`: there is no kernel `axpy`; choose from `fill`; a template needs its arguments, as in `axpy<float>`
    `fill` is CUDA C++, which takes only tensors and scalars, in order
    `broken.cu:k`: it does not compile:
    broken.cu(1): error: identifier "missing" is undefined
      __global__ void k() { missing(); }
                            ^

    1 error detected in the compilation of "broken.cu".
    "#);
}

#[test]
#[ignore = "needs NVRTC"]
fn defines_and_include_paths_reach_the_compiler_and_a_finding_shows_the_header() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("shift.cuh"),
        "__device__ int shifted(const int* x) {\n    return x[threadIdx.x + SHIFT];\n}",
    )
    .unwrap();
    let source = "#include <stdint.h>\n#include \"shift.cuh\"\nKERNEL { y[threadIdx.x] = int32_t(shifted(x)); }";
    let kernel = cuda(source, 4).include_path(folder.path());
    gives(kernel.clone().define("SHIFT", 1).define("SHIFT", 7), 7..11);
    let message = error(kernel.define("SHIFT", 253));
    assert!(
        message.contains("shift.cuh:2:") && message.contains("return x[threadIdx.x + SHIFT];"),
        "{message}"
    );
}

#[test]
fn dynamic_shared_memory_has_the_size_that_is_given() {
    let body = "mov.u32 %r1, %dynamic_smem_size; st.u32 [own], %r1;";
    gives(ptx(body, 1).dynamic_shared(60_000), [60_000]);
    assert_snapshot!(error(ptx(body, 1).dynamic_shared(1 << 20)), @"the device refused the kernel: `k`: a block that shares 1048576 bytes is past sim:nvidia's `sharedMemPerBlockOptin` of 232448");
    assert_snapshot!(error(ptx(body, 2048)), @"the device refused the kernel: `k`: a block of [2048, 1, 1] is past sim:nvidia's `maxThreadsDim` of [1024, 1024, 64]");
    assert_snapshot!(error(ptx(body, 1).define("N", 1)), @"`k` is PTX, which takes no defines and no include paths");
}

#[test]
#[ignore = "needs NVRTC"]
fn launch_bounds_are_kept() {
    let source = "__global__ void __launch_bounds__(32) k(const int* x, int* y) { y[0] = 1; }";
    gives(cuda(source, 32), [1]);
    assert_snapshot!(error(cuda(source, 64)), @"the device refused the kernel: `k`: a block of 64 threads is past its `__launch_bounds__` of 32");
}
