//! The simulated GPU: profiles, settings and findings.
//!
//! It is the default device, so most tests need nothing from here. A launch with a fault makes
//! every read of the buffers that it stores to fail, with the findings as the message. If nothing
//! reads those, the next `client.sync()` fails instead, or else the test ends with a line on stderr.
//!
//! ```
//! use cubecl::prelude::*;
//! use ruda_test::sim::{self, FindingKind, Profile};
//! use ruda_test::TestInput;
//!
//! #[cube(launch)]
//! fn clear(y: &mut Tensor<f32>) {
//!     y[ABSOLUTE_POS] = 0.0;
//! }
//!
//! # fn main() {
//! let client = sim::client(&Profile::amd());
//! let y = TestInput::builder(client.clone(), [4]).name("y").output().generate_test_tensor();
//! clear::launch(&client, CubeCount::new_single(), CubeDim::new_1d(16), y.arg());
//!
//! assert!(y.read().unwrap_err().to_string().contains("write of y[4], which has 4 elements"));
//! assert_eq!(sim::findings(&client, &y.handle.handle)[0].kind, FindingKind::OutOfBounds);
//! # }
//! ```

use cubecl::client::Client;
use cubecl::device::DeviceId;
use cubecl::ir::TargetProperties;
use cubecl::zspace::{Shape, Strides};
use cubecl_runtime::runtime::Runtime;
pub use ruda_test_config::Settings;
use ruda_test_cubecl_host::{self as host, SimRuntime as Bare};
pub use ruda_test_cubecl_host::{Profile, SimDevice, activity, findings};
pub use ruda_test_sim::engine::fault::{FindingKind, UnknownFindingKind};
pub use ruda_test_sim::{
    Access, Activity, Allowance, Compilation, CompileResult, Finding, ProfileError, Target,
};

use crate::or_panic::or_panic;
use crate::{DeviceName, client_for};

/// The client of a simulated GPU, whatever device the features and settings choose.
///
/// ```
/// use ruda_test::sim::{self, Profile};
///
/// let mut small = Profile::nvidia();
/// small.name = "small".into();
/// small.properties.hardware.max_shared_memory_size = 48 << 10;
/// assert_eq!(sim::client(&small).properties().hardware.max_shared_memory_size, 48 << 10);
/// ```
///
/// # Panics
/// If the profile cannot be simulated, or a different one has its name.
#[track_caller]
pub fn client(profile: &Profile) -> Client {
    or_panic("ruda-test", host::open(profile));
    or_panic("ruda-test", client_for(&DeviceName::Sim(profile.name.clone())))
}

/// The clients of the built-in profiles: `nvidia`, `amd` and `webgpu`.
#[track_caller]
pub fn clients() -> Vec<Client> {
    Profile::builtin().iter().map(client).collect()
}

/// The simulator, for code that is generic over CubeCL's `Runtime`. Its clients are those of
/// [`client`], so the [settings](crate::Config) apply to them.
#[derive(Debug, Clone)]
pub struct SimRuntime;

impl Runtime for SimRuntime {
    type Server = host::SimServer;
    type Device = SimDevice;

    fn client(device: &SimDevice) -> Client {
        client(&Profile::of(&Bare::client(device)).expect("it is simulated"))
    }

    fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
        Bare::can_read_tensor(shape, strides)
    }

    fn target_properties() -> TargetProperties {
        Bare::target_properties()
    }

    fn enumerate_devices(type_id: u16) -> Vec<DeviceId> {
        Bare::enumerate_devices(type_id)
    }
}
