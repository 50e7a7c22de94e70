//! The simulator as a CubeCL runtime: one device, with one thread, for each profile.

use std::sync::Arc;

use cubecl::client::Client;
use cubecl::ir::TargetProperties;
use cubecl::zspace::{Shape, Strides};
use cubecl_common::device::{Device, DeviceId, ServiceId};
use cubecl_runtime::runtime::Runtime;

use super::registry::{entry, profile_at, registry};
use super::scopes;
use super::server::SimServer;
use crate::profile::{Profile, ProfileError};

/// Keeps our devices' threads apart from those of CubeCL's runtimes, whose types are small numbers.
const TYPE_ID: u16 = 0x5100;

pub(crate) fn profile_of(client: &Client) -> Option<Arc<Profile>> {
    is_simulated(client).then(|| profile_at(client.service_id().device))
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

/// Whether a client is the simulator's.
pub fn is_simulated(client: &Client) -> bool {
    let service = client.service_id();
    service == ServiceId::of::<SimServer>(service.device)
}
