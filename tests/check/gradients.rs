//! Backward kernels as the textbooks write them, against the forward reference alone.

use cubecl::prelude::*;
use ruda_test::check::FailureKind::WrongValues;
use ruda_test::reference::{self, RealTensor};
use ruda_test::{Check, Layouts};

use crate::{failure, outcome};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Layer {
    Relu,
    Sigmoid,
    Silu,
    Tanh,
    Softmax,
    Norm,
}

impl Layer {
    fn forward(self, x: &RealTensor) -> RealTensor {
        let constant = |value: f64| RealTensor::from_vec([1], vec![value.into()]);
        match self {
            Self::Relu => reference::map(x, |x| x.max(0.0)),
            Self::Sigmoid => reference::map(x, |x| 1.0 / (1.0 + (-x).exp())),
            Self::Silu => reference::map(x, |x| x / (1.0 + (-x).exp())),
            Self::Tanh => reference::map(x, |x| x.tanh()),
            Self::Softmax => reference::softmax(x, 0),
            Self::Norm => reference::layer_norm(x, &constant(1.0), &constant(0.0), 1e-5),
        }
    }
}

/// `y` is what the forward pass has saved.
#[cube(launch)]
fn backward(
    x: &[f32],
    y: &[f32],
    dy: &[f32],
    dx: &mut [f32],
    scale: f32,
    #[comptime] layer: Layer,
) {
    let (i, n) = (CUBE_POS, f32::cast_from(x.len()));
    let mut mean = 0.0f32;
    let mut squares = 0.0f32;
    let mut total = 0.0f32;
    let mut along = 0.0f32;

    if comptime!(matches!(layer, Layer::Softmax | Layer::Norm)) {
        for j in 0..x.len() {
            mean += x[j] / n;
            total += dy[j];
            along += dy[j] * y[j];
        }
        for j in 0..x.len() {
            squares += (x[j] - mean) * (x[j] - mean);
        }
    }
    let sigmoid = 1.0 / (1.0 + (-x[i]).exp());
    dx[i] = scale
        * match layer {
            Layer::Relu => select(x[i] >= 0.0, dy[i], 0.0),
            Layer::Sigmoid => dy[i] * y[i] * (1.0 - y[i]),
            Layer::Silu => dy[i] * sigmoid * (1.0 + x[i] * (1.0 - sigmoid)),
            Layer::Tanh => dy[i] * (1.0 - y[i] * y[i]),
            Layer::Softmax => y[i] * (dy[i] - along),
            Layer::Norm => (dy[i] - total / n - y[i] * along / n) / (squares / n + 1e-5).sqrt(),
        };
}

#[test]
fn each_passes_and_fails_if_it_is_a_thousandth_off() {
    use Layer::*;
    for layer in [Relu, Sigmoid, Silu, Tanh, Softmax, Norm] {
        let check = |scale: f32| {
            Check::new("backward")
                .dim("n", 1..=24)
                .input("x", ["n"])
                .derived_input("y", ["n"], move |t| layer.forward(&t["x"]))
                .input("dy", ["n"])
                .output("dx", ["n"])
                .kernel(move |client, t| {
                    let [x, y, dy, dx] = ["x", "y", "dy", "dx"].map(|name| t.buffer_arg(name));
                    backward::launch(
                        client,
                        CubeCount::new_1d(t.dim("n") as u32),
                        CubeDim::new_single(),
                        x,
                        y,
                        dy,
                        dx,
                        scale,
                        layer,
                    )
                })
                .reference(move |t| reference::vjp(|x| layer.forward(x), &t["x"], &t["dy"]))
                .layouts(Layouts::Contiguous)
        };
        let summary = outcome(check(1.0)).unwrap_or_else(|error| panic!("{layer:?}: {error}"));
        assert!(summary.ran > 170, "{layer:?}: {summary}");
        assert_eq!(failure(check(1.001)).kind, WrongValues);
    }
}
