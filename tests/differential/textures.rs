//! Each format of texel, and each way to sample.

use cubecl::prelude::*;
use ruda_test::sim::{self, Profile};
use ruda_test::texture::{AddressMode, Compare, Filter, Sampler, TexelFormat};
use ruda_test::{SourceKernel, TestInput, TestTensor, dtype};

const SAMPLES: usize = 256;
/// A card's weights have 8 bits, and it may round after each of up to four axes.
const BLENDED: f32 = 4.0 / 255.0;

/// Words whose bits all vary.
fn noise(client: &Client, words: usize) -> TestTensor {
    let values = Vec::from_iter((1..=words as u32).map(|at| {
        (at.wrapping_mul(0x9e37_79b9) ^ at << 7).wrapping_mul(0x85eb_ca6b).rotate_left(13)
    }));
    TestInput::builder(client.clone(), [words])
        .dtype(dtype::U32)
        .in_place()
        .custom(values)
        .generate_test_tensor()
}

/// The four f32 that `expression` gives for each `i`, on the simulator and on wgpu. `image` holds this many texels of noise.
fn evaluated(
    declarations: &str,
    expression: &str,
    (format, size, levels, texels): (TexelFormat, [u32; 3], u32, usize),
    sampler: Sampler,
) -> [Vec<f32>; 2] {
    // The point lies off the borders of texels, where the nearest is a matter of rounding.
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> y: array<vec4f>;
        @group(0) @binding(1) var image: {declarations};
        @compute @workgroup_size({SAMPLES}) fn main(@builtin(local_invocation_index) i: u32) {{
            let p = (vec3f(vec3(i * 37, i * 59 + 11, i * 83 + 5) % vec3(61, 67, 71)) + vec3(0.31, 0.43, 0.57)) / 24 - 1;
            let level = f32(i % 13) / 3.0 - 0.6;
            y[i] = vec4f({expression});
        }}"
    );
    [sim::client(&Profile::webgpu()), super::wgpu()].map(|client| {
        let (y, image) = (noise(&client, 4 * SAMPLES), noise(&client, texels * format.bytes() / 4));
        let kernel = SourceKernel::wgsl(&source, "main").tensor(&y.handle).bind_mipmaps(
            "image",
            &image.handle,
            format,
            size,
            levels,
        );
        let kernel =
            if source.contains("how") { kernel.bind_sampler("how", sampler) } else { kernel };
        kernel.launch(&client, CubeCount::new_single()).unwrap();
        y.read().unwrap().to_vec::<u32>().into_iter().map(f32::from_bits).collect()
    })
}

#[track_caller]
fn assert_near([simulated, real]: [Vec<f32>; 2], allowed: impl Fn(f32) -> f32, what: &str) {
    assert!(real.iter().any(|&value| value != real[0]), "{what}");
    for (at, (a, b)) in simulated.into_iter().zip(real).enumerate() {
        assert!(
            a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= allowed(b),
            "{what}: {a} and {b}, at {at}"
        );
    }
}

/// WGSL's name for a format, and the type of its channels.
fn words_of(format: TexelFormat) -> (String, &'static str) {
    let name = format!("{format:?}").to_lowercase();
    let ty = if name.ends_with("uint") || name == "stencil8" {
        "u32"
    } else if name.ends_with("sint") {
        "i32"
    } else {
        "f32"
    };
    (name, ty)
}

#[test]
fn each_format_loads_alike() {
    // No buffer can be copied to these two.
    for &format in TexelFormat::ALL
        .iter()
        .filter(|it| ![TexelFormat::Depth24Plus, TexelFormat::Depth32Float].contains(it))
    {
        let (name, ty) = words_of(format);
        let channels = if name.starts_with("depth") || name == "stencil8" { ".x" } else { "" };
        let load = format!("vec4f(textureLoad(image, vec2(i % 16, i / 16), 0)){channels}");
        let both = evaluated(
            &format!("texture_2d<{ty}>"),
            &load,
            (format, [16, 16, 1], 1, SAMPLES),
            Sampler::default(),
        );
        // Vulkan lets sRGB's curve be approximate, and a subnormal be 0.
        let curve = if name.ends_with("srgb") { 0.004 } else { f32::MIN_POSITIVE };
        assert_near(both, |real| curve + real.abs() * f32::EPSILON, &name);
    }
}

#[test]
fn each_format_stores_alike() {
    let formats = TexelFormat::ALL.iter().map(|&format| (format, words_of(format)));
    let is_storable =
        |name: &str| !["srgb", "9e5", "depth", "stencil"].iter().any(|part| name.contains(part));
    for (format, (name, ty)) in formats.filter(|(_, (name, _))| is_storable(name)) {
        // These floats have few bits, so no format need choose how to round them. None lies half way between two steps.
        let value = match ty {
            "f32" if name.ends_with("float") => "vec4f(n % 32) / 8 - 1",
            "f32" => "(vec4f(n % 61) * 2 - 61) / 32",
            "i32" => "vec4i(n % 256) - 128",
            _ => "n % vec4(256, 256, 256, 4)",
        };
        let source = format!(
            "@group(0) @binding(0) var image: texture_storage_2d<{name}, write>;
            @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{
                let n = i * vec4(3, 5, 7, 11);
                textureStore(image, vec2(i % 8, i / 8), {value});
            }}"
        );
        let [simulated, real] = [sim::client(&Profile::webgpu()), super::wgpu()].map(|client| {
            let image = noise(&client, 16 * format.bytes());
            let kernel = SourceKernel::wgsl(&source, "main").bind_mipmaps(
                "image",
                &image.handle,
                format,
                [8, 8, 1],
                1,
            );
            kernel.launch(&client, CubeCount::new_single()).unwrap();
            image.read().unwrap().to_vec::<u32>()
        });
        assert_eq!(simulated, real, "{name}");
    }
}

const HOW: &str = "@group(0) @binding(2) var how: sampler";
const COLOR: TexelFormat = TexelFormat::Rgba8Unorm;

#[test]
fn each_sampler_samples_alike() {
    use AddressMode::*;
    let mut samplers = Vec::new();
    for mode in [ClampToEdge, Repeat, MirrorRepeat, TransparentBorder, BlackBorder, WhiteBorder] {
        samplers.extend([Filter::Nearest, Filter::Linear].map(|filter| Sampler::new(filter, mode)));
    }
    samplers.extend([
        Sampler {
            mag_filter: Filter::Linear,
            address_modes: [Repeat, ClampToEdge, Repeat],
            ..Sampler::default()
        },
        Sampler { min_filter: Filter::Linear, lod_clamp: [0.0, 1.2], ..Sampler::default() },
        Sampler { mipmap_filter: Filter::Linear, lod_clamp: [0.7, 32.0], ..Sampler::default() },
    ]);
    for sampler in samplers {
        let sample = "textureSampleLevel(image, how, p.xy, level)";
        let both = evaluated(
            &format!("texture_2d<f32>; {HOW}"),
            sample,
            (COLOR, [8, 5, 1], 3, 40 + 8 + 2),
            sampler,
        );
        assert_near(both, |_| BLENDED, &format!("{sampler:?}"));
    }
}

#[test]
fn each_kind_of_texture_samples_alike() {
    let (flat, cube) = (([8, 4, 1], 2, 40), ([8, 8, 6], 2, 6 * 80));
    let cases = [
        ("1d", "textureSampleLevel(image, how, p.x, 0)", ([8, 1, 1], 1, 8)),
        ("2d", "textureSampleLevel(image, how, p.xy, level, vec2(-2, 1))", flat),
        ("2d", "textureSampleBaseClampToEdge(image, how, p.xy)", flat),
        ("2d", "textureSampleGrad(image, how, p.xy, vec2(0.25, 0), vec2(0, 0.125))", flat),
        ("2d", "textureGather(2, image, how, p.xy)", flat),
        (
            "2d_array",
            "textureSampleLevel(image, how, p.xy, i32(i % 5) - 1, level)",
            ([4, 4, 3], 2, 60),
        ),
        ("3d", "textureSampleLevel(image, how, p, level)", ([4, 2, 4], 2, 36)),
        // Each direction stays clear of the corners, where the four texels of a filter are only three.
        (
            "cube",
            "textureSampleLevel(image, how, (p - 0.4) * select(vec3(1), vec3(0.05), vec3(i % 3) == vec3(0, 1, 2)), level)",
            cube,
        ),
        (
            "cube_array",
            "textureSampleLevel(image, how, (p - 0.4) * vec3(1, 0.05, 1), i % 2, 0)",
            ([4, 4, 12], 1, 192),
        ),
    ];
    for (kind, sample, (size, levels, texels)) in cases {
        let sampler = Sampler::new(Filter::Linear, AddressMode::Repeat);
        let both = evaluated(
            &format!("texture_{kind}<f32>; {HOW}"),
            sample,
            (COLOR, size, levels, texels),
            sampler,
        );
        assert_near(both, |_| BLENDED, sample);
    }
}

#[test]
fn depths_compare_alike() {
    let calls = [
        "textureSampleCompareLevel(image, how, p.xy, p.z / 2)",
        "textureGatherCompare(image, how, p.xy, p.z / 2)",
    ];
    for (compare, call) in [Compare::Less, Compare::GreaterEqual].into_iter().zip(calls) {
        let sampler =
            Sampler { compare: Some(compare), ..Sampler::new(Filter::Linear, AddressMode::Repeat) };
        let depths = (TexelFormat::Depth16Unorm, [4, 4, 1], 1, 16);
        assert_near(
            evaluated(&format!("texture_depth_2d; {HOW}_comparison"), call, depths, sampler),
            |_| BLENDED,
            call,
        );
    }
}
