//! Launchers that mistake the views of a transformer for packed tensors.

use cubecl::prelude::*;
use ruda_test::{Check, Layouts, reference};

use super::{CUBE, Twin, check, cubes_for};

#[cube]
fn place(tensor: &Tensor<f32>, position: usize) -> usize {
    let mut rest = position;
    let mut place = 0usize;
    for step in 0..4usize {
        place += rest % tensor.shape(3 - step) * tensor.stride(3 - step);
        rest /= tensor.shape(3 - step);
    }
    place
}

#[cube(launch)]
fn negate(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] is_packed: bool) {
    if ABSOLUTE_POS < y.len() {
        let target = place(&*y, ABSOLUTE_POS);
        y[target] = -x[if is_packed { ABSOLUTE_POS } else { place(x, ABSOLUTE_POS) }];
    }
}

/// Whether the strides are those of a packed tensor, on each of these axes.
fn are_packed(shape: &[usize], strides: &[usize]) -> bool {
    (0..shape.len()).all(|axis| strides[axis] == shape[axis + 1..].iter().product::<usize>())
}

fn heads(name: &str, is_packed: fn(&[usize], &[usize]) -> bool) -> Check<'static> {
    let shape = ["batch", "tokens", "heads", "size"];
    check(name)
        .dim("batch", 1..=3)
        .dim("tokens", 1..=9)
        .dim("heads", 1..=4)
        .dim("size", 1..=32)
        .input("x", shape)
        .output("y", shape)
        .layouts(Layouts::Any)
        .kernel(move |client, t| {
            let is_packed = is_packed(t["x"].shape(), t["x"].strides());
            negate::launch(client, cubes_for(t, "y"), CUBE, t.arg("x"), t.arg("y"), is_packed)
        })
        .reference(|t| reference::map(&t["x"], |x| -x))
}

/// It takes a tensor for packed if its last axis and its batches are, whatever lies between.
pub fn heads_and_tokens_swapped(twin: Twin) -> Check<'static> {
    let by_its_ends = |shape: &[usize], strides: &[usize]| {
        let span: usize = (1..4).map(|axis| (shape[axis] - 1) * strides[axis]).sum();
        strides[3] == 1
            && strides[0] == span + 1
            && strides[0] == shape[1..].iter().product::<usize>()
    };
    heads("heads_and_tokens_swapped", twin.pick(by_its_ends as fn(&_, &_) -> _, are_packed))
}

/// It looks at every stride but that of a token, which is three times as long in Q of a packed QKV.
pub fn q_of_packed_qkv(twin: Twin) -> Check<'static> {
    let by_its_heads = |shape: &[usize], strides: &[usize]| {
        are_packed(&shape[2..], &strides[2..])
            && strides[1] >= shape[2] * shape[3]
            && strides[0] == shape[1] * strides[1]
    };
    heads("q_of_packed_qkv", twin.pick(by_its_heads as fn(&_, &_) -> _, are_packed))
}
