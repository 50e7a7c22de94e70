//! The device, which makes resources. Each frees itself when it is dropped.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use super::binding::{Group, GroupDescriptor, GroupLayout, PipelineLayout, Sampler};
use super::buffer::Buffer;
use super::link::Link;
use super::queries::QuerySet;
use super::queue::{Fence, Queue};
use super::recording::Recording;
use super::shader::{ComputePipeline, Module, RenderPipeline};
use super::texture::{Texture, View};
use super::{Api, DeviceResult, Unused, hal, wgt};

#[derive(Debug)]
pub struct Device {
    pub link: Arc<Link>,
}

/// The answer to a call that needs a feature which the adapter does not offer. wgpu-core makes no such call.
const NOT_OFFERED: hal::DeviceError = hal::DeviceError::Unexpected;

impl hal::Device for Device {
    type A = Api;

    #[cfg(not(feature = "v31"))]
    unsafe fn create_buffer(&self, desc: &hal::BufferDescriptor) -> DeviceResult<Buffer> {
        Ok(Buffer::new(&self.link, desc))
    }

    #[cfg(feature = "v31")]
    unsafe fn create_buffer(&self, desc: &hal::BufferDescriptor) -> DeviceResult<(Buffer, u64)> {
        Ok((Buffer::new(&self.link, desc), desc.size))
    }

    unsafe fn map_buffer(
        &self,
        buffer: &Buffer,
        range: hal::MemoryRange,
    ) -> DeviceResult<hal::BufferMapping> {
        buffer.map(range)
    }

    unsafe fn unmap_buffer(&self, buffer: &Buffer) {
        buffer.unmap();
    }

    unsafe fn create_texture(&self, desc: &hal::TextureDescriptor) -> DeviceResult<Texture> {
        Ok(Texture::described(&self.link, desc))
    }

    unsafe fn create_texture_view(
        &self,
        texture: &Texture,
        desc: &hal::TextureViewDescriptor,
    ) -> DeviceResult<View> {
        Ok(texture.view(desc))
    }

    unsafe fn create_sampler(&self, desc: &hal::SamplerDescriptor) -> DeviceResult<Sampler> {
        Ok(Sampler::new(desc))
    }

    unsafe fn create_bind_group_layout(
        &self,
        desc: &hal::BindGroupLayoutDescriptor,
    ) -> DeviceResult<GroupLayout> {
        Ok(GroupLayout(desc.entries.into()))
    }

    unsafe fn create_pipeline_layout(
        &self,
        desc: &hal::PipelineLayoutDescriptor<GroupLayout>,
    ) -> DeviceResult<PipelineLayout> {
        Ok(PipelineLayout::new(desc))
    }

    unsafe fn create_bind_group(&self, desc: &GroupDescriptor) -> DeviceResult<Group> {
        Ok(Group::new(desc))
    }

    unsafe fn create_shader_module(
        &self,
        desc: &hal::ShaderModuleDescriptor,
        input: hal::ShaderInput,
    ) -> Result<Module, hal::ShaderError> {
        Module::new(desc.label, input)
    }

    unsafe fn create_compute_pipeline(
        &self,
        desc: &hal::ComputePipelineDescriptor<PipelineLayout, Module, Unused>,
    ) -> Result<ComputePipeline, hal::PipelineError> {
        ComputePipeline::new(&self.link, desc)
    }

    unsafe fn create_render_pipeline(
        &self,
        desc: &hal::RenderPipelineDescriptor<PipelineLayout, Module, Unused>,
    ) -> Result<RenderPipeline, hal::PipelineError> {
        Ok(RenderPipeline::new(desc))
    }

    unsafe fn create_query_set(
        &self,
        desc: &wgt::QuerySetDescriptor<hal::Label>,
    ) -> DeviceResult<QuerySet> {
        Ok(QuerySet::new(&self.link, desc))
    }

    unsafe fn get_fence_value(&self, fence: &Fence) -> DeviceResult<hal::FenceValue> {
        Ok(fence.0.load(Acquire))
    }

    unsafe fn wait(
        &self,
        fence: &Fence,
        value: hal::FenceValue,
        _: Option<Duration>,
    ) -> DeviceResult<bool> {
        Ok(fence.0.load(Acquire) >= value)
    }

    fn get_internal_counters(&self) -> wgt::HalCounters {
        wgt::HalCounters::default()
    }

    fn check_if_oom(&self) -> DeviceResult<()> {
        Ok(())
    }

    #[cfg(not(feature = "v31"))]
    fn tlas_instance_to_bytes(&self, _: hal::TlasInstance) -> Vec<u8> {
        Vec::new()
    }

    #[cfg(feature = "v31")]
    fn tlas_instance_to_bytes(&self, _: hal::TlasInstance, _: &mut Vec<u8>) {}

    ignored! {
        fn create_command_encoder(&Self, &hal::CommandEncoderDescriptor<Queue>) -> DeviceResult<Recording> = Ok(Recording::default());
        fn create_fence(&Self) -> DeviceResult<Fence> = Ok(Fence::default());
        fn create_pipeline_cache(&Self, &hal::PipelineCacheDescriptor) -> Result<Unused, hal::PipelineCacheError> = Ok(Unused);
        fn add_raw_buffer(&Self, &Buffer);
        fn add_raw_texture(&Self, &Texture);
        fn flush_mapped_ranges<I>(&Self, &Buffer, I);
        fn invalidate_mapped_ranges<I>(&Self, &Buffer, I);
        fn start_graphics_debugger_capture(&Self) -> bool = false;
        fn stop_graphics_debugger_capture(&Self);

        fn destroy_bind_group(&Self, Group);
        fn destroy_bind_group_layout(&Self, GroupLayout);
        fn destroy_buffer(&Self, Buffer);
        fn destroy_compute_pipeline(&Self, ComputePipeline);
        fn destroy_fence(&Self, Fence);
        fn destroy_pipeline_cache(&Self, Unused);
        fn destroy_pipeline_layout(&Self, PipelineLayout);
        fn destroy_query_set(&Self, QuerySet);
        fn destroy_render_pipeline(&Self, RenderPipeline);
        fn destroy_sampler(&Self, Sampler);
        fn destroy_shader_module(&Self, Module);
        fn destroy_texture(&Self, Texture);
        fn destroy_texture_view(&Self, View);

        fn create_acceleration_structure(&Self, &hal::AccelerationStructureDescriptor) -> DeviceResult<Unused> = Err(NOT_OFFERED);
        fn destroy_acceleration_structure(&Self, Unused);
        fn get_acceleration_structure_device_address(&Self, &Unused) -> u64 = 0;
        fn get_acceleration_structure_build_sizes(&Self, &hal::GetAccelerationStructureBuildSizesDescriptor<Buffer>)
            -> hal::AccelerationStructureBuildSizes = Default::default();
        #[cfg(not(feature = "v29"))]
        fn create_ray_tracing_pipeline(&Self, &hal::RayTracingPipelineDescriptor<PipelineLayout, Module, Unused>)
            -> Result<Unused, hal::PipelineError> = Err(NOT_OFFERED.into());
        #[cfg(not(feature = "v29"))]
        fn destroy_ray_tracing_pipeline(&Self, Unused);
        #[cfg(not(feature = "v29"))]
        fn get_raytracing_pipeline_group_data(&Self, &Unused, std::ops::Range<u32>) -> DeviceResult<Vec<u8>> = Err(NOT_OFFERED);
    }
}
