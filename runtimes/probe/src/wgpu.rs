//! wgpu's adapters.

use ruda_test_tensor::DType;
use wgpu::{Backends, DeviceType, Features, Instance, InstanceDescriptor};

use crate::{Adapter, Backend};

fn is_gpu(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().device_type != DeviceType::Cpu
}

/// CubeCL settles on the first graphics API that has a GPU, or else the first that has anything.
fn adapters() -> Vec<wgpu::Adapter> {
    let mut software = Vec::new();
    for backends in [Backends::METAL, Backends::VULKAN, Backends::DX12, Backends::GL] {
        let instance = Instance::new(InstanceDescriptor {
            backends,
            ..InstanceDescriptor::new_without_display_handle()
        });
        let found = pollster::block_on(instance.enumerate_adapters(backends));
        if found.iter().any(is_gpu) {
            return found;
        } else if software.is_empty() {
            software = found;
        }
    }
    software
}

fn describe((index, adapter): (usize, &wgpu::Adapter)) -> Adapter {
    let (info, features, limits) = (adapter.get_info(), adapter.features(), adapter.limits());
    let has = |&dtype: &DType| match dtype {
        DType::F32 | DType::I32 | DType::U32 | DType::Bool => true,
        DType::F16 => features.contains(Features::SHADER_F16),
        DType::F64 => features.contains(Features::SHADER_F64),
        DType::I64 | DType::U64 => features.contains(Features::SHADER_INT64),
        _ => false,
    };
    let has_planes = features.contains(Features::SUBGROUP) && is_gpu(adapter);
    let software = if is_gpu(adapter) { "" } else { ", in software" };
    Adapter {
        device: format!("wgpu:{index}"),
        model: format!("{}, on {:?}{software}", info.name.trim(), info.backend),
        dtypes: DType::ALL.into_iter().filter(has).collect(),
        planes: has_planes.then_some([info.subgroup_min_size, info.subgroup_max_size]),
        units: limits.max_compute_invocations_per_workgroup,
        shared_bytes: Some(limits.max_compute_workgroup_storage_size.into()),
        cube_count: Some([limits.max_compute_workgroups_per_dimension; 3]),
    }
}

pub(crate) fn probe() -> Backend {
    let adapters: Vec<Adapter> = adapters().iter().enumerate().map(describe).collect();
    let advice = "no adapter: install a Vulkan driver; with no GPU, Mesa's lavapipe serves (Debian: mesa-vulkan-drivers)";
    let advice = Vec::from_iter(adapters.is_empty().then(|| advice.into()));
    Backend { name: "wgpu", adapters, advice }
}
