//! The devices of a check.

use cubecl::client::Client;

use crate::check::declaration::{Need, Space};
use crate::{Config, DeviceError, client_for, device_names, running, sim};

#[derive(Clone)]
pub(in crate::check) struct Device {
    pub name: String,
    pub client: Client,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.client.service_id() == other.client.service_id()
    }
}

impl From<Client> for Device {
    fn from(client: Client) -> Self {
        Self { name: device_names::name_of(&client), client }
    }
}

impl Device {
    /// The device itself if it is simulated, and else the profile that is most like it.
    pub fn simulated(&self) -> Self {
        let profile = match self.name.split(':').next() {
            _ if sim::Profile::of(&self.client).is_some() => return self.clone(),
            Some("hip") => sim::Profile::amd(),
            Some("wgpu") => sim::Profile::webgpu(),
            _ => sim::Profile::nvidia(),
        };
        running::muted(|| sim::client(&profile).into())
    }
}

pub(in crate::check) struct Devices {
    /// Those that have all that the check requires.
    pub able: Vec<Device>,
    /// Each of the others, with the feature that it lacks.
    pub unable: Vec<(Device, String)>,
    /// The settings chose them, and not the check.
    pub are_configured: bool,
}

/// The devices that a check has `chosen`, or else those of the settings.
pub(in crate::check) fn clients(
    chosen: Option<&[Client]>,
    config: &Config,
) -> Result<Vec<Client>, DeviceError> {
    let configured = || ruda_test_config::devices(config).iter().map(client_for).collect();
    chosen.map_or_else(configured, |clients| Ok(clients.to_vec()))
}

impl Devices {
    pub fn open(
        chosen: Option<&[Client]>,
        needs: &[Need],
        config: &Config,
    ) -> Result<Self, DeviceError> {
        let mut devices =
            Self { able: Vec::new(), unable: Vec::new(), are_configured: chosen.is_none() };
        for device in clients(chosen, config)?.into_iter().map(Device::from) {
            match needs.iter().find(|need| !(need.is_met)(&device.client)) {
                Some(need) => devices.unable.push((device, need.name.clone())),
                None => devices.able.push(device),
            }
        }
        Ok(devices)
    }

    /// Only a shader gets sizes of plane that its device does not advertise. So such devices are left out, unless they
    /// are all there is.
    pub fn keep_to_advertised_planes(&mut self, space: &Space) {
        let advertises = |device: &Device| space.is_advertised_by(&device.client);
        if let Some(need) = space.need_of_planes().filter(|_| self.able.iter().any(advertises)) {
            let others = self.able.extract_if(.., |device| !advertises(device));
            self.unable.extend(others.map(|device| (device, need.name.clone())));
        }
    }

    /// Each device that lacks something, in words.
    pub fn lacks(&self) -> Vec<String> {
        let lack = |(device, need): &(Device, _)| format!("{}, which lacks {need}", device.name);
        self.unable.iter().map(lack).collect()
    }
}
