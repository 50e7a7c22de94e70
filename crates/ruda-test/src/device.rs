//! The device under test.

use cubecl::client::Client;
use ruda_test_cubecl_host as host;
use ruda_test_cubecl_host::Profile;
use ruda_test_words::announce;

use crate::or_panic::or_panic;
use crate::{Config, DeviceError, DeviceName, NoticeCode, device_names, lost, running};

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
    let client = or_panic("ruda-test", client_for(&ruda_test_config::devices(&config)[0]));
    for fact in unreached_targets(&config, &[&client]) {
        running::notice(NoticeCode::NotCompiled, "", fact);
    }
    client
}

/// A sentence for each architecture to compile for that gets no kernel from these devices.
pub(crate) fn unreached_targets(config: &Config, clients: &[&Client]) -> Vec<String> {
    let has_planes = |size| {
        clients.iter().any(|client| Profile::of(client).is_some_and(|it| it.plane_size == size))
    };
    let unreached = config.sim.compile_for.iter().filter(|target| !has_planes(target.plane_size()));
    unreached.map(|target| format!("nothing is compiled for {target} on this device; choose a simulated one with planes of {}", target.plane_size())).collect()
}

/// The client of a device of your choice, to compare two in one test.
///
/// Each real device is named once on stderr, with its adapter. The simulated ones share one line.
#[track_caller]
pub fn client_for(device: &DeviceName) -> Result<Client, DeviceError> {
    // Loading the settings also gives the simulator its own.
    let config = Config::current();
    let client = open(device, &config).inspect_err(|_| running::open(device.to_string()))?;
    running::uses(&client);
    if host::is_simulated(&client) {
        host::note_use(client.service_id().device);
    }
    lost::enter(&client).map_err(|error| DeviceError::Lost(error.to_string()))?;
    Ok(client)
}

fn open(device: &DeviceName, config: &Config) -> Result<Client, DeviceError> {
    let mut opened = device_names::opened();
    if let Some((_, client)) = opened.iter().find(|(name, _)| name == device) {
        return Ok(client.clone());
    }
    let client = runtime::open(device)?;
    if !host::is_simulated(&client) {
        announce(format_args!("device {device} ({})", client.properties().identity.name.trim()));
    } else if !opened.iter().any(|(_, other)| host::is_simulated(other)) {
        let mut others = ruda_test_config::devices(config);
        others.retain(|other| other != device && matches!(other, DeviceName::Sim(_)));
        let others = Vec::from_iter(others.iter().map(DeviceName::to_string)).join(", ");
        let swept = if others.is_empty() { others } else { format!("; checks use {others} too") };
        announce(format_args!("device {device} (a simulated GPU{swept})"));
    }
    opened.push((device.clone(), client.clone()));
    Ok(client)
}
