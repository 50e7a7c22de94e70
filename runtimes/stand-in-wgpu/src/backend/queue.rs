//! The queue. A submission has run, and is in the log, before its call returns.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Release};

use ruda_test_wire::{Command, Request};

use super::instance::Surface;
use super::link::Link;
use super::texture::Texture;
use super::{Api, DeviceResult, hal};

#[derive(Debug)]
pub struct Queue {
    pub link: Arc<Link>,
}

#[derive(Debug)]
pub struct CommandBuffer(pub Vec<Command>);

/// The value of the last submission that has ended.
#[derive(Debug, Default)]
pub struct Fence(pub AtomicU64);

#[cfg(feature = "v29")]
type Signalled<'a> = &'a mut Fence;
#[cfg(not(feature = "v29"))]
type Signalled<'a> = &'a Fence;

impl hal::Queue for Queue {
    type A = Api;

    unsafe fn submit(
        &self,
        buffers: &[&CommandBuffer],
        _: &[&Texture],
        (fence, value): (Signalled, hal::FenceValue),
    ) -> DeviceResult<()> {
        let commands = Vec::from_iter(buffers.iter().flat_map(|buffer| &buffer.0).cloned());
        if !commands.is_empty() {
            self.link.ask(&Request::Submit { caller: ruda_test_process::caller(), commands })?;
        }
        fence.0.store(value, Release);
        Ok(())
    }

    ignored! {
        fn get_timestamp_period(&Self) -> f32 = 1.0;
        #[cfg(not(feature = "v29"))]
        fn wait_for_idle(&Self) -> DeviceResult<()> = Ok(());
        #[cfg(not(feature = "v31"))]
        fn present(&Self, &Surface, Texture) -> Result<(), hal::SurfaceError> = Ok(());
        #[cfg(feature = "v31")]
        fn present(&Self, &Surface, Texture, &[super::wgt::Rect<u32>]) -> Result<(), hal::SurfaceError> = Ok(());
    }
}
