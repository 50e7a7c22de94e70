//! What a GPU tells a wgpu program of itself.

use ruda_test_sim::Device;
use ruda_test_wire::Adapter;

/// The cards, with their makers' PCI numbers. Libraries choose kernels by those. Any other GPU stands for a browser's.
const VENDORS: [(&str, u32); 2] = [("nvidia", 0x10de), ("amd", 0x1002)];

pub(crate) fn describe(Device { name, gpu }: &Device) -> Adapter {
    let vendor = VENDORS.iter().find(|(card, _)| *card == gpu.name).map(|&(_, vendor)| vendor);
    Adapter {
        name: name.clone(),
        is_native: vendor.is_some(),
        vendor: vendor.unwrap_or(0),
        subgroup_sizes: gpu.plane_sizes.clone().into_inner().into(),
        workgroup_size: gpu.limits.cube_dim,
        invocations: gpu.limits.units,
        workgroup_bytes: gpu.limits.shared_bytes as u32,
    }
}
