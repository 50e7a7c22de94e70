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
