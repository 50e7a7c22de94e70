//! A CNN and a small transformer train on CUDA as they do on Flex, Burn's CPU back end in plain Rust.

#![cfg(test)]

use burn::nn::conv::{Conv2d, Conv2dConfig};
use burn::nn::loss::CrossEntropyLossConfig;
use burn::nn::pool::{AdaptiveAvgPool2dConfig, MaxPool2dConfig};
use burn::nn::transformer::{
    TransformerEncoder, TransformerEncoderConfig, TransformerEncoderInput,
};
use burn::nn::{
    BatchNorm, BatchNormConfig, Embedding, EmbeddingConfig, Linear, LinearConfig, PaddingConfig2d,
};
use burn::optim::{GradientsParams, SgdConfig};
use burn::prelude::*;
use burn::tensor::activation::relu;

const STEPS: usize = 4;
const BATCH: usize = 4;
const CLASSES: usize = 5;
/// cubek rounds the operands of a matrix product to tf32, which has 11 bits.
const TOLERANCE: f32 = 2e-3;

trait Classifier: Module {
    fn logits(&self, device: &Device) -> Tensor<2>;
}

#[derive(Module, Debug)]
struct Cnn {
    first: Conv2d,
    norm: BatchNorm,
    second: Conv2d,
    head: Linear,
}

impl Classifier for Cnn {
    fn logits(&self, device: &Device) -> Tensor<2> {
        let pixels = Vec::from_iter(
            (0..BATCH * 3 * 12 * 12).map(|at| (at as f32 * 0.37 + (at * at % 17) as f32).sin()),
        );
        let x = Tensor::from_data(TensorData::new(pixels, [BATCH, 3, 12, 12]), device);
        let x = relu(self.norm.forward(self.first.forward(x)));
        let x = relu(self.second.forward(MaxPool2dConfig::new([2, 2]).init().forward(x)));
        self.head.forward(AdaptiveAvgPool2dConfig::new([2, 2]).init().forward(x).flatten(1, 3))
    }
}

#[derive(Module, Debug)]
struct Transformer {
    embedding: Embedding,
    encoder: TransformerEncoder,
    head: Linear,
}

impl Classifier for Transformer {
    fn logits(&self, device: &Device) -> Tensor<2> {
        let tokens = Vec::from_iter((0..BATCH as i32 * 6).map(|at| at * at % 19));
        let x =
            self.embedding.forward(Tensor::from_data(TensorData::new(tokens, [BATCH, 6]), device));
        let x = self.encoder.forward(TransformerEncoderInput::new(x));
        self.head.forward(x.mean_dim(1).flatten(1, 2))
    }
}

fn losses(mut model: impl Classifier, device: &Device) -> Vec<f32> {
    let mut optimizer = SgdConfig::new().init();
    let mut losses = Vec::new();
    for _ in 0..STEPS {
        let labels = Tensor::from_data([0, 3, 4, 1], device);
        let loss = CrossEntropyLossConfig::new().init(device).forward(model.logits(device), labels);
        let gradients = GradientsParams::from_grads(loss.backward(), &model);
        model = optimizer.step(0.1, model, gradients);
        losses.push(loss.into_scalar());
    }
    losses
}

fn trains_alike<M: Classifier>(new: impl Fn(&Device) -> M) {
    #[cfg(feature = "cuda")]
    let gpu = Device::cuda(0);
    #[cfg(feature = "wgpu")]
    let gpu = Device::wgpu(Default::default());
    let (cpu, gpu) = (Device::flex().autodiff(), gpu.autodiff());
    let model = new(&cpu);
    // Parameters are drawn on first use, and both devices must start from the same ones.
    model.logits(&cpu);
    let got = losses(model.clone().fork(&gpu), &gpu);
    let expected = losses(model.fork(&cpu), &cpu);
    println!("losses {got:?}, and on the CPU {expected:?}");
    assert!(expected[STEPS - 1] < 0.98 * expected[0], "it learns nothing");
    assert!(
        got.iter()
            .zip(&expected)
            .all(|(got, expected)| (got - expected).abs() <= TOLERANCE * expected.max(1.0))
    );
}

#[test]
fn a_cnn_trains() {
    trains_alike(|device| Cnn {
        first: Conv2dConfig::new([3, 8], [3, 3]).with_padding(PaddingConfig2d::Same).init(device),
        norm: BatchNormConfig::new(8).init(device),
        second: Conv2dConfig::new([8, 8], [3, 3]).init(device),
        head: LinearConfig::new(32, CLASSES).init(device),
    });
}

#[test]
fn a_transformer_trains() {
    trains_alike(|device| Transformer {
        embedding: EmbeddingConfig::new(19, 16).init(device),
        encoder: TransformerEncoderConfig::new(16, 32, 2, 1).with_dropout(0.0).init(device),
        head: LinearConfig::new(16, CLASSES).init(device),
    });
}
