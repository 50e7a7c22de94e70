//! The profiles that have a device, in the order of their indices.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use cubecl_common::device::DeviceId;
use cubecl_core::ir::DeviceIdentity;

use crate::profile::Profile;

pub(super) fn registry() -> MutexGuard<'static, Vec<Arc<Profile>>> {
    static REGISTRY: LazyLock<Mutex<Vec<Arc<Profile>>>> = LazyLock::new(|| {
        Mutex::new(Profile::builtin().iter().chain([&Profile::webgpu_tiled()]).map(entry).collect())
    });
    crate::lock(&REGISTRY)
}

pub(super) fn entry(profile: &Profile) -> Arc<Profile> {
    let (mut profile, name) = (profile.clone(), format!("sim:{}", profile.name));
    profile.properties.identity =
        DeviceIdentity { fingerprint: name.clone(), name, physical: None };
    Arc::new(profile)
}

pub(super) fn profiles() -> Vec<Arc<Profile>> {
    registry().clone()
}

pub(super) fn profile_at(device: DeviceId) -> Arc<Profile> {
    registry()[usize::from(device.index_id)].clone()
}
