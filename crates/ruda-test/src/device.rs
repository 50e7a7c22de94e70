//! The device under test.

use std::sync::Once;

use cubecl::client::Client;
use runtime::sim::{Profile, harness};
use runtime::{DeviceError, DeviceName};

use crate::or_panic::or_panic;
use crate::{Config, device_names, lost, running, terminal};

/// The client of the device under test, which any CubeCL launcher takes.
///
/// The device is the one that `RUDA_TEST_DEVICE` names, or else the first enabled of cuda, hip,
/// wgpu, cpu and sim.
///
/// # Panics
/// If that device is missing, saying what to install or enable. No other is used in its place.
#[track_caller]
pub fn client() -> Client {
    let config = Config::current();
    let client = or_panic("ruda-test", client_for(&config.devices()[0]));
    if !config.sim.compile_for.is_empty() {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| unreached_targets(&config, &[&client]).for_each(terminal::announce));
    }
    client
}

/// A line for each architecture to compile for that gets no kernel from these devices.
pub(crate) fn unreached_targets(
    config: &Config,
    clients: &[&Client],
) -> impl Iterator<Item = String> {
    let planes: Vec<u32> = clients
        .iter()
        .filter_map(|client| Profile::of(client))
        .map(|profile| profile.plane_size)
        .collect();
    let unreached =
        config.sim.compile_for.iter().filter(move |target| !planes.contains(&target.plane_size()));
    unreached.map(|target| format!("nothing is compiled for {target} on this device; choose a simulated one with planes of {}", target.plane_size()))
}

/// The client of a device of your choice, to compare two in one test.
///
/// Each device is named once on stderr, with its adapter.
#[track_caller]
pub fn client_for(device: &DeviceName) -> Result<Client, DeviceError> {
    // Loading the settings also gives the simulator its own.
    Config::current();
    let client = open(device).inspect_err(|_| running::open(device.to_string()))?;
    running::uses(&client);
    if harness::is_simulated(&client) {
        harness::note_use(client.service_id().device);
    }
    lost::enter(&client).map_err(|error| DeviceError::Lost(error.to_string()))?;
    Ok(client)
}

fn open(device: &DeviceName) -> Result<Client, DeviceError> {
    let mut opened = device_names::opened();
    if let Some((_, client)) = opened.iter().find(|(name, _)| name == device) {
        return Ok(client.clone());
    }
    let client = runtime::open(device)?;
    let adapter = match device {
        DeviceName::Sim(_) => "a simulated GPU",
        _ => client.properties().identity.name.trim(),
    };
    terminal::announce(format_args!("device {device} ({adapter})"));
    opened.push((device.clone(), client.clone()));
    Ok(client)
}
