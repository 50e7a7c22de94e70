//! The languages of hand-written kernels, and the devices that take them.

use std::fmt;

use cubecl::client::Client;
use ruda_test_cubecl_host as host;

use crate::is_wgpu;

/// The language of a hand-written kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Language {
    Wgsl,
    CudaCpp,
}

impl Language {
    /// Its name among CubeCL's compilers.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Wgsl => "wgsl",
            Self::CudaCpp => "cuda",
        }
    }

    /// Whether a device takes it, or else what does.
    pub fn runs_on(self, client: &Client) -> Result<(), &'static str> {
        match self {
            Self::Wgsl if is_wgpu(client) && client.name().contains("wgsl") => Ok(()),
            Self::Wgsl if host::runs_wgsl(client) => Ok(()),
            Self::Wgsl if cfg!(feature = "wgsl") => Err(
                "sim:webgpu and wgpu do, so give a check `.requires(Need::wgsl())`, or set `profiles = [\"webgpu\"]` under [sim]",
            ),
            Self::Wgsl => {
                Err("it needs the feature `wgsl` for sim:webgpu, or `--features runtime/wgpu`")
            }
            Self::CudaCpp if client.name().starts_with("cuda") && has_nvrtc() => Ok(()),
            Self::CudaCpp => Err("it needs `--features runtime/cuda-cpp`"),
        }
    }
}

/// Whether CubeCL compiles for CUDA with NVRTC. Its default is LLVM, which takes no source.
pub fn has_nvrtc() -> bool {
    #[cfg(feature = "cuda")]
    return cubecl::cuda::compiler::CudaBackend::default()
        == cubecl::cuda::compiler::CudaBackend::Cpp;
    #[cfg(not(feature = "cuda"))]
    false
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wgsl => "WGSL",
            Self::CudaCpp => "CUDA C++",
        })
    }
}
