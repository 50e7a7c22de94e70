//! A few helpers over wgpu. The tests in `sound` pass on a real driver too, which `.ci/wgpu` checks.
//!
//! ```
//! let gpu = painter::Gpu::new();
//! assert_eq!(gpu.read(&gpu.reverse(true)).unwrap()[0], 63);
//! ```

#[cfg(feature = "v29")]
pub extern crate wgpu29 as wgpu;
#[cfg(feature = "v30")]
pub extern crate wgpu30 as wgpu;
#[cfg(feature = "v31")]
pub extern crate wgpu31 as wgpu;

#[cfg(test)]
mod faulty;
#[cfg(test)]
mod simulated;
#[cfg(test)]
mod sound;

use wgpu::util::DeviceExt;
use wgpu::*;

pub const REVERSE: &str = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<workgroup> tile: array<u32, 64>;
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
    tile[i] = data[i];
    workgroupBarrier();
    data[i] = tile[63 - i];
}";

/// wgpu asks this many bytes of each row of a texture in a buffer.
const ROW: u32 = COPY_BYTES_PER_ROW_ALIGNMENT;

pub struct Gpu {
    pub instance: Instance,
    pub adapter: Adapter,
    pub device: Device,
    pub queue: Queue,
}

impl Gpu {
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        let instance = Instance::default();
        let options = RequestAdapterOptions { force_fallback_adapter: true, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options)).unwrap();
        let wanted = DeviceDescriptor {
            required_features: adapter.features()
                - Features::all_experimental_mask()
                - Features::MAPPABLE_PRIMARY_BUFFERS,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).unwrap();
        Self { instance, adapter, device, queue }
    }

    pub fn buffer(&self, words: impl IntoIterator<Item = u32>) -> Buffer {
        let usage = BufferUsages::STORAGE
            | BufferUsages::UNIFORM
            | BufferUsages::INDIRECT
            | BufferUsages::QUERY_RESOLVE;
        let (words, usage) =
            (Vec::from_iter(words), usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
        self.device.create_buffer_init(&util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(&words),
            usage,
        })
    }

    pub fn texture(
        &self,
        format: TextureFormat,
        [width, height, layers]: [u32; 3],
        levels: u32,
        usage: TextureUsages,
    ) -> Texture {
        self.device.create_texture(&TextureDescriptor {
            usage: usage | TextureUsages::COPY_SRC | TextureUsages::TEXTURE_BINDING,
            ..described(format, Extent3d { width, height, depth_or_array_layers: layers }, levels)
        })
    }

    pub fn module(&self, label: &str, source: ShaderSource) -> ShaderModule {
        self.device.create_shader_module(ShaderModuleDescriptor { label: Some(label), source })
    }

    pub fn pipeline_of(
        &self,
        module: &ShaderModule,
        layout: Option<&PipelineLayout>,
        constants: &[(&str, f64)],
    ) -> ComputePipeline {
        let compilation_options = PipelineCompilationOptions { constants, ..Default::default() };
        self.device.create_compute_pipeline(&ComputePipelineDescriptor {
            label: None,
            layout,
            module,
            entry_point: None,
            compilation_options,
            cache: None,
        })
    }

    pub fn pipeline(&self, label: &str, text: &str) -> ComputePipeline {
        self.pipeline_of(&self.module(label, ShaderSource::Wgsl(text.into())), None, &[])
    }

    pub fn group(&self, layout: &BindGroupLayout, resources: &[BindingResource]) -> BindGroup {
        let entries = (0..)
            .zip(resources)
            .map(|(binding, it)| BindGroupEntry { binding, resource: it.clone() });
        self.device.create_bind_group(&BindGroupDescriptor {
            label: None,
            layout,
            entries: &Vec::from_iter(entries),
        })
    }

    pub fn submit(&self, record: impl FnOnce(&mut CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    /// Runs one workgroup.
    pub fn run(&self, pipeline: &ComputePipeline, resources: &[BindingResource]) {
        self.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &self.group(&pipeline.get_bind_group_layout(0), resources), &[]);
            pass.dispatch_workgroups(1, 1, 1);
        });
    }

    pub fn reverse(&self, has_barrier: bool) -> Buffer {
        let (data, text) = (
            self.buffer(0..64),
            if has_barrier { REVERSE.into() } else { REVERSE.replace("workgroupBarrier();", "") },
        );
        self.run(&self.pipeline("reverse.wgsl", &text), &[data.as_entire_binding()]);
        data
    }

    pub fn staging(&self, size: u64) -> Buffer {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        self.device.create_buffer(&BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    pub fn map(&self, staging: &Buffer) -> Result<Vec<u32>, BufferAsyncError> {
        let (sender, receiver) = std::sync::mpsc::channel();
        staging.map_async(MapMode::Read, .., move |result| sender.send(result).unwrap());
        self.device.poll(PollType::wait_indefinitely()).unwrap();
        receiver.recv().unwrap()?;
        let view = staging.get_mapped_range(..);
        #[cfg(not(feature = "v29"))]
        let view = view.unwrap();
        let words = bytemuck::cast_slice(&view).to_vec();
        drop(view);
        staging.unmap();
        Ok(words)
    }

    pub fn read(&self, buffer: &Buffer) -> Result<Vec<u32>, BufferAsyncError> {
        let staging = self.staging(buffer.size());
        self.submit(|encoder| encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, None));
        self.map(&staging)
    }

    /// One level of a texture whose texels are words.
    pub fn texels(&self, texture: &Texture, mip_level: u32) -> Result<Vec<u32>, BufferAsyncError> {
        let size = texture.size().mip_level_size(mip_level, texture.dimension());
        let staging = self.staging((ROW * size.height * size.depth_or_array_layers).into());
        let layout = TexelCopyBufferLayout {
            offset: 0,
            bytes_per_row: Some(ROW),
            rows_per_image: Some(size.height),
        };
        let from = TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
        self.submit(|encoder| {
            encoder.copy_texture_to_buffer(
                from,
                TexelCopyBufferInfo { buffer: &staging, layout },
                size,
            )
        });
        Ok(self
            .map(&staging)?
            .chunks(ROW as usize / 4)
            .flat_map(|row| &row[..size.width as usize])
            .copied()
            .collect())
    }

    /// A render pass that clears a view, and then does what `record` says.
    pub fn render(&self, view: &TextureView, color: Color, record: impl FnOnce(&mut RenderPass)) {
        let ops = Operations { load: LoadOp::Clear(color), store: StoreOp::Store };
        let color_attachments = &[Some(RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops,
        })];
        self.submit(|encoder| {
            record(&mut encoder.begin_render_pass(&RenderPassDescriptor {
                color_attachments,
                ..Default::default()
            }))
        });
    }
}

fn described(
    format: TextureFormat,
    size: Extent3d,
    mip_level_count: u32,
) -> TextureDescriptor<'static> {
    TextureDescriptor {
        label: None,
        size,
        mip_level_count,
        sample_count: 1,
        dimension: TextureDimension::D2,
        format,
        usage: TextureUsages::empty(),
        view_formats: &[],
        #[cfg(feature = "v31")]
        texture_binding_view_dimension: None,
    }
}
