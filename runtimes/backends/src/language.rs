//! The languages of hand-written kernels, and the devices that take them.

use std::fmt;

use cubecl::client::Client;
use ruda_test_cubecl_host as host;
use ruda_test_nvidia::Nvrtc;
use ruda_test_sim::engine::language::{Dialect, Nouns};

use crate::is_wgpu;

/// The language of a hand-written kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Language {
    Wgsl,
    CudaCpp,
    Ptx,
}

impl Language {
    /// Its name among CubeCL's compilers.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Wgsl => "wgsl",
            Self::CudaCpp => "cuda",
            Self::Ptx => "ptx",
        }
    }

    /// What it calls units, planes and cubes.
    pub fn nouns(self) -> Nouns {
        match self {
            #[cfg(feature = "wgsl")]
            Self::Wgsl => ruda_test_wgsl::Wgsl.nouns(),
            _ => ruda_test_ptx::Cuda.nouns(),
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
            _ if !(host::runs_ptx(client)
                || client.name().starts_with("cuda") && !host::is_simulated(client)) =>
            {
                Err(match self {
                    Self::CudaCpp => {
                        "sim:nvidia and cuda do, so give a check `.requires(Need::cuda_cpp())`, or set `profiles = [\"nvidia\"]` under [sim]"
                    }
                    _ => {
                        "sim:nvidia and cuda do, so give a check `.requires(Need::ptx())`, or set `profiles = [\"nvidia\"]` under [sim]"
                    }
                })
            }
            Self::CudaCpp => Nvrtc::get().map(drop),
            Self::Ptx => Ok(()),
        }
    }
}

/// What to install for CUDA C++, if this machine lacks its compiler.
pub fn missing_compiler() -> Option<&'static str> {
    Nvrtc::get().err()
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
            Self::Ptx => "PTX",
        })
    }
}
