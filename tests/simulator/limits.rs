//! What a profile refuses, and what the simulator cannot do. None of it ends the process.

use cubecl::prelude::*;
use half::bf16;
use insta::assert_snapshot;
use ruda_test::sim::{self, Profile};
use ruda_test::{ReadError, TestTensor};

use crate::{input, nvidia, one, output, units, values, with};

fn refusal(tensor: &TestTensor) -> String {
    match tensor.read() {
        Err(ReadError::Refused(reason)) => reason,
        other => panic!("not a refusal: {other:?}"),
    }
}

fn fault(tensor: &TestTensor) -> String {
    match tensor.read() {
        Err(ReadError::Fault(reason)) => reason,
        other => panic!("not a fault: {other:?}"),
    }
}

#[cube(launch)]
fn through_shared(y: &mut [f32], #[comptime] len: usize) {
    let mut tile = Shared::<[f32]>::new_slice(len);
    tile[0] = 1.0;
    sync_cube();
    y[0] = tile[0];
}

#[test]
fn a_launch_past_a_limit_names_it_and_one_at_the_limit_runs() {
    let client = sim::client(&Profile::webgpu());
    let launch = |count, dim, len| {
        let y = output::<f32>(&client, 1);
        through_shared::launch(&client, count, dim, y.buffer_arg(), len);
        y
    };
    assert_snapshot!(refusal(&launch(CubeCount::new_1d(65_536), units(1), 1)), @r"`through_shared`: a cube count of [65536, 1, 1] is past sim:webgpu's `max_cube_count` of [65535, 65535, 65535]");
    assert_snapshot!(refusal(&launch(one(), units(257), 1)), @"a cube dim of (257, 1, 1) is past the limit of (256, 256, 64)");
    assert_snapshot!(refusal(&launch(one(), CubeDim::new_2d(32, 16), 1)), @"a cube asks for 512 units, and the limit is 256");
    assert_snapshot!(refusal(&launch(one(), units(1), 4097)), @"a cube asks for 16388 bytes of shared memory, and the limit is 16384");
    assert_snapshot!(refusal(&launch(one(), units(0), 1)), @r"`through_shared`: a cube of [0, 1, 1] has no units");
    assert_eq!(values::<f32>(&launch(CubeCount::new_1d(65_535), units(1), 1)), [1.0]);
    assert_eq!(values::<f32>(&launch(one(), units(256), 4096)), [1.0]);
}

#[cube(launch)]
fn by_way_of<F: Float>(y: &mut [f32]) {
    y[0] = f32::cast_from(F::cast_from(y[0]) * F::new(2.0f32));
}

#[test]
fn a_type_runs_only_where_it_is_advertised() {
    let launch = |profile, kernel: fn(&Client, CubeCount, CubeDim, BufferArg)| {
        let client = sim::client(&profile);
        let y = input(&client, &[1.5f32]);
        kernel(&client, one(), units(1), y.buffer_arg());
        y
    };
    assert_snapshot!(refusal(&launch(Profile::webgpu(), by_way_of::launch::<f64>)), @r"`by_way_of`: sim:webgpu does not support the type f64");
    assert_snapshot!(refusal(&launch(Profile::webgpu(), by_way_of::launch::<bf16>)), @r"`by_way_of`: sim:webgpu does not support the type bf16");
    assert_eq!(values::<f32>(&launch(Profile::amd(), by_way_of::launch::<f64>)), [3.0]);
    assert_eq!(values::<f32>(&launch(Profile::amd(), by_way_of::launch::<bf16>)), [3.0]);
}

#[test]
fn an_allocation_past_the_cap_is_refused_without_being_made() {
    let client = nvidia();
    let error = ReadError::from(client.read_one(client.empty(1 << 50)).unwrap_err());
    assert_snapshot!(error, @"cannot allocate 1125899906842624 bytes: the limit on sim:nvidia is 4294967296 bytes a buffer");
}

#[cube(launch)]
fn huge_local(y: &mut [f32], #[comptime] len: usize) {
    let mut values = Array::<f32>::new(len);
    values[UNIT_POS as usize] = 1.0;
    y[0] = values[UNIT_POS as usize];
}

#[test]
fn huge_arrays_are_refused_without_being_made() {
    let client = nvidia();
    let (local, shared) = (output::<f32>(&client, 1), output::<f32>(&client, 1));
    huge_local::launch(&client, one(), units(1), local.buffer_arg(), 1 << 40);
    through_shared::launch(&client, one(), units(1), shared.buffer_arg(), 1 << 40);
    assert_snapshot!(refusal(&local), @r"`huge_local`: a local array of 1099511627776 f32 is past the limit of 512 KiB a unit");
    assert_snapshot!(refusal(&shared), @"a cube asks for 4398046511104 bytes of shared memory, and the limit is 232448");
}

#[cube(launch)]
fn with_assembly(y: &mut [u32]) {
    let lane: u32;
    gpu_asm!("mov.u32 {lane}, %laneid;", lane = out(_) lane);
    y[0] = lane;
}

#[test]
fn an_operation_that_the_simulator_lacks_is_named_and_is_no_refusal() {
    let y = output::<u32>(&nvidia(), 1);
    with_assembly::launch(&nvidia(), one(), units(1), y.buffer_arg());
    assert_snapshot!(fault(&y), @r"[unsupported] in `with_assembly`: the simulator cannot run inline assembly (`cube.asm`). This is no fault of the kernel; run it on a real device.");
}

#[cube(launch)]
fn panics(y: &mut [f32], #[comptime] size: usize) {
    comptime!(assert!(size.is_power_of_two(), "the size must be a power of two"));
    y[0] = 1.0;
}

#[test]
fn a_panic_in_expansion_is_an_error_and_the_device_goes_on() {
    let (client, y) = (nvidia(), output::<f32>(&nvidia(), 1));
    panics::launch(&client, one(), units(1), y.buffer_arg(), 3);
    assert!(fault(&y).contains("the size must be a power of two"));
    let y = output::<f32>(&client, 1);
    panics::launch(&client, one(), units(1), y.buffer_arg(), 4);
    assert_eq!(values::<f32>(&y), [1.0]);
}

#[test]
fn a_panic_in_the_simulator_is_an_error() {
    use cubecl::server::KernelArguments;

    // A launch by hand that leaves out the buffer's length, which the kernel reads.
    #[cube(launch)]
    fn length(y: &mut [u32]) {
        y[0] = y.len() as u32;
    }
    let (client, y) = (nvidia(), output::<u32>(&nvidia(), 1));
    let settings = KernelSettings::new(units(1).into(), ExecutionMode::Checked, AddressType::U32);
    let mut launcher = KernelLauncher::new(settings.clone());
    let argument = <[u32] as LaunchArg>::register(y.buffer_arg(), &mut launcher);
    let kernel = length::Length::new(
        settings,
        client.properties_shared(),
        client.target_properties_shared(),
        argument,
    );
    client.launch(
        Box::new(kernel),
        one(),
        KernelArguments::new().with_buffer(y.handle.handle.clone().binding()),
    );
    assert!(fault(&y).starts_with("the simulator panicked on `length`"), "{}", fault(&y));
}

#[cube(launch)]
fn endless(y: &mut [u32]) {
    while y[0] != 1 {
        y[1] += 2;
    }
}

#[test]
fn the_default_budget_ends_an_endless_loop() {
    let y = input(&nvidia(), &[0u32, 0]);
    with(|_| {}, || endless::launch(&nvidia(), CubeCount::new_1d(1000), units(1), y.buffer_arg()));
    assert!(fault(&y).contains("RUDA_TEST_SIM_STEP_LIMIT"));
}

#[test]
fn a_profile_that_cannot_be_simulated_says_why() {
    let attempt = |name: &str, plane_size| {
        let mut profile = Profile::nvidia();
        (profile.name, profile.plane_size) = (name.into(), plane_size);
        let payload = std::panic::catch_unwind(move || drop(sim::client(&profile))).unwrap_err();
        *payload.downcast::<String>().unwrap()
    };
    assert_snapshot!(attempt("odd", 24), @r"ruda-test: profile `odd` cannot be simulated: `plane_size` must be a power of two up to 128");
    assert_snapshot!(attempt("amd", 32), @r"ruda-test: another profile is called `amd`; give this one a name of its own");
}

#[cube(launch)]
fn assigns_to_constants(y: &mut [f32]) {
    let (mut i, mut sum) = (0usize, 0.0f32);
    while i < y.len() {
        i += 1;
        sum += 1.0;
    }
    y[0] = sum;
}

#[test]
fn ir_that_no_backend_accepts_is_refused() {
    let y = output::<f32>(&nvidia(), 1);
    assigns_to_constants::launch(&nvidia(), one(), units(1), y.buffer_arg());
    assert!(refusal(&y).contains("assigns to a constant"));
}
