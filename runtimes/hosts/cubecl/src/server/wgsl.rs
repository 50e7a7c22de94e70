//! What a profile offers to WGSL, and CubeCL's WGSL compiler and naga's validator as wgpu would call them.

use cubecl_core::ir::features::Plane;
use cubecl_core::ir::{DeviceProperties, ElemType, FloatKind, IntKind, Type, UIntKind};
use naga::valid::Capabilities;

const U64: ElemType = ElemType::UInt(UIntKind::U64);

/// The features that naga lets a shader use on such a device.
pub(crate) fn capabilities(properties: &DeviceProperties) -> Capabilities {
    let has = |elem| !properties.type_usage(elem).is_empty();
    let has_atomic = |elem| !properties.atomic_type_usage(Type::atomic(elem)).is_empty();
    let mut capabilities = Capabilities::SHADER_FLOAT16_IN_FLOAT32
        | Capabilities::IMMEDIATES
        | Capabilities::CUBE_ARRAY_TEXTURES
        | Capabilities::STORAGE_TEXTURE_16BIT_NORM_FORMATS
        | Capabilities::TEXTURE_ATOMIC;
    let subgroups = Capabilities::SUBGROUP | Capabilities::SUBGROUP_BARRIER;
    capabilities.set(subgroups, properties.features.plane.contains(Plane::Ops));
    capabilities.set(Capabilities::SHADER_FLOAT16, has(ElemType::Float(FloatKind::F16)));
    capabilities.set(Capabilities::SHADER_INT64, has(U64) || has(ElemType::Int(IntKind::I64)));
    capabilities.set(Capabilities::FLOAT64, has(ElemType::Float(FloatKind::F64)));
    capabilities
        .set(Capabilities::SHADER_FLOAT32_ATOMIC, has_atomic(ElemType::Float(FloatKind::F32)));
    capabilities.set(Capabilities::SHADER_INT64_ATOMIC_ALL_OPS, has_atomic(U64));
    capabilities
}

/// Whether CubeCL's WGSL runtime could offer all this. A profile that has been given more stands for
/// another of wgpu's compilers.
#[cfg(feature = "validate-wgsl")]
pub(crate) fn can_express(profile: &super::profile::Profile) -> bool {
    let properties = &profile.properties;
    let lacking = [ElemType::Float(FloatKind::BF16)]
        .into_iter()
        .chain([IntKind::I8, IntKind::I16].map(ElemType::Int))
        .chain([UIntKind::U8, UIntKind::U16].map(ElemType::UInt));
    let features = &properties.features;
    profile.compiler == ruda_test_cubecl::Compiler::Wgsl
        && lacking.into_iter().all(|elem| properties.type_usage(elem).is_empty())
        && features.matmul.cmma.is_empty()
        && !features.memory_reinterpret
        && !features.copy_async
}

/// A kernel's WGSL and the name of its entry point, or else the error that wgpu's runtime gives for a shader that
/// is rejected. The compiler may panic.
#[cfg(feature = "validate-wgsl")]
pub(crate) fn generate(
    kernel: &dyn cubecl_core::prelude::CubeKernel,
    name: &str,
    properties: &DeviceProperties,
) -> Result<(String, String), ruda_test_sim::Failure> {
    use cubecl_core::{CompilationError, Compiler, WgpuCompilationOptions, define_kernel};
    use naga::valid::{ValidationFlags, Validator};
    use ruda_test_sim::{Cause, Failure};

    let supports_u64 = !properties.type_usage(U64).is_empty();
    let options = WgpuCompilationOptions { supports_u64, ..Default::default() };
    let failure = |error: CompilationError| {
        let cause = match error {
            CompilationError::UnsupportedInstruction { .. } => Cause::Missing,
            _ if error.is_refusal() => Cause::Refused,
            _ => Cause::Failed,
        };
        Failure::new(cause, super::errors::launch_cause(&error.into()))
    };
    let compiled =
        define_kernel(kernel).and_then(|it| cubecl_wgpu::WgslCompiler.compile(it, &options));
    let source = compiled.map_err(failure)?.to_string();
    let entry = naga::front::wgsl::parse_str(&source)
        .map_err(|error| error.emit_to_string(&source))
        .and_then(|module| {
            let mut validator = Validator::new(ValidationFlags::all(), capabilities(properties));
            validator.validate(&module).map_err(|error| error.emit_to_string(&source))?;
            Ok(module.entry_points[0].name.clone())
        });
    let refusal =
        |why: String| format!("WGSL compilation failed for kernel `{name}`: {}", why.trim_end());
    entry.map(|entry| (source, entry)).map_err(|why| Failure::new(Cause::Refused, refusal(why)))
}
