//! Attention for one head, fused: the scores never reach global memory. One cube takes one query,
//! and goes through the keys a block at a time.
//!
//! The softmax is computed online. When a block raises the maximum score, what has been summed so
//! far is scaled down to match.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;

use crate::worked::{at, units_a_row};

#[cube(launch)]
fn attention_kernel<F: Float>(
    q: &Tensor<F>,
    k: &Tensor<F>,
    v: &Tensor<F>,
    out: &mut Tensor<F>,
    #[comptime] units: usize,
    #[define(F)] _dtype: ElemType,
) {
    let mut scores = Shared::<[f32]>::new_slice(units);
    let (query, column, unit) = (CUBE_POS_Y as usize, ABSOLUTE_POS_X as usize, UNIT_POS as usize);
    let (keys, root) = (k.shape(0), f32::cast_from(q.shape(1)).sqrt());
    let mut highest = f32::min_value();
    let mut weights = 0.0f32;
    let mut mixed = 0.0f32;

    for first in range_stepped(0, keys, units) {
        // First each unit scores one key...
        if first + unit < keys {
            let mut dot = 0.0f32;
            for step in 0..q.shape(1) {
                dot += f32::cast_from(q[at(q, query, step)])
                    * f32::cast_from(k[at(k, first + unit, step)]);
            }
            scores[unit] = dot / root;
        }
        sync_cube();

        // ...then it mixes one column of the values by all the block's scores.
        let count = (keys - first).min(units);
        // Not in a tuple with `count`: there CubeCL would make it an alias of `highest`, not a copy.
        let before = highest;
        for key in 0..count {
            highest = highest.max(scores[key]);
        }
        // Before the first block there is nothing to scale, and the difference could overflow.
        let rescale = (select(first == 0, highest, before) - highest).exp();
        weights *= rescale;
        mixed *= rescale;
        if column < v.shape(1) {
            for key in 0..count {
                let weight = (scores[key] - highest).exp();
                weights += weight;
                mixed += weight * f32::cast_from(v[at(v, first + key, column)]);
            }
        }
        sync_cube();
    }
    if column < out.shape(1) {
        let target = at(&*out, query, column);
        out[target] = F::cast_from(mixed / weights);
    }
}

/// `out = softmax(q × kᵀ / √d) × v`, where `q` and `k` have `d` columns.
pub fn attention(
    client: &Client,
    q: &TensorHandle,
    k: &TensorHandle,
    v: &TensorHandle,
    out: &TensorHandle,
) {
    let units = units_a_row(client);
    attention_kernel::launch(
        client,
        CubeCount::new_2d(out.shape()[1].div_ceil(units) as u32, out.shape()[0] as u32),
        CubeDim::new_1d(units as u32),
        q.clone().into_arg(),
        k.clone().into_arg(),
        v.clone().into_arg(),
        out.clone().into_arg(),
        units,
        out.dtype,
    );
}
