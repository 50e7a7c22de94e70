//! CubeCL's own compilers for CUDA and HIP, called as its runtimes call them but with no device.

use cubecl::prelude::CubeKernel;
use ruda_test_sim::{Architecture, CompileResult, Target, architecture};

/// Also gives the bytes of shared memory that a launch must ask for. An `Err` names the feature that this build lacks.
#[cfg_attr(not(any(feature = "cuda", feature = "hip")), expect(unused_variables))]
pub(crate) fn compile(
    kernel: &dyn CubeKernel,
    target: Target,
) -> Result<(CompileResult, usize), String> {
    match architecture(target) {
        #[cfg(feature = "cuda")]
        Architecture::Sm(version) => Ok(llvm::nvptx(kernel, version)),
        #[cfg(not(feature = "cuda"))]
        Architecture::Sm(_) => {
            Err("add `--features runtime/cuda`, and set RUDA_TEST_DEVICE=sim".into())
        }
        #[cfg(feature = "hip")]
        Architecture::Gfx(name) => Ok(llvm::amdgpu(kernel, name)),
        #[cfg(not(feature = "hip"))]
        Architecture::Gfx(_) => {
            Err("add `--features runtime/hip`, and set RUDA_TEST_DEVICE=sim".into())
        }
    }
}

#[cfg(any(feature = "cuda", feature = "hip"))]
mod llvm {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use cubecl::{CompilationError, Compiler, define_kernel};
    use cubecl_llvm::{LlvmTarget, PlironArtifact, PlironCompiler, PlironOptions};

    use super::{CompileResult, CubeKernel};

    /// How CubeCL says that a math library is missing, and what to do about it.
    const LIBRARIES: [(&str, &str); 2] = [
        (
            "libdevice.10.bc was not found",
            "it needs NVIDIA's libdevice; set CUDA_PATH to a directory with nvvm/libdevice/libdevice.10.bc",
        ),
        (
            "no ROCm device libraries found",
            "it needs ROCm's device libraries; set HIP_DEVICE_LIB_PATH to the directory of ocml.bc",
        ),
    ];

    fn run(
        kernel: &dyn CubeKernel,
        target: LlvmTarget,
        options: &PlironOptions,
    ) -> (CompileResult, usize) {
        let compile = || PlironCompiler { target }.compile(define_kernel(kernel)?, options);
        let why = match catch_unwind(AssertUnwindSafe(compile)) {
            #[cfg(feature = "cuda")]
            Ok(Ok(PlironArtifact::NvptxCode(module))) => {
                let text =
                    module.ptx.iter().map(|&letter| letter as u8).take_while(|&byte| byte != 0);
                return (CompileResult::Compiled(text.collect()), module.shared_memory_size);
            }
            #[cfg(feature = "hip")]
            Ok(Ok(PlironArtifact::AmdGpuCode(module))) => {
                return (
                    CompileResult::Compiled(module.code_object[..].into()),
                    module.shared_memory_size,
                );
            }
            Ok(Ok(_)) => unreachable!("a compiler gives code for its own target"),
            Ok(Err(
                CompilationError::Generic { reason, .. }
                | CompilationError::Validation { reason, .. }
                | CompilationError::UnsupportedInstruction { reason, .. },
            )) => reason,
            Ok(Err(error)) => error.to_string(),
            Err(payload) => {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                format!(
                    "the compiler panicked: {}",
                    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
                )
            }
        };
        match LIBRARIES.into_iter().find(|(missing, _)| why.contains(missing)) {
            Some((_, advice)) => (CompileResult::NotCompiled(advice.into()), 0),
            None => (CompileResult::Rejected(why.trim().into()), 0),
        }
    }

    #[cfg(feature = "cuda")]
    pub fn nvptx(kernel: &dyn CubeKernel, version: u32) -> (CompileResult, usize) {
        // Volta brought both.
        let (tensor_cores, grid_constants) = (version >= 70, version >= 70);
        let sm_arch = Some(cubecl::ir::nvidia::SmArch::new(version, tensor_cores));
        run(
            kernel,
            LlvmTarget::Nvptx,
            &PlironOptions { sm_arch, grid_constants, ..Default::default() },
        )
    }

    #[cfg(feature = "hip")]
    pub fn amdgpu(kernel: &dyn CubeKernel, name: &str) -> (CompileResult, usize) {
        let arch = Some(cubecl::ir::amd::GfxArch::parse(name));
        run(kernel, LlvmTarget::AmdGpu, &PlironOptions { arch, ..Default::default() })
    }
}
