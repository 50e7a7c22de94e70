//! Programs with a fault. Each passes, since it ignores its error or expects it.

use super::*;

#[test]
fn race_is_never_read() {
    Gpu::new().reverse(false);
}

#[test]
fn race_fails_only_its_own_reads() {
    let gpu = Gpu::new();
    let (bad, good, staging) = (gpu.reverse(false), gpu.reverse(true), gpu.staging(256));
    let through_staging = |from: &Buffer, bytes: u64| {
        gpu.submit(|encoder| encoder.copy_buffer_to_buffer(from, 0, &staging, 0, bytes));
        gpu.map(&staging)
    };
    assert!(through_staging(&bad, 256).is_err() && gpu.map(&staging).is_err());
    assert_eq!(through_staging(&good, 4).unwrap()[0], 63);

    // A pool gives the same bytes to other data.
    let fill = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) i: u32) { y[i] = 7; }";
    gpu.run(&gpu.pipeline("fill", fill), &[bad.as_entire_binding()]);
    assert_eq!(through_staging(&bad, 128).unwrap()[31], 7);
    assert!(through_staging(&bad, 132).is_err());
    gpu.queue.write_buffer(&bad, 128, &[0; 128]);
    assert!(gpu.read(&bad).is_ok());
}

#[test]
fn race_spoils_only_what_it_wrote_and_skips_only_what_uses_that() {
    let (gpu, text) =
        (Gpu::new(), REVERSE.replace("workgroupBarrier();", "if i > 64 { spare = 1; }"));
    let (data, spare) = (gpu.buffer(0..64), gpu.buffer([9]));
    let text = text + "@group(0) @binding(1) var<storage, read_write> spare: u32;";
    gpu.run(
        &gpu.pipeline("reverse.wgsl", &text),
        &[data.as_entire_binding(), spare.as_entire_binding()],
    );
    assert_eq!(gpu.read(&spare).unwrap(), [9]);
    let then = |body: &str| {
        let (y, text) = (
            gpu.buffer([0]),
            format!(
                "
            @group(0) @binding(0) var<storage, read_write> x: array<u32>;
            @group(0) @binding(1) var<storage, read_write> y: u32;
            @compute @workgroup_size(1) fn main() {{ {body} }}"
            ),
        );
        gpu.run(&gpu.pipeline("then", &text), &[data.as_entire_binding(), y.as_entire_binding()]);
        gpu.read(&y).ok().map(|words| words[0])
    };
    let bodies = [
        "y = x[0];",
        "if x[1] > 0 { y = 1; }",
        "if y > 0 { y = x[0]; }",
        "x[0] = 4; y = x[0];",
        "y = x[0];",
    ];
    assert_eq!(bodies.map(then), [None, None, Some(0), Some(4), Some(4)]);

    let add = "@group(0) @binding(0) var<storage, read_write> x: array<atomic<u32>>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) { atomicAdd(&x[i], 1); }";
    gpu.run(&gpu.pipeline("add", add), &[data.as_entire_binding()]);
    assert!(gpu.read(&data).is_err());
}

#[test]
fn overrun_of_a_bound_range() {
    let (gpu, text) = (
        Gpu::new(),
        "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) { y[i] = i; }",
    );
    let buffer = &gpu.buffer([0; 256]);
    gpu.run(
        &gpu.pipeline("range", text),
        &[BindingResource::Buffer(BufferBinding {
            buffer,
            offset: 256,
            size: BufferSize::new(16),
        })],
    );
    assert!(gpu.read(buffer).is_err());
}

#[test]
fn overrun_of_a_texture() {
    let (gpu, text) = (
        Gpu::new(),
        "@group(0) @binding(0) var image: texture_storage_2d<r32uint, write>;
@compute @workgroup_size(4, 4) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    textureStore(image, id.xy, vec4(1));
}",
    );
    let texture = gpu.texture(TextureFormat::R32Uint, [4, 3, 1], 1, TextureUsages::STORAGE_BINDING);
    gpu.run(
        &gpu.pipeline("paint", text),
        &[BindingResource::TextureView(&texture.create_view(&Default::default()))],
    );
    assert!(gpu.texels(&texture, 0).is_err());
}

#[test]
fn modules_of_naga() {
    let (gpu, text) = (
        Gpu::new(),
        "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(2) fn step1(@builtin(local_invocation_index) i: u32) { y[0] = i; }",
    );
    let parsed = naga::front::wgsl::parse_str(text).unwrap();
    let mut changed = parsed.clone();
    changed.entry_points[0].workgroup_size[0] = 3;
    for (label, module) in [("parsed", parsed), ("changed", changed)] {
        let (module, y) = (
            gpu.module(label, ShaderSource::Naga(std::borrow::Cow::Owned(module))),
            gpu.buffer([0]),
        );
        gpu.run(&gpu.pipeline_of(&module, None, &[]), &[y.as_entire_binding()]);
        assert!(gpu.read(&y).is_err());
    }
}

#[test]
#[ignore = "it aborts"]
fn crash_after_a_race() {
    Gpu::new().reverse(false);
    std::process::abort();
}

#[test]
#[ignore = "it kills its simulator"]
fn the_device_is_lost() {
    let (gpu, parent) = (Gpu::new(), std::process::id().to_string());
    gpu.device.on_uncaptured_error(std::sync::Arc::new(drop));
    assert!(gpu.read(&gpu.reverse(true)).is_ok());
    let signal = |name| {
        assert!(
            std::process::Command::new("pkill")
                .args([name, "-P", &parent])
                .status()
                .unwrap()
                .success()
        )
    };
    signal("-INT");
    assert!(gpu.read(&gpu.reverse(true)).is_ok());
    signal("-KILL");
    gpu.reverse(true);
}
