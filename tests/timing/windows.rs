//! Times from a device's timestamps. Each test gets a simulated device of its own, which treats its windows as
//! CubeCL's CUDA and HIP runtimes do.

use std::cell::Cell;

use cubecl::prelude::*;
use cubecl::profile::TimingMethod;
use ruda_test::sim::{self, Profile};
use ruda_test::timing::{MeasurementResult, RunStatus, TimeExperiment, Workload};
use ruda_test::{HostData, ReadError, TestInput, TestTensor, assert_equals_approx, capture_launch};
use ruda_test_cubecl_host::{InjectedFault, inject};

fn device(name: &str, fault: InjectedFault) -> Client {
    let mut profile = inject(Profile::nvidia(), name, fault);
    profile.properties.timing_method = TimingMethod::Device;
    sim::client(&profile)
}

#[cube(launch)]
fn fill(y: &mut [f32]) {
    y[ABSOLUTE_POS] = 1.0;
}

/// A launch on one element with this many units is sound, overruns, or is refused.
const SOUND: u32 = 1;
const OVERRUNS: u32 = 2;
const REFUSED: u32 = 1 << 20;

fn launch(client: &Client, y: &TestTensor, units: u32) {
    fill::launch(client, CubeCount::new_single(), CubeDim::new_1d(units), y.buffer_arg())
}

fn output(client: &Client) -> TestTensor {
    TestInput::builder(client.clone(), [1]).output().generate_test_tensor()
}

/// Times launches with as many units as `units` gives for each one's number. The first, number 0, is validated.
fn measure(client: &Client, units: impl Fn(usize) -> u32) -> MeasurementResult {
    let (y, number) = (output(client), Cell::new(0));
    let launch = || launch(client, &y, units(number.replace(number.get() + 1)));
    let validate =
        || Ok(assert_equals_approx(&y.read()?, &HostData::from_vec([1], vec![1.0]), 1e-6));
    let experiment = TimeExperiment::default().warm_ups(0).min_samples(4).max_samples(4);
    experiment.measure(&mut Workload::new("fill", client, launch, validate).cold_cache())
}

#[track_caller]
fn status(mut result: MeasurementResult) -> RunStatus {
    assert!(!result.valid && result.mean().is_none(), "{result}");
    result.activity.pop().unwrap().status
}

#[test]
fn a_launch_that_fails_on_another_thread_costs_no_measurement() {
    let client = device("shared", InjectedFault::SharedWindows);
    let refuse = || {
        let y = output(&client);
        let outcome = capture_launch(&client, &[&y.handle], || launch(&client, &y, REFUSED));
        assert!(matches!(outcome.into_result(), Err(ReadError::Refused(_))));
    };
    let launches = Cell::new(0);
    let result = measure(&client, |number| {
        if [1, 2, 4].contains(&number) {
            std::thread::scope(|scope| scope.spawn(refuse).join().unwrap());
        }
        launches.set(number + 1);
        SOUND
    });
    // One launch is validated, three are spoilt and four are samples.
    assert_eq!((result.expect_valid().samples.len(), launches.get()), (4, 8));
}

#[test]
fn a_workload_whose_own_launches_fail_has_no_time() {
    let client = device("own", InjectedFault::SharedWindows);
    let status = status(measure(&client, |number| if number < 3 { SOUND } else { REFUSED }));
    assert!(matches!(&status, RunStatus::Failed(why) if why.contains("1048576")), "{status:?}");
}

#[test]
fn a_fault_in_the_last_batch_is_no_time() {
    let client = device("faulting", InjectedFault::IllegalAddress);
    measure(&client, |_| SOUND).expect_valid();
    let status = status(measure(&client, |number| if number < 4 { SOUND } else { OVERRUNS }));
    assert!(
        matches!(&status, RunStatus::Failed(why) if why.contains("this test broke device sim:faulting")),
        "{status:?}"
    );
}

#[test]
fn a_window_that_cannot_be_read_back_is_no_time() {
    let client = device("unreadable", InjectedFault::UnreadableWindows);
    assert_eq!(
        status(measure(&client, |_| SOUND)),
        RunStatus::Incomplete("the device measured nothing".into())
    );
}
