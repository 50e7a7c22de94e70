//! The sizes of plane that a check tries.

use std::ops::RangeInclusive;

use cubecl::client::Client;
use ruda_test_cubecl_host as host;
use ruda_test_cubecl_host::Profile;

use super::{Need, Space};

/// Every size that a simulated plane can have.
pub(in crate::check) const PLANE_SIZES: [u32; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

impl Space<'_> {
    pub fn takes_planes_of(&self, size: u32) -> bool {
        self.plane_sizes.as_ref().is_none_or(|sizes| sizes.contains(&size))
    }

    /// Those sizes in a range that the kernel is written for.
    pub fn plane_sizes_within(&self, range: RangeInclusive<u32>) -> impl Iterator<Item = u32> {
        PLANE_SIZES
            .into_iter()
            .filter(move |&size| range.contains(&size) && self.takes_planes_of(size))
    }

    /// The size that each case is tried with first on a simulated device. Nothing has shown yet which language the kernel
    /// is in, so it is the device's own if it can be, and else one that the device advertises if it can be.
    pub fn first_plane_size(&self, client: &Client) -> Option<u32> {
        let own = Profile::of(client)?.plane_size;
        let hardware = &client.properties().hardware;
        let mut ranges = std::iter::once(own..=own)
            .chain([hardware.plane_size_min..=hardware.plane_size_max])
            .chain(std::iter::once_with(|| host::plane_sizes(client)));
        ranges.find_map(|range| self.plane_sizes_within(range).next())
    }

    /// Whether a device advertises a size that the kernel is written for.
    pub fn is_advertised_by(&self, client: &Client) -> bool {
        let hardware = &client.properties().hardware;
        let range = hardware.plane_size_min..=hardware.plane_size_max;
        self.plane_sizes.is_none() || self.plane_sizes_within(range).next().is_some()
    }

    /// What a device must have, if the check names its sizes.
    pub fn need_of_planes(&self) -> Option<Need> {
        let sizes = self.plane_sizes.clone()?;
        let listed = Vec::from_iter(sizes.iter().map(u32::to_string)).join(" or ");
        Some(Need::new(format!("planes of {listed}"), move |client| {
            sizes.iter().any(|size| host::plane_sizes(client).contains(size))
        }))
    }
}
