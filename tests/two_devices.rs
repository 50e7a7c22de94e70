//! The simulator and wgpu in one binary.

use cubecl::prelude::*;
use ruda_test::check::{CheckError, FailureKind};
use ruda_test::sim::{self, Profile};
use ruda_test::{Check, Config, DeviceName, Layouts, Operand, Tolerance, client_for, reference};
use ruda_test_kernels::worked::matmul::matmul;

#[test]
fn a_matmul_agrees_on_both() {
    let summary = Check::new("matmul_on_two_devices")
        .dim("m", 1..=40)
        .dim("k", 1..=40)
        .dim("n", 1..=40)
        .input("a", ["m", "k"])
        .input("b", ["k", "n"])
        .output("c", ["m", "n"])
        .layouts(Layouts::Any)
        .kernel(|client, t| matmul(client, &t["a"], &t["b"], &t["c"]))
        .devices([sim::client(&Profile::webgpu())])
        .same_on(client_for(&DeviceName::Wgpu(None)).unwrap())
        .tolerance(Tolerance::epsilon(1e-5))
        .run();
    assert!(summary.ran > 250);
}

#[cube(launch)]
fn sine(x: &[f32], y: &mut [f32], #[comptime] is_wrong: bool) {
    y[CUBE_POS] = if is_wrong { x[CUBE_POS] + 100.0 } else { x[CUBE_POS].sin() };
}

#[test]
fn a_tolerance_holds_where_wgsl_promises_nothing() {
    let check = |is_wrong| {
        Check::new("sine")
            .dim("n", 1..=9)
            .input("x", Operand::new(["n"]).uniform(4, 50))
            .output("y", ["n"])
            .devices([client_for(&DeviceName::Wgpu(None)).unwrap()])
            .kernel(move |client, t| {
                let (cubes, units) = (CubeCount::new_1d(t.dim("n") as u32), CubeDim::new_single());
                sine::launch(client, cubes, units, t.buffer_arg("x"), t.buffer_arg("y"), is_wrong)
            })
            .reference(|t| reference::map(&t["x"], |x| x.sin()))
            .cases(30)
    };
    let mut config = Config::default();
    config.check.save = false;
    let run = |check: Check| config.scope(|| check.try_run());
    assert!(matches!(run(check(true)), Err(CheckError::NothingRan(_))));
    let [wrong, right] =
        [true, false].map(|is_wrong| run(check(is_wrong).tolerance(Tolerance::epsilon(1e-3))));
    assert!(
        matches!(wrong, Err(CheckError::Failed(failure)) if failure.kind == FailureKind::WrongValues)
    );
    assert_eq!(right.unwrap().ran, 30);
}
