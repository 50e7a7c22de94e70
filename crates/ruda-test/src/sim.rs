//! The simulated GPU: profiles, settings and findings.
//!
//! It is the default device, so most tests need nothing from here. A launch with a fault makes
//! every read of the buffers that it stores to fail, with the findings as the message.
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
pub use runtime::sim::{
    Access, Activity, Compilation, CompileResult, Finding, FindingKind, Profile, ProfileError,
    Settings, SimDevice, SimRuntime, Target, UnknownFindingKind, activity, findings,
};

#[doc(hidden)]
pub use runtime::sim::InjectedFault;

use crate::{DeviceName, client_for, or_panic};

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
    or_panic("ruda-test", profile.client());
    or_panic("ruda-test", client_for(&DeviceName::Sim(profile.name.clone())))
}

/// The clients of the built-in profiles: `nvidia`, `amd` and `webgpu`.
#[track_caller]
pub fn clients() -> Vec<Client> {
    Profile::builtin().iter().map(client).collect()
}
