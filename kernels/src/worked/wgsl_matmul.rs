//! [`matmul`](super::matmul) in hand-written WGSL, for f32.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::{ReadError, SourceKernel};

use crate::worked::{cubes_over, tile_side};

/// `c = a × b`.
pub fn wgsl_matmul(
    client: &Client,
    a: &TensorHandle,
    b: &TensorHandle,
    c: &TensorHandle,
) -> Result<(), ReadError> {
    let side = tile_side(client);
    let kernel = SourceKernel::wgsl(include_str!("matmul.wgsl"), "matmul").file_name("matmul.wgsl");
    let kernel = kernel.override_value("SIDE", side as u32).bind("a", a).bind("b", b).bind("c", c);
    let fields = [a, b, c].map(|m| [m.shape()[0], m.shape()[1], m.strides()[0], m.strides()[1]]);
    let kernel = fields.as_flattened().iter().fold(kernel, |kernel, &n| kernel.scalar(n as u32));
    kernel.launch(client, cubes_over(c.shape()[0], c.shape()[1], side))
}
