//! Interpolation, forward and backward.

use super::*;
use InterpolateMode::{Bilinear, Nearest};
use cubek_interpolate::{
    definition::{InterpolateMode, InterpolateOptions, InterpolateStrategy, NearestMode},
    interpolate, interpolate_backward,
};

const NEAREST: [InterpolateMode; 2] = [Nearest(NearestMode::Floor), Nearest(NearestMode::Exact)];

fn options(case: &Params) -> InterpolateOptions {
    InterpolateOptions::new(case.variant("mode")).with_align_corners(case.variant("align"))
}

/// The pixels that the output `i` of `to` takes from `from`, with their weights.
fn taps(options: InterpolateOptions, i: usize, from: usize, to: usize) -> Vec<(usize, Real)> {
    let (numerator, denominator) = match options.mode {
        Nearest(NearestMode::Floor) => return vec![(i * from / to, 1.0.into())],
        Nearest(NearestMode::Exact) => {
            return vec![((2 * i + 1) * from / (2 * to), 1.0.into())];
        }
        Bilinear if options.align_corners => (i * (from - 1), (to - 1).max(1)),
        Bilinear => (((2 * i + 1) * from).saturating_sub(to), 2 * to),
        mode => unimplemented!("{mode:?}"),
    };
    let left = numerator / denominator;
    let weight = Real::from((numerator % denominator) as f64) / denominator as f64;
    let weight = weight.allowing(f32::EPSILON.into());
    vec![(left, Real::from(1.0) - weight), ((left + 1).min(from - 1), weight)]
}

fn resize(case: &Params, x: &RealTensor) -> RealTensor {
    RealTensor::from_fn(RESIZED.map(|name| case.dim(name)), |at| {
        let rows = taps(options(case), at[1], case.dim("h"), case.dim("oh"));
        let cols = taps(options(case), at[2], case.dim("w"), case.dim("ow"));
        let terms = rows.iter().flat_map(|&(row, a)| {
            cols.iter().map(move |&(col, b)| a * b * x[[at[0], row, col, at[3]]])
        });
        terms.sum::<Real>()
    })
}

fn shapes(name: &str) -> Check<'static> {
    on_the_simulator(name)
        .dim("n", 1..=2)
        .dim("h", 1..=5)
        .dim("w", 1..=9)
        .dim("c", 1..=8)
        .dim("oh", 1..=5)
        .dim("ow", 1..=15)
        .variant("mode", NEAREST)
        .variant("align", [false])
        .input("x", IMAGE)
}

fn forward(name: &str) -> Check<'static> {
    shapes(name)
        .variant("strategy", [InterpolateStrategy::MaximizeThroughput])
        .output("y", RESIZED)
        .devices([nvidia()])
        .cases(12)
        .kernel(|client, t| {
            interpolate(
                client,
                t.binding("x"),
                t.binding("y"),
                options(t),
                t.variant("strategy"),
                t.dtype(),
            )
        })
        .reference(|t| resize(t, &t["x"]))
}

#[test]
fn forward_reads_past_its_input() {
    let check = forward("nearest_overhang");
    let reason =
        "the proof that no tap leaves the input forgets the units that overhang the output";
    fails(check, "sim:nvidia", OUT_OF_BOUNDS, reason);
}

#[test]
fn forward_discards_what_it_reads_past_its_input() {
    forward("interpolate")
        .variant("mode", [NEAREST[0], NEAREST[1], Bilinear])
        .variant("align", [false, true])
        .allow(FindingKind::OutOfBounds, "it is known, and only the values are checked here")
        .cases(18)
        .run();
}

/// Its taps leave the input, so that every read is clamped.
fn upsampling(name: &str) -> Check<'static> {
    forward(name).dim("w", 1..=4).dim("ow", 5..=15).variant("mode", [Bilinear])
}

#[test]
fn bilinear_upsampling() {
    upsampling("bilinear").run();
}

#[test]
fn forward_reads_past_its_stage() {
    let check =
        upsampling("bilinear_staged").variant("strategy", [InterpolateStrategy::MinimizeLatency]);
    let reason = "the stage is sized for the whole output, which is smaller than a cube's tile";
    fails(check, "sim:nvidia", OUT_OF_BOUNDS, reason);
}

#[test]
fn forward_stages_the_whole_image() {
    let check = ["h", "w", "oh", "ow"]
        .into_iter()
        .fold(upsampling("bilinear_staged_large"), |check, dim| check.dim(dim, [256]))
        .dim("n", [1])
        .dim("c", [1])
        .variant("strategy", [InterpolateStrategy::MinimizeLatency])
        .cases(1);
    let reason =
        "the stage is sized for the whole output, but its limit is tested for a cube's tile";
    fails(check, "sim:nvidia", FailureKind::Launch, reason);
}

#[test]
fn forward_discards_what_it_reads_past_its_stage() {
    upsampling("bilinear_staged_values")
        .variant("strategy", [InterpolateStrategy::MinimizeLatency])
        .allow(FindingKind::OutOfBounds, "it is known, and only the values are checked here")
        .run();
}

fn backward(name: &str) -> Check<'static> {
    shapes(name)
        .input("dy", RESIZED)
        .output("dx", IMAGE)
        .cases(48)
        .kernel(|client, t| {
            let [x, dy, dx] = ["x", "dy", "dx"].map(|name| t.binding(name));
            interpolate_backward(client, x, dy, dx, options(t), t.dtype())
        })
        .reference(|t| reference::vjp(|x| resize(t, x), &t["x"], &t["dy"]))
}

#[test]
fn backward_in_f32() {
    let check = backward("nearest_backward").dim("w", [1, 2, 7, 83]).dim("ow", [1, 5, 16, 31]);
    let kind = FailureKind::Finding(FindingKind::OutOfBounds);
    fails(
        check,
        "sim:webgpu",
        kind,
        "a loop ends at the ceiling of a quotient, which WGSL may round up",
    );
}

#[test]
fn backward_computes_indices_in_f16() {
    let check = backward("nearest_backward_f16")
        .dim("h", [1])
        .dim("oh", [1])
        .dim("w", [83])
        .dim("ow", [31])
        .dtypes([F16])
        .layouts(Layouts::Contiguous);
    fails(check, "sim", FailureKind::WrongValues, "indices are computed in the tensor's dtype");
}

#[test]
fn backward_overflows_f16() {
    let check = backward("nearest_backward_overflow")
        .dim("n", [1])
        .dim("h", [1])
        .dim("oh", [1])
        .dim("c", [1])
        .dim("w", [256])
        .dim("ow", [256])
        .dtypes([F16])
        .devices([nvidia()])
        .cases(1);
    // The loop runs to the end of `usize`, so it is cut short.
    let mut config = ruda_test::Config::current();
    config.sim.step_limit = 1_000_000;
    let kind = FailureKind::Finding(FindingKind::Undefined);
    config.scope(|| fails(check, "sim:nvidia", kind, "256 * 256 is infinite in f16"));
}
