//! `out = scale * a + b`, for any rank from 1 and any strides. One unit computes one element.

use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;

/// Where the element at row-major `position` lies. A broadcast axis has stride 0, and needs no
/// special case.
#[cube]
fn place<F: Float>(tensor: &Tensor<F>, position: usize, #[comptime] rank: usize) -> usize {
    let mut rest = position;
    let mut offset = 0usize;
    #[unroll]
    for back in 1..rank {
        let axis = rank - back;
        offset += rest % tensor.shape(axis) * tensor.stride(axis);
        rest /= tensor.shape(axis);
    }
    offset + rest * tensor.stride(0)
}

#[cube(launch)]
fn scale_add_kernel<F: Float>(
    scale: f32,
    a: &Tensor<F>,
    b: &Tensor<F>,
    out: &mut Tensor<F>,
    #[comptime] rank: usize,
    #[define(F)] _dtype: ElemType,
) {
    // The last cube has more units than there are elements left.
    if ABSOLUTE_POS < out.len() {
        let a = f32::cast_from(a[place(a, ABSOLUTE_POS, rank)]);
        let b = f32::cast_from(b[place(b, ABSOLUTE_POS, rank)]);
        let target = place(&*out, ABSOLUTE_POS, rank);
        out[target] = F::cast_from(scale * a + b);
    }
}

/// `out = scale * a + b`, for three tensors of one shape.
pub fn scale_add(
    client: &Client,
    scale: f32,
    a: &TensorHandle,
    b: &TensorHandle,
    out: &TensorHandle,
) {
    let elements = out.shape().iter().product();
    let cube = CubeDim::new(client, elements);
    scale_add_kernel::launch(
        client,
        calculate_cube_count_elemwise(client, elements, cube),
        cube,
        scale,
        a.clone().into_arg(),
        b.clone().into_arg(),
        out.clone().into_arg(),
        out.shape().len(),
        out.dtype,
    );
}
