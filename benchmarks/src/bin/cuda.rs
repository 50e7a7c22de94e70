//! A kernel in CUDA C++ beside the same in CubeCL, on the simulator with every check on. It needs NVRTC.

use std::process::ExitCode;

use ruda_test::sim::{self, Profile};
use ruda_test_benchmarks::launches::{CUDA, MATMUL, SCALE_ADD, prepared};
use ruda_test_benchmarks::{Targets, in_turns, seconds};

fn main() -> ExitCode {
    let (simulator, mut targets) = (sim::client(&Profile::nvidia()), Targets::default());
    prepared(&simulator, SCALE_ADD, &[16])();
    let [first, theirs] = [CUDA, MATMUL].map(|it| seconds(prepared(&simulator, it, &[16, 16])));
    println!(
        "the first launch, which compiles: {:.0} ms; in CubeCL {:.0} ms",
        first * 1e3,
        theirs * 1e3
    );
    for (side, turns) in [(16, 1001), (128, 41), (256, 21), (512, 7)] {
        let [cuda, cubecl] = [CUDA, MATMUL].map(|it| prepared(&simulator, it, &[side, side]));
        let (ratio, time) = in_turns(turns, cuda, cubecl);
        let figure = format!("matmul {side}³: {ratio:.2}× CubeCL's {:.2} ms", time * 1e3);
        targets.report(figure, "at most 1.25×", ratio <= 1.25);
    }
    targets.exit_code()
}
