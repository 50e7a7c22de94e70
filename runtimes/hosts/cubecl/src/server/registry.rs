//! What a server needs to know as it starts.

use std::sync::{Arc, LazyLock};

use cubecl_common::device::DeviceId;
use cubecl_core::ir::DeviceIdentity;
use cubecl_core::prelude::CubeKernel;
use parking_lot::Mutex;
use ruda_test_sim::{CompileResult, Target};

use super::profile::Profile;

/// One of CubeCL's real compilers. It also gives the bytes of shared memory that a launch must ask for. An `Err` names the feature
/// that this build lacks.
pub(super) type Compile = fn(&dyn CubeKernel, Target) -> Result<(CompileResult, usize), String>;

pub(super) struct Registry {
    /// The profiles that have a device, in the order of their indices.
    pub profiles: Vec<Arc<Profile>>,
    pub compile: Option<Compile>,
    pub is_synchronous: bool,
}

/// It is a static because CubeCL makes each server from nothing but a device's number.
pub(super) static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(|| {
    let profiles = Profile::builtin().iter().chain([&Profile::webgpu_tiled()]).map(entry).collect();
    Mutex::new(Registry { profiles, compile: None, is_synchronous: false })
});

/// A profile, as its device advertises it.
pub(super) fn entry(profile: &Profile) -> Arc<Profile> {
    let (mut profile, name) = (profile.clone(), format!("sim:{}", profile.name));
    profile.properties.identity =
        DeviceIdentity { fingerprint: name.clone(), name, physical: None };
    Arc::new(profile)
}

pub(super) fn profile_at(device: DeviceId) -> Arc<Profile> {
    REGISTRY.lock().profiles[usize::from(device.index_id)].clone()
}

/// Gives the devices CubeCL's real compilers, which this crate does not link itself.
pub fn set_compiler(compile: Compile) {
    REGISTRY.lock().compile = Some(compile);
}

/// On the devices that start from now on, each launch runs before its call returns. A queue dies with its process, so a
/// log needs this to be sure of every launch.
pub fn make_synchronous() {
    REGISTRY.lock().is_synchronous = true;
}
