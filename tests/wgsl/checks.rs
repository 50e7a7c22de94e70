//! What a default check of a shader tries: packed rows, and every size of subgroup.

use cubecl::prelude::*;
use ruda_test::check::{CheckError, Summary};
use ruda_test::reference::{self, RealTensor};
use ruda_test::sim::{self, Profile};
use ruda_test::{Check, Config, Layouts, Need, SourceKernel, dtype};

use super::{devices, simulator};

fn sweep(check: Check, replay: Option<String>) -> Result<Summary, CheckError> {
    let mut config = Config::default();
    (config.check.save, config.check.replay) = (false, replay);
    config.scope(|| check.cases(48).try_run())
}

#[track_caller]
fn failure(check: Check) -> ruda_test::check::CheckFailure {
    match sweep(check, None) {
        Err(CheckError::Failed(failure)) => *failure,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_shader_gets_packed_rows_unless_the_check_asks_for_others() {
    let source = "@group(0) @binding(0) var<storage> x: array<f32>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) at: vec3u) { y[at.x] = -x[at.x]; }";
    for client in devices() {
        let check = || {
            let check = Check::new("negate").devices([client.clone()]);
            let check = check.dim("rows", 2..=5).dim("cols", 3..=9);
            let check = check.input("x", ["rows", "cols"]).output("y", ["rows", "cols"]);
            check.reference(|t| reference::map(&t["x"], |x| -x)).kernel(|client, t| {
                let cubes = CubeCount::new_1d((t.dim("rows") * t.dim("cols")) as u32);
                SourceKernel::wgsl(source, "main")
                    .tensor(&t["x"])
                    .tensor(&t["y"])
                    .launch(client, cubes)
            })
        };
        assert!(sweep(check(), None).unwrap().ran > 30);
        assert!(failure(check().layouts(Layouts::Pitched)).case.contains("pitched"));
    }
}

/// Each of 128 invocations gives 1 if this holds of its subgroup's `size`.
fn shader(holds: &str) -> Check<'static> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(128) fn main(@builtin(local_invocation_index) i: u32) {{
            let size = subgroupAdd(1u);
            y[i] = u32({holds});
        }}"
    );
    ones().devices([simulator()]).requires(Need::wgsl()).kernel(move |client, t| {
        SourceKernel::wgsl(&source, "main").tensor(&t["y"]).launch(client, CubeCount::new_single())
    })
}

fn ones() -> Check<'static> {
    let check = Check::new("planes").dtypes([dtype::U32]).output("y", ["128"]);
    check.reference(|_| RealTensor::from_fn([128], |_| 1.0.into()))
}

#[test]
fn a_shader_that_uses_subgroups_is_tried_with_each_size() {
    assert_eq!(sweep(shader("size > 0"), None).unwrap().plane_sizes, [4, 8, 16, 32, 64, 128]);
    for size in [4, 16, 128] {
        let holds = format!("size != {size}");
        let found = failure(shader(&holds));
        assert!(found.case.starts_with(&format!("v1 device=sim:webgpu/{size} ")), "{found}");
        assert!(found.to_string().contains("it passes with subgroups of 8"), "{found}");
        let replayed = sweep(shader(&holds), Some(format!("planes {}", found.case)));
        assert!(matches!(replayed, Err(CheckError::Failed(_))));
    }
}

#[test]
fn a_failure_at_the_first_size_names_one_that_passes() {
    assert!(failure(shader("size == 32")).to_string().contains("it passes with subgroups of 32"));
    assert!(!failure(shader("size == 0")).to_string().contains("it passes with subgroups"));
}

#[test]
fn one_line_narrows_the_sizes() {
    let narrowed = sweep(shader("size >= 32").plane_sizes(32..=64), None).unwrap();
    assert_eq!(narrowed.plane_sizes, [32, 64]);
    assert!(failure(shader("size == 32").plane_sizes(32..)).case.contains("sim:webgpu/64"));
}

#[test]
fn a_profile_with_one_size_keeps_to_it() {
    let mut profile = Profile::webgpu();
    (profile.name, profile.plane_size) = ("only-16".into(), 16);
    let hardware = &mut profile.properties.hardware;
    (hardware.plane_size_min, hardware.plane_size_max) = (16, 16);
    sweep(shader("size == 16").devices([sim::client(&profile)]), None).unwrap();
}

#[cube(launch)]
fn is_other_than(y: &mut [u32], size: u32) {
    y[ABSOLUTE_POS] = u32::cast_from(plane_sum(1u32) != size && PLANE_DIM != size);
}

#[test]
fn a_cubecl_kernel_is_tried_with_the_sizes_that_its_device_advertises() {
    let check = |size| {
        ones().devices(sim::clients()).kernel(move |client, t| {
            let (cubes, units) = (CubeCount::new_single(), CubeDim::new_1d(128));
            is_other_than::launch(client, cubes, units, t.buffer_arg("y"), size)
        })
    };
    assert_eq!(sweep(check(4), None).unwrap().plane_sizes, [8, 16, 32]);
    assert!(failure(check(16)).case.contains("sim:webgpu/16"));
    let narrowed = sweep(check(64).plane_sizes([32]), None).unwrap();
    assert_eq!(narrowed.devices, ["sim:nvidia", "sim:webgpu"]);
    let wide = sweep(check(32).plane_sizes([64]), None).unwrap();
    assert_eq!((wide.devices, wide.missed), (vec!["sim:amd".to_owned()], Vec::new()));
}
