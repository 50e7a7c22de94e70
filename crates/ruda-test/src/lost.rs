//! A device that a kernel has broken, and the test that did it.
//!
//! After an illegal access, CUDA and HIP fail every call until the process ends. Launches are not
//! waited for, so the first test to see the error need not be its cause. The suspects are the tests
//! that have used the device and were still running when it last worked.

use std::collections::HashMap;
use std::sync::{LazyLock, Weak};

use cubecl::client::Client;
use cubecl::server::ServerError;
use cubecl_common::device::ServiceId;
use parking_lot::{Mutex, MutexGuard};

use crate::read_error::cause;
use crate::{ReadError, device_names, running};

enum Health {
    /// The tests that use the device, each with a token that is alive as long as that test's thread.
    Sound(Vec<(String, Weak<()>)>),
    Lost {
        cause: String,
        suspects: Vec<String>,
    },
}

fn devices() -> MutexGuard<'static, HashMap<ServiceId, Health>> {
    // All the tests of a process share its devices, and one test must learn what another did to them.
    static DEVICES: LazyLock<Mutex<HashMap<ServiceId, Health>>> = LazyLock::new(Mutex::default);
    DEVICES.lock()
}

/// Notes that the running test uses a device. It is an error if the device is lost.
pub(crate) fn enter(client: &Client) -> Result<(), ReadError> {
    let (mut devices, alive) = (devices(), running::alive());
    match devices.entry(client.service_id()).or_insert(Health::Sound(Vec::new())) {
        Health::Sound(users) => {
            if !users.iter().any(|(_, user)| user.ptr_eq(&alive)) {
                users.push((running::name(), alive));
            }
            Ok(())
        }
        Health::Lost { cause, suspects } => {
            let (cause, suspects) = (cause.clone(), suspects.clone());
            drop(devices);
            Err(explain(client, &cause, &suspects))
        }
    }
}

/// Whether the running test alone can have broken the device.
pub(crate) fn is_culprit(client: &Client) -> bool {
    matches!(devices().get(&client.service_id()), Some(Health::Lost { suspects, .. }) if *suspects == [running::name()])
}

fn explain(client: &Client, cause: &str, suspects: &[String]) -> ReadError {
    let (device, test) = (device_names::name_of(client), running::name());
    let names = suspects.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    if !suspects.contains(&test) {
        running::excuse(client, &format!("the device was broken by {names}"));
    }
    ReadError::DeviceLost(match suspects {
        [only] if *only == test => format!(
            "this test broke device {device}, as an illegal access does ({cause}). Run it with RUDA_TEST_DEVICE=sim to find the access."
        ),
        [_] => format!(
            "not run: test {names} broke device {device} ({cause}), which stays lost until the process ends"
        ),
        _ => format!(
            "not run to its end: one of the tests {names} broke device {device} ({cause}). To tell which, use `--test-threads=1` or `cargo nextest`."
        ),
    })
}

/// Turns the error of a call that waits for the device into ours.
pub(crate) fn watch<T>(client: &Client, result: Result<T, ServerError>) -> Result<T, ReadError> {
    if let (Ok(_), Some(Health::Sound(users))) = (&result, devices().get_mut(&client.service_id()))
    {
        users.retain(|(_, user)| user.strong_count() > 0);
    }
    result.map_err(|error| blame(client, error))
}

/// Turns a device's error into ours.
pub(crate) fn blame(client: &Client, error: ServerError) -> ReadError {
    if error.is_device_poisoned() && enter(client).is_ok() {
        let mut devices = devices();
        if let Some(Health::Sound(users)) = devices.get(&client.service_id()) {
            let suspects = users.iter().map(|(name, _)| name.clone()).collect();
            devices.insert(client.service_id(), Health::Lost { cause: cause(&error), suspects });
        }
    }
    enter(client).err().unwrap_or_else(|| error.into())
}
