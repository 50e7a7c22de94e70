//! The devices that have been opened, and what they are called.

use cubecl::client::Client;
use parking_lot::{Mutex, MutexGuard};
use ruda_test_config::DeviceName;
use ruda_test_cubecl_host::is_simulated;

pub(crate) fn opened() -> MutexGuard<'static, Vec<(DeviceName, Client)>> {
    // CubeCL keeps a device until the process ends, and its client does not know the name that opened it.
    static OPENED: Mutex<Vec<(DeviceName, Client)>> = Mutex::new(Vec::new());
    OPENED.lock()
}

fn backend(client: &Client) -> String {
    client.name().chars().take_while(char::is_ascii_alphanumeric).collect()
}

/// The name that opens a client's device, or that of its runtime if it was opened elsewhere.
pub(crate) fn name_of(client: &Client) -> String {
    let opened = opened();
    let known = opened.iter().find(|(_, known)| known.service_id() == client.service_id());
    known.map_or_else(|| backend(client), |(name, _)| name.to_string())
}

/// What records and histories call a device. Two cards of one model are one, whatever their indices.
pub(crate) fn label(client: &Client) -> String {
    let adapter = client.properties().identity.name.trim();
    match is_simulated(client) {
        true => adapter.into(),
        false => format!("{} ({adapter})", backend(client)),
    }
}
