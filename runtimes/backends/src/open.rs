//! From a device's name to its client.

use cubecl::client::Client;
use cubecl::device::{Device, DeviceUnavailable, RuntimeId, WgpuDeviceKind};
use ruda_test_config::{DeviceError, DeviceName};
use ruda_test_cubecl_host::{self as host, Profile};

/// CubeCL holds a card's index in 16 bits.
const MAX_CARD: usize = u16::MAX as usize;

/// Gives the simulator those of CubeCL's compilers that this build has.
pub fn link_compilers() {
    host::set_compiler(crate::compile::compile);
}

/// The client of a device.
///
/// CubeCL's runtimes panic on their own thread when a driver is missing, so the device is first
/// looked up among those that the runtime lists.
pub fn open(name: &DeviceName) -> Result<Client, DeviceError> {
    link_compilers();
    let device = match *name {
        _ if !name.is_enabled() => return Err(DeviceError::NotEnabled(name.clone())),
        DeviceName::Cuda(index) => Device::cuda(index.min(MAX_CARD)),
        DeviceName::Hip(index) => Device::rocm(index.min(MAX_CARD)),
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
        DeviceName::Sim(ref profile) => return Ok(host::open(&Profile::named(profile)?)?),
        _ => return Err(DeviceError::NotEnabled(name.clone())),
    };
    match device {
        Ok(device) => Ok(device.client()),
        Err(DeviceUnavailable::NoSuchDevice { available: available @ 1.., .. }) => {
            Err(DeviceError::Index { name: name.clone(), available })
        }
        Err(_) => Err(DeviceError::Missing(name.clone())),
    }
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
