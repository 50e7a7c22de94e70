//! The Adam optimizer. Each step takes a gradient, and gives the new weights.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::stepping::{Context, Fields, Node, NodeResult};

use super::zeros;
use crate::faulty::Twin;

const RATE: f32 = 0.01;
/// How much of the mean gradient, and of the mean square, each step keeps.
const KEPT: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;

#[cube(launch)]
fn adam_kernel(
    gradient: &[f32],
    weights: &mut [f32],
    m: &mut [f32],
    v: &mut [f32],
    m_bias: f32,
    v_bias: f32,
) {
    let i = ABSOLUTE_POS;
    let (m_kept, v_kept) = (comptime!(KEPT[0]), comptime!(KEPT[1]));
    if i < weights.len() {
        m[i] = m_kept * m[i] + (1.0 - m_kept) * gradient[i];
        v[i] = v_kept * v[i] + (1.0 - v_kept) * gradient[i] * gradient[i];
        weights[i] -= RATE * (m[i] / m_bias) / ((v[i] / v_bias).sqrt() + EPSILON);
    }
}

/// The faulty twin corrects the bias as if one more step had passed.
#[derive(Debug)]
pub struct Adam {
    weights: TensorHandle,
    m: TensorHandle,
    v: TensorHandle,
    steps: i32,
    twin: Twin,
}

impl Adam {
    pub fn new(client: &Client, len: usize, twin: Twin) -> Self {
        let [weights, m, v] = ["weights", "m", "v"].map(|name| zeros(client, name, &[len]));
        Self { weights, m, v, steps: 0, twin }
    }
}

impl Node for Adam {
    const INPUTS: &[&str] = &["gradient"];
    const OUTPUTS: &[&str] = &["new"];

    fn update(&mut self, context: &mut Context) -> NodeResult {
        self.steps += 1;
        let [m_bias, v_bias] =
            KEPT.map(|kept| (1.0 - f64::from(kept).powi(self.steps + self.twin.pick(1, 0))) as f32);
        let gradient = context.tensor("gradient")?;
        let tensors = [&gradient, &self.weights, &self.m, &self.v];
        let [gradient, weights, m, v] =
            tensors.map(|tensor| tensor.clone().binding().into_buffer_arg());
        let cubes = CubeCount::new_1d(self.weights.shape()[0].div_ceil(2) as u32);
        adam_kernel::launch(
            context.client(),
            cubes,
            CubeDim::new_1d(2),
            gradient,
            weights,
            m,
            v,
            m_bias,
            v_bias,
        );
        context.write("new", &self.weights)
    }

    fn state(&mut self, fields: &mut Fields) {
        fields.field("weights", &mut self.weights).field("steps", &mut self.steps);
        fields.field("m", &mut self.m).field("v", &mut self.v);
    }
}

#[derive(Debug)]
pub struct HostAdam {
    weights: Vec<f64>,
    m: Vec<f64>,
    v: Vec<f64>,
    steps: i32,
}

impl HostAdam {
    pub fn new(len: usize) -> Self {
        Self { weights: vec![0.0; len], m: vec![0.0; len], v: vec![0.0; len], steps: 0 }
    }
}

impl Node for HostAdam {
    const INPUTS: &[&str] = &["gradient"];
    const OUTPUTS: &[&str] = &["new"];

    fn update(&mut self, context: &mut Context) -> NodeResult {
        self.steps += 1;
        let [m_kept, v_kept] = KEPT.map(f64::from);
        for (i, gradient) in context.read("gradient")?.to_vec::<f64>().into_iter().enumerate() {
            self.m[i] += (1.0 - m_kept) * (gradient - self.m[i]);
            self.v[i] += (1.0 - v_kept) * (gradient.powi(2) - self.v[i]);
            let (mean, square) = (
                self.m[i] / (1.0 - m_kept.powi(self.steps)),
                self.v[i] / (1.0 - v_kept.powi(self.steps)),
            );
            self.weights[i] -= f64::from(RATE) * mean / (square.sqrt() + f64::from(EPSILON));
        }
        context.write("new", self.weights.clone())
    }

    fn state(&mut self, fields: &mut Fields) {
        fields.field("weights", &mut self.weights).field("steps", &mut self.steps);
        fields.field("m", &mut self.m).field("v", &mut self.v);
    }
}
