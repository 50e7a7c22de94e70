//! The simulator as a CubeCL runtime: one device, with one thread, for each profile.

use std::ops::RangeInclusive;
use std::sync::Arc;

use cubecl_common::device::{Device, DeviceId};
use cubecl_core::client::Client;
use cubecl_core::ir::TargetProperties;
use cubecl_core::zspace::{Shape, Strides};
use cubecl_runtime::runtime::Runtime;
use ruda_test_sim::ProfileError;
use ruda_test_sim::engine::language::{Dialect, Nouns};

use super::profile::Profile;
use super::registry::{REGISTRY, entry, profile_at};
use super::service::{SimServer, simulated_device};
use super::{scopes, streams};

/// Keeps our devices' threads apart from those of CubeCL's runtimes, whose types are small numbers.
const TYPE_ID: u16 = 0x5100;

fn profile_of(client: &Client) -> Option<Arc<Profile>> {
    simulated_device(client).map(profile_at)
}

impl Profile {
    /// A built-in profile, or one whose client has been asked for.
    pub fn named(name: &str) -> Result<Self, ProfileError> {
        let all = REGISTRY.lock().profiles.clone();
        let unknown = || ProfileError::Unknown {
            name: name.into(),
            known: all.iter().map(|profile| profile.name.clone()).collect(),
        };
        let found = all.iter().find(|profile| profile.name == name).ok_or_else(unknown)?;
        Ok(Self::clone(found))
    }

    /// The profile of a simulated device, or `None` for a real one.
    pub fn of(client: &Client) -> Option<Self> {
        profile_of(client).map(Arc::unwrap_or_clone)
    }
}

/// The client of this profile's device. Equal profiles share one device.
pub fn open(profile: &Profile) -> Result<Client, ProfileError> {
    profile.gpu()?;
    let (wanted, mut registry) = (entry(profile), REGISTRY.lock());
    let entries = &mut registry.profiles;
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
    drop(registry);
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
        note_use(device.to_id());
        Client::load::<SimServer>(device.to_id())
    }

    /// CubeCL does not say for which device it asks. This answers for the one whose client this
    /// thread took last, or else for the default.
    fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
        let latest = streams::with_own(|stream| stream.latest_device);
        profile_at(latest.unwrap_or(SimDevice::default().to_id())).can_read_tensor(shape, strides)
    }

    fn target_properties() -> TargetProperties {
        TargetProperties::default()
    }

    fn enumerate_devices(_: u16) -> Vec<DeviceId> {
        (0..REGISTRY.lock().profiles.len()).map(|index| SimDevice(index as u16).to_id()).collect()
    }
}

/// Notes that this thread has taken the client of a simulated device.
pub fn note_use(device: DeviceId) {
    streams::with_own(|stream| stream.latest_device = Some(device));
}

/// Whether a client is the simulator's, and takes hand-written WGSL.
pub fn runs_wgsl(client: &Client) -> bool {
    profile_of(client).is_some_and(|profile| profile.runs_wgsl())
}

/// The least and the greatest size that a plane may have on a device, for a kernel in any language that it takes.
pub fn plane_sizes(client: &Client) -> RangeInclusive<u32> {
    let hardware = &client.properties().hardware;
    match profile_of(client).filter(|profile| profile.runs_wgsl()) {
        Some(profile) => profile.gpu().expect("it has been opened").portable_plane_sizes,
        None => hardware.plane_size_min..=hardware.plane_size_max,
    }
}

/// Whether a client is the simulator's.
pub fn is_simulated(client: &Client) -> bool {
    simulated_device(client).is_some()
}

/// Whether a client is the simulator's, and takes PTX.
pub fn runs_ptx(client: &Client) -> bool {
    profile_of(client).is_some_and(|profile| profile.runs_ptx())
}

/// What a kernel in CubeCL calls units, planes and cubes.
pub fn cubecl_nouns() -> Nouns {
    ruda_test_cubecl::Compiler::Cuda.nouns()
}
