//! Device names, as written in `RUDA_TEST_DEVICE`.

use std::fmt;
use std::str::FromStr;

use crate::DeviceError;

/// A device, written `sim`, `wgpu`, `cuda`, `hip` or `cpu`. `cuda:1` is the second card, and
/// `sim:amd` a profile of the simulator.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceName {
    /// An NVIDIA card, by index.
    Cuda(usize),
    /// An AMD card, by index.
    Hip(usize),
    /// A wgpu adapter by index, or the one that wgpu prefers.
    Wgpu(Option<usize>),
    /// CubeCL's LLVM JIT.
    Cpu,
    /// The simulator, with the profile of this name.
    Sim(String),
}

const DEFAULT_PROFILE: &str = "nvidia";

/// The first enabled of cuda, hip, wgpu, cpu and sim.
impl Default for DeviceName {
    fn default() -> Self {
        [Self::Cuda(0), Self::Hip(0), Self::Wgpu(None), Self::Cpu]
            .into_iter()
            .find(Self::is_enabled)
            .unwrap_or_else(|| Self::Sim(DEFAULT_PROFILE.into()))
    }
}

impl DeviceName {
    /// Whether this build links the device's runtime. The machine may still lack the device.
    pub fn is_enabled(&self) -> bool {
        match self {
            Self::Cuda(_) => cfg!(feature = "cuda"),
            Self::Hip(_) => cfg!(feature = "hip"),
            Self::Wgpu(_) => cfg!(feature = "wgpu"),
            Self::Cpu => cfg!(feature = "cpu"),
            Self::Sim(_) => true,
        }
    }

    pub(crate) fn backend(&self) -> &'static str {
        match self {
            Self::Cuda(_) => "cuda",
            Self::Hip(_) => "hip",
            Self::Wgpu(_) => "wgpu",
            Self::Cpu => "cpu",
            Self::Sim(_) => "sim",
        }
    }
}

impl FromStr for DeviceName {
    type Err = DeviceError;

    fn from_str(text: &str) -> Result<Self, DeviceError> {
        let name = text.trim().to_lowercase();
        let (backend, detail) = name
            .split_once(':')
            .map_or((&*name, None), |(backend, detail)| (backend, Some(detail)));
        match (backend, detail.map(str::parse).transpose()) {
            ("cuda", Ok(index)) => Ok(Self::Cuda(index.unwrap_or(0))),
            ("hip", Ok(index)) => Ok(Self::Hip(index.unwrap_or(0))),
            ("wgpu", Ok(index)) => Ok(Self::Wgpu(index)),
            ("cpu", Ok(None)) => Ok(Self::Cpu),
            ("sim", _) => Ok(Self::Sim(detail.unwrap_or(DEFAULT_PROFILE).replace('_', "-"))),
            _ => Err(DeviceError::Unknown(text.into())),
        }
    }
}

impl fmt::Display for DeviceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.backend())?;
        match self {
            Self::Cuda(index @ 1..) | Self::Hip(index @ 1..) | Self::Wgpu(Some(index)) => {
                write!(f, ":{index}")
            }
            Self::Sim(profile) => write!(f, ":{profile}"),
            _ => Ok(()),
        }
    }
}
