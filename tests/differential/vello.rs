//! The compute shaders of the published crate `vello_shaders`, as it gives them.

use cubecl::prelude::*;
use ruda_test::sim::{self, Profile};
use ruda_test::{Config, ReadError, SourceKernel, TestInput, TestTensor, dtype};
use vello_shaders::{BindType, ComputeShader, SHADERS};

/// The invocations of each workgroup.
const UNITS: usize = 256;
const CUBES: usize = 5;
const LEN: usize = UNITS * CUBES;

/// What one binding is given.
enum Buffer {
    /// Vello's `Config`, with this many draw objects, and as many tiles in a row. Its tags start the scene.
    Config(usize),
    Words(Vec<u32>),
    /// Words that are left unwritten.
    Empty(usize),
}

fn words(seed: u64, len: usize, most: u32) -> Vec<u32> {
    let words = TestInput::builder(simulator(), [len]).dtype(dtype::U32);
    words.uniform(seed, 0, most).generate_test_tensor().read().unwrap().to_vec()
}

fn simulator() -> Client {
    sim::client(&Profile::webgpu())
}

/// Gives what each writable binding holds afterwards.
fn run(
    client: &Client,
    shader: &ComputeShader,
    buffers: &[Buffer],
    cubes: usize,
) -> Result<Vec<Vec<u32>>, ReadError> {
    let mut kernel = SourceKernel::wgsl(&shader.wgsl.code, "main").file_name(&shader.name);
    let mut outputs = Vec::<TestTensor>::new();
    for (buffer, kind) in buffers.iter().zip(&*shader.bindings) {
        let tensor = |len| TestInput::builder(client.clone(), [len]).dtype(dtype::U32);
        let tensor = match buffer {
            &Buffer::Config(count) => {
                let config: [u32; 22] = std::array::from_fn(|field| match field {
                    0 | 5 => count as u32,
                    // Transforms and styles, of which `flatten` reads the one before the first.
                    13 | 14 => 16,
                    _ => 0,
                });
                kernel = kernel.bind_bytes("config", bytemuck::bytes_of(&config));
                continue;
            }
            Buffer::Words(words) => tensor(words.len()).in_place().custom(words.clone()),
            &Buffer::Empty(len) => tensor(len).output(),
        };
        let tensor = tensor.generate_test_tensor();
        kernel = kernel.tensor(&tensor.handle);
        outputs.extend((*kind == BindType::Buffer).then_some(tensor));
    }
    kernel.launch(client, CubeCount::new_1d(cubes as u32))?;
    outputs.iter().map(|output| Ok(output.read()?.to_vec())).collect()
}

/// The simulator finds no fault on any of some schedules, and gives what wgpu gives. That is returned.
#[track_caller]
fn agreed(shader: &ComputeShader, buffers: &[Buffer], cubes: usize) -> Vec<Vec<u32>> {
    let real = run(&super::wgpu(), shader, buffers, cubes).unwrap();
    for seed in 0..4 {
        let mut config = Config::default();
        config.sim.seed = seed;
        let simulated = config.scope(|| run(&simulator(), shader, buffers, cubes));
        assert_eq!(simulated.unwrap_or_else(|error| panic!("{error}")), real, "{}", shader.name);
    }
    assert!(real.iter().flatten().any(|&word| word != 0));
    real
}

#[test]
fn each_shader_of_buffers_is_lowered() {
    let all = &SHADERS;
    let shaders = [
        &all.backdrop,
        &all.backdrop_dyn,
        &all.bbox_clear,
        &all.binning,
        &all.clip_leaf,
        &all.clip_reduce,
        &all.coarse,
        &all.draw_leaf,
        &all.draw_reduce,
        &all.flatten,
        &all.path_count,
        &all.path_count_setup,
        &all.path_tiling,
        &all.path_tiling_setup,
        &all.pathtag_reduce,
        &all.pathtag_reduce2,
        &all.pathtag_scan1,
        &all.pathtag_scan_large,
        &all.pathtag_scan_small,
        &all.tile_alloc,
    ];
    // An empty scene, with room for all that a workgroup writes.
    let empty = |kind: &BindType| match kind {
        BindType::Uniform => Buffer::Config(0),
        _ => Buffer::Words(vec![0; 1 << 14]),
    };
    for shader in shaders {
        let (buffers, before) =
            (Vec::from_iter(shader.bindings.iter().map(empty)), sim::activity());
        if let Err(error) = run(&simulator(), shader, &buffers, 1) {
            panic!("{}: {error}", shader.name);
        }
        assert_eq!(sim::activity().launches, before.launches + 1);
    }
}

#[test]
fn path_tags_are_reduced_and_scanned() {
    // A `TagMonoid` has five words.
    let (scene, monoids) = (words(0, LEN, u32::MAX), |count| Buffer::Empty(5 * count));
    let (config, scene) = (|| Buffer::Config(0), || Buffer::Words(scene.clone()));
    let reduced =
        agreed(&SHADERS.pathtag_reduce, &[config(), scene(), monoids(CUBES)], CUBES).concat();
    let buffers = [config(), scene(), Buffer::Words(reduced.clone()), monoids(LEN)];
    let in_one_step = agreed(&SHADERS.pathtag_scan_small, &buffers, CUBES);

    let mut padded = reduced;
    padded.resize(5 * UNITS, 0);
    let padded = || Buffer::Words(padded.clone());
    let total = agreed(&SHADERS.pathtag_reduce2, &[padded(), monoids(1)], 1).concat();
    let buffers = [padded(), Buffer::Words(total), monoids(UNITS)];
    let starts = agreed(&SHADERS.pathtag_scan1, &buffers, 1).concat();
    let buffers = [config(), scene(), Buffer::Words(starts), monoids(LEN)];
    assert_eq!(agreed(&SHADERS.pathtag_scan_large, &buffers, CUBES), in_one_step);
}

#[test]
fn draw_tags_are_reduced() {
    let scene = Buffer::Words(words(1, LEN, 0x3ff));
    agreed(
        &SHADERS.draw_reduce,
        &[Buffer::Config(LEN - 100), scene, Buffer::Empty(4 * CUBES)],
        CUBES,
    );
}

#[test]
fn clips_are_reduced() {
    // A clip begins with the number of its path, and ends with a negative number.
    let paths = words(2, LEN, 100).into_iter().map(|path| if path < 60 { path } else { !path });
    let clips = Buffer::Words((0..).zip(paths).flat_map(<[u32; 2]>::from).collect());
    let (boxes, stacks) = (words(3, 6 * 60, 1000), vec![0; 8 * LEN]);
    let buffers = [clips, Buffer::Words(boxes), Buffer::Empty(2 * CUBES), Buffer::Words(stacks)];
    agreed(&SHADERS.clip_reduce, &buffers, CUBES);
}

#[test]
fn backdrops_are_scanned() {
    agreed(&SHADERS.backdrop, &[Buffer::Config(50), Buffer::Words(words(6, 2 * 150, 9))], 3);

    // Each path has a box of tiles, and the place where those start.
    let (mut paths, mut tiles) = (Vec::new(), 0);
    for size in words(4, 2 * 300, 5).chunks(2) {
        paths.extend([1, 2, 1 + size[0], 2 + size[1], tiles, 0, 0, 0]);
        tiles += size[0] * size[1];
    }
    let (bump, tiles) = (Buffer::Words(vec![0; 8]), Buffer::Words(words(5, 2 * tiles as usize, 9)));
    agreed(&SHADERS.backdrop_dyn, &[Buffer::Config(300), bump, Buffer::Words(paths), tiles], 2);
}
