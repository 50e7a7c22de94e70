//! Convolution, and its two gradients.

use super::*;
use cubecl::prelude::ElemType;
use cubek_convolution::{
    AcceleratedTileKind, ConvAlgorithm, ConvolutionArgs, ConvolutionInputs, Strategy, launch_ref,
};
use cubek_matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek_std::InputBinding;

const WEIGHTS: [&str; 4] = ["oc", "k", "k", "c"];
const FEATURES: [&str; 4] = ["n", "oh", "ow", "oc"];

fn shapes(name: &str) -> Check<'static> {
    Slide::check(name)
        .dim("oc", [3, 8, 16, 20])
        .variant("ceil", [false])
        .dtypes([F16])
        .devices([nvidia()])
        .cases(24)
}

fn launch(
    client: &Client,
    case: &Params,
    inputs: ConvolutionInputs,
    dtype: ElemType,
) -> Result<(), String> {
    let Slide { stride, pad, dilation, .. } = Slide::of(case);
    let args = ConvolutionArgs { stride: [stride; 2], padding: [pad; 2], dilation: [dilation; 2] };
    let strategy = Strategy::Inferred {
        algorithm: ConvAlgorithm::SimpleSyncCyclic,
        tile_kind: AcceleratedTileKind::Cmma,
    };
    let dtypes =
        MatmulElems::from_globals(&MatmulGlobalElems { lhs: dtype, rhs: dtype, out: dtype });
    launch_ref(&strategy, client, inputs, args, dtypes).map_err(|error| format!("{error:?}"))
}

fn conv(case: &Params, x: &RealTensor, weights: &RealTensor) -> RealTensor {
    nhwc(x, |x| reference::conv(x, &weights.permute([0, 3, 1, 2]), &Slide::of(case).window()))
}

fn zeros(case: &Params, shape: [&str; 4]) -> RealTensor {
    RealTensor::from_fn(shape.map(|name| case.dim(name)), |_| Real::from(0.0))
}

#[test]
fn forward() {
    shapes("conv")
        .input("x", IMAGE)
        .input("weights", WEIGHTS)
        .output("y", FEATURES)
        .kernel(|client, t| {
            let [input, weight] =
                ["x", "weights"].map(|name| InputBinding::new(t.binding(name), t.dtype()));
            let inputs =
                ConvolutionInputs::Forward { input, weight, bias: None, out: t.binding("y") };
            launch(client, t, inputs, t.dtype())
        })
        .reference(|t| conv(t, &t["x"], &t["weights"]))
        .run();
}

#[test]
fn data_gradient() {
    shapes("conv_data_gradient")
        .input("dy", FEATURES)
        .input("weights", WEIGHTS)
        .output("dx", IMAGE)
        .kernel(|client, t| {
            let [out_grad, weights] =
                ["dy", "weights"].map(|name| InputBinding::new(t.binding(name), t.dtype()));
            let inputs =
                ConvolutionInputs::BackwardData { out_grad, weights, in_grad: t.binding("dx") };
            launch(client, t, inputs, t.dtype())
        })
        .reference(|t| reference::vjp(|x| conv(t, x, &t["weights"]), &zeros(t, IMAGE), &t["dy"]))
        .run();
}

fn weight_gradient(name: &str) -> Check<'static> {
    shapes(name)
        .input("x", IMAGE)
        .input("dy", FEATURES)
        .output("dweights", WEIGHTS)
        .kernel(|client, t| {
            let [input, out_grad] =
                ["x", "dy"].map(|name| InputBinding::new(t.binding(name), t.dtype()));
            let inputs = ConvolutionInputs::BackwardWeight {
                input,
                out_grad,
                weight_grad: t.binding("dweights"),
            };
            launch(client, t, inputs, t.dtype())
        })
        .reference(|t| {
            reference::vjp(|weights| conv(t, &t["x"], weights), &zeros(t, WEIGHTS), &t["dy"])
        })
}

#[test]
fn weight_gradient_of_ragged_channels() {
    weight_gradient("conv_weight_gradient").dim("oc", [3, 5]).dim("c", [3, 5]).run();
}

/// 16 output channels fill a stage, and the `k * k * 8` weights of each do not.
fn full_rows(name: &str, size: usize) -> Check<'static> {
    weight_gradient(name)
        .dim("k", [size])
        .dim("oc", [16])
        .dim("c", [8])
        .variant("pad", [0usize])
        .variant("dilation", [1usize])
        .cases(4)
}

const SWAPPED: &str = "the transposed layout swaps its bounds, but not the flags that check them";

#[test]
fn weight_gradient_races() {
    fails(full_rows("conv_weight_gradient_1x1", 1), "sim:nvidia", RACE, SWAPPED);
}

#[test]
fn weight_gradient_races_in_3x3() {
    fails(full_rows("conv_weight_gradient_3x3", 3), "sim:nvidia", RACE, SWAPPED);
}

#[test]
fn weight_gradient_comes_out_zero() {
    let check =
        full_rows("conv_weight_gradient_values", 1).allow(FindingKind::Race, "to see the values");
    fails(check, "sim:nvidia", FailureKind::WrongValues, SWAPPED);
}
