//! A finding on a buffer that nobody reads, and the settings that a launch runs under.

use cubecl::future::block_on;
use cubecl::prelude::*;
use cubecl_runtime::runtime::Runtime;
use ruda_test::sim::{FindingKind, SimDevice, SimRuntime};
use ruda_test::{Config, ReadError, TestTensor, capture_launch};

use crate::{nvidia, one, output, units};

#[cube(launch)]
fn fill(y: &mut [f32]) {
    y[ABSOLUTE_POS] = 1.0;
}

/// Launches `count` units on 4 elements.
fn filled(client: &Client, count: u32) -> TestTensor {
    let y = output::<f32>(client, 4);
    fill::launch(client, one(), units(count), y.buffer_arg());
    y
}

fn sync() -> Result<(), ReadError> {
    Ok(block_on(nvidia().sync())?)
}

#[test]
fn sync_gives_a_finding_once_unless_a_read_has() {
    drop(filled(&nvidia(), 4));
    assert_eq!(sync(), Ok(()));

    drop(filled(&nvidia(), 5));
    std::thread::spawn(sync).join().unwrap().expect("no other test sees it");
    assert!(sync().unwrap_err().to_string().starts_with("[out-of-bounds] in `fill`"));
    assert_eq!(sync(), Ok(()));

    assert!(filled(&nvidia(), 5).read().is_err());
    assert_eq!(sync(), Ok(()));
}

#[test]
fn capture_launch_sees_a_finding_in_scratch() {
    let y = filled(&nvidia(), 4);
    let captured =
        |count| capture_launch(&nvidia(), &[&y.handle], || drop(filled(&nvidia(), count)));
    assert_eq!(captured(4).into_result(), Ok(()));
    assert!(matches!(captured(5).into_result(), Err(ReadError::Fault(_))));
}

#[test]
fn the_simulator_s_scope_and_the_config_are_one() {
    let mut lenient = Config::current().sim;
    lenient.allow = vec![FindingKind::OutOfBounds];
    lenient.scope(|| {
        assert_eq!(Config::current().sim, lenient);
        assert!(Config::current().scope(|| filled(&nvidia(), 5).read()).is_ok());
        assert!(Config::default().scope(|| filled(&nvidia(), 5).read()).is_err());
        assert!(filled(&SimRuntime::client(&SimDevice::default()), 5).read().is_ok());
    });
    assert!(Config::current().sim.allow.is_empty());
}
