//! References and their gradients against PyTorch's, which `make.py` has saved.

use std::f64::consts::SQRT_2;

use ruda_test_tensor::reference::*;
use ruda_test_tensor::{Arithmetic, Format, TensorFile, oracle};

const F32: Arithmetic = Arithmetic::of(Format::F32);

#[track_caller]
fn assert_agree(name: &str, got: &RealTensor, expected: &RealTensor) {
    assert_eq!(got.shape(), expected.shape(), "{name}");
    let size = expected.elements().iter().map(|x| x.value().abs()).fold(0.0, f64::max);
    for (got, expected) in got.elements().iter().zip(expected.elements()) {
        assert!(
            (got.value() - expected.value()).abs() <= 1e-12 * size,
            "{name}: {got:?}, and not {expected:?}"
        );
        assert!(got.bound() <= 1e-3 * size, "{name}: {got:?} says little");
    }
}

#[test]
fn each_reference_and_its_gradient_agree_with_pytorch() {
    let file = TensorFile::read("tests/torch/results.safetensors".as_ref()).unwrap();
    let t = |name: &str| oracle::input(&file.tensors[name], F32);
    let sliding = Window::new([3, 2]).stride([2, 1]).padding([1, 1]).dilation([1, 2]);
    let pool = || Window::new([3, 2]).stride([2, 2]).padding([1, 0]);
    type Forward<'a> = &'a dyn Fn(&RealTensor) -> RealTensor;
    let operations: [(&str, &str, Forward); 27] = [
        ("softmax", "x", &|x| softmax(x, 1)),
        ("log_softmax", "x", &|x| log_softmax(x, 0)),
        ("layer_norm", "x", &|x| layer_norm(x, &t("gain"), &t("bias"), 1e-5)),
        ("rms_norm", "x", &|x| rms_norm(x, &t("gain"), 1e-5)),
        ("rms_norm_gain", "gain", &|gain| rms_norm(&t("x"), gain, 1e-5)),
        ("matmul", "x", &|x| matmul(x, &t("m"))),
        ("attention", "k", &|k| attention(&t("x"), k, &t("v"))),
        ("cross_entropy", "x", &|x| cross_entropy(x, &t("labels"), -100)),
        ("cumsum", "x", &|x| cumsum(x, 0)),
        ("extremes", "x", &|x| {
            zip(&zip(&max(x, 1), &min(x, 1), |a, b| a * b), &mean(x, 1), |a, b| a + b)
        }),
        ("gelu", "x", &|x| map(x, |x| 0.5 * x * (1.0 + (x / SQRT_2).erf()))),
        ("silu", "x", &|x| map(x, |x| x / (1.0 + (-x).exp()))),
        ("leaky_relu", "x", &|x| map(x, |x| x.if_less(0.0, 0.1 * x, x))),
        ("waves", "x", &|x| map(x, |x| x.sin() * x.cos() + x.tanh().powi(3))),
        ("powers", "x", &|x| map(x, |x| x.abs().powf(1.5) + x.abs().sqrt().ln() + x.powi(-2))),
        ("gather", "x", &|x| gather(x, 1, &t("repeats"))),
        ("index_select", "x", &|x| index_select(x, 1, &t("repeats"))),
        ("scatter", "x", &|x| scatter(&t("z"), 1, &t("index"), x)),
        ("scatter_add", "x", &|x| scatter_add(&t("z"), 1, &t("repeats"), x)),
        ("conv", "image", &|x| conv(x, &t("weights"), &sliding)),
        ("conv_weights", "weights", &|weights| conv(&t("image"), weights, &sliding)),
        ("conv1d", "line", &|x| conv(x, &t("taps"), &Window::new([3]).stride([3]).padding([2]))),
        ("max_pool", "image", &|x| max_pool(x, &pool().dilation([2, 1]).overhangs(true))),
        ("avg_pool", "image", &|x| avg_pool(x, &pool())),
        ("avg_pool_overhanging", "image", &|x| avg_pool(x, &pool().overhangs(true))),
        ("avg_pool_unpadded", "image", &|x| {
            avg_pool(x, &pool().overhangs(true).counts_padding(false))
        }),
        ("avg_pool3d", "cube", &|x| {
            avg_pool(x, &Window::new([2; 3]).stride([3; 3]).padding([1; 3]).overhangs(true))
        }),
    ];
    for (name, argument, forward) in operations {
        let [y, dy, dx] = ["y", "dy", "dx"].map(|part| t(&format!("{name}.{part}")));
        assert_agree(name, &F32.scope(|| forward(&t(argument))), &y);
        assert_agree(name, &F32.scope(|| vjp(forward, &t(argument), &dy)), &dx);
    }
}

fn vector(values: &[f64]) -> RealTensor {
    RealTensor::from_vec([values.len()], values.iter().map(|&value| value.into()).collect())
}

#[test]
fn a_kink_or_a_tie_accepts_either_side_and_no_more() {
    let ends = |forward: fn(&RealTensor) -> RealTensor, x: &[f64], dy: &[f64]| {
        let dx = F32.scope(|| vjp(forward, &vector(x), &vector(dy)));
        Vec::from_iter(
            dx.elements()
                .iter()
                .map(|dx| [-1.0, 1.0].map(|side| (dx.value() + side * dx.bound()).round())),
        )
    };
    let (x, dy) = ([-1.0, 0.0, 1.0], [8.0; 3]);
    assert_eq!(ends(|x| map(x, |x| x.max(0.0)), &x, &dy), [[0.0, 0.0], [0.0, 8.0], [8.0, 8.0]]);
    assert_eq!(ends(|x| map(x, Real::abs), &x, &dy), [[-8.0, -8.0], [-8.0, 8.0], [8.0, 8.0]]);
    assert_eq!(
        ends(|x| map(x, |x| x.if_less(0.0, 0.0, x)), &x, &dy),
        [[0.0, 0.0], [0.0, 8.0], [8.0, 8.0]]
    );
    assert_eq!(ends(|x| max(x, 0), &[2.0, 1.0, 2.0], &[8.0]), [[0.0, 8.0], [0.0, 0.0], [0.0, 8.0]]);
}

#[test]
fn what_no_output_takes_passes_nothing_back() {
    let root = |x: &RealTensor| map(x, |x| x.if_less(0.0, 0.0, x.sqrt()));
    let dx = F32.scope(|| vjp(root, &vector(&[-4.0, 4.0]), &vector(&[1.0, 1.0])));
    assert_eq!([dx[[0]].value(), dx[[0]].bound(), dx[[1]].value()], [0.0, 0.0, 0.25]);
}

#[test]
fn a_value_from_an_earlier_gradient_is_a_constant() {
    let (x, mut kept) = (vector(&[3.0]), None);
    vjp(|x| kept.insert(x.clone()).clone(), &x, &x);
    let dx = vjp(|x| zip(x, &kept.unwrap(), |x, kept| x * kept), &x, &vector(&[1.0]));
    assert_eq!(dx[[0]].value(), 3.0);
}

#[test]
fn mistakes_are_named() {
    let x = vector(&[1.0, 2.0]);
    let message = |mistake: &dyn Fn() -> RealTensor| {
        let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(mistake)).unwrap_err();
        payload
            .downcast_ref::<String>()
            .cloned()
            .unwrap_or_else(|| payload.downcast_ref::<&str>().unwrap().to_string())
    };
    assert!(
        message(&|| vjp(|x| sum(x, 0), &x, &x))
            .contains("gives shape [], but its gradient has shape [2]")
    );
    assert!(
        message(&|| vjp(|y| vjp(RealTensor::clone, y, y), &x, &x))
            .contains("inside the forward pass")
    );
    assert!(message(&|| gather(&x, 0, &x)).contains("2 is no index into an axis of 2"));
    assert!(message(&|| conv(&x, &x, &Window::new([1]))).contains("make no convolution"));
    assert_eq!(vjp(RealTensor::clone, &x, &x)[[1]].value(), 2.0);
}
