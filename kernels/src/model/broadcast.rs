//! A difference of tensors that broadcast, in vectors where their shapes allow. The faulty launcher puts the
//! smaller operand last, as one for a sum could.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::{Check, Layouts, Operand, reference};

use super::spread;
use crate::faulty::Twin;

/// Shapes and strides count elements, and an index counts vectors.
#[cube]
fn place<N: Size>(
    tensor: &Tensor<Vector<f32, N>>,
    position: usize,
    #[comptime] rank: usize,
) -> usize {
    let mut rest = position * N::value();
    let mut place = 0usize;
    #[unroll]
    for step in 0..rank {
        place += rest % tensor.shape(rank - 1 - step) * tensor.stride(rank - 1 - step);
        rest /= tensor.shape(rank - 1 - step);
    }
    place / N::value()
}

#[cube(launch)]
fn kernel<N: Size>(
    a: &Tensor<Vector<f32, N>>,
    b: &Tensor<Vector<f32, N>>,
    y: &mut Tensor<Vector<f32, N>>,
    vectors: usize,
    #[comptime] rank: usize,
) {
    if ABSOLUTE_POS < vectors {
        let target = place(&*y, ABSOLUTE_POS, rank);
        y[target] = a[place(a, ABSOLUTE_POS, rank)] - b[place(b, ABSOLUTE_POS, rank)];
    }
}

/// A view of `tensor` in `shape`, with a stride of 0 where it repeats.
fn stretched(tensor: &TensorHandle, shape: &[usize]) -> TensorHandle {
    let own = tensor
        .shape()
        .iter()
        .zip(tensor.strides().iter())
        .map(|(&extent, &stride)| if extent == 1 { 0 } else { stride });
    let strides =
        Vec::from_iter(std::iter::repeat_n(0, shape.len() - tensor.shape().len()).chain(own));
    TensorHandle::new(tensor.handle.clone(), shape, strides, tensor.dtype)
}

pub fn subtract(client: &Client, [mut a, mut b, y]: [&TensorHandle; 3], twin: Twin) {
    if twin.is_faulty() && a.shape().num_elements() < b.shape().num_elements() {
        (a, b) = (b, a);
    }
    let (rank, all) = (y.shape().len(), [a, b, y].map(|each| stretched(each, y.shape())));
    let allows = |width: usize, each: &TensorHandle| {
        let (last, outer) = each.strides().split_last().expect("it has an axis");
        *last == 1
            && y.shape()[rank - 1].is_multiple_of(width)
            && outer.iter().all(|stride| stride.is_multiple_of(width))
    };
    let width =
        [4, 2].into_iter().find(|&width| all.iter().all(|each| allows(width, each))).unwrap_or(1);
    let vectors = y.shape().num_elements() / width;
    let ((cubes, units), [a, b, y]) = (spread(client, vectors), all.map(TensorHandle::into_arg));
    kernel::launch(client, cubes, units, width, a, b, y, vectors, rank);
}

pub fn check(twin: Twin) -> Check<'static> {
    Check::new("subtract")
        .axes("outer", 0..=3, 1..=4)
        .dim("cols", 1..=40)
        .input("a", Operand::new(["outer", "cols"]).broadcasts())
        .input("b", Operand::new(["outer", "cols"]).broadcasts())
        .output("y", ["outer", "cols"])
        .layouts(Layouts::Any)
        .kernel(move |client, t| subtract(client, [&t["a"], &t["b"], &t["y"]], twin))
        .reference(|t| reference::zip(&t["a"], &t["b"], |a, b| a - b))
}
