//! Decoding with a key-value cache. Each step takes a token's query, key and value, as the rows of
//! one input, and attends to the latest [`WINDOW`] tokens.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::stepping::{Context, Fields, Node, NodeResult};

use super::zeros;
use crate::faulty::Twin;

pub const WINDOW: usize = 8;
/// The elements of a query, a key and a value.
pub const SIZE: usize = 4;

/// The cache is a ring. Each slot holds a key and then a value.
#[cube(launch)]
fn remember(token: &[f32], cache: &mut [f32], position: usize, #[comptime] twin: Twin) {
    let mut slot = position % WINDOW;
    if comptime!(twin.is_faulty()) && position >= WINDOW {
        slot = (position + 1) % WINDOW;
    }
    cache[slot * 2 * SIZE + ABSOLUTE_POS] = token[SIZE + ABSOLUTE_POS];
}

#[cube(launch)]
fn attend(token: &[f32], cache: &[f32], out: &mut [f32], filled: usize) {
    let mut weights = 0.0f32;
    let mut mixed = 0.0f32;
    for slot in 0..filled {
        let mut score = 0.0f32;
        for i in 0..SIZE {
            score += token[i] * cache[slot * 2 * SIZE + i];
        }
        // Scores of tokens within ±1 are small, so no maximum is subtracted.
        weights += score.exp();
        mixed += score.exp() * cache[slot * 2 * SIZE + SIZE + ABSOLUTE_POS];
    }
    out[ABSOLUTE_POS] = mixed / weights;
}

/// The faulty twin wraps to slot 1, and so keeps a token that has left the window.
#[derive(Debug)]
pub struct Decoder {
    cache: TensorHandle,
    position: usize,
    twin: Twin,
}

impl Decoder {
    pub fn new(client: &Client, twin: Twin) -> Self {
        Self { cache: zeros(client, "cache", &[WINDOW, 2, SIZE]), position: 0, twin }
    }
}

impl Node for Decoder {
    const INPUTS: &[&str] = &["token"];
    const OUTPUTS: &[&str] = &["out"];

    fn update(&mut self, context: &mut Context) -> NodeResult {
        let (client, token) = (context.client(), context.tensor("token")?);
        let out = ruda_test::TestInput::builder(client.clone(), [SIZE]).output().generate();
        let arg = |tensor: &TensorHandle| tensor.clone().binding().into_buffer_arg();
        let (cubes, unit) = (|count: usize| CubeCount::new_1d(count as u32), CubeDim::new_single());
        remember::launch(
            client,
            cubes(2 * SIZE),
            unit,
            arg(&token),
            arg(&self.cache),
            self.position,
            self.twin,
        );
        self.position += 1;
        attend::launch(
            client,
            cubes(SIZE),
            unit,
            arg(&token),
            arg(&self.cache),
            arg(&out),
            self.position.min(WINDOW),
        );
        context.write("out", &out)
    }

    fn state(&mut self, fields: &mut Fields) {
        fields.field("cache", &mut self.cache).field("position", &mut self.position);
    }
}

/// It keeps the latest tokens in order, with no ring.
#[derive(Debug, Default)]
pub struct HostDecoder {
    tokens: Vec<f64>,
}

impl Node for HostDecoder {
    const INPUTS: &[&str] = &["token"];
    const OUTPUTS: &[&str] = &["out"];

    fn update(&mut self, context: &mut Context) -> NodeResult {
        let token = context.read("token")?.to_vec::<f64>();
        self.tokens.extend(&token);
        self.tokens.drain(..self.tokens.len().saturating_sub(WINDOW * 3 * SIZE));
        let weight = |earlier: &[f64]| {
            token.iter().zip(&earlier[SIZE..2 * SIZE]).map(|(q, k)| q * k).sum::<f64>().exp()
        };
        let total: f64 = self.tokens.chunks(3 * SIZE).map(weight).sum();
        let mix = |i: usize| {
            self.tokens
                .chunks(3 * SIZE)
                .map(|earlier| weight(earlier) / total * earlier[2 * SIZE + i])
                .sum::<f64>()
        };
        context.write("out", (0..SIZE).map(mix).collect::<Vec<_>>())
    }

    fn state(&mut self, fields: &mut Fields) {
        fields.field("tokens", &mut self.tokens);
    }
}
