//! The types that wgpu-hal asks of a backend.

/// Implements methods that have nothing to do on the simulator. Each has the types of its parameters, and its result if it has one.
macro_rules! ignored {
    ($($(#[$meta:meta])* fn $name:ident $(<$generic:ident>)? ($own:ty $(, $ty:ty)*) $(-> $result:ty = $value:expr)?;)*) => {$(
        $(#[$meta])*
        unsafe fn $name $(<$generic>)? (self: $own $(, _: $ty)*) $(-> $result)? { $($value)? }
    )*};
}

mod adapter;
mod binding;
mod buffer;
mod device;
mod encoder;
mod instance;
mod link;
mod queries;
mod queue;
mod recording;
mod shader;
mod texture;

use std::any::Any;

use wgpu_hal as hal;
use wgpu_types as wgt;

pub use self::instance::adjusted;

type DeviceResult<T> = Result<T, hal::DeviceError>;

/// The backend.
#[derive(Debug, Clone)]
pub struct Api;

/// A resource of which the simulator needs to know nothing.
#[derive(Debug)]
pub struct Unused;

/// Names the type of each resource, and lets wgpu-core hold it as the trait after it.
macro_rules! resources {
    ($($name:ident = $ty:ty $(: $held:ident)?,)*) => {
        impl hal::Api for Api {
            // Programs choose adapters and kernels by their backend, so this is the one that a card would have here.
            const VARIANT: wgt::Backend =
                if cfg!(target_vendor = "apple") { wgt::Backend::Metal } else { wgt::Backend::Vulkan };

            $(type $name = $ty;)*
            type SurfaceTexture = texture::Texture;
            type AccelerationStructure = Unused;
            type PipelineCache = Unused;
            #[cfg(not(feature = "v29"))]
            type RayTracingPipeline = Unused;
        }

        $($(impl hal::$held for $ty {})?)*
        resources!(@any Unused $(, $ty)*);
    };
    (@any $($ty:ty),*) => {$(
        impl hal::DynResource for $ty {
            fn as_any(&self) -> &dyn Any {
                self
            }

            fn as_any_mut(&mut self) -> &mut dyn Any {
                self
            }
        }
    )*};
}

resources! {
    Instance = instance::Instance,
    Surface = instance::Surface,
    Adapter = adapter::Adapter,
    Device = device::Device,
    Queue = queue::Queue,
    CommandEncoder = recording::Recording,
    ComputePipeline = shader::ComputePipeline,
    CommandBuffer = queue::CommandBuffer: DynCommandBuffer,
    Fence = queue::Fence: DynFence,
    Buffer = buffer::Buffer: DynBuffer,
    Texture = texture::Texture: DynTexture,
    TextureView = texture::View: DynTextureView,
    Sampler = binding::Sampler: DynSampler,
    QuerySet = queries::QuerySet: DynQuerySet,
    BindGroupLayout = binding::GroupLayout: DynBindGroupLayout,
    BindGroup = binding::Group: DynBindGroup,
    PipelineLayout = binding::PipelineLayout: DynPipelineLayout,
    ShaderModule = shader::Module: DynShaderModule,
    RenderPipeline = shader::RenderPipeline: DynRenderPipeline,
}

impl hal::DynSurfaceTexture for texture::Texture {}
impl hal::DynAccelerationStructure for Unused {}
impl hal::DynPipelineCache for Unused {}
#[cfg(not(feature = "v29"))]
impl hal::DynRayTracingPipeline for Unused {}
#[cfg(not(feature = "v31"))]
impl hal::DynComputePipeline for shader::ComputePipeline {}

#[cfg(feature = "v31")]
impl hal::ComputePipeline for shader::ComputePipeline {
    fn get_subgroup_size(&self) -> Option<u32> {
        None
    }
}

impl std::borrow::Borrow<dyn hal::DynTexture> for texture::Texture {
    fn borrow(&self) -> &dyn hal::DynTexture {
        self
    }
}
