//! Kernels that are wrong on only one of the paths that their launchers choose among.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::dtype::{F16, F32, F64};
use ruda_test::{Check, Layouts, Sizes, reference};

use super::{CUBE, Twin, cubes_for, matrix_check};
use crate::worked::at;

#[cube(launch)]
fn add_kernel<N: Size>(
    x: &Tensor<Vector<f32, N>>,
    z: &Tensor<Vector<f32, N>>,
    y: &mut Tensor<Vector<f32, N>>,
    #[comptime] twin: Twin,
) {
    let (width, vectors) = (N::value(), y.shape(1) / N::value());
    let (row, vector) = (ABSOLUTE_POS / vectors, ABSOLUTE_POS % vectors);
    if row < y.shape(0) {
        // The last vector of each later row is taken from the first row.
        let is_wrong =
            comptime!(twin.is_faulty() && width == 4) && vector > 0 && vector + 1 == vectors;
        let target = row * y.stride(0) / width + vector * y.stride(1);
        y[target] = x[row * x.stride(0) / width + vector * x.stride(1)]
            + z[select(is_wrong, 0, row) * z.stride(0) / width + vector * z.stride(1)];
    }
}

/// The widest vector that the shapes and strides of all the matrices allow.
pub fn widest(matrices: &[&TensorHandle]) -> usize {
    let allows = |width: usize, each: &TensorHandle| {
        each.strides()[1] == 1
            && each.shape()[1].is_multiple_of(width)
            && each.strides()[0].is_multiple_of(width)
    };
    [8, 4, 2]
        .into_iter()
        .find(|&width| matrices.iter().all(|each| allows(width, each)))
        .unwrap_or(1)
}

/// Only its path for vectors of 4 is wrong, and only past the first row and the first vector.
pub fn vector_path(twin: Twin) -> Check<'static> {
    matrix_check("vector_path", ["rows", "cols"])
        .input("z", ["rows", "cols"])
        .layouts(Layouts::Any)
        .kernel(move |client, t| {
            let width = widest(&[&t["x"], &t["z"], &t["y"]]);
            add_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                width,
                t.arg("x"),
                t.arg("z"),
                t.arg("y"),
                twin,
            )
        })
        .reference(|t| reference::zip(&t["x"], &t["z"], |x, z| x + z))
}

#[cube(launch)]
fn pairs_kernel<F: Float>(
    x: &Tensor<F>,
    y: &mut Tensor<F>,
    #[comptime] by_pairs: bool,
    #[define(F)] _dtype: ElemType,
) {
    if ABSOLUTE_POS < y.len() {
        let (row, column) = (ABSOLUTE_POS / y.shape(1), ABSOLUTE_POS % y.shape(1));
        let start = if by_pairs { row * x.stride(0) / 2 * 2 } else { row * x.stride(0) };
        let target = at(&*y, row, column);
        y[target] = -x[start + column * x.stride(1)];
    }
}

/// It needs four choices at once: f64, an odd width from 129 to 255, a row at an odd offset, and
/// so a second row.
pub fn four_choices(twin: Twin) -> Check<'static> {
    matrix_check("four_choices", ["rows", "cols"])
        .dim("cols", Sizes::up_to(1030))
        .dtypes([F32, F16, F64])
        .layouts(Layouts::Any)
        .kernel(move |client, t| {
            let cols = t.dim("cols");
            let by_pairs = twin.is_faulty()
                && t.dtype() == F64
                && cols % 2 == 1
                && (129..=255).contains(&cols);
            pairs_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                t.arg("x"),
                t.arg("y"),
                by_pairs,
                t.dtype(),
            )
        })
        .reference(|t| reference::map(&t["x"], |x| -x))
}
