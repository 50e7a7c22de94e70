//! wgpu-hal's calls of a command encoder.

use std::ops::Range;

use ruda_test_wire::{Command, Grid};

use super::binding::{Group, PipelineLayout};
use super::buffer::Buffer;
use super::queries::QuerySet;
use super::queue::CommandBuffer;
use super::recording::{Recording, copy};
use super::shader::{ComputePipeline, RenderPipeline};
use super::texture::{Texture, View};
use super::{Api, DeviceResult, Unused, hal, wgt};

#[cfg(not(feature = "v31"))]
type VertexBinding<'a> = hal::BufferBinding<'a, Buffer>;
#[cfg(feature = "v31")]
type VertexBinding<'a> = hal::BufferBinding<'a, Buffer, u64>;
#[cfg(not(feature = "v29"))]
type RayData<'a> = hal::PipelineGroupData<'a, Buffer>;

/// Implements the methods that draw. Each has the types of its parameters.
macro_rules! draws {
    ($(fn $name:ident($($ty:ty),*);)*) => {$(
        unsafe fn $name(&mut self, $(_: $ty),*) {
            self.skip_draw();
        }
    )*};
}

/// Implements the two methods that dispatch, under the names that this version has for them.
macro_rules! dispatches {
    ($direct:ident, $indirect:ident) => {
        unsafe fn $direct(&mut self, count: [u32; 3]) {
            self.launch(Grid::Direct { count });
        }

        unsafe fn $indirect(&mut self, buffer: &Buffer, offset: u64) {
            self.launch(Grid::Indirect {
                span: buffer.span(offset..offset + size_of::<[u32; 3]>() as u64),
            });
        }
    };
}

impl hal::CommandEncoder for Recording {
    type A = Api;

    unsafe fn discard_encoding(&mut self) {
        *self = Self::default();
    }

    unsafe fn end_encoding(&mut self) -> DeviceResult<CommandBuffer> {
        Ok(CommandBuffer(std::mem::take(self).commands))
    }

    unsafe fn clear_buffer(&mut self, buffer: &Buffer, range: hal::MemoryRange) {
        self.commands.push(Command::Clear { span: buffer.span(range) });
    }

    unsafe fn copy_buffer_to_buffer<T: Iterator<Item = hal::BufferCopy>>(
        &mut self,
        from: &Buffer,
        to: &Buffer,
        regions: T,
    ) {
        self.commands.extend(regions.map(|hal::BufferCopy { src_offset, dst_offset, size }| {
            copy(
                from.span(src_offset..src_offset + size.get()),
                to.span(dst_offset..dst_offset + size.get()),
            )
        }));
    }

    unsafe fn copy_buffer_to_texture<T: Iterator<Item = hal::BufferTextureCopy>>(
        &mut self,
        from: &Buffer,
        to: &Texture,
        regions: T,
    ) {
        regions.for_each(|region| self.copy_texels((from, to), region, |ends| ends));
    }

    unsafe fn copy_texture_to_buffer<T: Iterator<Item = hal::BufferTextureCopy>>(
        &mut self,
        from: &Texture,
        _: wgt::TextureUses,
        to: &Buffer,
        regions: T,
    ) {
        regions.for_each(|region| {
            self.copy_texels((to, from), region, |[buffer, texture]| [texture, buffer])
        });
    }

    unsafe fn copy_texture_to_texture<T: Iterator<Item = hal::TextureCopy>>(
        &mut self,
        from: &Texture,
        _: wgt::TextureUses,
        to: &Texture,
        regions: T,
    ) {
        for hal::TextureCopy { src_base, dst_base, size } in regions {
            let planes = from.regions(&src_base, size).zip(to.regions(&dst_base, size));
            self.commands.extend(planes.map(|((from, size), (to, _))| Command::Copy {
                from,
                to,
                size,
            }));
        }
    }

    unsafe fn begin_query(&mut self, set: &QuerySet, index: u32) {
        self.commands.push(Command::Clear { span: set.result(index) });
        self.commands.extend(set.counts_invocations.then_some(Command::StartCount));
        self.pass.drawn.push(set.result(index));
    }

    unsafe fn end_query(&mut self, set: &QuerySet, index: u32) {
        self.pass.drawn.retain(|span| *span != set.result(index));
        self.commands.extend(
            set.counts_invocations.then(|| Command::EndCount { to: set.last_number(index) }),
        );
    }

    unsafe fn write_timestamp(&mut self, set: &QuerySet, index: u32) {
        self.commands.push(Command::Timestamp { to: set.result(index) });
    }

    unsafe fn copy_query_results(
        &mut self,
        set: &QuerySet,
        queries: Range<u32>,
        to: &Buffer,
        offset: u64,
        stride: wgt::BufferSize,
    ) {
        self.commands.push(set.resolve(queries, to.rows(offset, [stride.get(), 0])));
    }

    unsafe fn set_bind_group(
        &mut self,
        _: &PipelineLayout,
        number: u32,
        group: &Group,
        offsets: &[u32],
    ) {
        self.pass.groups.insert(number, (group.clone(), offsets.into()));
    }

    unsafe fn set_immediates(&mut self, _: &PipelineLayout, offset: u32, words: &[u32]) {
        let (immediates, bytes) =
            (&mut self.pass.immediates, offset as usize..offset as usize + size_of_val(words));
        immediates.resize(immediates.len().max(bytes.end), 0);
        immediates.splice(bytes, words.iter().flat_map(|word| word.to_le_bytes()));
    }

    unsafe fn begin_compute_pass(&mut self, desc: &hal::ComputePassDescriptor<QuerySet>) {
        self.begin_pass(desc.timestamp_writes.as_ref());
    }

    unsafe fn end_compute_pass(&mut self) {
        self.end_pass();
    }

    unsafe fn set_compute_pipeline(&mut self, pipeline: &ComputePipeline) {
        self.pass.compute = Some((pipeline.loaded.id, pipeline.layout.clone()));
    }

    #[cfg(feature = "v29")]
    dispatches!(dispatch, dispatch_indirect);
    #[cfg(not(feature = "v29"))]
    dispatches!(dispatch_workgroups, dispatch_workgroups_indirect);

    unsafe fn begin_render_pass(
        &mut self,
        desc: &hal::RenderPassDescriptor<QuerySet, View>,
    ) -> DeviceResult<()> {
        self.begin_pass(desc.timestamp_writes.as_ref());
        self.attach(desc);
        Ok(())
    }

    unsafe fn end_render_pass(&mut self) {
        self.end_pass();
    }

    unsafe fn set_render_pipeline(&mut self, pipeline: &RenderPipeline) {
        self.pass.render = pipeline.clone();
    }

    draws! {
        fn draw(u32, u32, u32, u32);
        fn draw_indexed(u32, u32, i32, u32, u32);
        fn draw_indirect(&Buffer, u64, u32);
        fn draw_indexed_indirect(&Buffer, u64, u32);
        fn draw_indirect_count(&Buffer, u64, &Buffer, u64, u32);
        fn draw_indexed_indirect_count(&Buffer, u64, &Buffer, u64, u32);
        fn draw_mesh_tasks(u32, u32, u32);
        fn draw_mesh_tasks_indirect(&Buffer, u64, u32);
        fn draw_mesh_tasks_indirect_count(&Buffer, u64, &Buffer, u64, u32);
    }

    ignored! {
        fn begin_encoding(&mut Self, hal::Label) -> DeviceResult<()> = Ok(());
        fn reset_all<I>(&mut Self, I);
        fn reset_queries(&mut Self, &QuerySet, Range<u32>);
        fn insert_debug_marker(&mut Self, &str);
        fn begin_debug_marker(&mut Self, &str);
        fn end_debug_marker(&mut Self);
        fn set_index_buffer(&mut Self, VertexBinding, wgt::IndexFormat);
        fn set_vertex_buffer(&mut Self, u32, VertexBinding);
        fn set_viewport(&mut Self, &hal::Rect<f32>, Range<f32>);
        fn set_scissor_rect(&mut Self, &hal::Rect<u32>);
        fn set_stencil_reference(&mut Self, u32);
        fn set_blend_constants(&mut Self, &[f32; 4]);

        // The adapter offers no ray tracing, so wgpu-core makes none of these calls.
        fn place_acceleration_structure_barrier(&mut Self, hal::AccelerationStructureBarrier);
        fn read_acceleration_structure_compact_size(&mut Self, &Unused, &Buffer);
        fn copy_acceleration_structure_to_acceleration_structure(&mut Self, &Unused, &Unused, wgt::AccelerationStructureCopy);
        #[cfg(not(feature = "v29"))]
        fn begin_ray_tracing_pass(&mut Self, &hal::RayTracingPassDescriptor);
        #[cfg(not(feature = "v29"))]
        fn end_ray_tracing_pass(&mut Self);
        #[cfg(not(feature = "v29"))]
        fn set_ray_tracing_pipeline(&mut Self, &Unused);
        #[cfg(not(feature = "v29"))]
        fn trace_rays(&mut Self, [u32; 3], RayData, RayData, RayData);
        #[cfg(feature = "v31")]
        fn trace_rays_indirect(&mut Self, &Buffer, u64, RayData, RayData, RayData);
    }

    unsafe fn transition_buffers<'a, T: Iterator<Item = hal::BufferBarrier<'a, Buffer>>>(
        &mut self,
        _: T,
    ) {
    }

    unsafe fn transition_textures<'a, T: Iterator<Item = hal::TextureBarrier<'a, Texture>>>(
        &mut self,
        _: T,
    ) {
    }

    unsafe fn build_acceleration_structures<'a, T>(&mut self, _: u32, _: T)
    where
        Api: 'a,
        T: IntoIterator<Item = hal::BuildAccelerationStructureDescriptor<'a, Buffer, Unused>>,
    {
    }

    unsafe fn set_acceleration_structure_dependencies(_: &[&CommandBuffer], _: &[&Unused]) {}
}
