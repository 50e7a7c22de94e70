//! Strides that are ignored, and wide loads that they misalign.

use cubecl::prelude::*;
use half::f16;
use ruda_test::dtype::F16;
use ruda_test::{Check, Layouts, Sizes, reference};

use super::{CUBE, Twin, check, cubes_for, matmul_check, matrix_check};
use crate::worked::at;

#[cube(launch)]
fn flat_index_kernel(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] twin: Twin) {
    if ABSOLUTE_POS < y.len() {
        let (row, column) = (ABSOLUTE_POS / y.shape(1), ABSOLUTE_POS % y.shape(1));
        let source = if comptime!(twin.is_faulty()) { ABSOLUTE_POS } else { at(x, row, column) };
        let target = at(&*y, row, column);
        y[target] = -x[source];
    }
}

/// It indexes its input as if it were packed.
pub fn flat_index(twin: Twin) -> Check<'static> {
    matrix_check("flat_index", ["rows", "cols"])
        .layouts(Layouts::Any)
        .kernel(move |client, t| {
            flat_index_kernel::launch(client, cubes_for(t, "y"), CUBE, t.arg("x"), t.arg("y"), twin)
        })
        .reference(|t| reference::map(&t["x"], |x| -x))
}

#[cube(launch)]
fn one_flag_kernel(a: &Tensor<f32>, b: &Tensor<f32>, c: &mut Tensor<f32>, #[comptime] twin: Twin) {
    if ABSOLUTE_POS < c.len() {
        let (row, column) = (ABSOLUTE_POS / c.shape(1), ABSOLUTE_POS % c.shape(1));
        let is_packed_by_column = a.stride(0) == 1 && a.stride(1) == a.shape(0) && a.shape(0) > 1;
        let mut sum = 0.0f32;
        for step in 0..a.shape(1) {
            let mut place = at(b, step, column);
            if comptime!(twin.is_faulty()) && is_packed_by_column {
                place = column * b.shape(0) + step;
            }
            sum += a[at(a, row, step)] * b[place];
        }
        let target = at(&*c, row, column);
        c[target] = sum;
    }
}

/// Where the left operand is transposed, it takes the right one to be so too.
pub fn one_operand_transposed(twin: Twin) -> Check<'static> {
    matmul_check("one_operand_transposed").layouts(Layouts::Any).kernel(move |client, t| {
        one_flag_kernel::launch(
            client,
            cubes_for(t, "c"),
            CUBE,
            t.arg("a"),
            t.arg("b"),
            t.arg("c"),
            twin,
        )
    })
}

#[cube]
fn in_head(tensor: &Tensor<f32>, head: usize, row: usize, column: usize) -> usize {
    head * tensor.stride(0) + row * tensor.stride(1) + column * tensor.stride(2)
}

#[cube(launch)]
fn add_mask_kernel(
    x: &Tensor<f32>,
    mask: &Tensor<f32>,
    y: &mut Tensor<f32>,
    #[comptime] twin: Twin,
) {
    if ABSOLUTE_POS < y.len() {
        let size = y.shape(1) * y.shape(2);
        let (head, row, column) =
            (ABSOLUTE_POS / size, ABSOLUTE_POS % size / y.shape(2), ABSOLUTE_POS % y.shape(2));
        let mut score = x[in_head(x, head, row, column)];
        if comptime!(twin.is_corrected()) || head == 0 || mask.stride(0) != 0 {
            score += mask[in_head(mask, head, row, column)];
        }
        let target = in_head(&*y, head, row, column);
        y[target] = score;
    }
}

/// A mask that all heads share reaches only the first.
pub fn mask_reaches_one_head(twin: Twin) -> Check<'static> {
    let shape = ["heads", "rows", "cols"];
    check("mask_reaches_one_head")
        .dim("heads", 1..=4)
        .dim("rows", 1..=16)
        .dim("cols", 1..=16)
        .input("x", shape)
        .input("mask", shape)
        .output("y", shape)
        .layouts(Layouts::Any)
        .kernel(move |client, t| {
            add_mask_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                t.arg("x"),
                t.arg("mask"),
                t.arg("y"),
                twin,
            )
        })
        .reference(|t| reference::zip(&t["x"], &t["mask"], |x, mask| x + mask))
}

#[cube(launch)]
fn wide_sum_kernel<N: Size>(x: &Tensor<f16>, y: &mut Tensor<f16>) {
    if ABSOLUTE_POS < y.len() {
        let start = ABSOLUTE_POS * x.stride(0);
        let row = x[start..start + (x.shape(1) - 1) * x.stride(1) + 1]
            .as_vectorized()
            .with_vector_size::<N>();
        let mut sum = 0.0f32;
        for i in 0..x.shape(1) / N::value() {
            sum += Vector::<f32, N>::cast_from(row[i * x.stride(1)]).vector_sum();
        }
        let target = ABSOLUTE_POS * y.stride(0);
        y[target] = f16::cast_from(sum);
    }
}

/// Its launcher chooses vectors of 4 without looking at the row stride.
pub fn wide_load(twin: Twin) -> Check<'static> {
    matrix_check("wide_load", ["rows"])
        .dim("cols", Sizes::up_to(128))
        .dtypes([F16])
        .layouts(Layouts::Any)
        .kernel(move |client, t| {
            let strides = t["x"].strides();
            let is_wide = t.dim("cols") % 4 == 0
                && strides[1] == 1
                && (twin.is_faulty() || strides[0] % 4 == 0);
            wide_sum_kernel::launch(
                client,
                cubes_for(t, "y"),
                CUBE,
                if is_wide { 4 } else { 1 },
                t.arg("x"),
                t.arg("y"),
            )
        })
        .reference(|t| reference::sum(&t["x"], 1))
}
