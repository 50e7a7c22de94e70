//! Overruns, unwritten reads, races and divergent barriers, at sizes that a sweep must find.

use cubecl::prelude::*;
use ruda_test::reference::{self, RealTensor};
use ruda_test::{Check, Need, Operand, dtype};

use super::{CUBE, Twin, UNITS, cubes_for, vector_check};

macro_rules! launcher {
    ($kernel:ident, $twin:expr) => {
        move |client, t| {
            $kernel::launch(
                client,
                cubes_for(t, "x"),
                CUBE,
                t.buffer_arg("x"),
                t.buffer_arg("y"),
                $twin,
            )
        }
    };
}

#[cube(launch)]
fn no_guard_kernel(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    if comptime!(twin.is_faulty()) || ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = -x[ABSOLUTE_POS];
    }
}

pub fn no_guard(twin: Twin) -> Check<'static> {
    vector_check("no_guard")
        .kernel(launcher!(no_guard_kernel, twin))
        .reference(|t| reference::map(&t["x"], |x| -x))
}

/// `y[i] = x[i + 1]`, with the last element repeated. A false flag is a fault.
#[cube]
fn next_through_shared(x: &[f32], y: &mut [f32], fills_halo: bool, waits: bool) {
    let mut tile = Shared::<[f32]>::new_slice(UNITS + 1);
    let (unit, last) = (UNIT_POS as usize, x.len() - 1);
    tile[unit] = x[ABSOLUTE_POS.min(last)];
    if fills_halo && unit == 0 {
        tile[UNITS] = x[(ABSOLUTE_POS + UNITS).min(last)];
    }
    if waits {
        sync_cube();
    }
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = tile[unit + 1];
    }
}

fn next_check(name: &str) -> Check<'static> {
    vector_check(name).reference(|t| {
        RealTensor::from_fn([t.dim("n")], |i| t["x"][[(i[0] + 1).min(t.dim("n") - 1)]])
    })
}

#[cube(launch)]
fn no_halo_kernel(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    next_through_shared(x, y, comptime!(twin.is_corrected()), true);
}

/// 64 units fill 65 shared entries.
pub fn halo_not_filled(twin: Twin) -> Check<'static> {
    next_check("halo_not_filled").kernel(launcher!(no_halo_kernel, twin))
}

#[cube(launch)]
fn no_barrier_kernel(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    next_through_shared(x, y, true, comptime!(twin.is_corrected()));
}

pub fn no_barrier(twin: Twin) -> Check<'static> {
    next_check("no_barrier").kernel(launcher!(no_barrier_kernel, twin))
}

#[cube(launch)]
fn idle_planes_kernel(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let has_work = ABSOLUTE_POS - UNIT_POS_PLANE as usize <= x.len();
    next_through_shared(x, y, true, comptime!(twin.is_corrected()) || has_work);
}

/// A plane with nothing to do skips the barrier.
pub fn idle_planes_skip_a_barrier(twin: Twin) -> Check<'static> {
    next_check("idle_planes_skip_a_barrier").kernel(launcher!(idle_planes_kernel, twin))
}

#[cube]
fn share_of_cube(x: &[f32]) -> f32 {
    let mut sum = 0.0f32;
    for i in ABSOLUTE_POS..x.len().min(ABSOLUTE_POS + UNITS) {
        sum += x[i];
    }
    sum
}

#[cube(launch)]
fn add_plainly(x: &[f32], y: &mut [f32]) {
    if UNIT_POS == 0 {
        y[0] += share_of_cube(x);
    }
}

#[cube(launch)]
fn add_atomically(x: &[f32], y: &mut [Atomic<f32>]) {
    if UNIT_POS == 0 {
        y[0].fetch_add(share_of_cube(x));
    }
}

pub fn cubes_add_to_one_output(twin: Twin) -> Check<'static> {
    let launch = twin.pick(add_plainly::launch as fn(&Client, _, _, _, _), add_atomically::launch);
    vector_check("cubes_add_to_one_output")
        .output("y", Operand::new(["1"]).zeroed())
        .requires(Need::atomic_add(dtype::F32))
        .kernel(move |client, t| {
            launch(client, cubes_for(t, "x"), CUBE, t.buffer_arg("x"), t.buffer_arg("y"))
        })
        .reference(|t| reference::sum(&t["x"], 0))
}
