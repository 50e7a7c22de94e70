//! What the adapter offers: a desktop card's features and limits under native wgpu, or a browser's defaults.
//!
//! It leaves out what the simulator could only refuse, such as ray queries, binding arrays and shaders that bypass naga. A program
//! then takes the path that it has for a card without them.

use ruda_test_wire as wire;
use wgt::{Features, TextureFormat, TextureFormatFeatureFlags as FormatFlags, TextureUsages};

use super::device::Device;
use super::instance::Surface;
use super::link::Link;
use super::queue::Queue;
use super::texture::texel_format;
use super::{Api, DeviceResult, hal, wgt};

#[derive(Debug)]
pub struct Adapter(&'static wire::Adapter);

fn features(offer: &wire::Adapter) -> Features {
    let browser = Features::SHADER_F16
        | Features::SUBGROUP
        | Features::IMMEDIATES
        | Features::TIMESTAMP_QUERY
        | Features::FLOAT32_FILTERABLE
        | Features::FLOAT32_BLENDABLE
        | Features::BGRA8UNORM_STORAGE
        | Features::RG11B10UFLOAT_RENDERABLE
        | Features::TEXTURE_COMPRESSION_BC
        | Features::DEPTH32FLOAT_STENCIL8
        | Features::DEPTH_CLIP_CONTROL
        | Features::DUAL_SOURCE_BLENDING
        | Features::INDIRECT_FIRST_INSTANCE;
    #[cfg(feature = "v31")]
    let browser = browser | Features::CORE_FEATURES_AND_LIMITS;
    let native = Features::SHADER_F64
        | Features::SHADER_I16
        | Features::SHADER_INT64
        | Features::SHADER_INT64_ATOMIC_MIN_MAX
        | Features::SHADER_INT64_ATOMIC_ALL_OPS
        | Features::SHADER_FLOAT32_ATOMIC
        | Features::SUBGROUP_BARRIER
        | Features::SUBGROUP_VERTEX
        | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | Features::TIMESTAMP_QUERY_INSIDE_PASSES
        | Features::PIPELINE_STATISTICS_QUERY
        | Features::PIPELINE_CACHE
        | Features::MAPPABLE_PRIMARY_BUFFERS
        | Features::CLEAR_TEXTURE
        | Features::TEXTURE_ATOMIC
        | Features::TEXTURE_FORMAT_16BIT_NORM
        | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        | Features::ADDRESS_MODE_CLAMP_TO_BORDER
        | Features::ADDRESS_MODE_CLAMP_TO_ZERO
        | Features::MULTI_DRAW_INDIRECT_COUNT
        | Features::POLYGON_MODE_LINE
        | Features::POLYGON_MODE_POINT
        | Features::VERTEX_WRITABLE_STORAGE;
    if offer.is_native { browser | native } else { browser }
}

/// For a card, these are what NVIDIA's and AMD's Vulkan drivers both reach.
fn limits(offer: &wire::Adapter) -> wgt::Limits {
    /// Stands for a count of bindings that a card hardly limits.
    const MANY: u32 = 1024;
    let [x, y, z] = offer.workgroup_size;
    let browser = wgt::Limits {
        max_compute_workgroup_size_x: x,
        max_compute_workgroup_size_y: y,
        max_compute_workgroup_size_z: z,
        max_compute_invocations_per_workgroup: offer.invocations,
        max_compute_workgroup_storage_size: offer.workgroup_bytes,
        max_immediate_size: 64,
        ..wgt::Limits::default()
    };
    if !offer.is_native {
        return browser;
    }
    wgt::Limits {
        max_texture_dimension_1d: 16384,
        max_texture_dimension_2d: 16384,
        max_texture_array_layers: 2048,
        max_bind_groups: 8,
        max_dynamic_storage_buffers_per_pipeline_layout: 8,
        max_sampled_textures_per_shader_stage: MANY,
        max_samplers_per_shader_stage: MANY,
        max_storage_buffers_per_shader_stage: MANY,
        max_storage_textures_per_shader_stage: MANY,
        max_uniform_buffers_per_shader_stage: MANY,
        max_storage_buffer_binding_size: (2 << 30) - 4,
        max_buffer_size: 2 << 30,
        max_vertex_buffers: 16,
        max_vertex_attributes: 32,
        max_inter_stage_shader_variables: 28,
        max_color_attachment_bytes_per_sample: 128,
        min_uniform_buffer_offset_alignment: 64,
        min_storage_buffer_offset_alignment: 32,
        max_immediate_size: 256,
        ..browser
    }
}

impl Adapter {
    pub fn exposed(offer: &'static wire::Adapter) -> hal::ExposedAdapter<Api> {
        let info = wgt::AdapterInfo {
            name: format!("ruda-test {}", offer.name),
            vendor: offer.vendor,
            device_type: wgt::DeviceType::DiscreteGpu,
            driver: "ruda-test".into(),
            backend: <Api as hal::Api>::VARIANT,
            subgroup_min_size: offer.subgroup_sizes[0],
            subgroup_max_size: offer.subgroup_sizes[1],
            ..hal::noop::adapter_info()
        };
        let capabilities = hal::Capabilities { limits: limits(offer), ..hal::noop::CAPABILITIES };
        hal::ExposedAdapter { adapter: Self(offer), info, features: features(offer), capabilities }
    }
}

impl hal::Adapter for Adapter {
    type A = Api;

    unsafe fn open(
        &self,
        _: Features,
        _: &wgt::Limits,
        _: &wgt::MemoryHints,
    ) -> DeviceResult<hal::OpenDevice<Api>> {
        let link = Link::open()?;
        Ok(hal::OpenDevice { device: Device { link: link.clone() }, queue: Queue { link } })
    }

    unsafe fn texture_format_capabilities(
        &self,
        format: TextureFormat,
    ) -> hal::TextureFormatCapabilities {
        use hal::TextureFormatCapabilities as Can;
        let promised = format.guaranteed_format_features(features(self.0));
        let (has, is_used) =
            (|flag| promised.flags.contains(flag), |usage| promised.allowed_usages.contains(usage));
        let (is_target, is_depth) =
            (is_used(TextureUsages::RENDER_ATTACHMENT), format.is_depth_stencil_format());
        // A card reads and writes every plain format of colour in a shader.
        let is_plain = texel_format(format).is_some() && format.remove_srgb_suffix() == format;
        let is_storable =
            self.0.is_native && is_plain && !is_depth && format != TextureFormat::Rgb9e5Ufloat;
        let all = [
            (Can::COPY_SRC | Can::COPY_DST | Can::SAMPLED, true),
            (Can::SAMPLED_LINEAR, has(FormatFlags::FILTERABLE)),
            (Can::STORAGE_READ_ONLY, is_storable || has(FormatFlags::STORAGE_READ_ONLY)),
            (Can::STORAGE_WRITE_ONLY, is_storable || has(FormatFlags::STORAGE_WRITE_ONLY)),
            (Can::STORAGE_READ_WRITE, is_storable || has(FormatFlags::STORAGE_READ_WRITE)),
            (Can::STORAGE_ATOMIC, is_used(TextureUsages::STORAGE_ATOMIC)),
            (Can::COLOR_ATTACHMENT, !is_depth && (is_target || is_storable)),
            (Can::COLOR_ATTACHMENT_BLEND, has(FormatFlags::BLENDABLE)),
            (Can::DEPTH_STENCIL_ATTACHMENT, is_depth),
            (
                Can::MULTISAMPLE_X2 | Can::MULTISAMPLE_X8,
                self.0.is_native && has(FormatFlags::MULTISAMPLE_X4),
            ),
            (Can::MULTISAMPLE_X4, has(FormatFlags::MULTISAMPLE_X4)),
            (Can::MULTISAMPLE_RESOLVE, has(FormatFlags::MULTISAMPLE_RESOLVE)),
        ];
        all.into_iter().filter(|&(_, holds)| holds).map(|(can, _)| can).collect()
    }

    unsafe fn surface_capabilities(&self, _: &Surface) -> Option<hal::SurfaceCapabilities> {
        use wgt::TextureUses as Uses;
        let formats = [TextureFormat::Bgra8UnormSrgb, TextureFormat::Bgra8Unorm];
        #[cfg(not(feature = "v29"))]
        let formats = formats.map(|format| wgt::SurfaceFormatCapabilities {
            format,
            color_spaces: wgt::SurfaceColorSpaces::SRGB,
        });
        Some(hal::SurfaceCapabilities {
            formats: formats.into(),
            maximum_frame_latency: 1..=3,
            current_extent: None,
            usage: Uses::COLOR_TARGET
                | Uses::COPY_SRC
                | Uses::COPY_DST
                | Uses::RESOURCE
                | Uses::STORAGE_READ_WRITE,
            present_modes: vec![
                wgt::PresentMode::Fifo,
                wgt::PresentMode::Mailbox,
                wgt::PresentMode::Immediate,
            ],
            composite_alpha_modes: vec![wgt::CompositeAlphaMode::Opaque],
        })
    }

    // Commands run one after another, so no use needs a barrier.
    fn get_ordered_buffer_usages(&self) -> wgt::BufferUses {
        wgt::BufferUses::all()
    }

    fn get_ordered_texture_usages(&self) -> wgt::TextureUses {
        wgt::TextureUses::INCLUSIVE
    }

    ignored! {
        fn get_presentation_timestamp(&Self) -> wgt::PresentationTimestamp = wgt::PresentationTimestamp::INVALID_TIMESTAMP;
    }
}
