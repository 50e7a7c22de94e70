//! The simulator beside wgpu. They must agree within the accuracy that WGSL states.

mod accuracy;
mod cube;
mod subgroups;
mod textures;
mod vello;
mod wgsl;

use cubecl::client::Client;
use ruda_test::DeviceName;

fn wgpu() -> Client {
    ruda_test::client_for(&DeviceName::Wgpu(None)).unwrap()
}
