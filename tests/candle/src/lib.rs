//! A small Llama gives the same logits on CUDA as on candle's own processor back end.

#![cfg(test)]

use std::collections::HashMap;

use candle_core::{DType, Device, Result, Tensor};
use candle_nn::{VarBuilder, VarMap};
use candle_transformers::models::llama::{Cache, Config, Llama};

const PROMPT: [u32; 7] = [3, 141, 59, 26, 5, 35, 89];

fn config() -> Config {
    Config {
        hidden_size: 96,
        intermediate_size: 200,
        vocab_size: 150,
        num_hidden_layers: 2,
        num_attention_heads: 4,
        num_key_value_heads: 2,
        max_position_embeddings: 32,
        ..Config::config_7b_v2(false)
    }
}

/// The processor's generator cannot be seeded, so each weight is a hash of its name and place.
fn weights() -> Result<HashMap<String, Tensor>> {
    let variables = VarMap::new();
    Llama::load(VarBuilder::from_varmap(&variables, DType::F32, &Device::Cpu), &config())?;
    let all = variables.data().lock().unwrap();
    let weight = |(name, like): (&String, &candle_core::Var)| {
        let seed: f64 =
            name.bytes().enumerate().map(|(at, byte)| at as f64 * f64::from(byte)).sum();
        let noise = |at: usize| ((seed + at as f64).sin() * 43_758.5).fract() as f32;
        let centre = if like.rank() == 1 { 1.0 } else { 0.0 };
        let values = (0..like.elem_count()).map(|at| centre + 0.2 * noise(at)).collect();
        Ok((name.clone(), Tensor::from_vec(values, like.shape(), &Device::Cpu)?))
    };
    all.iter().map(weight).collect()
}

/// Those after the first five tokens at once, and after each of the rest through the cache.
fn logits(dtype: DType, device: &Device) -> Result<Vec<f32>> {
    let model = Llama::load(VarBuilder::from_tensors(weights()?, dtype, device), &config())?;
    let (mut cache, mut all) = (Cache::new(true, dtype, &config(), device)?, Vec::new());
    for part in [0..5, 5..6, 6..7] {
        let tokens = Tensor::new(&PROMPT[part.clone()], device)?.unsqueeze(0)?;
        all.extend(
            model.forward(&tokens, part.start, &mut cache)?.flatten_all()?.to_vec1::<f32>()?,
        );
    }
    Ok(all)
}

fn compare(dtype: DType, tolerance: f32) -> Result<()> {
    let (expected, got) =
        (logits(DType::F32, &Device::Cpu)?, logits(dtype, &Device::new_cuda(0)?)?);
    let largest = expected.iter().fold(0.0, |most, value| value.abs().max(most));
    assert!(largest > 1.0 && got.len() == expected.len());
    let worst = got
        .iter()
        .zip(&expected)
        .map(|(a, b)| (a - b).abs() / largest)
        .max_by(f32::total_cmp)
        .unwrap();
    println!("{dtype:?}: the logits differ by {worst:.1e} of the largest");
    assert!(worst <= tolerance);
    Ok(())
}

#[test]
fn in_f32() -> Result<()> {
    compare(DType::F32, 1e-5)
}

#[test]
fn in_f16() -> Result<()> {
    compare(DType::F16, 8.0 * 2f32.powi(-10))
}

#[test]
fn in_bf16() -> Result<()> {
    compare(DType::BF16, 8.0 * 2f32.powi(-7))
}
