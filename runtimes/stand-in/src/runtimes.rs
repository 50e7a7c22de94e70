//! The items of CubeCL's runtime crates that other code names.

use std::sync::LazyLock;

use cubecl_core::client::Client;
use cubecl_core::device::{Device, DeviceId};
use cubecl_core::ir::TargetProperties;
use cubecl_core::zspace::{Shape, Strides};
use cubecl_runtime::runtime::Runtime;
use ruda_test_cubecl_host::{self as host, Profile, SimRuntime};
use ruda_test_process::{Orders, watch_memory_faults};

use crate::settings::Started;

/// Each runtime has one device.
const ONLY_DEVICE: DeviceId = DeviceId { type_id: 0, index_id: 0 };

/// The settings and the log of this process. They are a static because CubeCL makes a runtime from nothing.
static STARTED: LazyLock<Started> = LazyLock::new(|| {
    let started = Started::by(Orders::receive());
    host::make_synchronous();
    host::change_process_context(|context| started.govern(context));
    watch_memory_faults();
    started
});

/// The profile of a runtime, which may have one of its `own`.
fn profile(own: Option<&str>) -> Profile {
    Profile::named(STARTED.profile(own)).unwrap_or_else(|error| panic!("{error}"))
}

macro_rules! stand_in {
    ($module:ident, $runtime:ident, $device:ident, $profile:expr $(, $bindings:ident)?) => {
        #[doc = concat!("Stands in for `cubecl-", stringify!($module), "`.")]
        pub mod $module {
            pub use cubecl_runtime::device::$device;

            use super::*;

            $(
                /// The most buffers of one launch.
                pub const $bindings: u32 = 1024;
            )?

            /// The simulator.
            #[derive(Debug, Clone)]
            pub struct $runtime;

            /// The runtime has one device, which is opened once.
            static CLIENT: LazyLock<Client> =
                LazyLock::new(|| host::open(&profile($profile)).expect("a profile that has a name is valid"));

            /// The simulator's own runtime then knows which device this thread asks about.
            fn client() -> Client {
                SimRuntime::client(&Device::from_id(CLIENT.service_id().device))
            }

            impl Runtime for $runtime {
                type Server = host::SimServer;
                type Device = $device;

                fn client(device: &$device) -> Client {
                    assert!(device.to_id() == ONLY_DEVICE, "`cargo ruda-test` simulates one device, and not {device:?}");
                    client()
                }

                fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
                    client();
                    SimRuntime::can_read_tensor(shape, strides)
                }

                fn target_properties() -> TargetProperties {
                    SimRuntime::target_properties()
                }

                fn enumerate_devices(_: u16) -> Vec<DeviceId> {
                    vec![ONLY_DEVICE]
                }
            }
        }
    };
}

stand_in!(cpu, CpuRuntime, CpuDevice, None);
stand_in!(cuda, CudaRuntime, CudaDevice, Some("nvidia"), CUDA_MAX_BINDINGS);
stand_in!(hip, HipRuntime, AmdDevice, Some("amd"), AMD_MAX_BINDINGS);
