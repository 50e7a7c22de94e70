//! What a shader's bindings can be given, and what is said when they do not fit.

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::sim::{self, Profile};
use ruda_test::{ReadError, SourceKernel, TestInput, dtype};

use super::{devices, error, gives, kernel, run, words};

const SPREAD: &str = "
struct Light { at: vec3u, power: u32 }
struct Scene { count: u32, lights: array<Light, 2> }
@group(2) @binding(5) var<uniform> scene: Scene;
@group(0) @binding(9) var<uniform> bias: u32;
@group(1) @binding(3) var<storage> table: array<u32>;
@group(1) @binding(0) var<storage> unused: array<u32>;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
    y[i] = scene.count * scene.lights[i].power + bias + table[i] + arrayLength(&table);
}";
const SCENE: [u32; 12] = [10, 0, 0, 0, 1, 1, 1, 2, 1, 1, 1, 3];

fn spread() -> SourceKernel {
    kernel(SPREAD).bind_bytes("table", bytemuck::bytes_of(&[1000u32, 2000, 0]))
}

#[test]
fn groups_gaps_and_several_uniforms_are_bound_by_name() {
    let scene = spread().bind_bytes("scene", bytemuck::bytes_of(&SCENE));
    gives(scene.clone().bind_bytes("bias", &100u32.to_le_bytes()), &[1123, 2133]);
    gives(scene.bind_bytes("unused", &[]).scalar(200u32), &[1223, 2233]);
    for client in devices() {
        let kernel = spread().bind("scene", &words(&client, SCENE).handle).scalar(0u32);
        assert_eq!(run(&client, kernel, 1, 2).unwrap(), [1023, 2033]);
    }
}

#[test]
fn tensors_go_in_the_order_of_groups_and_numbers() {
    let source = "
    @group(1) @binding(0) var<storage, read_write> out: array<u32>;
    @group(0) @binding(7) var<storage> low: u32;
    @group(0) @binding(0) var<uniform> base: u32;
    @group(0) @binding(2) var<storage> high: u32;
    @compute @workgroup_size(1) fn other() { out[0] = spare; }
    @group(0) @binding(3) var<storage> spare: u32;
    @compute @workgroup_size(1) fn main() { out[0] = high * base + low; }";
    for client in devices() {
        let [high, low, out] = [4, 2, 0].map(|value| words(&client, [value]));
        let kernel = SourceKernel::wgsl(source, "main").tensor(&high.handle).tensor(&low.handle);
        kernel.tensor(&out.handle).scalar(10u32).launch(&client, CubeCount::new_single()).unwrap();
        assert_eq!(out.read().unwrap().to_vec::<u32>(), [42]);
    }
}

#[test]
fn an_immediate_takes_the_scalars() {
    let source = "
    struct Push { a: u32, b: f32 }
    var<immediate> push: Push;
    @compute @workgroup_size(1) fn main() { y[0] = push.a + u32(push.b); }";
    gives(kernel(source).scalar(40u32).scalar(2.0f32), &[42]);
}

#[test]
fn arguments_that_do_not_fit_are_named() {
    let overridden = "override n: u32; @compute @workgroup_size(1) fn main() { y[0] = n; }";
    let kernels = [
        spread().scalar(1u32),
        spread().bind_bytes("Scene", &[]),
        spread().bind_bytes("table", &[]),
        spread().bind_bytes("scene", &[0; 36]).scalar(1u32),
        kernel(overridden),
        kernel(overridden).override_value("m", 1),
        kernel(overridden).override_value("n", -1),
    ];
    assert_snapshot!(kernels.map(error).join("\n"), @r#"
    `main`: it uses the bindings ["bias", "scene"] beside those that are named, but was given 0 tensors and a struct of scalars
    `main`: the source has no buffer `Scene`, only ["scene", "bias", "table", "unused", "y", "x"]
    `main`: `table` is given twice
    `main`: `scene` takes 48 bytes or more, but was given 36; WGSL puts `count` at 0, `lights` at 16
    `main`: the override `n` has no default, so give it a value with `.override_value(..)`
    `main`: the source has no override `m`, only ["n"]
    `main`: with the overrides [("n", -1.0)]: Source f64 value doesn't fit in destination
    "#);
}

#[test]
fn a_multisampled_texture_is_unsupported_by_name() {
    let source = "@group(1) @binding(0) var image: texture_multisampled_2d<u32>;
@compute @workgroup_size(1) fn main() { y[0] = textureLoad(image, vec2(0), 0).x; }
@compute @workgroup_size(1) fn unused() { }";
    assert_snapshot!(error(kernel(source).file_name("blur.wgsl")), @"[unsupported] in `blur.wgsl:main`: a `SourceKernel` cannot run the multisampled texture `image`, declared at blur.wgsl:1:23. This is no fault of the shader.");
    gives(kernel(&source.replace("textureLoad(image, vec2(0), 0).x", "3")), &[3]);
}

#[test]
fn what_webgpu_lacks_is_refused() {
    let main =
        |size, body: &str| format!("@compute @workgroup_size({size}) fn main() {{ {body} }}");
    let shared = format!("var<workgroup> s: array<u32, 4097>; {}", main(1, "s[0] = 1; y[0] = 1;"));
    let bound = |slot, ty, value| {
        format!("{slot} var<uniform> u: {ty}; {}", main(1, &format!("y[0] = {value};")))
    };
    for (source, why) in [
        (main(257, "y[0] = 1;"), "257"),
        (shared, "16400"),
        (bound("@group(4) @binding(0)", "u32", "u"), "5 groups"),
        (bound("@group(1) @binding(1000)", "u32", "u"), "1001 numbers"),
        (
            bound("@group(1) @binding(0)", "array<vec4u, 4097>", "u[0].x"),
            "65552 bytes in a uniform",
        ),
        (main(1, "y[0] = u32(f64(x[0]));"), "FLOAT64"),
    ] {
        let mut kernel = kernel(&source).file_name("big.wgsl");
        if source.contains("var<uniform>") {
            kernel = kernel.bind_bytes("u", &[0; 65552]);
        }
        let y = super::launch(&super::simulator(), kernel, 1, 1).unwrap();
        let Err(ReadError::Refused(refusal)) = y.read() else { panic!("{source} ran") };
        assert!(refusal.contains(why) && refusal.contains("big.wgsl:main"), "{refusal}");
    }
}

#[test]
fn the_cards_refuse_wgsl_by_name() {
    let refused = run(&sim::client(&Profile::nvidia()), kernel(""), 1, 1).unwrap_err();
    assert_snapshot!(refused, @r#"the device refused the kernel: `main` is hand-written WGSL, which sim:nvidia does not run; sim:webgpu and wgpu do, so give a check `.requires(Need::wgsl())`, or set `profiles = ["webgpu"]` under [sim]"#);
}

#[test]
fn an_immediate_past_webgpu_s_limit_is_refused() {
    let with = |client: &Client, vectors: usize| {
        let source = format!(
            "struct Push {{ words: array<vec4u, {vectors}> }} var<immediate> push: Push;
            @compute @workgroup_size(1) fn main() {{ y[0] = push.words[{vectors} - 1].w; }}"
        );
        run(client, kernel(&source).bind_bytes("push", &vec![1; 16 * vectors]), 1, 1)
    };
    for client in devices() {
        assert_eq!(with(&client, 4), Ok(vec![0x0101_0101]));
        for vectors in [5, 20] {
            let start =
                format!("the device refused the kernel: `main`: {} bytes in an", 16 * vectors);
            let error = with(&client, vectors).unwrap_err();
            assert!(error.starts_with(&start), "{error}");
        }
    }
    let mut native = Profile::webgpu();
    (native.name, native.max_immediate_bytes) = ("large-immediates".into(), 128);
    assert_eq!(with(&sim::client(&native), 8), Ok(vec![0x0101_0101]));
}

#[test]
fn an_array_length_is_that_of_the_tensor_or_the_launch_is_refused() {
    let with = |client: &Client, len: usize, value: &str| {
        let source = format!(
            "enable f16; @group(1) @binding(0) var<storage> halves: array<f16>;
            @compute @workgroup_size(1) fn main() {{ y[0] = {value}; }}"
        );
        let halves = TestInput::builder(client.clone(), [len]).dtype(dtype::F16).arange();
        run(client, kernel(&source).bind("halves", &halves.generate_test_tensor().handle), 1, 1)
    };
    for client in devices() {
        assert_eq!(with(&client, 6, "arrayLength(&halves)"), Ok(vec![6]));
        assert_eq!(with(&client, 5, "u32(halves[4])"), Ok(vec![4]));
        for (len, why) in [(5, "`halves` ends inside a word"), (0, "`halves` is empty")] {
            let error = with(&client, len, "arrayLength(&halves)").unwrap_err();
            assert!(error.starts_with("the device refused") && error.contains(why), "{error}");
        }
    }
}

#[test]
fn subgroups_may_be_enabled_as_a_browser_asks() {
    let source = "enable subgroups;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { y[i] = subgroupAdd(i); }";
    gives(kernel(source), &[6; 4]);
}
