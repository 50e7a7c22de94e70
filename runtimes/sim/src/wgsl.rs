//! Puts a kernel through CubeCL's WGSL compiler and naga's validator, as wgpu would, with no device.

use cubecl_core::ir::{DeviceProperties, ElemType, FloatKind, IntKind, Type, UIntKind};
use cubecl_core::prelude::CubeKernel;
use cubecl_core::{CompilationError, Compiler, WgpuCompilationOptions, define_kernel};
use cubecl_environment::backtrace::BackTrace;
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Whether CubeCL's WGSL runtime could offer all this. A profile that has been given more stands for
/// another of wgpu's compilers.
pub(crate) fn can_express(properties: &DeviceProperties) -> bool {
    let lacking = [ElemType::Float(FloatKind::BF16)]
        .into_iter()
        .chain([IntKind::I8, IntKind::I16].map(ElemType::Int))
        .chain([UIntKind::U8, UIntKind::U16].map(ElemType::UInt));
    let features = &properties.features;
    lacking.into_iter().all(|elem| properties.type_usage(elem).is_empty())
        && features.matmul.cmma.is_empty()
        && !features.memory_reinterpret
        && !features.copy_async
}

/// Gives the error that wgpu's runtime gives for a shader that is rejected. The compiler may panic.
pub(crate) fn validate(
    kernel: &dyn CubeKernel,
    name: &str,
    properties: &DeviceProperties,
) -> Result<(), CompilationError> {
    let has = |elem| !properties.type_usage(elem).is_empty();
    let has_atomic = |elem| !properties.atomic_type_usage(Type::atomic(elem)).is_empty();
    let (u64, f32) = (ElemType::UInt(UIntKind::U64), ElemType::Float(FloatKind::F32));
    let mut capabilities = Capabilities::SHADER_FLOAT16
        | Capabilities::SHADER_FLOAT16_IN_FLOAT32
        | Capabilities::SUBGROUP;
    capabilities.set(Capabilities::SHADER_INT64, has(u64) || has(ElemType::Int(IntKind::I64)));
    capabilities.set(Capabilities::FLOAT64, has(ElemType::Float(FloatKind::F64)));
    capabilities.set(Capabilities::SHADER_FLOAT32_ATOMIC, has_atomic(f32));
    capabilities.set(Capabilities::SHADER_INT64_ATOMIC_ALL_OPS, has_atomic(u64));

    let options = WgpuCompilationOptions { supports_u64: has(u64), ..Default::default() };
    let source = cubecl_wgpu::WgslCompiler.compile(define_kernel(kernel)?, &options)?.to_string();
    let validated = naga::front::wgsl::parse_str(&source)
        .map_err(|error| error.emit_to_string(&source))
        .and_then(|module| {
            let mut validator = Validator::new(ValidationFlags::all(), capabilities);
            validator.validate(&module).map_err(|error| error.emit_to_string(&source))
        });
    validated.map(drop).map_err(|why| CompilationError::Generic {
        reason: format!("WGSL compilation failed for kernel `{name}`: {}", why.trim_end()),
        backtrace: BackTrace::default(),
    })
}
