//! The simulator and wgpu in one binary.

use std::f64::consts::PI;

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::check::{CheckError, FailureKind};
use ruda_test::reference::{Real, RealTensor};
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
        // Sines are measured up to 2¹⁷.
        Check::new("sine")
            .dim("n", 1..=9)
            .input("x", Operand::new(["n"]).uniform(140_000, 150_000))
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
        [true, false].map(|is_wrong| run(check(is_wrong).tolerance(Tolerance::epsilon(0.03))));
    assert!(
        matches!(wrong, Err(CheckError::Failed(failure)) if failure.kind == FailureKind::WrongValues)
    );
    assert_eq!(right.unwrap().ran, 30);
}

const POINTS: usize = 4096;

/// One stage of a Stockham FFT, which joins transforms of `done` points. Each point is two floats.
#[cube(launch)]
fn butterflies(x: &[f32], y: &mut [f32], done: usize, scale: f32) {
    let (i, k) = (ABSOLUTE_POS, ABSOLUTE_POS % done);
    let angle = -std::f32::consts::PI * f32::cast_from(k) / f32::cast_from(done);
    let (re, im) = (x[2 * i + POINTS], x[2 * i + POINTS + 1]);
    let (re, im) = (re * angle.cos() - im * angle.sin(), re * angle.sin() + im * angle.cos());
    let first = 2 * (2 * i - k);
    y[first] = (x[2 * i] + re) * scale;
    y[first + 1] = (x[2 * i + 1] + im) * scale;
    y[first + 2 * done] = (x[2 * i] - re) * scale;
    y[first + 2 * done + 1] = (x[2 * i + 1] - im) * scale;
}

fn fft(x: &[[Real; 2]]) -> Vec<[Real; 2]> {
    if x.len() == 1 {
        return x.to_vec();
    }
    let [even, odd] =
        [0, 1].map(|first| fft(&Vec::from_iter(x[first..].iter().step_by(2).copied())));
    let half = even.len();
    let point = |k: usize| {
        let (angle, [re, im]) = (Real::from(-PI * (k % half) as f64 / half as f64), odd[k % half]);
        let turned = [re * angle.cos() - im * angle.sin(), re * angle.sin() + im * angle.cos()];
        [0, 1]
            .map(|part| even[k % half][part] + if k < half { turned[part] } else { -turned[part] })
    };
    (0..x.len()).map(point).collect()
}

#[test]
fn an_fft_that_is_a_hundredth_off_fails_on_wgpu() {
    let check = |last_scale: f32| {
        Check::new("fft")
            .dim("floats", 2 * POINTS)
            .input("x", ["floats"])
            .output("y", ["floats"])
            .devices([client_for(&DeviceName::Wgpu(None)).unwrap()])
            .kernel(move |client, t| {
                let (cubes, mut from) = (CubeCount::new_1d(POINTS as u32 / 128), t["x"].clone());
                for done in (0..POINTS.ilog2()).map(|stage| 1 << stage) {
                    let scratch = || {
                        TensorHandle::new(client.empty(8 * POINTS), [2 * POINTS], [1], t.dtype())
                    };
                    let (to, scale) = if 2 * done == POINTS {
                        (t["y"].clone(), last_scale)
                    } else {
                        (scratch(), 1.0)
                    };
                    let [x, y] = [from, to.clone()].map(|each| each.binding().into_buffer_arg());
                    butterflies::launch(
                        client,
                        cubes.clone(),
                        CubeDim::new_1d(64),
                        x,
                        y,
                        done,
                        scale,
                    );
                    from = to;
                }
            })
            .reference(|t| {
                RealTensor::from_vec([2 * POINTS], fft(t["x"].elements().as_chunks().0).concat())
            })
            .cases(20)
    };
    let mut config = Config::default();
    config.check.save = false;
    let [wrong, right] = [1.01, 1.0].map(|scale| config.scope(|| check(scale).try_run()));
    assert!(
        matches!(wrong, Err(CheckError::Failed(failure)) if failure.kind == FailureKind::WrongValues)
    );
    assert!(right.unwrap().ran >= 15);
}
