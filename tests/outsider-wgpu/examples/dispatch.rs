//! Times one small dispatch and its submission, with a small buffer bound and with a large one. It fails if the size matters.

use std::time::Instant;

use painter::wgpu::{BufferDescriptor, BufferUsages, PollType};

const DISPATCHES: u32 = 2000;
const TURNS: usize = 5;

fn main() {
    let gpu = painter::Gpu::new();
    let pipeline = gpu.pipeline("reverse", painter::REVERSE);
    let sizes = [256, gpu.device.limits().max_storage_buffer_binding_size.min(1 << 30)];
    let [small, large] = sizes.map(|size| {
        let buffer = gpu.device.create_buffer(&BufferDescriptor {
            label: None,
            size,
            usage: BufferUsages::STORAGE,
            mapped_at_creation: false,
        });
        let turn = |_| {
            let start = Instant::now();
            (0..DISPATCHES).for_each(|_| gpu.run(&pipeline, &[buffer.as_entire_binding()]));
            gpu.device.poll(PollType::wait_indefinitely()).unwrap();
            start.elapsed() / DISPATCHES
        };
        (0..TURNS).map(turn).min().unwrap()
    });
    let (name, ratio) = (gpu.adapter.get_info().name, large.div_duration_f64(small));
    println!(
        "{name}: {small:?} with {} bytes, {large:?} with {}; ratio {ratio:.2} (target: at most 1.5)",
        sizes[0], sizes[1]
    );
    assert!(ratio <= 1.5);
}
