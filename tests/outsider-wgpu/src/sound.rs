//! Right programs.

use wgpu::BindingResource::TextureView as Viewed;

use super::*;

const STORED: TextureUsages = TextureUsages::STORAGE_BINDING.union(TextureUsages::COPY_DST);

#[test]
fn groups_offsets_immediates_and_overrides() {
    let (gpu, text) = (
        Gpu::new(),
        "
        @group(1) @binding(0) var<storage, read_write> y: array<u32>;
        @group(1) @binding(1) var<uniform> base: u32;
        struct Pair { a: u32, b: u32 }
        var<immediate> pair: Pair;
        @id(7) override scale: u32;
        override width = 1u;
        @compute @workgroup_size(width) fn main(@builtin(local_invocation_index) i: u32) {
            y[i] = base + pair.a + pair.b * i + scale * arrayLength(&y);
        }",
    );
    let entry = |binding, ty| BindGroupLayoutEntry {
        binding,
        visibility: ShaderStages::COMPUTE,
        ty: BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size: None },
        count: None,
    };
    // Dynamic offsets go by the numbers of the bindings, and not by this order.
    let entries = &[
        entry(1, BufferBindingType::Uniform),
        entry(0, BufferBindingType::Storage { read_only: false }),
    ];
    let layout =
        gpu.device.create_bind_group_layout(&BindGroupLayoutDescriptor { label: None, entries });
    let layouts = PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &[None, Some(&layout)],
        immediate_size: 8,
    };
    let (module, layouts) = (
        gpu.module("mixed", ShaderSource::Wgsl(text.into())),
        gpu.device.create_pipeline_layout(&layouts),
    );
    let pipeline = gpu.pipeline_of(&module, Some(&layouts), &[("7", 1000.0), ("width", 2.0)]);
    let buffers = [gpu.buffer([0; 256]), gpu.buffer(0..256)];
    let ranges = buffers.each_ref().map(|buffer| {
        BindingResource::Buffer(BufferBinding { buffer, offset: 256, size: BufferSize::new(12) })
    });
    gpu.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(1, &gpu.group(&layout, &ranges), &[256, 512]);
        pass.set_immediates(0, bytemuck::cast_slice(&[100u32, 0]));
        pass.set_immediates(4, &5u32.to_le_bytes());
        pass.dispatch_workgroups(1, 1, 1);
    });
    assert_eq!(gpu.read(&buffers[0]).unwrap()[127..131], [0, 3292, 3297, 0]);

    let scope = gpu.device.push_error_scope(ErrorFilter::Validation);
    gpu.pipeline_of(&module, Some(&layouts), &[]);
    assert!(pollster::block_on(scope.pop()).is_some(), "`scale` has no default");
}

#[test]
fn an_indirect_count_is_read_as_it_runs_and_queries_see_it() {
    let gpu = Gpu::new();
    let [plan, count] = ["y[0] = 3; y[1] = 2; y[2] = 1;", "atomicAdd(&z, 1);"].map(|body| {
        gpu.pipeline(
            "counts",
            &format!(
                "
            @group(0) @binding(0) var<storage, read_write> y: array<u32>;
            @group(0) @binding(0) var<storage, read_write> z: atomic<u32>;
            @compute @workgroup_size({}) fn main() {{ {body} }}",
                if body.starts_with('y') { 1 } else { 8 }
            ),
        )
    });
    let [counts, total, results] = [3, 1, 66].map(|words| gpu.buffer(vec![0; words]));
    let set =
        |ty, count| gpu.device.create_query_set(&QuerySetDescriptor { label: None, ty, count });
    let times = set(QueryType::Timestamp, 2);
    let statistics =
        set(QueryType::PipelineStatistics(PipelineStatisticsTypes::COMPUTE_SHADER_INVOCATIONS), 1);
    gpu.submit(|encoder| {
        let writes = ComputePassTimestampWrites {
            query_set: &times,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        };
        let mut pass = encoder.begin_compute_pass(&ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(writes),
        });
        pass.set_pipeline(&plan);
        pass.set_bind_group(
            0,
            &gpu.group(&plan.get_bind_group_layout(0), &[counts.as_entire_binding()]),
            &[],
        );
        pass.dispatch_workgroups(1, 1, 1);
        pass.set_pipeline(&count);
        pass.set_bind_group(
            0,
            &gpu.group(&count.get_bind_group_layout(0), &[total.as_entire_binding()]),
            &[],
        );
        pass.begin_pipeline_statistics_query(&statistics, 0);
        pass.dispatch_workgroups_indirect(&counts, 0);
        pass.end_pipeline_statistics_query();
        drop(pass);
        encoder.resolve_query_set(&times, 0..2, &results, 0);
        encoder.resolve_query_set(&statistics, 0..1, &results, 256);
    });
    assert_eq!(gpu.read(&total).unwrap(), [48]);
    let results: Vec<u64> = bytemuck::pod_collect_to_vec(&gpu.read(&results).unwrap());
    // A driver may count more, as wgpu adds a dispatch that checks the count.
    assert!(results[0] < results[1] && (48..=49).contains(&results[32]), "{results:?}");
}

#[test]
fn writes_copies_clears_and_mappings() {
    let gpu = Gpu::new();
    let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
    let upload = gpu.device.create_buffer(&BufferDescriptor {
        label: None,
        size: 32,
        usage,
        mapped_at_creation: true,
    });
    let write = |at: u64, word: u32| {
        let view = upload.get_mapped_range_mut(at..at + 4);
        #[cfg(not(feature = "v29"))]
        let view = view.unwrap();
        { view }.copy_from_slice(&word.to_le_bytes());
        upload.unmap();
    };
    write(8, 70);
    upload.map_async(MapMode::Write, 8.., Result::unwrap);
    gpu.device.poll(PollType::wait_indefinitely()).unwrap();
    write(16, 80);
    let data = gpu.buffer(1..=8);
    gpu.queue.write_buffer(&data, 28, &90u32.to_le_bytes());
    gpu.submit(|encoder| {
        encoder.copy_buffer_to_buffer(&upload, 8, &data, 4, 12);
        encoder.clear_buffer(&data, 20, Some(4));
    });
    assert_eq!(gpu.read(&data).unwrap(), [1, 70, 0, 80, 5, 0, 7, 90]);
    assert_eq!(gpu.map(&gpu.staging(8)).unwrap(), [0, 0]);
    assert_eq!(gpu.read(&gpu.reverse(true)).unwrap()[0], 63);
}

#[test]
fn threads_share_a_device_and_have_their_own() {
    let shared = Gpu::new();
    let reversed =
        |gpu: &Gpu| assert!(gpu.read(&gpu.reverse(true)).unwrap().into_iter().eq((0..64).rev()));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| [&shared, &Gpu::new(), &shared].map(reversed));
        }
    });
    reversed(&shared);
}

#[test]
fn one_buffer_may_be_two_inputs_and_wide_types_work() {
    let (gpu, text) = (
        Gpu::new(),
        "
        @group(0) @binding(0) var<storage, read_write> a: array<u64>;
        @group(0) @binding(1) var<storage, read_write> b: array<u64>;
        @group(0) @binding(2) var<storage, read_write> y: array<u64>;
        @compute @workgroup_size(1) fn main() { y[0] = a[0] * b[0] + u64(f64(a[0]) * 0.5lf); }",
    );
    let (x, y) = (gpu.buffer([1 << 20, 0]), gpu.buffer([0; 2]));
    let text = &format!("{}{text}", if cfg!(feature = "v31") { "enable wgpu_f64;" } else { "" });
    gpu.run(&gpu.pipeline("wide", text), &[&x, &x, &y].map(Buffer::as_entire_binding));
    assert_eq!(gpu.read(&y).unwrap(), [1 << 19, 1 << 8]);
}

#[test]
fn a_level_of_a_layer_is_made_from_the_one_above() {
    let (gpu, text) = (
        Gpu::new(),
        "
        @group(0) @binding(0) var large: texture_2d<f32>;
        @group(0) @binding(1) var small: texture_storage_2d<rgba8unorm, write>;
        @group(0) @binding(2) var between: sampler;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_id) id: vec3<u32>) {
            let centre = (vec2<f32>(id.xy) + 0.5) / vec2<f32>(textureDimensions(small));
            textureStore(small, id.xy, textureSampleLevel(large, between, centre, 0.0));
        }",
    );
    let texture = gpu.texture(TextureFormat::Rgba8Unorm, [4, 2, 2], 2, STORED);
    let layout =
        TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(16), rows_per_image: Some(2) };
    let words = Vec::from_iter((0..16u32).map(|at| at * 0x0204));
    gpu.queue.write_texture(
        texture.as_image_copy(),
        bytemuck::cast_slice(&words),
        layout,
        texture.size(),
    );
    let [large, small] = [0, 1].map(|base_mip_level| {
        let dimension = Some(TextureViewDimension::D2);
        texture.create_view(&TextureViewDescriptor {
            dimension,
            base_mip_level,
            mip_level_count: Some(1),
            base_array_layer: 1,
            ..Default::default()
        })
    });
    let linear = SamplerDescriptor {
        mag_filter: FilterMode::Linear,
        min_filter: FilterMode::Linear,
        ..Default::default()
    };
    let sampler = gpu.device.create_sampler(&linear);
    gpu.run(
        &gpu.pipeline("halve", text),
        &[Viewed(&large), Viewed(&small), BindingResource::Sampler(&sampler)],
    );
    assert_eq!(gpu.texels(&texture, 0).unwrap(), words);
    assert_eq!(gpu.texels(&texture, 1).unwrap(), [0, 0, 21 * 0x0102, 25 * 0x0102]);

    let other = gpu.texture(TextureFormat::Rgba8Unorm, [3, 2, 1], 1, STORED);
    let [from, to] = [(&texture, [2, 0, 1]), (&other, [1, 1, 0])].map(|(it, [x, y, z])| {
        TexelCopyTextureInfo { origin: Origin3d { x, y, z }, ..it.as_image_copy() }
    });
    gpu.submit(|encoder| {
        encoder.copy_texture_to_texture(
            from,
            to,
            Extent3d { width: 2, height: 1, depth_or_array_layers: 1 },
        )
    });
    assert_eq!(gpu.texels(&other, 0).unwrap(), [0, 0, 0, 0, words[10], words[11]]);
}

#[test]
fn a_pass_with_no_draw_clears() {
    let (gpu, text) = (
        Gpu::new(),
        "
        @group(0) @binding(0) var depth: texture_depth_2d;
        @group(0) @binding(1) var<storage, read_write> y: f32;
        @compute @workgroup_size(1) fn main() { y = textureLoad(depth, vec2(1), 0); }",
    );
    for (format, word) in
        [(TextureFormat::Bgra8UnormSrgb, 0x33ff_8900), (TextureFormat::Rgb10a2Unorm, 0x4004_03ff)]
    {
        let texture = gpu.texture(format, [2, 1, 1], 1, TextureUsages::RENDER_ATTACHMENT);
        gpu.render(
            &texture.create_view(&Default::default()),
            Color { r: 1.0, g: 0.25, b: 0.0, a: 0.2 },
            |_| {},
        );
        assert_eq!(gpu.texels(&texture, 0).unwrap(), [word; 2]);
    }

    let depth = gpu.texture(
        TextureFormat::Depth32FloatStencil8,
        [2, 2, 1],
        1,
        TextureUsages::RENDER_ATTACHMENT,
    );
    let [both, only] = [TextureAspect::All, TextureAspect::DepthOnly]
        .map(|aspect| depth.create_view(&TextureViewDescriptor { aspect, ..Default::default() }));
    let attachment = RenderPassDepthStencilAttachment {
        view: &both,
        depth_ops: Some(Operations { load: LoadOp::Clear(0.75), store: StoreOp::Store }),
        stencil_ops: Some(Operations { load: LoadOp::Clear(3), store: StoreOp::Store }),
    };
    let pass =
        RenderPassDescriptor { depth_stencil_attachment: Some(attachment), ..Default::default() };
    gpu.submit(|encoder| drop(encoder.begin_render_pass(&pass)));
    let y = gpu.buffer([0]);
    gpu.run(&gpu.pipeline("depth", text), &[Viewed(&only), y.as_entire_binding()]);
    assert_eq!(gpu.read(&y).unwrap(), [0.75f32.to_bits()]);
}

#[cfg(feature = "v30")]
#[test]
fn glsl_runs() {
    let (gpu, text) = (
        Gpu::new(),
        "#version 450
        layout(local_size_x = 2) in;
        layout(set = 0, binding = 0) buffer Data { uint data[]; };
        void main() { data[gl_GlobalInvocationID.x] *= 3u; }",
    );
    let source =
        ShaderSource::Glsl { shader: text.into(), stage: naga::ShaderStage::Compute, defines: &[] };
    let data = gpu.buffer([1, 2]);
    gpu.run(
        &gpu.pipeline_of(&gpu.module("triple.comp", source), None, &[]),
        &[data.as_entire_binding()],
    );
    assert_eq!(gpu.read(&data).unwrap(), [3, 6]);
}
