//! The instance, which has one adapter, and surfaces, which show nothing.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use raw_window_handle::{RawDisplayHandle, RawWindowHandle};
use ruda_test_texels::Shape;
use ruda_test_wire::{self as wire, Reply, Request};

use super::adapter::Adapter;
use super::device::Device;
use super::link::Link;
use super::queue::Fence;
use super::texture::Texture;
use super::{Api, hal, wgt};

/// A program's options for an instance, with what the stand-in needs of wgpu-core.
pub fn adjusted(mut options: wgt::InstanceDescriptor) -> wgt::InstanceDescriptor {
    use wgt::InstanceFlags as Flags;
    // Only under `DEBUG` does a shader's text reach a backend.
    options.flags.insert(Flags::DEBUG);
    // The last two would dispatch shaders of wgpu's own. The simulator holds an indirect count to its limit itself.
    options.flags.remove(
        Flags::DISCARD_HAL_LABELS
            | Flags::VALIDATION_INDIRECT_CALL
            | Flags::AUTOMATIC_TIMESTAMP_NORMALIZATION,
    );
    // A program that asks only for wgpu's no-op backend wants no GPU. Any other gets this one.
    if !(options.backends - wgt::Backends::NOOP).is_empty() {
        options.backends.insert(<Api as hal::Api>::VARIANT.into());
    }
    options
}

#[derive(Debug)]
pub struct Instance;

/// What the simulator offers. It is the same for every instance of a process, so it is asked once.
fn offer() -> Option<&'static wire::Adapter> {
    static OFFER: OnceLock<Option<wire::Adapter>> = OnceLock::new();
    let ask = || match Link::open().ok()?.ask(&Request::Describe).ok()? {
        Reply::Adapter { adapter } => Some(adapter),
        _ => None,
    };
    OFFER.get_or_init(ask).as_ref()
}

impl hal::Instance for Instance {
    type A = Api;

    unsafe fn init(_: &hal::InstanceDescriptor<'_>) -> Result<Self, hal::InstanceError> {
        ruda_test_process::watch_memory_faults();
        Ok(Self)
    }

    unsafe fn enumerate_adapters(&self, _: Option<&Surface>) -> Vec<hal::ExposedAdapter<Api>> {
        Vec::from_iter(offer().map(Adapter::exposed))
    }

    ignored! {
        fn create_surface(&Self, RawDisplayHandle, RawWindowHandle) -> Result<Surface, hal::InstanceError> = Ok(Surface::default());
    }
}

/// A window's surface. It gives a new texture for each frame, so that a program's loop goes on and its compute is checked.
#[derive(Debug, Default)]
pub struct Surface(Mutex<Option<(Arc<Link>, wgt::TextureFormat, Shape)>>);

impl hal::Surface for Surface {
    type A = Api;

    unsafe fn configure(
        &self,
        device: &Device,
        config: &hal::SurfaceConfiguration,
    ) -> Result<(), hal::SurfaceError> {
        let shape = Shape {
            size: [config.extent.width, config.extent.height, 1],
            levels: 1,
            is_volume: false,
            block: [1; 2],
        };
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((device.link.clone(), config.format, shape));
        Ok(())
    }

    unsafe fn unconfigure(&self, _: &Device) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    unsafe fn acquire_texture(
        &self,
        _: Option<Duration>,
        _: &Fence,
    ) -> Result<hal::AcquiredSurfaceTexture<Api>, hal::SurfaceError> {
        let configured = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (link, format, shape) = configured.ok_or(hal::SurfaceError::Outdated)?;
        Ok(hal::AcquiredSurfaceTexture {
            texture: Texture::new(&link, format, shape),
            suboptimal: false,
        })
    }

    ignored! {
        fn discard_texture(&Self, Texture);
    }
}
