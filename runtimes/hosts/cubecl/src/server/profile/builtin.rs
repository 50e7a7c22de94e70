//! The built-in profiles: each GPU's limits, with the types and features that CubeCL 0.11's own runtime reports for it.

use cubecl_common::profile::TimingMethod;
use cubecl_core::ir::features::{AtomicUsage, Features, MmaConfig, Plane, TypeUsage};
use cubecl_core::ir::{
    AddressType, DeviceIdentity, DeviceProperties, ElemType, FloatKind, HardwareProperties,
    IntKind, MemoryDeviceProperties, OpaqueType, Type, UIntKind, VectorSize,
};
use ruda_test_cubecl::Compiler;
use ruda_test_sim::Gpu;

use super::{MAX_IMMEDIATE_BYTES, Profile};

const F16: ElemType = ElemType::Float(FloatKind::F16);
const BF16: ElemType = ElemType::Float(FloatKind::BF16);
const TF32: ElemType = ElemType::Float(FloatKind::TF32);
const FLEX32: ElemType = ElemType::Float(FloatKind::Flex32);
const F32: ElemType = ElemType::Float(FloatKind::F32);
const F64: ElemType = ElemType::Float(FloatKind::F64);
const I32: ElemType = ElemType::Int(IntKind::I32);
const U32: ElemType = ElemType::UInt(UIntKind::U32);
const UE8M0: ElemType = ElemType::Float(FloatKind::UE8M0);
const FP8: [ElemType; 2] = [ElemType::Float(FloatKind::E4M3), ElemType::Float(FloatKind::E5M2)];

impl Profile {
    /// A recent NVIDIA card (sm_90): planes of 32, and `cmma` in f16, bf16 and tf32.
    pub fn nvidia() -> Self {
        let mut profile = Self::card(Gpu::nvidia(), Compiler::Cuda, 512);
        let properties = &mut profile.properties;
        let hardware = &mut properties.hardware;
        hardware.num_streaming_multiprocessors = Some(132);
        hardware.num_tensor_cores = Some(4);
        hardware.min_tensor_cores_dim = Some(8);
        properties.register_type_usage(TF32, TypeUsage::Conversion);
        add_basic_atomics(properties, &[F64]);
        properties.register_atomic_type_usage(Type::atomic(F16), AtomicUsage::Add);
        // CubeCL lists it only for later cards, but compiles it for all, and cubek's kernels ask for it.
        properties.register_type_usage(UE8M0, TypeUsage::Conversion | TypeUsage::Buffer);
        let shapes = [(16, 16, 16), (32, 8, 16), (8, 32, 16)];
        add_cmma(properties, &[(F16, F16), (F16, F32), (BF16, F32)], &shapes);
        add_cmma(properties, &[(TF32, F32)], &[(16, 16, 8)]);
        profile
    }

    /// An AMD CDNA card (gfx942): planes of 64, and `cmma` in f16 and bf16.
    pub fn amd() -> Self {
        let mut profile = Self::card(Gpu::amd(), Compiler::Hip, 256);
        let hardware = &mut profile.properties.hardware;
        (hardware.num_streaming_multiprocessors, hardware.min_tensor_cores_dim) =
            (Some(304), Some(16));
        // CubeCL has these only in its HIP C++ compiler.
        let shapes = [(16, 16, 16), (16, 16, 32), (32, 32, 8), (32, 32, 16), (32, 32, 32)];
        let types = [(F16, F16), (F16, F32), (BF16, BF16), (BF16, F32)];
        add_cmma(&mut profile.properties, &types, &shapes);
        profile
    }

    /// A device with WebGPU's default limits and f16. Its planes have 8 units, but it advertises
    /// 8 to 32, as Intel's GPUs do.
    pub fn webgpu() -> Self {
        Self::wgpu(Gpu::webgpu())
    }

    /// The same, with each plane a tile of 4×2 units. Only the settings choose it.
    pub(crate) fn webgpu_tiled() -> Self {
        Self::wgpu(Gpu::webgpu_tiled())
    }

    fn wgpu(gpu: Gpu) -> Self {
        let mut profile = Self::base(gpu, Compiler::Wgsl, 256);
        let hardware = &mut profile.properties.hardware;
        // One of WebGPU's 8 storage buffers carries the scalars and shapes.
        (hardware.max_bindings, hardware.max_vector_size) = (7, 4);
        for elem in FP8.into_iter().chain([UE8M0]) {
            profile.properties.register_type_usage(elem, TypeUsage::Conversion);
        }
        add_basic_atomics(&mut profile.properties, &[I32, U32]);
        profile
    }

    /// What every profile has. CubeCL aligns its allocations to `alignment` bytes.
    fn base(gpu: Gpu, compiler: Compiler, alignment: u64) -> Self {
        let limits = gpu.limits;
        let hardware = HardwareProperties {
            load_width: 128,
            vector_register_count: None,
            plane_size_min: *gpu.plane_sizes.start(),
            plane_size_max: *gpu.plane_sizes.end(),
            max_bindings: 1024,
            max_shared_memory_size: limits.shared_bytes,
            max_cube_count: limits.cube_count.into(),
            max_units_per_cube: limits.units,
            max_cube_dim: limits.cube_dim.into(),
            num_streaming_multiprocessors: None,
            num_tensor_cores: None,
            min_tensor_cores_dim: None,
            num_cpu_cores: None,
            last_level_cache_size: None,
            max_vector_size: VectorSize::MAX,
            cube_mma_reserved_shared_memory: 0,
        };
        let mut properties = DeviceProperties::new(
            Features::default(),
            MemoryDeviceProperties::new(limits.buffer_bytes, alignment),
            hardware,
            TimingMethod::System,
            DeviceIdentity::default(),
        );
        properties.register_address_type(AddressType::U32);
        for elem in [ElemType::Index, ElemType::Bool, U32, I32, F32, F16, FLEX32] {
            properties.register_type_usage(elem, TypeUsage::all());
        }
        properties.features.plane.insert(Plane::Ops);
        properties.features.device_memory_scope = gpu.hardware.orders_cubes;
        Self {
            name: gpu.name.clone(),
            properties,
            plane_size: gpu.hardware.plane_size as u32,
            padded_rows: compiler != Compiler::Wgsl,
            cube_barrier_orders_global: gpu.hardware.cube_barrier_orders_global,
            binding_alignment: limits.binding_alignment,
            vector_alignment: gpu.hardware.vector_alignment as u32,
            matrix_alignment: gpu.hardware.matrix_alignment as u32,
            plane_height: gpu.hardware.plane_height as u32,
            max_immediate_bytes: MAX_IMMEDIATE_BYTES,
            base: gpu,
            compiler,
            injected: None,
            compares_with_wgsl: false,
            compares_with_ptx: None,
        }
    }

    /// What CUDA and HIP share.
    fn card(gpu: Gpu, compiler: Compiler, alignment: u64) -> Self {
        let mut profile = Self::base(gpu, compiler, alignment);
        let properties = &mut profile.properties;
        properties.register_address_type(AddressType::U64);
        let signed = [IntKind::I8, IntKind::I16, IntKind::I64].map(ElemType::Int);
        let unsigned = [UIntKind::U8, UIntKind::U16, UIntKind::U64].map(ElemType::UInt);
        for elem in signed.into_iter().chain(unsigned).chain([BF16, F64]) {
            properties.register_type_usage(elem, TypeUsage::all());
        }
        for elem in FP8 {
            properties.register_type_usage(elem, TypeUsage::Conversion | TypeUsage::Buffer);
        }
        for elem in [I32, U32] {
            properties.register_atomic_type_usage(Type::atomic(elem), AtomicUsage::all());
        }
        add_basic_atomics(properties, &[signed[2], unsigned[2], F32]);
        // CubeCL has `Barrier` and `copy_async` only in its CUDA C++ compiler. Both cards get
        // them, so that such kernels can be checked at either plane size.
        properties.register_opaque_type(OpaqueType::Barrier);
        let features = &mut properties.features;
        (features.copy_async, features.memory_reinterpret, features.alignment) = (true, true, true);
        features.plane.insert(Plane::Sync);
        features.plane.insert(Plane::NonUniformControlFlow);
        profile
    }
}

/// Adds atomic loads, stores, exchanges and sums of these types.
fn add_basic_atomics(properties: &mut DeviceProperties, elems: &[ElemType]) {
    let usage = AtomicUsage::LoadStore | AtomicUsage::Exchange | AtomicUsage::Add;
    elems.iter().for_each(|&elem| properties.register_atomic_type_usage(Type::atomic(elem), usage));
}

/// Adds a product for each pair of operand and accumulator types, in each shape.
fn add_cmma(
    properties: &mut DeviceProperties,
    types: &[(ElemType, ElemType)],
    shapes: &[(u32, u32, u32)],
) {
    for &(operand, cd_type) in types {
        let configs = shapes.iter().map(|&(m, n, k)| MmaConfig {
            a_type: operand,
            b_type: operand,
            cd_type,
            m,
            n,
            k,
        });
        properties.features.matmul.cmma.extend(configs);
    }
}
