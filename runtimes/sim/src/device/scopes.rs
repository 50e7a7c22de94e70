//! Tells the devices which settings each thread has in scope.
//!
//! A change goes through a device's queue, in order with the thread's launches. Nothing waits for
//! it, so an idle device is not woken.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use cubecl_common::device::DeviceId;
use cubecl_common::device_handle::DeviceHandle;
use cubecl_environment::stream::StreamId;

use super::server::SimServer;
use crate::settings::{Settings, defaults};

/// No device's thread takes this lock, so it may be held while a queue is full.
#[derive(Default)]
struct Scopes {
    settings: HashMap<StreamId, Arc<Settings>>,
    started: HashMap<DeviceId, DeviceHandle<SimServer>>,
}

fn scopes() -> MutexGuard<'static, Scopes> {
    static SCOPES: LazyLock<Mutex<Scopes>> = LazyLock::new(Mutex::default);
    crate::lock(&SCOPES)
}

pub(super) fn start(device: DeviceId) {
    let Scopes { settings, started } = &mut *scopes();
    started.entry(device).or_insert_with(|| {
        let (handle, settings) = (DeviceHandle::<SimServer>::new(device), settings.clone());
        handle.submit(move |server| server.scoped = settings);
        handle
    });
}

impl Settings {
    /// Runs `launches` with these settings in effect on this thread alone.
    pub fn scope<T>(&self, launches: impl FnOnce() -> T) -> T {
        struct Restore(StreamId, Option<Arc<Settings>>);

        impl Drop for Restore {
            fn drop(&mut self) {
                set_scoped(self.0, self.1.take());
            }
        }

        let stream = StreamId::current();
        let _restore = Restore(stream, set_scoped(stream, Some(Arc::new(self.clone()))));
        launches()
    }
}

/// Makes these the settings of every launch outside a scope.
pub fn set_default_settings(settings: Settings) {
    *defaults() = Arc::new(settings);
}

/// The settings of this thread's next launch.
pub fn current_settings() -> Settings {
    let scoped = scopes().settings.get(&StreamId::current()).cloned();
    Settings::clone(&scoped.unwrap_or_else(|| defaults().clone()))
}

/// Sets or clears a stream's settings, and gives those before.
fn set_scoped(stream: StreamId, settings: Option<Arc<Settings>>) -> Option<Arc<Settings>> {
    let set = move |all: &mut HashMap<_, _>| match &settings {
        Some(settings) => all.insert(stream, settings.clone()),
        None => all.remove(&stream),
    };
    let mut scopes = scopes();
    for device in scopes.started.values() {
        let set = set.clone();
        device.submit(move |server| drop(set(&mut server.scoped)));
    }
    set(&mut scopes.settings)
}

/// Waits until every device has run what was launched on it.
pub fn flush_all() {
    let devices: Vec<_> = scopes().started.values().cloned().collect();
    devices.iter().for_each(|device| {
        device.submit_blocking(|_| ()).expect("a device's thread runs until the process ends")
    });
}
