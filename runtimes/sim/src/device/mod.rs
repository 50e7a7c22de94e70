//! The simulator as a CubeCL runtime: one device, with one thread, for each profile.

mod allocation;
mod failure;
mod inspect;
mod launch;
mod pitch;
mod scopes;
mod server;
mod targets;

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use cubecl::client::Client;
use cubecl::ir::{DeviceIdentity, TargetProperties};
use cubecl::zspace::{Shape, Strides};
use cubecl_common::device::{Device, DeviceId, ServiceId};
use cubecl_runtime::runtime::Runtime;

pub use self::inspect::{TensorMemory, describe_tensor, findings, unwritten};
pub(crate) use self::scopes::{flush_all, set_scoped};
pub use self::server::SimServer;
use crate::{Profile, ProfileError};

/// Keeps our devices' threads apart from those of CubeCL's runtimes, whose types are small numbers.
const TYPE_ID: u16 = 0x5100;

fn registry() -> MutexGuard<'static, Vec<Arc<Profile>>> {
    static REGISTRY: LazyLock<Mutex<Vec<Arc<Profile>>>> =
        LazyLock::new(|| Mutex::new(Profile::builtin().iter().map(entry).collect()));
    crate::lock(&REGISTRY)
}

fn entry(profile: &Profile) -> Arc<Profile> {
    let (mut profile, name) = (profile.clone(), format!("sim:{}", profile.name));
    profile.properties.identity =
        DeviceIdentity { fingerprint: name.clone(), name, physical: None };
    Arc::new(profile)
}

pub(crate) fn profiles() -> Vec<Arc<Profile>> {
    registry().clone()
}

pub(crate) fn profile_of(client: &Client) -> Option<Arc<Profile>> {
    let service = client.service_id();
    (service == ServiceId::of::<SimServer>(service.device)).then(|| profile_at(service.device))
}

fn profile_at(device: DeviceId) -> Arc<Profile> {
    registry()[usize::from(device.index_id)].clone()
}

pub(crate) fn open(profile: &Profile) -> Result<Client, ProfileError> {
    let (wanted, mut entries) = (entry(profile), registry());
    let index = match entries.iter().position(|entry| entry.name == profile.name) {
        Some(index) if entries[index] != wanted => {
            return Err(ProfileError::NameTaken(profile.name.clone()));
        }
        Some(index) => index,
        None => {
            entries.push(wanted);
            entries.len() - 1
        }
    };
    drop(entries);
    let too_many = |_| ProfileError::Invalid {
        name: profile.name.clone(),
        reason: "a process holds at most 65,536 profiles",
    };
    Ok(SimRuntime::client(&SimDevice(index.try_into().map_err(too_many)?)))
}

/// The simulator, for code that is generic over CubeCL's `Runtime`.
#[derive(Debug, Clone)]
pub struct SimRuntime;

/// A simulated device. The default is `sim:nvidia`.
#[derive(Debug, Clone, Default)]
pub struct SimDevice(u16);

impl Device for SimDevice {
    fn from_id(id: DeviceId) -> Self {
        Self(id.index_id)
    }

    fn to_id(&self) -> DeviceId {
        DeviceId::new(TYPE_ID, self.0)
    }
}

impl Runtime for SimRuntime {
    type Server = SimServer;
    type Device = SimDevice;

    fn client(device: &SimDevice) -> Client {
        scopes::start(device.to_id());
        Client::load::<SimServer>(device.to_id())
    }

    fn can_read_tensor(_: &Shape, _: &Strides) -> bool {
        true
    }

    fn target_properties() -> TargetProperties {
        TargetProperties::default()
    }

    fn enumerate_devices(_: u16) -> Vec<DeviceId> {
        (0..registry().len()).map(|index| SimDevice(index as u16).to_id()).collect()
    }
}
