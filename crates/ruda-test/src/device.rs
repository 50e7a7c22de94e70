//! The device under test.

use std::sync::Mutex;

use cubecl::client::Client;
use runtime::{DeviceError, DeviceName};

use crate::{Config, or_panic, terminal};

static OPENED: Mutex<Vec<(DeviceName, Client)>> = Mutex::new(Vec::new());

/// The name that opens a client's device, or that of its runtime if it was opened elsewhere.
pub(crate) fn name_of(client: &Client) -> String {
    let opened = OPENED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    match opened.iter().find(|(_, known)| known.service_id() == client.service_id()) {
        Some((name, _)) => name.to_string(),
        None => client.name().chars().take_while(char::is_ascii_alphanumeric).collect(),
    }
}

/// The client of the device under test, which any CubeCL launcher takes.
///
/// The device is the one that `RUDA_TEST_DEVICE` names, or else the first enabled of cuda, hip,
/// wgpu, cpu and sim.
///
/// # Panics
/// If that device is missing, saying what to install or enable. No other is used in its place.
#[track_caller]
pub fn client() -> Client {
    or_panic("ruda-test", client_for(&Config::current().device))
}

/// The client of a device of your choice, to compare two in one test.
///
/// Each device is named once on stderr, with its adapter.
#[track_caller]
pub fn client_for(device: &DeviceName) -> Result<Client, DeviceError> {
    // Loading the settings also gives the simulator its own.
    Config::current();
    let mut opened = OPENED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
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
