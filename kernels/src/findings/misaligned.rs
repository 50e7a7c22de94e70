//! Wide accesses at addresses that are not multiples of their size.

use super::accumulator;
use cubecl::prelude::*;
use half::f16;
use ruda_test::{Element, StrideSpec, TestInput, TestTensor};

use super::{Pair, client, pairs, tensor};
use crate::faulty::Twin;

pairs! {
    shared_rows_with_a_spare_entry(1 x 2, x: 8, y: 2),
    local_window(1 x 1, x: 8, y: 1),
    matrix_rows_with_a_spare_entry(1 x 32, x: 1, y: 32),
    tile_after_a_small_array(1 x 32, x: 1, y: 32),
    @odd_row_stride,
    @offset_view,
}

/// A spare entry a row avoids bank conflicts, but the second row is no longer a whole vector.
#[cube(launch)]
fn shared_rows_with_a_spare_entry(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_aligned_slice(16usize, 16usize);
    let start = ABSOLUTE_POS * comptime!(twin.pick(5usize, 8));
    for i in 0..4usize {
        tile[start + i] = x[ABSOLUTE_POS * 4 + i];
    }
    sync_cube();
    let row = tile[start..start + 4].as_vectorized().with_vector_size::<Const<4>>();
    y[ABSOLUTE_POS] = row[0].vector_sum();
}

#[cube(launch)]
fn local_window(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut values = Array::<f32>::new(8usize);
    for i in 0..8usize {
        values[i] = x[i];
    }
    let start = x.len() / comptime!(twin.pick(4usize, 2));
    let window = values[start..start + 4].as_vectorized().with_vector_size::<Const<4>>();
    y[0] = window[0].vector_sum();
}

#[cube(launch)]
fn matrix_rows_with_a_spare_entry(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let mut tile = Shared::<[f32]>::new_aligned_slice(320usize, 32usize);
    let stride = comptime!(twin.pick(17u32, 20));
    cmma::store(&mut tile, &accumulator(x[0]), stride, cmma::MatrixLayout::RowMajor);
    sync_cube();
    y[ABSOLUTE_POS] = tile[ABSOLUTE_POS % 16];
}

/// Shared arrays are packed at their own alignment, so the faulty tile starts at byte 16.
#[cube(launch)]
fn tile_after_a_small_array(x: &[f32], y: &mut [f32], #[comptime] twin: Twin) {
    let _scales = Shared::<[f32]>::new_slice(4usize);
    let mut tile = Shared::<[f32]>::new_aligned_slice(256usize, comptime!(twin.pick(4usize, 32)));
    cmma::store(&mut tile, &accumulator(x[0]), 16, cmma::MatrixLayout::RowMajor);
    sync_cube();
    y[ABSOLUTE_POS] = tile[ABSOLUTE_POS];
}

#[cube(launch)]
fn first_of_each_row<N: Size>(x: &Tensor<f16>, y: &mut [f32]) {
    let start = ABSOLUTE_POS * x.stride(0);
    let row = x[start..start + 64].as_vectorized().with_vector_size::<N>();
    y[ABSOLUTE_POS] = f32::cast_from(row[0].extract(0usize));
}

/// The faulty launcher picks its vector size from the shape alone.
fn odd_row_stride(twin: Twin) -> TestTensor {
    let x = TestInput::builder(client(), [2, 64]).name("x").dtype(f16::ELEM_TYPE);
    let x = x.stride(StrideSpec::PaddedRows(1)).arange().generate_test_tensor();
    let y = tensor("y", 2).output().generate_test_tensor();
    let (count, dim) = (CubeCount::new_single(), CubeDim::new_1d(2));
    first_of_each_row::launch(&client(), count, dim, twin.pick(8, 1), x.arg(), y.buffer_arg());
    y
}

#[cube(launch)]
fn copy<N: Size>(x: &[Vector<f32, N>], y: &mut [Vector<f32, N>]) {
    for i in 0..y.len() {
        y[i] = x[i];
    }
}

/// The view starts 8 bytes into its buffer.
fn offset_view(twin: Twin) -> TestTensor {
    let x = tensor("x", 8).stride(StrideSpec::RowMajor.offset(2)).arange().generate_test_tensor();
    let y = tensor("y", 8).output().generate_test_tensor();
    let (count, dim) = (CubeCount::new_single(), CubeDim::new_single());
    copy::launch(&client(), count, dim, twin.pick(4, 2), x.buffer_arg(), y.buffer_arg());
    y
}
