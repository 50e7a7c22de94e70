//! What a GPU tells a wgpu program of itself.

use ruda_test_sim::Device;
use ruda_test_wire::Adapter;

pub(crate) fn describe(Device { name, gpu }: &Device) -> Adapter {
    Adapter {
        name: name.clone(),
        is_native: gpu.vendor.is_some(),
        vendor: gpu.vendor.unwrap_or(0),
        subgroup_sizes: gpu.plane_sizes.clone().into_inner().into(),
        workgroup_size: gpu.limits.cube_dim,
        invocations: gpu.limits.units,
        workgroup_bytes: gpu.limits.shared_bytes as u32,
    }
}
