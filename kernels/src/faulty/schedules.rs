//! Kernels that are right only while their cubes run one after another, in order.

use cubecl::prelude::*;
use ruda_test::reference::{self, Real};
use ruda_test::{Check, Operand, dtype};

use super::{Twin, check};

/// A cube for each of `n` small counts.
fn counts(name: &str) -> Check<'static> {
    check(name)
        .dim("n", 1..=40)
        .dtypes([dtype::U32])
        .input("x", Operand::new(["n"]).uniform(1, 100))
}

/// `state` holds each tile's sum, which is never 0, and then a counter.
#[cube(launch)]
fn scan_kernel(x: &[u32], state: &mut [Atomic<u32>], y: &mut [u32], #[comptime] twin: Twin) {
    let tile =
        if comptime!(twin.is_faulty()) { CUBE_POS } else { state[x.len()].fetch_add(1) as usize };
    let mut before = 0u32;
    while tile > 0 && before == 0 {
        before = state[tile - 1].load();
    }
    state[tile].store(before + x[tile]);
    y[tile] = before + x[tile];
}

/// Each cube takes its tile from `CUBE_POS`, and spins on the one before, which may not have started.
pub fn chained_scan(twin: Twin) -> Check<'static> {
    counts("chained_scan")
        .output("y", ["n"])
        .kernel(move |client, t| {
            let (tiles, dim) = (t.dim("n"), CubeDim::new_single());
            let zeros = client.create_from_slice(&vec![0; 4 * (tiles + 1)]);
            let state = cubecl::std::tensor::TensorHandle::new(zeros, [tiles + 1], [1], dtype::U32);
            let (x, state, y) =
                (t.buffer_arg("x"), state.binding().into_buffer_arg(), t.buffer_arg("y"));
            scan_kernel::launch(client, CubeCount::new_1d(tiles as u32), dim, x, state, y, twin)
        })
        .reference(|t| {
            reference::map_lanes(&t["x"], 0, |x| {
                (1..=x.len()).map(|end| x[..end].iter().copied().sum::<Real>()).collect()
            })
        })
}

#[cube(launch)]
fn total_kernel(x: &[u32], y: &mut [Atomic<u32>], #[comptime] twin: Twin) {
    if comptime!(twin.is_faulty()) {
        y[0].store(y[0].load() + x[CUBE_POS]);
    } else {
        y[0].fetch_add(x[CUBE_POS]);
    }
}

/// Each cube loads the total and then stores it, and another may come between.
pub fn lost_update(twin: Twin) -> Check<'static> {
    counts("lost_update")
        .output("y", Operand::new(["1"]).zeroed())
        .kernel(move |client, t| {
            let cubes = CubeCount::new_1d(t.dim("n") as u32);
            total_kernel::launch(
                client,
                cubes,
                CubeDim::new_single(),
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                twin,
            )
        })
        .reference(|t| reference::sum(&t["x"], 0))
}
