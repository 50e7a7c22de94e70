//! A matrix product on matrix units. One cube is one plane, and computes a 16×16 block.
//!
//! A matrix instruction moves a whole tile, from aligned rows. So tiles pass through shared memory,
//! where ragged edges are filled with zeros and any strides become packed rows. Operands are
//! rounded to f16, and sums are kept in f32.

use cubecl::features::MmaConfig;
use cubecl::prelude::cmma::{Matrix, MatrixIdent, MatrixLayout};
use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use half::f16;
use ruda_test::{Element, Refused};

use crate::worked::matmul::load_or_zero;
use crate::worked::{at, cubes_over};

const SIDE: usize = 16;

#[cube(launch)]
fn cmma_matmul_kernel<F: Float>(
    a: &Tensor<F>,
    b: &Tensor<F>,
    c: &mut Tensor<F>,
    #[define(F)] _dtype: ElemType,
) {
    let mut a_tile = Shared::<[f16]>::new_aligned_slice(SIDE * SIDE, 32usize);
    let mut b_tile = Shared::<[f16]>::new_aligned_slice(SIDE * SIDE, 32usize);
    let mut c_tile = Shared::<[f32]>::new_aligned_slice(SIDE * SIDE, 32usize);
    let (top, left) = (CUBE_POS_Y as usize * SIDE, CUBE_POS_X as usize * SIDE);
    let (unit, units, rows) = (UNIT_POS as usize, CUBE_DIM as usize, MatrixLayout::RowMajor);

    let sums = Matrix::<f32>::from_value(
        MatrixIdent::Accumulator,
        SIDE,
        SIDE,
        SIDE,
        MatrixLayout::Undefined,
        0.0,
    );
    for start in range_stepped(0, a.shape(1), SIDE) {
        for entry in range_stepped(unit, SIDE * SIDE, units) {
            let (down, across) = (entry / SIDE, entry % SIDE);
            a_tile[entry] = f16::cast_from(load_or_zero(a, top + down, start + across));
            b_tile[entry] = f16::cast_from(load_or_zero(b, start + down, left + across));
        }
        sync_cube();
        let a_matrix =
            Matrix::<f16>::from_slice(MatrixIdent::A, SIDE, SIDE, SIDE, rows, &a_tile, SIDE as u32);
        let b_matrix =
            Matrix::<f16>::from_slice(MatrixIdent::B, SIDE, SIDE, SIDE, rows, &b_tile, SIDE as u32);
        cmma::execute(&a_matrix, &b_matrix, &sums, &sums);
        sync_cube();
    }

    // Which unit holds which element of a matrix is unspecified, so the result needs a barrier too.
    cmma::store(&mut c_tile, &sums, SIDE as u32, rows);
    sync_cube();
    for entry in range_stepped(unit, SIDE * SIDE, units) {
        let (row, column) = (top + entry / SIDE, left + entry % SIDE);
        if row < c.shape(0) && column < c.shape(1) {
            let target = at(&*c, row, column);
            c[target] = F::cast_from(c_tile[entry]);
        }
    }
}

/// `c = a × b`.
pub fn cmma_matmul(
    client: &Client,
    a: &TensorHandle,
    b: &TensorHandle,
    c: &TensorHandle,
) -> Result<(), Refused> {
    let (half, side) = (f16::ELEM_TYPE, SIDE as u32);
    let product = MmaConfig {
        a_type: half,
        b_type: half,
        cd_type: f32::ELEM_TYPE,
        m: side,
        n: side,
        k: side,
    };
    if !client.features().matmul.cmma.contains(&product) {
        return Err(Refused::new("no 16×16×16 cmma in f16"));
    }
    cmma_matmul_kernel::launch(
        client,
        cubes_over(c.shape()[0], c.shape()[1], SIDE),
        CubeDim::new_1d(client.properties().hardware.plane_size_max),
        a.clone().into_arg(),
        b.clone().into_arg(),
        c.clone().into_arg(),
        c.dtype,
    );
    Ok(())
}
