//! [`matmul`](super::matmul) in CUDA C++, for f32.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::{ReadError, SourceKernel};

use crate::worked::{cubes_over, tile_side};

/// `c = a × b`.
pub fn cuda_matmul(
    client: &Client,
    a: &TensorHandle,
    b: &TensorHandle,
    c: &TensorHandle,
) -> Result<(), ReadError> {
    let side = tile_side(client);
    let kernel = SourceKernel::cuda(
        include_str!("matmul.cu"),
        "matmul",
        CubeDim::new_2d(side as u32, side as u32),
    );
    let with_matrix = |kernel: SourceKernel, m: &TensorHandle| {
        let fields = [m.shape()[0], m.shape()[1], m.strides()[0], m.strides()[1]];
        fields.iter().fold(kernel.tensor(m), |kernel, &n| kernel.scalar(n as i32))
    };
    let kernel =
        [a, b, c].into_iter().fold(kernel.file_name("matmul.cu").define("SIDE", side), with_matrix);
    kernel.launch(client, cubes_over(c.shape()[0], c.shape()[1], side))
}
