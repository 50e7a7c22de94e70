//! What each profile offers, how it lays out its planes, and which of them a check sweeps.

use cubecl::ir::{ElemType, FloatKind, Type};
use cubecl::prelude::*;
use cubecl_runtime::runtime::Runtime;
use insta::assert_snapshot;
use ruda_test::sim::{self, Profile, SimRuntime};
use ruda_test::{Check, Config, reference};

use crate::{nvidia, one, output, sweep, values, webgpu};

#[test]
fn nvidia_has_ue8m0_and_no_vector_atomics() {
    let properties = Profile::nvidia().properties;
    assert!(!properties.type_usage(ElemType::Float(FloatKind::UE8M0)).is_empty());
    let atomic =
        |kind, width| Type::atomic(Type::new(ElemType::Float(kind)).with_vector_size(width));
    assert!(!properties.atomic_type_usage(atomic(FloatKind::F32, 1)).is_empty());
    assert!(properties.atomic_type_usage(atomic(FloatKind::F32, 2)).is_empty());
    assert!(properties.atomic_type_usage(atomic(FloatKind::BF16, 2)).is_empty());
}

#[test]
fn a_card_reads_pitched_rows_and_wgpu_only_packed_ones() {
    let answers = |_: Client| {
        [[3, 1], [4, 1], [1, 2], [0, 1]]
            .map(|strides| SimRuntime::can_read_tensor(&[2, 3].into(), &strides.into()))
    };
    assert_eq!(answers(nvidia()), [true, true, false, false]);
    assert_eq!(answers(webgpu()), [true, false, false, false]);
}

#[cube(launch)]
fn first_of_plane(y: &mut [u32]) {
    y[ABSOLUTE_POS] = plane_min(UNIT_POS);
}

#[test]
fn a_tiled_plane_covers_two_rows_of_a_cube_that_tiles_fill() {
    let firsts = |profile: &str, x, y| {
        let client = sim::client(&Profile::named(profile).unwrap());
        let out = output::<u32>(&client, 16);
        first_of_plane::launch(&client, one(), CubeDim::new_2d(x, y), out.buffer_arg());
        values::<u32>(&out)
    };
    assert_eq!(firsts("webgpu-tiled", 8, 2), [0, 0, 0, 0, 4, 4, 4, 4].repeat(2));
    assert_eq!(firsts("webgpu-tiled", 16, 1), [[0; 8], [8; 8]].concat());
    assert_eq!(firsts("webgpu", 8, 2), [[0; 8], [8; 8]].concat());
}

/// It takes each plane to lie within one row of its cube.
#[cube(launch)]
fn row_maxima(x: &[f32], y: &mut [f32]) {
    let highest = plane_max(x[(UNIT_POS_Y * 8 + UNIT_POS_X % 8) as usize]);
    if UNIT_POS_X == 0 {
        y[UNIT_POS_Y as usize] = highest;
    }
}

#[test]
fn the_settings_choose_the_profiles_and_a_failure_on_one_names_them() {
    let check = || {
        Check::new("row_maxima")
            .input("x", ["2", "8"])
            .output("y", ["2"])
            .layouts(ruda_test::Layouts::Contiguous)
            .kernel(|client, t| {
                let dim = CubeDim::new_2d(client.properties().hardware.plane_size_max, 2);
                row_maxima::launch(client, one(), dim, t.buffer_arg("x"), t.buffer_arg("y"))
            })
            .reference(|t| reference::max(&t["x"], 1))
    };
    let on = |names: &[&str]| {
        sweep(check(), |config| {
            config.sim.profiles = names.iter().map(|&name| name.into()).collect()
        })
    };
    assert_eq!(sweep(check(), |_| {}).unwrap().devices, ["sim:nvidia", "sim:amd", "sim:webgpu"]);
    assert_eq!(on(&["amd"]).unwrap().devices, ["sim:amd"]);
    let error = on(&["nvidia", "webgpu-tiled"]).unwrap_err().to_string();
    assert_snapshot!(error.lines().find(|line| line.contains("only on")).unwrap(), @r"it fails only on sim:webgpu-tiled; if you do not ship there, leave it out of `profiles` under [sim], or RUDA_TEST_SIM_PROFILES");
    assert!(!on(&["webgpu-tiled"]).unwrap_err().to_string().contains("only on"));
    assert!(on(&["nvida"]).unwrap_err().to_string().contains("has no profile `nvida`"));

    let mut config = Config::default();
    (config.device, config.sim.profiles) = ("sim".parse().unwrap(), vec!["amd".into()]);
    assert_eq!(config.scope(ruda_test::client).properties().identity.name, "sim:amd");
}
