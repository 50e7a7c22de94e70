//! After an illegal access, CUDA and HIP fail every call. Each test here gets a simulated device of
//! its own that injects the error which CubeCL gives for that, and plays several tests on it.

use std::cell::Cell;
use std::sync::Barrier;

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::check::{CheckError, FailureKind};
use ruda_test::sim::{self, Profile};
use ruda_test::{Check, Config, DeviceName, ReadError, TestInput, client_for, reference};
use ruda_test_cubecl_host::{InjectedFault, inject};

#[cube(launch)]
fn copy(x: &[f32], y: &mut [f32]) {
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
}

fn device(name: &str) -> Client {
    let profile = inject(Profile::nvidia(), name, InjectedFault::IllegalAddress);
    as_test("opener", || sim::client(&profile))
}

fn as_test<T: Send>(name: &str, test: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .name(name.into())
            .spawn_scoped(scope, test)
            .unwrap()
            .join()
            .unwrap()
    })
}

/// Copies 4 elements with this many units, and calls `meanwhile` before it reads them.
fn run(client: &Client, units: u32, meanwhile: impl FnOnce()) -> Result<(), ReadError> {
    let tensor = || TestInput::builder(client.clone(), [4]);
    let [x, y] = [tensor().arange(), tensor().output()].map(TestInput::generate_test_tensor);
    copy::launch(
        client,
        CubeCount::new_single(),
        CubeDim::new_1d(units),
        x.buffer_arg(),
        y.buffer_arg(),
    );
    meanwhile();
    y.read().map(drop)
}

fn check<'a>(client: &Client, launches: &'a Cell<usize>) -> Check<'a> {
    Check::new("copy")
        .dim("n", 1..=50)
        .input("x", ["n"])
        .output("y", ["n"])
        .devices([client.clone()])
        .kernel(move |client, t| {
            // A launcher that takes a tensor on the host is not run again in f64, so this counts cases.
            t.host("x");
            launches.set(launches.get() + 1);
            let units = t.dim("n") + usize::from(t.dim("n") > 20);
            copy::launch(
                client,
                CubeCount::new_single(),
                CubeDim::new_1d(units as u32),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
            )
        })
        .reference(|t| reference::map(&t["x"], |x| x))
}

fn unsaved() -> Config {
    let mut config = Config::default();
    config.check.save = false;
    config
}

#[test]
fn later_tests_name_the_one_that_broke_it() {
    let client = device("first");
    as_test("sound", || run(&client, 4, || ())).unwrap();
    let own = as_test("overruns", || run(&client, 4, || ()).and_then(|()| run(&client, 5, || ())))
        .unwrap_err();
    assert!(matches!(own, ReadError::DeviceLost(_)));
    assert_snapshot!(own, @r"this test broke device sim:first, as an illegal access does (cuEventSynchronize failed with status 700). Run it with RUDA_TEST_DEVICE=sim to find the access.");

    let later = as_test("later", || client_for(&DeviceName::Sim("first".into())).map(drop))
        .unwrap_err()
        .to_string();
    assert_snapshot!(later, @r"not run: test `overruns` broke device sim:first (cuEventSynchronize failed with status 700), which stays lost until the process ends");
    let checked = as_test("checks", || unsaved().scope(|| check(&client, &Cell::new(0)).try_run()));
    assert_eq!(checked, Err(CheckError::DeviceLost(later)));
    run(&sim::client(&Profile::nvidia()), 4, || ()).unwrap();
}

#[test]
fn the_first_to_see_the_error_is_not_blamed_alone() {
    let (client, meet) = (device("second"), Barrier::new(2));
    as_test("sound", || run(&client, 4, || ())).unwrap();
    let seen = std::thread::scope(|scope| {
        scope.spawn(|| {
            as_test("overruns", || {
                meet.wait();
                run(&client, 5, || {
                    sim::activity();
                    meet.wait();
                    meet.wait();
                })
            })
        });
        let seen = as_test("bystander", || {
            run(&client, 4, || ()).and_then(|()| {
                run(&client, 4, || {
                    meet.wait();
                    meet.wait();
                })
            })
        });
        meet.wait();
        seen
    });
    assert_snapshot!(seen.unwrap_err(), @r"not run to its end: one of the tests `bystander`, `overruns` broke device sim:second (cuEventSynchronize failed with status 700). To tell which, use `--test-threads=1` or `cargo nextest`.");
}

#[test]
fn shrinking_stops_with_the_case_that_it_has() {
    let (client, launches) = (device("third"), Cell::new(0));
    let Err(CheckError::Failed(failure)) = unsaved().scope(|| check(&client, &launches).try_run())
    else {
        panic!("it did not fail")
    };
    assert_eq!((failure.kind, failure.dims[0].1), (FailureKind::DeviceLost, 22));
    assert!(
        failure.to_string().contains(&format!("found as case {}, and not shrunk", launches.get())),
        "{failure}"
    );
}
