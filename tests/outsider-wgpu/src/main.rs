fn main() {
    let gpu = painter::Gpu::new();
    gpu.reverse(std::env::args().len() == 1);
    let (info, limits, features) =
        (gpu.adapter.get_info(), gpu.adapter.limits(), gpu.adapter.features());
    println!(
        "{}: vendor {:#x}, subgroups of {} to {}, {} invocations, {} bytes, f64 {}",
        info.name,
        info.vendor,
        info.subgroup_min_size,
        info.subgroup_max_size,
        limits.max_compute_invocations_per_workgroup,
        limits.max_compute_workgroup_storage_size,
        features.contains(painter::wgpu::Features::SHADER_F64),
    );
}
