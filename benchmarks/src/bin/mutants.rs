//! The memory that the mutants of a long kernel take.

use std::process::ExitCode;

use cubecl::prelude::*;
use ruda_test::reference::{self, Real};
use ruda_test::{Check, Config, Layouts, Tolerance, sim};
use ruda_test_benchmarks::{Targets, peak_bytes, seconds};

const STATEMENTS: usize = 2000;
const MOST_BYTES: usize = 400_000_000;

/// Each statement halves what those before it gave. So the mutants of all but the last few survive, and each
/// case needs their programs again.
#[cube(launch)]
fn decay(x: &[f32], y: &mut [f32]) {
    let mut sum = 0.0f32;
    #[unroll]
    for _ in 0..STATEMENTS {
        sum = sum * 0.5 + x[CUBE_POS];
    }
    y[CUBE_POS] = sum;
}

fn check() -> Check<'static> {
    let decayed = |x| (0..STATEMENTS).fold(Real::from(0.0), |sum, _| sum * 0.5 + x);
    Check::new("decay")
        .dim("n", 1..=2)
        .input("x", ["n"])
        .output("y", ["n"])
        .layouts(Layouts::Contiguous)
        .devices(sim::clients())
        .kernel(|client, t| {
            let (cubes, units) = (CubeCount::new_1d(t.dim("n") as u32), CubeDim::new_single());
            decay::launch(client, cubes, units, t.buffer_arg("x"), t.buffer_arg("y"))
        })
        .reference(move |t| reference::map(&t["x"], decayed))
        .tolerance(Tolerance::epsilon(1e-5))
        .cases(6)
}

fn main() -> ExitCode {
    let (mut targets, mut config) = (Targets::default(), Config::current());
    config.check.save = false;
    let (mut tried, mut taken) = (0, 0.0);
    let peak = peak_bytes(|| {
        taken = seconds(|| {
            let mutants = config.scope(|| check().mutants());
            tried = mutants.caught().len() + mutants.survivors().len();
        })
    });
    let figure = format!(
        "{tried} mutants of a kernel of {STATEMENTS} statements: the heap peaks at {} MB, in {taken:.0} s",
        peak / 1_000_000
    );
    targets.report(figure, "under 400 MB", peak < MOST_BYTES);
    targets.exit_code()
}
