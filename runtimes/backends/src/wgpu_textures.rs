//! Launches a shader that has textures on wgpu.
//!
//! CubeCL has no textures, and keeps its wgpu device to itself. So such a shader runs on a second device of the same adapter, and its
//! tensors go there and back through the host.

use std::collections::HashMap;
use std::sync::LazyLock;

use cubecl::bytes::Bytes;
use cubecl::future::block_on;
use cubecl::prelude::{Client, CubeCount};
use cubecl::server::{CopyDescriptor, Handle};
use cubecl::wgpu::wgpu::{self, util::DeviceExt};
use parking_lot::Mutex;
use ruda_test_texels::{AddressMode, Compare, Filter, Sampler, TexelFormat, with_texel_formats};
use ruda_test_wgsl::{Dimension, Shader, TextureBinding};

use crate::source::Argument;
use crate::textures::Fitted;

type Trouble = Box<dyn std::error::Error>;

macro_rules! convert {
    ($($name:ident: $encoding:ident $bits:tt,)*) => {
        fn wgpu_format(format: TexelFormat) -> wgpu::TextureFormat {
            [$(wgpu::TextureFormat::$name),*][format as usize]
        }
    };
}
with_texel_formats!(convert);

#[derive(Clone)]
struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

/// A shader's pipeline on each adapter, by that adapter's name.
#[derive(Default)]
pub(crate) struct Pipelines(HashMap<String, wgpu::ComputePipeline>);

/// All that one launch is given, each in the order of the shader's own lists.
pub(crate) struct Given<'a> {
    pub buffers: &'a [Argument],
    pub textures: &'a [Fitted],
    pub samplers: &'a [Sampler],
    pub cubes: CubeCount,
}

/// The second device of the adapter with this name.
fn open(name: &str) -> Result<Gpu, Trouble> {
    // A device belongs to the process, as CubeCL's do.
    static OPEN: LazyLock<Mutex<HashMap<String, Gpu>>> = LazyLock::new(Mutex::default);
    let mut open = OPEN.lock();
    if !open.contains_key(name) {
        let adapters =
            block_on(wgpu::Instance::default().enumerate_adapters(wgpu::Backends::all()));
        let adapter = adapters
            .iter()
            .find(|it| it.get_info().name == name)
            .ok_or("its adapter is no longer listed")?;
        let unwanted =
            wgpu::Features::all_experimental_mask() | wgpu::Features::MAPPABLE_PRIMARY_BUFFERS;
        let (required_features, required_limits) =
            (adapter.features() - unwanted, adapter.limits());
        let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features,
            required_limits,
            ..Default::default()
        }))?;
        open.insert(name.into(), Gpu { device, queue });
    }
    Ok(open[name].clone())
}

/// Runs the launch to its end. An `Err` says why wgpu would not.
pub(crate) fn launch(
    shader: &Shader,
    pipelines: &mut Pipelines,
    given: Given,
    client: &Client,
) -> Result<(), Trouble> {
    let name = &client.properties().identity.name;
    let gpu = open(name)?;
    let pipeline = match pipelines.0.get(name) {
        Some(known) => known.clone(),
        None => gpu.validated(|| gpu.pipeline(shader))?,
    };
    pipelines.0.insert(name.clone(), pipeline.clone());
    for output in gpu.validated(|| gpu.dispatch(shader, &pipeline, given, client))?? {
        output.staging.map_async(wgpu::MapMode::Read, .., drop);
        gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        let rows = output.staging.get_mapped_range(..)?;
        let bytes = rows.chunks(output.pitch).flat_map(|row| &row[..output.row]);
        client.write(&output.handle, Bytes::from_bytes_vec(bytes.copied().collect()));
    }
    Ok(())
}

/// A copy of what the shader may have written, in rows of `row` bytes that start `pitch` apart.
struct Output {
    handle: Handle,
    staging: wgpu::Buffer,
    row: usize,
    pitch: usize,
}

impl Gpu {
    fn validated<T>(&self, body: impl FnOnce() -> T) -> Result<T, Trouble> {
        let (scope, result) = (self.device.push_error_scope(wgpu::ErrorFilter::Validation), body());
        block_on(scope.pop()).map_or(Ok(result), |error| Err(error.to_string().into()))
    }

    fn pipeline(&self, shader: &Shader) -> wgpu::ComputePipeline {
        let (source, label) =
            (wgpu::ShaderSource::Wgsl(shader.text.as_str().into()), shader.source.file.as_deref());
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: Some(&shader.source.entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &Vec::from_iter(
                    shader.constants.iter().map(|(key, value)| (&**key, *value)),
                ),
                zero_initialize_workgroup_memory: shader.source.zeroes_workgroup_memory,
            },
            cache: None,
        })
    }

    fn output(&self, handle: &Handle, [row, rows]: [usize; 2], alignment: usize) -> Output {
        let (pitch, usage) = (
            row.next_multiple_of(alignment),
            wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        );
        let size = (pitch * rows) as u64;
        let staging = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        Output { handle: handle.clone(), staging, row, pitch }
    }

    fn dispatch(
        &self,
        shader: &Shader,
        pipeline: &wgpu::ComputePipeline,
        given: Given,
        client: &Client,
    ) -> Result<Vec<Output>, Trouble> {
        let [mut work, mut copies] =
            [(); 2].map(|()| self.device.create_command_encoder(&Default::default()));
        let mut pass = work.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        let (mut outputs, mut buffers, mut views) = (Vec::new(), Vec::new(), Vec::new());
        for (binding, argument) in shader.bindings.iter().zip(given.buffers) {
            let mut contents = match argument {
                Argument::Tensor(handle) => client.read_one(handle.clone())?.to_vec(),
                Argument::Bytes(bytes) => bytes.clone(),
            };
            let len = contents.len();
            contents.resize(len.max(binding.least_bytes()).next_multiple_of(4), 0);
            let Some(slot) = binding.slot else {
                pass.set_immediates(0, &contents[..binding.least_bytes().next_multiple_of(4)]);
                continue;
            };
            let usage = wgpu::BufferUsages::STORAGE
                | wgpu::BufferUsages::UNIFORM
                | wgpu::BufferUsages::COPY_SRC;
            let buffer = self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: Some(&binding.name),
                contents: &contents,
                usage,
            });
            if let (Argument::Tensor(handle), true) = (argument, binding.is_written && len > 0) {
                let output = self.output(handle, [len, 1], 4);
                copies.copy_buffer_to_buffer(&buffer, 0, &output.staging, 0, output.pitch as u64);
                outputs.push(output);
            }
            buffers.push((slot, buffer));
        }
        for (binding, fitted) in shader.textures.iter().zip(given.textures) {
            let (texture, view) =
                self.texture(binding, fitted, &client.read_one(fitted.handle.clone())?);
            if binding.is_written {
                let [width, height, slices] =
                    fitted.view.levels[0].size.map(|extent| extent as usize);
                let rows = [width * fitted.view.format.bytes(), height * slices];
                let output =
                    self.output(&fitted.handle, rows, wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: 0,
                    bytes_per_row: Some(output.pitch as u32),
                    rows_per_image: Some(height as u32),
                };
                copies.copy_texture_to_buffer(
                    texture.as_image_copy(),
                    wgpu::TexelCopyBufferInfo { buffer: &output.staging, layout },
                    texture.size(),
                );
                outputs.push(output);
            }
            views.push((binding.slot, view));
        }
        let samplers = Vec::from_iter(
            shader
                .samplers
                .iter()
                .zip(given.samplers)
                .map(|(binding, sampler)| (binding.slot, self.sampler(sampler))),
        );

        let resources = (buffers.iter().map(|(slot, it)| (slot, it.as_entire_binding())))
            .chain(views.iter().map(|(slot, it)| (slot, wgpu::BindingResource::TextureView(it))))
            .chain(samplers.iter().map(|(slot, it)| (slot, wgpu::BindingResource::Sampler(it))));
        let mut groups = HashMap::<u32, Vec<_>>::new();
        for (&(group, binding), resource) in resources {
            groups.entry(group).or_default().push(wgpu::BindGroupEntry { binding, resource });
        }
        for (&number, entries) in &groups {
            let layout = &pipeline.get_bind_group_layout(number);
            pass.set_bind_group(
                number,
                &self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout,
                    entries,
                }),
                &[],
            );
        }
        let [x, y, z] = match given.cubes {
            CubeCount::Static(x, y, z) => [x, y, z],
            CubeCount::Dynamic(count) => {
                let words = CopyDescriptor::new(count, [3].into(), [1].into(), size_of::<u32>());
                bytemuck::pod_read_unaligned(&block_on(client.read_one_tensor_async(words))?)
            }
        };
        pass.dispatch_workgroups(x, y, z);
        drop(pass);
        self.queue.submit([work.finish(), copies.finish()]);
        Ok(outputs)
    }

    fn texture(
        &self,
        binding: &TextureBinding,
        Fitted { view, .. }: &Fitted,
        texels: &[u8],
    ) -> (wgpu::Texture, wgpu::TextureView) {
        use wgpu::{
            TextureDimension as Stored, TextureUsages as Usages, TextureViewDimension as Viewed,
        };
        let (dimension, viewed) = match binding.dimension {
            Dimension::D1 => (Stored::D1, Viewed::D1),
            Dimension::D2 => (Stored::D2, Viewed::D2),
            Dimension::D2Array => (Stored::D2, Viewed::D2Array),
            Dimension::Cube => (Stored::D2, Viewed::Cube),
            Dimension::CubeArray => (Stored::D2, Viewed::CubeArray),
            Dimension::D3 => (Stored::D3, Viewed::D3),
        };
        let usage = match binding.is_storage() {
            true if binding.is_atomic() => {
                Usages::STORAGE_BINDING | Usages::STORAGE_ATOMIC | Usages::COPY_SRC
            }
            true => Usages::STORAGE_BINDING | Usages::COPY_SRC,
            false => Usages::TEXTURE_BINDING,
        };
        let [width, height, depth_or_array_layers] = view.levels[0].size;
        let described = wgpu::TextureDescriptor {
            label: Some(&binding.name),
            size: wgpu::Extent3d { width, height, depth_or_array_layers },
            mip_level_count: view.levels.len() as u32,
            sample_count: 1,
            dimension,
            format: wgpu_format(view.format),
            usage,
            view_formats: &[],
        };
        let texture = self.device.create_texture_with_data(
            &self.queue,
            &described,
            wgpu::util::TextureDataOrder::MipMajor,
            texels,
        );
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(viewed),
            ..Default::default()
        });
        (texture, view)
    }

    fn sampler(&self, sampler: &Sampler) -> wgpu::Sampler {
        use wgpu::{
            AddressMode as Mode, CompareFunction as Function, SamplerBorderColor as Border,
        };
        let modes = sampler.address_modes.map(|mode| match mode {
            AddressMode::ClampToEdge => (Mode::ClampToEdge, None),
            AddressMode::Repeat => (Mode::Repeat, None),
            AddressMode::MirrorRepeat => (Mode::MirrorRepeat, None),
            AddressMode::TransparentBorder => (Mode::ClampToBorder, Some(Border::TransparentBlack)),
            AddressMode::BlackBorder => (Mode::ClampToBorder, Some(Border::OpaqueBlack)),
            AddressMode::WhiteBorder => (Mode::ClampToBorder, Some(Border::OpaqueWhite)),
        });
        let filter = |filter| {
            if filter == Filter::Linear {
                wgpu::FilterMode::Linear
            } else {
                wgpu::FilterMode::Nearest
            }
        };
        self.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: modes[0].0,
            address_mode_v: modes[1].0,
            address_mode_w: modes[2].0,
            border_color: modes.iter().find_map(|mode| mode.1),
            mag_filter: filter(sampler.mag_filter),
            min_filter: filter(sampler.min_filter),
            mipmap_filter: match sampler.mipmap_filter {
                Filter::Linear => wgpu::MipmapFilterMode::Linear,
                Filter::Nearest => wgpu::MipmapFilterMode::Nearest,
            },
            lod_min_clamp: sampler.lod_clamp[0],
            lod_max_clamp: sampler.lod_clamp[1],
            compare: sampler.compare.map(|compare| match compare {
                Compare::Never => Function::Never,
                Compare::Less => Function::Less,
                Compare::Equal => Function::Equal,
                Compare::LessEqual => Function::LessEqual,
                Compare::Greater => Function::Greater,
                Compare::NotEqual => Function::NotEqual,
                Compare::GreaterEqual => Function::GreaterEqual,
                Compare::Always => Function::Always,
            }),
            ..Default::default()
        })
    }
}
