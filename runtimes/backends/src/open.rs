//! From a device's name to its client.

use cubecl::client::Client;
use cubecl::device::{Device, DeviceUnavailable, RuntimeId, WgpuDeviceKind};

use ruda_test_sim::{Profile, ProfileError, harness};

use crate::DeviceName;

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

/// The client of a device.
///
/// CubeCL's runtimes panic on their own thread when a driver is missing, so the device is first
/// looked up among those that the runtime lists.
pub fn open(name: &DeviceName) -> Result<Client, DeviceError> {
    harness::set_compiler(crate::compile::compile);
    let device = match *name {
        _ if !name.is_enabled() => return Err(DeviceError::NotEnabled(name.clone())),
        DeviceName::Cuda(index) => card(index, Device::cuda),
        DeviceName::Hip(index) => card(index, Device::rocm),
        DeviceName::Wgpu(None) => Device::wgpu(WgpuDeviceKind::DefaultDevice),
        DeviceName::Wgpu(Some(index)) => {
            let mut adapters = Device::enumerate_all();
            adapters.retain(|device| device.runtime() == RuntimeId::Wgpu);
            let absent = DeviceUnavailable::NoSuchDevice {
                runtime: RuntimeId::Wgpu,
                available: adapters.len(),
            };
            adapters.into_iter().nth(index).ok_or(absent)
        }
        DeviceName::Cpu => Device::cpu(),
        DeviceName::Sim(ref profile) => return Ok(harness::open(&Profile::named(profile)?)?),
    };
    match device {
        Ok(device) => Ok(device.client()),
        Err(DeviceUnavailable::NoSuchDevice { available: available @ 1.., .. }) => {
            Err(DeviceError::Index { name: name.clone(), available })
        }
        Err(_) => Err(DeviceError::Missing(name.clone())),
    }
}

/// CubeCL holds a card's index in 16 bits.
fn card(
    index: usize,
    find: fn(usize) -> Result<Device, DeviceUnavailable>,
) -> Result<Device, DeviceUnavailable> {
    find(index.min(u16::MAX.into()))
}

/// Whether a client is wgpu's, and so promises only what WGSL does.
pub fn is_wgpu(client: &Client) -> bool {
    client.name().starts_with("wgpu")
}

/// The bytes to which the start of a buffer must be aligned. wgpu binds buffers only at multiples
/// of its alignment, while the other runtimes pass a pointer.
pub fn start_alignment(client: &Client) -> usize {
    match Profile::of(client) {
        Some(profile) => profile.binding_alignment as usize,
        None if is_wgpu(client) => client.properties().memory.alignment as usize,
        None => 1,
    }
}
