//! Cubes that wait for others, which no GPU promises to have started.

use cubecl::prelude::*;
use ruda_test::{TestTensor, dtype};

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    @suffix_sums,
    @barrier_for_all_cubes,
}

const CUBES: usize = 40;

type Kernel = fn(&Client, CubeCount, CubeDim, BufferArg, BufferArg, BufferArg, Twin);

fn launch(kernel: Kernel, twin: Twin) -> TestTensor {
    let x = tensor("x", CUBES).arange().generate_test_tensor();
    let state =
        tensor("state", CUBES + 1).dtype(dtype::U32).in_place().zeros().generate_test_tensor();
    let y = tensor("y", CUBES).output().generate_test_tensor();
    let (count, dim) = (CubeCount::new_1d(CUBES as u32), CubeDim::new_single());
    kernel(&client(), count, dim, x.buffer_arg(), state.buffer_arg(), y.buffer_arg(), twin);
    y
}

/// Each tile waits for the sum of the next. `state` holds one more than each sum, and then a counter.
#[cube(launch)]
fn chained_scan(x: &[f32], state: &mut [Atomic<u32>], y: &mut [f32], #[comptime] twin: Twin) {
    let last = x.len() - 1;
    let tile = if comptime!(twin.is_faulty()) {
        CUBE_POS
    } else {
        last - state[last + 1].fetch_add(1) as usize
    };
    let mut after = 1u32;
    if tile < last {
        after = 0;
        while after == 0 {
            after = state[tile + 1].load();
        }
    }
    let sum = after + u32::cast_from(x[tile]);
    state[tile].store(sum);
    y[tile] = f32::cast_from(sum - 1);
}

fn suffix_sums(twin: Twin) -> TestTensor {
    launch(chained_scan::launch, twin)
}

/// The corrected twin waits for nobody: whichever cube comes last fills the output.
#[cube(launch)]
fn share_of_the_total(x: &[f32], state: &mut [Atomic<u32>], y: &mut [f32], #[comptime] twin: Twin) {
    state[0].fetch_add(u32::cast_from(x[CUBE_POS]));
    sync_storage();
    let arrived = state[1].fetch_add(1) as usize + 1;
    if comptime!(twin.is_faulty()) {
        while (state[1].load() as usize) < x.len() {}
    }
    sync_storage();
    if comptime!(twin.is_faulty()) {
        y[CUBE_POS] = x[CUBE_POS] / f32::cast_from(state[0].load());
    } else if arrived == x.len() {
        for i in 0..x.len() {
            y[i] = x[i] / f32::cast_from(state[0].load());
        }
    }
}

fn barrier_for_all_cubes(twin: Twin) -> TestTensor {
    launch(share_of_the_total::launch, twin)
}
