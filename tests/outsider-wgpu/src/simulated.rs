//! Right programs that end otherwise on the simulator than on a driver.

use wgpu::rwh::{RawDisplayHandle, RawWindowHandle, XlibDisplayHandle, XlibWindowHandle};

use super::*;

fn triangle(gpu: &Gpu, view: &TextureView, format: TextureFormat) {
    let text = "@vertex fn corner() -> @builtin(position) vec4<f32> { return vec4(); }
        @fragment fn color() -> @location(0) vec4<f32> { return vec4(1.0); }";
    let (module, targets) =
        (&gpu.module("flat", ShaderSource::Wgsl(text.into())), &[Some(format.into())]);
    let pipeline = gpu.device.create_render_pipeline(&RenderPipelineDescriptor {
        label: Some("triangle"),
        layout: None,
        vertex: VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets,
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    gpu.render(view, Color::BLACK, |pass| {
        pass.set_pipeline(&pipeline);
        pass.draw(0..3, 0..1);
    });
}

#[test]
fn what_a_draw_wrote_is_never_a_result() {
    let (gpu, text) = (
        Gpu::new(),
        "
        @group(0) @binding(0) var image: texture_2d<f32>;
        @group(0) @binding(1) var<storage, read_write> y: f32;
        @compute @workgroup_size(1) fn main() { y = textureLoad(image, vec2(0), 0).r; }",
    );
    let texture =
        gpu.texture(TextureFormat::Rgba8Unorm, [2, 2, 1], 1, TextureUsages::RENDER_ATTACHMENT);
    let (view, y) = (texture.create_view(&Default::default()), gpu.buffer([0]));
    let pick = || {
        gpu.run(
            &gpu.pipeline("pick", text),
            &[BindingResource::TextureView(&view), y.as_entire_binding()],
        )
    };
    triangle(&gpu, &view, texture.format());
    pick();
    assert!(gpu.texels(&texture, 0).is_err() && gpu.read(&y).is_err());
    gpu.render(&view, Color::WHITE, |_| {});
    pick();
    assert_eq!(gpu.read(&y).unwrap(), [1f32.to_bits()]);
}

#[test]
fn a_draw_spoils_its_own_layer_and_its_own_part_of_a_staging_buffer() {
    let text = "
        @group(0) @binding(0) var image: texture_2d<f32>;
        @group(0) @binding(1) var<storage, read_write> y: f32;
        @compute @workgroup_size(1) fn main() { y = 1 + textureLoad(image, vec2(0), 0).r; }";
    let (gpu, format) = (Gpu::new(), TextureFormat::Rgba8Unorm);
    let texture = gpu.texture(format, [2, 2, 2], 2, TextureUsages::RENDER_ATTACHMENT);
    let layer = |base_array_layer, levels| {
        let (dimension, mip_level_count) = (Some(TextureViewDimension::D2), Some(levels));
        texture.create_view(&TextureViewDescriptor {
            dimension,
            base_array_layer,
            mip_level_count,
            ..Default::default()
        })
    };
    triangle(&gpu, &layer(1, 1), format);
    let [good, bad] = [0, 1].map(|number| {
        let y = gpu.buffer([0]);
        gpu.run(
            &gpu.pipeline("pick", text),
            &[BindingResource::TextureView(&layer(number, 2)), y.as_entire_binding()],
        );
        y
    });
    assert_eq!(gpu.read(&good).unwrap(), [1f32.to_bits()]);
    let staging = gpu.staging(8);
    let with = |from: &Buffer, at| {
        gpu.submit(|encoder| encoder.copy_buffer_to_buffer(from, 0, &staging, at, 4));
        gpu.map(&staging).is_ok()
    };
    assert_eq!([with(&bad, 0), with(&good, 4), with(&good, 0)], [false, false, true]);
}

#[test]
fn a_refused_dispatch_leaves_no_result_until_each_element_is_written() {
    let (gpu, text) = (Gpu::new(), "
        @group(0) @binding(0) var<storage, read_write> y: array<vec3<u32>>;
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3<u32>) { y[id.x] = id; }");
    let (pipeline, y) = (gpu.pipeline("points", text), gpu.buffer([5; 8]));
    let is_readable = [70_000, 1, 2].map(|count| {
        gpu.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(
                0,
                &gpu.group(&pipeline.get_bind_group_layout(0), &[y.as_entire_binding()]),
                &[],
            );
            pass.dispatch_workgroups_indirect(&gpu.buffer([count, 1, 1]), 0);
        });
        gpu.read(&y).is_ok()
    });
    assert_eq!(is_readable, [false, false, true]);
}

#[test]
fn memory_past_the_simulator_s_is_listed() {
    let gpu = Gpu::new();
    let _huge =
        gpu.texture(TextureFormat::Rgba32Float, [16384, 16384, 2], 1, TextureUsages::empty());
    assert!(gpu.read(&gpu.buffer([1])).is_ok());
}

#[test]
fn a_window_gets_its_frames() {
    let gpu = Gpu::new();
    let target = SurfaceTargetUnsafe::RawHandle {
        raw_display_handle: Some(RawDisplayHandle::Xlib(XlibDisplayHandle::new(None, 0))),
        raw_window_handle: RawWindowHandle::Xlib(XlibWindowHandle::new(1)),
    };
    // SAFETY: the simulator never uses the handles.
    let surface = unsafe { gpu.instance.create_surface_unsafe(target) }.unwrap();
    let config = surface.get_default_config(&gpu.adapter, 4, 4).unwrap();
    surface.configure(&gpu.device, &config);
    for _ in 0..2 {
        let CurrentSurfaceTexture::Success(frame) = surface.get_current_texture() else {
            panic!("no frame")
        };
        assert_eq!(gpu.read(&gpu.reverse(true)).unwrap()[0], 63);
        triangle(&gpu, &frame.texture.create_view(&Default::default()), config.format);
        #[cfg(feature = "v29")]
        frame.present();
        #[cfg(not(feature = "v29"))]
        gpu.queue.present(frame);
    }
}

#[test]
fn subgroups_may_be_enabled() {
    let (gpu, text) = (
        Gpu::new(),
        "enable f16, subgroups;
        @group(0) @binding(0) var<storage, read_write> y: u32;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
            let sum = subgroupAdd(f16(i));
            if i == 0 { y = u32(sum); }
        }",
    );
    let y = gpu.buffer([0]);
    gpu.run(&gpu.pipeline("sum", text), &[y.as_entire_binding()]);
    assert_eq!(gpu.read(&y).unwrap(), [28]);
}
