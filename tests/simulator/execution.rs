//! Parts of execution that CubeCL's conformance suites leave out.

use cubecl::prelude::*;
use half::f16;
use ruda_test::sim::{self, Profile};

use crate::{input, nvidia, one, output, units, values};

#[cube(launch)]
fn count_the_plane(y: &mut [u32]) {
    y[0] = plane_sum(1u32);
}

#[test]
fn each_profile_has_its_own_planes_and_rows() {
    let mut narrow = Profile::webgpu();
    (narrow.name, narrow.plane_size) = ("narrow".into(), 16);
    let cases = [
        (Profile::nvidia(), 32, 32),
        (Profile::amd(), 64, 32),
        (Profile::webgpu(), 8, 17),
        (narrow, 16, 17),
    ];
    for (profile, plane, pitch) in cases {
        let client = sim::client(&profile);
        let y = output::<u32>(&client, 1);
        count_the_plane::launch(&client, one(), units(128), y.buffer_arg());
        assert_eq!(values::<u32>(&y), [plane]);
        assert_eq!(client.empty_tensor([3, 17].into(), 4).strides[..], [pitch, 1]);
    }
}

#[cube(launch)]
fn running_sum(x: &[f16], y: &mut [f16]) {
    y[0] = x[0] + x[1] + x[2];
}

#[test]
fn each_step_rounds_to_the_type() {
    let (x, y) =
        (input(&nvidia(), &[2048.0, 1.0, 1.0].map(f16::from_f32)), output::<f16>(&nvidia(), 1));
    running_sum::launch(&nvidia(), one(), units(1), x.buffer_arg(), y.buffer_arg());
    assert_eq!(values::<f32>(&y), [2048.0]);
}

#[cube(launch)]
fn greet(y: &mut [u32]) {
    debug_print!("unit %u has %.1f\n", UNIT_POS, f32::cast_from(UNIT_POS) / 2.0);
    y[ABSOLUTE_POS] = 0;
}

#[test]
#[ignore = "run by `debug_print_reaches_stdout`, which reads its output"]
fn printing() {
    let y = output::<u32>(&nvidia(), 2);
    greet::launch(&nvidia(), one(), units(2), y.buffer_arg());
    assert_eq!(values::<u32>(&y), [0, 0]);
}

#[test]
fn debug_print_reaches_stdout() {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let stdout =
        child.args(["--ignored", "--exact", "execution::printing"]).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&stdout).contains("unit 0 has 0.0\nunit 1 has 0.5\n"));
}
