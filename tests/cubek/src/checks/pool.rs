//! Pooling, forward and backward.

use super::*;
use cubek_pool::{definition::*, *};
use ruda_test::{Special, dtype::I32};

fn avg_mode(case: &Params) -> PoolMode<2> {
    let Slide { size, stride, pad, ceil, .. } = Slide::of(case);
    AvgPoolOptions::new([size; 2], [stride; 2], [pad; 2], ceil, case.variant("count_pad")).into()
}

fn max_mode(case: &Params) -> PoolMode<2> {
    let Slide { size, stride, pad, dilation, ceil } = Slide::of(case);
    MaxPoolOptions::new([size; 2], [stride; 2], [pad; 2], [dilation; 2], ceil).into()
}

fn adaptive_mode(case: &Params) -> PoolMode<2> {
    AdaptiveAvgPoolOptions::new([case.dim("oh"), case.dim("ow")]).into()
}

fn avg_pool(case: &Params, x: &RealTensor) -> RealTensor {
    let window = Slide::of(case).window().counts_padding(case.variant("count_pad"));
    nhwc(x, |x| reference::avg_pool(x, &window))
}

fn max_pool(case: &Params, x: &RealTensor) -> RealTensor {
    nhwc(x, |x| reference::max_pool(x, &Slide::of(case).window()))
}

fn adaptive_pool(case: &Params, x: &RealTensor) -> RealTensor {
    RealTensor::from_fn(RESIZED.map(|name| case.dim(name)), |at| {
        let [rows, cols] = [(at[1], "h", "oh"), (at[2], "w", "ow")].map(|(i, from, to)| {
            let (from, to) = (case.dim(from), case.dim(to));
            i * from / to..((i + 1) * from).div_ceil(to)
        });
        let count = (rows.len() * cols.len()) as f64;
        let cells = rows.flat_map(|row| cols.clone().map(move |col| [at[0], row, col, at[3]]));
        cells.map(|cell| x[cell]).sum::<Real>() / count
    })
}

fn avg_shapes(name: &str) -> Check<'static> {
    Slide::check(name)
        .variant("dilation", [1usize])
        .variant("count_pad", [false, true])
        .input("x", IMAGE)
        .cases(64)
}

fn adaptive_shapes(name: &str) -> Check<'static> {
    on_the_simulator(name)
        .dim("n", 1..=2)
        .dim("h", 1..=7)
        .dim("w", 1..=20)
        .dim("c", 1..=8)
        .dim("oh", 1..=5)
        .dim("ow", 1..=9)
        .input("x", IMAGE)
        .dtypes([F32, F16])
        .cases(64)
}

fn avg(name: &str) -> Check<'static> {
    avg_shapes(name)
        .output("y", RESIZED)
        .kernel(|client, t| pool2d(client, t.binding("x"), t.binding("y"), avg_mode(t), t.dtype()))
        .reference(|t| avg_pool(t, &t["x"]))
}

#[test]
fn avg_in_f32() {
    avg("avg_pool").run();
}

#[test]
fn avg_sums_in_f16() {
    let check = avg("avg_pool_of_ones")
        .dim("n", [1])
        .dim("h", [56])
        .dim("w", [56])
        .dim("c", [1])
        .dim("k", [56])
        .input("x", Operand::new(IMAGE).bernoulli(1.0))
        .dtypes([F16])
        .cases(8);
    fails(check, "sim", FailureKind::WrongValues, "the sum is kept in f16, and stops at 2048");
}

#[test]
fn avg_ignores_the_strides_of_its_output() {
    let check = avg("avg_pool_strided").output("y", Operand::new(RESIZED).layouts(Layouts::Any));
    fails(check, "sim", FailureKind::StrayWrite, "the vector width is chosen from the input alone");
}

fn avg_backward(name: &str) -> Check<'static> {
    avg_shapes(name)
        .input("dy", RESIZED)
        .output("dx", IMAGE)
        .kernel(|client, t| {
            let [x, dy, dx] = ["x", "dy", "dx"].map(|name| t.binding(name));
            pool2d_backward(client, x, dy, dx, avg_mode(t), t.dtype())
        })
        .reference(|t| reference::vjp(|x| avg_pool(t, x), &t["x"], &t["dy"]))
}

#[test]
fn avg_backward_in_f32() {
    avg_backward("avg_pool_backward").run();
}

#[test]
fn avg_backward_ignores_the_strides_of_its_gradient() {
    let check = avg_backward("avg_pool_backward_strided")
        .input("dy", Operand::new(RESIZED).layouts(Layouts::Any));
    fails(
        check,
        "sim",
        FailureKind::Finding(FindingKind::Uninitialized),
        "the vector width is chosen from `x`, which is never read",
    );
}

fn max(name: &str) -> Check<'static> {
    Slide::check(name)
        .input("x", IMAGE)
        .output("y", RESIZED)
        .dtypes([F32, F16])
        .cases(64)
        .kernel(|client, t| pool2d(client, t.binding("x"), t.binding("y"), max_mode(t), t.dtype()))
        .reference(|t| max_pool(t, &t["x"]))
}

#[test]
fn max_of_finite_values() {
    max("max_pool").run();
}

#[test]
fn max_loses_negative_infinity() {
    let check =
        max("max_pool_infinite").special_values([Special::NegativeInfinity]).devices([nvidia()]);
    fails(
        check,
        "sim:nvidia",
        FailureKind::WrongValues,
        "the maximum starts at the lowest finite number",
    );
}

#[test]
fn max_loses_nan() {
    let check = max("max_pool_nan").special_values([Special::NaN]).devices([nvidia()]);
    fails(check, "sim:nvidia", FailureKind::WrongValues, "`max` passes over a NaN");
}

/// The place in its image of each window's first maximum.
fn max_indices(case: &Params, x: &RealTensor) -> RealTensor {
    let Slide { size, stride, pad, dilation, .. } = Slide::of(case);
    let (h, w) = (case.dim("h"), case.dim("w"));
    let taps = |place: usize, len: usize| {
        (0..size)
            .filter_map(move |tap| (place * stride + tap * dilation).checked_sub(pad))
            .filter(move |&i| i < len)
    };
    RealTensor::from_fn(RESIZED.map(|name| case.dim(name)), |at| {
        let value = |i: usize| x[[at[0], i / w, i % w, at[3]]].value();
        let pixels = taps(at[1], h).flat_map(|row| taps(at[2], w).map(move |col| row * w + col));
        let first = pixels.reduce(|best, i| if value(i) > value(best) { i } else { best });
        Real::from(first.unwrap() as f64)
    })
}

#[test]
fn max_with_indices() {
    Slide::check("max_pool_with_indices")
        .input("x", IMAGE)
        .output("y", RESIZED)
        .output("indices", Operand::new(RESIZED).dtype(I32))
        .cases(48)
        .kernel(|client, t| {
            let [x, y, indices] = ["x", "y", "indices"].map(|name| t.binding(name));
            pool2d_with_indices(client, x, y, indices, max_mode(t), t.dtype())
        })
        .reference(|t| (max_pool(t, &t["x"]), max_indices(t, &t["x"])))
        .run();
}

#[test]
fn max_backward() {
    Slide::check("max_pool_backward")
        .input("x", IMAGE)
        .derived_input("indices", Operand::new(RESIZED).dtype(I32), |t| max_indices(t, &t["x"]))
        .input("dy", RESIZED)
        .output("dx", IMAGE)
        .cases(64)
        .kernel(|client, t| {
            let [x, indices, dy, dx] = ["x", "indices", "dy", "dx"].map(|name| t.binding(name));
            pool2d_with_indices_backward(client, x, dy, indices, dx, max_mode(t), t.dtype(), I32)
        })
        .reference(|t| reference::vjp(|x| max_pool(t, x), &t["x"], &t["dy"]))
        .run();
}

#[test]
fn adaptive() {
    adaptive_shapes("adaptive_pool")
        .output("y", RESIZED)
        .kernel(|client, t| {
            pool2d(client, t.binding("x"), t.binding("y"), adaptive_mode(t), t.dtype())
        })
        .reference(|t| adaptive_pool(t, &t["x"]))
        .run();
}

#[test]
fn adaptive_backward() {
    adaptive_shapes("adaptive_pool_backward")
        .input("dy", RESIZED)
        .output("dx", IMAGE)
        .kernel(|client, t| {
            let [x, dy, dx] = ["x", "dy", "dx"].map(|name| t.binding(name));
            pool2d_backward(client, x, dy, dx, adaptive_mode(t), t.dtype())
        })
        .reference(|t| reference::vjp(|x| adaptive_pool(t, x), &t["x"], &t["dy"]))
        .run();
}
