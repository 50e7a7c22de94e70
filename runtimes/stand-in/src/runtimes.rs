//! The items of CubeCL's runtime crates that other code names.

use std::sync::{Arc, LazyLock};

use cubecl_core::client::Client;
use cubecl_core::device::{Device, DeviceId};
use cubecl_core::ir::TargetProperties;
use cubecl_core::zspace::{Shape, Strides};
use cubecl_runtime::runtime::Runtime;
use ruda_test_cubecl_host::{self as host, Profile, SimRuntime};
use ruda_test_sim::Installed;

use crate::crash;
use crate::log::Log;
use crate::orders::{ORDERS_VARIABLE, Orders};

/// Each runtime has one device.
const ONLY_DEVICE: DeviceId = DeviceId { type_id: 0, index_id: 0 };

/// The orders and the log of this process. They are a static because CubeCL makes a runtime from nothing.
static STARTED: LazyLock<(Orders, Installed<Log>)> = LazyLock::new(|| {
    let text = std::env::var(ORDERS_VARIABLE).unwrap_or_else(|_| {
        panic!("this was built by `cargo ruda-test`, and must be run by it, with {ORDERS_VARIABLE} passed on")
    });
    let orders: Orders =
        serde_json::from_str(&text).expect("one `cargo ruda-test` builds and runs");
    let log =
        Log::new(&orders.log).unwrap_or_else(|error| panic!("{}: {error}", orders.log.display()));
    let (log, rules) = (Installed::new(log), Arc::new(orders.rules.clone()));
    host::make_synchronous();
    host::change_process_context(|context| {
        context.rules = rules.clone();
        context.install(&log);
    });
    crash::watch_memory_faults();
    (orders, log)
});

/// The profile of a runtime, which may have one of its `own`.
fn profile(own: Option<&str>) -> Profile {
    let Orders { profile, first_profile, .. } = &STARTED.0;
    let name = profile.as_deref().or(own).unwrap_or(first_profile);
    Profile::named(name).unwrap_or_else(|error| panic!("{error}"))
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
