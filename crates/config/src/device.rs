//! Device names, as written in `RUDA_TEST_DEVICE`, and why a device may not open.

use std::fmt;
use std::str::FromStr;

use ruda_test_sim::ProfileError;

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

    fn backend(&self) -> &'static str {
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

/// A device that cannot be used. No other is ever used in its place.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// The text names no device.
    #[error("`{0}` is not a device; choose sim, wgpu, cuda, hip or cpu, as in sim:amd or cuda:1")]
    Unknown(String),
    /// The device's Cargo feature is off.
    #[error("device {0} is not in this build; add `--features runtime/{backend}` (or `ruda-test/{backend}`)", backend = .0.backend())]
    NotEnabled(DeviceName),
    /// The machine has no driver for the device, or no such card.
    #[error("device {} was chosen, but {}", .0, missing(.0))]
    Missing(DeviceName),
    /// The machine has fewer cards than the index needs.
    #[error("device {name} was chosen, but this machine has only {available}, counted from 0")]
    Index {
        /// The device asked for.
        name: DeviceName,
        /// How many there are.
        available: usize,
    },
    /// A kernel has broken the device, as this says.
    #[error("{0}")]
    Lost(String),
    /// The simulator cannot use the profile.
    #[error(transparent)]
    Profile(#[from] ProfileError),
}

fn missing(name: &DeviceName) -> &'static str {
    match name {
        DeviceName::Cuda(_) => {
            "no NVIDIA driver or card was found.\nInstall the driver (libcuda), or choose another device with RUDA_TEST_DEVICE."
        }
        DeviceName::Hip(_) => {
            "no ROCm runtime or AMD card was found.\nInstall ROCm (libamdhip64), or choose another device with RUDA_TEST_DEVICE."
        }
        DeviceName::Wgpu(_) => {
            "wgpu found no adapter.\nInstall a Vulkan driver; with no GPU, Mesa's lavapipe serves (Debian: mesa-vulkan-drivers)."
        }
        DeviceName::Cpu | DeviceName::Sim(_) => "its runtime does not run here.",
    }
}
