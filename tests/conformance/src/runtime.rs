//! The runtime that the suites are generic over: the simulator, with a note of what each test did.

use std::cell::OnceCell;
use std::io::Write;
use std::sync::{Arc, LazyLock};

use cubecl::client::Client;
use cubecl::device::DeviceId;
use cubecl::ir::TargetProperties;
use cubecl::zspace::{Shape, Strides};
use cubecl_runtime::runtime::Runtime;
use ruda_test_cubecl_host::{self as host, Profile, SimDevice, SimRuntime, SimServer};
use ruda_test_sim::{Hook, Installed, Ready, Rules};

/// Names the profile under test, or an architecture as whose PTX each launch of `nvidia` runs too.
pub const PROFILE: &str = "CONFORMANCE_PROFILE";
/// A comma-separated list of the findings to allow.
pub const ALLOW: &str = "CONFORMANCE_ALLOW";
/// Overrides the units in a plane.
pub const PLANE_SIZE: &str = "CONFORMANCE_PLANE_SIZE";
/// If it is set, each launch runs as the architecture's PTX alone.
pub const PTX_ALONE: &str = "CONFORMANCE_PTX_ALONE";
/// Starts the line on stderr that gives a test's name, and the launches so far.
pub const ACTIVITY: &str = "activity:";

fn profile() -> Profile {
    let name = std::env::var(PROFILE).unwrap_or("nvidia".into());
    let mut profile = match name.parse() {
        Ok(target) => host::compare_with_ptx(target),
        Err(_) => Profile::named(&name).unwrap(),
    };
    // Each launch also runs as the WGSL that CubeCL generates, through the other front end.
    if profile.name == "webgpu" {
        profile = host::compare_with_wgsl();
    }
    if let Ok(size) = std::env::var(PLANE_SIZE) {
        (profile.name, profile.plane_size) = ("resized".into(), size.parse().unwrap());
    }
    profile
}

/// Counts the launches that ran, on whichever thread they were made.
struct Launches(u64);

impl Hook for Launches {
    fn ran(&mut self, _: &Ready, _: &ruda_test_sim::engine::Outcome) {
        self.0 += 1;
    }
}

static LAUNCHES: LazyLock<Installed<Launches>> = LazyLock::new(|| {
    let (launches, mut rules) = (Installed::new(Launches(0)), Rules::default());
    let allowed = std::env::var(ALLOW).unwrap_or_default();
    rules.options.allow = allowed.split_terminator(',').map(|code| code.parse().unwrap()).collect();
    let rules = Arc::new(rules);
    #[cfg(feature = "cuda")]
    runtime::link_compilers();
    host::change_process_context(|context| {
        context.rules = rules.clone();
        context.target = std::env::var(PTX_ALONE).ok().map(|target| target.parse().unwrap());
        context.install(&launches);
    });
    launches
});

/// Reports when its test's thread ends.
struct Witness(String);

impl Drop for Witness {
    fn drop(&mut self) {
        // A test that reads nothing back leaves its launch in the queue.
        host::open(&profile()).unwrap().flush().unwrap();
        let line = format!("{ACTIVITY} {} {}\n", self.0, LAUNCHES.inspect(|it| it.0));
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
}

#[derive(Debug, Clone)]
pub struct TestRuntime;

impl Runtime for TestRuntime {
    type Server = SimServer;
    type Device = SimDevice;

    fn client(_: &SimDevice) -> Client {
        thread_local!(static WITNESS: OnceCell<Witness> = const { OnceCell::new() });
        if let Some(test) = std::thread::current().name() {
            WITNESS.with(|witness| _ = witness.get_or_init(|| Witness(test.into())));
        }
        LazyLock::force(&LAUNCHES);
        host::open(&profile()).unwrap()
    }

    fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
        SimRuntime::can_read_tensor(shape, strides)
    }

    fn target_properties() -> TargetProperties {
        SimRuntime::target_properties()
    }

    /// One device, so the tests of several return early.
    fn enumerate_devices(type_id: u16) -> Vec<DeviceId> {
        SimRuntime::enumerate_devices(type_id)[..1].to_vec()
    }
}
