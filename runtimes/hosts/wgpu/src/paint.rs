//! The bytes of a texel that a render pass clears to a colour. A shader stores it, so that each format is encoded in one place.

use ruda_test_sim::{Context, Device, Grid};
use ruda_test_texels::{Channels, Encoding, Level, TexelFormat, View};
use ruda_test_wire::{Binding, Id, Resource, Shader, Span};

use crate::dispatch::Dispatch;
use crate::memory::Memory;
use crate::pipeline::Recent;

pub(crate) fn texel(
    device: &Device,
    recent: &mut Recent,
    format: TexelFormat,
    color: [f64; 4],
) -> Vec<u8> {
    let (declared, ty, words) = match Channels::of(format).encoding {
        Encoding::Uint => ("uint", "u32", color.map(|channel| (channel as u32).to_le_bytes())),
        Encoding::Sint => ("sint", "i32", color.map(|channel| (channel as i32).to_le_bytes())),
        _ => ("float", "f32", color.map(|channel| (channel as f32).to_le_bytes())),
    };
    // A store takes its encoding from the view that is bound, and only its type from the declaration.
    let text = format!(
        "@group(0) @binding(0) var texture: texture_storage_1d<rgba32{declared}, write>;
         var<immediate> color: vec4<{ty}>;
         @compute @workgroup_size(1) fn clear() {{ textureStore(texture, 0, color); }}"
    );
    let (label, entry, overrides) = ("clear".into(), "clear".into(), Vec::new());
    let pipeline = &recent.load(Shader {
        label,
        text,
        is_generated: false,
        entry,
        overrides,
        zeroes_workgroup_memory: true,
    });

    let (mut memory, context) = (Memory::default(), Context::default());
    let span = Span { memory: Id(0), bytes: 0..format.bytes() as u64 };
    memory.allocate(device, span.memory, span.bytes.end).expect("one texel fits");
    let view = View { format, levels: vec![Level { start: 0, size: [1; 3] }] };
    let bindings = &[Binding {
        slot: [0, 0],
        resource: Resource::Texture { span: span.clone(), view },
        is_writable: true,
    }];
    let dispatch = Dispatch {
        pipeline,
        grid: Grid::Direct([1; 3]),
        bindings,
        immediates: words.as_flattened(),
        memory: &memory,
    };
    dispatch.run(device, &context).expect("one store inside a texture has no fault");
    memory.binding(&span).buffer.bytes()
}
