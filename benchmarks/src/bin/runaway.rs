//! Launches that would never end. Each must fail soon, under a cap on the heap, and name a setting.

#![allow(clippy::while_immutable_condition, reason = "its kernels are meant never to end")]

use std::process::{ExitCode, Stdio};

use cubecl::prelude::barrier::Barrier;
use cubecl::prelude::*;
use ruda_test::TestInput;
use ruda_test::sim::{self, Profile};
use ruda_test_benchmarks::{Targets, cap_heap, peak_bytes, seconds, this_program};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Body {
    Guarded,
    Overruns,
    CubeBarriers,
    PlaneBarriers,
    BarrierObject,
    Copies,
    Atomics,
    FencesAndAtomics,
    PlaneSums,
    Prints,
}

/// Loops while `x[0]` is 0, which it stays.
#[cube(launch)]
fn runaway(x: &[u32], y: &mut [u32], counters: &mut [Atomic<u32>], #[comptime] body: Body) {
    let (unit, mut shared) = (UNIT_POS as usize, Shared::<[u32]>::new_slice(1024usize));
    let barrier = Barrier::shared(CUBE_DIM, UNIT_POS == 0);
    if comptime!(body == Body::Guarded) {
        if CUBE_POS_X + CUBE_POS_Y + CUBE_POS_Z == 0 {
            y[unit] = 1;
        }
    } else if comptime!(body == Body::Overruns) {
        y[unit + y.len()] = 1;
    } else {
        while x[0] == 0 {
            match body {
                Body::CubeBarriers => {
                    shared[unit] = UNIT_POS;
                    sync_cube();
                    y[unit] = shared[unit ^ 33];
                    sync_cube();
                }
                Body::PlaneBarriers => {
                    shared[unit] = UNIT_POS;
                    sync_plane();
                    y[unit] = shared[unit ^ 1];
                    sync_plane();
                }
                Body::BarrierObject => barrier.arrive_and_wait(),
                Body::Copies => {
                    barrier.memcpy_async(&x[unit..unit + 1], &mut shared[unit..unit + 1]);
                    barrier.arrive_and_wait();
                }
                Body::Atomics => {
                    counters[0].fetch_add(1);
                }
                Body::FencesAndAtomics => {
                    y[unit] = counters[unit].fetch_add(1);
                    sync_storage();
                }
                Body::PlaneSums => y[unit] = plane_sum(x[unit]),
                _ => debug_print!("unit %d is still here\n", UNIT_POS),
            }
        }
    }
}

const LAUNCHES: [(Body, [u32; 3]); 11] = [
    (Body::Guarded, [65_535; 3]),
    (Body::Overruns, [2_000_000_000, 2, 1]),
    (Body::Overruns, [200_000_000, 1, 1]),
    (Body::CubeBarriers, [1; 3]),
    (Body::PlaneBarriers, [1; 3]),
    (Body::BarrierObject, [1; 3]),
    (Body::Copies, [1; 3]),
    (Body::Atomics, [1; 3]),
    (Body::FencesAndAtomics, [1; 3]),
    (Body::PlaneSums, [1; 3]),
    (Body::Prints, [1; 3]),
];

/// Says on stderr how one launch ended. The process aborts if its heap passes the cap.
fn launch((body, [x, y, z]): (Body, [u32; 3])) -> ExitCode {
    cap_heap(256_000_000);
    let client = sim::client(&Profile::nvidia());
    let zeros = || {
        TestInput::builder(client.clone(), [1024]).dtype(u32::elem_type_native()).in_place().zeros()
    };
    let tensors = [(); 3].map(|()| zeros().generate_test_tensor());
    let (mut time, mut error) = (0.0, String::new());
    let peak = peak_bytes(|| {
        time = seconds(|| {
            let [a, b, c] = tensors.each_ref().map(|tensor| tensor.buffer_arg());
            runaway::launch(
                &client,
                CubeCount::Static(x, y, z),
                CubeDim::new_1d(1024),
                a,
                b,
                c,
                body,
            );
            error = cubecl::future::block_on(client.sync()).unwrap_err().to_string();
        })
    });
    let setting = ["`cube-limit`", "`step-limit`"].into_iter().find(|name| error.contains(name));
    eprintln!("{time:.1} s, {} MB, names {}", peak / 1_000_000, setting.unwrap_or(&error));
    if time <= 10.0 && setting.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn main() -> ExitCode {
    if let Ok(number) = std::env::var("LAUNCH") {
        return launch(LAUNCHES[number.parse::<usize>().unwrap()]);
    }
    let mut targets = Targets::default();
    for (number, (body, cubes)) in LAUNCHES.into_iter().enumerate() {
        let run =
            this_program().env("LAUNCH", number.to_string()).stdin(Stdio::null()).output().unwrap();
        let said = String::from_utf8_lossy(&run.stderr);
        let (said, printed) = (
            said.lines().rfind(|line| !line.starts_with("ruda-test: ")).unwrap_or_default(),
            run.stdout.len() / 1_000_000,
        );
        let figure = format!("{body:?} in {cubes:?} cubes: {said}, prints {printed} MB");
        targets.report(figure, "an error within 10 s and 256 MB", run.status.success());
    }
    targets.exit_code()
}
